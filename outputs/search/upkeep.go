package search

import (
	"context"
	"sync/atomic"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

// FTS5 writes a new segment whenever a transaction's rows are out of order, so a document on its own costs four times
// as much as one of a sorted batch. While documents pour in, their terms are therefore staged, and indexed together.
const (
	// burstGap is the time between two documents below which they count as pouring in.
	burstGap = 20 * time.Millisecond
	// upkeepRest is the longest that staged terms wait.
	upkeepRest = 200 * time.Millisecond
	// quietAfter is the pause in writes after which the index is tidied.
	quietAfter = time.Second
	// A batch keeps the processor from the database for some tens of milliseconds.
	batchDocuments, batchBytes = 400, 2 << 20
)

// upkeep is what one replica knows of its own writes.
type upkeep struct {
	// lastWrite is in nanoseconds since 1970, and untidy is set until the index has been tidied since.
	lastWrite atomic.Int64
	untidy    atomic.Bool
	// restUntil is the earliest time for the next erasure. Only erase uses it.
	restUntil time.Time
}

// noteWrite reports whether documents are pouring in.
func (u *upkeep) noteWrite() (burst bool) {
	now := time.Now().UnixNano()
	u.untidy.Store(true)
	return now-u.lastWrite.Swap(now) < int64(burstGap)
}

// keepUp indexes staged terms. When writes pause, it merges the index's parts, each of which slows every search.
func (x *Index) keepUp(ctx context.Context) (more bool, err error) {
	last, full, err := nextBatch(x.db.Read(ctx), batchDocuments, batchBytes)
	if err != nil {
		return false, err
	} else if last != 0 {
		return full, x.db.WriteMany(ctx, func(tx sqldb.Querier) error { return x.indexStaged(tx, last) })
	}
	quiet := time.Since(time.Unix(0, x.upkeep.lastWrite.Load())) > quietAfter
	if !quiet || !x.upkeep.untidy.Swap(false) {
		return false, nil
	}
	more, err = x.merge(ctx, false)
	if more {
		x.upkeep.untidy.Store(true)
	}
	return more, err
}

func (x *Index) indexStaged(tx sqldb.Querier, last int64) error {
	batch, err := takeStaged(tx, last)
	if err != nil {
		return err
	}
	ids := make([]model.UUID, len(batch))
	for i, staged := range batch {
		ids[i] = staged.id
		if !staged.replaces {
			continue
		}
		if err := deleteTerms(tx, staged.position); err != nil {
			return err
		}
	}
	for _, staged := range batch {
		if err := x.insertTerms(tx, staged.position, staged.terms); err != nil {
			return err
		}
	}
	queueChanges(tx, queue.Normal, ids...)
	return nil
}

// eraseKind takes the words of removed documents out of SQLite's files. There is one such job at most.
const eraseKind queue.Kind = "search-erase"

const (
	// eraseDelay lets removals that come together share one pass.
	eraseDelay = time.Second
	// After a pass that takes longer than quickErasure, the next waits restFactor times as long.
	quickErasure = 2 * time.Second
	restFactor   = 50
)

func queueErasure(tx sqldb.Querier) {
	tx.Defer(queue.Add(queue.Job{Kind: eraseKind, Priority: queue.Routine, Due: time.Now().Add(eraseDelay)})...)
}

// mergeToEnd takes merge steps until there are no more. whole applies to the first step, which starts the merge.
func (x *Index) mergeToEnd(ctx context.Context, whole bool) error {
	for {
		more, err := x.merge(ctx, whole)
		if err != nil || !more {
			return err
		}
		whole = false
	}
}

// erase rewrites the whole index, in short turns with other work. FTS5 only marks a row as deleted, and keeps the words
// of each of its revisions until their segments are merged. Its secure-delete option needs the text, which is not kept.
func (x *Index) erase(ctx context.Context, job *queue.Job) error {
	start := time.Now()
	if x.db.Postgres() { // The job has come with a backup.
		return nil
	} else if start.Before(x.upkeep.restUntil) {
		job.Again(x.upkeep.restUntil, queue.Routine)
		return nil
	}
	// Any merge that is under way is finished first, since FTS5 would otherwise continue it in place of the whole merge.
	if err := x.mergeToEnd(ctx, false); err != nil {
		return err
	}
	if err := x.mergeToEnd(ctx, true); err != nil {
		return err
	}
	err := x.db.Scrub(ctx)
	took := time.Since(start)
	if took > quickErasure {
		x.upkeep.restUntil = time.Now().Add(restFactor * took)
	}
	return err
}
