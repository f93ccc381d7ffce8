package output

import (
	"context"
	"time"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

// Files returns the parts of the service that an output's bucket.Syncer needs.
func (e *Env) Files() bucket.Env {
	return bucket.Env{DB: e.DB, Queue: e.Queue, Budget: e.Budget, Log: e.Log, Era: e.Store.LaterEra}
}

// CaughtUp reports whether an output, after the database has gone back in time, has again applied every message from before a time.
// Unlike CatchingUp, it is right from the moment of a restore. It checks the steps in the order in which work passes through them, so
// that it misses no work that moves on meanwhile.
func (e *Env) CaughtUp(ctx context.Context, output string, since time.Time) (bool, error) {
	if regaining, err := e.Store.IsCatchingUp(ctx); regaining || err != nil {
		return false, err
	}
	if stored, err := e.set.hasStoredPast(ctx, since); !stored {
		return false, err
	}
	if removing, err := e.IsRemoving(ctx, output); removing || err != nil {
		return false, err
	}
	lagging, err := e.IsLagging(ctx, output)
	if !lagging {
		return err == nil, err
	}
	// An output that is being given every document again has jobs for a long time, so only the jobs that the replay may have added
	// count.
	jobs, err := e.Queue.Summary(ctx, kindOf(output))
	return err == nil && jobs.Oldest.After(since.Add(replayTime)), err
}

// replayTime is how long after a restore an output's new jobs are taken to be for messages that it had before.
const replayTime = 30 * time.Second

// IsLagging reports whether an output has jobs waiting, other than jobs that have failed.
func (e *Env) IsLagging(ctx context.Context, output string) (bool, error) {
	waiting, err := e.Queue.CountFresh(ctx, kindOf(output), 1)
	return waiting > 0, err
}

// hasStoredPast is like hasReadPast, but goes by the offsets in the database. After a restore, the offsets in Kafka are ahead of them.
func (s *Set) hasStoredPast(ctx context.Context, written time.Time) (bool, error) {
	for _, topic := range s.topics() {
		later, err := s.env.Cluster.SpansSince(ctx, topic, written)
		if err != nil {
			return false, err
		}
		positions, err := s.env.Store.Positions(ctx, s.group(), topic)
		if err != nil {
			return false, err
		}
		for partition, span := range later {
			if positions[partition].Offset < span.First {
				return false, nil
			}
		}
	}
	return true, nil
}

// Outputs lists the chosen outputs. An output may use the others once all are open.
func (e *Env) Outputs() []Output { return e.set.chosen }

// LastVersion returns the version of the last message that an output has had of a document, or 0.
func LastVersion(q sqldb.Querier, output string, id model.UUID) (int64, error) {
	last, err := lastApplied(q, output, id)
	return last.version, err
}
