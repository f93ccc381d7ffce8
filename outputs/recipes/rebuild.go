package recipes

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/internal/web"
)

// The feed's walks mend the bucket, on request and after a restore. They keep the order of any other change: the missing content is
// written, then the index, and only then is content removed that the database does not know.

// rebuildTimeout is how long the caller waits. What has been queued by then still gets done.
const rebuildTimeout = 20 * time.Second

// rebuild works out every entry again, and mends the bucket.
func (f *Feed) rebuild(w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := context.WithTimeout(r.Context(), rebuildTimeout)
	defer cancel()
	if _, err := f.statIndex(ctx); err != nil {
		return web.Errorf(http.StatusServiceUnavailable, "the bucket cannot be compared with the database: %v", err)
	}
	err := f.env.DB.Write(ctx, func(tx sqldb.Querier) error {
		queueChange(tx, everyRecipe, queue.Normal)
		for _, files := range f.syncers() {
			files.Rebuild(tx)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if f.awaitRebuild(ctx) != nil {
		return web.Errorf(http.StatusServiceUnavailable,
			"the rebuild is queued, but has not reached the bucket within %v; /admin/status shows its backlog", rebuildTimeout)
	}
	return web.NoContent(w, nil)
}

func (f *Feed) awaitRebuild(ctx context.Context) error {
	if err := f.env.Queue.Await(ctx, changeKind, ""); err != nil {
		return err
	}
	if err := f.awaitUpload(ctx); err != nil {
		return err
	}
	for _, files := range f.syncers() {
		if err := files.Await(ctx, ""); err != nil {
			return err
		}
	}
	return nil
}

// awaitUpload returns once the bucket has the edition that is current now, or else the first.
func (f *Feed) awaitUpload(ctx context.Context) error {
	var wanted int64
	for wait.Sleep(ctx, queue.Poll) {
		state, err := readState(f.env.DB.Read(ctx))
		if err != nil {
			return err
		}
		wanted = cmp.Or(wanted, state.edition)
		if wanted > 0 && state.bucketHas(wanted) {
			return nil
		}
	}
	return ctx.Err()
}

// caughtUp reports whether the feed has caught up after a rewind. It also waits for an edition with the reapplied changes, so that the
// bucket's index does not go back.
func (f *Feed) caughtUp(ctx context.Context, since time.Time) (bool, error) {
	if applied, err := f.env.CaughtUp(ctx, name, since); !applied {
		return false, err
	}
	err := cmp.Or(f.env.Queue.Await(ctx, changeKind, ""), f.env.Queue.Await(ctx, contributorKind, ""))
	return err == nil, err
}

// walkContents marks the content that the bucket lacks. A file that is there is right, since its name is its checksum.
func (f *Feed) walkContents(ctx context.Context, _ string) (next string, err error) {
	var present []uint64 // Hashes take a tenth of the memory that the keys would.
	err = f.env.Public.List(ctx, contentPrefix, func(keys []string) error {
		for _, key := range keys {
			present = append(present, xxhash.Sum64String(key))
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	slices.Sort(present)
	needsNoFile := func(checksum string) bool {
		_, found := slices.BinarySearch(present, xxhash.Sum64String(contentPrefix+checksum))
		return found || checksum == ""
	}
	for after := ""; ; {
		page, err := listContents(f.env.DB.Read(ctx), after)
		if len(page) == 0 {
			return "", err
		}
		var checksums []string
		for _, content := range page {
			checksums = append(checksums, content.checksum, content.v2)
		}
		if err := f.contents.MarkAll(ctx, slices.DeleteFunc(checksums, needsNoFile)...); err != nil {
			return "", err
		}
		after = page[len(page)-1].checksum
	}
}

// walkIndex has the current edition written again, and then marks the files that are no recipe's.
func (f *Feed) walkIndex(ctx context.Context, cursor string) (next string, err error) {
	if cursor == "" {
		return "strays", f.env.DB.Write(ctx, func(tx sqldb.Querier) error {
			edition, err := forgetUpload(tx)
			f.markEdition(tx, edition)
			return err
		})
	}
	if err := f.awaitUpload(ctx); err != nil {
		return "", err
	}
	return "", f.env.Public.List(ctx, contentPrefix, func(keys []string) error {
		for i, key := range keys {
			keys[i] = strings.TrimPrefix(key, contentPrefix)
		}
		strays, err := unknownChecksums(ctx, f.env.DB, keys)
		if err != nil {
			return err
		}
		return f.contents.MarkAll(ctx, strays...)
	})
}

var curationKey = regexp.MustCompile(`^recipes/[\w-]+/[\w-]+(/\d{4}-\d\d-\d\d)?/curation\.json$`)

// walkLists marks the contributors, and each curation that the database or the bucket has. A database with no edition, or with no curation,
// has replaced a lost database. The bucket then has the only copy, which is left alone.
func (f *Feed) walkLists(ctx context.Context, _ string) (next string, err error) {
	state, err := readState(f.env.DB.Read(ctx))
	if err != nil || state.edition == 0 {
		return "", err
	}
	curations, err := curationsSince(f.env.DB.Read(ctx), "")
	if err != nil {
		return "", err
	}
	if err := f.lists.MarkAll(ctx, append(keysOf(curations), contributorsKey)...); err != nil || len(curations) == 0 {
		return "", err
	}
	return "", f.env.Public.List(ctx, "recipes/", func(keys []string) error {
		return f.lists.MarkAll(ctx, slices.DeleteFunc(keys, func(key string) bool { return !curationKey.MatchString(key) })...)
	})
}
