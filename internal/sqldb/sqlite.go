package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"post-publication-combiner/internal/batch"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// SQLiteFile is the database's name within its folder.
const SQLiteFile = "combiner.db"

const (
	sqliteReaders = 4
	// changeSlice is how long one shared transaction of changes may keep the writing connection from the group commit.
	changeSlice = 10 * time.Millisecond
)

type sqliteEngine struct {
	pool    *sql.DB
	readers *prepared
	// watching is a connection that only asks for SQLite's data_version, for mark.
	watching *sql.Conn
	watcher  *prepared

	writing sync.Mutex
	conn    *sql.Conn
	writer  *prepared
	changes batch.Lanes[*sqliteChange]
}

type sqliteChange struct {
	ctx context.Context //nolint:containedctx // It waits in a queue.
	run func(Querier) error
	// large is set where the change may write too many pages for a savepoint, whose journal is in memory.
	large bool
	err   error
	done  chan struct{}
}

func openSQLite(dir string) (engine, error) {
	path, err := filepath.Abs(filepath.Join(dir, SQLiteFile))
	if err == nil {
		err = os.MkdirAll(dir, 0o750)
	}
	if err != nil {
		return nil, fmt.Errorf("DATA_DIR: %w", err)
	}
	pool, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: sqlitePragmas}).String())
	if err != nil {
		return nil, fmt.Errorf("DATA_DIR: %w", err)
	}
	pool.SetMaxOpenConns(sqliteReaders + 2)
	pool.SetMaxIdleConns(sqliteReaders + 2)
	conn, err := pool.Conn(context.Background())
	if err == nil {
		_, err = conn.ExecContext(context.Background(), `PRAGMA cache_size = -8192`)
	}
	var watching *sql.Conn
	if err == nil {
		watching, err = pool.Conn(context.Background())
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("DATA_DIR: opening %s: %w", path, err), pool.Close())
	}
	e := &sqliteEngine{pool: pool, readers: newPrepared(pool), conn: conn, writer: newPrepared(conn), watching: watching,
		watcher: newPrepared(watching)}
	e.changes.Run = e.applyChanges
	_ = e.emptyLog() // A crash may have come between an erasure and its scrub. Any trouble shows in the first write.
	return e, nil
}

// inTransaction runs body on the writing connection. It uses no caller's context, since interrupting a statement would roll back the
// whole group.
func (e *sqliteEngine) inTransaction(body func(Querier) error) error {
	e.writing.Lock()
	defer e.writing.Unlock()
	q := Querier{ctx: context.Background(), runner: e.writer}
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

func (e *sqliteEngine) commit(_ context.Context, operations [][]Statement) error {
	return e.inTransaction(func(q Querier) error {
		for _, statements := range operations {
			if err := q.Run(statements...); err != nil {
				return err
			}
		}
		return nil
	})
}

// bulk runs work in a transaction of its own, and so needs no savepoint, whose journal would be in memory.
func (e *sqliteEngine) bulk(ctx context.Context, readOnly bool, work func(Querier) error) error {
	if !readOnly {
		return e.inTransaction(func(q Querier) error { return work(Querier{ctx: ctx, runner: q.runner}) })
	}
	conn, err := e.pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.ExecContext(ctx, sortOnDisk); err != nil {
		return err
	}
	err = work(Querier{ctx: ctx, runner: conn})
	_, restored := conn.ExecContext(context.WithoutCancel(ctx), sortInMemory)
	return errors.Join(err, restored)
}

func (e *sqliteEngine) transact(ctx context.Context, large bool, run func(Querier) error) error {
	change := &sqliteChange{ctx: ctx, run: run, large: large, done: make(chan struct{})}
	e.changes.Add("", change)
	<-change.done
	return change.err
}

// applyChanges runs waiting changes in one transaction, and returns the changes that it had no time for. Each change can fail alone:
// the first by a rollback, and the others through savepoints. A large change therefore waits until it is the first.
func (e *sqliteEngine) applyChanges(waiting []*sqliteChange) (left []*sqliteChange) {
	taken := 1
	err := e.inTransaction(func(q Querier) error {
		start := time.Now()
		if err := waiting[0].apply(q); err != nil {
			return err
		}
		for _, change := range waiting[1:] {
			if change.large || time.Since(start) >= changeSlice {
				break
			}
			taken++
			if err := change.applyInSavepoint(q); err != nil {
				return err
			}
		}
		return nil
	})
	group, left := waiting[:taken], waiting[taken:]
	for _, change := range group {
		if change.err == nil {
			change.err = err
		}
		close(change.done)
	}
	return left
}

func (c *sqliteChange) apply(q Querier) error {
	c.err = c.ctx.Err()
	if c.err == nil {
		c.err = c.run(q)
	}
	return c.err
}

// applyInSavepoint leaves the change's own failure in c.err. It returns an error only where the whole transaction is lost.
func (c *sqliteChange) applyInSavepoint(q Querier) error {
	if _, err := q.Exec(`SAVEPOINT change`); err != nil {
		return err
	}
	if c.apply(q) != nil {
		if _, err := q.Exec(`ROLLBACK TO change`); err != nil {
			return fmt.Errorf("the shared transaction was lost: %v", c.err) //nolint:errorlint // The others may try again.
		}
	}
	_, err := q.Exec(`RELEASE change`)
	return err
}

func (e *sqliteEngine) reader() runner { return e.readers }

// mark takes no context: it waits for nothing, and the driver would start a goroutine to watch one.
func (e *sqliteEngine) mark(context.Context) (version string, err error) {
	_, err = Querier{ctx: context.Background(), runner: e.watcher}.Row(dataVersion).Scan(&version)
	return version, err
}

func (*sqliteEngine) permanent(err error) bool {
	return hasSQLiteCode(err, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_TOOBIG, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH,
		sqlite3.SQLITE_RANGE)
}

func (*sqliteEngine) unwritable(err error) bool {
	return hasSQLiteCode(err, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN,
		sqlite3.SQLITE_CORRUPT)
}

func hasSQLiteCode(err error, codes ...int) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && slices.Contains(codes, failure.Code()&0xff)
}

func (*sqliteEngine) probe(context.Context) (Statement, error) {
	return Statement{Query: touchFile}, nil
}

func (e *sqliteEngine) close() error {
	ctx, cancel := context.WithTimeout(context.Background(), closingScrub)
	defer cancel()
	_ = e.scrub(ctx) // A large file takes longer. Closing still removes the log.
	e.writing.Lock()
	defer e.writing.Unlock()
	return errors.Join(e.writer.close(), e.readers.close(), e.watcher.close(), e.watching.Close(), e.conn.Close(), e.pool.Close())
}
