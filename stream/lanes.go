package stream

import "sync"

// lanes runs jobs of different keys side by side, and those of one key in the order given.
type lanes struct {
	mu      sync.Mutex
	waiting map[string][]func()
	running sync.WaitGroup
}

func (l *lanes) run(key string, job func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if queue, busy := l.waiting[key]; busy {
		l.waiting[key] = append(queue, job)
		return
	}
	if l.waiting == nil {
		l.waiting = map[string][]func(){}
	}
	l.waiting[key] = nil
	l.running.Go(func() {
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
