package output

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/current"
)

const (
	// jobSlots fills an output's transactions. remoteSlots is how many requests a receiver gets at a time.
	jobSlots, remoteSlots = 128, 16
	longestBackoff        = 30 * time.Second
	// A follower counts as away once awayAfter documents in a row have failed. It then gets one every probeInterval, until one succeeds.
	awayAfter     = 16
	probeInterval = 250 * time.Millisecond
)

func (f *follower) job(row current.Row, priority queue.Priority) queue.Job {
	return queue.Job{Kind: kindOf(f.name), Key: string(row.UUID), Priority: priority}
}

// ApplyAgain has an output apply a document's message once more at a time, since the result changes then. It ignores the zero time.
func ApplyAgain(tx sqldb.Querier, output string, id model.UUID, at time.Time) {
	if !at.IsZero() {
		key := fmt.Sprint(id, "@", at.UnixMilli()) // It merges with no job for a change.
		tx.Defer(queue.Add(queue.Job{Kind: kindOf(output), Key: key, Priority: queue.Routine, Due: at.Add(time.Millisecond)})...)
	}
}

func (f *follower) worker() queue.Worker {
	w := queue.Worker{Kind: kindOf(f.name), Slots: jobSlots, Do: queue.Each(f.doJob), LongestBackoff: longestBackoff}
	if f.remote {
		w.Slots = remoteSlots
	}
	probes := rate.NewLimiter(rate.Every(probeInterval), 1)
	w.Pace = func(_ context.Context, _ queue.Share, _ queue.Priority, room int) int {
		switch {
		case f.outranked.Load(), f.remote && f.env.CatchingUp() != nil:
			return 0
		case f.failures.Load() < awayAfter:
			return room
		case probes.Allow():
			return 1
		}
		return 0
	}
	return w
}

func (f *follower) doJob(ctx context.Context, job *queue.Job) error {
	id, _, isTimer := strings.Cut(job.Key, "@")
	applied, err := f.catchUp(ctx, model.UUID(id), job.Priority == queue.Urgent, isTimer)
	if err != nil && ctx.Err() == nil {
		f.noteFailure(job, err)
	}
	if err != nil || !applied {
		return err
	}
	if wasAway := f.failures.Swap(0) >= awayAfter; wasAway {
		_, err = f.env.Queue.RetryNow(ctx, "", job.Kind)
	}
	return err
}

// noteFailure keeps a document that always fails from standing in the way of others, and from passing for an outage.
func (f *follower) noteFailure(job *queue.Job, cause error) {
	if job.Attempts == 0 {
		f.failures.Add(1)
	}
	if job.Priority == queue.Normal {
		job.Priority = queue.Routine
	}
	if postponed, ok := errors.AsType[Postponed](cause); ok {
		job.Retry(postponed.Until, cause)
	}
}

// catchUp has the follower apply a document's row, unless it has done so and is not to do it again.
func (f *follower) catchUp(ctx context.Context, id model.UUID, urgent, again bool) (applied bool, err error) {
	row, err := f.env.Messages.Row(ctx, id)
	if err != nil || row.Change == 0 {
		return false, err
	}
	memory, err := f.lease(ctx, row.Size, urgent)
	if err != nil {
		return false, err
	}
	message, err := f.load(ctx, id, again)
	if message == nil {
		memory.Release()
		return false, err
	}
	began := time.Now()
	a := &application{message: message, memory: memory, again: true}
	if err := f.start(ctx, a); err != nil {
		return false, err
	}
	if err := a.wait(ctx); err != nil {
		return false, err
	}
	if row.Size <= budget.Large && time.Since(began) < levelTimeout/2 {
		f.lagging.Store(false)
	}
	return true, nil
}

// load returns nil where the follower has no use for the document's message.
func (f *follower) load(ctx context.Context, id model.UUID, again bool) (*Message, error) {
	last, err := lastApplied(f.env.DB.Read(ctx), f.name, id)
	if err != nil {
		return nil, err
	}
	loaded, err := f.env.Messages.Load(ctx, id)
	if err != nil || loaded == nil || !again && !f.lacks(loaded.Row, last) {
		return nil, err
	}
	message := f.messageOf(loaded)
	message.Repeat = last.version == loaded.Version
	return message, nil
}

// lacks reports whether the follower has yet to apply a row. follower.lacking is the same in SQL.
func (f *follower) lacks(row current.Row, last applied) bool {
	if f.description.EveryMessage {
		return last.version < row.Version && !row.Edited && !row.Partial
	}
	return last.version <= row.Version && (last.change < row.Change || last.format != f.description.Format)
}
