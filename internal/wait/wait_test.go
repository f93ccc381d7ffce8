package wait_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sirupsen/logrus/hooks/test"
	"github.com/stretchr/testify/assert"

	"post-publication-combiner/internal/wait"
)

var errDown = errors.New("down")

func TestUntilNoticesARecoverySoonAfterAnOutageOfAnyLength(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		recovery, failures := time.Now().Add(time.Hour), 0
		err := wait.Until(t.Context(), func() error {
			if time.Now().Before(recovery) {
				return errDown
			}
			return nil
		}, func(error) { failures++ })
		assert.NoError(t, err)
		assert.LessOrEqual(t, time.Since(recovery), 3*time.Second)
		assert.Less(t, failures, 3600, "the tries slow down")
	})
}

func TestUntilReturnsTheLastFailureWhenItsContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		assert.ErrorIs(t, wait.Until(ctx, func() error { return errDown }, func(error) {}), errDown)
	})
}

func TestAGraceBeginsWhenItsParentEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		parent, stop := context.WithTimeout(t.Context(), time.Minute)
		defer stop()
		grace, cancel := wait.Grace(parent, time.Second)
		defer cancel()
		<-grace.Done()
		assert.Equal(t, time.Minute+time.Second, time.Since(began))
	})
}

func TestRepeatRestsOnlyWhenAStepHasNoMoreToDo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		log, logged := test.NewNullLogger()
		began := time.Now()
		var times []time.Duration
		wait.Repeat(ctx, log, time.Hour, "sweep", func(context.Context) (more bool, err error) {
			times = append(times, time.Since(began).Truncate(time.Minute))
			switch len(times) {
			case 1:
				return true, nil
			case 2:
				return false, errDown
			case 4:
				stop()
			}
			return false, nil
		})
		assert.Equal(t, []time.Duration{0, 0, 0, time.Hour}, times)
		assert.Equal(t, "Cannot sweep yet", logged.LastEntry().Message)
	})
}
