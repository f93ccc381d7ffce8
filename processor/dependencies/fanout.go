package dependencies

import (
	"cmp"
	"context"
	"errors"
	"time"

	"post-publication-combiner/clients"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
)

const (
	// fanOutDelay lets a burst of events about one target share a pass over its edges.
	fanOutDelay = 50 * time.Millisecond
	// A refresh waits until its dependant's targets have not changed for refreshQuiet, but no longer than refreshLatest.
	refreshQuiet  = 250 * time.Millisecond
	refreshLatest = 2 * time.Second
	// edgePage is how many edges are read at a time. It is more than the refreshes that can run at once, so that finding dependants
	// keeps ahead of sending them.
	edgePage = 1000
	// unavailableAfter is how often a changed target may fail before its dependants are sent without it.
	unavailableAfter = 2
)

// Workers do the jobs that find dependants.
func (g *Graph) Workers() []queue.Worker {
	return []queue.Worker{
		{Kind: store.FanOut, Slots: 64, Do: queue.Each(g.fanOut), LongestBackoff: rules.LongestRetry},
		{Kind: store.Reread, Slots: 32, Do: queue.Each(g.fanOut), LongestBackoff: rules.LongestRetry},
	}
}

// FanOut is the job that tells a target's dependants of a change.
func (g *Graph) FanOut(target model.UUID, transactionID string) queue.Job {
	return queue.Job{Kind: store.FanOut, Key: string(target), Due: g.now().Add(fanOutDelay), TransactionID: transactionID}
}

// reread returns the job that reads a target again. The job is needed where the target's answer may change without an event.
func (g *Graph) reread(target model.UUID, found rules.TargetDecision, transactionID string) (job queue.Job, needed bool) {
	now := g.now()
	due := found.NextRead(now, now)
	if due.IsZero() {
		return job, false
	}
	return queue.Job{Kind: store.Reread, Key: string(target), Written: now, Due: due, TransactionID: transactionID}, true
}

// fanOut queues a refresh for each dependant whose last message does not show the target as it is.
func (g *Graph) fanOut(ctx context.Context, job *queue.Job) error {
	id := model.UUID(job.Key)
	rows, err := g.store.Load(ctx, id)
	if err != nil {
		return err
	}
	caller := clients.Caller{TransactionID: job.TransactionID, Background: job.Kind == store.Reread}
	found, err := g.target(ctx, &Request{Caller: caller, Sources: g.sources}, &rows[0])
	switch {
	case errors.Is(err, rules.ErrLag):
		job.Retry(g.now().Add(rules.RetryAfter(rules.ReasonLag, job.Attempts+1)), err)
		return nil
	case err != nil:
		return err
	case found.Err != nil && (job.Kind == store.Reread || job.Attempts < unavailableAfter):
		return found.Err
	}
	edges, err := g.queueDependants(ctx, job, found.Target, func(now time.Time) queue.Job {
		return queue.Job{Kind: store.Refresh, Due: now.Add(refreshQuiet), Latest: now.Add(refreshLatest)}
	})
	reread, needed := g.reread(id, found, job.TransactionID)
	switch {
	case err != nil || !needed || edges == 0:
		return err
	case job.Kind == store.FanOut:
		return g.store.Add(ctx, reread)
	}
	if next := found.NextRead(cmp.Or(job.Written, job.Since), g.now()); !next.IsZero() {
		job.Again(next, queue.Normal)
	}
	return nil
}

// Retract queues a retraction for each dependant whose last message may show what has been removed of a target.
func (g *Graph) Retract(ctx context.Context, job *queue.Job) error {
	rows, err := g.store.Load(ctx, model.UUID(job.Key))
	if err != nil {
		return err
	}
	target, removed := rules.RemovedTarget(rows[0].Memory)
	if !removed { // Only its recipes have gone, or it has come back. No dependant has seen this, so all are looked at.
		target = model.Target{}
	}
	_, err = g.queueDependants(ctx, job, target, func(now time.Time) queue.Job { return queue.Job{Kind: store.Retract, Due: now} })
	return err
}

// queueDependants adds a job for each dependant whose last message does not show the target as given, and counts all the target's
// edges. It stores no position: when it runs again after a crash, it passes over the dependants that have caught up.
func (g *Graph) queueDependants(
	ctx context.Context, cause *queue.Job, target model.Target, newJob func(now time.Time) queue.Job,
) (count int, err error) {
	current := map[model.Digest]model.Digest{} // What each view shows now.
	after := store.Edge{Target: model.UUID(cause.Key)}
	for {
		edges, err := g.store.EdgesAfter(ctx, after, edgePage)
		if err != nil {
			return 0, err
		}
		var jobs []queue.Job
		for _, edge := range edges {
			if current[edge.ViewID] == 0 {
				view, err := edge.View()
				if err != nil {
					return 0, err
				}
				current[edge.ViewID] = target.Through(view, g.declared).Digest
			}
			if edge.Seen != current[edge.ViewID] {
				job := newJob(g.now())
				job.Key, job.Cause, job.TransactionID = string(edge.Dependant), cause.Key, cause.TransactionID
				jobs = append(jobs, job)
			}
		}
		count += len(edges)
		if err := g.store.Add(ctx, jobs...); err != nil || len(edges) < edgePage {
			return count, err
		}
		after = edges[len(edges)-1]
	}
}
