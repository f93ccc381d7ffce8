// Package current owns the table of current messages: one row for each document, in the order in which the rows last changed.
//
// Messages from the topics replace rows (add.go). A removal edits rows, with no need of Kafka (removal.go). Every read checks for
// removals that have not edited their rows yet, and so never gives removed text (read.go). A search tells whether the table lacks any
// document's last message (gaps.go).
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
	// Whole is set where this replica needs each message's internalContent to be kept.
	Whole bool
	// Edited runs in the transaction in which a removal edits a row.
	Edited func(tx sqldb.Querier, row Row)

	additions batch.Lanes[*addition]
	starting  sync.Once
	waiters   waiters
}

// order is the one row of message_order, as a transaction that holds its lock sees it.
type order struct {
	// head is the number of the last change.
	head int64
	// whole is set where the replica that started last keeps internalContent.
	whole bool
}

// next numbers a change. The number is the time in microseconds, or else one more than the last number. So a database that has lost
// its last commits does not use their numbers again, and a reader that is ahead of the database misses nothing.
func (o *order) next() int64 {
	o.head = max(o.head+1, time.Now().UnixMicro())
	return o.head
}

// write runs a transaction that holds the table's lock, so that changes are numbered in the order of their commits.
func (t *Table) write(ctx context.Context, change func(tx sqldb.Querier, locked *order) error) error {
	var locked order
	err := t.DB.WriteMany(ctx, func(tx sqldb.Querier) (err error) {
		locked, err = lockOrder(tx)
		if err != nil {
			return err
		}
		before := locked.head
		if err := change(tx, &locked); err != nil {
			return err
		}
		if locked.head != before {
			tx.Defer(settingHead(locked.head))
		}
		return nil
	})
	if err == nil {
		t.waiters.wakeBefore(locked.head)
	}
	return err
}

// Head returns the number of the last change. Every later commit has only higher numbers.
func (t *Table) Head(ctx context.Context) (int64, error) { return readHead(t.DB.Read(ctx)) }
