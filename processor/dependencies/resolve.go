package dependencies

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"post-publication-combiner/clients"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/facts"
)

const (
	// targetReads is how many of one document's targets are read at a time.
	targetReads = 16
	// entryBytes is about what an entry takes in memory and in the message, besides its content.
	entryBytes = 384
)

var (
	errTooManyTargets = fmt.Errorf("the document reaches more than %d targets", model.MaxTargets)
	errTooManyEntries = fmt.Errorf("the document's dependencies list more than %d entries", model.MaxEntries)
	errTargetsTooBig  = fmt.Errorf("the document's dependencies are larger than %d MiB; declare the fields that it needs",
		model.MaxRecordBytes>>20)
)

// Resolution is a document's dependencies as they were read.
type Resolution struct {
	// Encoded is the message's member.
	Encoded []byte
	// Edges say what was seen of each target. They have been stored with Seen cleared, even where the resolution has failed.
	Edges []store.Edge
	// RemovedAt has the Delivery.RemovedAt of each target's row, as it was loaded.
	RemovedAt map[model.UUID]int64
	// Rereads are jobs for the targets whose answers may be temporary, or that go public at a set time.
	Rereads []queue.Job

	// groups are the declared references that this resolution answers.
	groups []model.Group
}

// Request asks for the dependencies of one revision of a document.
type Request struct {
	UUID    model.UUID
	Content *model.Document
	Caller  clients.Caller
	// Sources are where the targets are read from. In a dry run they may have another policy, so a dry run shares no answers with
	// other requests, and stores nothing.
	Sources *facts.Sources
	DryRun  bool
	// Earlier is a resolution that is used again where the revision declares the same references. It must have been read after this
	// request's trigger came.
	Earlier Resolution
}

// sharesTargets reports whether the request may use the cache of targets. It may not where it cannot wait for another request's read,
// or is a dry run.
func (r *Request) sharesTargets() bool { return !r.Caller.FailsFast && !r.DryRun }

// node is one entry in the message's dependencies.
type node struct {
	*model.Dependency
	parent *node
	seen   *sighting
}

// sighting is one target as one view shows it. Several entries may share it.
type sighting struct {
	edge    store.Edge
	view    model.View
	excerpt model.Excerpt
}

type sightingKey struct {
	target model.UUID
	view   model.Digest
}

type resolver struct {
	*Graph
	Request
	Resolution
	sightings map[sightingKey]*sighting
	// entries and size count what the message will list. read counts the bytes of all distinct sightings.
	entries, size int
	read          atomic.Int64
}

// Resolve reads a document's targets, one level of follow at a time.
func (g *Graph) Resolve(ctx context.Context, request Request) (Resolution, error) {
	declared := g.declared(request.Content)
	if len(declared) == 0 {
		return Resolution{}, nil
	}
	if request.Earlier.Encoded != nil && reflect.DeepEqual(declared, request.Earlier.groups) {
		return request.Earlier, nil
	}
	r := &resolver{Graph: g, Request: request, sightings: map[sightingKey]*sighting{}}
	r.Resolution = Resolution{RemovedAt: map[model.UUID]int64{}, groups: declared}
	err := r.resolve(ctx, declared)
	return r.Resolution, err
}

func (r *resolver) resolve(ctx context.Context, declared []model.Group) (err error) {
	groups := make(model.Dependencies, len(declared))
	var level []*node
	for i, group := range declared {
		level, err = r.list(ctx, group, &groups[i], nil, level)
		if err != nil {
			return err
		}
	}
	for depth := 1; len(level) > 0; depth++ {
		if err := r.sight(ctx, level); err != nil {
			return err
		}
		level, err = r.follow(ctx, level, depth)
		if err != nil {
			return err
		}
	}
	if err := r.Caller.Memory.Grow(ctx, int64(r.size)); err != nil { // For the encoded copy.
		return err
	}
	r.Encoded = groups.Append(make([]byte, 0, r.size+80*r.entries))
	return nil
}

// list makes a group's entries, and adds those that have a target to a level.
func (r *resolver) list(ctx context.Context, group model.Group, into *model.Resolved, parent *node, level []*node) ([]*node, error) {
	r.entries += len(group.References)
	if r.entries > model.MaxEntries {
		return nil, errTooManyEntries
	}
	if err := r.Caller.Memory.Grow(ctx, int64(len(group.References))*entryBytes); err != nil {
		return nil, err
	}
	*into = model.Resolved{Name: group.Name, Entries: make([]model.Dependency, len(group.References))}
	for i, reference := range group.References {
		into.Entries[i] = model.Dependency{Reference: reference, Status: model.StatusInvalid}
		if reference.Error == nil {
			level = append(level, &node{Dependency: &into.Entries[i], parent: parent})
		}
	}
	return level, nil
}

// follow fills in a level's entries, and lists the level below.
func (r *resolver) follow(ctx context.Context, level []*node, depth int) (next []*node, err error) {
	for _, n := range level {
		excerpt := n.seen.excerpt
		n.Status, n.Content, n.Removed = excerpt.Status, excerpt.Content, excerpt.Removed
		r.size += len(excerpt.Content)
		if r.size > model.MaxRecordBytes {
			return nil, errTargetsTooBig
		}
		if excerpt.Next == nil || depth >= model.MaxFollowDepth || n.repeats(r.UUID) {
			continue
		}
		n.Followed = make(model.Dependencies, 1)
		next, err = r.list(ctx, *excerpt.Next, &n.Followed[0], n, next)
		if err != nil {
			return nil, err
		}
	}
	return next, nil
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

// sight gives each node of a level its sighting. For new sightings it stores the edges first, and then reads the targets.
func (r *resolver) sight(ctx context.Context, level []*node) error {
	var fresh []*sighting
	var ids []model.UUID
	wanted, newTargets := map[model.UUID][]*sighting{}, 0
	for _, n := range level {
		edge := store.NewEdge(r.UUID, n.UUID, n.View)
		key := sightingKey{n.UUID, edge.ViewID}
		n.seen = r.sightings[key]
		if n.seen != nil {
			continue
		}
		n.seen = &sighting{edge: edge, view: n.View}
		r.sightings[key] = n.seen
		fresh = append(fresh, n.seen)
		if wanted[n.UUID] == nil {
			ids = append(ids, n.UUID)
			if _, loaded := r.RemovedAt[n.UUID]; !loaded {
				newTargets++
			}
		}
		wanted[n.UUID] = append(wanted[n.UUID], n.seen)
	}
	if len(r.RemovedAt)+newTargets > model.MaxTargets {
		return errTooManyTargets
	}

	first := len(r.Edges)
	for _, s := range fresh {
		r.Edges = append(r.Edges, s.edge)
	}
	if !r.DryRun {
		if err := r.store.AddEdges(ctx, r.Edges[first:]); err != nil {
			return err
		}
	}
	if err := r.readAll(ctx, ids, wanted); err != nil {
		return err
	}
	for i, s := range fresh {
		r.Edges[first+i].Seen = s.excerpt.Digest
	}
	return nil
}

func (r *resolver) readAll(ctx context.Context, ids []model.UUID, wanted map[model.UUID][]*sighting) error {
	rows, err := r.store.Load(ctx, ids...)
	if err != nil {
		return err
	}
	rereads := make([]queue.Job, len(rows))
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(targetReads)
	for i := range rows {
		row := &rows[i]
		if _, loaded := r.RemovedAt[row.UUID]; !loaded {
			r.RemovedAt[row.UUID] = row.Delivery.RemovedAt
		}
		see := func() (err error) {
			rereads[i], err = r.see(ctx, row, wanted[row.UUID])
			return err
		}
		if _, cached := r.targets.peek(row); cached && r.sharesTargets() && err == nil {
			err = see() // A goroutine would cost more than the work.
		} else {
			readers.Go(see)
		}
	}
	err = cmp.Or(readers.Wait(), err)
	for _, job := range rereads {
		if job.Kind != "" {
			r.Rereads = append(r.Rereads, job)
		}
	}
	return err
}

// see reads one target, and fills in its sightings. It returns a job without a kind where the target need not be read again.
func (r *resolver) see(ctx context.Context, row *store.Document, sightings []*sighting) (reread queue.Job, err error) {
	for paid := int64(0); ; {
		found, err := r.target(ctx, &r.Request, row)
		if err != nil {
			return reread, err
		}
		var size int64
		for _, s := range sightings {
			s.excerpt = found.Through(s.view, r.declared)
			size += int64(len(s.excerpt.Content))
			if r.read.Load()+size > model.MaxRecordBytes {
				return reread, errTargetsTooBig
			}
		}
		if r.Caller.Memory.TryGrow(size - paid) {
			r.read.Add(size)
			reread, _ = r.reread(row.UUID, found, r.Caller.TransactionID)
			return reread, nil
		}
		// Waiting for memory with the target in hand would defeat the budget, so it is read again afterwards.
		for _, s := range sightings {
			s.excerpt = model.Excerpt{}
		}
		if err := r.Caller.Memory.Grow(ctx, size-paid); err != nil {
			return reread, err
		}
		paid = size
	}
}
