package site

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// Work on a document of up to SmallBytes takes little memory and a moment. From largeBytes on, it may take much of both.
const (
	SmallBytes = 64 << 10
	largeBytes = 1 << 20
)

// Turns bounds how many documents an output works on at once. Each size has turns of its own, so a large document
// holds up no smaller one.
type Turns struct{ small, medium, large *semaphore.Weighted }

// NewTurns has enough turns that a few costly documents leave some free, and no more on a larger machine, since memory is the limit.
func NewTurns() Turns {
	return Turns{semaphore.NewWeighted(8), semaphore.NewWeighted(3), semaphore.NewWeighted(1)}
}

// Take waits for a turn for a document of some size, unless ctx ends first.
func (t Turns) Take(ctx context.Context, bytes int) (release func(), err error) {
	turns := t.large
	switch {
	case bytes <= SmallBytes:
		turns = t.small
	case bytes <= largeBytes:
		turns = t.medium
	}
	return func() { turns.Release(1) }, turns.Acquire(ctx, 1)
}
