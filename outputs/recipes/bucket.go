package recipes

import (
	"context"
	"time"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
)

const (
	// sweepBatch keeps removals from queueing up ahead of content that the next edition waits for.
	sweepBatch = 128
	// withdrawnExpiry is an expiry before any other, so that withdrawn content is swept first.
	withdrawnExpiry = 1
)

// The kinds of the feed's marks.
const (
	// contentKind is keyed by a checksum of either version.
	contentKind queue.Kind = "file:recipes"
	// listKind is keyed by the file of the contributors, or by curationID.key.
	listKind queue.Kind = "file:recipe-lists"
	// indexKind is keyed by an edition's number, so that a replica which hangs on one edition holds up no later one.
	indexKind queue.Kind = "file:recipe-index"
)

func (f *Feed) openSyncers() {
	syncer := func(kind queue.Kind, step func(context.Context, string) (string, error)) *bucket.Syncer {
		return &bucket.Syncer{Env: f.env.Files(), Kind: kind, Bucket: f.env.Public, Walk: &bucket.Walk{Step: step, CaughtUp: f.caughtUp}}
	}
	f.contents = syncer(contentKind, f.walkContents)
	f.contents.Render = f.renderContent
	f.lists = syncer(listKind, f.walkLists)
	f.lists.Render = f.renderList
	f.indexes = syncer(indexKind, f.walkIndex)
	f.indexes.Render = f.renderIndex
	f.indexes.Conditional = true
	f.indexes.Slots = 1
	f.indexes.LongestBackoff = 2 * time.Second
}

// syncers are in the order in which a rebuild's work moves.
func (f *Feed) syncers() []*bucket.Syncer { return []*bucket.Syncer{f.indexes, f.contents, f.lists} }

// markContents asks for the files of some checksums, of about size bytes each, to be written or removed. It skips empty checksums.
func (f *Feed) markContents(tx sqldb.Querier, priority queue.Priority, size int, checksums ...string) {
	for _, checksum := range checksums {
		if checksum != "" {
			f.contents.Mark(tx, checksum, priority, size)
		}
	}
}

// renderContent returns the file of a checksum. It neither writes nor removes withdrawn content, which sweep marks again once the bucket's
// index has lost it. New content is purged too, since the CDN may hold a 404 for it.
func (f *Feed) renderContent(ctx context.Context, mark *queue.Job, memory *budget.Lease) (bucket.Update, error) {
	body, hidden, err := contentOf(f.env.DB.Read(ctx), mark.Key)
	if err != nil || hidden {
		return bucket.Update{}, err
	}
	files := []bucket.File{{Key: contentPrefix + mark.Key, Body: body, CacheControl: contentCaching}}
	return bucket.Update{Files: files, Written: f.purging(files, body == nil)}, memory.Grow(ctx, int64(len(body))-mark.Size)
}

// purging returns a function that queues the purges of some files, or nil without a CDN.
func (f *Feed) purging(files []bucket.File, removed bool) func(sqldb.Querier) error {
	if !f.env.CDN.Enabled() {
		return nil
	}
	return func(tx sqldb.Querier) error {
		for _, file := range files {
			f.env.CDN.Purge(tx, "/"+file.Key, removed)
		}
		return nil
	}
}

// renderList returns the files of the contributors or of a curation. Its purges are hard, since any change to a
// list may have removed something.
func (f *Feed) renderList(ctx context.Context, mark *queue.Job, _ *budget.Lease) (bucket.Update, error) {
	files, err := f.listFiles(f.env.DB.Read(ctx), mark.Key)
	return bucket.Update{Files: files, Written: f.purging(files, true)}, err
}

// listFiles gives the contributors, or a curation's files with the recipes that the bucket's own index has.
func (f *Feed) listFiles(q sqldb.Querier, key string) ([]bucket.File, error) {
	if key == contributorsKey {
		body, err := renderContributors(q)
		return []bucket.File{{Key: key, Body: body, CacheControl: indexCaching}}, err
	}
	state, err := readState(q)
	if err != nil {
		return nil, err
	}
	id := curationAt(key)
	files := make([]bucket.File, len(curationFiles))
	for i, file := range curationFiles {
		body, err := f.renderCuration(q, id, file, state.published)
		if err != nil {
			return nil, err
		}
		files[i] = bucket.File{Key: id.keyOf(file), Body: body, CacheControl: curationCaching}
	}
	return files, nil
}

// sweep starts the grace period of content that the bucket's index no longer lists, and removes content whose grace period is over.
func (f *Feed) sweep(ctx context.Context) (more bool, err error) {
	now := time.Now()
	due, err := hasContentToSweep(f.env.DB.Read(ctx), now)
	if !due {
		return false, err
	}
	files, err := f.env.Queue.Total(ctx, contentKind)
	if err != nil {
		return false, err
	}
	until := now.UnixMilli()
	if files.Count >= sweepBatch {
		until = withdrawnExpiry
	}
	return false, f.env.DB.Write(ctx, func(tx sqldb.Querier) error {
		if err := setExpiry(tx, now.Add(f.grace)); err != nil {
			return err
		}
		contents, err := deleteExpired(tx, until, sweepBatch)
		if err != nil {
			return err
		}
		for _, content := range contents {
			priority := queue.Normal
			if content.fate == withdrawn {
				priority = queue.Urgent
			}
			f.markContents(tx, priority, 0, content.checksum, content.v2)
		}
		return nil
	})
}
