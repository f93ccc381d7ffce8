package brake_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/internal/store"
	"post-publication-combiner/processor/rules"
)

func TestTheJobRunsOftenWhileAChangeWaitsAndEndsWithTheLastHold(t *testing.T) {
	a := newArchive(t, 10)
	nextRunAfter := func(pause time.Duration) time.Duration {
		due := a.runAfter(pause).Due
		return due.Sub(a.now)
	}
	a.findChanges(1, rules.Hold{Harm: rules.Removal, NotBefore: a.now.Add(time.Hour)}, refresh)
	assert.Equal(t, 250*time.Millisecond, nextRunAfter(30*time.Second))
	assert.Equal(t, 2*time.Second, nextRunAfter(tick))
	a.find(1, rules.Exposure, policyAudit)
	a.runAfter(0)
	assert.Equal(t, 2*time.Second, nextRunAfter(0))
	a.mend(0, 2)
	assert.False(t, a.runAfter(0).Stays())
}

func TestASlowRunIsFollowedByAPauseOfNineTimesItsLength(t *testing.T) {
	a := newArchive(t, 10)
	a.find(1, rules.Removal, refresh)
	began := a.now
	a.brake.Now = func() time.Time {
		defer func() { a.now = began.Add(time.Second) }()
		return a.now
	}
	assert.Equal(t, began.Add(10*time.Second), a.runAfter(0).Due)
}

func TestAJobThatFailsIsTriedAgainWithin5Seconds(t *testing.T) {
	assert.Equal(t, 5*time.Second, newArchive(t, 0).brake.Worker().LongestBackoff)
}

// revisitsAfter runs the brake, and counts the looks that it has queued.
func (a *archive) revisitsAfter(pause time.Duration) int {
	a.runAfter(pause)
	return a.take(store.BackgroundAudit)
}

func TestAHeldDocumentIsLookedAtEvery20Seconds(t *testing.T) {
	a := newArchive(t, 10)
	a.find(1, rules.Exposure, policyAudit)
	assert.Equal(t, 1, a.revisitsAfter(20*time.Second))
	assert.Zero(t, a.revisitsAfter(20*time.Second-tick))
	assert.Equal(t, 1, a.revisitsAfter(2*time.Second))
}

func TestADismissedDocumentIsLookedAtHourly(t *testing.T) {
	a := newArchive(t, 10)
	a.find(1, rules.Removal, askedAudit)
	a.dismiss()
	assert.Equal(t, 1, a.revisitsAfter(20*time.Second))
	assert.Zero(t, a.revisitsAfter(time.Hour-tick))
	assert.Equal(t, 1, a.revisitsAfter(2*time.Second))
}

func TestHeldDocumentsAreLookedAtAt50ASecond(t *testing.T) {
	a := newArchive(t, 250)
	a.find(250, rules.Removal, askedAudit)
	assert.Equal(t, 100, a.revisitsAfter(20*time.Second))
	assert.Zero(t, a.revisitsAfter(2*time.Second-tick))
	assert.Equal(t, 100, a.revisitsAfter(tick))
}

func TestWhatHasGoneIsForgottenAfterADay(t *testing.T) {
	a := newArchive(t, 10)
	remembered := func() []store.Release {
		memory, err := a.store.BrakeMemory(t.Context())
		require.NoError(t, err)
		return memory.Releases
	}
	a.find(1, rules.Removal, askedAudit)
	a.runAfter(0)
	a.runAfter(24*time.Hour - tick)
	assert.Len(t, remembered(), 1)
	a.runAfter(tick)
	assert.Empty(t, remembered())
}

var errAway = errors.New("the database is away")

// failingStore fails one call, and counts them all.
type failingStore struct {
	*store.Store
	calls, failing int
}

func (s *failingStore) or(err error) error {
	s.calls++
	if s.calls == s.failing {
		return errAway
	}
	return err
}

func (s *failingStore) ListNewHolds(ctx context.Context, now time.Time) error {
	return s.or(s.Store.ListNewHolds(ctx, now))
}

func (s *failingStore) HoldGroups(ctx context.Context) ([]store.HoldGroup, error) {
	groups, err := s.Store.HoldGroups(ctx)
	return groups, s.or(err)
}

func (s *failingStore) PassState(ctx context.Context, finder store.Finder) (store.PassState, error) {
	state, err := s.Store.PassState(ctx, finder)
	return state, s.or(err)
}

func (s *failingStore) CountOut(ctx context.Context, limit int) (int, error) {
	count, err := s.Store.CountOut(ctx, limit)
	return count, s.or(err)
}

func (s *failingStore) BrakeMemory(ctx context.Context) (store.BrakeMemory, error) {
	memory, err := s.Store.BrakeMemory(ctx)
	return memory, s.or(err)
}

func TestNothingGoesUnlessEveryFigureHasBeenRead(t *testing.T) {
	a := newArchive(t, 10)
	a.find(1, rules.Exposure, policyAudit)
	a.runAfter(0)
	a.find(1, rules.Removal, askedAudit)
	for failing := 1; ; failing++ {
		s := &failingStore{Store: a.store, failing: failing}
		a.brake.Store = s
		_, err := a.try()
		if s.calls < failing {
			break
		}
		require.ErrorIs(t, err, errAway, "call %d", failing)
		require.Zero(t, a.take(store.Released), "call %d", failing)
	}
	assert.Equal(t, 1, a.take(store.Released))
}
