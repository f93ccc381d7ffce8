package sqldb

import (
	"context"
	"runtime"
	"sync"
	"time"
)

// markTimeout ends the wait for a server that has vanished, in a query for the database's change mark.
const markTimeout = 10 * time.Second

// Generation returns a number that has risen if any process has committed anything since an earlier call. Whatever was read after one
// call is therefore still current while later calls return the same number.
//
// Callers share queries, but no caller is answered by a query that began before its call. Writers pay nothing.
func (db *DB) Generation(ctx context.Context) (uint64, error) {
	g := &db.generations
	g.mu.Lock()
	if g.next == nil {
		g.next = &round{done: make(chan struct{})}
	}
	joined := g.next
	if !g.asking {
		g.asking = true
		g.running.Go(db.askRounds)
	}
	g.mu.Unlock()
	select {
	case <-joined.done:
		return joined.generation, joined.err
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

type generations struct {
	mu sync.Mutex
	// next gathers the callers of a query that has not begun. It is nil while there are none.
	next    *round
	asking  bool
	running sync.WaitGroup

	// mark and number belong to askRounds.
	mark   string
	number uint64
}

type round struct {
	generation uint64
	err        error
	done       chan struct{}
}

func (db *DB) askRounds() {
	g := &db.generations
	for {
		runtime.Gosched() // Lets the requests that are ready join this round.
		current := g.take()
		if current == nil {
			return
		}
		ctx, cancel := context.WithTimeout(db.open, markTimeout)
		mark, err := db.engine.mark(ctx)
		cancel()
		if err != nil || mark != g.mark {
			g.mark = mark
			g.number++
		}
		current.generation, current.err = g.number, err
		close(current.done)
	}
}

func (g *generations) take() *round {
	g.mu.Lock()
	defer g.mu.Unlock()
	taken := g.next
	g.next = nil
	g.asking = taken != nil
	return taken
}
