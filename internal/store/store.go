// Package store owns the core's tables: what is remembered about each document, its names, who depends on whom,
// takedowns, and the progress of reindexes and audits. All its statements are in sql.go.
//
// The methods that the processor uses wait out a database that is down, and fail only when their context ends
// or a statement can never succeed.
package store

import (
	"context"
	"crypto/rand"
	"embed"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

//go:embed migrations
var migrations embed.FS

// Store reads and writes the tables, and the queue that goes with them.
type Store struct {
	*queue.Queue
	// UnsentNames, if set, finds documents by names that they have only in a revision which no event has announced, such as a draft.
	UnsentNames func(ctx context.Context, names []string) (map[string][]model.UUID, error)

	db *sqldb.DB
}

// New returns a store, without touching the database. Call Migrate before any other method.
func New(db *sqldb.DB, jobs *queue.Queue) *Store { return &Store{Queue: jobs, db: db} }

// Schema has the core's tables and the queue's.
func Schema() sqldb.Schema {
	return sqldb.Schema{Owner: "core", Files: migrations, AroundRestore: aroundRestore}
}

// Migrate brings the core's tables and the queue's up to date, and gives a new database its identity.
func (s *Store) Migrate(ctx context.Context) error {
	if err := s.db.Migrate(ctx, Schema().Owner, migrations); err != nil {
		return err
	}
	_, err := s.Agree(ctx, identitySetting, rand.Text())
	return err
}

// exec runs one statement in the group commit.
func (s *Store) exec(ctx context.Context, key, query string, args ...any) error {
	return s.db.Commit(ctx, sqldb.Statement{Key: key, Query: query, Args: args})
}

// list is sqldb.All that waits out a database that is down.
func list[T any](ctx context.Context, s *Store, columns func(*T) []any, query string, args ...any) ([]T, error) {
	var all []T
	if err := s.db.Commit(ctx, sqldb.Statement{Query: query, Args: args, Read: sqldb.Collect(&all, columns)}); err != nil {
		return nil, err
	}
	return all, nil
}
