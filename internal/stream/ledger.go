package stream

import (
	"container/list"
	"sync"
)

// ledger knows how far one partition may be committed: up to its first unfinished record.
// Offsets have gaps, so it keeps the unfinished records and not the finished ones. One hung record costs one entry.
type ledger struct {
	mu sync.Mutex
	// unfinished has the place before each such record.
	unfinished list.List
	fetched    place
	// floor is Kafka's commit at the start. It is ahead of fetched while the partition catches up with it.
	floor place
}

// begin takes records in the order of their offsets, each by the place after it.
func (l *ledger) begin(after place) (entry *list.Element, replayed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	entry = l.unfinished.PushBack(l.fetched)
	l.fetched = after
	return entry, after.Offset <= l.floor.Offset
}

func (l *ledger) finish(entry *list.Element) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unfinished.Remove(entry)
}

// reach says that every record before a place has begun.
func (l *ledger) reach(next place) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fetched = next
}

// positions gives the place before the first unfinished record, and the place to commit, which is never below the floor.
func (l *ledger) positions() (finished, commit place) {
	l.mu.Lock()
	defer l.mu.Unlock()
	finished = l.fetched
	if first := l.unfinished.Front(); first != nil {
		finished = first.Value.(place)
	}
	if l.floor.Offset > finished.Offset {
		return finished, l.floor
	}
	return finished, finished
}
