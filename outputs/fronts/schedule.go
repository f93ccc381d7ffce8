package fronts

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/search"
)

const (
	// spacing is the least time between the starts of one front's pressings.
	spacing = time.Second
	// The timers cover files that another tool changes.
	highPriorityTimer, standardTimer, lowPriorityTimer = time.Minute, 5 * time.Minute, time.Hour
	failureRetry, draftsRetry                          = 2 * time.Second, 5 * time.Second
)

// kind returns the job kind of the stage's pressings, which are keyed by path. Each job stays in the queue as its front's timer.
func (s stage) kind() queue.Kind { return queue.Kind("press:" + s) }

// syncerOf returns a stage's Syncer. Each stage has its own slots, so that drafts cannot hold up live fronts, and the same number of them,
// so that the stages keep in step and can share query results.
func (o *Output) syncerOf(s stage) *bucket.Syncer {
	return &bucket.Syncer{
		Env: o.env.Files(), Kind: s.kind(), Bucket: o.env.Private, Conditional: true, Slots: 6, LongestBackoff: failureRetry,
		Walk: o.walkOf(s),
		Render: func(ctx context.Context, mark *queue.Job, memory *budget.Lease) (bucket.Update, error) {
			return o.pressFront(ctx, s, mark, memory)
		},
	}
}

func (o *Output) workers() []queue.Worker {
	return []queue.Worker{
		{Kind: search.ChangeKind, Do: o.followIndex, Slots: 1, Batch: 256, LongestBackoff: failureRetry},
		{Kind: editKind, Do: queue.Each(o.followEdit), Slots: 1, LongestBackoff: failureRetry},
	}
}

func (o *Output) mark(tx sqldb.Querier, priority queue.Priority, targets ...target) {
	for _, t := range targets {
		o.files[t.stage].Mark(tx, t.path, priority, 0)
	}
}

func (o *Output) queuePressings(ctx context.Context, priority queue.Priority, targets ...target) error {
	if len(targets) == 0 {
		return nil
	}
	return o.db.Write(ctx, func(tx sqldb.Querier) error {
		o.mark(tx, priority, targets...)
		return nil
	})
}

// pressWatchers queues the fronts that were made from something that has changed.
func (o *Output) pressWatchers(ctx context.Context, watches ...int64) error {
	if err := noteChange(ctx, o.db); err != nil {
		return err
	}
	targets, err := watchers(ctx, o.db, watches...)
	if err != nil {
		return err
	}
	return o.queuePressings(ctx, queue.Normal, targets...)
}

func (o *Output) timer(path string, front frontConfig) time.Duration {
	switch priority := strings.ToLower(strings.TrimSpace(front.Priority)); {
	case slices.Contains(o.highPriority, path):
		return highPriorityTimer
	case priority == "commercial" || priority == "training":
		return lowPriorityTimer
	}
	return standardTimer
}

// followIndex queues the fronts that name or show a changed story, or that have a query which now finds one. All changes of one call have
// the same priority. An urgent change makes the fronts that show its story urgent too.
func (o *Output) followIndex(ctx context.Context, changes []*queue.Job) error {
	var ids []model.UUID
	for _, change := range changes {
		ids = append(ids, model.UUID(change.Key))
	}
	if err := noteChange(ctx, o.db); err != nil {
		return err
	}
	rivals, err := o.index.Rivals(ctx, ids)
	if err != nil {
		return err
	}
	byID, err := o.index.Stories(ctx, append(ids, rivals...))
	if err != nil {
		return err
	}
	var stories []search.Story
	var watches []int64
	for _, story := range byID {
		stories = append(stories, story)
		watches = append(watches, watchStory(story.UUID))
		for _, name := range story.Names {
			watches = append(watches, watchName(name))
		}
	}
	for _, change := range changes {
		if change.Cause != "" { // It is the path of a draft, which the index does not have.
			watches = append(watches, watchName(change.Cause))
		}
	}
	watching, err := watchers(ctx, o.db, watches...)
	if err != nil {
		return err
	}
	if err := o.queuePressings(ctx, changes[0].Priority, watching...); err != nil {
		return err
	}
	querying, err := o.querying(ctx, stories)
	if err != nil {
		return err
	}
	return o.queuePressings(ctx, queue.Normal, querying...)
}

// querying finds the pressings with a backfill or a snap that matches one of some stories.
func (o *Output) querying(ctx context.Context, stories []search.Story) (targets []target, err error) {
	all, err := listQueries(o.db.Read(ctx))
	if err != nil {
		return nil, err
	}
	for _, sources := range all {
		for _, q := range o.parseQueries(sources.queries) {
			matches, err := o.index.Matches(ctx, q.Query, q.reach, stories)
			if err != nil {
				return nil, err
			} else if matches {
				targets = append(targets, sources.target)
				break
			}
		}
	}
	return targets, nil
}

type storedQuery struct {
	search.Query
	reach search.Reach
}

// parseQueries parses the column "queries". The result is cached, since every batch of changes needs the queries of all fronts.
func (o *Output) parseQueries(column string) []storedQuery {
	queries, _ := o.queries.ComputeIfAbsent(column, func() (queries []storedQuery, cancel bool) {
		var reaches map[string]search.Reach
		_ = json.Unmarshal([]byte(column), &reaches) // A pressing wrote it.
		for text, reach := range reaches {
			query, err := parseQuery(text)
			if err == nil { // The first release ran some that this one refuses.
				queries = append(queries, storedQuery{query.Query, reach})
			}
		}
		return queries, false
	})
	return queries
}
