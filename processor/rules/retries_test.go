package rules_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"post-publication-combiner/processor/rules"
)

func TestRechecksComeAfter15And55SecondsTenMinutesAndAnHour(t *testing.T) {
	var after []time.Duration
	for next := rules.NextRecheck(start, start); !next.IsZero() && len(after) < 10; next = rules.NextRecheck(start, next) {
		after = append(after, next.Sub(start))
	}
	assert.Equal(t, []time.Duration{15 * time.Second, 55 * time.Second, 10 * time.Minute, time.Hour}, after)
}

func TestARecheckThatRunsUpToASecondEarlyIsNotRepeated(t *testing.T) {
	assert.Equal(t, start.Add(55*time.Second), rules.NextRecheck(start, start.Add(14*time.Second)))
	assert.Equal(t, start.Add(15*time.Second), rules.NextRecheck(start, start.Add(14*time.Second-instant)))
}

func TestAHeldDocumentIsLookedAtAgainAfter20Seconds(t *testing.T) {
	assert.Equal(t, 20*time.Second, rules.RevisitAfter)
}

func TestALookThatHasHadToWaitIsTriedAgain(t *testing.T) {
	for name, c := range map[string]struct {
		reason   rules.Reason
		failures int
		want     time.Duration
	}{
		"a second after a failure":              {rules.ReasonFailure, 1, time.Second},
		"twice as late each time":               {rules.ReasonFailure, 4, 8 * time.Second},
		"within 5 minutes":                      {rules.ReasonFailure, 1000, 5 * time.Minute},
		"within 2 s where the store is behind":  {rules.ReasonLag, 5, 2 * time.Second},
		"at once where its replica had stopped": {rules.ReasonStop, 5, 0},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.want, rules.RetryAfter(c.reason, c.failures)) })
	}
}
