package fronts

import (
	"context"

	"github.com/go-json-experiment/json"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/outputs/search"
)

const followBatch = 256

// follower turns the index's changes into queued pressings. Replicas may do the same batch twice, which is harmless.
type follower struct {
	*Output
	// parsed holds the queries of the last batch, by the text of their column.
	parsed map[string][]search.Interest
}

func (f *follower) step(ctx context.Context) (more bool, err error) {
	changes, err := f.index.Changes(ctx, followBatch)
	if err != nil || len(changes.Stories) == 0 {
		return false, err
	}
	var watches []int64
	for _, story := range changes.Stories {
		watches = append(watches, watchStory(story.UUID))
		for _, name := range story.Names {
			watches = append(watches, watchName(name))
		}
	}
	watching, err := f.watchers(ctx, watches)
	if err != nil {
		return false, err
	}
	querying, err := f.querying(ctx, changes)
	if err != nil {
		return false, err
	}
	return len(changes.Stories) == followBatch, f.db.Write(ctx, func(q sqldb.Querier) error {
		if err := touch(q, append(watching, querying...)); err != nil {
			return err
		}
		return changes.Acknowledge(q)
	})
}

// querying finds the pressings with a backfill or a snap that matches a changed story.
func (f *follower) querying(ctx context.Context, changes search.Changes) (targets []target, err error) {
	type row struct {
		target
		queries string
	}
	rows, err := sqldb.All(f.db.Read(ctx), func(r *row) []any { return []any{&r.path, &r.stage, &r.queries} }, `SELECT path, stage, queries FROM front_sources WHERE queries <> '{}'`)
	if err != nil {
		return nil, err
	}
	parsed, matched := map[string][]search.Interest{}, map[string]bool{}
	for _, r := range rows {
		if _, tried := parsed[r.queries]; !tried {
			parsed[r.queries] = f.parse(r.queries)
			if matched[r.queries], err = changes.Match(ctx, parsed[r.queries]); err != nil {
				return nil, err
			}
		}
		if matched[r.queries] {
			targets = append(targets, r.target)
		}
	}
	f.parsed = parsed
	return targets, nil
}

func (f *follower) parse(column string) (queries []search.Interest) {
	if known, ok := f.parsed[column]; ok {
		return known
	}
	var texts map[string]search.Reach
	_ = json.Unmarshal([]byte(column), &texts) // sources.since wrote it, from queries that parse.
	for text, reach := range texts {
		if query, _, err := parseQuery(text); err == nil {
			queries = append(queries, search.Interest{Query: query, Reach: reach})
		}
	}
	return queries
}
