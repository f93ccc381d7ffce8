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

// NewEdge returns an edge whose Seen is not known.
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
func (s *Store) AddEdges(ctx context.Context, edges []Edge) error {
	statements := make([]sqldb.Statement, len(edges))
	for i, e := range edges {
		statements[i] = sqldb.Statement{Key: string(e.Dependant), Query: addEdge,
			Args: []any{string(e.Target), string(e.Dependant), int64(e.ViewID), e.view}}
	}
	return s.db.Commit(ctx, statements...)
}

func replaceEdges(dependant string, revision int64, edges []Edge) []sqldb.Statement {
	statements := make([]sqldb.Statement, 0, len(edges)+1)
	for _, e := range edges {
		statements = append(statements, sqldb.Statement{Key: dependant, Query: confirmEdge,
			Args: []any{dependant, revision, string(e.Target), int64(e.ViewID), int64(e.Seen)}})
	}
	return append(statements, sqldb.Statement{Key: dependant, Query: deleteOtherEdges, Args: []any{dependant, revision}})
}

func edgeColumns(e *Edge) []any { return []any{&e.Target, &e.Dependant, &e.ViewID, &e.Seen, &e.view} }

// EdgesAfter returns the next page of the edges that lead to after.Target. For the first page, set only Target in after.
func (s *Store) EdgesAfter(ctx context.Context, after Edge, limit int) ([]Edge, error) {
	return list(ctx, s, edgeColumns, edgesAfter, string(after.Target), string(after.Dependant), int64(after.ViewID), limit)
}

// EdgesOf lists what a dependant is built from.
func (s *Store) EdgesOf(ctx context.Context, dependant model.UUID) ([]Edge, error) {
	return list(ctx, s, edgeColumns, edgesOf, string(dependant))
}

// Neighbours is the first few of a document's targets or dependants, and how many there are.
type Neighbours struct {
	Total int          `json:"total"`
	UUIDs []model.UUID `json:"uuids"`
}

// Targets lists what a document is built from.
func (s *Store) Targets(ctx context.Context, id model.UUID, limit int) (Neighbours, error) {
	return s.neighbours(ctx, countTargets, listTargets, id, limit)
}

// Dependants lists what is built from a document.
func (s *Store) Dependants(ctx context.Context, id model.UUID, limit int) (Neighbours, error) {
	return s.neighbours(ctx, countDependants, listDependants, id, limit)
}

func (s *Store) neighbours(ctx context.Context, count, first string, id model.UUID, limit int) (n Neighbours, err error) {
	if _, err := s.db.Read(ctx).Row(count, id).Scan(&n.Total); err != nil {
		return n, err
	}
	n.UUIDs, err = sqldb.All(s.db.Read(ctx), sqldb.Column[model.UUID], first, id, limit)
	return n, err
}

// Retracting counts the dependants that a removal of a document has yet to reach.
func (s *Store) Retracting(ctx context.Context, id model.UUID) (count int, err error) {
	_, err = s.db.Read(ctx).Row(countRetracting, id).Scan(&count)
	return count, err
}
