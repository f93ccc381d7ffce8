package search

import (
	"context"
	"slices"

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
		positions = slices.DeleteFunc(positions, func(position int64) bool { return unwanted[position] })
		if noMore || len(positions) >= limit {
			return x.at(ctx, positions[:min(limit, len(positions))])
		}
	}
}

// fewMatches is the number of complete matches below which stories that lack some of the words are listed too.
const fewMatches = 10

// count sets how many words a story may lack, and counts the query's matches. whole counts the matches that lack no word. If few stories
// have every word, the stories with most of the words follow. Stories with half or fewer are a last resort.
func (x *Index) count(ctx context.Context, query *Query) (total, whole int, err error) {
	if query.phrases != nil { // Reading the stories' sequences costs more than all else, so it is done once.
		among, err := x.allMatches(ctx, *query, query.with(query.wordsIn("", query.mostSpare())))
		if len(among) == 0 {
			return 0, 0, err
		}
		query.among = among
	}
	whole, err = x.countMatches(ctx, *query)
	if err != nil {
		return 0, 0, err
	}
	total = whole
	for query.spare < query.mostSpare() && total < fewMatches {
		if stillMost := 2*(query.spare+1) <= query.mostSpare(); !stillMost && total > 0 {
			break
		}
		query.spare++
		total, err = x.countMatches(ctx, *query)
		if err != nil {
			return 0, 0, err
		}
	}
	return total, whole, nil
}

// mostSpare is how many words a story may lack at most. Only results that are ranked can put such stories last.
func (q Query) mostSpare() int {
	if q.Order != Relevance {
		return 0
	}
	return max(min(len(q.loose), maxOptionalWords)-1, 0)
}

// page lists some of a query's matches, and counts all unless the request is uncounted.
func (x *Index) page(ctx context.Context, r request) (found answer, err error) {
	offset := (r.page - 1) * r.size
	limit := offset + r.size
	whole := limit
	if !r.uncounted {
		found.total, whole, err = x.count(ctx, &r.Query)
		limit = min(limit, found.total)
	}
	if err != nil || offset >= limit {
		return found, err
	}
	positions, err := x.positions(ctx, r.Query, limit)
	if err != nil {
		return found, err
	}
	stories, err := x.at(ctx, positions[min(offset, len(positions)):])
	for i, story := range stories {
		found.results = append(found.results, result{Story: story, LacksWords: r.spare > 0 && offset+i >= whole})
	}
	return found, err
}

func (x *Index) positions(ctx context.Context, query Query, limit int) (positions []int64, err error) {
	listed := map[int64]bool{}
	for _, tier := range query.tiers() {
		if len(positions) >= limit {
			break
		}
		found, err := x.firstMatches(ctx, query, tier, limit)
		if err != nil {
			return nil, err
		}
		for _, position := range found {
			if !listed[position] {
				positions = append(positions, position)
			}
			listed[position] = true
		}
	}
	return positions[:min(limit, len(positions))], nil
}

// at loads the stories at some positions, in that order. It leaves out a story that has just moved or gone.
func (x *Index) at(ctx context.Context, positions []int64) ([]Story, error) {
	stories, err := loadStories(ctx, x.db, "position", positions)
	slices.SortFunc(stories, func(a, b Story) int { return slices.Index(positions, a.position) - slices.Index(positions, b.position) })
	return stories, err
}

// Stories has an entry for each id, with an Absence where the document is not in the index.
func (x *Index) Stories(ctx context.Context, ids []model.UUID) (map[model.UUID]Story, error) {
	stories := make(map[model.UUID]Story, len(ids))
	for _, id := range ids {
		stories[id] = Story{UUID: id, Absence: Unpublished}
	}
	found, err := loadStories(ctx, x.db, "uuid", ids)
	for _, story := range found {
		stories[story.UUID] = story
	}
	return stories, err
}
