// Package store owns the database: what is remembered about each document, who depends on whom, and work that is
// put off. It runs one SQL text on SQLite and on PostgreSQL, and lends both to the outputs for their own tables.
// It may import model.
//
// The methods that the processor uses wait out a database that is down, and fail only when their context ends
// or a statement can never succeed.
package store

import (
	"context"
	"database/sql"
	"math/rand/v2"
	"time"

	"github.com/sirupsen/logrus"
)

// engine is what differs between SQLite and PostgreSQL.
type engine interface {
	// batch runs statements in one transaction.
	batch(ctx context.Context, statements []statement) error
	transact(ctx context.Context, change func(Querier) error) error
	reader() runner
	// permanent reports whether an error is the statement's fault, so that trying again is no use.
	permanent(err error) bool
	close() error
}

// DB is the service's database.
type DB struct {
	engine engine
	// handle is for migrations.
	handle   *sql.DB
	postgres bool
	commits  grouper[*operation]
	log      logrus.FieldLogger
	// open ends with Close, and with it a group that waits for a server that has vanished.
	open     context.Context //nolint:containedctx // A group belongs to none of its callers.
	shutDown context.CancelFunc
}

// Open prepares PostgreSQL where url is set, and otherwise SQLite in dir. Call Migrate before anything else.
func Open(url, dir string, log logrus.FieldLogger) (*DB, error) {
	db := &DB{postgres: url != "", log: log}
	db.commits.run = db.commit
	var err error
	if db.postgres {
		db.engine, db.handle, err = openPostgres(url)
	} else {
		db.engine, db.handle, err = openSQLite(dir)
	}
	if err != nil {
		return nil, err
	}
	db.open, db.shutDown = context.WithCancel(context.Background())
	return db, nil
}

// Postgres reports which of the two databases this is, for the rare SQL that cannot be shared.
func (db *DB) Postgres() bool { return db.postgres }

// Ping tries once.
func (db *DB) Ping(ctx context.Context) error {
	_, err := db.Read(ctx).Row(`SELECT count(*) FROM settings`).Scan(new(int))
	return err
}

// Permanent reports whether an error from Read or Write would come again, whatever the database's health.
func (db *DB) Permanent(err error) bool { return db.engine.permanent(err) }

// Close must come after every other call has returned.
func (db *DB) Close() error {
	db.shutDown()
	return db.engine.close()
}

// newToken is a value that no other writer will choose, and is never 0.
func newToken() int64 { return rand.Int64() | 1 }

func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// timeIn scans a column of milliseconds.
type timeIn struct{ into *time.Time }

func (t timeIn) Scan(value any) error {
	if ms, _ := value.(int64); ms != 0 {
		*t.into = time.UnixMilli(ms).UTC()
	}
	return nil
}
