// Package dependencies reads the targets that a document's message shows, and finds the dependants of a target that has changed.
//
// Both rest on edges. A dependant stores its edges, and then loads its targets' rows, and then reads the targets.
// A target's look writes its row, and then looks for edges. So one of the two always sees the other's change.
package dependencies

import (
	"context"
	"time"

	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/processor/facts"
)

// Store is the part of store.Store that is needed here.
type Store interface {
	Load(ctx context.Context, ids ...model.UUID) ([]store.Document, error)
	NoteLag(ctx context.Context, row *store.Document) error
	AddEdges(ctx context.Context, edges []store.Edge) error
	EdgesAfter(ctx context.Context, after store.Edge, limit int) ([]store.Edge, error)
	Add(ctx context.Context, jobs ...queue.Job) error
}

// Graph is one replica's view of who depends on whom.
type Graph struct {
	store   Store
	sources *facts.Sources
	paths   []model.DependencyPath
	shown   bool
	now     func() time.Time
	targets *targetCache
	budget  *budget.Budget
}

// New returns a graph. paths find the references in content that declares none. shown says whether an output shows the dependencies
// that the FT's format implies.
func New(db Store, sources *facts.Sources, paths []model.DependencyPath, shown bool, memory *budget.Budget, now func() time.Time) *Graph {
	return &Graph{db, sources, paths, shown, now, newTargetCache(now), memory}
}

// declared returns the references of a document, without those that only an unpublished block makes.
func (g *Graph) declared(document *model.Document) []model.Group {
	return story.Declared(story.Public(document), g.paths, g.shown)
}
