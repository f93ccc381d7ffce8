package processor

import (
	"context"
	"slices"
	"sync"

	"post-publication-combiner/model"
)

// keyLocks has an entry for each document that is held, with those who wait for it in turn.
type keyLocks struct {
	mu   sync.Mutex
	held map[model.UUID][]chan struct{}
}

func (l *keyLocks) lock(ctx context.Context, id model.UUID) error {
	l.mu.Lock()
	if l.held == nil {
		l.held = map[model.UUID][]chan struct{}{}
	}
	waiting, held := l.held[id]
	if !held {
		l.held[id] = nil
		l.mu.Unlock()
		return nil
	}
	turn := make(chan struct{})
	l.held[id] = append(waiting, turn)
	l.mu.Unlock()

	select {
	case <-turn:
		return nil
	case <-ctx.Done():
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.Index(l.held[id], turn); i >= 0 {
		l.held[id] = slices.Delete(l.held[id], i, i+1)
		return ctx.Err()
	}
	return nil // The turn came after all.
}

func (l *keyLocks) unlock(id model.UUID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if waiting := l.held[id]; len(waiting) > 0 {
		close(waiting[0])
		l.held[id] = waiting[1:]
	} else {
		delete(l.held, id)
	}
}
