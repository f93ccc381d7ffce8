package store

import (
	"context"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

const brakeSetting = "brake"

// Holding sums up the removals of one pass that wait for the brake.
type Holding struct {
	Pass           queue.Kind
	Count          int
	Oldest, Newest time.Time
}

// Holdings lists the passes that have any.
func (s *Store) Holdings(ctx context.Context) ([]Holding, error) {
	return sqldb.All(s.db.Read(ctx), func(h *Holding) []any { return []any{&h.Pass, &h.Count, sqldb.Time(&h.Oldest), sqldb.Time(&h.Newest)} }, listHoldings)
}

// HeldRemovals pages through them, in the order of their UUIDs.
func (s *Store) HeldRemovals(ctx context.Context, after model.UUID, limit int) ([]Finding, error) {
	return sqldb.All(s.db.Read(ctx), findingColumns, listHeld, after, limit)
}

// Braked says why removals are held until an operator confirms them. It is "" while none are.
func (s *Store) Braked(ctx context.Context) (string, error) {
	return setting(s.db.Read(ctx), brakeSetting)
}

// SetBraked stores that.
func (s *Store) SetBraked(ctx context.Context, why string) error {
	return s.exec(ctx, Singleton, setSetting, brakeSetting, why)
}

// Release lets through the removals that have been held since a time or longer: those of a pass, or of all where that is "".
func (s *Store) Release(ctx context.Context, pass queue.Kind, since time.Time) (count int64, err error) {
	err = s.db.WriteMany(ctx, func(q sqldb.Querier) error {
		if _, err := q.Exec(releaseHeld, string(pass), sqldb.Millis(since)); err != nil {
			return err
		}
		count, err = q.Exec(deleteHeld, string(pass), sqldb.Millis(since))
		return err
	})
	return count, err
}
