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
	// checkLife is how long after any look a document is left alone.
	checkLife = time.Hour
	// rotaStep is how often the policy's revision is asked for, and the next patrols are queued.
	rotaStep = 5 * time.Second
	// rotaLength is how much work one search for the least recently checked documents finds, since it reads every row.
	rotaLength = 10 * time.Minute
)

// rota is what is left of the last such search. Only the one Rota job uses it.
type rota struct {
	ids      []model.UUID
	searched time.Time
	// owed is the fraction of a document that a low rate has left over.
	owed float64
}

// planPatrols queues the background audit's next documents, spread out over one step.
func (p *Passes) planPatrols(ctx context.Context, job *queue.Job) error {
	if p.AuditRate == 0 {
		return nil
	}
	err := errors.Join(p.followPolicy(ctx), p.queuePatrols(ctx))
	if err != nil && ctx.Err() == nil {
		p.Log.WithError(err).Warn("The audit cannot plan its next checks yet")
	}
	job.Again(time.Now().Add(rotaStep), queue.Normal)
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

func (p *Passes) queuePatrols(ctx context.Context) error {
	// Patrols that are still due show that there is no capacity to spare. Those that wait to be tried again do not.
	waiting, err := p.Store.Total(ctx, store.BackgroundAudit, store.Audit)
	if err != nil || waiting.Due > int(p.AuditRate) {
		return err
	}
	now := time.Now()
	if now.Sub(p.rota.searched) >= rotaLength {
		if err := p.searchRota(ctx, now); err != nil {
			return err
		}
	}
	p.rota.owed += p.AuditRate * rotaStep.Seconds()
	count := int(p.rota.owed)
	p.rota.owed -= float64(count)
	ids := p.rota.ids[:min(count, len(p.rota.ids))]
	p.rota.ids = p.rota.ids[len(ids):]

	rows, err := p.Store.Load(ctx, ids...)
	if err != nil {
		return err
	}
	var jobs []queue.Job
	for i, row := range rows {
		if now.Sub(row.Checked) >= checkLife {
			due := now.Add(rotaStep * time.Duration(i) / time.Duration(count)).Truncate(time.Second)
			jobs = append(jobs, queue.Job{Kind: store.BackgroundAudit, Key: string(row.UUID), Due: due,
				TransactionID: model.NewTransactionID()})
		}
	}
	return p.Store.Add(ctx, jobs...)
}

// searchRota also starts the brake's count again, so that it weighs removals against recent checks.
func (p *Passes) searchRota(ctx context.Context, now time.Time) (err error) {
	p.rota.ids, err = p.Store.LeastChecked(ctx, now.Add(-checkLife), 1+int(p.AuditRate*rotaLength.Seconds()))
	if err != nil {
		return err
	}
	p.rota.searched = now
	tallies, err := p.Store.Tallies(ctx, store.BackgroundAudit)
	if err != nil {
		return err
	}
	return p.Store.SetTally(ctx, store.BackgroundAudit, store.CheckedBefore, tallies[store.Checked])
}
