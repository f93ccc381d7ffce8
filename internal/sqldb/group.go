package sqldb

import (
	"cmp"
	"context"
	"slices"
	"time"

	"post-publication-combiner/internal/wait"
)

// groupTimeout bounds a group commit. It is far above what a healthy commit takes, and ends the wait for a server that has vanished.
const groupTimeout = 20 * time.Second

// Statement is SQL with its arguments. It is complete before its transaction starts, so PostgreSQL can take a whole group in one round
// trip.
type Statement struct {
	// Key names the document or job whose rows the statement locks. Statements run in the order of their keys, so replicas do not
	// deadlock.
	Key   string
	Query string
	Args  []any
	// Read takes a query's rows, and is called again where the commit is retried. Changed receives the number of rows that any other
	// statement has changed.
	Read    func(Rows) error
	Changed *int64
	// Merged is optional, and comes from Merge. It lets PostgreSQL do like statements as one.
	Merged string
	// KeepsPlace forbids a group commit to run the statement out of the order of keys in order to merge it. It is for rows that
	// transactions lock too.
	KeepsPlace bool
}

func (s *Statement) run(q Querier) error {
	if s.Read != nil {
		return q.query(s.Query, s.Args, s.Read)
	}
	changed, err := q.Exec(s.Query, s.Args...)
	if s.Changed != nil {
		*s.Changed = changed
	}
	return err
}

func sortByKey(statements []Statement) {
	slices.SortStableFunc(statements, func(a, b Statement) int { return cmp.Compare(a.Key, b.Key) })
}

func cleanAll(statements []Statement) {
	for _, s := range statements {
		clean(s.Args)
	}
}

// operation is one caller's statements, which commit together.
type operation struct {
	ctx        context.Context //nolint:containedctx // It waits in a queue, and is dropped if its caller has left.
	statements []Statement
	done       chan error
}

// Commit runs statements in one transaction, which they share with the statements of other callers (a group commit). It waits out a
// database that is down, and fails only when ctx ends or a statement can never succeed; ForOperator is the one exception. After an
// error, nothing that was read may be used.
func (db *DB) Commit(ctx context.Context, statements ...Statement) error {
	for pause := wait.NewBackoff(); ; {
		err := db.CommitOnce(ctx, statements...)
		if ctx.Value(operatorKey{}) != nil && db.Unwritable(err) {
			return err
		}
		if err == nil || db.Permanent(err) || !pause.Sleep(ctx) {
			return err
		}
	}
}

type operatorKey struct{}

// ForOperator returns a context in which Commit does not wait out a database that takes no writes, as on a full disk.
// The person who waits for the answer is better served by the cause.
func ForOperator(ctx context.Context) context.Context {
	return context.WithValue(ctx, operatorKey{}, true)
}

// CommitOnce is Commit for a caller that needs to know of an outage. It fails with the first try.
func (db *DB) CommitOnce(ctx context.Context, statements ...Statement) error {
	if len(statements) == 0 {
		return nil
	}
	cleanAll(statements)
	op := &operation{ctx, statements, make(chan error, 1)}
	db.commits.Add("", op)
	select {
	case err := <-op.done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (op *operation) onlyReads() bool {
	return !slices.ContainsFunc(op.statements, func(s Statement) bool { return s.Read == nil })
}

// serveReads runs the operations of a refused group that write nothing, and returns the others.
func (db *DB) serveReads(group []*operation) (writes []*operation) {
	var reads []*operation
	for _, op := range group {
		if op.onlyReads() {
			reads = append(reads, op)
		} else {
			writes = append(writes, op)
		}
	}
	if len(writes) == 0 {
		return reads
	}
	db.commitGroup(reads)
	return writes
}

func (db *DB) commitGroup(group []*operation) {
	group = slices.DeleteFunc(group, func(op *operation) bool { return op.ctx.Err() != nil })
	if len(group) == 0 {
		return
	}
	lists := make([][]Statement, len(group))
	for i, op := range group {
		lists[i] = op.statements
	}
	ctx, cancel := context.WithTimeout(db.open, groupTimeout)
	defer cancel()
	err := db.noted(db.engine.commit(ctx, lists))
	if err != nil && db.Permanent(err) && len(group) > 1 {
		for _, op := range group { // One of them is at fault, and must not fail the rest.
			db.commitGroup([]*operation{op})
		}
		return
	}
	if db.Unwritable(err) {
		group = db.serveReads(group)
	}
	if err != nil {
		db.log.WithError(err).Warn("The database did not commit")
		time.Sleep(100 * time.Millisecond) // Lets the retries gather in one group, and one log line.
	}
	for _, op := range group {
		op.done <- err
	}
}
