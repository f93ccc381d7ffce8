// Package queue is the service's one durable queue: jobs with due times, priorities, leases and back-off, in one table.
//
// A job is added in the transaction that makes it necessary, and merges with a waiting one of the same kind and key.
// A Worker on any replica leases it, does it and deletes it. So a job is done at least once after it was last added,
// and by one worker at a time unless a lease runs out.
package queue

import (
	"context"
	"time"

	"github.com/sirupsen/logrus"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/wait"
)

// Kind says which Worker does a job. The values are stored.
type Kind string

// Priority orders the due jobs of one kind. The values are stored.
type Priority int

// The priorities. Jobs that merge keep the more pressing one.
const (
	Urgent  Priority = -1
	Normal  Priority = 0
	Routine Priority = 1
)

// Job is one row of the queue.
type Job struct {
	Kind     Kind
	Key      string
	Priority Priority
	// Due is the earliest time at which the job may run. Zero means now.
	Due time.Time
	// Latest is how far the job may be postponed by being added again. Where Latest is zero, the earlier Due wins.
	Latest time.Time
	// Distinct keeps the job from merging with another of the same kind and key.
	Distinct bool

	// The queue does not interpret TransactionID and Cause. When jobs merge, the later job's values are kept.
	TransactionID, Cause string
	// Written is when the job's cause happened.
	Written time.Time
	// Size is how many bytes the job brings into memory: by default, those of its payload.
	Size int64
	// Payload is not loaded with the row: see Queue.Payloads.
	Payload []byte

	// Since is when the job began to wait. Attempts counts its failures, and Error is the last failure.
	Since    time.Time
	Attempts int
	Error    string

	// seq tells distinct jobs apart, stamp is new whenever the job is added again, and holder names its lease.
	seq, stamp, holder int64
	stays              bool
	wanted             context.Context //nolint:containedctx // It belongs to the job's lease.
}

// Wanted returns a context that ends once the job has been dropped from the queue, if its worker is Cancellable.
// Worker.Do watches it for as long as the work can be abandoned without a trace.
func (j *Job) Wanted() context.Context {
	if j.wanted == nil {
		return context.Background()
	}
	return j.wanted
}

// Again marks a job as done, and schedules it to run once more at due, as a timer does. Only Worker.Do may call it.
func (j *Job) Again(due time.Time, priority Priority) {
	j.stays = true
	j.Due = due
	j.Priority = priority
	j.Attempts = 0
	j.Error = ""
}

// Retry marks a job as failed, and schedules its next try at due. The other jobs of its batch are not affected. Only Worker.Do may
// call it.
func (j *Job) Retry(due time.Time, cause error) {
	j.stays = true
	j.Due = due
	j.Attempts++
	j.Error = cause.Error()
}

// Stays reports whether Again or Retry has been called.
func (j *Job) Stays() bool { return j.stays }

// Backoff is the pause after a number of failures: a second, doubling up to a limit.
func Backoff(failures int, longest time.Duration) time.Duration {
	return min(time.Second<<min(max(failures-1, 0), 12), longest)
}

// Queue reads and works on the jobs of a database.
type Queue struct {
	db  *sqldb.DB
	log logrus.FieldLogger
}

// New returns the queue of a database. The store's migrations, which make its table, must run before its first use.
func New(db *sqldb.DB, log logrus.FieldLogger) *Queue { return &Queue{db, log} }

// Add commits jobs in a transaction of their own, and waits out a database that is down.
func (q *Queue) Add(ctx context.Context, jobs ...Job) error { return q.db.Commit(ctx, Add(jobs...)...) }

// Await returns once the jobs of a kind that are waiting now, and whose keys have a prefix, have been done.
func (q *Queue) Await(ctx context.Context, kind Kind, prefix string) error {
	newest, found, err := q.newest(ctx, kind, prefix)
	if err != nil {
		return err
	}
	for found {
		if !wait.Sleep(ctx, Poll/4) {
			return ctx.Err()
		}
		found, err = q.anySince(ctx, kind, prefix, newest)
		if err != nil {
			return err
		}
	}
	return nil
}
