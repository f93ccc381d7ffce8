package fronts

import (
	"context"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/maypok86/otter/v2"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/search"
)

// A front's live and draft pressings mostly run the same queries, one soon after the other. Sharing the results saves
// a fifth of the CPU for pressing.
const sharedStories, sharedTTL = 4000, 5 * time.Second

// resultsKey identifies a query's cached results. It includes the count of changes that was read before the query ran. Each change to the
// index raises that count before its fronts are queued, so a pressing that a change has caused never gets results from before the change.
type resultsKey struct {
	changes int64
	source  string
	order   search.Order
	limit   int
	except  uint64
}

func newSharedResults() *otter.Cache[resultsKey, []search.Story] {
	return otter.Must(&otter.Options[resultsKey, []search.Story]{
		MaximumWeight: sharedStories, Weigher: func(_ resultsKey, found []search.Story) uint32 { return uint32(1 + len(found)) },
		ExpiryCalculator: otter.ExpiryWriting[resultsKey, []search.Story](sharedTTL),
	})
}

// joinSharedResults must be called before a pressing's first query. If a removal has reached the index but has not yet raised the count of
// changes, cached results may still have its story, so the pressing then takes a cache key of its own.
func (r *reader) joinSharedResults(ctx context.Context) error {
	removing, err := r.env.Queue.AnyUrgent(ctx, search.ChangeKind)
	if removing {
		r.changes = sqldb.Token()
	}
	return err
}

// find runs a query, whose text is source, and passes over some stories that have been read already.
func (r *reader) find(ctx context.Context, source string, query search.Query, limit int, except []model.UUID) ([]search.Story, error) {
	if limit == 0 {
		return nil, nil
	}
	run := func(ctx context.Context, _ resultsKey) ([]search.Story, error) {
		unwanted := make([]search.Story, len(except))
		for i, id := range except {
			unwanted[i] = r.seen[id]
		}
		return r.index.Find(ctx, query, limit, unwanted)
	}
	key := resultsKey{r.changes, source, query.Order, limit, digestOfIDs(except)}
	found, err := r.results.Get(ctx, key, otter.LoaderFunc[resultsKey, []search.Story](run))
	for _, story := range found {
		r.seen[story.UUID] = story
		r.sources.watches[watchStory(story.UUID)] = true
	}
	r.sources.queries[source] = max(r.sources.queries[source], query.ReachOf(found, limit))
	// Find passes over stories by their positions, so it misses one whose date has just changed.
	return slices.DeleteFunc(slices.Clone(found), func(story search.Story) bool { return slices.Contains(except, story.UUID) }), err
}

func digestOfIDs(ids []model.UUID) (sum uint64) {
	for _, id := range ids {
		sum += xxhash.Sum64String(string(id))
	}
	return sum
}
