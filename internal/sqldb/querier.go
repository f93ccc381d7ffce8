package sqldb

import (
	"context"
	"database/sql"
	"strings"
	"unicode/utf8"
)

// Rows is a query's result.
type Rows interface {
	Next() bool
	Scan(into ...any) error
}

type runner interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Querier runs SQL with $1, $2… parameters on either database. It tries once.
type Querier struct {
	ctx    context.Context //nolint:containedctx // It lives as long as one read or transaction, like sql.Tx.
	runner runner
	// deferred is nil outside a transaction.
	deferred *[]Statement
}

// pipeliner is a runner that takes many statements in one round trip.
type pipeliner interface {
	// hold keeps statements back until flush, or until the runner is given any other statement.
	hold(statements []Statement)
	flush(ctx context.Context) error
}

// Read queries outside any transaction.
func (db *DB) Read(ctx context.Context) Querier { return Querier{ctx: ctx, runner: db.engine.reader()} }

// Write runs change in a transaction, and commits unless it returns an error. It tries once.
//
// On SQLite, changes take turns on the one writing connection and share a commit, so change must do nothing slow,
// and must not call the DB again. On PostgreSQL they run side by side under READ COMMITTED.
func (db *DB) Write(ctx context.Context, change func(Querier) error) error {
	return db.noted(db.engine.transact(ctx, false, withDeferred(change)))
}

// WriteMany is Write for a change that writes much, or locks many rows in no order. It runs again after losing a deadlock to a group.
func (db *DB) WriteMany(ctx context.Context, change func(Querier) error) error {
	for {
		if err := db.noted(db.engine.transact(ctx, true, withDeferred(change))); !hasCode(err, deadlockDetected) {
			return err
		}
	}
}

// withDeferred returns a change that also runs the statements which it defers.
func withDeferred(change func(Querier) error) func(Querier) error {
	return func(tx Querier) error {
		tx.deferred = new([]Statement)
		if err := change(tx); err != nil {
			return err
		}
		sortByKey(*tx.deferred)
		return tx.Run(*tx.deferred...)
	}
}

// Defer runs statements at the end of the transaction, so nothing in the transaction sees their effect. They run in the order of
// their keys, so transactions do not deadlock over them.
func (q Querier) Defer(statements ...Statement) { *q.deferred = append(*q.deferred, statements...) }

// Run runs statements in turn. Within a transaction on PostgreSQL, they share one round trip.
func (q Querier) Run(statements ...Statement) error {
	if err := q.Send(statements...); err != nil {
		return err
	}
	return q.Flush()
}

// Flush returns once the statements that were passed to Send have their results.
func (q Querier) Flush() error {
	if pipe, ok := q.runner.(pipeliner); ok {
		return pipe.flush(q.ctx)
	}
	return nil
}

// Send is Run for statements whose results are not needed yet. Every later statement sees their effect. Within a transaction on
// PostgreSQL they wait for the next query, Exec, Run or Flush, or for the commit, which then reports their error. Their arguments must
// not change until then.
func (q Querier) Send(statements ...Statement) error {
	if pipe, ok := q.runner.(pipeliner); ok {
		cleanAll(statements)
		pipe.hold(statements)
		return nil
	}
	for i := range statements {
		if err := statements[i].run(q); err != nil {
			return err
		}
	}
	return nil
}

// SendOne is Send for one statement that has no result.
func (q Querier) SendOne(query string, args ...any) error {
	return q.Send(Statement{Query: query, Args: args})
}

// Exec returns the number of rows changed.
func (q Querier) Exec(query string, args ...any) (int64, error) {
	result, err := q.runner.ExecContext(q.ctx, query, clean(args)...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// ExecAll runs statements that have no parameters, in turn.
func (q Querier) ExecAll(statements ...string) error {
	for _, statement := range statements {
		if _, err := q.Exec(statement); err != nil {
			return err
		}
	}
	return nil
}

func (q Querier) query(query string, args []any, read func(Rows) error) error {
	rows, err := q.runner.QueryContext(q.ctx, query, clean(args)...)
	if err != nil {
		return err
	}
	defer rows.Close()
	if err := read(rows); err != nil {
		return err
	}
	return rows.Err()
}

// Each scans a query's rows into the same destinations, and calls use after each. It is for more rows than fit in memory.
func (q Querier) Each(into []any, use func(), query string, args ...any) error {
	return q.query(query, args, func(rows Rows) error {
		for rows.Next() {
			if err := rows.Scan(into...); err != nil {
				return err
			}
			use()
		}
		return nil
	})
}

// Exists reports whether a query has a row.
func (q Querier) Exists(query string, args ...any) (found bool, err error) {
	err = q.query(query, args, func(rows Rows) error {
		found = rows.Next()
		return nil
	})
	return found, err
}

// Row is a query for at most one row.
type Row struct {
	q     Querier
	query string
	args  []any
}

// Row prepares a query, which Scan runs.
func (q Querier) Row(query string, args ...any) Row { return Row{q, query, args} }

// Scan leaves its destinations alone where there is no row.
func (r Row) Scan(into ...any) (found bool, err error) {
	err = r.q.query(r.query, r.args, func(rows Rows) error {
		found = rows.Next()
		if found {
			return rows.Scan(into...)
		}
		return nil
	})
	return found, err
}

// All collects a query's rows. columns gives the destinations within one element.
func All[T any](q Querier, columns func(*T) []any, query string, args ...any) ([]T, error) {
	var all []T
	err := q.query(query, args, Collect(&all, columns))
	return all, err
}

// Column is the columns function of a query with one column.
func Column[T any](value *T) []any { return []any{value} }

// Collect is a Statement's Read that fills a list, as All does.
func Collect[T any](all *[]T, columns func(*T) []any) func(Rows) error {
	return func(rows Rows) error {
		*all = []T{}
		for rows.Next() {
			var element T
			if err := rows.Scan(columns(&element)...); err != nil {
				return err
			}
			*all = append(*all, element)
		}
		return nil
	}
}

// clean passes the arguments that are text, or lists of it, through CleanText.
func clean(args []any) []any {
	for i, arg := range args {
		switch value := arg.(type) {
		case string:
			if cleaned := CleanText(value); cleaned != value { // Storing a string in an interface allocates.
				args[i] = cleaned
			}
		case []string:
			cleaned := make([]string, len(value))
			for j, text := range value {
				cleaned[j] = CleanText(text)
			}
			args[i] = cleaned
		}
	}
	return args
}

// CleanText replaces what PostgreSQL refuses in text, NUL and invalid UTF-8, so that both databases hold the same.
func CleanText(text string) string {
	if utf8.ValidString(text) && !strings.Contains(text, "\x00") {
		return text
	}
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}
