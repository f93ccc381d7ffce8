package stream

import (
	"container/list"
	"sync"
)

// ledger knows how far one partition may be committed: up to its first unfinished record. It lists the unfinished records and not the
// finished ones, since offsets have gaps. A record that hangs thus costs one entry.
type ledger struct {
	mu sync.Mutex
	// unfinished has the place before each unfinished record, and fetched is the place after the last record that has begun.
	unfinished list.List
	fetched    place
	// floor is Kafka's commit when the session began. It is ahead of fetched while records are replayed after a restore.
	floor place
}

// begin notes a record as unfinished, given the place after it. Records must begin in the order of their offsets.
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

// reach notes that every record before next has begun. end is the end of the log, or negative where that is unknown.
func (l *ledger) reach(next place, end int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if next.Offset < l.fetched.Offset {
		l.forget(next)
	}
	l.fetched = next
	if end >= 0 && end < l.floor.Offset {
		l.floor = place{Position{end, next.TopicID}, noEpoch}
	}
}

// cutBack notes that the log has been truncated, so that the records from end onwards are gone.
func (l *ledger) cutBack(end place) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.forget(end)
}

func (l *ledger) forget(from place) {
	for last := l.unfinished.Back(); last != nil && last.Value.(place).Offset >= from.Offset; last = l.unfinished.Back() {
		l.unfinished.Remove(last)
	}
	if l.fetched.Offset >= from.Offset {
		l.fetched = from
	}
	if l.floor.Offset >= from.Offset {
		l.floor = from
	}
}

// next gives the place from which to fetch, and the furthest that the group has ever read to.
func (l *ledger) next() (fetch, furthest place) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.fetched, l.notBelowFloor(l.fetched)
}

// positions gives the place before the first unfinished record, and the place to commit, which is never below the floor.
func (l *ledger) positions() (finished, commit place) {
	l.mu.Lock()
	defer l.mu.Unlock()
	finished = l.fetched
	if first := l.unfinished.Front(); first != nil {
		finished = first.Value.(place)
	}
	return finished, l.notBelowFloor(finished)
}

func (l *ledger) notBelowFloor(at place) place {
	if l.floor.Offset > at.Offset {
		return l.floor
	}
	return at
}
