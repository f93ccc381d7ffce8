package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"post-publication-combiner/internal/batch"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	// Every commit is synced. Checkpoints are spaced out, so that a page written often is copied once.
	sqlitePragmas = "_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=temp_store(MEMORY)" +
		"&_pragma=wal_autocheckpoint(8000)&_pragma=journal_size_limit(67108864)"
	sqliteReaders = 4
	// changeSlice is how long the outputs' changes may keep the writing connection from the processor.
	changeSlice = 10 * time.Millisecond
)

type sqliteEngine struct {
	pool    *sql.DB
	readers *prepared

	writing sync.Mutex
	conn    *sql.Conn
	writer  *prepared
	changes batch.Lanes[*sqliteChange]
}

type sqliteChange struct {
	ctx  context.Context //nolint:containedctx // It waits in a queue.
	run  func(Querier) error
	err  error
	done chan struct{}
}

func openSQLite(dir string) (engine, *sql.DB, error) {
	path, err := filepath.Abs(filepath.Join(dir, "combiner.db"))
	if err == nil {
		err = os.MkdirAll(dir, 0o750)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("DATA_DIR: %w", err)
	}
	pool, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: sqlitePragmas}).String())
	if err != nil {
		return nil, nil, fmt.Errorf("DATA_DIR: %w", err)
	}
	pool.SetMaxOpenConns(sqliteReaders + 1)
	pool.SetMaxIdleConns(sqliteReaders + 1)
	conn, err := pool.Conn(context.Background())
	if err == nil {
		_, err = conn.ExecContext(context.Background(), `PRAGMA cache_size = -8192`)
	}
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("DATA_DIR: opening %s: %w", path, err), pool.Close())
	}
	e := &sqliteEngine{pool: pool, readers: newPrepared(pool), conn: conn, writer: newPrepared(conn)}
	e.changes.Run = e.applyChanges
	return e, pool, nil
}

// inTransaction uses no caller's context, since interrupting a statement would roll back the whole group.
func (e *sqliteEngine) inTransaction(body func(Querier) error) error {
	e.writing.Lock()
	defer e.writing.Unlock()
	q := Querier{context.Background(), e.writer}
	if _, err := q.Exec(`BEGIN IMMEDIATE`); err != nil {
		return err
	}
	err := body(q)
	if err == nil {
		_, err = q.Exec(`COMMIT`)
	}
	if err != nil {
		_, _ = q.Exec(`ROLLBACK`) // It fails only where SQLite has rolled back already.
	}
	return err
}

func (e *sqliteEngine) commit(_ context.Context, statements []Statement) error {
	return e.inTransaction(func(q Querier) (err error) {
		for i := 0; i < len(statements) && err == nil; i++ {
			err = statements[i].runOnSQLite(q)
		}
		return err
	})
}

func (s *Statement) runOnSQLite(q Querier) error {
	if s.Unless != nil && *s.Unless > 0 {
		return nil
	}
	if s.OnlyIf != "" {
		if found, err := q.Exists(s.OnlyIf, s.Key); !found {
			return err
		}
	}
	if s.Read != nil {
		return q.query(s.Query, s.Args, s.Read)
	}
	changed, err := q.Exec(s.Query, s.Args...)
	if s.Changed != nil {
		*s.Changed = changed
	}
	return err
}

func (e *sqliteEngine) transact(ctx context.Context, run func(Querier) error) error {
	change := &sqliteChange{ctx: ctx, run: run, done: make(chan struct{})}
	e.changes.Add("", change)
	<-change.done
	return change.err
}

// applyChanges gives each change a savepoint, so that one can fail alone.
func (e *sqliteEngine) applyChanges(group []*sqliteChange) (left []*sqliteChange) {
	err := e.inTransaction(func(q Querier) error {
		start := time.Now()
		for i, change := range group {
			if i > 0 && time.Since(start) > changeSlice {
				group, left = group[:i], group[i:]
				break
			}
			change.err = change.ctx.Err()
			if change.err != nil {
				continue
			}
			if _, err := q.Exec(`SAVEPOINT change`); err != nil {
				return err
			}
			change.err = change.run(q)
			if change.err != nil {
				if _, err := q.Exec(`ROLLBACK TO change`); err != nil {
					return fmt.Errorf("the shared transaction was lost: %v", change.err) //nolint:errorlint // The others may try again.
				}
			}
			if _, err := q.Exec(`RELEASE change`); err != nil {
				return err
			}
		}
		return nil
	})
	for _, change := range group {
		if change.err == nil {
			change.err = err
		}
		close(change.done)
	}
	return left
}

func (e *sqliteEngine) reader() runner { return e.readers }

func (*sqliteEngine) permanent(err error) bool {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		switch failure.Code() & 0xff {
		case sqlite3.SQLITE_ERROR, sqlite3.SQLITE_TOOBIG, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_RANGE:
			return true
		}
	}
	return false
}

func (e *sqliteEngine) close() error {
	e.writing.Lock()
	defer e.writing.Unlock()
	return errors.Join(e.writer.close(), e.readers.close(), e.conn.Close(), e.pool.Close())
}

// prepared keeps statements compiled, which for SQLite costs more than running them.
type prepared struct {
	preparer
	mu         sync.Mutex
	statements map[string]*sql.Stmt
}

type preparer interface {
	runner
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
}

// maxPrepared bounds the cache against queries that are built from user input.
const maxPrepared = 256

func newPrepared(on preparer) *prepared {
	return &prepared{preparer: on, statements: map[string]*sql.Stmt{}}
}

// statement is nil where the query is not kept. Running it unprepared then reports any error.
func (p *prepared) statement(ctx context.Context, query string) *sql.Stmt {
	p.mu.Lock()
	defer p.mu.Unlock()
	statement := p.statements[query]
	if statement == nil && len(p.statements) < maxPrepared {
		statement, _ = p.PrepareContext(ctx, query)
		if statement != nil {
			p.statements[query] = statement
		}
	}
	return statement
}

func (p *prepared) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	if statement := p.statement(ctx, query); statement != nil {
		return statement.ExecContext(ctx, args...)
	}
	return p.preparer.ExecContext(ctx, query, args...)
}

func (p *prepared) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if statement := p.statement(ctx, query); statement != nil {
		return statement.QueryContext(ctx, args...)
	}
	return p.preparer.QueryContext(ctx, query, args...)
}

func (p *prepared) close() (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, statement := range p.statements {
		err = errors.Join(err, statement.Close())
	}
	return err
}
