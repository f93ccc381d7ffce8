package passes

import (
	"context"
	"errors"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
)

const (
	// minCheckAge is how long the background audit leaves a document alone after any look at it.
	minCheckAge = time.Hour
	// scheduleInterval is how often the policy's revision is read, and the next background checks are queued.
	scheduleInterval = 5 * time.Second
	// searchInterval is how often the least recently checked documents are searched for. It is long, since a search reads every row.
	searchInterval = 10 * time.Minute
)

// auditSchedule holds the documents of the last search that have not been queued yet. Only the ScheduleAudit job uses it.
type auditSchedule struct {
	ids      []model.UUID
	searched time.Time
	// owed is the fraction of a document that a low rate has left over.
	owed float64
}

// scheduleAudit starts a full pass if the policy has changed, and queues the background audit's next checks.
func (p *Passes) scheduleAudit(ctx context.Context, job *queue.Job) error {
	if p.AuditRate == 0 {
		return nil
	}
	err := errors.Join(p.followPolicy(ctx), p.queueBackgroundChecks(ctx))
	if err != nil && ctx.Err() == nil {
		p.Log.WithError(err).Warn("The audit cannot plan its next checks yet")
	}
	job.Again(time.Now().Add(scheduleInterval), queue.Normal)
	return nil
}

// followPolicy starts a full pass when the policy has changed.
func (p *Passes) followPolicy(ctx context.Context) error {
	if p.PolicyRevision == nil {
		return nil
	}
	revision, err := p.PolicyRevision(ctx)
	if err != nil || revision == "" {
		return nil //nolint:nilerr // The health checks report an agent that is away.
	}
	return p.Store.NotePolicyRevision(ctx, revision, func() error {
		p.Log.WithField("revision", revision).Info("The policy has changed, so every document is checked")
		return p.Store.StartAudit(ctx, store.AuditPass{Started: time.Now(), Rate: DefaultRate}, model.NewTransactionID())
	})
}

// queueBackgroundChecks queues one scheduleInterval's worth of checks, spread out over that interval.
func (p *Passes) queueBackgroundChecks(ctx context.Context) error {
	// Checks that are overdue show that there is no capacity to spare. Checks that wait for a retry do not count.
	waiting, err := p.Store.Total(ctx, store.BackgroundAudit, store.Audit)
	if err != nil || waiting.Due > int(p.AuditRate) {
		return err
	}
	now := time.Now()
	if now.Sub(p.schedule.searched) >= searchInterval {
		if err := p.refillSchedule(ctx, now); err != nil {
			return err
		}
	}
	p.schedule.owed += p.AuditRate * scheduleInterval.Seconds()
	count := int(p.schedule.owed)
	p.schedule.owed -= float64(count)
	ids := p.schedule.ids[:min(count, len(p.schedule.ids))]
	p.schedule.ids = p.schedule.ids[len(ids):]

	rows, err := p.Store.Load(ctx, ids...)
	if err != nil {
		return err
	}
	var jobs []queue.Job
	for i, row := range rows {
		if now.Sub(row.Checked) >= minCheckAge {
			due := now.Add(scheduleInterval * time.Duration(i) / time.Duration(count)).Truncate(time.Second)
			job := queue.Job{Kind: store.BackgroundAudit, Key: string(row.UUID), Due: due, TransactionID: model.NewTransactionID()}
			jobs = append(jobs, job)
		}
	}
	return p.Store.Add(ctx, jobs...)
}

// refillSchedule finds the least recently checked documents. It also restarts the brake's count of checks, so that the brake compares
// removals with recent checks only.
func (p *Passes) refillSchedule(ctx context.Context, now time.Time) (err error) {
	p.schedule.ids, err = p.Store.LeastChecked(ctx, now.Add(-minCheckAge), 1+int(p.AuditRate*searchInterval.Seconds()))
	if err != nil {
		return err
	}
	p.schedule.searched = now
	tallies, err := p.Store.Tallies(ctx, store.BackgroundAudit)
	if err != nil {
		return err
	}
	return p.Store.SetTally(ctx, store.BackgroundAudit, store.CheckedBefore, tallies[store.Checked])
}
