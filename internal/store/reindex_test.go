package store_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/test/testbed"
)

func page() (ids []model.UUID) {
	for n := range store.PageSize {
		ids = append(ids, testbed.ID(n))
	}
	return ids
}

func TestACancelLeavesNothingOfAPageThatIsBeingQueued(t *testing.T) {
	t.Parallel()
	db := open(t)
	for round := range 10 {
		require.NoError(t, db.StartReindex(t.Context(), nil, store.Selection{}, 1, "tid"))
		ctx, stop := context.WithCancel(t.Context())
		db.Run(ctx, queue.Everything,
			queue.Worker{Kind: store.ListForReindex, Slots: 1, Do: queue.Each(func(ctx context.Context, listing *queue.Job) error {
				defer stop()
				var lister sync.WaitGroup
				lister.Go(func() {
					if err := db.QueueReindexes(t.Context(), listing, page()); !errors.Is(err, store.ErrCancelled) {
						assert.NoError(t, err)
					}
				})
				time.Sleep(time.Duration(round) * 2 * time.Millisecond) // Each round cancels at another point of the page.
				assert.NoError(t, db.CancelReindex(ctx))
				lister.Wait()
				assert.ErrorIs(t, db.QueueReindexes(ctx, listing, page()), store.ErrCancelled)
				return nil
			})})

		progress, err := db.ReindexProgress(t.Context())
		require.NoError(t, err)
		require.Equal(t, store.Progress{Cancelled: true, Rate: 1, Total: progress.Total, Dropped: progress.Total}, progress)
	}
}

func TestCancellingAReindexOutlastsADeadlock(t *testing.T) {
	whileAJobIsLocked(t, func(db database, lockTheOther func() error) {
		var canceller sync.WaitGroup
		t.Cleanup(canceller.Wait)
		canceller.Go(func() { assert.NoError(t, db.CancelReindex(context.WithoutCancel(t.Context()))) })
		testbed.Eventually(t, "the cancellation to wait for the locked job", func() bool {
			const waitsForLock = `SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`
			found, _ := db.Read(t.Context()).Row(waitsForLock).Scan(new(int))
			return found
		})
		_ = lockTheOther() // PostgreSQL may end this transaction instead.
	})
}

func TestRetryingAllWorkWaitsForNoLockedJob(t *testing.T) {
	whileAJobIsLocked(t, func(db database, _ func() error) {
		_, err := db.RetryNow(t.Context(), "", store.Pending...)
		require.NoError(t, err)
		total, err := db.Total(t.Context(), store.Reindex)
		require.NoError(t, err)
		assert.Equal(t, 1, total.Due)
	})
}

// whileAJobIsLocked queues two failed jobs, and calls during while a transaction has locked the second.
func whileAJobIsLocked(t *testing.T, during func(db database, lockTheOther func() error)) {
	t.Parallel()
	db := open(t)
	if !db.Postgres() {
		t.Skip("needs TEST_POSTGRES")
	}
	first, second := testbed.ID(1), testbed.ID(2)
	for _, id := range []model.UUID{first, second} {
		require.NoError(t,
			db.Add(t.Context(), queue.Job{Kind: store.Reindex, Key: string(id), Error: "failed", Due: time.Now().Add(time.Hour)}))
	}
	_ = db.Write(t.Context(), func(q sqldb.Querier) error {
		lock := func(id model.UUID) error {
			_, err := q.Exec(`UPDATE queue SET attempts = 1 WHERE key = $1`, id)
			return err
		}
		require.NoError(t, lock(second))
		during(db, func() error { return lock(first) })
		return nil
	})
}
