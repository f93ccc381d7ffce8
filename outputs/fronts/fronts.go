// Package fronts presses section pages ahead of time, from the editors' files in the private bucket and the search
// index, and serves them from the pressed files alone.
//
// Pressing a front records what it was made from. A change to any of that puts the front in a queue in the database,
// from which any replica may press it. Files are replaced only on the condition that they are as they were read.
package fronts

import (
	"context"
	"embed"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/output"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/search"
)

//go:embed migrations
var migrations embed.FS

// Output is the fronts output.
type Output struct {
	index        *search.Index
	home         string
	highPriority []string

	env     *output.Env
	db      *sqldb.DB
	pages   pageCache
	presses *prometheus.CounterVec
}

// New takes the search output, which must be listed before it.
func New(index *search.Index) *Output { return &Output{index: index} }

// Describe implements output.Output.
func (o *Output) Describe() output.Description {
	return output.Description{
		Name: "fronts", Brings: search.Name, Migrations: migrations, Public: true, PrivateBucket: true,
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
	o.presses = env.Metrics.NewCounterVec(prometheus.CounterOpts{
		Name: "combiner_front_presses_total", Help: "Fronts pressed, by stage and by outcome: written, unchanged or failed.",
	}, []string{"stage", "outcome"})
	o.adminRoutes(routes)
	o.readerRoutes(routes)
	return nil
}

// Run gives each stage its own workers, so that drafts cannot hold up live fronts.
func (o *Output) Run(ctx context.Context) error {
	var loops sync.WaitGroup
	loops.Go(func() {
		wait.Repeat(ctx, o.env.Log, highPriorityTimer, "read the fronts' config", func(ctx context.Context) (bool, error) { return false, o.readConfig(ctx) })
	})
	loops.Go(func() { wait.Repeat(ctx, o.env.Log, time.Second, "follow up abandoned edits", o.followEdits) })
	loops.Go(func() {
		wait.Repeat(ctx, o.env.Log, queue.Poll, "follow the search index", (&follower{Output: o}).step)
	})
	loops.Go(func() { o.pressQueued(ctx, live, liveWorkers) })
	loops.Go(func() { o.pressQueued(ctx, draft, draftWorkers) })
	loops.Wait()
	return nil
}

// Backlog counts changes that have not reached the queue, and then the fronts in it. Work moves that way, so none is missed.
func (o *Output) Backlog(ctx context.Context) (int, error) {
	changes, err := o.index.Unacknowledged(ctx)
	if err != nil {
		return 0, err
	}
	var queued int
	_, err = o.db.Read(ctx).Row(`SELECT (SELECT count(*) FROM front_edits) + count(*) FROM front_pressings WHERE due <= $1`, now()).Scan(&queued)
	return changes + queued, err
}

// Explain names the fronts that show a document, or that would.
func (o *Output) Explain(ctx context.Context, id model.UUID) (string, error) {
	watchers, err := o.watchers(ctx, []int64{watchStory(id)})
	if len(watchers) == 0 {
		return "on no front", err
	}
	var names []string
	for _, t := range watchers {
		names = append(names, fmt.Sprintf("%s (%s)", t.path, t.stage))
	}
	slices.Sort(names)
	return fmt.Sprintf("used by %.1000s", strings.Join(names, ", ")), err
}

func now() int64 { return time.Now().UnixMilli() }

func after(d time.Duration) int64 { return time.Now().Add(d).UnixMilli() }
