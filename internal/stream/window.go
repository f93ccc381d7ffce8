package stream

import (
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
	// finished lets the record's offset be committed.
	finished func()
}

// window holds one topic's records from fetching until they are finished, and runs them in their lanes.
type window struct {
	consumer *Consumer
	room     *semaphore.Weighted
	lanes    batch.Lanes[*entry]
	// contended is set whenever a record has had to wait for room.
	contended atomic.Bool

	mu      sync.Mutex
	held    map[string]*occupancy
	evicted map[string]time.Time
}

// occupancy is a lane's share of the window. interrupt is set while a batch runs, since started.
type occupancy struct {
	weight    int64
	started   time.Time
	interrupt context.CancelFunc
}

// newWindow takes the function that finishes a batch, or else parks it once its context has ended.
func newWindow(work context.Context, consumer *Consumer, finish func(context.Context, []*Record) bool) *window {
	w := &window{consumer: consumer, room: semaphore.NewWeighted(consumer.WindowBytes), held: map[string]*occupancy{}, evicted: map[string]time.Time{}}
	w.lanes.Run = func(entries []*entry) []*entry { return w.run(work, entries, finish) }
	return w
}

// admit waits for room, and then calls begin for the function that notes the record as finished.
func (w *window) admit(ctx context.Context, record *Record, begin func() (finished func())) error {
	// Charging every record a minimum makes one semaphore bound both records and bytes.
	limit := w.consumer.WindowBytes
	weight := min(max(int64(len(record.Value)), limit/w.consumer.WindowRecords), limit)
	if !w.room.TryAcquire(weight) {
		w.contended.Store(true)
		if err := w.room.Acquire(ctx, weight); err != nil {
			return err
		}
		w.contended.Store(false)
	}
	e := &entry{record, w.consumer.Lane(record), weight, begin()}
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
	var records []*Record
	var bytes, weight int64
	for _, e := range entries {
		bytes += int64(len(e.record.Value))
		if records != nil && bytes > maxBatchBytes {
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
			entries[i].finished()
		}
		entries[i] = nil
	}
	return entries[len(records):]
}

func (w *window) begin(lane string, interrupt context.CancelFunc) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.held[lane].started, w.held[lane].interrupt = time.Now(), interrupt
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

// evictCrowding has the records of a hot or hanging lane parked, so that the others get through.
func (w *window) evictCrowding(now time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for lane, until := range w.evicted {
		if now.After(until) {
			delete(w.evicted, lane)
		}
	}
	if w.consumer.Park == nil || !w.contended.Load() {
		return
	}
	for lane, held := range w.held {
		if held.interrupt != nil && now.Sub(held.started) > crowdingTime && held.weight*crowdingShare >= w.consumer.WindowBytes {
			w.evicted[lane] = now.Add(evictionTime)
			held.interrupt()
		}
	}
}
