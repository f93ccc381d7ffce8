package recipes

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"gocloud.dev/blob"
	"golang.org/x/sync/errgroup"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/wait"
)

const (
	// clockMargin covers a file system's clock, which runs a tick behind the process's.
	clockMargin = 20 * time.Millisecond
	// removalPatience is how long a removal waits for other recipes' content, before it goes to the bucket by itself.
	removalPatience = 150 * time.Millisecond
)

// bucketIndex is what the bucket had of each view at one time.
type bucketIndex [len(views)]*blob.Attributes

// nextSecond is when the files may be replaced. Whoever serves the bucket takes Last-Modified from them.
func (b bucketIndex) nextSecond() (next time.Time) {
	for _, file := range b {
		if file.ModTime.After(next) {
			next = file.ModTime
		}
	}
	return next.Truncate(time.Second).Add(time.Second)
}

func (f *Feed) statIndex(ctx context.Context) (files bucketIndex, err error) {
	group, ctx := errgroup.WithContext(ctx)
	for i, v := range views {
		group.Go(func() (err error) {
			files[i], err = bucket.Stat(ctx, f.env.Public, v.key)
			return err
		})
	}
	err = group.Wait()
	return files, err
}

// upload puts the current edition into the bucket. The files' ETags are read before the edition, and the writes depend
// on them, so a replica that is late cannot replace a newer index.
func (f *Feed) upload(ctx context.Context) (more bool, err error) {
	state, err := readState(f.env.DB.Read(ctx))
	if err != nil || state.bucketHas(state.edition) {
		return false, err
	}
	before, err := f.statIndex(ctx)
	if err != nil {
		return false, err
	}
	wait.Sleep(ctx, min(time.Until(before.nextSecond()), time.Second)+clockMargin)
	index, err := f.index.current(ctx)
	if err != nil {
		return false, err
	}
	defer index.release()
	ready, err := f.awaitContent(ctx, index)
	if err != nil {
		return false, fmt.Errorf("waiting for its content to be written: %w", err)
	}
	if ready {
		err = f.publish(ctx, index, before)
	} else {
		err = f.prune(ctx, before)
	}
	if errors.Is(err, errSameSecond) {
		wait.Sleep(ctx, time.Second)
		return true, nil
	} else if errors.Is(err, bucket.ErrReplaced) {
		return false, nil
	}
	return false, err
}

// awaitContent reports whether the bucket has come to hold all that an edition lists. It gives up when a removal is waiting.
func (f *Feed) awaitContent(ctx context.Context, index *rendered) (bool, error) {
	if index.partial {
		return false, nil
	}
	waiting, giveUp := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer giveUp()
	watcher.Go(func() {
		for wait.Sleep(waiting, removalPatience) {
			overdue, _ := hasWithdrawnInIndex(f.env.DB.Read(waiting)) // Await reports a database that is away.
			if overdue {
				giveUp()
			}
		}
	})
	err := f.contents.Await(waiting, "")
	if err != nil && waiting.Err() != nil {
		return false, ctx.Err()
	}
	return err == nil, err
}

func (f *Feed) publish(ctx context.Context, index *rendered, before bucketIndex) error {
	state, err := readState(f.env.DB.Read(ctx))
	if err != nil || state.bucketHas(index.edition) {
		return err
	}
	err = f.replaceIndex(ctx, before, func(ctx context.Context, view int) error {
		return f.replaceView(ctx, view, index.plain[view].spool, before)
	})
	if err != nil {
		return err
	}
	return f.env.DB.WriteMany(ctx, func(tx sqldb.Querier) error {
		if err := setPublished(tx, index.edition); err != nil {
			return err
		}
		curations, err := takeWaitingCurations(tx, index.edition)
		if err != nil {
			return err
		}
		if err := f.markCurations(tx, queue.Normal, curations...); err != nil {
			return err
		}
		if state.published == 0 { // The file is there from the start, also with nobody in it.
			if err := f.lists.Mark(tx, contributorsKey, queue.Normal, 0); err != nil {
				return err
			}
		}
		return f.purgeIndex(tx, state.removal > state.published)
	})
}

// errSameSecond means that the bucket's clock is behind ours, so that the files must be written again.
var errSameSecond = errors.New("the index has kept its Last-Modified")

// replaceIndex writes each view, once the bucket's curations have lost the recipes that are about to leave it.
// Of replicas that do so at the same time, all but one fail at the first file.
func (f *Feed) replaceIndex(ctx context.Context, before bucketIndex, write func(ctx context.Context, view int) error) error {
	if err := f.awaitLists(ctx); err != nil {
		return err
	}
	if err := write(ctx, 0); err != nil {
		return err
	}
	var others errgroup.Group
	for view := 1; view < len(views); view++ {
		others.Go(func() error { return write(ctx, view) })
	}
	if err := others.Wait(); err != nil {
		return err
	}
	after, err := f.statIndex(ctx)
	if err != nil {
		return err
	}
	for view, file := range after {
		if file.ETag != before[view].ETag && file.ModTime.Unix() <= before[view].ModTime.Unix() {
			return errSameSecond
		}
	}
	return nil
}

func (f *Feed) replaceView(ctx context.Context, view int, body *spool, before bucketIndex) error {
	file := bucket.File{Key: views[view].key, Stream: body.reader(), CacheControl: indexCaching}
	return bucket.Replace(ctx, f.env.Public, file, before[view].ETag)
}

func (f *Feed) awaitLists(ctx context.Context) error {
	for {
		marked, err := f.env.Queue.Any(ctx, f.lists.Kind())
		if !marked {
			return err
		}
		wait.Sleep(ctx, queue.Poll/4)
	}
}

func (f *Feed) purgeIndex(tx sqldb.Querier, removed bool) error {
	for _, v := range views {
		if err := f.env.CDN.Purge(tx, "/"+v.key, removed); err != nil {
			return err
		}
	}
	return nil
}
