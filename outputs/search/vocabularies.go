package search

import (
	"context"
	"runtime"
	"sync"

	"golang.org/x/sync/semaphore"
)

// maxVocabularies is how many documents are analysed at once, which is more than the database can keep up with.
const maxVocabularies = 3

// vocabularies lends a vocabulary to each document that is being analysed. It lends the one that was used last, since that one is most
// likely to be in the processor's caches.
type vocabularies struct {
	turns *semaphore.Weighted
	mu    sync.Mutex
	idle  []*vocabulary
}

func newVocabularies() *vocabularies {
	count := min(runtime.GOMAXPROCS(0), maxVocabularies)
	all := &vocabularies{turns: semaphore.NewWeighted(int64(count))}
	for range count {
		v := new(vocabulary)
		v.reset()
		all.idle = append(all.idle, v)
	}
	return all
}

// borrow waits for a vocabulary, and fails only when ctx ends.
func (all *vocabularies) borrow(ctx context.Context) (*vocabulary, error) {
	if err := all.turns.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	last := len(all.idle) - 1
	v := all.idle[last]
	all.idle = all.idle[:last]
	return v, nil
}

func (all *vocabularies) giveBack(v *vocabulary) {
	v.reset()
	all.mu.Lock()
	defer all.mu.Unlock()
	all.idle = append(all.idle, v)
	all.turns.Release(1)
}
