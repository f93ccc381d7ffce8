package content

import (
	"cmp"
	"context"
	"time"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
)

// This file reads the rows of the release 8666825, which kept one edition of each document. It can go once no database,
// backup or topic of that release has to open.
//
// A draft or an embargoed document of that release stays in the table of live editions, where the processor holds it back and
// ends its embargo as before. It is read as the draft or the scheduled edition, and is moved at the document's next write.

func describeEarlierRows(q sqldb.Querier, documents []*document, now time.Time) error {
	for _, d := range documents {
		if !d.byEarlierRelease {
			continue
		}
		if err := d.describeEarlierRow(q, now); err != nil {
			return err
		}
	}
	return nil
}

// describeEarlierRow fills in what 8666825 did not store.
func (d *document) describeEarlierRow(q sqldb.Querier, now time.Time) error {
	r := &d.live
	*r = Revision{UUID: d.id, Path: r.Path, Modified: r.Modified, request: r.request, ordinal: r.ordinal, size: r.size, storedAsLive: true}
	if !r.exists() {
		d.firstPublished = time.Time{}
		return nil
	}
	d.firstPublished = cmp.Or(d.firstPublished, r.Modified)
	r.State = Published
	body, err := loadBody(q, *r)
	if err != nil || body == nil { // A body that has just been replaced leaves the title empty.
		return err
	}
	parsed, err := model.ParseDocument(body)
	if err != nil {
		return err
	}
	r.describe(parsed, story.Release(parsed, now))
	return nil
}

// followEarlierRelease ends the waiting editions that a replica of 8666825 has deleted or replaced without knowing of them.
func (d *document) followEarlierRelease(at moment) {
	for _, waiting := range []*Revision{&d.draft, &d.scheduled} {
		isOvertaken := d.live.deleted() || d.live.State == waiting.State
		isOlder := waiting.exists() && d.live.Modified.After(waiting.Modified)
		if d.byEarlierRelease && isOvertaken && isOlder {
			d.end(waiting, at)
		}
	}
	if d.live.State == Scheduled && !d.live.PublishAt.After(at.now) {
		d.live.State, d.live.PublishAt = Published, time.Time{}
	}
}

// separateHeldEdition moves a draft or a scheduled edition out of the live edition's place.
func (d *document) separateHeldEdition(at moment) {
	held := d.live
	if !held.waits() {
		return
	}
	if own := d.slot(held.State); !own.Modified.After(held.Modified) {
		*own = held
		own.Modified = d.next(at)
	}
	d.drop(at, &d.live)
	d.firstPublished = time.Time{}
}

// describeSome stores the description of some rows that lack it.
func (s *Store) describeSome(ctx context.Context) (more bool, err error) {
	rows, err := listUndescribed(s.db.Read(ctx))
	if err != nil || len(rows) == 0 {
		return false, err
	}
	var ids []model.UUID
	for _, row := range rows[:fitInPage(rows)] {
		ids = append(ids, row.id)
	}
	return true, s.update(ctx, Request{}, ids)
}
