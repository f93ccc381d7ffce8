package recipes

import (
	"context"
	"errors"
	"fmt"
	"time"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/wait"
)

const (
	// sweepBatch keeps removals from queueing up ahead of content that the next edition waits for.
	sweepBatch = 128
	// clockMargin covers a file system's clock, which runs a tick behind the process's.
	clockMargin = 20 * time.Millisecond
)

func (f *Feed) markContent(q sqldb.Querier, checksum string, size int) error {
	return f.contents.Mark(q, checksum, queue.Normal, size)
}

func renderContent(q sqldb.Querier, checksum string) ([]bucket.File, error) {
	file := bucket.File{Key: contentPrefix + checksum, CacheControl: contentCaching}
	_, err := q.Row(`SELECT body FROM recipe_contents WHERE checksum = $1`, checksum).Scan(&file.Body)
	return []bucket.File{file}, err
}

// purgeContent also purges new content, for which the CDN may hold a 404.
func (f *Feed) purgeContent(q sqldb.Querier, checksum string, removed bool) error {
	return f.env.CDN.Purge(q, "/"+contentPrefix+checksum, removed)
}

// upload puts the current edition into the bucket. The file's ETag is read before the edition, and the write depends
// on it, so a replica that is late cannot replace a newer index.
func (f *Feed) upload(ctx context.Context) (more bool, err error) {
	var uploaded int64
	behind := func() (bool, error) {
		return f.env.DB.Read(ctx).Row(`SELECT uploaded FROM recipe_index WHERE uploaded < edition`).Scan(&uploaded)
	}
	if due, err := behind(); !due {
		return false, err
	}
	before, err := bucket.Stat(ctx, f.env.Public, indexKey)
	if err != nil {
		return false, err
	}
	// Whoever serves the bucket takes Last-Modified from the file, so the new one must be written in a later second.
	nextSecond := before.ModTime.Truncate(time.Second).Add(time.Second)
	wait.Sleep(ctx, min(time.Until(nextSecond), time.Second)+clockMargin)
	index, err := f.index.current(ctx)
	if err != nil {
		return false, err
	}
	if err := f.contents.Await(ctx, ""); err != nil {
		return false, fmt.Errorf("waiting for its content to be written: %w", err)
	}
	if due, err := behind(); !due || uploaded >= index.edition {
		return false, err
	}
	err = bucket.Replace(ctx, f.env.Public, bucket.File{Key: indexKey, Body: index.Body, CacheControl: indexCaching}, before.ETag)
	if errors.Is(err, bucket.ErrReplaced) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	after, err := bucket.Stat(ctx, f.env.Public, indexKey)
	if err != nil {
		return false, err
	} else if after.ModTime.Before(nextSecond) {
		wait.Sleep(ctx, time.Second) // The bucket's clock is behind ours, so the file is written again.
		return true, nil
	}
	return false, f.env.DB.Write(ctx, func(q sqldb.Querier) error {
		var removal int64
		if _, err := q.Row(`UPDATE recipe_index SET uploaded = $1 RETURNING removal`, index.edition).Scan(&removal); err != nil {
			return err
		}
		return f.env.CDN.Purge(q, "/"+indexKey, removal > uploaded)
	})
}

// sweep starts the grace period of content that the bucket's index no longer lists, and removes what has had it.
func (f *Feed) sweep(ctx context.Context) (more bool, err error) {
	const unlisted = `fate > 0 AND expires = 0 AND unlisted > 0 AND unlisted <= (SELECT uploaded FROM recipe_index)`
	now := time.Now()
	due, err := f.env.DB.Read(ctx).Row(`SELECT 1 WHERE EXISTS (SELECT 1 FROM recipe_contents WHERE `+unlisted+`)
		OR EXISTS (SELECT 1 FROM recipe_contents WHERE expires > 0 AND expires <= $1)`, now.UnixMilli()).Scan(new(int))
	if !due {
		return false, err
	}
	queued, err := f.env.Queue.Total(ctx, f.contents.Kind())
	if err != nil {
		return false, err
	}
	const atOnce = 1 // The earliest expiry, which puts withdrawn content first, and ahead of any backlog.
	until := now.UnixMilli()
	if queued.Count >= sweepBatch {
		until = atOnce
	}
	return false, f.env.DB.Write(ctx, func(q sqldb.Querier) error {
		_, err := q.Exec(`UPDATE recipe_contents SET expires = CASE fate WHEN $1 THEN CAST($2 AS BIGINT) ELSE $3 END WHERE `+unlisted,
			int(withdrawn), atOnce, now.Add(f.grace).UnixMilli())
		if err != nil {
			return err
		}
		expired, err := sqldb.All(q, sqldb.Column[string], `DELETE FROM recipe_contents WHERE expires > 0 AND expires <= $1 AND checksum IN (
			SELECT checksum FROM recipe_contents WHERE expires > 0 AND expires <= $1 ORDER BY expires LIMIT $2) RETURNING checksum`, until, sweepBatch)
		for i := 0; i < len(expired) && err == nil; i++ {
			err = f.markContent(q, expired[i], 0)
		}
		return err
	})
}
