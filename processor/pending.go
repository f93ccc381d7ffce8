package processor

import (
	"context"
	"errors"
	"time"

	"github.com/sirupsen/logrus"

	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/wait"
)

const (
	firstRetry   = time.Second
	longestRetry = 5 * time.Minute
	// longestLagRetry is short, since a replica soon catches up, and after model.LagPatience is taken as right.
	longestLagRetry = 2 * time.Second
)

// recheckAfter counts from the guess.
var recheckAfter = [...]time.Duration{time.Minute, 10 * time.Minute, time.Hour}

func retryDelay(attempts int, cause error) time.Duration {
	delay := min(firstRetry<<min(attempts-1, 10), longestRetry)
	if errors.Is(cause, errLagging) {
		return min(delay, longestLagRetry)
	}
	return delay
}

// perform does one row of pending work, and then deletes it or puts it off. Whatever stops it leaves the row due.
func (p *Processor) perform(ctx context.Context, work *store.Work) {
	guessed, err := p.do(ctx, work)
	if err != nil && ctx.Err() != nil {
		return
	}
	ctx, cancel := wait.Grace(ctx, settleGrace)
	defer cancel()
	now, log := time.Now(), func(err error) *logrus.Entry {
		return p.log.WithError(err).WithFields(logrus.Fields{"uuid": work.UUID, "transaction_id": work.TransactionID, "kind": work.Kind})
	}
	switch next := nextRecheck(work.Since, now); {
	case err != nil:
		work.Attempts++
		work.Due, work.Error = now.Add(retryDelay(work.Attempts, err)), err.Error()
		if !errors.Is(err, errLagging) {
			log(err).Warn("Pending work failed, and will be tried again")
		}
		err = p.db.Postpone(ctx, work)
	case guessed && work.Kind.Precaution() && !next.IsZero():
		work.Due, work.Attempts, work.Error = next, 0, ""
		err = p.db.Postpone(ctx, work)
	case work.Kind == store.Refresh:
		err = p.db.Finish(ctx, work, now.Add(refreshQuiet), now.Add(refreshLatest))
	default:
		err = p.db.Finish(ctx, work, time.Time{}, time.Time{})
	}
	if err != nil {
		log(err).Warn("Pending work stays due, since its outcome could not be stored")
	}
}

// nextRecheck is zero after the last.
func nextRecheck(guess, now time.Time) time.Time {
	for _, after := range recheckAfter {
		if next := guess.Add(after); next.After(now.Add(time.Second)) {
			return next
		}
	}
	return time.Time{}
}

func (p *Processor) do(ctx context.Context, work *store.Work) (guessed bool, err error) {
	var outcome Outcome
	switch work.Kind {
	case store.Parked:
		return false, p.retryParked(ctx, work)
	case store.FanOut, store.Reread:
		return p.runFanOut(ctx, work)
	case store.Listing:
		return false, p.listAll(ctx, work)
	case store.Takedown:
		// It must not wait behind an event that waits for upstream. That event's attempt will find the row changed.
		outcome, err = p.combine(ctx, workTask(work))
	default:
		outcome, err = p.combineInTurn(ctx, workTask(work))
	}
	return outcome.guessed, err
}
