// Package budget bounds the bytes that tasks hold, where a task learns its size only as it goes.
// It imports nothing else of this project.
package budget

import (
	"context"
	"sync"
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
}

// Lease starts empty.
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

// take returns nil, or else a channel that tells when to ask again.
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
	b.free, l.held = b.free-bytes, l.held+bytes
	return nil
}

// Release gives everything back. The lease can then be used again.
func (l *Lease) Release() {
	b := l.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.free, l.held = b.free+l.held, 0
	if b.overdrawn == l {
		b.overdrawn = nil
	}
	if b.released != nil {
		close(b.released)
		b.released = nil
	}
}
