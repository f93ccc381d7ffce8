package brake_test

import (
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/brake"
	"post-publication-combiner/processor/rules"
)

// The finders.
var (
	askedAudit  = store.Finder{Name: store.Audit, Asked: true}
	policyAudit = store.Finder{Name: store.Audit}
	patrol      = store.Finder{Name: store.BackgroundAudit}
	refresh     = store.Finder{Name: store.Refresh}
)

// tick is the least time that the store tells apart.
const tick = time.Millisecond

// archive is a brake on the real store, with a clock that only the test moves.
type archive struct {
	t     *testing.T
	db    *sqldb.DB
	store *store.Store
	brake *brake.Brake
	now   time.Time
	// found counts the documents that have been given a hold, which are the first ones.
	found int
}

// newArchive has some documents out.
func newArchive(t *testing.T, documents int) *archive {
	t.Parallel()
	log := &logrus.Logger{Out: io.Discard}
	db, err := sqldb.Open("", t.TempDir(), log)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	a := &archive{t: t, db: db, store: store.New(db, queue.New(db, log)), now: time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)}
	a.brake = &brake.Brake{Store: a.store, Limits: brake.DefaultLimits(), Now: func() time.Time { return a.now }, Log: log}
	require.NoError(t, a.store.Migrate(t.Context()))
	a.save(0, documents, func(row *store.Document) store.FollowUps {
		row.State = rules.Published
		return store.FollowUps{}
	})
	return a
}

// save changes the documents from first up to end.
func (a *archive) save(first, end int, change func(*store.Document) store.FollowUps) {
	a.t.Helper()
	var ids []model.UUID
	for n := first; n < end; n++ {
		ids = append(ids, model.UUID(fmt.Sprintf("5d3c0000-0000-4000-8000-%012d", n)))
	}
	rows, err := a.store.Load(a.t.Context(), ids...)
	require.NoError(a.t, err)
	var saving errgroup.Group
	for i := range rows {
		follow := change(&rows[i])
		saving.Go(func() error {
			_, err := a.store.Save(a.t.Context(), &rows[i], follow)
			return err
		})
	}
	require.NoError(a.t, saving.Wait())
}

// find gives the next documents a hold, as their looks would.
func (a *archive) find(count int, harm rules.Harm, finder store.Finder) {
	a.findChanges(count, rules.Hold{Harm: harm, Change: 1}, finder)
}

func (a *archive) findChanges(count int, change rules.Hold, finder store.Finder) {
	a.save(a.found, a.found+count, func(row *store.Document) store.FollowUps {
		return store.FollowUps{Hold: &store.Hold{Hold: change, UUID: row.UUID, Finder: finder, Since: a.now,
			Due: a.now.Add(rules.RevisitAfter)}}
	})
	a.found += count
}

// mend ends the holds of the documents from first up to end.
func (a *archive) mend(first, end int) {
	a.save(first, end, func(*store.Document) store.FollowUps { return store.FollowUps{EndsHold: true} })
}

// remove takes the documents from first up to end out of the archive.
func (a *archive) remove(first, end int) {
	a.save(first, end, func(row *store.Document) store.FollowUps {
		row.State = rules.Withdrawn
		return store.FollowUps{}
	})
}

func (a *archive) startAudit() {
	require.NoError(a.t, a.store.StartAudit(a.t.Context(), store.AuditPass{}, "tid_audit"))
}

// checked sets how many documents a pass has checked.
func (a *archive) checked(pass queue.Kind, count int) {
	require.NoError(a.t, a.store.SetTally(a.t.Context(), pass, store.Checked, count))
}

// take deletes the jobs of a kind, and counts them.
func (a *archive) take(kind queue.Kind) int {
	var count int64
	require.NoError(a.t, a.db.Write(a.t.Context(), func(tx sqldb.Querier) (err error) {
		count, err = queue.Drop(tx, kind)
		return err
	}))
	return int(count)
}

func (a *archive) endAudit() { a.take(store.ListForAudit) }

func (a *archive) dismiss() {
	_, err := a.store.DismissHolds(a.t.Context(), store.EveryHold)
	require.NoError(a.t, err)
}

func (a *archive) try() (*queue.Job, error) {
	job := &queue.Job{Kind: store.Brake, Key: store.Singleton}
	return job, a.brake.Worker().Do(a.t.Context(), []*queue.Job{job})
}

// runAfter moves the clock, and runs the brake's job once.
func (a *archive) runAfter(pause time.Duration) *queue.Job {
	a.t.Helper()
	a.now = a.now.Add(pause)
	job, err := a.try()
	require.NoError(a.t, err)
	return job
}

// tally counts the holds by their status, and the changes that have gone since the last tally.
type tally struct{ gone, waiting, held, cancelled, dismissed int }

func (a *archive) groups() []store.HoldGroup {
	groups, err := a.store.HoldGroups(a.t.Context())
	require.NoError(a.t, err)
	return groups
}

// expectAfter runs the brake after a pause, and checks what it has done.
func (a *archive) expectAfter(pause time.Duration, want tally) {
	a.t.Helper()
	a.runAfter(pause)
	counts := map[store.HoldStatus]int{}
	for _, group := range a.groups() {
		counts[group.Status] += group.Count
	}
	got := tally{a.take(store.Released), counts[store.Waiting], counts[store.Held], counts[store.Cancelled], counts[store.Dismissed]}
	assert.Equal(a.t, want, got)
}

func (a *archive) why() string { return a.groups()[0].Why }
