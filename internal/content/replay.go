package content

import (
	"context"
	"errors"
	"net/http"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
)

var errKnown = web.Errorf(http.StatusPreconditionFailed, "the store has this write, or a later one")

// RollForward makes a write again from its own event, where the store has gone back to before it.
// So a database that is restored from a backup regains what Kafka still has, and brings no deleted document back.
func (s *Store) RollForward(ctx context.Context, e *model.Event) error {
	at, timed := model.ParseTime(e.LastModified)
	if !timed || e.Headers.Get(model.HeaderOrigin) != Origin || e.Payload == nil || onlyNames(e.Payload) {
		return nil
	}
	if e.Kind == model.TriggerAnnotations {
		list, err := annotationsIn(e.Payload.Raw)
		if err != nil {
			return nil //nolint:nilerr // The store has not written this event.
		}
		return s.db.Write(ctx, func(tx sqldb.Querier) error { return restoreAnnotations(tx, e.UUID, list, at) })
	}

	unlessKnown := func(current Revision) error {
		if !current.Modified.Before(at) {
			return errKnown
		}
		return nil
	}
	current, err := loadRevision(s.db.Read(ctx), e.UUID, 0)
	placed, unplaced := Place(e.Payload)
	if err != nil || unplaced != nil || unlessKnown(current) != nil {
		return err
	}
	var body []byte
	if placed.Path != "" {
		body = e.Payload.Raw
	}
	w := s.begin(Request{TransactionID: e.Headers.Get(model.HeaderRequestID)})
	defer w.end(ctx)
	w.replayedAt = at
	if err := w.add(ctx, placed, body); err != nil {
		return err
	}
	if err := w.commit(ctx, unlessKnown); !errors.Is(err, errKnown) {
		return err
	}
	return nil
}

// onlyNames reports whether a payload stands in for one that was too large for its topic.
func onlyNames(payload *model.Document) bool {
	return len(payload.Object) == 1 && payload.Get("uuid") != nil
}
