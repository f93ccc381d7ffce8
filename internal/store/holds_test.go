package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
	"post-publication-combiner/test/testbed"
)

var (
	foundAt       = time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)
	byPatrol      = store.Finder{Name: store.BackgroundAudit}
	byAskedAudit  = store.Finder{Name: store.Audit, Asked: true}
	heldRemoval   = rules.Hold{Harm: rules.Removal, Change: 3, Detail: "the policy skips it"}
	heldExposure  = rules.Hold{Harm: rules.Exposure, Change: 5}
	heldOtherwise = rules.Hold{Harm: rules.Removal, Change: 7}
)

func (db database) follow(t *testing.T, n int, follow store.FollowUps) {
	t.Helper()
	saved, err := db.Save(t.Context(), load(t, db, n), follow)
	require.NoError(t, err)
	require.True(t, saved)
}

func (db database) hold(t *testing.T, n int, change rules.Hold, finder store.Finder) {
	t.Helper()
	db.follow(t, n, store.FollowUps{Hold: &store.Hold{Hold: change, UUID: testbed.ID(n), Finder: finder, Since: foundAt, Due: foundAt}})
}

// statusOf is "" for a document without a hold.
func (db database) statusOf(t *testing.T, n int) store.HoldStatus {
	t.Helper()
	hold, err := db.HoldOf(t.Context(), testbed.ID(n))
	require.NoError(t, err)
	if hold == nil {
		return ""
	}
	return hold.Status
}

// list has the new holds put on a list, and returns the first group.
func (db database) list(t *testing.T) store.HoldGroup {
	t.Helper()
	require.NoError(t, db.ListNewHolds(t.Context(), foundAt))
	groups, err := db.HoldGroups(t.Context())
	require.NoError(t, err)
	require.NotEmpty(t, groups)
	return groups[0]
}

func (db database) run(t *testing.T, statement string) {
	t.Helper()
	require.NoError(t, db.Write(t.Context(), func(tx sqldb.Querier) error { return tx.ExecAll(statement) }))
}

func TestADecisionCoversOnlyTheListThatItNames(t *testing.T) {
	t.Parallel()
	db := open(t)
	db.hold(t, 1, heldRemoval, byPatrol)
	first := db.list(t).List
	db.hold(t, 2, heldRemoval, byPatrol)
	second := db.list(t).List
	db.hold(t, 3, heldRemoval, byPatrol)

	confirmed, err := db.ConfirmHolds(t.Context(), first)
	require.NoError(t, err)
	dismissed, err := db.DismissHolds(t.Context(), second)
	require.NoError(t, err)
	confirmedAgain, err := db.ConfirmHolds(t.Context(), second)
	require.NoError(t, err)
	assert.Equal(t, []int64{1, 1, 0}, []int64{confirmed, dismissed, confirmedAgain})
	assert.Equal(t, store.Waiting, db.statusOf(t, 3))

	jobs, err := db.Of(t.Context(), string(testbed.ID(1)), 10, store.Released)
	require.NoError(t, err)
	require.Len(t, jobs, 1)
	finder, harm := store.Permission(&jobs[0])
	assert.Equal(t, byPatrol, finder)
	assert.Equal(t, rules.Removal, harm)
}

func TestAChangeThatHasReplacedAListedOneIsNotOnThatList(t *testing.T) {
	t.Parallel()
	db := open(t)
	db.hold(t, 1, heldRemoval, byPatrol)
	seen := db.list(t).List
	db.hold(t, 1, heldExposure, byPatrol)
	db.list(t)
	confirmed, err := db.ConfirmHolds(t.Context(), seen)
	require.NoError(t, err)
	assert.Zero(t, confirmed)
}

func TestADismissalStandsUntilTheChangeIsAnotherOrAnOperatorAsks(t *testing.T) {
	t.Parallel()
	db := open(t)
	for n := 1; n <= 4; n++ {
		db.hold(t, n, heldRemoval, byPatrol)
	}
	_, err := db.DismissHolds(t.Context(), store.EveryHold)
	require.NoError(t, err)
	db.hold(t, 1, heldRemoval, store.Finder{Name: store.Audit})
	db.hold(t, 2, heldOtherwise, byPatrol)
	db.hold(t, 3, heldRemoval, byAskedAudit)
	db.follow(t, 4, store.FollowUps{EndsHold: true})
	for n, want := range []store.HoldStatus{store.Dismissed, store.Waiting, store.Waiting, ""} {
		assert.Equal(t, want, db.statusOf(t, n+1), n+1)
	}
}

func TestAGroupOfHoldsGivesTheBrakesLatestReason(t *testing.T) {
	t.Parallel()
	db := open(t)
	for n, why := range []string{"99 documents would be removed", "335 documents would be removed"} {
		db.hold(t, n, heldRemoval, byPatrol)
		waiting := store.HoldGroup{Harm: rules.Removal, Finder: byPatrol, Status: store.Waiting, List: db.list(t).List + 1}
		require.NoError(t, db.SetHoldStatus(t.Context(), waiting, store.Held, why))
	}
	assert.Equal(t, "335 documents would be removed", db.list(t).Why)
}

func TestNoHeldDocumentIsQueuedWhileEarlierLooksWait(t *testing.T) {
	t.Parallel()
	db := open(t)
	db.hold(t, 1, heldRemoval, byPatrol)
	db.hold(t, 2, heldRemoval, byPatrol)
	now := time.Now().Add(time.Second)
	for range 2 {
		require.NoError(t, db.RevisitHolds(t.Context(), now, now.Add(time.Minute), now.Add(time.Hour), 1))
		assert.Equal(t, 1, queued(t, db, store.BackgroundAudit))
	}
}

func TestThePreviousReleasesHoldsStayWholeUntilThisReleaseWeighsThem(t *testing.T) {
	t.Parallel()
	db := open(t)
	for n := 1; n <= 3; n++ {
		db.follow(t, n,
			store.FollowUps{Jobs: []queue.Job{{Kind: "held", Key: string(testbed.ID(n)), Cause: "audit", Error: "it is skipped"}}})
	}
	db.run(t, `INSERT INTO settings (name, value) VALUES ('brake', 'the audit would remove 3')`)

	require.NoError(t, db.AdoptEarlierHolds(t.Context()))
	assert.Equal(t, 1, queued(t, db, store.Brake))
	assert.Equal(t, 3, queued(t, db, "held"), "a replica of the previous release may still have the brake's job")

	group := db.list(t)
	assert.Equal(t, 3, group.Listed)
	assert.Equal(t, "the audit would remove 3", group.Why)
	assert.Zero(t, queued(t, db, "held"))

	require.NoError(t, db.RevisitHolds(t.Context(), foundAt, foundAt, foundAt, 10))
	db.hold(t, 1, heldRemoval, byPatrol)
	db.hold(t, 2, heldExposure, byPatrol)
	db.follow(t, 3, store.FollowUps{EndsHold: true})
	for n, want := range []store.HoldStatus{store.Held, store.Waiting, ""} {
		assert.Equal(t, want, db.statusOf(t, n+1), n+1)
	}
}

func TestARowThatThePreviousReleaseWroteLastTellsFromItsHistoryWhatKeepsItBack(t *testing.T) {
	t.Parallel()
	db := open(t)
	const skipped, wrongType, draft = "the policy skips it: legal", `the type "Ledger" is not accepted`,
		"the document is not public: a draft"
	for n, c := range []struct {
		state   rules.State
		reasons []string
		want    rules.Reason
	}{
		{rules.Withdrawn, []string{draft, skipped}, rules.ReasonPolicy},
		{rules.Withdrawn, []string{skipped, draft}, ""},
		{rules.Withdrawn, nil, rules.ReasonPolicy},
		{rules.Unsent, []string{skipped, wrongType, "annotations from elsewhere are not accepted"}, rules.ReasonType},
		{rules.Unsent, nil, ""},
		{rules.Kept, []string{skipped}, rules.ReasonPolicy},
		{rules.Published, []string{skipped}, ""},
	} {
		row := load(t, db, n)
		row.State = c.state
		row.Exposed = true
		row.Allowed.Parts = rules.PartsKnown
		for _, reason := range c.reasons {
			row.Note(store.Entry{Time: foundAt, Trigger: model.TriggerContent, Outcome: "skipped", Reason: reason})
		}
		require.True(t, save(t, db, row))
		db.run(t, `UPDATE documents SET checked = checked + 1`)

		row = load(t, db, n)
		assert.Equal(t, c.want, row.KeptBack, n)
		assert.False(t, row.Exposed, n)
		assert.Zero(t, row.Allowed.Parts, n)
	}
}
