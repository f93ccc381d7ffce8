package site

import (
	"context"
	"runtime"

	"golang.org/x/sync/semaphore"
)

// largeBytes is where a document may start to take much memory, or more than a moment.
const largeBytes = 64 << 10

// Turns bounds how many documents an output composes at once. Large ones go one at a time, and hold up no small one.
type Turns struct{ small, large *semaphore.Weighted }

// NewTurns has more turns for small documents than there are processors, so that a few costly ones leave some free.
func NewTurns() Turns {
	return Turns{semaphore.NewWeighted(int64(4 * runtime.GOMAXPROCS(0))), semaphore.NewWeighted(1)}
}

// Take waits for a turn for a message of some size, unless ctx ends first.
func (t Turns) Take(ctx context.Context, bytes int) (release func(), err error) {
	turns := t.small
	if bytes > largeBytes {
		turns = t.large
	}
	return func() { turns.Release(1) }, turns.Acquire(ctx, 1)
}
