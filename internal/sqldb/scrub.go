package sqldb

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"time"

	"post-publication-combiner/internal/wait"
)

const (
	// sweepPages is how many pages are swept in one turn on the writing connection.
	sweepPages = 256
	// maxSweptPages is 128 GiB of pages. In a larger file, the page number with which an overflow page starts could be taken for a
	// b-tree's type.
	maxSweptPages = 2 << 24
	// closingScrub is how long Close may spend on a scrub.
	closingScrub = 2 * time.Second
)

// scrub erases deleted data from the two places where SQLite's secure_delete leaves it: the write-ahead log, and the gaps in pages.
//
// VACUUM would clear the gaps too, but it stops all writes while it copies the whole file, and needs as much free disk again. The
// sweep goes through SQLite's own sqlite_dbpage table, in short transactions between other work.
func (e *sqliteEngine) scrub(ctx context.Context) error {
	for first, more := int64(2), true; more; first += sweepPages { // Page 1 has only the schema.
		if err := ctx.Err(); err != nil {
			return err
		}
		err := e.inTransaction(func(q Querier) (err error) {
			more, err = sweep(q, first)
			return err
		})
		if err != nil {
			return err
		}
	}
	return wait.Until(ctx, e.emptyLog, func(error) {})
}

// sweep zeroes the gaps of sweepPages pages, from the page first on. When SQLite moves rows between pages it leaves copies in the
// gaps, and those copies outlive the rows.
func sweep(q Querier, first int64) (more bool, err error) {
	var count int64
	if _, err := q.Row(countPages).Scan(&count); err != nil {
		return false, err
	} else if count >= maxSweptPages {
		return false, errors.New("the SQLite file is too large to be scrubbed in place")
	}
	for number := first; number <= count && number < first+sweepPages; number++ {
		var page []byte
		if _, err := q.Row(readPage, number).Scan(&page); err != nil {
			return false, err
		}
		if unused := gap(page); bytes.Count(unused, []byte{0}) < len(unused) {
			clear(unused)
			if _, err := q.Exec(writePage, number, page); err != nil {
				return false, err
			}
		}
	}
	return first+sweepPages <= count, nil
}

// gap is the unallocated space of a b-tree page, between its cell pointers and its cells. Other pages have none.
// The layout is that of SQLite's "Database File Format".
func gap(page []byte) []byte {
	var header int
	switch page[0] {
	case 2, 5: // An interior page of an index or a table.
		header = 12
	case 10, 13: // A leaf.
		header = 8
	default:
		return nil
	}
	start := header + 2*int(binary.BigEndian.Uint16(page[3:]))
	end := int(binary.BigEndian.Uint16(page[5:]))
	if start > end || end > len(page) {
		return nil
	}
	return page[start:end]
}

func (e *sqliteEngine) emptyLog() error {
	e.writing.Lock()
	defer e.writing.Unlock()
	q := Querier{ctx: context.Background(), runner: e.conn}
	var busy bool
	_, err := q.Exec(waitBriefly)
	if err == nil {
		_, err = q.Row(emptyLog).Scan(&busy, new(int), new(int))
	}
	if busy {
		err = errors.New("SQLite's log cannot be emptied while a long read goes on")
	}
	_, restored := q.Exec(waitAsUsual)
	return errors.Join(err, restored)
}
