package recipes

import (
	"cmp"
	"context"
	"errors"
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

// rebuildTimeout is how long the caller waits. What has been queued by then still gets done.
const rebuildTimeout = 20 * time.Second

// rebuild works out every entry again, and mends the bucket.
func (f *Feed) rebuild(w http.ResponseWriter, r *http.Request) error {
	if err := f.markDifferences(r.Context()); err != nil {
		return web.Errorf(http.StatusServiceUnavailable, "the bucket cannot be compared with the database: %v", err)
	}
	ctx, cancel := context.WithTimeout(r.Context(), rebuildTimeout)
	defer cancel()
	err := f.env.DB.Write(ctx, func(tx sqldb.Querier) error {
		if err := forgetUpload(tx); err != nil {
			return err
		}
		curations, err := curationsSince(tx, "")
		if err != nil {
			return err
		}
		return errors.Join(f.markCurations(tx, queue.Normal, curations...), f.lists.Mark(tx, contributorsKey, queue.Normal, 0), queueChange(tx,
			everyRecipe, queue.Normal))
	})
	if err != nil {
		return err
	}
	if f.env.Queue.Await(ctx, changeKind, "") != nil || !f.awaitUpload(ctx) {
		return web.Errorf(http.StatusServiceUnavailable,
			"the rebuild is queued, but has not reached the bucket within %v; /admin/status shows its backlog", rebuildTimeout)
	}
	return web.NoContent(w, nil)
}

// awaitUpload reports whether the bucket got the edition that is current now before ctx ended.
func (f *Feed) awaitUpload(ctx context.Context) bool {
	var wanted int64
	for wait.Sleep(ctx, queue.Poll) {
		state, err := readState(f.env.DB.Read(ctx))
		wanted = cmp.Or(wanted, state.edition)
		if err == nil && state.bucketHas(wanted) {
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
	slices.Sort(keys)
	known := make([]bool, len(keys))
	var differing []string
	err = eachChecksum(f.env.DB.Read(ctx), func(checksum string) {
		i, found := slices.BinarySearch(keys, contentPrefix+checksum)
		if found {
			known[i] = true
		} else {
			differing = append(differing, checksum)
		}
	})
	if err != nil {
		return err
	}
	for i, key := range keys {
		if !known[i] {
			differing = append(differing, strings.TrimPrefix(key, contentPrefix))
		}
	}
	slices.Sort(differing)
	for batch := range slices.Chunk(differing, sweepBatch) {
		if err := f.env.DB.Write(ctx, func(tx sqldb.Querier) error { return f.markContents(tx, queue.Normal, 0, batch...) }); err != nil {
			return err
		}
	}
	return nil
}
