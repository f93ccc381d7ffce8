package store

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

const (
	rateSetting      = "reindex_rate"
	noteSetting      = "reindex_note"
	cancelledSetting = "reindex_cancelled"
)

// ErrCancelled means that the pass that a listing belongs to is over.
var ErrCancelled = errors.New("the pass was cancelled or started again")

// Selection says which of a reindex's documents are sent, and where to. It travels as its jobs' cause.
type Selection struct {
	// Since and Until bound the time of publication, inclusively. Each may be zero.
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
	Type  string    `json:"type,omitempty"`
	// Combined sends to the combined topic in place of the forced one.
	Combined bool `json:"combined,omitzero"`
}

// SelectionOf decodes the Selection in a job's Cause. An empty Cause is the zero Selection.
func SelectionOf(job *queue.Job) (selection Selection, err error) {
	if job.Cause != "" {
		err = json.Unmarshal([]byte(job.Cause), &selection)
	}
	return selection, err
}

func (s Selection) cause() string {
	if s == (Selection{}) {
		return ""
	}
	return encode(s)
}

// Filters reports whether the selection leaves any document out.
func (s Selection) Filters() bool { return !s.Since.IsZero() || !s.Until.IsZero() || s.Type != "" }

// Has reports whether the selection includes a document.
func (s Selection) Has(contentType string, published time.Time) bool {
	earlyEnough := s.Until.IsZero() || !published.IsZero() && !published.After(s.Until)
	inTime := !published.Before(s.Since) && earlyEnough
	return inTime && (s.Type == "" || strings.EqualFold(s.Type, contentType))
}

// Progress is how far the current or last reindex has come.
type Progress struct {
	Running bool `json:"running"`
	// Listing is set while Total is still growing.
	Listing   bool `json:"listing"`
	Cancelled bool `json:"cancelled"`
	Total     int  `json:"total"`
	// Done is the sum of Sent and Skipped. Dropped counts the documents that were still queued when the reindex was cancelled.
	Done    int `json:"done"`
	Sent    int `json:"sent"`
	Skipped int `json:"skipped"`
	Dropped int `json:"dropped"`
	// Held counts the Skipped documents whose change the brake has not released.
	Held int `json:"held"`
	// Unselected counts the documents that the filters have left out. They are not in Total.
	Unselected int `json:"unselected"`
	// Failing counts the documents that are being retried.
	Failing int `json:"failing"`
	// Unreadable counts the lines of the document store's list that name no document.
	Unreadable int `json:"unreadable"`
	// Listed counts the other lines.
	Listed int `json:"listed"`
	Rate   int `json:"rate"`
	// Error says why the document store's list has not been read.
	Error string `json:"error,omitempty"`
}

// StartReindex queues documents, or the listing of all where ids is nil, to be sent at a rate. It joins a reindex that is running.
func (s *Store) StartReindex(ctx context.Context, ids []model.UUID, selection Selection, rate int, transactionID string) error {
	err := s.db.WriteMany(ctx, func(q sqldb.Querier) error {
		if _, err := q.Exec(forgetReindexed, ids == nil); err != nil {
			return err
		}
		return errors.Join(resetTallies(q, Reindex), set(q, rateSetting, strconv.Itoa(rate)), set(q, noteSetting, ""),
			set(q, cancelledSetting, ""))
	})
	if err != nil {
		return err
	}
	listing := queue.Job{Kind: ListForReindex, Key: Singleton, Cause: selection.cause(), TransactionID: transactionID}
	if ids == nil {
		return s.Add(ctx, listing)
	}
	for page := range slices.Chunk(ids, PageSize) {
		if err := s.db.Commit(ctx, reindexing(page, &listing, queue.Always)...); err != nil {
			return err
		}
	}
	return nil
}

func reindexing(ids []model.UUID, listing *queue.Job, condition queue.Condition) (statements []sqldb.Statement) {
	for _, id := range ids {
		job := queue.Job{Kind: Reindex, Key: string(id), Cause: listing.Cause, TransactionID: listing.TransactionID}
		statements = append(statements, condition.Add(listing.Holder(), job)...)
		statements = append(statements, sqldb.Statement{Key: job.Key, Query: addReindexed, Args: []any{job.Key}})
	}
	return statements
}

// QueueReindexes queues the documents of a page that this reindex has not queued before.
func (s *Store) QueueReindexes(ctx context.Context, listing *queue.Job, page []model.UUID) error {
	return s.whileListing(ctx, listing, reindexing(page, listing, ifListingAndNew))
}

// whileListing commits a page's statements while it locks the listing's job, so that a cancel comes wholly before the page or wholly after.
// It returns ErrCancelled if the job has gone.
func (s *Store) whileListing(ctx context.Context, listing *queue.Job, page []sqldb.Statement) error {
	hold := listing.Hold()
	if err := s.db.Commit(ctx, append([]sqldb.Statement{hold}, page...)...); err != nil {
		return err
	}
	if *hold.Changed == 0 {
		return ErrCancelled
	}
	return nil
}

// ReindexOutcome is what became of one document of a reindex. The values are stored.
type ReindexOutcome string

// The outcomes. A document that was dropped by a cancel still gets one of these if its look could no longer be stopped.
const (
	ReindexSent    ReindexOutcome = "sent"
	ReindexSkipped ReindexOutcome = "skipped"
	ReindexHeld    ReindexOutcome = "held"
	// ReindexUnselected takes the document out of the count, since the selection leaves it out.
	ReindexUnselected ReindexOutcome = "unselected"
)

// NoteReindexed stores a document's outcome.
func (s *Store) NoteReindexed(ctx context.Context, id model.UUID, outcome ReindexOutcome) error {
	return s.exec(ctx, string(id), noteReindexed, string(id), string(outcome))
}

// NoteHeldSent counts a document of the reindex as sent, now that the brake has let its change through.
func (s *Store) NoteHeldSent(ctx context.Context, id model.UUID) error {
	return s.exec(ctx, string(id), noteHeldSent, string(id))
}

// NoteReindex leaves a reason why the reindex is incomplete, for Progress.
func (s *Store) NoteReindex(ctx context.Context, note string) error {
	return s.exec(ctx, Singleton, setSetting, noteSetting, note)
}

// CancelReindex drops what has not been sent. The harmful changes that the reindex has found no longer go by themselves.
func (s *Store) CancelReindex(ctx context.Context) error {
	return s.db.WriteMany(ctx, func(q sqldb.Querier) error {
		listings, err := queue.Drop(q, ListForReindex)
		if err != nil {
			return err
		}
		if _, err := q.Exec(noteDropped); err != nil {
			return err
		}
		if err := cancelHolds(q, Reindex); err != nil {
			return err
		}
		documents, err := queue.Drop(q, Reindex)
		if err != nil || listings+documents == 0 {
			return err
		}
		return set(q, cancelledSetting, "true")
	})
}

// ReindexRate returns the reindex's rate in documents a second, for all replicas together. It is 0 before the first reindex.
func (s *Store) ReindexRate(ctx context.Context) (int, error) {
	return decoded[int](s.db.Read(ctx), rateSetting)
}

// ReindexProgress returns the progress of the current or last reindex. One statement counts everything, so the figures agree.
func (s *Store) ReindexProgress(ctx context.Context) (p Progress, err error) {
	var left int
	_, err = s.db.Read(ctx).Row(reindexProgress, cancelledSetting, noteSetting, tallyName(Reindex, Unreadable), tallyName(Reindex, Listed)).
		Scan(&p.Total, &p.Skipped, &p.Held, &p.Dropped, &p.Unselected, &left, &p.Failing,
			&p.Listing, &p.Cancelled, &p.Error, &p.Unreadable, &p.Listed)
	if err != nil {
		return p, err
	}
	p.Running = p.Listing || left > 0
	p.Sent = max(p.Total-left-p.Skipped-p.Dropped, 0)
	p.Done = p.Sent + p.Skipped
	p.Rate, err = s.ReindexRate(ctx)
	return p, err
}
