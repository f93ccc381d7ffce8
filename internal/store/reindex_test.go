package store_test

import (
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
		require.NoError(t, db.StartReindex(t.Context(), nil, true, 1, "tid"))
		listing := due(t, db, everything, store.Listing)[0]
		var lister sync.WaitGroup
		lister.Go(func() {
			if err := db.QueueListed(t.Context(), &listing, page()); !errors.Is(err, store.ErrCancelled) {
				assert.NoError(t, err)
			}
		})
		time.Sleep(time.Duration(round) * 2 * time.Millisecond) // Each round cancels at another point of the page.
		require.NoError(t, db.CancelReindex(t.Context()))
		lister.Wait()

		progress, err := db.ReindexProgress(t.Context())
		require.NoError(t, err)
		require.Equal(t, store.Progress{Cancelled: true, Rate: 1}, progress)
		require.ErrorIs(t, db.QueueListed(t.Context(), &listing, page()), store.ErrCancelled)
	}
}

func TestAChangeToAllPendingWorkOutlastsADeadlock(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*testing.T, *store.Store) error{
		"cancel": func(t *testing.T, db *store.Store) error { return db.CancelReindex(t.Context()) },
		"retry": func(t *testing.T, db *store.Store) error {
			_, err := db.RetryNow(t.Context(), "")
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := open(t)
			if !db.Postgres() {
				t.Skip("needs TEST_POSTGRES")
			}
			first, second := testbed.ID(1), testbed.ID(2)
			for _, id := range []model.UUID{first, second} {
				require.NoError(t, db.Queue(t.Context(), store.Work{UUID: id, Kind: store.Reindex, Due: time.Now(), Error: "failed"}))
			}
			var changer sync.WaitGroup
			defer changer.Wait()
			_ = db.Write(t.Context(), func(q sqldb.Querier) error { // PostgreSQL may end this one instead.
				const lock = `UPDATE queue SET attempts = 1 WHERE key = $1`
				_, err := q.Exec(lock, second)
				require.NoError(t, err)
				changer.Go(func() { assert.NoError(t, change(t, db)) })
				testbed.Eventually(t, "the change to wait for the second row", func() bool {
					found, _ := db.Read(t.Context()).Row(`SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`).Scan(new(int))
					return found
				})
				_, err = q.Exec(lock, first)
				return err
			})
		})
	}
}
