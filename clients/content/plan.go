package content

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/model/submission"
)

// entry is one document of a request, without its body. A delete's Revision has the state Deleted.
type entry struct {
	Revision
	hold     story.HoldKind
	identity submission.Identity
	// only is the edition that a delete removes.
	only Edition
	// replacesPage is set for a redirect or a gone item that has been given the UUID of the page at its path.
	replacesPage bool
	// setsAnnotations is set if the annotations staged with the entry, which may be none, replace the document's.
	setsAnnotations bool
	problems        []string
}

// outcome is the result of applying an entry.
type outcome struct {
	state State
	notes []string
	// changesLive is set where the entry has to be announced.
	changesLive bool
}

// plan works out in memory what a request changes. It lives within the transaction that holds the store's lock.
type plan struct {
	moment
	db *sqldb.DB
	tx sqldb.Querier
	// conditional is set where the request has named the revision that it replaces.
	conditional bool

	entries  []entry
	outcomes []outcome
	// documents holds the documents as they will be, and stored their rows as they are in the database.
	stored    map[model.UUID]rowState
	documents map[model.UUID]*document
	// claimants lists the documents that have, or have had in this plan, an edition at each path.
	claimants map[string][]*document
}

func newPlan(db *sqldb.DB, tx sqldb.Querier, request string, entries []entry) *plan {
	return &plan{
		moment: moment{request: request}, db: db, tx: tx,
		entries: entries, outcomes: make([]outcome, len(entries)),
		stored: map[model.UUID]rowState{}, documents: map[model.UUID]*document{}, claimants: map[string][]*document{},
	}
}

// load takes the store's lock. It reads the documents in ids, the entries' documents, and every document that holds a path which any of
// them may take. It then publishes the schedules that are due.
func (p *plan) load(ids []model.UUID) error {
	ids = slices.Clone(ids)
	var paths []string
	for _, e := range p.entries {
		ids = append(ids, e.UUID)
		if e.Path != "" {
			paths = append(paths, e.Path)
		}
	}
	for first := lockStore(p.db); len(ids)+len(paths) > 0; first = nil {
		var err error
		ids, paths, err = p.read(first, ids, paths)
		if err != nil {
			return err
		}
	}
	for _, id := range p.ids() {
		if d := p.documents[id]; d.bringUpToDate(p.moment) {
			p.displaceStandIns(d)
		}
	}
	return nil
}

// read runs some statements, and loads documents and the holders of paths. It does so in one round trip, since other writes wait meanwhile.
// It returns what to read next: the holders that are new to the plan, and the paths of the schedules that are due.
func (p *plan) read(
	statements []sqldb.Statement, ids []model.UUID, paths []string,
) (newHolders []model.UUID, duePaths []string, err error) {
	var loaded []*document
	for page := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(ids))), store.PageSize) {
		documents, reading := readDocuments(p.db, page)
		loaded, statements = append(loaded, documents...), append(statements, reading)
	}
	pages := slices.Collect(slices.Chunk(slices.Compact(slices.Sorted(slices.Values(paths))), store.PageSize))
	holders := make([][]holder, len(pages))
	for i, page := range pages {
		statements = append(statements, readHolders(p.db, page, &holders[i]))
	}
	if err := p.tx.Run(statements...); err != nil {
		return nil, nil, err
	}
	p.now = cmp.Or(p.now, time.Now().UTC().Truncate(time.Microsecond)) // The lock may have taken a while.
	if err := describeEarlierRows(p.tx, loaded, p.now); err != nil {
		return nil, nil, err
	}
	for _, d := range loaded {
		p.stored[d.id], p.documents[d.id] = rowStateOf(d), d
		for _, edition := range d.editions() {
			p.claim(edition.Path, d)
		}
		if d.isDue(p.now) {
			duePaths = append(duePaths, d.scheduled.Path)
		}
	}
	for _, h := range slices.Concat(holders...) {
		if p.documents[h.id] == nil {
			newHolders = append(newHolders, h.id)
		}
	}
	return newHolders, duePaths, nil
}

func (p *plan) ids() []model.UUID { return slices.Sorted(maps.Keys(p.documents)) }

func (p *plan) claim(path string, d *document) {
	if claimants := p.claimants[path]; len(claimants) == 0 || claimants[len(claimants)-1] != d {
		p.claimants[path] = append(claimants, d)
	}
}

// apply makes the entries' changes in order. Before any change, check may refuse the first entry's document.
func (p *plan) apply(check func(*document, entry) error) error {
	for i, e := range p.entries {
		d := p.documents[e.UUID]
		d.separateHeldEdition(p.moment)
		if i == 0 {
			if err := check(d, e); err != nil {
				return err
			}
		}
		before := d.live
		outcome, err := p.applyEntry(d, e)
		if err != nil {
			return err
		}
		outcome.changesLive = !d.live.Modified.Equal(before.Modified)
		p.outcomes[i] = outcome
	}
	if err := p.checkPaths(); err != nil {
		return err
	}
	return p.checkCopies()
}

func (p *plan) applyEntry(d *document, e entry) (outcome, error) {
	if e.State == Deleted {
		return p.applyDelete(d, e)
	}
	if e.hold == story.Superseded {
		return p.applySuperseded(d, e), nil
	}
	if newer, found := p.newerThan(d, e); found {
		return ignored("its payload_version, %d, is lower than the stored %d", e.version, newer.version), nil
	}
	if err := p.checkIdentity(d, e); err != nil {
		return outcome{}, err
	}
	result := outcome{state: e.State}
	d.firstPublished = cmp.Or(d.firstPublished, e.firstPublished)
	d.put(e.Revision, p.moment)
	p.claim(e.Path, d)
	switch {
	case e.hold == story.NotLive && d.live.exists():
		d.drop(p.moment, &d.live)
		result.notes = []string{"isLive is false, so the live edition has been removed"}
	case e.State == Published:
		result.notes = p.displaceStandIns(d)
	}
	return result, nil
}

func ignored(format string, args ...any) outcome {
	return outcome{state: Ignored, notes: []string{fmt.Sprintf(format, args...)}}
}

func (p *plan) applyDelete(d *document, e entry) (outcome, error) {
	edition, err := d.edition(e.only)
	switch {
	case err != nil && (e.only != AnyEdition || !d.isKnown()):
		return outcome{}, err
	case e.isOlderThan(d.live):
		return ignored("its payload_version, %d, is lower than the stored %d", e.version, d.live.version), nil
	case e.only == AnyEdition:
		d.delete(p.moment)
		d.live.version = e.version
	default:
		d.drop(p.moment, d.slot(edition.State))
	}
	return outcome{state: Deleted}, nil
}

// applySuperseded stores nothing. It removes the live edition if that is the very edition which has been superseded.
func (p *plan) applySuperseded(d *document, e entry) outcome {
	if !e.isSameText(d.live) || e.isOlderThan(d.live) {
		return ignored("it is a superseded edition")
	}
	d.drop(p.moment, &d.live)
	d.live.version = e.version
	return outcome{state: Withdrawn, notes: []string{"the live edition has been superseded, and is removed"}}
}

// newerThan returns a revision that an entry would replace, and that has a higher payload_version than the entry.
func (p *plan) newerThan(d *document, e entry) (Revision, bool) {
	replaced := []Revision{*d.slot(e.State)}
	if e.State == Published {
		for _, other := range p.standInsAt(e.Path, d) {
			replaced = append(replaced, other.live)
		}
	}
	at := slices.IndexFunc(replaced, e.isOlderThan)
	if at < 0 {
		return Revision{}, false
	}
	return replaced[at], true
}

// standInsAt lists the other documents whose live edition is a redirect or a gone item at a path.
func (p *plan) standInsAt(path string, except *document) (found []*document) {
	for _, other := range p.claimants[path] {
		if other != except && other.live.Path == path && other.live.isLiveStandIn() && !slices.Contains(found, other) {
			found = append(found, other)
		}
	}
	return found
}

func (r Revision) isLiveStandIn() bool { return r.standsIn && !r.waits() }

// displaceStandIns removes the redirects and gone items at the path of a document that has just gone live.
func (p *plan) displaceStandIns(d *document) (notes []string) {
	for _, other := range p.standInsAt(d.live.Path, d) {
		other.drop(p.moment, &other.live)
		other.live.version = d.live.version
		notes = append(notes, fmt.Sprintf("it has taken the place of the redirect or gone item %s", other.id))
	}
	// A request may have thousands of writes to one path, and each would otherwise pass over all the earlier ones.
	p.claimants[d.live.Path] = slices.DeleteFunc(p.claimants[d.live.Path], func(other *document) bool { return !other.exists() })
	return notes
}

func conflict(e entry, format string, args ...any) error {
	return web.Errorf(http.StatusConflict, "document %d (%s): %s", e.ordinal+1, e.UUID, fmt.Sprintf(format, args...))
}

// checkIdentity refuses a document that came without a UUID if the UUID derived for it may belong to another story.
func (p *plan) checkIdentity(d *document, e entry) error {
	if e.replacesPage && d.live.Path != e.Path {
		return conflict(e, "the page at %s has moved while the request was sent; send it again", e.Path)
	}
	isMade := e.identity == submission.ByPath || e.identity == submission.ByTitle
	if !isMade || p.conditional || !d.exists() {
		return nil
	}
	editions, replaced := d.editions(), *d.slot(e.State)
	hasPath := slices.ContainsFunc(editions, func(r Revision) bool { return r.Path == e.Path })
	hasMoved := !hasPath || replaced.exists() && replaced.Path != e.Path
	switch {
	case e.identity == submission.ByTitle && !slices.ContainsFunc(editions, e.isSameText):
		return conflict(e, "another story has the title %q, and this one has no uuid or basePath. "+
			`To replace that story add "uuid": %q; to keep both add a basePath`, e.Title, d.id)
	case hasMoved:
		return conflict(e, "it has no uuid, and would replace the story that has moved from %s to %s. Give it a uuid of its own",
			e.Path, cmp.Or(replaced.Path, editions[0].Path))
	case replaced.request == p.request && replaced.exists() && !e.isSameText(replaced):
		return conflict(e, "document %d has the path %s too, and this one has no uuid. Give each story a path of its own",
			replaced.ordinal+1, e.Path)
	}
	return nil
}

// written yields the entries that are still an edition of their document at the plan's end, the last first.
func (p *plan) written(yield func(entry, *document) bool) {
	for _, e := range slices.Backward(p.entries) {
		d := p.documents[e.UUID]
		if e.exists() && d.slot(e.State).isSameWrite(e.Revision) && !yield(e, d) {
			return
		}
	}
}

// checkPaths refuses a path that two documents would share. It runs after all changes, so that one request can hand a path from one
// document to another. A waiting edition may share its path with a redirect or a gone item, which it replaces when it goes live.
func (p *plan) checkPaths() error {
	for e, d := range p.written {
		isRival := func(r Revision) bool {
			mayShare := e.waits() && r.isLiveStandIn() || r.waits() && e.isLiveStandIn()
			return r.Path == e.Path && !mayShare
		}
		for _, other := range p.claimants[e.Path] {
			if other != d && slices.ContainsFunc(other.editions(), isRival) {
				return conflict(e, "the path %s is held by %s; delete or move that one", e.Path, other.id)
			}
		}
	}
	return nil
}

// checkCopies refuses a new story without a uuid that is a live story with nothing changed but its basePath.
// Its publisher most likely means to move that story, which would stay live at its old path.
func (p *plan) checkCopies() error {
	fresh := map[model.Digest]entry{}
	for e := range p.written {
		if e.identity == submission.ByPath && e.byPath && !p.stored[e.UUID].exists {
			fresh[e.text] = e
		}
	}
	for page := range slices.Chunk(slices.Sorted(maps.Keys(fresh)), store.PageSize) {
		twins, err := listWithText(p.db, p.tx, page)
		if err != nil {
			return err
		}
		for _, twin := range twins {
			if planned := p.documents[twin.UUID]; planned == nil || planned.live.isSameWrite(twin) {
				return conflict(fresh[twin.text], "it has no uuid, and is the story at %s with another basePath. "+
					`To move that story add "uuid": %q; to make a copy add a new uuid`, twin.Path, twin.UUID)
			}
		}
	}
	return nil
}
