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
	// jobSlots is how many jobs an output runs at a time, which is enough to fill its transactions. remoteSlots is how many requests a
	// receiver gets at a time.
	jobSlots, remoteSlots = 128, 16
	longestBackoff        = 30 * time.Second
	// A follower counts as away once awayAfter documents in a row have failed, and until a document succeeds: see follower.worker.
	awayAfter     = 16
	probeInterval = 500 * time.Millisecond
	// largeRequestBytes is how much a receiver's requests of over smallRequestBytes may hold together, unless there is only one.
	largeRequestBytes = 4 << 20
	smallRequestBytes = largeRequestBytes / remoteSlots
)

func (f *follower) job(row current.Row, priority queue.Priority) queue.Job {
	return queue.Job{Kind: kindOf(f.name), Key: string(row.UUID), Priority: priority}
}

// ApplyAgain queues a job that has an output apply a document's message again at a time, such as the end of an embargo. It does
// nothing for the zero time.
func ApplyAgain(tx sqldb.Querier, output string, id model.UUID, at time.Time) {
	if !at.IsZero() {
		key := fmt.Sprint(id, "@", at.UnixMilli()) // The suffix keeps the job from merging with the job for a change.
		tx.Defer(queue.Add(queue.Job{Kind: kindOf(output), Key: key, Priority: queue.Routine, Due: at.Add(time.Millisecond)})...)
	}
}

// worker does the follower's jobs. While the follower is away, each new change is still tried once, but only one removal and one
// routine job start in each probeInterval. So documents that are refused for ever, of whatever priority, hold up no other document.
func (f *follower) worker() queue.Worker {
	w := queue.Worker{Kind: kindOf(f.name), Slots: jobSlots, Do: queue.Each(f.doJob), LongestBackoff: longestBackoff}
	if f.remote {
		w.Slots = remoteSlots
	}
	probes := map[queue.Priority]*rate.Limiter{
		queue.Urgent:  rate.NewLimiter(rate.Every(probeInterval), 1),
		queue.Routine: rate.NewLimiter(rate.Every(probeInterval), 1),
	}
	w.Pace = func(_ context.Context, _ queue.Share, priority queue.Priority, room int) int {
		switch {
		case f.outranked.Load(), f.remote && f.env.CatchingUp() != nil:
			return 0
		case f.failures.Load() < awayAfter, priority == queue.Normal:
			return room
		case probes[priority].Allow():
			return 1
		}
		return 0
	}
	return w
}

func (f *follower) doJob(ctx context.Context, job *queue.Job) error {
	id, _, isTimer := strings.Cut(job.Key, "@")
	applied, err := f.catchUp(ctx, model.UUID(id), attempt{urgent: job.Priority == queue.Urgent, again: isTimer, retry: job.Attempts > 0})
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

// noteFailure counts a job's first failure towards an outage, lowers the priority of a normal job and keeps any Retry-After. Retries
// do not count, so one document that always fails does not pass for an outage.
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

// attempt says why a follower is to apply a document's row.
type attempt struct {
	// urgent is set for a removal, again where the result changes with time, and retry where an earlier attempt has failed.
	urgent, again, retry bool
}

// catchUp has the follower apply a document's current message, and reports whether it did. Unless again is set, it skips a message
// that the follower has already applied.
func (f *follower) catchUp(ctx context.Context, id model.UUID, why attempt) (applied bool, err error) {
	row, err := f.env.Messages.Row(ctx, id)
	if err != nil || row.Change == 0 {
		return false, err
	}
	if f.remote {
		release, err := f.reserveRequest(ctx, row.Size)
		if err != nil {
			return false, err
		}
		defer release()
	}
	memory, err := f.lease(ctx, row.Size, why.urgent)
	if err != nil {
		return false, err
	}
	message, err := f.load(ctx, id, why.again)
	if message == nil {
		memory.Release()
		return false, err
	}
	began := time.Now()
	a := &application{message: message, memory: memory, again: true, alone: why.urgent || why.retry}
	f.start(ctx, a)
	if err := a.wait(ctx); err != nil {
		return false, err
	}
	if row.Size <= budget.Large && time.Since(began) < levelTimeout/2 {
		f.lagging.Store(false)
	}
	return true, nil
}

// reserveRequest takes the memory that a message holds while a receiver is being waited for. All receivers and the routes share that
// memory, so a receiver's large messages first wait for each other: a receiver that hangs then leaves room for the rest.
func (f *follower) reserveRequest(ctx context.Context, size int64) (release func(), err error) {
	var weight int64
	if size > smallRequestBytes {
		weight = min(size, largeRequestBytes)
		if err := f.largeRequests.Acquire(ctx, weight); err != nil {
			return nil, err
		}
	}
	memory := f.env.Budget.SendingLease()
	release = func() {
		memory.Release()
		f.largeRequests.Release(weight)
	}
	if err := memory.Grow(ctx, size); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// load returns a document's current message, or nil where the follower has no need of it.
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
