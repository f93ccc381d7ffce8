package recipes

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/wait"
)

const (
	// clockMargin covers a file system's clock, which runs a tick behind the process's.
	clockMargin = 20 * time.Millisecond
	// removalTimeout is how long a removal waits for other recipes' content, before it goes to the bucket by itself.
	removalTimeout = 150 * time.Millisecond
)

// bucketIndex is what the bucket had of each view at one time.
type bucketIndex [len(views)]bucket.Info

// nextSecond returns when the files may be replaced. Whoever serves the bucket takes Last-Modified from them, which has whole seconds.
func (b bucketIndex) nextSecond() (next time.Time) {
	for _, file := range b {
		if file.Modified.After(next) {
			next = file.Modified
		}
	}
	return next.Truncate(time.Second).Add(time.Second)
}

func (f *Feed) statIndex(ctx context.Context) (files bucketIndex, err error) {
	group, ctx := errgroup.WithContext(ctx)
	for i, v := range views {
		group.Go(func() (err error) {
			files[i], err = f.env.Public.Stat(ctx, v.key)
			return err
		})
	}
	err = group.Wait()
	return files, err
}

func (f *Feed) markEdition(tx sqldb.Querier, edition int64) {
	f.indexes.Mark(tx, strconv.FormatInt(edition, 10), queue.Normal, 0)
}

// renderIndex gives the current edition, once the bucket has its content. The files' ETags are read before the edition,
// and the writes depend on them, so a replica that is late cannot replace a newer index.
func (f *Feed) renderIndex(ctx context.Context, mark *queue.Job, _ *budget.Lease) (bucket.Update, error) {
	state, err := readState(f.env.DB.Read(ctx))
	hasLaterMark := mark.Key != strconv.FormatInt(state.edition, 10)
	if err != nil || hasLaterMark || state.bucketHas(state.edition) {
		return bucket.Update{}, err
	}
	before, err := f.statIndex(ctx)
	if err != nil {
		return bucket.Update{}, err
	}
	wait.Sleep(ctx, min(time.Until(before.nextSecond()), time.Second)+clockMargin)
	index, err := f.index.current(ctx)
	if err != nil {
		return bucket.Update{}, err
	}
	defer index.release()
	ready, err := f.awaitContent(ctx, index)
	if err != nil {
		return bucket.Update{}, fmt.Errorf("waiting for the index's content to be written: %w", err)
	}
	if !ready {
		return f.prune(ctx, mark, before)
	}
	return f.publish(ctx, index, before)
}

// awaitContent waits until the bucket holds all the content that an edition lists. It gives up, and reports
// false, when a removal is waiting.
func (f *Feed) awaitContent(ctx context.Context, index *rendered) (bool, error) {
	if index.partial {
		return false, nil
	}
	waiting, giveUp := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer giveUp()
	watcher.Go(func() {
		for wait.Sleep(waiting, removalTimeout) {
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

// publish gives an edition's files, once the bucket's curations have lost the recipes that are about to leave the index.
func (f *Feed) publish(ctx context.Context, index *rendered, before bucketIndex) (bucket.Update, error) {
	state, err := readState(f.env.DB.Read(ctx))
	if err != nil || state.bucketHas(index.edition) {
		return bucket.Update{}, err
	}
	if err := f.awaitLists(ctx); err != nil {
		return bucket.Update{}, err
	}
	var bodies indexBodies
	for view := range views {
		bodies[view] = index.plain[view].spool
	}
	update := f.replacing(before, bodies)
	update.Written = func(tx sqldb.Querier) error { return f.notePublished(tx, state, index.edition) }
	index.users.Add(1)
	update.Ended = func(error) { index.release() }
	return update, nil
}

// notePublished records that the bucket has an edition, and queues what waited for that. before is the state from before the write.
func (f *Feed) notePublished(tx sqldb.Querier, before indexState, edition int64) error {
	if err := setPublished(tx, edition); err != nil {
		return err
	}
	curations, err := takeWaitingCurations(tx, edition)
	if err != nil {
		return err
	}
	f.markCurations(tx, queue.Normal, curations...)
	if before.published == 0 { // The file is there from the start, also with nobody in it.
		f.lists.Mark(tx, contributorsKey, queue.Normal, 0)
	}
	f.purgeIndex(tx, before.removal > before.published)
	return nil
}

// errSameSecond means that the bucket's clock is behind ours, so that the files must be written again.
var errSameSecond = errors.New("the index has kept its Last-Modified")

// indexBodies has a body for each view, or nil for a view that is to stay as it is.
type indexBodies [len(views)]*spool

func (b indexBodies) close() {
	for _, body := range b {
		body.close()
	}
}

// replacing returns the update that replaces the index's files. If several replicas make one at once, all but one fail at the first file.
func (f *Feed) replacing(before bucketIndex, bodies indexBodies) bucket.Update {
	update := bucket.Update{Confirm: func(ctx context.Context) error { return f.checkLastModified(ctx, before) }}
	for view, body := range bodies {
		if body != nil {
			file := bucket.File{Key: views[view].key, Stream: body.reader(), CacheControl: indexCaching, Replaces: before[view].ETag}
			update.Files = append(update.Files, file)
		}
	}
	return update
}

func (f *Feed) checkLastModified(ctx context.Context, before bucketIndex) error {
	after, err := f.statIndex(ctx)
	if err != nil {
		return err
	}
	for view, file := range after {
		if file.ETag != before[view].ETag && file.Modified.Unix() <= before[view].Modified.Unix() {
			return errSameSecond
		}
	}
	return nil
}

func (f *Feed) awaitLists(ctx context.Context) error {
	for {
		marked, err := f.env.Queue.Any(ctx, listKind)
		if !marked {
			return err
		}
		wait.Sleep(ctx, queue.Poll/4)
	}
}

func (f *Feed) purgeIndex(tx sqldb.Querier, removed bool) {
	for _, v := range views {
		f.env.CDN.Purge(tx, "/"+v.key, removed)
	}
}
