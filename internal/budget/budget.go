// Package budget bounds the memory that a replica's tasks hold, under one total. A task takes a Lease, and grows the lease as it
// learns how many bytes it needs.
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

// The sizes that keep a replica within 256 MiB.
const (
	// Total is what all tasks may hold together.
	Total = 64 << 20
	// CacheBytes is the size of each of the two caches: that of dependencies' targets, and that of the routes' answers.
	CacheBytes = 12 << 20
	// Large is the size above which a document, or a lease, is large. Large work leaves room for the rest.
	Large = 1 << 20
	// HeapLimit is Go's soft memory limit. It leaves room for the program's code and SQLite's pages, which Go does not count.
	HeapLimit = 132 << 20
)

// Stage is a step on a document's way through the service. A task that holds a lease may wait for tasks of later stages.
type Stage int

// The stages.
const (
	// Request is reading a request's body, or making and sending its answer.
	Request Stage = iota
	// Event is an event that has been stored, and is read back.
	Event
	// Look is a document's upstream answers and its message.
	Look
	// Target is the upstream answers about a dependency's target.
	Target
	// Output is a message on its way into an output, or a file on its way into a bucket.
	Output

	stages
)

// urgentWait is how long an urgent lease waits for its stage's overdraft, before it takes the urgent one.
const urgentWait = 500 * time.Millisecond

// Budget grants bytes to leases. Urgent leases are served first, and large leases leave a quarter of the room to small ones. Released
// bytes go to the oldest leases, since those are nearest to releasing their own.
//
// No stage may hold more than three eighths of the total, so a stage that hangs starves no other. In each stage one lease at a time
// may overdraw the budget, and is then not counted. That lease can always finish. So tasks that each hold some bytes and wait for more
// cannot deadlock, and a single task may be larger than the whole budget.
type Budget struct {
	total  int64
	leases atomic.Int64

	mu   sync.Mutex
	held int64
	// accounts has an entry for each stage.
	accounts [stages]account
	// waiting is in the order of the leases' ranks.
	waiting []*claim
}

type account struct {
	held                       int64
	overdraft, urgentOverdraft *Lease
}

// claim is a wait for bytes.
type claim struct {
	lease   *Lease
	bytes   int64
	granted chan struct{}
}

// New returns a budget of so many bytes. A replica has one, of Total.
func New(total int64) *Budget { return &Budget{total: total} }

func (b *Budget) stageLimit() int64 { return b.total * 3 / 8 }

// forLarge is the part of a limit that large leases may fill.
func forLarge(limit int64) int64 { return limit * 3 / 4 }

// Lease is one task's share. A nil *Lease is granted everything.
type Lease struct {
	budget  *Budget
	account *account
	// rank is negative for an urgent lease.
	rank int64
	// overdraft points to the slot of the account that this lease must occupy to overdraw the budget. It is nil for a lease that may
	// never overdraw.
	overdraft **Lease
	held      int64
	lent      [][]byte
}

// Lease returns a lease that holds no bytes yet.
func (b *Budget) Lease(stage Stage) *Lease {
	account := &b.accounts[stage]
	return &Lease{budget: b, account: account, rank: b.leases.Add(1), overdraft: &account.overdraft}
}

// UrgentLease is for a removal. It is served before every other kind of lease.
func (b *Budget) UrgentLease(stage Stage) *Lease {
	lease := b.Lease(stage)
	lease.rank += math.MinInt64
	return lease
}

// SendingLease is for an answer that a slow reader may keep for minutes. It never overdraws the budget, and may grow only once.
func (b *Budget) SendingLease() *Lease {
	lease := b.Lease(Request)
	lease.overdraft = nil
	return lease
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
		defer time.AfterFunc(urgentWait, l.useUrgentOverdraft).Stop()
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

func (l *Lease) useUrgentOverdraft() {
	b := l.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if !l.isOverdrawn() {
		l.overdraft = &l.account.urgentOverdraft
		b.grant()
	}
}

func (l *Lease) isOverdrawn() bool { return l.overdraft != nil && *l.overdraft == l }

// take grants bytes if the budget or the overdraft has room for them. The caller holds the budget's lock.
func (l *Lease) take(bytes int64) bool {
	if l.overdraft == nil { // It could otherwise wait for ever.
		bytes = min(bytes, forLarge(l.budget.stageLimit()))
	}
	switch {
	case l.isOverdrawn():
	case l.fits(bytes):
		l.count(bytes)
	case l.overdraft != nil && *l.overdraft == nil:
		*l.overdraft = l
		l.count(-l.held)
	default:
		return false
	}
	l.held += bytes
	return true
}

func (l *Lease) fits(bytes int64) bool {
	total, stageLimit := l.budget.total, l.budget.stageLimit()
	if l.held+bytes > Large {
		total, stageLimit = forLarge(total), forLarge(stageLimit)
	}
	return l.budget.held+bytes <= total && l.account.held+bytes <= stageLimit
}

func (l *Lease) count(bytes int64) {
	l.budget.held += bytes
	l.account.held += bytes
}

// grant serves every waiting claim that fits, so that a large claim holds up no smaller one. The caller holds the budget's lock.
func (b *Budget) grant() {
	b.waiting = slices.DeleteFunc(b.waiting, func(c *claim) bool {
		taken := c.lease.take(c.bytes)
		if taken {
			close(c.granted)
		}
		return taken
	})
}

// Buffer returns an empty slice with room for bytes that the lease has already been granted. Recycle gives the slice back.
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

// Release gives the lease's bytes back to the budget. Buffers that have not been recycled stay valid for whoever still refers to them.
func (l *Lease) Release() {
	b := l.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if l.isOverdrawn() {
		*l.overdraft = nil
	} else {
		l.count(-l.held)
	}
	l.held = 0
	l.lent = nil
	b.grant()
}
