package stream

import (
	"sync"

	"post-publication-combiner/internal/workers"
)

// lanes runs jobs of different keys side by side, and those of one key in the order given.
type lanes struct {
	mu      sync.Mutex
	waiting map[string][]func()
	workers *workers.Pool
}

func newLanes() *lanes { return &lanes{waiting: map[string][]func(){}, workers: workers.New()} }

func (l *lanes) run(key string, job func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if queue, busy := l.waiting[key]; busy {
		l.waiting[key] = append(queue, job)
		return
	}
	l.waiting[key] = nil
	l.workers.Go(func() {
		for ; job != nil; job = l.next(key) {
			job()
		}
	})
}

func (l *lanes) next(key string) func() {
	l.mu.Lock()
	defer l.mu.Unlock()
	queue := l.waiting[key]
	if len(queue) == 0 {
		delete(l.waiting, key)
		return nil
	}
	job := queue[0]
	queue[0], l.waiting[key] = nil, queue[1:]
	return job
}
