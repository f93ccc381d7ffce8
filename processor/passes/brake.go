package passes

import (
	"context"
	"errors"
	"fmt"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
)

const (
	// A pass may remove freeRemovals documents, or one in every freeShare that it has checked, without an operator's word.
	freeRemovals = 20
	freeShare    = 50
	// longestHold is how long a running pass's removals wait to see whether many more follow.
	longestHold = 30 * time.Second
	brakeStep   = 250 * time.Millisecond
	brakedStep  = 2 * time.Second
)

// workBrake runs while any removal is held. It lets a pass's few through, and keeps many until Confirm.
func (p *Passes) workBrake(ctx context.Context, job *queue.Job) error {
	holdings, err := p.Store.Holdings(ctx)
	if err != nil {
		return err
	}
	if len(holdings) == 0 {
		return p.Store.SetBraked(ctx, "")
	}
	braked, err := p.Store.Braked(ctx)
	if err != nil {
		return err
	}
	if braked != "" {
		job.Again(time.Now().Add(brakedStep), queue.Normal)
		mended, err := p.Mended(ctx)
		if mended {
			_, err = p.Confirm(ctx)
		}
		return err
	}
	for _, holding := range holdings {
		if err := p.weigh(ctx, holding); err != nil {
			return err
		}
	}
	job.Again(time.Now().Add(brakeStep), queue.Normal)
	return nil
}

// Mended reports whether a full pass has run since the removals were held, and has left too few of them for the brake.
func (p *Passes) Mended(ctx context.Context) (bool, error) {
	pass, err := p.Store.AuditPass(ctx)
	if err != nil || pass.DryRun {
		return false, err
	}
	running, err := p.Auditing(ctx)
	if err != nil || running {
		return false, err
	}
	holdings, err := p.Store.Holdings(ctx)
	held, checkedAgain := 0, false
	for _, holding := range holdings {
		held += holding.Count
		checkedAgain = checkedAgain || holding.Oldest.Before(pass.Started)
	}
	return err == nil && checkedAgain && held <= freeRemovals, err
}

func (p *Passes) weigh(ctx context.Context, holding store.Holding) error {
	tallies, err := p.Store.Tallies(ctx, holding.Pass)
	if err != nil {
		return err
	}
	checked, running, err := p.progress(ctx, holding.Pass, tallies)
	if err != nil {
		return err
	}
	if running && time.Since(holding.Oldest) < longestHold {
		return nil
	}
	removals := holding.Count + tallies[store.LetThrough]
	if removals > freeRemovals && removals*freeShare > checked {
		why := fmt.Sprintf("the %s would remove %d of the %d documents that it has checked", passName(holding.Pass), removals, max(checked, removals))
		p.Log.Errorf("Removals are held, since %s", why)
		return p.Store.SetBraked(ctx, why)
	}
	released, err := p.Store.Release(ctx, holding.Pass, holding.Newest)
	if err != nil {
		return err
	}
	return p.Store.Count(ctx, holding.Pass, store.LetThrough, int(released))
}

func passName(pass queue.Kind) string {
	if pass == store.Patrol {
		return "background audit"
	}
	return string(pass)
}

func (p *Passes) progress(ctx context.Context, pass queue.Kind, tallies map[store.Tally]int) (checked int, running bool, err error) {
	switch pass {
	case store.Reindex:
		progress, err := p.Store.ReindexProgress(ctx)
		return progress.Done, progress.Running, err
	case store.Audit:
		running, err = p.Auditing(ctx)
		return tallies[store.Checked], running, err
	}
	return tallies[store.Checked] - tallies[store.CheckedBefore], true, nil
}

// Auditing reports whether a full pass of the audit is running.
func (p *Passes) Auditing(ctx context.Context) (bool, error) {
	surveying, err := p.Store.Any(ctx, store.Survey)
	if surveying || err != nil {
		return surveying, err
	}
	return p.Store.Any(ctx, store.Audit)
}

// Confirm lets through every removal that is held now, and counts them. Each is looked at once more.
func (p *Passes) Confirm(ctx context.Context) (int64, error) {
	released, err := p.Store.Release(ctx, "", time.Now())
	if err != nil {
		return 0, err
	}
	return released, p.Store.SetBraked(ctx, "")
}

// release makes a removal that the brake has let through, unless it is no longer called for.
func (p *Passes) release(ctx context.Context, job *queue.Job) error {
	id := model.UUID(job.Key)
	d, err := p.Processor.Look(ctx, id, rules.Released, job.TransactionID)
	if err != nil || !p.finish(job, d) || !d.Removes || queue.Kind(job.Cause) == store.Reindex {
		return err
	}
	finding := store.Finding{UUID: id, Found: time.Now(), Verdict: string(d.Verdict), Detail: d.Detail}
	return errors.Join(p.Store.NoteFindings(ctx, finding), p.Store.Count(ctx, queue.Kind(job.Cause), store.Repaired, 1))
}
