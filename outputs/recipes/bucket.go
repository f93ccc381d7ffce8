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
	// withdrawnExpiry is before any other, so withdrawn content is swept first.
	withdrawnExpiry = 1
)

// markContents asks for some content's files to be written or removed.
func (f *Feed) markContents(tx sqldb.Querier, checksums []string) error {
	for _, checksum := range checksums {
		if err := f.contents.Mark(tx, checksum, queue.Normal, 0); err != nil {
			return err
		}
	}
	return nil
}

func renderContent(q sqldb.Querier, checksum string) ([]bucket.File, error) {
	body, _, err := contentOf(q, checksum)
	return []bucket.File{{Key: contentPrefix + checksum, Body: body, CacheControl: contentCaching}}, err
}

// purgeContent also purges new content, for which the CDN may hold a 404.
func (f *Feed) purgeContent(tx sqldb.Querier, checksum string, removed bool) error {
	return f.env.CDN.Purge(tx, "/"+contentPrefix+checksum, removed)
}

// upload puts the current edition into the bucket. The file's ETag is read before the edition, and the write depends
// on it, so a replica that is late cannot replace a newer index.
func (f *Feed) upload(ctx context.Context) (more bool, err error) {
	state, err := readState(f.env.DB.Read(ctx))
	if err != nil || state.uploaded >= state.edition {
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
	state, err = readState(f.env.DB.Read(ctx))
	if err != nil || state.uploaded >= index.edition {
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
	return false, f.env.DB.Write(ctx, func(tx sqldb.Querier) error {
		if err := setUploaded(tx, index.edition); err != nil {
			return err
		}
		return f.env.CDN.Purge(tx, "/"+indexKey, state.removal > state.uploaded)
	})
}

// sweep starts the grace period of content that the bucket's index no longer lists, and removes what has had it.
func (f *Feed) sweep(ctx context.Context) (more bool, err error) {
	now := time.Now()
	due, err := hasContentToSweep(f.env.DB.Read(ctx), now)
	if !due {
		return false, err
	}
	files, err := f.env.Queue.Total(ctx, f.contents.Kind())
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
		checksums, err := deleteExpired(tx, until, sweepBatch)
		if err != nil {
			return err
		}
		return f.markContents(tx, checksums)
	})
}
