package content

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story"
	"post-publication-combiner/model/submission"
	"post-publication-combiner/processor/intake"
	"post-publication-combiner/processor/rewind"
)

// This file gives a store that has gone back in time the writes that Kafka still has. Each event carries its document's
// state and the time of that state, so events may be applied in any order, and more than once.

// annotationsClearedMember is the member of a content event that says since when its document has had no annotations.
const annotationsClearedMember = "annotationsClearedAt"

var errCatchingUp = web.Errorf(http.StatusServiceUnavailable,
	"the database has gone back in time, and the content store is regaining its later writes from Kafka")

// CheckCaughtUp fails with a 503 while the store may have text that has since been replaced or deleted.
func (s *Store) CheckCaughtUp(ctx context.Context) error {
	behind, err := s.queue.Any(ctx, store.CatchUp)
	if behind {
		return errCatchingUp
	}
	return err
}

// IsEmpty reports whether nothing has ever been written.
func (s *Store) IsEmpty(ctx context.Context) (bool, error) {
	found, err := hasAnyDocument(s.db.Read(ctx))
	return !found, err
}

// aroundRestore wraps the replacement of the store's tables. It carries over what no event could bring back: the waiting editions stay as
// they were before the restore, and what has been deleted since the backup is erased again.
func aroundRestore(tx sqldb.Querier, replace func() error) error {
	if err := keepUnannounced(tx); err != nil {
		return err
	}
	if err := replace(); err != nil {
		return err
	}
	if err := applyKept(tx); err != nil {
		return err
	}
	scheduled, err := listScheduled(tx)
	for _, id := range scheduled {
		tx.Defer(queue.Add(queue.Job{Kind: editionsKind, Key: string(id)})...)
	}
	tx.Defer(queue.Add(scrubSoon())...)
	return err
}

// RegainWrites repeats the writes since a time from their events. It reads the work topic as well as the input topics, since the work
// topic keeps its records for longer.
func (s *Store) RegainWrites(ctx context.Context, since time.Time) error {
	regainPage := func(records []*stream.Record) error {
		var events []*model.Event
		for _, record := range records {
			if event, err := intake.ReadAny(s.kafka, record); err == nil { // The store writes no record that cannot be read.
				events = append(events, event.Event)
			}
		}
		return s.Regain(ctx, events...)
	}
	for _, topic := range []string{s.kafka.ContentTopic, s.kafka.MetadataTopic, s.kafka.WorkTopic()} {
		if err := rewind.EachPage(ctx, s.cluster, topic, since, regainPage); err != nil {
			return err
		}
	}
	return s.regainEnds(ctx)
}

// pastWrite is a write as one of the store's own events describes it.
type pastWrite struct {
	// Revision has only its UUID for a write of annotations.
	Revision
	// ofAnnotations marks a write of annotations. annotatedAt is zero if the event says nothing about annotations.
	ofAnnotations bool
	annotations   []byte
	annotatedAt   time.Time
}

func (w pastWrite) isDelete() bool { return !w.exists() && !w.ofAnnotations }

// pastWriteOf reports false for another publisher's event, and for one that was too large to carry its document.
func pastWriteOf(e *model.Event) (w pastWrite, ok bool) {
	at, timed := model.ParseTime(e.LastModified)
	isOwn := timed && e.Headers.Get(model.HeaderOrigin) == Origin
	if !isOwn || e.Payload == nil || hasOnlyUUID(e.Payload) {
		return w, false
	}
	w = pastWrite{Revision: Revision{UUID: e.UUID}, annotatedAt: at}
	if e.Kind == model.TriggerAnnotations {
		list, err := submission.Annotations(e.Payload.Raw)
		w.ofAnnotations, w.annotations = true, list
		return w, err == nil
	}
	w.Modified = at
	if e.Payload.SaysDeleted() {
		return w, true
	}
	path, err := story.Path(e.Payload, e.UUID)
	w.Path, w.Body = path, withoutAddedUUID(e.Payload.Raw, e.UUID)
	w.size = int64(len(w.Body))
	w.describe(e.Payload, story.Release(e.Payload, time.Now()))
	envelope := rawjson.ObjectOf(e.Body)
	w.annotatedAt, _ = model.ParseTime(envelope.Text(annotationsClearedMember)) // Either member may be absent.
	w.firstPublished, _ = model.ParseTime(envelope.Text(model.FirstPublishedMember))
	w.firstPublished = cmp.Or(w.firstPublished, at)
	return w, err == nil
}

// hasOnlyUUID reports whether a payload stands in for a document that was too large for its topic.
func hasOnlyUUID(payload *model.Document) bool {
	return len(payload.Object) == 1 && payload.Get("uuid") != nil
}

// Regain repeats the writes that some events describe and that the store lacks. Intake gives it every event, since a database failover can
// lose a write whose event has reached Kafka.
func (s *Store) Regain(ctx context.Context, events ...*model.Event) error {
	var lacking []pastWrite
	for _, event := range events {
		modified, annotated, err := writeTimes(s.db.Read(ctx), event.UUID)
		if err != nil {
			return err
		}
		if at, _ := model.ParseTime(event.LastModified); event.Kind == model.TriggerContent && at.Equal(modified) {
			continue // Nearly every event ends here, without another scan of its body.
		}
		if w, ok := pastWriteOf(event); ok && (w.Modified.After(modified) || w.annotatedAt.After(annotated)) {
			lacking = append(lacking, w)
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	return s.db.WriteMany(ctx, func(tx sqldb.Querier) error { return s.applyPast(tx, lacking) })
}

// applyPast stores regained writes. It checks no paths, since the writes of different documents come in no order, and
// each has passed that check before.
func (s *Store) applyPast(tx sqldb.Querier, writes []pastWrite) error {
	if err := tx.Run(lockStore(s.db)...); err != nil {
		return err
	}
	request := newRequestID()
	var ids []model.UUID
	for ordinal, w := range writes {
		if !w.annotatedAt.IsZero() {
			if err := regainAnnotations(tx, w.UUID, w.annotations, w.annotatedAt); err != nil {
				return err
			}
		}
		if w.ofAnnotations {
			continue
		}
		w.request, w.ordinal = request, ordinal
		if err := regainDocument(tx, w.Revision); err != nil {
			return err
		}
		ids = append(ids, w.UUID)
	}
	if slices.ContainsFunc(writes, pastWrite.isDelete) {
		tx.Defer(queue.Add(scrubSoon())...)
	}
	return tx.Run(eraseOldBodies(s.db, ids)...)
}
