package processor

import (
	"context"
	"slices"
	"sync"
	"time"

	"post-publication-combiner/model"
)

// keyLocks has a lock for each document. A lock goes to its waiters in the order in which they asked.
type keyLocks struct {
	mu   sync.Mutex
	held map[model.UUID]*keyLock
}

type keyLock struct {
	waiting []chan struct{}
	// interrupt ends the holder's context. It is set only where the holder must give way to a removal.
	interrupt context.CancelFunc
}

// join asks for a document's lock. It returns nil where the lock was free, and otherwise a channel that is closed when the caller has
// the lock. With first, the caller goes to the front and interrupts the holder.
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

// await waits for the channel that join has returned, and reports whether the caller has the lock. It gives up when ctx ends.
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
func (l *keyLocks) lockWithin(ctx context.Context, id model.UUID, timeout time.Duration) bool {
	turn := l.join(id, false)
	if turn == nil {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return l.await(ctx, id, turn)
}

// lockToSend takes a document's lock for a write to Kafka. Unless the caller is urgent, the context that it returns ends when an
// urgent caller wants the lock. So a message that Kafka has not taken yet does not go out after its document's removal.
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

// unlock hands a document's lock to the first waiter, if there is any, and forgets the former holder's interrupt.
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
