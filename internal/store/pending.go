package store

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"post-publication-combiner/internal/murmur"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

// Kind is a sort of pending work. The values are stored.
type Kind string

// The kinds.
const (
	// Parked is an event that could not be finished. Parked events never merge.
	Parked Kind = "parked"
	// Takedown withdraws a document that is taken down. It needs nothing from upstream.
	Takedown Kind = "takedown"
	// Amend sends a document whose recipes were taken down, or whose takedown has ended.
	Amend Kind = "amend"
	// Review withdraws a public document, or sends it if it has changed, after one of its events was skipped.
	Review Kind = "review"
	// FanOut queues a refresh for each dependant that does not show a target as it is.
	FanOut Kind = "fanout"
	// Refresh sends a dependant, if it has changed.
	Refresh Kind = "refresh"
	// Recheck sends a document that was guessed at, if it has changed.
	Recheck Kind = "recheck"
	// Reread is a FanOut that waits for a target which could not be read, or was guessed at.
	Reread Kind = "reread"
	// Resend sends a document whose last record may be an old one.
	Resend Kind = "resend"
	// Reindex sends a document to the forced topic.
	Reindex Kind = "reindex"
	// Listing queues every document for a reindex.
	Listing Kind = "listing"
)

// Kinds lists them all.
var Kinds = []Kind{Parked, Takedown, Amend, Review, FanOut, Refresh, Recheck, Reread, Resend, Reindex, Listing}

// Precaution reports whether the kind only looks again at something that has been sent. No event waits for it.
func (k Kind) Precaution() bool { return k == Recheck || k == Reread }

// Work is one row of pending work.
type Work struct {
	UUID  model.UUID `json:"uuid"`
	Kind  Kind       `json:"kind"`
	Since time.Time  `json:"since"`
	Due   time.Time  `json:"due"`
	// Latest is how far queueing the same work again may put it off. Where it is zero, the earlier Due wins.
	Latest        time.Time `json:"-"`
	Attempts      int       `json:"attempts"`
	TransactionID string    `json:"transactionId,omitempty"`
	// Cause is the target of a refresh, or the kind of a parked event.
	Cause string `json:"cause,omitempty"`
	Error string `json:"error,omitempty"`

	// Written, Size and Record belong to a parked event. Record is not loaded with the row: see ParkedRecord.
	Written time.Time `json:"-"`
	Size    int64     `json:"-"`
	Record  []byte    `json:"-"`

	seq, stamp int64
}

// ID is the same for rows that merge.
func (w *Work) ID() string { return string(w.UUID) + string(w.Kind) + strconv.FormatInt(w.seq, 36) }

// The queueing statements take a document as $1, and a number for their condition as $2.
const (
	queueHead = `INSERT INTO queue (key, kind, seq, key_hash, stamp, since, due, latest, attempts, transaction_id, cause, error, written, size, payload)
		SELECT $1, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16 WHERE `
	queueTail = ` ON CONFLICT (key, kind, seq) DO UPDATE SET stamp = excluded.stamp, attempts = excluded.attempts, cause = excluded.cause,
		since = CASE WHEN queue.kind IN ('recheck', 'reread') THEN excluded.since ELSE queue.since END,
		due = CASE WHEN excluded.due < queue.latest THEN excluded.due ELSE queue.latest END,
		latest = CASE WHEN excluded.latest < queue.latest THEN excluded.latest ELSE queue.latest END,
		transaction_id = CASE WHEN excluded.transaction_id = '' THEN queue.transaction_id ELSE excluded.transaction_id END`

	dependedOn = `SELECT 1 FROM edges WHERE target = $1 LIMIT 1`

	queueAlways       = queueHead + `CAST($2 AS BIGINT) = 0` + queueTail
	queueIfStillAt    = queueHead + stillAt + queueTail
	queueIfDependedOn = queueHead + `CAST($2 AS BIGINT) = 0 AND EXISTS (` + dependedOn + `)` + queueTail
	queueIfOvertaken  = queueHead + `EXISTS (SELECT 1 FROM documents WHERE uuid = $1 AND combined_version <> $2)` + queueTail
)

func (w Work) queue(query string, condition int64) sqldb.Statement {
	if w.Kind == Parked {
		w.seq = sqldb.Token()
	}
	return sqldb.Statement{Key: string(w.UUID), Query: query, Args: []any{
		string(w.UUID), condition, string(w.Kind), w.seq, murmur.Hash([]byte(w.UUID)), sqldb.Token(), time.Now().UnixMilli(), sqldb.Millis(w.Due), max(sqldb.Millis(w.Due), sqldb.Millis(w.Latest)),
		int64(w.Attempts), w.TransactionID, w.Cause, shorten(w.Error), sqldb.Millis(w.Written), int64(len(w.Record)), w.Record,
	}}
}

// Queue adds work, or merges it with the same work that is there. Work that is running then runs again.
func (db *Store) Queue(ctx context.Context, work ...Work) error {
	return db.Settle(ctx, &Document{}, Settlement{Queue: work})
}

const selectWork = `SELECT key, kind, seq, stamp, since, due, attempts, transaction_id, cause, error, written, size FROM queue `

func workColumns(w *Work) []any {
	return []any{&w.UUID, &w.Kind, &w.seq, &w.stamp, sqldb.Time(&w.Since), sqldb.Time(&w.Due), &w.Attempts, &w.TransactionID, &w.Cause, &w.Error, sqldb.Time(&w.Written), &w.Size}
}

// Share is the work partitions that a replica owns, of how many.
type Share struct {
	Partitions []int
	Of         int
}

// owns is a condition with the share as $1 and $2: the count, and the partitions between commas.
const owns = `$2 LIKE '%,' || CAST(key_hash % $1 AS TEXT) || ',%'`

func (s Share) args(more ...any) []any {
	return append([]any{s.Of, strings.NewReplacer("[", ",", " ", ",", "]", ",").Replace(fmt.Sprint(s.Partitions))}, more...)
}

// Due lists a share's work whose time has come, the longest overdue first, up to a limit for each kind.
func (db *Store) Due(ctx context.Context, share Share, limits map[Kind]int) (map[Kind][]Work, error) {
	var statements []sqldb.Statement
	lists := map[Kind]*[]Work{}
	for kind, limit := range limits {
		lists[kind] = new([]Work)
		statements = append(statements, sqldb.Statement{
			Query: selectWork + `WHERE kind = $3 AND due <= $4 AND ` + owns + ` ORDER BY due LIMIT $5`,
			Args:  share.args(string(kind), time.Now().UnixMilli(), limit), Read: sqldb.Collect(lists[kind], workColumns),
		})
	}
	if err := db.Commit(ctx, statements...); err != nil {
		return nil, err
	}
	due := map[Kind][]Work{}
	for kind, list := range lists {
		due[kind] = *list
	}
	return due, nil
}

const thisRow = ` WHERE key = $1 AND kind = $2 AND seq = $3`

func (w *Work) statement(query string, more ...any) sqldb.Statement {
	return sqldb.Statement{Key: string(w.UUID), Query: query, Args: append([]any{string(w.UUID), string(w.Kind), w.seq}, more...)}
}

// ParkedRecord loads a parked event's record. It is nil where another replica has finished the event.
func (db *Store) ParkedRecord(ctx context.Context, w *Work) ([]byte, error) {
	var records [][]byte
	load := w.statement(`SELECT payload FROM queue` + thisRow)
	load.Read = sqldb.Collect(&records, sqldb.Column[[]byte])
	if err := db.Commit(ctx, load); err != nil || len(records) == 0 {
		return nil, err
	}
	return records[0], nil
}

// Finish deletes work that is done. Where it was queued again meanwhile it stays, and is put off until notBefore.
func (db *Store) Finish(ctx context.Context, w *Work, notBefore, latest time.Time) error {
	statements := []sqldb.Statement{w.statement(`DELETE FROM queue`+thisRow+` AND stamp = $4`, w.stamp)}
	if statements[0].Changed = new(int64); !notBefore.IsZero() {
		statements = append(statements, w.statement(`UPDATE queue SET due = $4, latest = $5`+thisRow, sqldb.Millis(notBefore), sqldb.Millis(latest)))
		statements[1].Unless = statements[0].Changed
	}
	return db.Commit(ctx, statements...)
}

// Postpone stores the work's Due, Attempts and Error, unless it was queued again meanwhile.
func (db *Store) Postpone(ctx context.Context, w *Work) error {
	return db.Commit(ctx, w.statement(`UPDATE queue SET due = $5, latest = $5, attempts = $6, error = $7`+thisRow+` AND stamp = $4`,
		w.stamp, sqldb.Millis(w.Due), w.Attempts, shorten(w.Error)))
}

// RetryNow makes work that has failed due at once: that of one document, or of all where id is "". It returns how much.
func (db *Store) RetryNow(ctx context.Context, id model.UUID) (count int64, err error) {
	err = db.WriteMany(ctx, func(q sqldb.Querier) error {
		count, err = q.Exec(`UPDATE queue SET due = $1, latest = $1 WHERE error <> '' AND ($2 = '' OR key = $2)`, time.Now().UnixMilli(), id)
		return err
	})
	return count, err
}

// Backlog sums up one kind of work.
type Backlog struct {
	Kind   Kind      `json:"kind"`
	Count  int       `json:"count"`
	Oldest time.Time `json:"oldest"`
}

// Backlogs lists the kinds that have any work.
func (db *Store) Backlogs(ctx context.Context) ([]Backlog, error) {
	return sqldb.All(db.Read(ctx), func(b *Backlog) []any { return []any{&b.Kind, &b.Count, sqldb.Time(&b.Oldest)} },
		`SELECT kind, count(*), min(since) FROM queue WHERE kind IN ('parked', 'takedown', 'amend', 'review', 'fanout', 'refresh', 'recheck', 'reread', 'resend', 'reindex', 'listing') GROUP BY kind ORDER BY kind`)
}

// Failing lists parked events and other work that has failed, oldest first.
func (db *Store) Failing(ctx context.Context, limit int) ([]Work, error) {
	return sqldb.All(db.Read(ctx), workColumns, selectWork+`WHERE error <> '' ORDER BY since, key LIMIT $1`, limit)
}

// PendingFor lists one document's work, oldest first.
func (db *Store) PendingFor(ctx context.Context, id model.UUID, limit int) ([]Work, error) {
	return sqldb.All(db.Read(ctx), workColumns, selectWork+`WHERE key = $1 ORDER BY since, kind LIMIT $2`, id, limit)
}
