package processor

import (
	"context"
	"slices"
	"sync"
	"time"

	"post-publication-combiner/model"
)

// keyLocks has a lock for each document, which is handed on in the order of asking.
type keyLocks struct {
	mu   sync.Mutex
	held map[model.UUID]*keyLock
}

type keyLock struct {
	waiting []chan struct{}
	// interrupt is set while the holder would give way to a removal.
	interrupt context.CancelFunc
}

// join returns nil where the lock was free, and otherwise a channel that is closed when it is the caller's.
func (l *keyLocks) join(id model.UUID, first bool) chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.held == nil {
		l.held = map[model.UUID]*keyLock{}
	}
	lock := l.held[id]
	if lock == nil {
		l.held[id] = new(keyLock)
		return nil
	}
	turn := make(chan struct{})
	if !first {
		lock.waiting = append(lock.waiting, turn)
		return turn
	}
	lock.waiting = slices.Insert(lock.waiting, 0, turn)
	if lock.interrupt != nil {
		lock.interrupt()
	}
	return turn
}

// await reports whether the turn has come by the time that ctx ends.
func (l *keyLocks) await(ctx context.Context, id model.UUID, turn chan struct{}) bool {
	select {
	case <-turn:
		return true
	case <-ctx.Done():
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	lock := l.held[id]
	place := slices.Index(lock.waiting, turn)
	if place >= 0 {
		lock.waiting = slices.Delete(lock.waiting, place, place+1)
	}
	return place < 0
}

// lockWithin reports whether it got the lock in time.
func (l *keyLocks) lockWithin(ctx context.Context, id model.UUID, patience time.Duration) bool {
	turn := l.join(id, false)
	if turn == nil {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return l.await(ctx, id, turn)
}

// lockToSend returns a context that ends when an urgent caller wants the lock, unless this one is urgent too.
// So a message that Kafka has not taken yet does not go out after its document's removal.
func (l *keyLocks) lockToSend(ctx context.Context, id model.UUID, urgent bool) (sending context.Context, release func(), err error) {
	if turn := l.join(id, urgent); turn != nil && !l.await(ctx, id, turn) {
		return nil, nil, ctx.Err()
	}
	sending, cancel := context.WithCancel(ctx)
	if !urgent {
		l.mu.Lock()
		l.held[id].interrupt = cancel
		l.mu.Unlock()
	}
	return sending, func() {
		cancel()
		l.unlock(id)
	}, nil
}

func (l *keyLocks) unlock(id model.UUID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	lock := l.held[id]
	if len(lock.waiting) == 0 {
		delete(l.held, id)
		return
	}
	close(lock.waiting[0])
	*lock = keyLock{waiting: lock.waiting[1:]}
}
