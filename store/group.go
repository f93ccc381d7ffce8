package store

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"post-publication-combiner/internal/wait"
)

// grouper hands whatever has gathered to run, one call at a time. Nothing waits for a timer:
// groups grow by themselves while the previous one commits.
type grouper[T any] struct {
	// run returns the items that it did not get to.
	run func([]T) []T

	mu      sync.Mutex
	queue   []T
	running bool
}

func (g *grouper[T]) add(item T) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.queue = append(g.queue, item); !g.running {
		g.running = true
		go func() {
			for group := g.next(nil); len(group) > 0; {
				group = g.next(g.run(group))
			}
		}()
	}
}

func (g *grouper[T]) next(left []T) []T {
	g.mu.Lock()
	defer g.mu.Unlock()
	left = append(left, g.queue...)
	g.queue, g.running = nil, len(left) > 0
	return left
}

// Rows is a query's result.
type Rows interface {
	Next() bool
	Scan(into ...any) error
}

// statement is decided before its transaction starts, so PostgreSQL can take a whole group in one round trip.
type statement struct {
	// key is the document whose rows it locks. A group runs in the order of these, so replicas do not deadlock.
	key   string
	query string
	args  []any
	// read takes a query's rows; it may be called again. changed takes the count of any other statement.
	read    func(Rows) error
	changed *int64
	// loads is the row that the statement reads, and all that it does.
	loads *Document
	// Binding a statement costs SQLite more than a look-up, so it passes over one that is known to change nothing:
	// where unless has counted a change by then, or where the query onlyIf finds no row for the key.
	unless *int64
	onlyIf string
}

// operation is one caller's statements, which commit together.
type operation struct {
	ctx        context.Context //nolint:containedctx // It waits in a queue, and is dropped if its caller has left.
	statements []statement
	done       chan error
}

// groupTimeout is far above any healthy group, and ends the wait for a server that has vanished.
const groupTimeout = 20 * time.Second

// do commits statements along with those of other callers. After an error, nothing that they read may be used.
func (db *DB) do(ctx context.Context, statements ...statement) error {
	if len(statements) == 0 {
		return nil
	}
	for _, s := range statements {
		clean(s.args)
	}
	op := &operation{ctx, statements, make(chan error, 1)}
	for pause := wait.NewBackoff(); ; {
		db.commits.add(op)
		select {
		case err := <-op.done:
			if err == nil || db.engine.permanent(err) || !pause.Sleep(ctx) {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (db *DB) commit(group []*operation) []*operation {
	group = slices.DeleteFunc(group, func(op *operation) bool { return op.ctx.Err() != nil })
	var statements []statement
	// A fan-out loads its one target hundreds of times in a group. All were asked before it began, so one read serves them.
	loads, copies := map[string]*Document{}, []*Document(nil)
	for _, op := range group {
		for _, s := range op.statements {
			if s.loads != nil && loads[s.key] != nil {
				copies = append(copies, s.loads)
				continue
			} else if s.loads != nil {
				loads[s.key] = s.loads
			}
			statements = append(statements, s)
		}
	}
	if len(statements) == 0 {
		return nil
	}
	if db.postgres {
		slices.SortStableFunc(statements, func(a, b statement) int { return cmp.Compare(a.key, b.key) })
	}
	ctx, cancel := context.WithTimeout(db.open, groupTimeout)
	defer cancel()
	err := db.engine.batch(ctx, statements)
	if err != nil && db.engine.permanent(err) && len(group) > 1 {
		for _, op := range group { // One of them is at fault, and must not fail the rest.
			db.commit([]*operation{op})
		}
		return nil
	}
	if err != nil {
		db.log.WithError(err).Warn("The database did not commit")
		time.Sleep(100 * time.Millisecond) // Lets the retries gather in one group, and one log line.
	}
	for _, into := range copies {
		*into = *loads[string(into.UUID)]
	}
	for _, op := range group {
		op.done <- err
	}
	return nil
}
