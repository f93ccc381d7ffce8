package content

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
)

// document is all that the store has for one UUID, except the bodies. Its methods are the rules of editions, and do no I/O.
type document struct {
	id                     model.UUID
	live, draft, scheduled Revision
	// firstPublished is zero until an edition has been public.
	firstPublished time.Time
	// annotated is when the annotations last changed.
	annotated      time.Time
	hasAnnotations bool
	// byEarlierRelease is set where 8666825 wrote the live edition last: see upgrade.go.
	byEarlierRelease bool
}

// slot returns the field that holds the edition with a state.
func (d *document) slot(state State) *Revision {
	switch state {
	case Draft:
		return &d.draft
	case Scheduled:
		return &d.scheduled
	}
	return &d.live
}

// editions lists the editions that exist. The first is the edition that AnyEdition means.
func (d *document) editions() []Revision {
	all := []Revision{d.live, d.draft, d.scheduled}
	if d.live.State == Withdrawn {
		all = []Revision{d.draft, d.scheduled, d.live}
	}
	all = slices.DeleteFunc(all, func(r Revision) bool { return !r.exists() })
	for i := range all {
		all[i].annotated, all[i].firstPublished = d.annotated, d.firstPublished
	}
	return all
}

// edition returns an edition, or a 404 if the document lacks it.
func (d *document) edition(wanted Edition) (Revision, error) {
	all := d.editions()
	for _, r := range all {
		isWantedAsWaiting := wanted == WaitingEdition && r.waits()
		if wanted == AnyEdition || wanted == r.Edition() || isWantedAsWaiting {
			return r, nil
		}
	}
	switch {
	case len(all) > 0:
		return Revision{}, web.Errorf(http.StatusNotFound, "%s has no %s edition", d.id, wanted)
	case d.isKnown():
		return Revision{}, web.Errorf(http.StatusNotFound, "%s is deleted", d.id)
	}
	return Revision{}, web.Errorf(http.StatusNotFound, "the content store has no document %s", d.id)
}

func (d *document) exists() bool { return d.live.exists() || d.draft.exists() || d.scheduled.exists() }

// isKnown reports whether the document has ever been written.
func (d *document) isKnown() bool { return d.live.request+d.draft.request+d.scheduled.request != "" }

// moment is when a change is made, and by which request.
type moment struct {
	now     time.Time
	request string
}

// next returns a time for a new write. It is later than all the document's writes, whichever replicas' clocks dated them.
func (d *document) next(at moment) time.Time {
	latest := slices.MaxFunc([]time.Time{d.live.Modified, d.draft.Modified, d.scheduled.Modified, d.annotated}, time.Time.Compare)
	if at.now.After(latest) {
		return at.now
	}
	return latest.Add(time.Microsecond)
}

// put stores a revision as the edition that its state calls for.
func (d *document) put(r Revision, at moment) {
	r.Modified = d.next(at)
	if r.State == Published {
		d.firstPublished = cmp.Or(d.firstPublished, r.PublishAt, r.Modified)
		r.PublishAt = time.Time{}
		if r.isSameText(d.draft) {
			d.end(&d.draft, at)
		}
		// A schedule that is published early would otherwise undo the corrections that are made before its time.
		if r.isSameText(d.scheduled) && !r.isSameText(d.live) {
			d.end(&d.scheduled, at)
		}
	}
	*d.slot(r.State) = r
}

// end leaves a tombstone in place of one of the document's editions.
func (d *document) end(edition *Revision, at moment) {
	*edition = Revision{UUID: d.id, Modified: d.next(at), request: at.request}
}

// drop ends some editions. The annotations and the date of first publication go with the last edition.
func (d *document) drop(at moment, editions ...*Revision) {
	for _, edition := range editions {
		d.end(edition, at)
	}
	switch {
	case !d.exists():
		d.firstPublished, d.hasAnnotations = time.Time{}, false
		d.annotated = d.next(at)
	case d.hasAnnotations && slices.Contains(editions, &d.live):
		d.annotated = d.next(at) // A store that regains the delete's event takes it to clear all earlier annotations.
	}
}

// delete drops all editions. A live edition that is deleted already is deleted again, so that its delete is sent again.
func (d *document) delete(at moment) {
	editions := []*Revision{&d.live, &d.draft, &d.scheduled}
	needsNoDelete := func(r *Revision) bool { return !r.exists() && (r != &d.live || !r.deleted()) }
	d.drop(at, slices.DeleteFunc(editions, needsNoDelete)...)
}

func (d *document) isDue(now time.Time) bool {
	return d.scheduled.exists() && !d.scheduled.PublishAt.After(now)
}

// bringUpToDate applies what has happened since the rows were written. Every read and every write begins with it,
// so a schedule takes effect at its time, however late its job runs. It reports whether the schedule has gone live.
func (d *document) bringUpToDate(at moment) (wentLive bool) {
	d.followEarlierRelease(at)
	if !d.isDue(at.now) {
		return false
	}
	due := d.scheduled
	d.end(&d.scheduled, at)
	// The live edition is later only in a database that has regained it after a restore, or where 8666825 has written it.
	if !d.live.Modified.Before(due.PublishAt) {
		return false
	}
	d.separateHeldEdition(at)
	due.State, due.version = Published, max(due.version, d.live.version)
	d.put(due, at)
	return true
}
