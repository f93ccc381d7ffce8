package outputs

import (
	"context"
	"time"

	"github.com/sirupsen/logrus"

	"post-publication-combiner/internal/wait"
	"post-publication-combiner/store"
)

const (
	// poll is how soon work is noticed. It is looked for in the database, since any replica may have committed it.
	poll = 100 * time.Millisecond
	// stepTimeout ends the wait for a server that has vanished.
	stepTimeout = time.Minute
)

// Repeat runs a step of background work until ctx ends: again at once while it reports more, and after a short rest otherwise.
// A failure is logged as "Cannot <what> yet", and tried again with back-off.
func Repeat(ctx context.Context, log logrus.FieldLogger, what string, step func(context.Context) (more bool, err error)) {
	RepeatEvery(ctx, log, poll, what, step)
}

// RepeatEvery is Repeat with another length of rest.
func RepeatEvery(ctx context.Context, log logrus.FieldLogger, rest time.Duration, what string, step func(context.Context) (more bool, err error)) {
	for pause := wait.NewBackoff(); ctx.Err() == nil; {
		bounded, cancel := context.WithTimeout(ctx, stepTimeout)
		more, err := step(bounded)
		cancel()
		if err != nil && ctx.Err() == nil {
			log.WithError(err).Warnf("Cannot %s yet", what)
			pause.Sleep(ctx)
		} else if pause.Reset(); !more {
			wait.Sleep(ctx, rest)
		}
	}
}

// skipLocked ends a query that picks a batch of work. Waiting for a row that an output is queueing again would deadlock with it.
func skipLocked(db *store.DB) string {
	if db.Postgres() {
		return " FOR UPDATE SKIP LOCKED"
	}
	return ""
}
