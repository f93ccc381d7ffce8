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
	lines, err := store.All(x.db.Read(ctx), store.Column[string], `EXPLAIN SELECT count(*) FROM search_terms WHERE `+x.engine.matches, term)
	return strings.Join(lines, "\n"), err
}
