package search

import (
	"context"
	"strings"

	"post-publication-combiner/store"
)

// PositionOf lets a test find two stories that collide.
var PositionOf = positionOf

// PlanOfCount asks PostgreSQL how it would count a term's documents.
func (x *Index) PlanOfCount(ctx context.Context, term string) (string, error) {
	var lines []string
	err := x.withTerms(ctx, func(q store.Querier) (err error) {
		lines, err = store.All(q, store.Column[string], `EXPLAIN SELECT count(*) FROM search_terms WHERE `+x.engine.matches, term)
		return err
	})
	return strings.Join(lines, "\n"), err
}
