package queue

import (
	"context"
	"time"

	"github.com/sirupsen/logrus"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/wait"
)

const (
	// stopGrace is how long jobs may go on after a stop, and finishGrace how long after that their outcomes may take to store.
	stopGrace   = 3 * time.Second
	finishGrace = 2 * time.Second
)

// Worker does the jobs of one kind.
type Worker struct {
	Kind Kind
	// Do must be safe to repeat. Its jobs are deleted when it returns nil, and retried with back-off after an error. A job on which Do
	// has called Again or Retry keeps that time instead.
	Do func(ctx context.Context, jobs []*Job) error
	// Slots is how many calls of Do may run at a time. Each kind has its own, so no kind holds up another.
	Slots int
	// Batch is the most jobs in one call, by default 1. With ByKey, they all have the same key.
	Batch int
	ByKey bool
	// LongestBackoff is the longest pause after a failure.
	LongestBackoff time.Duration
	// Pace, where set, says how many of the jobs of a priority that there is room for may start now.
	Pace func(ctx context.Context, share Share, priority Priority, room int) int
	// Cancellable has the runner watch for running jobs that are dropped: see Job.Wanted.
	Cancellable bool
	// RepeatIfLost adds a job again where its lease ran out before it was finished,
	// since its effect may have landed on top of a later worker's.
	RepeatIfLost bool
}

// Each makes a Worker.Do from a function that takes one job. The worker's Batch must be 1.
func Each(do func(context.Context, *Job) error) func(context.Context, []*Job) error {
	return func(ctx context.Context, jobs []*Job) error { return do(ctx, jobs[0]) }
}

// Fail logs the failure of one job of a batch, and has it retried with back-off. It is for Worker.Do.
func (q *Queue) Fail(job *Job, cause error, longestBackoff time.Duration) {
	q.log.WithError(cause).WithFields(logrus.Fields{"kind": job.Kind, "key": job.Key}).Warn("A job failed, and will be tried again")
	job.Retry(time.Now().Add(Backoff(job.Attempts+1, longestBackoff)), cause)
}

// batches splits leased jobs into calls of Do.
func (w *Worker) batches(jobs []Job) (batches [][]*Job) {
	filling := map[string]int{}
	for i := range jobs {
		key := ""
		if w.ByKey {
			key = jobs[i].Key
		}
		at, started := filling[key]
		if !started || len(batches[at]) >= w.Batch {
			at = len(batches)
			batches = append(batches, nil)
			filling[key] = at
		}
		batches[at] = append(batches[at], &jobs[i])
	}
	return batches
}

// perform does a batch, and stores what became of each job.
func (q *Queue) perform(ctx context.Context, w *Worker, jobs []*Job) {
	failure := w.Do(ctx, jobs)
	log := func(err error) *logrus.Entry {
		return q.log.WithError(err).WithFields(logrus.Fields{"kind": w.Kind, "key": jobs[0].Key, "transaction_id": jobs[0].TransactionID})
	}
	stopped := ctx.Err() != nil
	if failure != nil && !stopped {
		log(failure).Warn("A job failed, and will be tried again")
	}
	for _, job := range jobs {
		switch {
		case failure == nil || job.stays:
		case stopped:
			job.stays = true
		default:
			job.Retry(time.Now().Add(Backoff(job.Attempts+1, w.LongestBackoff)), failure)
		}
	}
	ctx, cancel := wait.Grace(ctx, finishGrace)
	defer cancel()
	if err := q.finish(ctx, w, jobs); err != nil {
		log(err).Warn("A job will be done again, since its outcome could not be stored")
	}
}

// finish stores the outcomes of jobs, in the group commit where it can. Each other job takes a transaction of its own, in which
// waiting for a lock cannot hold up the group or deadlock with it.
func (q *Queue) finish(ctx context.Context, w *Worker, jobs []*Job) error {
	left, err := q.endUnchanged(ctx, jobs)
	if err != nil {
		return err
	}
	for _, job := range left {
		err := wait.Until(ctx, func() error {
			return q.db.Write(ctx, func(tx sqldb.Querier) error {
				held, err := job.release(tx)
				if err != nil || held || !w.RepeatIfLost {
					return err
				}
				tx.Defer(Add(Job{Kind: w.Kind, Key: job.Key, Priority: Urgent, Size: job.Size})...)
				return nil
			})
		}, func(error) {})
		if err != nil {
			return err
		}
	}
	return nil
}
