package stream

import (
	"container/list"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"post-publication-combiner/internal/batch"
)

const (
	// maxBatchBytes bounds what one call of Consumer.Handle is given, unless that is a single record.
	maxBatchBytes = 4 << 20
	// A lane crowds the others out once it holds 1/crowdingShare of a full window, and has finished nothing for crowdingTime.
	crowdingShare = 32
	crowdingTime  = time.Second
	// evictionTime is how long the records of such a lane are then parked as they come.
	evictionTime = 10 * time.Second
)

// entry is a record within the window.
type entry struct {
	record *Record
	lane   string
	weight int64
	ledger *ledger
	// unfinished is the record's element in the ledger's list.
	unfinished *list.Element
}

// window holds one topic's records from fetching until they are finished, and runs them in their lanes.
type window struct {
	consumer *Consumer
	room     *semaphore.Weighted
	lanes    batch.Lanes[*entry]
	// waiters counts the records that wait for room.
	waiters atomic.Int64

	mu      sync.Mutex
	held    map[string]*occupancy
	evicted map[string]time.Time
}

// occupancy is a lane's share of the window. While a batch runs, started is when it began, and interrupt ends its context.
type occupancy struct {
	weight    int64
	started   time.Time
	interrupt context.CancelFunc
}

// newWindow runs each batch through finish, which reports whether the records were handled or parked.
func newWindow(work context.Context, consumer *Consumer, finish func(context.Context, []*Record) bool) *window {
	w := &window{consumer: consumer, room: semaphore.NewWeighted(consumer.WindowBytes), held: map[string]*occupancy{},
		evicted: map[string]time.Time{}}
	w.lanes.Run = func(entries []*entry) []*entry { return w.run(work, entries, finish) }
	return w
}

// weigh returns how much of the window a record takes. Every record takes a minimum, so that one semaphore bounds both records and
// bytes. No record takes the whole window, so that a large record need not wait for a record that hangs.
func (w *window) weigh(size int) int64 {
	limit := w.consumer.WindowBytes
	return max(min(int64(size), limit*3/4), limit/w.consumer.WindowRecords)
}

func (w *window) acquire(ctx context.Context, weight int64) error {
	if w.room.TryAcquire(weight) {
		return nil
	}
	w.waiters.Add(1)
	defer w.waiters.Add(-1)
	return w.room.Acquire(ctx, weight)
}

// awaitRoom returns once a record of a size would fit, so that it need not wait in memory.
func (w *window) awaitRoom(ctx context.Context, size int) error {
	err := w.acquire(ctx, w.weigh(size))
	if err == nil {
		w.room.Release(w.weigh(size))
	}
	return err
}

// admit waits for room, and then begins the record in its partition's ledger and in its lane.
func (w *window) admit(ctx context.Context, record *Record, ledger *ledger, after place) error {
	weight := w.weigh(record.size())
	if err := w.acquire(ctx, weight); err != nil {
		return err
	}
	e := &entry{record: record, weight: weight, ledger: ledger}
	e.unfinished, record.Replayed = ledger.begin(after)
	e.lane = w.consumer.Lane(record)
	w.mu.Lock()
	if w.held[e.lane] == nil {
		w.held[e.lane] = new(occupancy)
	}
	w.held[e.lane].weight += weight
	w.mu.Unlock()
	w.lanes.Add(e.lane, e)
	return nil
}

func (w *window) run(work context.Context, entries []*entry, finish func(context.Context, []*Record) bool) (left []*entry) {
	records := make([]*Record, 0, len(entries))
	var bytes, weight int64
	for _, e := range entries {
		bytes += int64(len(e.record.Value) + e.record.OmittedBytes)
		if len(records) > 0 && bytes > maxBatchBytes {
			break
		}
		records = append(records, e.record)
		weight += e.weight
	}
	lane := entries[0].lane
	ctx, interrupt := context.WithCancel(work)
	defer interrupt()
	w.begin(lane, interrupt)
	done := finish(ctx, records)
	w.end(lane, weight)
	for i := range records {
		if done {
			entries[i].ledger.finish(entries[i].unfinished)
		}
		entries[i] = nil
	}
	return entries[len(records):]
}

func (w *window) begin(lane string, interrupt context.CancelFunc) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.held[lane].started = time.Now()
	w.held[lane].interrupt = interrupt
	if _, evicted := w.evicted[lane]; evicted {
		interrupt()
	}
}

func (w *window) end(lane string, weight int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	held := w.held[lane]
	held.weight -= weight
	held.interrupt = nil
	if held.weight == 0 {
		delete(w.held, lane)
	}
	w.room.Release(weight)
}

// evictCrowding interrupts each lane that fills the window and makes no progress, so that its records are parked and other lanes get
// through.
func (w *window) evictCrowding(now time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for lane, until := range w.evicted {
		if now.After(until) {
			delete(w.evicted, lane)
		}
	}
	if w.consumer.Park == nil || w.waiters.Load() == 0 {
		return
	}
	for lane, held := range w.held {
		if held.interrupt != nil && now.Sub(held.started) > crowdingTime && held.weight*crowdingShare >= w.consumer.WindowBytes {
			w.evicted[lane] = now.Add(evictionTime)
			held.interrupt()
		}
	}
}
