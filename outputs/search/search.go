// Package search keeps a full-text index of the published documents in the database, and answers /search.
// It also lends the index to the fronts, which follow its changes.
//
// Words are folded and stemmed here, and tags become terms like any other. So SQLite's FTS5 and PostgreSQL's tsvector
// each hold one set of terms for a document, and give the same answers in the same order.
package search

import (
	"context"
	"embed"
	"net/http"

	"golang.org/x/sync/semaphore"

	"post-publication-combiner/internal/output"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/site"
)

// Name is the output's entry in OUTPUTS.
const Name = "search"

//go:embed migrations
var migrations embed.FS

// Index is the search output. Its queries work once it has been opened.
type Index struct {
	db       *sqldb.DB
	engine   engine
	frame    site.Frame
	searches *semaphore.Weighted
	turns    site.Turns
}

// New returns the output, unopened.
func New() *Index {
	return &Index{searches: semaphore.NewWeighted(maxSearches), turns: site.NewTurns()}
}

// Describe implements output.Output.
func (*Index) Describe() output.Description {
	return output.Description{Name: Name, Migrations: migrations, Public: true, ShowsImplied: true}
}

// Open implements output.Output.
func (x *Index) Open(env *output.Env, routes web.Routes) error {
	x.db, x.engine = env.DB, engineOf(env.DB)
	x.frame = site.FrameOf(env)
	routes(http.MethodGet, "/search", x.serveJSON)
	routes(http.MethodGet, site.SearchURL, x.servePage)
	return nil
}

// Run has nothing to do: a message can be found as soon as it is committed.
func (*Index) Run(context.Context) error { return nil }

// Backlog is always 0.
func (*Index) Backlog(context.Context) (int, error) { return 0, nil }

// Explain implements output.Output.
func (x *Index) Explain(ctx context.Context, id model.UUID) (string, error) {
	stories, err := x.Stories(ctx, []model.UUID{id})
	if stories[id].Absence != "" {
		return "not indexed: " + string(stories[id].Absence), err
	}
	return "indexed", err
}
