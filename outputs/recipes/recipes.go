// Package recipes is the recipe feed: an index, and immutable content named by its checksum.
//
// A message changes its article's claims (claims.go). At most once a second, the changed claims become a new edition
// of the index (edition.go), which the routes serve from the database. The bucket follows: content first, then the
// index, and only then the removal of what that no longer lists (bucket.go). Every replica does all of it.
package recipes

import (
	"context"
	"embed"
	"fmt"
	"net/http"
	"sync"
	"time"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/output"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
)

const (
	name = "recipes"
	// The bucket's keys are the routes' paths without the first slash.
	indexKey      = "recipes/index.json"
	contentPrefix = "recipes/content/"

	indexCaching   = "public, max-age=300"
	contentCaching = "public, max-age=31536000, immutable"
	// lookUpCaching keeps look-ups out of caches, since a CDN cannot be told every list of ids that a change affects.
	lookUpCaching = "no-cache, max-age=0"
)

//go:embed migrations
var migrations embed.FS

// Feed is the output.
type Feed struct {
	env      *output.Env
	contents bucket.Mirror
	index    renderer
	// grace is how long content stays for apps that hold an older index.
	grace time.Duration
}

// New returns the output, for OUTPUTS to choose.
func New() *Feed { return &Feed{grace: time.Hour} }

// Describe implements output.Output.
func (*Feed) Describe() output.Description {
	return output.Description{Name: name, Migrations: migrations, Public: true, PublicBucket: true}
}

// Open implements output.Output.
func (f *Feed) Open(env *output.Env, routes web.Routes) error {
	f.env, f.index = env, renderer{db: env.DB, turn: make(chan struct{}, 1)}
	f.contents = bucket.Mirror{Name: name, DB: env.DB, Queue: env.Queue, Bucket: env.Public, Render: renderContent, Written: f.purgeContent}
	routes(http.MethodGet, "/"+indexKey, f.serveIndex)
	routes(http.MethodGet, "/"+contentPrefix+"{checksum}", f.serveContent)
	routes(http.MethodGet, "/recipes/api/content/by-uid", f.lookUp)
	routes(http.MethodGet, "/recipes/api/content/by-uid/*", f.redirect)
	routes(http.MethodPost, "/admin/recipes/index", f.rebuild)
	return nil
}

// Run implements output.Output. The loops are apart so that a bucket that hangs does not hold up the routes.
func (f *Feed) Run(ctx context.Context) error {
	var loops sync.WaitGroup
	loops.Go(func() { wait.Repeat(ctx, f.env.Log, queue.Poll, "update the recipe index", f.edit) })
	loops.Go(func() { wait.Repeat(ctx, f.env.Log, queue.Poll, "upload the recipe index", f.upload) })
	loops.Go(func() { wait.Repeat(ctx, f.env.Log, queue.Poll, "remove old recipes", f.sweep) })
	f.env.Queue.Run(ctx, queue.Everything, f.contents.Worker())
	loops.Wait()
	return nil
}

// Explain implements output.Output.
func (f *Feed) Explain(ctx context.Context, id model.UUID) (string, error) {
	var claimed, listed int
	_, err := f.env.DB.Read(ctx).Row(`SELECT count(*), count(e.uid) FROM recipe_claims c
		LEFT JOIN recipe_entries e ON e.uid = c.uid AND e.checksum = c.checksum WHERE c.uuid = $1`, string(id)).Scan(&claimed, &listed)
	if claimed == 0 {
		return "no recipes", err
	}
	return fmt.Sprintf("the index lists %d of its %d recipes", listed, claimed), err
}

// Backlog implements output.Output.
func (f *Feed) Backlog(ctx context.Context) (int, error) {
	var steps int
	_, err := f.env.DB.Read(ctx).Row(`SELECT (SELECT count(*) FROM recipe_changes)
		+ (SELECT count(*) FROM recipe_index WHERE uploaded < edition OR edition = 0)
		+ (SELECT count(*) FROM recipe_contents WHERE fate > 0 AND expires = 0 AND unlisted > 0)
		+ (SELECT count(*) FROM recipe_contents WHERE expires > 0 AND expires <= $1)`, time.Now().UnixMilli()).Scan(&steps)
	if err != nil {
		return 0, err
	}
	files, err := f.env.Queue.Total(ctx, f.contents.Kind())
	return steps + files.Count, err
}
