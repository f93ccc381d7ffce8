package recipes

import (
	"context"
	"time"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
)

const (
	// sweepBatch keeps removals from queueing up ahead of content that the next edition waits for.
	sweepBatch = 128
	// withdrawnExpiry is before any other, so withdrawn content is swept first.
	withdrawnExpiry = 1
)

// markContents asks for the files of some checksums, of about size bytes each, to be written or removed. It passes over "".
func (f *Feed) markContents(tx sqldb.Querier, priority queue.Priority, size int, checksums ...string) error {
	for _, checksum := range checksums {
		if checksum == "" {
			continue
		}
		if err := f.contents.Mark(tx, checksum, priority, size); err != nil {
			return err
		}
	}
	return nil
}

func renderContent(q sqldb.Querier, checksum string) ([]bucket.File, error) {
	body, err := contentOf(q, checksum)
	return []bucket.File{{Key: contentPrefix + checksum, Body: body, CacheControl: contentCaching}}, err
}

// purgeContent also purges new content, for which the CDN may hold a 404.
func (f *Feed) purgeContent(tx sqldb.Querier, checksum string, removed bool) error {
	return f.env.CDN.Purge(tx, "/"+contentPrefix+checksum, removed)
}

// renderList gives the contributors, or a curation's files with the recipes that the bucket's own index has.
func (f *Feed) renderList(q sqldb.Querier, key string) ([]bucket.File, error) {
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

// purgeList is always hard, since any change to a list may have taken something out.
func (f *Feed) purgeList(tx sqldb.Querier, key string, _ bool) error {
	if err := f.env.CDN.Purge(tx, "/"+key, true); err != nil || key == contributorsKey {
		return err
	}
	return f.env.CDN.Purge(tx, "/"+curationAt(key).keyOf(v1Curation), true)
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
		contents, err := deleteExpired(tx, until, sweepBatch)
		for i := 0; i < len(contents) && err == nil; i++ {
			priority := queue.Normal
			if contents[i].fate == withdrawn {
				priority = queue.Urgent
			}
			err = f.markContents(tx, priority, 0, contents[i].checksum, contents[i].v2)
		}
		return err
	})
}
