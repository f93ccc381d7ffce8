package store

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

const (
	rateSetting      = "reindex_rate"
	noteSetting      = "reindex_note"
	cancelledSetting = "reindex_cancelled"
	// listingUUID gives the one Listing row a work partition, and so an owner. It is the first that a group locks.
	listingUUID model.UUID = "00000000-0000-0000-0000-000000000000"

	// queueIfListing takes the stamp of the Listing row, which a cancel or a new start makes void.
	queueIfListing = queueHead + `EXISTS (SELECT 1 FROM queue WHERE key = '` + string(listingUUID) + `' AND kind = 'listing' AND stamp = $2)
		AND NOT EXISTS (SELECT 1 FROM reindexed WHERE uuid = $1)` + queueTail
	addReindexed = `INSERT INTO reindexed (uuid) SELECT key FROM queue WHERE key = $1 AND kind = 'reindex' ON CONFLICT DO NOTHING`
)

// ErrCancelled means that the reindex that a listing belongs to is over.
var ErrCancelled = errors.New("the reindex was cancelled or started again")

// Progress is how far the current or last reindex has come.
type Progress struct {
	Running bool `json:"running"`
	// Listing is set while Total is still growing.
	Listing   bool `json:"listing"`
	Cancelled bool `json:"cancelled"`
	Total     int  `json:"total"`
	Done      int  `json:"done"`
	// Failing counts the documents that are being retried.
	Failing int `json:"failing"`
	Rate    int `json:"rate"`
	// Error says why the document store's list has not been read.
	Error string `json:"error,omitempty"`
}

// StartReindex queues documents, or the listing of all of them, to be sent at a rate. It joins a reindex that is running.
func (db *Store) StartReindex(ctx context.Context, ids []model.UUID, all bool, rate int, transactionID string) error {
	err := db.WriteMany(ctx, func(q sqldb.Querier) error {
		_, err := q.Exec(`DELETE FROM reindexed WHERE ($1 OR NOT EXISTS (SELECT 1 FROM queue WHERE kind IN ('reindex', 'listing')))
			AND NOT EXISTS (SELECT 1 FROM queue WHERE queue.key = reindexed.uuid AND kind = 'reindex')`, all)
		return errors.Join(err, set(q, rateSetting, strconv.Itoa(rate)), set(q, noteSetting, ""), set(q, cancelledSetting, ""))
	})
	if err != nil {
		return err
	}
	if all {
		return db.Queue(ctx, Work{UUID: listingUUID, Kind: Listing, Due: time.Now(), TransactionID: transactionID})
	}
	for page := range slices.Chunk(ids, PageSize) {
		if err := db.Commit(ctx, queueReindex(page, transactionID, queueAlways, 0)...); err != nil {
			return err
		}
	}
	return nil
}

func queueReindex(ids []model.UUID, transactionID, query string, condition int64) (statements []sqldb.Statement) {
	for _, id := range ids {
		work := Work{UUID: id, Kind: Reindex, Due: time.Now(), TransactionID: transactionID}
		statements = append(statements, work.queue(query, condition), sqldb.Statement{Key: string(id), Query: addReindexed, Args: []any{string(id)}})
	}
	return statements
}

// PageSize is how many rows bulk work should touch at a time, so that live events wait only milliseconds behind it.
const PageSize = 250

// QueueListed queues those of a page of a listing's documents that this reindex has not had yet.
func (db *Store) QueueListed(ctx context.Context, listing *Work, page []model.UUID) error {
	// Writing the listing's row locks it, so a cancel comes wholly before this page or wholly after.
	hold := listing.statement(`UPDATE queue SET stamp = $4`+thisRow+` AND stamp = $4`, listing.stamp)
	hold.Changed = new(int64)
	err := db.Commit(ctx, append([]sqldb.Statement{hold}, queueReindex(page, listing.TransactionID, queueIfListing, listing.stamp)...)...)
	if err == nil && *hold.Changed == 0 {
		return ErrCancelled
	}
	return err
}

// DocumentsAfter pages through the documents that have a row.
func (db *Store) DocumentsAfter(ctx context.Context, after model.UUID) ([]model.UUID, error) {
	return sqldb.All(db.Read(ctx), sqldb.Column[model.UUID], `SELECT uuid FROM documents WHERE uuid > $1 ORDER BY uuid LIMIT $2`, after, PageSize)
}

// CountDocuments counts those that have a row.
func (db *Store) CountDocuments(ctx context.Context) (count int, err error) {
	_, err = db.Read(ctx).Row(`SELECT count(*) FROM documents`).Scan(&count)
	return count, err
}

// NoteReindex leaves a reason why the reindex is incomplete, for Progress.
func (db *Store) NoteReindex(ctx context.Context, note string) error {
	return db.Write(ctx, func(q sqldb.Querier) error { return set(q, noteSetting, note) })
}

// CancelReindex drops what has not been sent.
func (db *Store) CancelReindex(ctx context.Context) error {
	return db.WriteMany(ctx, func(q sqldb.Querier) error {
		listings, err := q.Exec(`DELETE FROM queue WHERE kind = 'listing'`)
		if err != nil {
			return err
		}
		if _, err := q.Exec(`DELETE FROM reindexed WHERE uuid IN (SELECT key FROM queue WHERE kind = 'reindex')`); err != nil {
			return err
		}
		documents, err := q.Exec(`DELETE FROM queue WHERE kind = 'reindex'`)
		if err != nil || listings+documents == 0 {
			return err
		}
		return set(q, cancelledSetting, "true")
	})
}

// ReindexRate is in documents a second, for all replicas together. It is 0 before the first reindex.
func (db *Store) ReindexRate(ctx context.Context) (int, error) {
	value, err := setting(db.Read(ctx), rateSetting)
	if err != nil || value == "" {
		return 0, err
	}
	return strconv.Atoi(value)
}

// ReindexProgress counts in one sqldb.Statement, so its figures agree.
func (db *Store) ReindexProgress(ctx context.Context) (p Progress, err error) {
	var left int
	_, err = db.Read(ctx).Row(`SELECT (SELECT count(*) FROM reindexed), (SELECT count(*) FROM queue WHERE kind = 'reindex'),
		(SELECT count(*) FROM queue WHERE kind = 'reindex' AND error <> ''), EXISTS (SELECT 1 FROM queue WHERE kind = 'listing'),
		EXISTS (SELECT 1 FROM settings WHERE name = $1 AND value <> ''),
		coalesce((SELECT error FROM queue WHERE kind = 'listing'), (SELECT value FROM settings WHERE name = $2), '')`,
		cancelledSetting, noteSetting).Scan(&p.Total, &left, &p.Failing, &p.Listing, &p.Cancelled, &p.Error)
	if err != nil {
		return p, err
	}
	p.Running, p.Done = p.Listing || left > 0, p.Total-left
	p.Rate, err = db.ReindexRate(ctx)
	return p, err
}
