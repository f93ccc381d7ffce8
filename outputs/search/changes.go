package search

import (
	"context"
	"math"
	"slices"

	"post-publication-combiner/internal/queue"
)

// ChangeKind is the job, keyed by UUID, that each change to the index adds for the one output that follows it.
// It is urgent where something may no longer be shown.
const ChangeKind queue.Kind = "indexed"

// Reach is how far back a query's results go. An older story cannot get in among them.
type Reach int64

// Unbounded takes in every story.
const Unbounded Reach = math.MaxInt64

// ReachOf returns a query's reach, from the stories that Find has returned for a limit.
func (q Query) ReachOf(found []Story, limit int) Reach {
	if q.Order != Newest || q.orderBy != published || len(found) < max(limit, 1) {
		return Unbounded
	}
	return Reach(found[len(found)-1].position)
}

// Matches reports whether a query finds one of some stories within a reach. Only a query with words asks the database.
func (x *Index) Matches(ctx context.Context, query Query, reach Reach, stories []Story) (bool, error) {
	var positions []int64
	for i := range stories {
		story := &stories[i]
		fails := func(filter condition) bool { return !filter.holds(story.Labels) }
		inReach := story.Absence == "" && !story.Component && Reach(story.position) <= reach
		if inReach && query.period.holds(*story) && !slices.ContainsFunc(query.filters, fails) {
			positions = append(positions, story.position)
		}
	}
	if positions == nil || query.isEmpty() {
		return positions != nil, nil
	}
	return x.anyMatch(ctx, query, positions)
}
