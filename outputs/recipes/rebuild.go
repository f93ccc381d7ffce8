package recipes

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/internal/web"
)

// rebuildPatience is how long the caller waits. What has been queued by then still gets done.
const rebuildPatience = 20 * time.Second

// rebuild works out every entry again, and mends the bucket.
func (f *Feed) rebuild(w http.ResponseWriter, r *http.Request) error {
	if err := f.markDifferences(r.Context()); err != nil {
		return web.Errorf(http.StatusServiceUnavailable, "the bucket cannot be compared with the database: %v", err)
	}
	ctx, cancel := context.WithTimeout(r.Context(), rebuildPatience)
	defer cancel()
	err := f.env.DB.Write(ctx, func(tx sqldb.Querier) error {
		if err := setUploaded(tx, 0); err != nil {
			return err
		}
		return queueChange(tx, everyRecipe)
	})
	if err != nil {
		return err
	}
	if f.env.Queue.Await(ctx, changeKind, "") != nil || !f.awaitUpload(ctx) {
		return web.Errorf(http.StatusServiceUnavailable, "the rebuild is queued, but has not reached the bucket within %v; /admin/status shows its backlog", rebuildPatience)
	}
	return web.NoContent(w, nil)
}

// awaitUpload reports whether the bucket got the edition that is current now before ctx ended.
func (f *Feed) awaitUpload(ctx context.Context) bool {
	var wanted int64
	for wait.Sleep(ctx, queue.Poll) {
		state, err := readState(f.env.DB.Read(ctx))
		wanted = cmp.Or(wanted, state.edition)
		if err == nil && state.uploaded >= wanted {
			return true
		}
	}
	return false
}

// markDifferences marks content that the bucket lacks, and files that are no recipe's.
func (f *Feed) markDifferences(ctx context.Context) error {
	keys, err := bucket.Keys(ctx, f.env.Public, contentPrefix)
	if err != nil {
		return err
	}
	checksums, err := allChecksums(f.env.DB.Read(ctx))
	if err != nil {
		return err
	}
	differs := map[string]bool{}
	for _, key := range keys {
		differs[strings.TrimPrefix(key, contentPrefix)] = true
	}
	for _, checksum := range checksums {
		differs[checksum] = !differs[checksum]
	}
	maps.DeleteFunc(differs, func(_ string, differs bool) bool { return !differs })
	for batch := range slices.Chunk(slices.Sorted(maps.Keys(differs)), sweepBatch) {
		if err := f.env.DB.Write(ctx, func(tx sqldb.Querier) error { return f.markContents(tx, batch) }); err != nil {
			return err
		}
	}
	return nil
}
