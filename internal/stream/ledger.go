package stream

import (
	"container/list"
	"sync"
)

// ledger knows how far one partition may be committed: up to its first unfinished record.
// Offsets have gaps, so it keeps the unfinished records and not the finished ones. One hung record costs one entry.
type ledger struct {
	mu         sync.Mutex
	unfinished list.List
	fetched    int64
}

// begin takes records in the order of their offsets.
func (l *ledger) begin(offset int64) *list.Element {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fetched = offset + 1
	return l.unfinished.PushBack(offset)
}

func (l *ledger) finish(entry *list.Element) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unfinished.Remove(entry)
}

// reach says that every record below next has begun.
func (l *ledger) reach(next int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fetched = next
}

// position is the offset to commit.
func (l *ledger) position() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if first := l.unfinished.Front(); first != nil {
		return first.Value.(int64)
	}
	return l.fetched
}
