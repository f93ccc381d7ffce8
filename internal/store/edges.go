package store

import (
	"context"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

// Edge says that a dependant's message shows a target through a view.
type Edge struct {
	Target, Dependant model.UUID
	// ViewID tells apart the views that a dependant has of one target.
	ViewID model.Digest
	// Seen is the digest of what the dependant's last acknowledged message shows, or 0 where that is not known.
	Seen model.Digest

	view string
}

// NewEdge has seen nothing yet.
func NewEdge(dependant, target model.UUID, view model.View) Edge {
	encoded, _ := json.Marshal(view, jsontext.AllowInvalidUTF8(true)) // Nothing in a View can fail.
	return Edge{Target: target, Dependant: dependant, ViewID: model.DigestOf(encoded), view: string(encoded)}
}

// View decodes the edge's view.
func (e Edge) View() (view model.View, err error) {
	err = json.Unmarshal([]byte(e.view), &view)
	return view, err
}

// AddEdges commits edges with Seen cleared, so that any later change of their targets refreshes the dependant.
// Only then does it load the targets' rows.
func (db *Store) AddEdges(ctx context.Context, edges []Edge, targets []model.UUID) ([]Document, error) {
	statements := make([]sqldb.Statement, len(edges))
	for i, e := range edges {
		statements[i] = sqldb.Statement{Key: string(e.Dependant), Args: []any{string(e.Target), string(e.Dependant), int64(e.ViewID), e.view},
			Query: `INSERT INTO edges (target, dependant, view_id, view_json) VALUES ($1, $2, $3, $4) ON CONFLICT (target, dependant, view_id) DO UPDATE SET seen = 0`}
	}
	if err := db.Commit(ctx, statements...); err != nil {
		return nil, err
	}
	return db.Load(ctx, targets...)
}

func replaceEdges(dependant string, revision int64, edges []Edge) []sqldb.Statement {
	statements := make([]sqldb.Statement, 0, len(edges)+1)
	for _, e := range edges {
		statements = append(statements, sqldb.Statement{Key: dependant, Args: []any{dependant, revision, string(e.Target), int64(e.ViewID), int64(e.Seen)},
			Query: `UPDATE edges SET seen = $5, confirmed = $2 WHERE target = $3 AND dependant = $1 AND view_id = $4 AND ` + stillAt})
	}
	return append(statements, sqldb.Statement{Key: dependant, Args: []any{dependant, revision},
		Query: `DELETE FROM edges WHERE dependant = $1 AND confirmed <> $2 AND ` + stillAt})
}

// EdgesAfter pages through the edges that lead to after.Target. Start with an edge that has only that set.
func (db *Store) EdgesAfter(ctx context.Context, after Edge, limit int) ([]Edge, error) {
	return db.edges(ctx, `target = $1 AND (dependant, view_id) > ($2, $3) ORDER BY dependant, view_id LIMIT $4`,
		string(after.Target), string(after.Dependant), int64(after.ViewID), limit)
}

// EdgesOf lists what a dependant is built from.
func (db *Store) EdgesOf(ctx context.Context, dependant model.UUID) ([]Edge, error) {
	return db.edges(ctx, `dependant = $1`, string(dependant))
}

func (db *Store) edges(ctx context.Context, where string, args ...any) ([]Edge, error) {
	var edges []Edge
	err := db.Commit(ctx, sqldb.Statement{
		Query: `SELECT target, dependant, view_id, seen, view_json FROM edges WHERE ` + where, Args: args,
		Read: sqldb.Collect(&edges, func(e *Edge) []any { return []any{&e.Target, &e.Dependant, &e.ViewID, &e.Seen, &e.view} }),
	})
	if err != nil {
		return nil, err
	}
	return edges, nil
}

// Neighbours is the first few of a document's targets or dependants, and how many there are.
type Neighbours struct {
	Total int          `json:"total"`
	UUIDs []model.UUID `json:"uuids"`
}

// Neighbours lists what a document is built from, and what is built from it.
func (db *Store) Neighbours(ctx context.Context, id model.UUID, limit int) (targets, dependants Neighbours, err error) {
	list := func(wanted, given string) (n Neighbours, err error) {
		from := ` FROM edges WHERE ` + given + ` = $1`
		if _, err = db.Read(ctx).Row(`SELECT count(DISTINCT `+wanted+`)`+from, id).Scan(&n.Total); err == nil {
			n.UUIDs, err = sqldb.All(db.Read(ctx), sqldb.Column[model.UUID], `SELECT DISTINCT `+wanted+from+` ORDER BY 1 LIMIT $2`, id, limit)
		}
		return n, err
	}
	if targets, err = list("target", "dependant"); err == nil {
		dependants, err = list("dependant", "target")
	}
	return targets, dependants, err
}
