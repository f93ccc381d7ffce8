// Package batch gathers the work that arrives while earlier work is being done, so that it can be done together.
// Batches grow by themselves with the load.
package batch

import (
	"runtime"
	"sync"
	"time"
)

// Linger pauses after a batch, so that the next batch can grow. began and items describe the batch that has just ended. Linger pauses
// only where thousands of items arrive in a second. Fewer commits and requests then save about 5% of an event's CPU time
// (BenchmarkBacklog).
func Linger(began time.Time, items int) {
	const perItem, longest = 400 * time.Microsecond, 5 * time.Millisecond
	time.Sleep(min(time.Duration(items-1)*perItem, longest) - time.Since(began))
}

// Lanes runs one batch at a time for each key, and different keys side by side. Set Run before the first Add.
type Lanes[T any] struct {
	// Run takes a key's waiting items, oldest first. It returns those that it leaves for the next call.
	Run func(items []T) (left []T)

	mu sync.Mutex
	// waiting has an entry for each key whose goroutine runs.
	waiting map[string][]T
	running sync.WaitGroup
}

// Add does not wait for the item to be run.
func (l *Lanes[T]) Add(key string, item T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting == nil {
		l.waiting = map[string][]T{}
	}
	items, running := l.waiting[key]
	l.waiting[key] = append(items, item)
	if !running {
		l.running.Go(func() { l.drain(key) })
	}
}

// Wait returns once every item has been run. No Add may come during it.
func (l *Lanes[T]) Wait() { l.running.Wait() }

// growStack makes a new goroutine's stack large while there is little on it to move. Growing it in steps, deep within a call,
// takes 3% of an event's CPU time.
//
//go:noinline
func growStack() {
	var frame [10 << 10]byte
	runtime.KeepAlive(&frame)
}

func (l *Lanes[T]) drain(key string) {
	growStack()
	items := l.next(key, nil)
	for len(items) > 0 {
		items = l.next(key, l.Run(items))
	}
}

func (l *Lanes[T]) next(key string, left []T) []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	items := l.waiting[key]
	if len(left) > 0 {
		items = append(left, items...)
	}
	l.waiting[key] = nil
	if len(items) == 0 {
		delete(l.waiting, key)
	}
	return items
}
