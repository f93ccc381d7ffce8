package passes

import (
	"context"
	"errors"

	"post-publication-combiner/clients"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/processor"
	"post-publication-combiner/processor/rules"
)

// listForReindex queues every document that the database or the document store knows. A second try skips those that are queued.
func (p *Passes) listForReindex(ctx context.Context, listing *queue.Job) error {
	queuePage := func(page []model.UUID) error { return p.Store.QueueReindexes(ctx, listing, page) }
	err := p.eachKnown(ctx, queuePage)
	if err == nil {
		err = p.eachListed(ctx, store.Reindex, listing.TransactionID, queuePage)
	}
	switch {
	case errors.Is(err, store.ErrCancelled):
		return nil
	case errors.Is(err, clients.ErrNoSuchRoute):
		return p.Store.NoteReindex(ctx, "the document store has no /content/__ids, so only the documents that this service knows were sent")
	}
	return err
}

func (p *Passes) reindex(ctx context.Context, job *queue.Job) error {
	id := model.UUID(job.Key)
	selection, err := store.SelectionOf(job)
	if err != nil {
		return err
	}
	selected, err := p.selects(ctx, selection, job)
	if err != nil {
		return err
	}
	if !selected {
		return p.Store.NoteReindexed(ctx, id, store.ReindexUnselected)
	}
	trigger := rules.Reindex
	if selection.Combined {
		trigger = trigger.To(rules.Combined)
	}
	d, err := p.Processor.Look(ctx, job, processor.PassOptions{Trigger: trigger, Finder: store.Finder{Name: store.Reindex, Asked: true}})
	switch {
	case errors.Is(err, processor.ErrCancelled):
		return nil
	case err != nil || !p.finish(job, d):
		return err
	case d.Message != nil:
		return p.Store.NoteReindexed(ctx, id, store.ReindexSent)
	case d.Hold != nil:
		return p.Store.NoteReindexed(ctx, id, store.ReindexHeld)
	}
	return p.Store.NoteReindexed(ctx, id, store.ReindexSkipped)
}

// selects reports whether a reindex's filters include a document. It reads the document only if its row lacks the type or the time.
func (p *Passes) selects(ctx context.Context, selection store.Selection, job *queue.Job) (bool, error) {
	if !selection.Filters() {
		return true, nil
	}
	rows, err := p.Store.Load(ctx, model.UUID(job.Key))
	if err != nil {
		return false, err
	}
	allowed := rows[0].Allowed
	if allowed.Type == "" || allowed.Published.IsZero() {
		caller := clients.Caller{TransactionID: job.TransactionID, Background: true}
		content, err := p.Processor.Sources.Documents.Stored(ctx, caller, rows[0].UUID)
		if content == nil {
			return false, err
		}
		allowed.Describe(content)
	}
	return selection.Has(allowed.Type, allowed.Published), nil
}
