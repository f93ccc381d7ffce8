// Package budget bounds the bytes that tasks hold, where a task learns its size only as it goes.
package budget

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"post-publication-combiner/internal/buffers"
)

// Budget lets one lease at a time overdraw it. That one can always finish, so tasks that each hold a part
// and wait for more cannot deadlock, and a single task may be larger than the whole budget. What it holds is not counted,
// and a part of the budget is for small leases alone, so a large task that hangs holds up only other large ones.
// Bytes that come back go to the oldest leases, since those are nearest to giving back their own.
type Budget struct {
	bytes  int64
	leases atomic.Int64

	mu   sync.Mutex
	free int64
	// overdrafts has the lease that overdraws, and the urgent one that could not wait for it.
	overdrafts [2]*Lease
	// waiting is in the order of the leases' ranks.
	waiting []*claim
}

const (
	// A lease is small up to 1/smallShare of the budget. Others leave 1/reserveShare of it free.
	smallShare, reserveShare = 32, 4
	// urgentPatience is how long an urgent lease waits for another's overdraft to end.
	urgentPatience = 500 * time.Millisecond
)

// claim is a wait for bytes.
type claim struct {
	lease   *Lease
	bytes   int64
	granted chan struct{}
}

// New returns a budget of so many bytes.
func New(bytes int64) *Budget { return &Budget{bytes: bytes, free: bytes} }

// Lease is one task's share. A nil *Lease is granted everything.
type Lease struct {
	budget *Budget
	// rank is negative for an urgent lease.
	rank int64
	// overdraft says which of the budget's it may take.
	overdraft int
	held      int64
	lent      [][]byte
}

// Lease returns a lease that holds no bytes yet.
func (b *Budget) Lease() *Lease { return &Lease{budget: b, rank: b.leases.Add(1)} }

// UrgentLease is served before every Lease.
func (b *Budget) UrgentLease() *Lease {
	return &Lease{budget: b, rank: math.MinInt64 + b.leases.Add(1)}
}

// TryGrow takes bytes if that needs no waiting.
func (l *Lease) TryGrow(bytes int64) bool {
	if l == nil || bytes <= 0 {
		return true
	}
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	return l.take(bytes)
}

// Grow waits for bytes.
func (l *Lease) Grow(ctx context.Context, bytes int64) error {
	if l.TryGrow(bytes) {
		return nil
	}
	b, own := l.budget, &claim{l, bytes, make(chan struct{})}
	b.mu.Lock()
	place, _ := slices.BinarySearchFunc(b.waiting, l.rank, func(c *claim, rank int64) int { return cmp.Compare(c.lease.rank, rank) })
	b.waiting = slices.Insert(b.waiting, place, own)
	b.grant()
	b.mu.Unlock()
	if l.rank < 0 {
		defer time.AfterFunc(urgentPatience, l.insist).Stop()
	}
	select {
	case <-own.granted:
		return nil
	case <-ctx.Done():
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiting = slices.DeleteFunc(b.waiting, func(c *claim) bool { return c == own })
	return ctx.Err()
}

func (l *Lease) insist() {
	b := l.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.overdrafts[l.overdraft] != l {
		l.overdraft = 1
		b.grant()
	}
}

// take needs the budget's lock.
func (l *Lease) take(bytes int64) bool {
	b := l.budget
	room := b.free
	if l.held+bytes > b.bytes/smallShare {
		room -= b.bytes / reserveShare
	}
	switch overdrawn := b.overdrafts[l.overdraft]; {
	case overdrawn == l:
	case bytes <= room:
		b.free -= bytes
	case overdrawn == nil:
		b.overdrafts[l.overdraft] = l
		b.free += l.held
	default:
		return false
	}
	l.held += bytes
	return true
}

// grant serves every claim that it can, so a large one holds up no smaller. It needs the lock.
func (b *Budget) grant() {
	b.waiting = slices.DeleteFunc(b.waiting, func(c *claim) bool {
		taken := c.lease.take(c.bytes)
		if taken {
			close(c.granted)
		}
		return taken
	})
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
	if b.overdrafts[l.overdraft] == l {
		b.overdrafts[l.overdraft] = nil
	} else {
		b.free += l.held
	}
	l.held = 0
	l.lent = nil
	b.grant()
}
