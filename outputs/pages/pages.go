// Package pages turns each message into finished pages at publishing time, and serves them from one look-up.
//
// A presenter (presenters.go) is given a View of the story (view.go), and what it writes must pass the schemas
// (page.go). Which document answers at a path, and what is left where a page was, is decided in claims.go
// and written by document.go, for a message (apply.go) or an outside presenter (outside.go).
// lookup.go reads that back, for a request (routes.go) or for the static mirror (mirror_files.go).
package pages

import (
	"cmp"
	"context"
	"embed"
	"net/http"
	"slices"
	"sync"
	"time"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/outputs/output"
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
	mirrors bool

	env      *output.Env
	renderer *renderer
	// mirror is nil unless mirrors is set.
	mirror *mirror

	answers *output.Cache[*answer]
}

// New returns the output, which OUTPUTS calls pages.
func New() *Output { return new(Output) }

// Describe implements output.Output.
func (o *Output) Describe() output.Description {
	d := output.Description{
		Name: name, Migrations: migrations, Public: true, PublicBucket: o.mirrors, ShowsImplied: true, RemovalKinds: []queue.Kind{listKind},
	}
	d.OldCopies = output.OldCopies{Table: "page_documents", Column: "source", AlsoClear: ", presenters = NULL", Partial: true}
	if o.renderer != nil {
		d.Format = o.renderer.fingerprint
	}
	d.Settings = []config.Setting{
		{Flag: "pagesMirror", Env: "PAGES_MIRROR", Default: "false",
			Usage: "keep the pages as static files under site/ in the public bucket", Value: config.Bool(&o.mirrors)},
	}
	if o.mirrors {
		d.RemovalKinds = slices.Concat(d.RemovalKinds, oldMirrorKinds(), []queue.Kind{site.MirrorKind})
	}
	return d
}

// Open loads the presenters and schemas, and fails on one that is broken.
func (o *Output) Open(env *output.Env, routes web.Routes) (err error) {
	o.env = env
	o.answers = output.NewCache(env, (*answer).size)
	o.renderer, err = newRenderer(env.PresentersDir, env.SchemasDir, site.FrameOf(env))
	routes(http.MethodGet, pagesRoute+"/*", o.route(false))
	routes(http.MethodGet, apiRoute+"/*", o.route(true))
	routes(http.MethodGet, previewPrefix+pagesRoute+"/*", o.servePreview)
	routes(http.MethodPut, "/admin/pages/*", o.put)
	if err != nil || !o.mirrors {
		return err
	}
	o.mirror, err = o.newMirror()
	return err
}

// Run keeps the reports of shared paths current, and writes the mirror.
func (o *Output) Run(ctx context.Context) error {
	workers := []queue.Worker{
		{Kind: reportKind, Do: queue.Each(o.renewReport), Slots: 4, LongestBackoff: time.Minute},
		{Kind: listKind, Do: queue.Each(o.purgeLists), Slots: 4, LongestBackoff: time.Second},
	}
	if o.mirror != nil {
		bucket.Run(ctx, o.env.Queue, []*bucket.Syncer{o.mirror.files}, append(workers, o.mirror.oldWorkers()...)...)
		return nil
	}
	var loops sync.WaitGroup
	loops.Go(func() { bucket.RunSwitchedOff(ctx, o.env.Files(), site.MirrorKind) })
	o.env.Queue.Run(ctx, queue.Everything, workers...)
	loops.Wait()
	return nil
}

// Backlog counts the documents that wait to be reported on, to be purged or to be mirrored.
func (o *Output) Backlog(ctx context.Context) (int, error) {
	jobs, jobsErr := o.env.Queue.Total(ctx, reportKind, listKind)
	files, filesErr := o.mirror.backlog(ctx)
	return jobs.Count + files, cmp.Or(jobsErr, filesErr)
}
