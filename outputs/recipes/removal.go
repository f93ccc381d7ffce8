package recipes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
)

// removalKind is urgent, and stays for as long as withdrawn content is on its way out. The key is the article's UUID.
const removalKind queue.Kind = "recipe-removal"

// withdraw ends all content that an article had before a version. Doing it again changes nothing.
func withdraw(tx sqldb.Querier, id model.UUID, version int64) error {
	if err := dropEarlier(tx, id, version); err != nil {
		return err
	}
	uids, err := withdrawContent(tx, id, version)
	if len(uids) == 0 {
		return err
	}
	for _, uid := range uids {
		queueChange(tx, uid, queue.Urgent)
	}
	tx.Defer(queue.Add(queue.Job{Kind: removalKind, Key: string(id), Priority: queue.Urgent})...)
	return err
}

const (
	// removalTime is how long removed content may stay, so that the index can stop listing it first.
	removalTime = 2 * time.Second
	// editionTimeout is how long a request for content that has stayed longer than removalTime waits for the edition that drops it.
	editionTimeout = 3 * time.Second
)

var (
	errLeaving   = web.Errorf(http.StatusServiceUnavailable, "the index is being brought up to date; fetch it again")
	errNoContent = web.Errorf(http.StatusNotFound, "no recipe has this checksum; /%s lists the current ones", indexKey)
)

// publicContent returns the state of the content with a checksum, and fails unless it may be served. An index that is behind, as after an
// outage or a restore, may still list content whose removal is overdue. Such content gets a 503, and not a 404.
func (f *Feed) publicContent(ctx context.Context, checksum string) (contentState, error) {
	for start := time.Now(); time.Since(start) < editionTimeout; wait.Sleep(ctx, queue.Poll) {
		contents, err := contentStatesOf(f.env.DB.Read(ctx), checksum)
		if err != nil {
			return contentState{}, err
		}
		for _, content := range contents {
			gone, err := f.hasGone(f.env.DB.Read(ctx), content)
			if err != nil || !gone {
				return content, err
			}
		}
		if !slices.ContainsFunc(contents, func(content contentState) bool { return content.listed }) {
			return contentState{}, errNoContent
		}
	}
	return contentState{}, errLeaving
}

// hasGone reports whether content is hidden, or its article was removed over removalTime ago and no article has carried it since.
func (f *Feed) hasGone(q sqldb.Querier, content contentState) (bool, error) {
	if content.hidden {
		return true, nil
	}
	removed, err := f.env.Store.RemovedOf(q, []model.UUID{content.article})
	at := removed[content.article].At
	if isOverdue := at > content.version && time.Since(time.UnixMicro(at)) > removalTime; !isOverdue {
		return false, err
	}
	carriers, err := carriersOf(q, content)
	if err != nil {
		return false, err
	}
	removed, err = f.env.Store.RemovedOf(q, slices.Collect(maps.Keys(carriers)))
	for id, version := range carriers {
		if version >= removed[id].At {
			return false, err
		}
	}
	return true, err
}

// watchRemovals keeps its jobs queued until the feed's loops have made the edition and marked the content's files.
func (f *Feed) watchRemovals(ctx context.Context, jobs []*queue.Job) error {
	listed, err := f.env.Queue.AnyUrgent(ctx, changeKind)
	if err != nil {
		return err
	}
	stored, err := hasWithdrawn(f.env.DB.Read(ctx))
	if listed || stored {
		for _, job := range jobs {
			job.Again(time.Now().Add(queue.Poll/2), queue.Urgent)
		}
	}
	return err
}

// prune takes withdrawn content out of the index that the bucket has, while the next edition waits for its own content.
// The mark stays, for that edition.
func (f *Feed) prune(ctx context.Context, mark *queue.Job, before bucketIndex) (bucket.Update, error) {
	stay := func(err error) {
		if err == nil {
			mark.Again(time.Now().Add(queue.Poll/2), mark.Priority)
		}
	}
	contents, err := withdrawnInIndex(f.env.DB.Read(ctx))
	if len(contents) == 0 {
		return bucket.Update{Ended: stay}, err
	}
	gone := map[string]bool{}
	for _, content := range contents {
		gone[content.checksum] = true
		gone[content.v2] = true
	}
	var pruned indexBodies
	var group errgroup.Group
	for view := range views {
		group.Go(func() (err error) {
			pruned[view], err = f.pruneView(ctx, view, gone)
			return err
		})
	}
	if err := cmp.Or(group.Wait(), f.awaitLists(ctx)); err != nil {
		pruned.close()
		return bucket.Update{}, err
	}
	update := f.replacing(before, pruned)
	update.Written = func(tx sqldb.Querier) error {
		f.purgeIndex(tx, true)
		return expireWithdrawn(f.env.DB, tx, contents)
	}
	update.Ended = func(err error) {
		pruned.close()
		stay(err)
	}
	return update, nil
}

// pruneTimeout ends the wait for a bucket that has stopped answering.
const pruneTimeout = 30 * time.Second

// pruneView returns a view's file without the content in gone, or nil if the bucket has no such file. It gives the file a new date, so that
// its ETag changes and an upload from before the removal is refused.
func (f *Feed) pruneView(ctx context.Context, view int, gone map[string]bool) (*spool, error) {
	ctx, cancel := context.WithTimeout(ctx, pruneTimeout)
	defer cancel()
	old, err := f.env.Public.Open(ctx, views[view].key)
	if old == nil {
		return nil, err
	}
	defer old.Close()
	out, err := newIndexWriter()
	if err != nil {
		return nil, err
	}
	err = eachEntry(old, func(entry jsontext.Value) {
		if !gone[rawjson.ObjectOf(entry).Text("checksum")] {
			out.add(entry)
		}
	})
	if err := errors.Join(err, out.end(time.Now().UTC())); err != nil {
		out.close()
		return nil, fmt.Errorf("reading %s from the bucket: %w", views[view].key, err)
	}
	return out.spool, nil
}

// eachEntry reads the one list that an index has.
func eachEntry(index io.Reader, use func(entry jsontext.Value)) error {
	decoder := jsontext.NewDecoder(index)
	for inList := false; !inList; {
		token, err := decoder.ReadToken()
		if err != nil {
			return err
		}
		inList = token.Kind() == '['
	}
	for decoder.PeekKind() != ']' {
		entry, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		use(entry)
	}
	return nil
}
