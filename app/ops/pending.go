package ops

import (
	"context"
	"errors"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/intake"
)

// Work is a job as operators see it.
type Work struct {
	UUID          model.UUID `json:"uuid"`
	Kind          queue.Kind `json:"kind"`
	Since         time.Time  `json:"since"`
	Due           time.Time  `json:"due"`
	Attempts      int        `json:"attempts"`
	TransactionID string     `json:"transactionId,omitempty"`
	// Cause is the target of a refresh, or the kind of a parked event.
	Cause string `json:"cause,omitempty"`
	Error string `json:"error,omitempty"`
}

func workOf(jobs []queue.Job, err error) ([]Work, error) {
	work := make([]Work, len(jobs))
	for i, job := range jobs {
		work[i] = Work{model.UUID(job.Key), job.Kind, job.Since, job.Due, job.Attempts, job.TransactionID, job.Cause, job.Error}
	}
	return work, err
}

// Pending sums up the queued jobs.
type Pending struct {
	Counts map[queue.Kind]int `json:"counts"`
	// Parked lists the oldest of the jobs that are failing.
	Parked []Work `json:"parked"`
}

// Pending counts the queued jobs of every kind, and lists the failing jobs.
func (o *Ops) Pending(ctx context.Context) (Pending, error) {
	pending := Pending{Counts: map[queue.Kind]int{}}
	for _, kind := range store.Pending {
		pending.Counts[kind] = 0
	}
	backlogs, err := o.Store.Backlogs(ctx, store.Pending...)
	if err != nil {
		return pending, err
	}
	for _, backlog := range backlogs {
		pending.Counts[backlog.Kind] = backlog.Count
	}
	pending.Parked, err = o.Failing(ctx)
	return pending, err
}

// Failing lists parked events and other work that has failed, oldest first.
func (o *Ops) Failing(ctx context.Context) ([]Work, error) {
	if err := o.HasTables(); err != nil {
		return nil, err
	}
	return workOf(o.Store.Failing(ctx, ListLimit, store.Pending...))
}

// Retry makes failed jobs and held documents due at once, and returns how many there were. An id of "" means all documents.
func (o *Ops) Retry(ctx context.Context, id model.UUID) (int64, error) {
	retried, err := o.Store.RetryNow(ctx, string(id), store.Pending...)
	if err != nil {
		return 0, err
	}
	held, err := o.Store.HastenHolds(ctx, id)
	return retried + held, err
}

// Replayed is what became of one dead letter. Error is empty where it went on to be combined.
type Replayed struct {
	intake.Position
	Error string `json:"error,omitempty"`
}

// Replay sends a dead letter through intake again.
func (o *Ops) Replay(ctx context.Context, at intake.Position) (Replayed, error) {
	problem, err := o.Intake.Replay(ctx, at)
	if errors.Is(err, intake.ErrNoSuchLetter) {
		problem, err = err, nil
	}
	if problem != nil {
		return Replayed{at, problem.Error()}, nil
	}
	return Replayed{Position: at}, err
}
