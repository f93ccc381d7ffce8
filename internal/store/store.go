// Package store owns the core's tables: what is remembered about each document, its names, who depends on whom,
// takedowns, and the progress of a reindex. All its statements are in sql.go.
//
// The methods that the processor uses wait out a database that is down, and fail only when their context ends
// or a statement can never succeed.
package store

import (
	"context"
	"crypto/rand"
	"embed"

	"post-publication-combiner/internal/sqldb"
)

//go:embed migrations
var migrations embed.FS

// Store reads and writes the tables.
type Store struct {
	*sqldb.DB
}

// New uses nothing yet. Call Migrate first.
func New(db *sqldb.DB) *Store { return &Store{db} }

// Migrate brings the core's tables and the queue's up to date, and gives a new database its identity.
func (db *Store) Migrate(ctx context.Context) error {
	if err := db.DB.Migrate(ctx, "core", migrations); err != nil {
		return err
	}
	_, err := db.Agree(ctx, identitySetting, rand.Text())
	return err
}
