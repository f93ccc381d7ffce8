// Package pages turns each message into finished pages at publishing time, and serves them from one look-up.
//
// A presenter (presenters.go) is given a View of the story (view.go), and what it writes must pass the schemas
// (page.go). Which document answers at a path, and what is left where a page was, is decided in claims.go
// and written by document.go, for a message (apply.go) or an outside presenter (outside.go).
package pages

import (
	"cmp"
	"context"
	"embed"
	"net/http"
	"sync"
	"time"

	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/output"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/outputs/site"
)

const name = "pages"

//go:embed migrations
var migrations embed.FS

// Output is the frontend store and its presenters.
type Output struct {
	presentersDir string

	env      *output.Env
	renderer *renderer
	started  time.Time
	turns    site.Turns
}

// New returns the output, which OUTPUTS calls pages.
func New() *Output {
	return &Output{started: time.Now(), turns: site.NewTurns()}
}

// Describe implements output.Output.
func (o *Output) Describe() output.Description {
	return output.Description{Name: name, Migrations: migrations, Public: true, ShowsImplied: true, Settings: []config.Setting{
		{Flag: "presentersDir", Env: "PRESENTERS_DIR", Usage: presentersUsage, Value: config.Folder(&o.presentersDir)},
	}}
}

const presentersUsage = "folder of <type>.html templates that add to or replace the built-in presenters"

// Open loads the presenters and schemas, and fails on one that is broken.
func (o *Output) Open(env *output.Env, routes web.Routes) (err error) {
	o.env = env
	o.renderer, err = newRenderer(o.presentersDir, env.SchemasDir, site.FrameOf(env))
	routes(http.MethodGet, "/pages/*", o.serveHTML)
	routes(http.MethodGet, "/api/pages/*", o.serveJSON)
	routes(http.MethodPut, "/admin/pages/*", o.put)
	return err
}

// Run renders stored pages again, and keeps the reports of shared paths current.
func (o *Output) Run(ctx context.Context) error {
	var loops sync.WaitGroup
	loops.Go(func() { wait.Repeat(ctx, o.env.Log, stalePoll, "render the stored pages again", o.renderStale) })
	o.env.Queue.Run(ctx, queue.Everything,
		queue.Worker{Kind: reportKind, Do: queue.Each(o.renewReport), Slots: 4, LongestBackoff: time.Minute},
		queue.Worker{Kind: listKind, Do: queue.Each(o.purgeLists), Slots: 4, LongestBackoff: time.Second})
	loops.Wait()
	return nil
}

// Backlog counts the documents that wait to be rendered again, to be reported on or to be purged.
func (o *Output) Backlog(ctx context.Context) (int, error) {
	stale, staleErr := countStale(o.env.DB.Read(ctx), o.renderer.fingerprint)
	reports, err := o.env.Queue.Total(ctx, reportKind, listKind)
	return stale + reports.Count, cmp.Or(staleErr, err)
}
