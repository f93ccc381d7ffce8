package snapshots

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"post-publication-combiner/internal/output"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/model"
)

const (
	// overlap covers an editing system whose clock is behind, or whose list shows a change late.
	overlap = time.Minute
	// askAgain is how soon a list that failed is asked for again.
	askAgain   = 5 * time.Second
	queueBatch = 200

	draftBatch = 8
	// draftLease is when another replica takes over a draft that was begun and not finished.
	draftLease      = draftPatience + 5*time.Second
	maxDraftBackoff = time.Minute
)

// queueChanges asks for the changed drafts, on the replica that first sees that it is time.
// The cursor moves only once they are all queued.
func (a *Archive) queueChanges(ctx context.Context) (more bool, err error) {
	now := time.Now()
	var asked, covered int64
	due, err := a.env.DB.Read(ctx).Row(`SELECT asked FROM snapshot_cursor WHERE asked <= $1`, now.Add(-a.interval).UnixMilli()).Scan(&asked)
	if due {
		err = a.env.DB.Write(ctx, func(q sqldb.Querier) (err error) {
			due, err = q.Row(`UPDATE snapshot_cursor SET asked = $2, covered = CASE covered WHEN 0 THEN $3 ELSE covered END WHERE asked = $1 RETURNING covered`,
				asked, now.UnixMilli(), now.Add(-a.interval).UnixMilli()).Scan(&covered)
			return err
		})
	}
	if !due || err != nil {
		return false, err
	}
	failure := a.queueSince(ctx, time.UnixMilli(covered).Add(-overlap))
	ctx, cancel := wait.Grace(ctx, time.Second)
	defer cancel()
	return false, errors.Join(failure, a.env.DB.Write(ctx, func(q sqldb.Querier) (err error) {
		if failure == nil {
			_, err = q.Exec(`UPDATE snapshot_cursor SET covered = $1 WHERE covered < $1`, now.UnixMilli())
		} else {
			_, err = q.Exec(`UPDATE snapshot_cursor SET asked = $2 WHERE asked = $1`, now.UnixMilli(), now.Add(min(askAgain-a.interval, 0)).UnixMilli())
		}
		return err
	}))
}

func (a *Archive) queueSince(ctx context.Context, since time.Time) error {
	ids, err := a.env.Clients.Changes(a.changesURL).Since(ctx, since)
	if err != nil {
		return fmt.Errorf("DRAFT_CHANGES_URL: %w", err)
	}
	slices.Sort(ids)
	for batch := range slices.Chunk(slices.Compact(ids), queueBatch) {
		err := a.env.DB.Write(ctx, func(q sqldb.Querier) (err error) {
			for i := 0; i < len(batch) && err == nil; i++ {
				_, err = q.Exec(`INSERT INTO snapshot_drafts (uuid, stamp) VALUES ($1, $2) ON CONFLICT (uuid) DO UPDATE SET stamp = $2`, string(batch[i]), rand.Int64())
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

type queuedDraft struct {
	id            model.UUID
	stamp, leased int64
	attempts      int
}

func (a *Archive) takeScheduled(ctx context.Context) (more bool, err error) {
	now := time.Now()
	if due, err := a.env.DB.Read(ctx).Row(`SELECT 1 FROM snapshot_drafts WHERE due <= $1 LIMIT 1`, now.UnixMilli()).Scan(new(int)); !due {
		return false, err
	}
	var batch []queuedDraft
	err = a.env.DB.Write(ctx, func(q sqldb.Querier) error {
		batch, err = sqldb.All(q, func(d *queuedDraft) []any { return []any{&d.id, &d.stamp, &d.leased, &d.attempts} },
			`UPDATE snapshot_drafts SET due = $2 WHERE due <= $1 AND uuid IN (SELECT uuid FROM snapshot_drafts WHERE due <= $1 ORDER BY due LIMIT $3)
			RETURNING uuid, stamp, due, attempts`, now.UnixMilli(), now.Add(draftLease).UnixMilli(), draftBatch)
		return err
	})
	if err != nil {
		return false, err
	}
	var fetchers errgroup.Group
	for _, queued := range batch {
		fetchers.Go(func() error { return a.takeDraft(ctx, queued) })
	}
	return len(batch) > 0, fetchers.Wait()
}

func (a *Archive) takeDraft(ctx context.Context, queued queuedDraft) error {
	draft, failure := a.fetchDraft(ctx, queued.id, model.NewTransactionID())
	due, attempts, problem := time.Now(), 0, ""
	if failure != nil && ctx.Err() == nil {
		a.env.Log.WithError(failure).WithField("uuid", queued.id).Warn("Cannot fetch a changed draft yet")
		due, attempts = due.Add(min(time.Second<<min(queued.attempts, 10), maxDraftBackoff)), queued.attempts+1
		problem = fmt.Sprint("its changed draft cannot be fetched: ", failure)
	}
	ctx, cancel := wait.Grace(ctx, time.Second)
	defer cancel()
	return a.env.DB.Write(ctx, func(q sqldb.Querier) error {
		held, err := q.Exec(`UPDATE snapshot_drafts SET due = $3, attempts = $4 WHERE uuid = $1 AND due = $2`, string(queued.id), queued.leased, due.UnixMilli(), attempts)
		if held == 0 {
			return err // Another replica has taken over, and may have a newer draft.
		}
		if attempts > 0 || queued.attempts > 0 {
			err = output.Report(q, name, queued.id, problem)
		}
		if err != nil || failure != nil {
			return err
		}
		if _, err := q.Exec(`DELETE FROM snapshot_drafts WHERE uuid = $1 AND stamp = $2`, string(queued.id), queued.stamp); err != nil {
			return err
		}
		return a.addScheduled(q, queued.id, draft)
	})
}

// addScheduled passes over a draft that is listed again unchanged, as overlapping windows make it.
func (a *Archive) addScheduled(q sqldb.Querier, id model.UUID, draft *model.Document) error {
	d, err := lock(q, id)
	if err != nil {
		return err
	}
	live, err := lastMessage(q, id)
	if err != nil || live == nil && draft == nil && d.newest == 0 {
		return err
	}
	s, err := a.compose("Scheduled snapshot", live, draft)
	if err != nil || s.draft == d.scheduled {
		return err
	}
	d.scheduled = s.draft
	_, err = a.add(q, d, s, time.Now(), queue.Normal)
	return err
}
