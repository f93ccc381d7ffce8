package snapshots

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"post-publication-combiner/clients"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/outputs/output"
)

const (
	// listKind is the single job that asks for the changed drafts. draftKind fetches one draft, by its UUID.
	listKind, draftKind queue.Kind = "draft-list", "draft"
	// codeKind is a draft to fetch by its code. Replicas of earlier releases would take such a key for a UUID.
	codeKind queue.Kind = "draft-code"
	// overlap covers an editing system whose clock is behind, or whose list shows a change late.
	overlap    = time.Minute
	queueBatch = 200
)

func (a *Archive) draftWorkers() []queue.Worker {
	return []queue.Worker{
		{Kind: listKind, Do: queue.Each(a.listDrafts), Slots: 1, LongestBackoff: min(a.interval, 5*time.Second)},
		{Kind: draftKind, Do: queue.Each(a.takeDraft), Slots: 8, LongestBackoff: time.Minute},
		{Kind: codeKind, Do: queue.Each(a.takeDraft), Slots: 8, LongestBackoff: time.Minute},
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
		kind := codeKind
		if _, isUUID := model.ParseUUID(id); isUUID {
			kind = draftKind
		}
		drafts = append(drafts, queue.Job{Kind: kind, Key: id})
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
	id, err := a.documentOf(ctx, job.Key)
	if err != nil {
		return err
	}
	id, draft, err := a.fetchListed(ctx, job.Key, id)
	if err != nil {
		failure := fmt.Errorf("its changed draft cannot be fetched: %w", err)
		report := func(tx sqldb.Querier) error { return output.Report(tx, name, id, failure.Error()) }
		return errors.Join(failure, a.env.DB.Write(ctx, report))
	}
	return a.env.Write(ctx, name, func(tx sqldb.Querier) error {
		held, err := job.HoldIn(tx)
		if !held {
			return err // Whoever has the job next may get a newer draft.
		}
		if err := output.Report(tx, name, id, ""); err != nil {
			return err
		}
		d, s, err := a.composeCurrent(tx, id, "Scheduled snapshot", draft)
		isUnchanged := s.draft == d.scheduled // The listed periods overlap, so a draft may be listed again.
		neverHadAnything := s.empty && d.newest == 0
		if err != nil || isUnchanged || neverHadAnything {
			return err
		}
		d.scheduled = s.draft
		_, err = a.addNow(tx, d, s, queue.Normal)
		return err
	})
}

// documentOf is Store.Resolve, except that an unknown Composer code is taken to name a Guardian story that is not published yet.
func (a *Archive) documentOf(ctx context.Context, name string) (model.UUID, error) {
	id, err := a.env.Store.Resolve(ctx, name)
	if !errors.Is(err, store.ErrUnknownName) || !clients.IsDraftCode(name) {
		return id, err
	}
	unpublished, err := model.ParseDocument(fmt.Appendf(nil, `{"deleted":true,"fields":{"internalComposerCode":%q}}`, name))
	if err != nil {
		return "", err
	}
	return story.Identify(unpublished)
}

// fetchListed asks for a draft by the id that it was listed by, and failing that by its document's UUID.
// A draft that is listed by a code and that states a UUID belongs to that document.
func (a *Archive) fetchListed(ctx context.Context, listed string, id model.UUID) (model.UUID, *model.Document, error) {
	transactionID := model.NewTransactionID()
	draft, err := a.fetchDraft(ctx, model.UUID(listed), transactionID)
	if listed == string(id) {
		return id, draft, err
	}
	if draft != nil {
		stated, _ := model.ParseUUID(draft.Text("uuid"))
		return cmp.Or(stated, id), draft, nil
	}
	draft, secondErr := a.fetchDraft(ctx, id, transactionID)
	if draft != nil {
		return id, draft, nil
	}
	return id, nil, cmp.Or(err, secondErr)
}
