package current

import (
	"context"
	"math"
	"sync"
	"time"

	"post-publication-combiner/internal/wait"
)

// headPoll is how often the database is asked for other replicas' changes while any reader waits.
const headPoll = 20 * time.Millisecond

// waiters are the readers that wait for a change.
type waiters struct {
	mu sync.Mutex
	// after has the number of the last change that each reader knows of, by the channel that wakes it.
	after   map[chan struct{}]int64
	stopped bool
}

func (w *waiters) add(woken chan struct{}, after int64) (added bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.after == nil {
		w.after = map[chan struct{}]int64{}
	}
	if !w.stopped {
		w.after[woken] = after
	}
	return !w.stopped
}

func (w *waiters) remove(woken chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.after, woken)
}

func (w *waiters) any() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.after) > 0
}

func (w *waiters) wakeBefore(head int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for woken, after := range w.after {
		if after < head {
			close(woken)
			delete(w.after, woken)
		}
	}
}

func (w *waiters) stop() {
	w.mu.Lock()
	w.stopped = true
	w.mu.Unlock()
	w.wakeBefore(math.MaxInt64)
}

// Await returns true once the table may have a change whose number is above after. It returns false if ctx ends or the replica stops
// first.
func (t *Table) Await(ctx context.Context, after int64) bool {
	woken := make(chan struct{})
	if !t.waiters.add(woken, after) {
		return false
	}
	defer t.waiters.remove(woken)
	select {
	case <-woken:
		return true
	case <-ctx.Done():
		return false
	}
}

// Watch wakes the waiting readers whenever any replica has changed the table, until ctx ends.
func (t *Table) Watch(ctx context.Context) {
	defer t.waiters.stop()
	for wait.Sleep(ctx, headPoll) {
		if !t.waiters.any() {
			continue
		}
		if head, err := t.Head(ctx); err == nil { // The health checks report a database that is away.
			t.waiters.wakeBefore(head)
		}
	}
}
