// Package pages turns each message into finished pages at publishing time, and serves them from one look-up.
//
// A presenter (presenters.go) is given a View of the story (view.go), and what it writes must pass the schemas
// (page.go). Which document answers at a path, and what is left where a page was, is decided in claims.go
// and written by document.go, for a message (apply.go) or an outside presenter (outside.go).
// lookup.go reads that back, for a request (routes.go) or for the static mirror (mirror.go).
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

const (
	name = "pages"
	// A base path follows each of these.
	pagesRoute, apiRoute = "/pages", "/api/pages"
)

//go:embed migrations
var migrations embed.FS

// Output is the frontend store and its presenters.
type Output struct {
	mirror bool

	env      *output.Env
	renderer *renderer
	// files are those of static/, which the mirror has too.
	files []site.File
	look  func() (int64, error)

	answers *output.Cache[*answer]
}

// New returns the output, which OUTPUTS calls pages.
func New() *Output { return new(Output) }

// Describe implements output.Output.
func (o *Output) Describe() output.Description {
	d := output.Description{Name: name, Migrations: migrations, Public: true, PublicBucket: o.mirror, ShowsImplied: true, RemovalKinds: []queue.Kind{listKind}}
	d.OldCopies = output.OldCopies{Table: "page_documents", Column: "source", AlsoClear: ", presenters = NULL", Partial: true}
	if o.renderer != nil {
		d.Format = o.renderer.fingerprint
	}
	d.Settings = []config.Setting{
		{Flag: "pagesMirror", Env: "PAGES_MIRROR", Default: "false",
			Usage: "keep the pages as static files under site/ in the public bucket", Value: config.Bool(&o.mirror)},
	}
	if o.mirror {
		d.RemovalKinds = append(d.RemovalKinds, fileKind, indexKind)
	}
	return d
}

// Open loads the presenters and schemas, and fails on one that is broken.
func (o *Output) Open(env *output.Env, routes web.Routes) (err error) {
	o.env = env
	o.look = sync.OnceValues(o.mirrorLook) // Addresses are known only once every output is open.
	o.answers = output.NewCache(env, (*answer).size)
	o.renderer, err = newRenderer(env.PresentersDir, env.SchemasDir, site.FrameOf(env))
	routes(http.MethodGet, pagesRoute+"/*", o.route(false))
	routes(http.MethodGet, apiRoute+"/*", o.route(true))
	routes(http.MethodGet, previewPrefix+pagesRoute+"/*", o.servePreview)
	routes(http.MethodPut, "/admin/pages/*", o.put)
	if err != nil || !o.mirror {
		return err
	}
	o.files, err = site.ReadFiles(env.PresentersDir)
	return err
}

// Run keeps the reports of shared paths current, and writes the mirror.
func (o *Output) Run(ctx context.Context) error {
	var loops sync.WaitGroup
	loops.Go(func() { wait.Repeat(ctx, o.env.Log, walkPoll, "queue the stored pages for the mirror", o.walkMirror) })
	workers := []queue.Worker{
		{Kind: reportKind, Do: queue.Each(o.renewReport), Slots: 4, LongestBackoff: time.Minute},
		{Kind: listKind, Do: queue.Each(o.purgeLists), Slots: 4, LongestBackoff: time.Second},
	}
	if o.mirror {
		workers = append(workers, o.mirrorWorkers()...)
	}
	o.env.Queue.Run(ctx, queue.Everything, workers...)
	loops.Wait()
	return nil
}

// Backlog counts the documents that wait to be reported on, to be purged or to be mirrored.
func (o *Output) Backlog(ctx context.Context) (int, error) {
	q := o.env.DB.Read(ctx)
	kinds := []queue.Kind{reportKind, listKind}
	if o.mirror {
		kinds = append(kinds, fileKind)
	}
	unwalked, walkErr := o.unwalked(q)
	jobs, err := o.env.Queue.Total(ctx, kinds...)
	return unwalked + jobs.Count, cmp.Or(walkErr, err)
}
