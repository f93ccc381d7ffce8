package ops

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"post-publication-combiner/outputs/output"
)

func TestWorkIsStalledOnlyIfItWaitsAndNothingMoves(t *testing.T) {
	t.Parallel()
	start := time.Now()
	lagging := func(stage string, records, committed int64) Status {
		return Status{Lags: []Lag{{Stage: stage, Topic: "events", Records: records, committed: committed}}}
	}
	paused := lagging(StageIntake, 5, 10)
	paused.PausedSince = start
	writing := Status{Outputs: []output.Status{{Output: "pages", Backlog: 3}}}

	for name, test := range map[string]struct {
		before, after Status
		stalled       string
	}{
		"nothing waits":               {lagging(StageWork, 0, 10), lagging(StageWork, 0, 10), ""},
		"work has only just come":     {lagging(StageWork, 0, 10), lagging(StageWork, 5, 10), ""},
		"the backlog shrinks":         {lagging(StageWork, 5, 10), lagging(StageWork, 4, 10), ""},
		"the backlog grows and moves": {lagging(StageWork, 5, 10), lagging(StageWork, 9, 11), ""},
		"the backlog only grows":      {lagging(StageWork, 5, 10), lagging(StageWork, 9, 10), "work, reading events (9)"},
		"intake is paused":            {paused, paused, ""},
		"an output writes nothing":    {writing, writing, "pages, writing (3)"},
	} {
		var detector stallDetector
		detector.sample(test.before, start)
		detector.sample(test.after, start.Add(stallAfter))
		if test.stalled == "" {
			assert.NoError(t, detector.found, name)
		} else {
			assert.ErrorContains(t, detector.found, test.stalled, name)
		}
	}
}
