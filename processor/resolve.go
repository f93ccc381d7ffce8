package processor

import (
	"context"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
)

const (
	// targetReads is how many of one document's targets are read at a time.
	targetReads = 16
	// maxEntries bounds the listing, in which a followed target appears once for each path to it.
	maxEntries = 10 * model.MaxTargets
)

var (
	errTooManyTargets = fmt.Errorf("the document reaches more than %d targets", model.MaxTargets)
	errTooManyEntries = fmt.Errorf("the document's dependencies list more than %d entries", maxEntries)
	errTargetsTooBig  = fmt.Errorf("the document's dependencies are larger than %d MiB; declare the fields that it needs", model.MaxRecordBytes>>20)
)

// resolution is a document's dependencies as they were read.
type resolution struct {
	encoded []byte
	// edges say what was seen of each target.
	edges []store.Edge
	// doubtful are the targets that have to be read again.
	doubtful []model.UUID
}

// node is one entry in the message's dependencies.
type node struct {
	*model.Dependency
	parent *node
	seen   *sighting
}

// sighting is one target through one view, however many entries show it.
type sighting struct {
	edge  store.Edge
	view  model.View
	sight model.Excerpt
}

type sightingKey struct {
	target model.UUID
	view   model.Digest
}

type resolver struct {
	*Processor
	task      *task
	sightings map[sightingKey]*sighting
	targets   map[model.UUID]bool
	entries   int
	size      int
	found     resolution
}

// resolve reads a document's targets, one level of follow at a time.
func (p *Processor) resolve(ctx context.Context, t *task, content *model.Document) (resolution, error) {
	declared := content.Declared(p.config.DependencyPaths)
	if len(declared) == 0 {
		return resolution{}, nil
	}
	r := &resolver{Processor: p, task: t, sightings: map[sightingKey]*sighting{}, targets: map[model.UUID]bool{}}
	groups := make([]model.Resolved, len(declared))
	var level []*node
	for i, group := range declared {
		groups[i], level = r.list(group, nil, level)
	}
	for depth := 1; len(level) > 0; depth++ {
		if err := r.look(ctx, level); err != nil {
			return resolution{}, err
		}
		var next []*node
		for _, n := range level {
			sight := n.seen.sight
			n.Status, n.Content, r.size = sight.Status, sight.Content, r.size+len(sight.Content)
			if sight.Next != nil && depth < model.MaxFollowDepth && !n.repeats(t.id) && r.entries <= maxEntries {
				n.Followed = make([]model.Resolved, 1)
				n.Followed[0], next = r.list(*sight.Next, n, next)
			}
		}
		level = next
	}
	if err := r.withinLimits(); err != nil {
		return resolution{}, err
	}
	if err := t.caller.Memory.Grow(ctx, int64(r.size)); err != nil { // For the encoded copy.
		return resolution{}, err
	}
	r.found.encoded = model.Dependencies(groups).Append(make([]byte, 0, r.size+128*r.entries))
	return r.found, nil
}

func (r *resolver) withinLimits() error {
	switch {
	case len(r.targets) > model.MaxTargets:
		return errTooManyTargets
	case r.entries > maxEntries:
		return errTooManyEntries
	case r.size > model.MaxRecordBytes:
		return errTargetsTooBig
	}
	return nil
}

// list makes a group's entries, and adds those that have a target to a level.
func (r *resolver) list(group model.Group, parent *node, level []*node) (model.Resolved, []*node) {
	resolved := model.Resolved{Name: group.Name, Entries: make([]model.Dependency, len(group.References))}
	r.entries += len(group.References)
	for i, reference := range group.References {
		resolved.Entries[i] = model.Dependency{Reference: reference, Status: model.StatusInvalid}
		if reference.Error == nil {
			level, r.targets[reference.UUID] = append(level, &node{Dependency: &resolved.Entries[i], parent: parent}), true
		}
	}
	return resolved, level
}

// repeats reports whether the entry's document is on the path that leads to it.
func (n *node) repeats(root model.UUID) bool {
	for above := n.parent; above != nil; above = above.parent {
		if above.UUID == n.UUID {
			return true
		}
	}
	return n.UUID == root
}

// look gives each node its sighting. Edges are stored before the targets' rows are read, and those before the targets:
// a change that this read misses then finds the edge, and queues a refresh.
func (r *resolver) look(ctx context.Context, level []*node) error {
	if err := r.withinLimits(); err != nil {
		return err
	}
	var edges []store.Edge
	var ids []model.UUID
	wanted := map[model.UUID][]*sighting{}
	for _, n := range level {
		edge := store.NewEdge(r.task.id, n.UUID, n.View)
		key := sightingKey{n.UUID, edge.ViewID}
		if n.seen = r.sightings[key]; n.seen == nil {
			if wanted[n.UUID] == nil {
				ids = append(ids, n.UUID)
			}
			n.seen = &sighting{edge: edge, view: n.View}
			r.sightings[key], wanted[n.UUID], edges = n.seen, append(wanted[n.UUID], n.seen), append(edges, edge)
		}
	}
	rows, err := r.db.AddEdges(ctx, edges, ids)
	if err != nil {
		return err
	}

	doubtful, size := make([]bool, len(rows)), new(atomic.Int64)
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(targetReads)
	for i, row := range rows {
		readers.Go(func() (err error) {
			doubtful[i], err = r.see(ctx, row, wanted[row.UUID], size)
			return err
		})
	}
	if err := readers.Wait(); err != nil {
		return err
	}
	for i, id := range ids {
		for _, seen := range wanted[id] {
			r.found.edges = append(r.found.edges, seen.edge)
		}
		if doubtful[i] {
			r.found.doubtful = append(r.found.doubtful, id)
		}
	}
	return nil
}

func (r *resolver) see(ctx context.Context, row store.Document, sightings []*sighting, size *atomic.Int64) (doubtful bool, err error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	found, err := r.target(ctx, r.task.caller, row)
	if err != nil {
		return false, err
	}
	for _, s := range sightings {
		s.sight = found.Through(s.view, r.config.DependencyPaths)
		s.edge.Seen = s.sight.Digest
		if size.Add(int64(len(s.sight.Content))) > model.MaxRecordBytes {
			return false, errTargetsTooBig
		}
		if err := r.task.caller.Memory.Grow(ctx, int64(len(s.sight.Content))); err != nil {
			return false, err
		}
	}
	return found.doubtful(), nil
}
