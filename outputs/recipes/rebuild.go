package recipes

import (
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
	var lastChange, edition int64
	err := f.env.DB.Write(ctx, func(q sqldb.Querier) error {
		if _, err := q.Exec(`UPDATE recipe_index SET uploaded = 0`); err != nil {
			return err
		}
		if _, err := q.Exec(`INSERT INTO recipe_changes (uid) SELECT uid FROM recipe_claims UNION SELECT uid FROM recipe_entries`); err != nil {
			return err
		}
		_, err := q.Row(`SELECT coalesce(max(id), 0) FROM recipe_changes`).Scan(&lastChange)
		return err
	})
	if err != nil {
		return err
	}
	if !f.await(ctx, &edition, `SELECT edition FROM recipe_index WHERE edition > 0 AND NOT EXISTS (SELECT 1 FROM recipe_changes WHERE id <= $1)`, lastChange) ||
		!f.await(ctx, new(int64), `SELECT uploaded FROM recipe_index WHERE uploaded >= $1`, edition) {
		return web.Errorf(http.StatusServiceUnavailable, "the rebuild is queued, but has not reached the bucket within %v; /admin/status shows its backlog", rebuildPatience)
	}
	return web.NoContent(w, nil)
}

// await reports whether a query gave a row before ctx ended.
func (f *Feed) await(ctx context.Context, into *int64, query string, arg int64) bool {
	for wait.Sleep(ctx, 50*time.Millisecond) {
		if found, err := f.env.DB.Read(ctx).Row(query, arg).Scan(into); found && err == nil {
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
	known, err := sqldb.All(f.env.DB.Read(ctx), sqldb.Column[string], `SELECT checksum FROM recipe_contents`)
	if err != nil {
		return err
	}
	differs := map[string]bool{}
	for _, key := range keys {
		differs[strings.TrimPrefix(key, contentPrefix)] = true
	}
	for _, checksum := range known {
		if differs[checksum] = !differs[checksum]; !differs[checksum] {
			delete(differs, checksum)
		}
	}
	for batch := range slices.Chunk(slices.Sorted(maps.Keys(differs)), sweepBatch) {
		err := f.env.DB.Write(ctx, func(q sqldb.Querier) (err error) {
			for i := 0; i < len(batch) && err == nil; i++ {
				err = f.contents.Mark(q, batch[i], queue.Normal, 0)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
