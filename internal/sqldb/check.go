package sqldb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

// refusalMemory is how long a refused write keeps Check failing. It is longer than the pause between two tries of a commit.
const refusalMemory = 4 * time.Second

// refusal is a write that failed for lack of space or the like. A probe's small write may well succeed beside it.
type refusal struct {
	err error
	at  time.Time
}

// noted returns err unchanged. Where err means that the database takes no writes, it remembers that for Check.
func (db *DB) noted(err error) error {
	if db.Unwritable(err) {
		db.refused.Store(&refusal{err, time.Now()})
	}
	return err
}

// Check fails, with the cause, while the database cannot be read or written. It tries once, on the paths that real work takes.
func (db *DB) Check(ctx context.Context) error {
	write, err := db.engine.probe(ctx)
	err = cmp.Or(err, db.CommitOnce(ctx, write))
	if last := db.refused.Load(); last != nil && time.Since(last.at) < refusalMemory {
		err = cmp.Or(err, last.err)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the database does not answer: %w", err)
	}
	return err
}
