// Package search keeps a full-text index of the published documents in the database, and answers /search, /find and the feeds.
// It also lends the index to the fronts, which follow its changes.
//
// Words are folded and stemmed here, and tags become terms like any other. So SQLite's FTS5 and PostgreSQL's tsvector
// each hold one set of terms for a document, and give the same answers in the same order.
package search

import (
	"context"
	"embed"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/output"
	"post-publication-combiner/outputs/site"
)

// Name is the output's entry in OUTPUTS.
const Name = "search"

// Format rises whenever the same message would be indexed differently. Rows of an earlier format are still found and shown.
const Format = 3

//go:embed migrations
var migrations embed.FS

// Index is the search output. Its queries work once it has been opened.
type Index struct {
	env          *output.Env
	db           *sqldb.DB
	engine       engine
	frame        site.Frame
	searches     *semaphore.Weighted
	vocabularies *vocabularies
	upkeep       upkeep
}

// New returns the output, unopened.
func New() *Index {
	x := &Index{searches: semaphore.NewWeighted(maxSearches), vocabularies: newVocabularies()}
	x.upkeep.untidy.Store(true)
	return x
}

// Describe implements output.Output.
func (*Index) Describe() output.Description {
	return output.Description{Name: Name, Migrations: migrations, Public: true, ShowsImplied: true, Format: Format}
}

// Open implements output.Output.
func (x *Index) Open(env *output.Env, routes web.Routes) error {
	x.env, x.db = env, env.DB
	x.engine = engineOf(env.DB)
	x.frame = site.FrameOf(env)
	routes(http.MethodGet, "/search", x.serveJSON)
	routes(http.MethodGet, site.SearchURL, x.servePage)
	routes(http.MethodGet, site.SiteFeedURL, func(w http.ResponseWriter, r *http.Request) error { return x.serveFeed(w, r, "") })
	routes(http.MethodGet, site.FeedsURL+"tags/*", x.serveTagFeed)
	return nil
}

// Run implements output.Output.
func (x *Index) Run(ctx context.Context) error {
	var loops sync.WaitGroup
	loops.Go(func() { wait.Repeat(ctx, x.env.Log, upkeepRest, "bring the search index up to date", x.keepUp) })
	x.env.Queue.Run(ctx, queue.Everything, queue.Worker{Kind: eraseKind, Slots: 1, Do: queue.Each(x.erase), LongestBackoff: time.Minute})
	loops.Wait()
	return nil
}

// Backlog counts the documents whose terms are staged.
func (x *Index) Backlog(ctx context.Context) (int, error) { return countStaged(x.db.Read(ctx)) }

// Explain implements output.Output.
func (x *Index) Explain(ctx context.Context, id model.UUID) (string, error) {
	stories, err := x.Stories(ctx, []model.UUID{id})
	if stories[id].Absence != "" {
		return "not indexed: " + string(stories[id].Absence), err
	}
	if stories[id].Component {
		return "not listed, since it is part of other pages", err
	}
	return "indexed", err
}
