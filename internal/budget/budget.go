// Package budget bounds the bytes that tasks hold, where a task learns its size only as it goes.
package budget

import (
	"context"
	"sync"

	"post-publication-combiner/internal/buffers"
)

// Budget lets one lease at a time overdraw it. That one can always finish, so tasks that each hold a part
// and wait for more cannot deadlock, and a single task may be larger than the whole budget.
type Budget struct {
	mu        sync.Mutex
	free      int64
	overdrawn *Lease
	// released is closed when bytes come back. It is nil while nobody waits.
	released chan struct{}
}

// New returns a budget of so many bytes.
func New(bytes int64) *Budget { return &Budget{free: bytes} }

// Lease is one task's share. A nil *Lease is granted everything.
type Lease struct {
	budget *Budget
	held   int64
	lent   [][]byte
}

// Lease returns a lease that holds no bytes yet.
func (b *Budget) Lease() *Lease { return &Lease{budget: b} }

// TryGrow takes bytes if that needs no waiting.
func (l *Lease) TryGrow(bytes int64) bool { return l.take(bytes) == nil }

// Grow waits for bytes.
func (l *Lease) Grow(ctx context.Context, bytes int64) error {
	for released := l.take(bytes); released != nil; released = l.take(bytes) {
		select {
		case <-released:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// take returns nil where it has taken the bytes, and otherwise a channel that is closed when it is worth asking again.
func (l *Lease) take(bytes int64) <-chan struct{} {
	if l == nil || bytes <= 0 {
		return nil
	}
	b := l.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if bytes > b.free {
		if b.overdrawn != nil && b.overdrawn != l {
			if b.released == nil {
				b.released = make(chan struct{})
			}
			return b.released
		}
		b.overdrawn = l
	}
	b.free -= bytes
	l.held += bytes
	return nil
}

// Buffer returns room for bytes that the lease has been granted.
func (l *Lease) Buffer(bytes int) []byte {
	if l == nil {
		return make([]byte, 0, bytes)
	}
	buffer := buffers.Get(bytes)
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	l.lent = append(l.lent, buffer)
	return buffer
}

// Recycle lets others overwrite the lease's buffers. Nothing may refer to them any more.
func (l *Lease) Recycle() {
	for _, buffer := range l.lent {
		buffers.Put(buffer)
	}
	l.lent = nil
}

// Release gives the bytes back, and leaves the buffers to whoever still has them.
func (l *Lease) Release() {
	b := l.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.free += l.held
	l.held = 0
	l.lent = nil
	if b.overdrawn == l {
		b.overdrawn = nil
	}
	if b.released != nil {
		close(b.released)
		b.released = nil
	}
}
