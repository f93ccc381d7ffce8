// Package current owns the table of current messages: one row for each document, in the order in which the rows last changed.
//
// Messages from the topics replace rows (add.go). A removal edits rows, with no need of Kafka (removal.go).
// Every reader checks for removals that have yet to do so, and so never gets what has been removed (read.go).
package current

import (
	"context"
	"sync"
	"time"

	"post-publication-combiner/internal/batch"
	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
)

// Table is one replica's access to the table. Set its exported fields before the first call.
type Table struct {
	DB     *sqldb.DB
	Store  *store.Store
	Budget *budget.Budget
	// Whole keeps each message's internalContent.
	Whole bool
	// Edited runs in the transaction in which a removal edits a row.
	Edited func(tx sqldb.Querier, row Row)

	additions batch.Lanes[*addition]
	starting  sync.Once
	waiters   waiters
}

// write runs a change that holds the table's lock, and is given the function that numbers each row that it writes.
//
// A number is the time in microseconds, or else one more than the last. So a database that has lost its last
// commits does not use their numbers again, and a reader that is ahead of it misses nothing.
func (t *Table) write(ctx context.Context, change func(tx sqldb.Querier, next func() int64) error) error {
	var head int64
	err := t.DB.WriteMany(ctx, func(tx sqldb.Querier) (err error) {
		head, err = lockHead(tx)
		if err != nil {
			return err
		}
		before := head
		err = change(tx, func() int64 {
			head = max(head+1, time.Now().UnixMicro())
			return head
		})
		if head != before {
			tx.Defer(settingHead(head))
		}
		return err
	})
	if err == nil {
		t.waiters.wakeBefore(head)
	}
	return err
}

// Head returns the number of the last change. No later commit has a change with that number, or a lower one.
func (t *Table) Head(ctx context.Context) (int64, error) { return readHead(t.DB.Read(ctx)) }
