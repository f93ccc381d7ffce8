package search

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

// Find returns a query's first matches, passing over some stories that the index has given before.
func (x *Index) Find(ctx context.Context, query Query, limit int, except []Story) ([]Story, error) {
	unwanted := make(map[int64]bool, len(except))
	for _, story := range except {
		unwanted[story.position] = true
	}
	// Few of the unwanted are likely to match, so the first try allows for few.
	for asked := limit + min(len(unwanted), limit/2); ; asked = limit + len(unwanted) {
		positions, err := x.positions(ctx, query, asked)
		if err != nil {
			return nil, err
		}
		noMore := len(positions) < asked
		if positions = slices.DeleteFunc(positions, func(position int64) bool { return unwanted[position] }); noMore || len(positions) >= limit {
			return x.at(ctx, positions[:min(limit, len(positions))])
		}
	}
}

// page counts a query's matches, and returns some of them.
func (x *Index) page(ctx context.Context, query Query, offset, size int) (total int, stories []Story, err error) {
	_, err = x.db.Read(ctx).Row(`SELECT count(*) FROM search_terms WHERE `+x.engine.matches, query.condition().in(x.engine.syntax)).Scan(&total)
	if err != nil || offset >= total {
		return total, nil, err
	}
	positions, err := x.positions(ctx, query, min(offset+size, total))
	if err == nil {
		stories, err = x.at(ctx, positions[min(offset, len(positions)):])
	}
	return total, stories, err
}

func (x *Index) positions(ctx context.Context, query Query, limit int) (positions []int64, err error) {
	listed := map[int64]bool{}
	for _, tier := range query.tiers() {
		if len(positions) >= limit {
			break
		}
		found, err := x.engine.first(x.db.Read(ctx), tier, query.Order, limit)
		if err != nil {
			return nil, err
		}
		for _, position := range found {
			if !listed[position] {
				listed[position], positions = true, append(positions, position)
			}
		}
	}
	return positions[:min(limit, len(positions))], nil
}

// at keeps the order of the positions, and leaves out a story that has just moved or gone.
func (x *Index) at(ctx context.Context, positions []int64) ([]Story, error) {
	stories, err := load(ctx, x.db, "position", positions)
	slices.SortFunc(stories, func(a, b Story) int { return slices.Index(positions, a.position) - slices.Index(positions, b.position) })
	return stories, err
}

// Stories has an entry for each id, with an Absence where the document is not in the index.
func (x *Index) Stories(ctx context.Context, ids []model.UUID) (map[model.UUID]Story, error) {
	stories := make(map[model.UUID]Story, len(ids))
	for _, id := range ids {
		stories[id] = Story{UUID: id, Absence: Unpublished}
	}
	found, err := load(ctx, x.db, "uuid", ids)
	for _, story := range found {
		stories[story.UUID] = story
	}
	return stories, err
}

func load[T ~string | ~int64](ctx context.Context, db *sqldb.DB, column string, values []T) ([]Story, error) {
	if len(values) == 0 {
		return nil, nil
	}
	oneOf, list := sqldb.OneOf(db, 1, values)
	return sqldb.All(db.Read(ctx), func(story *Story) []any { return []any{storyIn{story}, &story.position} },
		`SELECT story, coalesce(position, 0) FROM search_documents WHERE `+column+` `+oneOf, list)
}

// storyIn scans the story column.
type storyIn struct{ into *Story }

func (s storyIn) Scan(value any) error {
	text, _ := value.(string)
	return json.Unmarshal([]byte(text), s.into)
}
