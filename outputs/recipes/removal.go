package recipes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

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
		if err := queueChange(tx, uid, queue.Urgent); err != nil {
			return err
		}
	}
	return queue.AddIn(tx, queue.Job{Kind: removalKind, Key: string(id), Priority: queue.Urgent})
}

const (
	// removalTime is how long removed content may stay, so that the index can stop listing it first.
	removalTime = 2 * time.Second
	// editionTimeout is how long a request for content that has stayed longer waits for that edition.
	editionTimeout = 3 * time.Second
)

var (
	errLeaving   = web.Errorf(http.StatusServiceUnavailable, "the index is being brought up to date; fetch it again")
	errNoContent = web.Errorf(http.StatusNotFound, "no recipe has this checksum; /%s lists the current ones", indexKey)
)

// publicContent fails unless content with a checksum may be served. An index that is behind, as after an outage or a restore,
// may list content whose removal is overdue. That is neither served nor said to be missing.
func (f *Feed) publicContent(ctx context.Context, checksum string) (standing, error) {
	for start := time.Now(); time.Since(start) < editionTimeout; wait.Sleep(ctx, queue.Poll) {
		contents, err := standingsOf(f.env.DB.Read(ctx), checksum)
		if err != nil {
			return standing{}, err
		}
		for _, content := range contents {
			gone, err := f.hasGone(f.env.DB.Read(ctx), content)
			if err != nil || !gone {
				return content, err
			}
		}
		if !slices.ContainsFunc(contents, func(content standing) bool { return content.listed }) {
			return standing{}, errNoContent
		}
	}
	return standing{}, errLeaving
}

// hasGone reports whether content is hidden, or its article was removed over removalTime ago and no article has carried it since.
func (f *Feed) hasGone(q sqldb.Querier, content standing) (bool, error) {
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

// watchRemovals keeps its jobs until the edition is made and the content's files are marked, which the feed's loops do.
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
func (f *Feed) prune(ctx context.Context, before bucketIndex) error {
	contents, err := withdrawnInIndex(f.env.DB.Read(ctx))
	if len(contents) == 0 {
		return err
	}
	gone := map[string]bool{}
	for _, content := range contents {
		gone[content.checksum] = true
		gone[content.v2] = true
	}
	err = f.replaceIndex(ctx, before, func(ctx context.Context, view int) error {
		if before[view].ETag == "" {
			return nil
		}
		return f.pruneView(ctx, view, gone, before)
	})
	if err != nil {
		return err
	}
	return f.env.DB.WriteMany(ctx, func(tx sqldb.Querier) error {
		if err := expireWithdrawn(f.env.DB, tx, contents); err != nil {
			return err
		}
		return f.purgeIndex(tx, true)
	})
}

// pruneTimeout ends the wait for a bucket that has stopped answering.
const pruneTimeout = 30 * time.Second

// pruneView dates the file anew, so that its ETag changes and an upload from before the removal is refused.
func (f *Feed) pruneView(ctx context.Context, view int, gone map[string]bool, before bucketIndex) error {
	ctx, cancel := context.WithTimeout(ctx, pruneTimeout)
	defer cancel()
	old, err := f.env.Public.NewReader(ctx, views[view].key, nil)
	if err != nil {
		return err
	}
	defer old.Close()
	out, err := newIndexWriter()
	if err != nil {
		return err
	}
	defer out.close()
	err = eachEntry(old, func(entry jsontext.Value) {
		if !gone[rawjson.ObjectOf(entry).Text("checksum")] {
			out.add(entry)
		}
	})
	if err := errors.Join(err, out.end(time.Now().UTC())); err != nil {
		return fmt.Errorf("reading %s from the bucket: %w", views[view].key, err)
	}
	return f.replaceView(ctx, view, out.spool, before)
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
