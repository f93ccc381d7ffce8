// Package wait has the pauses that every retry loop shares. It imports nothing else of this project.
package wait

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/sirupsen/logrus"
)

// Sleep reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// Backoff is a pause that doubles, with jitter.
type Backoff struct{ backoff.ExponentialBackOff }

// NewBackoff goes from 50 ms to at most 3 s, so that a recovery is soon noticed.
func NewBackoff() Backoff {
	return Backoff{backoff.ExponentialBackOff{InitialInterval: 50 * time.Millisecond, Multiplier: 2, MaxInterval: 2 * time.Second,
		RandomizationFactor: 0.5}}
}

// Sleep takes the next pause, and reports false if ctx ended first.
func (b *Backoff) Sleep(ctx context.Context) bool { return Sleep(ctx, b.NextBackOff()) }

// Until calls try until that succeeds, and calls failed with each error. It returns an error only when ctx ends.
func Until(ctx context.Context, try func() error, failed func(error)) error {
	pause := NewBackoff()
	for {
		err := try()
		if err == nil {
			return nil
		}
		if ctx.Err() == nil {
			failed(err)
		}
		if !pause.Sleep(ctx) {
			return err
		}
	}
}

// Grace returns a context that ends d after ctx does, for work that should outlive a stop but not hold it up.
func Grace(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		Sleep(longer, d)
		cancel()
	})
	return longer, func() {
		stop()
		cancel()
	}
}

// stepTimeout ends the wait for a server that has vanished.
const stepTimeout = time.Minute

// Repeat runs a step of background work until ctx ends: again at once while it reports more, and otherwise after a rest.
// A failure is logged as "Cannot <what> yet", and tried again with back-off.
func Repeat(
	ctx context.Context, log logrus.FieldLogger, rest time.Duration, what string, step func(context.Context) (more bool, err error),
) {
	for pause := NewBackoff(); ctx.Err() == nil; {
		bounded, cancel := context.WithTimeout(ctx, stepTimeout)
		more, err := step(bounded)
		cancel()
		if err != nil && ctx.Err() == nil {
			log.WithError(err).Warnf("Cannot %s yet", what)
			pause.Sleep(ctx)
			continue
		}
		pause.Reset()
		if !more {
			Sleep(ctx, rest)
		}
	}
}
