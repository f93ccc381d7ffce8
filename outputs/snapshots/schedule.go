package snapshots

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"post-publication-combiner/internal/output"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

const (
	// listKind is the one job that asks for the changed drafts, and draftKind a draft to fetch, by its UUID.
	listKind, draftKind queue.Kind = "draft-list", "draft"
	// overlap covers an editing system whose clock is behind, or whose list shows a change late.
	overlap    = time.Minute
	queueBatch = 200
)

func (a *Archive) draftWorkers() []queue.Worker {
	return []queue.Worker{
		{Kind: listKind, Do: queue.Each(a.listDrafts), Slots: 1, LongestBackoff: min(a.interval, 5*time.Second)},
		{Kind: draftKind, Do: queue.Each(a.takeDraft), Slots: 8, LongestBackoff: time.Minute},
	}
}

// listDrafts queues the drafts that have changed. The cursor moves only once they are all queued.
func (a *Archive) listDrafts(ctx context.Context, job *queue.Job) error {
	now := time.Now()
	var covered time.Time
	err := a.env.DB.Write(ctx, func(tx sqldb.Querier) (err error) {
		covered, err = readCursor(tx, now.Add(-a.interval))
		return err
	})
	if err != nil {
		return err
	}
	ids, err := a.env.Clients.Changes(a.changesURL).Since(ctx, covered.Add(-overlap))
	if err != nil {
		return fmt.Errorf("DRAFT_CHANGES_URL: %w", err)
	}
	var drafts []queue.Job
	for _, id := range ids {
		drafts = append(drafts, queue.Job{Kind: draftKind, Key: string(id)})
	}
	for batch := range slices.Chunk(drafts, queueBatch) {
		if err := a.env.Queue.Add(ctx, batch...); err != nil {
			return err
		}
	}
	job.Again(now.Add(a.interval), queue.Routine)
	return a.env.DB.Write(ctx, func(tx sqldb.Querier) error { return advanceCursor(tx, now) })
}

func (a *Archive) takeDraft(ctx context.Context, job *queue.Job) error {
	id := model.UUID(job.Key)
	draft, err := a.fetchDraft(ctx, id, model.NewTransactionID())
	if err != nil {
		failure := fmt.Errorf("its changed draft cannot be fetched: %w", err)
		return errors.Join(failure, a.env.DB.Write(ctx, func(tx sqldb.Querier) error { return output.Report(tx, name, id, failure.Error()) }))
	}
	return a.env.DB.Write(ctx, func(tx sqldb.Querier) error {
		held, err := job.HoldIn(tx)
		if !held {
			return err // Whoever has the job next may get a newer draft.
		}
		if err := output.Report(tx, name, id, ""); err != nil {
			return err
		}
		d, s, err := a.composeCurrent(tx, id, "Scheduled snapshot", draft)
		// Windows overlap, so a draft is listed again unchanged.
		if err != nil || s.draft == d.scheduled || s.empty && d.newest == 0 {
			return err
		}
		d.scheduled = s.draft
		_, err = a.add(tx, d, s, time.Now(), queue.Normal)
		return err
	})
}
