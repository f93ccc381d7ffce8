// Package fronts presses section pages ahead of time, from the editors' files in the private bucket and the search
// index, and serves them from the pressed files, less whatever has been removed since (corrections.go).
//
// Pressing a front records what it was made from. A change to any of that puts the front in the queue,
// from which any replica may press it. Files are replaced only on the condition that they are as they were read.
package fronts

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/maypok86/otter/v2"
	"github.com/prometheus/client_golang/prometheus"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/output"
	"post-publication-combiner/outputs/search"
	"post-publication-combiner/outputs/site"
)

//go:embed migrations
var migrations embed.FS

// Output is the fronts output.
type Output struct {
	index        *search.Index
	home         string
	highPriority []string

	env   *output.Env
	db    *sqldb.DB
	frame site.Frame
	// files writes each stage's pressed files.
	files map[stage]*bucket.Syncer
	// answers saves reading, rendering and compressing a pressed file again.
	answers *output.Cache[answer]
	embeds  *embedFetcher
	queries *otter.Cache[string, []storedQuery]
	results *otter.Cache[resultsKey, []search.Story]
	presses *prometheus.CounterVec
}

// New returns the output. OUTPUTS must list the search output before it.
func New(index *search.Index) *Output { return &Output{index: index} }

// Describe implements output.Output.
func (o *Output) Describe() output.Description {
	return output.Description{
		Name: "fronts", Brings: search.Name, Migrations: migrations, Public: true, PrivateBucket: true, Unwanted: isPressedFile,
		RemovalKinds: []queue.Kind{search.ChangeKind, live.kind(), site.MirrorKind}, DraftKind: search.ChangeKind,
		Settings: []config.Setting{{
			Flag: "frontsHighPriority", Env: "FRONTS_HIGH_PRIORITY", Default: "uk,us,au,europe,international,uk/sport,us/sport,au/sport",
			Usage: "paths of the fronts that are pressed every minute, changed or not",
			Value: config.Each(func(entry string) error {
				path, err := cleanID(entry)
				o.highPriority = append(o.highPriority, path)
				return err
			}),
		}, {
			Flag: "frontsHome", Env: "FRONTS_HOME", Default: "home", Usage: "path of the front that /fronts/ shows",
			Value: config.Value{Set: func(text string) (err error) {
				o.home, err = cleanID(text)
				return err
			}},
		}},
	}
}

// Open implements output.Output.
func (o *Output) Open(env *output.Env, routes web.Routes) error {
	o.env, o.db = env, env.DB
	o.frame = site.FrameOf(env)
	o.answers = output.NewCache(env, answer.size)
	o.files = map[stage]*bucket.Syncer{live: o.syncerOf(live), draft: o.syncerOf(draft)}
	o.embeds = newEmbedFetcher()
	o.queries = otter.Must(&otter.Options[string, []storedQuery]{MaximumSize: 4096})
	o.results = newSharedResults()
	o.presses = env.Metrics.NewCounterVec(prometheus.CounterOpts{
		Name: "combiner_front_presses_total", Help: "Fronts pressed, by stage and by outcome: written, unchanged or failed.",
	}, []string{"stage", "outcome"})
	o.adminRoutes(routes)
	o.readerRoutes(routes)
	return nil
}

// Run implements output.Output.
func (o *Output) Run(ctx context.Context) error {
	// A front that is pressed from half an index would replace a complete front in the bucket.
	o.env.AwaitFilled(ctx, search.Name)
	var loops sync.WaitGroup
	loops.Go(func() {
		readConfig := func(ctx context.Context) (bool, error) { return false, o.readConfig(ctx) }
		wait.Repeat(ctx, o.env.Log, highPriorityTimer, "read the fronts' config", readConfig)
	})
	bucket.Run(ctx, o.env.Queue, slices.Collect(maps.Values(o.files)), o.workers()...)
	loops.Wait()
	return nil
}

// Backlog implements output.Output.
func (o *Output) Backlog(ctx context.Context) (int, error) {
	_, walkingLive, liveErr := o.files[live].Walking(ctx)
	_, walkingDraft, draftErr := o.files[draft].Walking(ctx)
	// One query counts all jobs, since each kind leads to others.
	jobs, err := o.env.Queue.Total(ctx, live.kind(), draft.kind(), search.ChangeKind, editKind)
	if walkingLive || walkingDraft {
		jobs.Count++
	}
	return jobs.Count - jobs.Timers, cmp.Or(liveErr, draftErr, err)
}

// Explain names the fronts that show a document, or that would.
func (o *Output) Explain(ctx context.Context, id model.UUID) (string, error) {
	targets, err := watchers(ctx, o.db, watchStory(id))
	if len(targets) == 0 {
		return "on no front", err
	}
	var names []string
	for _, t := range targets {
		names = append(names, fmt.Sprintf("%s (%s)", t.path, t.stage))
	}
	slices.Sort(names)
	return fmt.Sprintf("used by %.1000s", strings.Join(names, ", ")), err
}
