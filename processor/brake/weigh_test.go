package brake_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/internal/store"
	"post-publication-combiner/processor/rules"
)

func TestOnceAPassHasEnded(t *testing.T) {
	for name, c := range map[string]struct {
		changes, checked, out int
		harm                  rules.Harm
		// why is "" where the changes go.
		why string
	}{
		"20 go, however few were checked": {20, 20, 80, rules.Removal, ""},
		"21 go of 1,050 checked":          {21, 1050, 84, rules.Removal, ""},
		"21 are held of 1,049 checked": {21, 1049, 84, rules.Removal,
			"21 documents would be removed or degraded, of 1049 that were checked"},
		"5 go, however few are out":     {5, 5, 5, rules.Removal, ""},
		"6 go of 24 that are out":       {6, 24, 24, rules.Degradation, ""},
		"6 are held of 23 that are out": {6, 23, 23, rules.Degradation, "6 documents would be removed or degraded, in an archive of 23"},
		"500 go of a large archive":     {500, 1e6, 2000, rules.Removal, ""},
		"501 are held of any":           {501, 1e6, 2100, rules.Removal, "at most 500 such changes go by themselves in a day"},
		"few exposures go":              {5, 5, 5, rules.Exposure, ""},
		"many exposures are held":       {21, 0, 84, rules.Exposure, "21 documents that were kept back would be let out, of 21 that"},
	} {
		t.Run(name, func(t *testing.T) {
			a := newArchive(t, c.out)
			a.checked(store.Audit, c.checked)
			a.find(c.changes, c.harm, askedAudit)
			if c.why == "" {
				a.expectAfter(0, tally{gone: c.changes})
				return
			}
			a.expectAfter(0, tally{held: c.changes})
			assert.Contains(t, a.why(), c.why)
		})
	}
}

func TestAChangeWaitsUntilItsPassHasEnded(t *testing.T) {
	a := newArchive(t, 10)
	a.startAudit()
	a.find(1, rules.Removal, askedAudit)
	a.expectAfter(time.Second, tally{waiting: 1})
	a.endAudit()
	a.expectAfter(0, tally{gone: 1})
}

func TestEachChangeOutsideAPassWaits30Seconds(t *testing.T) {
	a := newArchive(t, 10)
	a.find(1, rules.Removal, refresh)
	a.expectAfter(10*time.Second, tally{waiting: 1})
	a.find(1, rules.Removal, refresh)
	a.expectAfter(20*time.Second-tick, tally{waiting: 2})
	a.expectAfter(tick, tally{gone: 1, waiting: 1})
	a.expectAfter(10*time.Second, tally{gone: 1})
}

func TestManyChangesOfARunningPassAreHeldAfter30Seconds(t *testing.T) {
	a := newArchive(t, 30)
	a.startAudit()
	a.find(30, rules.Removal, askedAudit)
	a.expectAfter(30*time.Second-tick, tally{waiting: 30})
	a.expectAfter(tick, tally{held: 30})
	a.expectAfter(48*time.Hour, tally{held: 30})
}

func TestAChangeWaitsForItsOwnEarliestTime(t *testing.T) {
	a := newArchive(t, 10)
	a.findChanges(1, rules.Hold{Harm: rules.Removal, NotBefore: a.now.Add(time.Hour)}, refresh)
	a.expectAfter(time.Hour-tick, tally{waiting: 1})
	a.expectAfter(tick, tally{gone: 1})
}

func TestChangesCountTogetherWhateverHasFoundThem(t *testing.T) {
	a := newArchive(t, 100)
	a.find(11, rules.Removal, refresh)
	a.find(10, rules.Degradation, patrol)
	a.expectAfter(30*time.Second, tally{held: 21})
}

func TestOutsideAFullPassTheBackgroundAuditsRecentChecksCount(t *testing.T) {
	a := newArchive(t, 200)
	a.checked(store.BackgroundAudit, 1050)
	a.find(21, rules.Removal, patrol)
	a.expectAfter(30*time.Second, tally{gone: 21})

	require.NoError(t, a.store.SetTally(t.Context(), store.BackgroundAudit, store.CheckedBefore, 1))
	a.now = a.now.Add(time.Hour)
	a.find(21, rules.Removal, patrol)
	a.expectAfter(30*time.Second, tally{held: 21})
}

// TestChangesThatHaveGoneCount has a first batch go, and a second one found after a pause.
func TestChangesThatHaveGoneCount(t *testing.T) {
	for name, c := range map[string]struct {
		first, checked int
		pause          time.Duration
		want           tally
	}{
		"for ten minutes":                  {20, 0, 10*time.Minute - tick, tally{held: 1}},
		"and no longer":                    {20, 0, 10 * time.Minute, tally{gone: 1}},
		"towards the day's 500 for a day":  {500, 1e6, 24*time.Hour - tick, tally{held: 1}},
		"and towards that limit no longer": {500, 1e6, 24 * time.Hour, tally{gone: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			a := newArchive(t, 4*c.first+4)
			a.checked(store.Audit, c.checked)
			a.find(c.first-1, rules.Removal, askedAudit)
			a.find(1, rules.Degradation, askedAudit)
			a.expectAfter(0, tally{gone: c.first})
			a.find(1, rules.Removal, askedAudit)
			a.expectAfter(c.pause, c.want)
		})
	}
}

func TestASmallArchiveIsCountedAsItWasBeforeItsChangesWent(t *testing.T) {
	t.Run("with the documents that were removed", func(t *testing.T) {
		a := newArchive(t, 24)
		a.find(5, rules.Removal, askedAudit)
		a.expectAfter(0, tally{gone: 5})
		a.remove(0, 5)
		a.find(1, rules.Removal, askedAudit)
		a.expectAfter(0, tally{gone: 1})
	})
	t.Run("and with those that were degraded only once", func(t *testing.T) {
		a := newArchive(t, 23)
		a.find(5, rules.Degradation, askedAudit)
		a.expectAfter(0, tally{gone: 5})
		a.find(1, rules.Degradation, askedAudit)
		a.expectAfter(0, tally{held: 1})
	})
}

func TestNoExposureGoesUnlessAnOperatorStartedItsPass(t *testing.T) {
	a := newArchive(t, 100)
	a.find(1, rules.Exposure, policyAudit)
	a.find(1, rules.Exposure, refresh)
	a.expectAfter(30*time.Second, tally{held: 2})
	assert.Equal(t, "only an operator may let out what was kept back, and the audit would", a.why())
	a.expectAfter(0, tally{held: 2})
	a.expectAfter(48*time.Hour, tally{held: 2})
}

func TestExposuresAreCountedApartFromTheOtherHarms(t *testing.T) {
	a := newArchive(t, 200)
	a.find(20, rules.Exposure, askedAudit)
	a.expectAfter(0, tally{gone: 20})
	a.find(30, rules.Exposure, askedAudit)
	a.find(20, rules.Removal, askedAudit)
	a.expectAfter(0, tally{gone: 20, held: 30})
}

func TestTheFewThatAreLeftGoOnceTheirNumberHasStoodStillForAMinute(t *testing.T) {
	a := newArchive(t, 100)
	a.find(30, rules.Removal, askedAudit)
	a.expectAfter(0, tally{held: 30})
	a.mend(0, 20)
	a.expectAfter(time.Hour, tally{held: 10})
	a.mend(20, 28)
	a.expectAfter(time.Minute, tally{held: 2})
	a.find(1, rules.Removal, refresh)
	a.expectAfter(time.Second, tally{held: 2, waiting: 1})
	a.mend(30, 31)
	a.expectAfter(59*time.Second-tick, tally{held: 2})
	a.expectAfter(tick, tally{gone: 2})
}

func TestTheMinuteCountsHeldChangesOfEveryKind(t *testing.T) {
	a := newArchive(t, 100)
	a.find(15, rules.Degradation, askedAudit)
	a.find(15, rules.Removal, askedAudit)
	a.expectAfter(0, tally{held: 30})
	a.expectAfter(0, tally{held: 30})
	a.mend(0, 14)
	a.expectAfter(time.Hour, tally{held: 16})
	memory, err := a.store.BrakeMemory(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 16, memory.Held)
}

func TestTimeAloneEndsNoHoldWithinADay(t *testing.T) {
	a := newArchive(t, 100)
	a.find(20, rules.Removal, askedAudit)
	a.expectAfter(0, tally{gone: 20})
	a.find(1, rules.Removal, askedAudit)
	a.expectAfter(0, tally{held: 1})
	a.checked(store.Audit, 1e6)
	a.expectAfter(0, tally{held: 1})
	a.expectAfter(24*time.Hour-tick, tally{held: 1})
	a.expectAfter(tick, tally{gone: 1})
}

func TestNothingThatACancelledPassHasFoundGoes(t *testing.T) {
	a := newArchive(t, 100)
	a.startAudit()
	a.find(1, rules.Removal, askedAudit)
	require.NoError(t, a.store.CancelAudit(t.Context()))
	a.find(1, rules.Removal, askedAudit) // Its look was too far on to be stopped.
	a.expectAfter(0, tally{cancelled: 2})
	assert.Equal(t, "the audit that found them was cancelled", a.why())
	a.startAudit()
	a.endAudit()
	a.expectAfter(48*time.Hour, tally{cancelled: 2})
}

func TestDismissingSomeOfManyLetsNoneOfTheRestThrough(t *testing.T) {
	a := newArchive(t, 100)
	a.find(30, rules.Removal, askedAudit)
	a.dismiss()
	a.now = a.now.Add(10*time.Minute - tick)
	a.find(1, rules.Removal, askedAudit)
	a.expectAfter(0, tally{held: 1, dismissed: 30})
	a.expectAfter(0, tally{held: 1, dismissed: 30})
	a.expectAfter(48*time.Hour, tally{held: 1, dismissed: 30})
}

func TestDismissedChangesHoldUpNoneThatIsFoundTenMinutesAfterThem(t *testing.T) {
	a := newArchive(t, 100)
	a.find(30, rules.Removal, askedAudit)
	a.dismiss()
	a.now = a.now.Add(10 * time.Minute)
	a.find(1, rules.Removal, askedAudit)
	a.expectAfter(0, tally{gone: 1, dismissed: 30})
}

func TestHeldChangesHoldUpEveryLaterOne(t *testing.T) {
	a := newArchive(t, 100)
	a.find(30, rules.Removal, askedAudit)
	a.expectAfter(0, tally{held: 30})
	a.now = a.now.Add(48 * time.Hour)
	a.find(1, rules.Removal, refresh)
	a.expectAfter(30*time.Second, tally{held: 31})
}
