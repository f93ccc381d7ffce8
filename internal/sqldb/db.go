// Package sqldb runs one SQL text on SQLite and on PostgreSQL. It owns the connections, group commit and migrations,
// and no table: each package that has tables keeps its own statements.
package sqldb

import (
	"context"
	"database/sql"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"

	"post-publication-combiner/internal/batch"
)

// engine is what differs between SQLite and PostgreSQL.
type engine interface {
	// commit runs the statements of some operations in one transaction. Each operation's statements keep their order.
	commit(ctx context.Context, operations [][]Statement) error
	transact(ctx context.Context, large bool, change func(Querier) error) error
	bulk(ctx context.Context, readOnly bool, work func(Querier) error) error
	reader() runner
	// probe tries a read, and gives a statement that fails where nothing can be written.
	probe(ctx context.Context) (Statement, error)
	// mark returns a value that equals the last call's only if nothing has been committed since. Calls do not overlap.
	mark(ctx context.Context) (string, error)
	scrub(ctx context.Context) error
	// unwritable reports whether an error means that the database takes no writes.
	unwritable(err error) bool
	// permanent reports whether an error is the statement's fault, so that trying again is no use.
	permanent(err error) bool
	close() error
}

// DB is the service's database.
type DB struct {
	engine      engine
	postgres    bool
	commits     batch.Lanes[*operation]
	log         logrus.FieldLogger
	refused     atomic.Pointer[refusal]
	generations generations
	// open ends when Close is called, which also ends a group commit that waits for a vanished server.
	open     context.Context //nolint:containedctx // A group belongs to none of its callers.
	shutDown context.CancelFunc
}

// Open prepares PostgreSQL where url is set, and otherwise SQLite in dir.
func Open(url, dir string, log logrus.FieldLogger) (*DB, error) {
	db := &DB{postgres: url != "", log: log}
	db.commits.Run = func(group []*operation) []*operation {
		defer batch.Linger(time.Now(), len(group))
		db.commitGroup(group)
		return nil
	}
	db.open, db.shutDown = context.WithCancel(context.Background())
	var err error
	if db.postgres {
		db.engine, err = openPostgres(db.open, url, log)
	} else {
		db.engine, err = openSQLite(dir)
	}
	if err != nil {
		db.shutDown()
		return nil, err
	}
	return db, nil
}

// Postgres reports which of the two databases this is, for the rare SQL that cannot be shared.
func (db *DB) Postgres() bool { return db.postgres }

// SkipLocked ends a SELECT that locks its rows, and passes over those that another transaction has locked.
func (db *DB) SkipLocked() string {
	if db.postgres {
		return " FOR UPDATE SKIP LOCKED"
	}
	return "" // SQLite has one writer at a time.
}

// Lock makes the transactions that name the same lock take turns, on every replica.
func (db *DB) Lock(name string) []Statement {
	if !db.postgres {
		return nil // SQLite has one writer at a time.
	}
	return []Statement{{Query: takeLock, Args: []any{name}}}
}

// Permanent reports whether an error would come again, whatever the database's health.
func (db *DB) Permanent(err error) bool { return db.engine.permanent(err) }

// Unwritable reports whether an error means that the database takes no writes, as on a full disk.
func (db *DB) Unwritable(err error) bool { return err != nil && db.engine.unwritable(err) }

// Scrub returns once what has been deleted so far has left SQLite's files. It reads the whole file, in turns with other work,
// and waits for long reads to end. Close does the same for up to 2 s. On PostgreSQL it does nothing.
func (db *DB) Scrub(ctx context.Context) error { return db.engine.scrub(ctx) }

// Close must come after every other call has returned.
func (db *DB) Close() error {
	db.shutDown()
	db.generations.running.Wait()
	return db.engine.close()
}

// Token returns a random value that no other writer will choose, and that is never 0.
func Token() int64 { return rand.Int64() | 1 }

// Millis is a time as it is stored: milliseconds since 1970, and 0 for the zero time.
func Millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// Time scans a column that Millis has written.
func Time(into *time.Time) sql.Scanner { return timeScanner{into} }

type timeScanner struct{ into *time.Time }

func (t timeScanner) Scan(value any) error {
	*t.into = time.Time{}
	if ms, _ := value.(int64); ms != 0 {
		*t.into = time.UnixMilli(ms).UTC()
	}
	return nil
}
