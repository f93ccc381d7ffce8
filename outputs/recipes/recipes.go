// Package recipes is the recipe feed: an index, and immutable content named by its checksum.
//
// A message changes its article's recipes (apply.go). At most once a second, the changed recipes become a new edition of the index
// (edition.go), which the routes serve from the database. The bucket follows: content first, then the index (index_files.go), and only then
// the removal of content that the index no longer lists (bucket.go). A withdrawal waits for no other change at any of these steps
// (removal.go). Contributors and curation follow the editions. Every replica does all of this.
package recipes

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"net/http"
	"sync"
	"time"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/output"
)

const (
	name = "recipes"
	// The bucket's keys are the routes' paths without the first slash.
	indexKey        = "recipes/index.json"
	contentPrefix   = "recipes/content/"
	contributorsKey = "recipes/v2/contributors.json"

	jsonType        = "application/json"
	curationCaching = "public, max-age=120"

	indexCaching   = "public, max-age=300"
	contentCaching = "public, max-age=31536000, immutable"
)

//go:embed migrations
var migrations embed.FS

// Feed is the output.
type Feed struct {
	env *output.Env
	// These Syncers write the recipes' files (contents), the curations and the contributors (lists), and the index's four views (indexes).
	contents, lists, indexes *bucket.Syncer
	resizer                  resizer
	now                      func() time.Time
	index                    indexCache
	// answers lets the readers of a recipe share one copy.
	answers *output.Cache[*web.Encoded]
	// grace is how long content stays for apps that hold an older index.
	grace time.Duration
}

// New returns the output, for OUTPUTS to choose.
func New() *Feed { return &Feed{grace: time.Hour, now: time.Now} }

// Describe implements output.Output.
func (f *Feed) Describe() output.Description {
	return output.Description{
		Name: name, Migrations: migrations, Public: true, PublicBucket: true, Format: int64(model.DigestOf(fmt.Append(nil, f.resizer))),
		RemovalKinds: []queue.Kind{changeKind, removalKind, contentKind, listKind},
		Settings: []config.Setting{{
			Flag: "recipeImageResizerURL", Env: "RECIPE_IMAGE_RESIZER_URL", Value: config.Value{Set: f.resizer.set},
			Usage: "address of a recipe's picture at an image resizer, with {url} or {path}, {width} and {quality}",
		}},
	}
}

// Open implements output.Output.
func (f *Feed) Open(env *output.Env, routes web.Routes) error {
	f.env = env
	f.index.db = env.DB
	f.answers = output.NewCache(env, (*web.Encoded).Size)
	f.openSyncers()
	for i, v := range views {
		routes(http.MethodGet, "/"+v.key, func(w http.ResponseWriter, r *http.Request) error { return f.serveIndex(w, r, i) })
	}
	routes(http.MethodGet, "/"+contentPrefix+"{checksum}", f.serveContent)
	routes(http.MethodGet, "/"+contributorsKey, f.serveContributors)
	routes(http.MethodGet, "/recipes/api/content/by-uid", f.lookUp)
	routes(http.MethodGet, "/recipes/api/content/by-uid/*", f.redirect)
	routes(http.MethodPost, "/admin/recipes/index", f.rebuild)
	f.routeCuration(routes)
	return nil
}

// Run implements output.Output. The loops are apart so that a bucket that hangs does not hold up the routes.
func (f *Feed) Run(ctx context.Context) error {
	defer f.index.close()
	var loops sync.WaitGroup
	loops.Go(func() { wait.Repeat(ctx, f.env.Log, queue.Poll, "update the recipe index", f.updateIndex) })
	loops.Go(func() { wait.Repeat(ctx, f.env.Log, queue.Poll, "remove old recipes", f.sweep) })
	loops.Go(func() {
		wait.Repeat(ctx, f.env.Log, time.Second, "work out version 2 of stored recipes", f.upgradeContent)
	})
	loops.Go(func() {
		wait.Repeat(ctx, f.env.Log, time.Second, "mark an earlier release's recipe index", f.markUnmarkedEdition)
	})
	bucket.Run(ctx, f.env.Queue, f.syncers(),
		queue.Worker{Kind: removalKind, Slots: 1, Batch: sweepBatch, Do: f.watchRemovals, LongestBackoff: time.Second},
		queue.Worker{Kind: turnoverKind, Slots: 4, Do: queue.Each(f.turnOver), LongestBackoff: time.Second})
	loops.Wait()
	return nil
}

// Explain implements output.Output.
func (f *Feed) Explain(ctx context.Context, id model.UUID) (string, error) {
	all, listed, err := countRecipes(f.env.DB.Read(ctx), id)
	if all == 0 {
		return "no recipes", err
	}
	return fmt.Sprintf("the index lists %d of its %d recipes", listed, all), err
}

// Backlog counts in the order in which work moves, so that none is missed: changes, the index, and files.
func (f *Feed) Backlog(ctx context.Context) (int, error) {
	changes, changesErr := f.env.Queue.Total(ctx, changeKind, contributorKind)
	waiting, waitingErr := countWaiting(f.env.DB.Read(ctx), time.Now())
	if err := cmp.Or(changesErr, waitingErr); err != nil {
		return 0, err
	}
	for _, files := range f.syncers() {
		marks, err := files.Backlog(ctx)
		if err != nil {
			return 0, err
		}
		waiting += marks
	}
	return changes.Count + waiting, nil
}
