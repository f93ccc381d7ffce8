package health_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"post-publication-combiner/app/health"
)

// running returns a monitor that has run each check once.
func running(t *testing.T, checks ...health.Check) *health.Monitor {
	t.Helper()
	monitor := health.New("combiner", "https://example.org/runbook", checks)
	assert.False(t, monitor.Report().OK, "a check that has not run has not passed")
	go monitor.Run(t.Context())
	synctest.Wait()
	return monitor
}

func TestAFailureShowsUntilItsCauseHasGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mended atomic.Bool
		monitor := running(t, health.Check{ID: "kafka", Name: "Kafka", Run: func(context.Context) error {
			if mended.Load() {
				return nil
			}
			return errors.New("no\nbrøker")
		}})
		assert.Equal(t, `Kafka: no\nbr\u00f8ker`, monitor.Report().NotGoodToGo())
		assert.Equal(t, "https://example.org/runbook#kafka", monitor.Report().Checks[0].PanicGuide)

		mended.Store(true)
		time.Sleep(time.Second)
		assert.True(t, monitor.Report().OK)
	})
}

func TestAnAdvisoryFailureLeavesTheReplicaGoodToGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failing := health.Check{ID: "cdn", Advisory: true, Run: func(context.Context) error { return errors.New("down") }}
		report := running(t, failing).Report()
		assert.False(t, report.OK)
		assert.Empty(t, report.NotGoodToGo())
	})
}

func TestOnlyACheckThatIgnoresItsTimeoutWedgesTheReplica(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := running(t, health.Check{ID: "slow", Run: func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		}})
		stuck := running(t, health.Check{ID: "stuck", Run: func(context.Context) error {
			<-t.Context().Done()
			return nil
		}})
		time.Sleep(time.Hour)
		assert.Empty(t, slow.Report().Wedged())
		assert.Contains(t, stuck.Report().Wedged(), "stuck")
	})
}

func TestThePublicIsToldTheKindOfACauseAndNoHost(t *testing.T) {
	for cause, public := range map[string]string{
		"dial tcp 10.1.2.3:5432: connection refused":               "connection refused",
		"30 changes are held, since 30 documents would be removed": "changes are held",
	} {
		report := health.Report{Checks: []health.Check{{CheckOutput: cause}}}
		assert.Equal(t, public+"; ask with a key for the whole cause", report.ForThePublic().Checks[0].CheckOutput)
		assert.Equal(t, cause, report.Checks[0].CheckOutput)
	}
}
