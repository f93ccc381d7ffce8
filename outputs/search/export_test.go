package search

import (
	"context"
	"strings"

	"post-publication-combiner/internal/sqldb"
)

// PositionOf lets a test find two stories that collide.
var PositionOf = positionOf

// PlanOfCount asks PostgreSQL how it would count a term's documents.
func (x *Index) PlanOfCount(ctx context.Context, term string) (string, error) {
	lines, err := sqldb.All(x.db.Read(ctx), sqldb.Column[string], `EXPLAIN SELECT count(*) FROM search_terms WHERE `+x.engine.matches, term)
	return strings.Join(lines, "\n"), err
}
