package processor

import (
	"cmp"
	"context"
	"errors"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
)

// Workers returns the workers for the jobs that look at a document or find dependants. Reindexes and audits have their own, in package
// passes. Each kind of job has its own slots, so that a million refreshes hold up no takedown.
func (p *Processor) Workers() []queue.Worker {
	plain := func(trigger rules.Trigger) func(context.Context, []*queue.Job) error {
		return queue.Each(func(ctx context.Context, job *queue.Job) error { return p.lookAt(ctx, job, trigger) })
	}
	withEvent := func(trigger rules.Trigger) func(context.Context, []*queue.Job) error {
		return func(ctx context.Context, jobs []*queue.Job) error { return p.lookWithEvents(ctx, trigger, jobs...) }
	}
	workers := []queue.Worker{
		p.ParkedWorker(),
		{Kind: store.Delete, Slots: 64, Do: withEvent(rules.Delete)},
		{Kind: store.Recheck, Slots: 128, Do: withEvent(rules.Recheck)},
		{Kind: store.Takedown, Slots: 64, Do: plain(rules.Takedown)},
		{Kind: store.Amend, Slots: 64, Do: plain(rules.Takedown)},
		{Kind: store.Retract, Slots: 256, Do: plain(rules.Retract)},
		{Kind: store.Refresh, Slots: 900, Do: plain(rules.Refresh)},
		{Kind: store.Review, Slots: 128, Do: plain(rules.Review)},
		{Kind: store.Timed, Slots: 128, Do: plain(rules.Recheck.At(rules.Live))},
		{Kind: store.Resend, Slots: 128, Do: plain(rules.Resend)},
	}
	for i := range workers {
		workers[i].LongestBackoff = rules.LongestRetry
	}
	return append(workers, p.graph.Workers()...)
}

// RemovalWorker queues the retractions that a removal calls for. It asks neither Kafka nor upstream anything, so any replica may run it.
func (p *Processor) RemovalWorker() queue.Worker {
	return queue.Worker{Kind: store.Removal, Slots: 64, Do: queue.Each(p.graph.Retract), LongestBackoff: time.Second}
}

// ParkedWorker returns the worker that tries parked events again. Workers includes it.
func (p *Processor) ParkedWorker() queue.Worker {
	return queue.Worker{Kind: store.Parked, Slots: 256, Batch: 256, ByKey: true, Do: p.retryParked, LongestBackoff: rules.LongestRetry}
}

func jobTask(job *queue.Job, trigger rules.Trigger) *task {
	t := &task{job: job.Kind, Facts: rules.Facts{UUID: model.UUID(job.Key), Trigger: trigger, TransactionID: job.TransactionID}}
	if trigger.Kind == model.TriggerDependency {
		t.Target = model.UUID(job.Cause)
	}
	return t
}

func (p *Processor) lookAt(ctx context.Context, job *queue.Job, trigger rules.Trigger) error {
	t := jobTask(job, trigger)
	if err := p.look(ctx, t); err != nil {
		return err
	}
	p.Reschedule(job, t.decision)
	return nil
}

// Reschedule keeps a job in the queue where its decision calls for another look: to wait, or to recheck.
func (p *Processor) Reschedule(job *queue.Job, d *rules.Decision) {
	now := p.Now()
	switch {
	case d.Verdict == rules.Wait:
		due := now.Add(rules.RetryAfter(d.Reason, job.Attempts+1))
		if job.Kind == store.Retract || job.Kind == store.Amend { // Only the last message is lacking.
			due = now.Add(time.Second)
		}
		job.Retry(due, errors.New(d.Detail))
	case d.NeedsRecheck && job.Kind == store.Recheck:
		if next := rules.NextRecheck(cmp.Or(job.Written, job.Since), now); !next.IsZero() {
			job.Again(next, queue.Normal)
		}
	}
}
