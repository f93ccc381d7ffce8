package simulation

import (
	"cmp"
	"context"
	"slices"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
)

// database stands in for store.Store.
type database struct {
	*world
	rows      map[model.UUID]store.Document
	revisions int64
	// edges are in the order of their targets, dependants and views.
	edges   []store.Edge
	doubts  []store.Doubt
	watched store.Watched
}

func (d *database) row(id model.UUID) store.Document {
	row := d.rows[id]
	row.UUID = id
	return row
}

func (d *database) put(row store.Document) (revision int64) {
	d.revisions++
	row.Revision, row.Allowed.Names = d.revisions, nil
	d.rows[row.UUID] = row
	return row.Revision
}

func (d *database) Load(ctx context.Context, ids ...model.UUID) (rows []store.Document, err error) {
	err = d.request(ctx, "load", func() {
		for _, id := range ids {
			rows = append(rows, d.row(id))
		}
	})
	return rows, err
}

func (d *database) Save(ctx context.Context, row *store.Document, follow store.FollowUps) (saved bool, err error) {
	a := actorOf(ctx)
	err = d.request(ctx, "save", func() {
		d.followUp(row.UUID, store.FollowUps{IfDependedOn: follow.IfDependedOn, Doubted: follow.Doubted})
		before := d.row(row.UUID)
		if before.Revision != row.Revision {
			return
		}
		row.Revision, a.saved = d.put(*row), d.elapsed()
		d.queue.add(follow.Jobs...)
		d.judge.saved(before, *row)
		d.note("%s saves %s as %s, %+v", a.name, short(row.UUID), row.State, tracedNewest{row.Newest, d.world})
		// A commit whose answer is lost is tried again, and then finds the row changed.
		saved = !d.faulty(d.traits.lostCommits, 12, a.name)
	})
	return saved, err
}

func (d *database) followUp(id model.UUID, follow store.FollowUps) {
	d.queue.add(follow.Jobs...)
	if slices.ContainsFunc(d.edges, func(e store.Edge) bool { return e.Target == id }) {
		d.queue.add(follow.IfDependedOn...)
	}
	if follow.Doubted.IsZero() {
		return
	}
	if !slices.ContainsFunc(d.doubts, func(doubt store.Doubt) bool { return doubt.UUID == id }) {
		d.doubts = append(d.doubts, store.Doubt{UUID: id, Since: follow.Doubted})
	}
	d.queue.add(queue.Job{Kind: store.Watch, Key: store.Singleton})
}

func (d *database) Settle(ctx context.Context, row *store.Document, s store.Settlement) error {
	return d.request(ctx, "settle", func() {
		stored := d.row(row.UUID)
		recorded := s.Record && stored.Delivery.Version == row.Delivery.Version
		if recorded {
			stored.Delivery.Sent, stored.HasEdges = row.Delivery.Sent, row.HasEdges
			d.put(stored)
		}
		if recorded && s.ReplaceEdges {
			d.confirmEdges(row.UUID, s.Edges)
		}
		if s.IfOvertaken != nil && stored.Delivery.CombinedVersion != row.Delivery.CombinedVersion {
			d.queue.add(*s.IfOvertaken)
		}
		d.followUp(row.UUID, s.FollowUps)
	})
}

func compareEdges(a, b store.Edge) int {
	return cmp.Or(cmp.Compare(a.Target, b.Target), cmp.Compare(a.Dependant, b.Dependant), cmp.Compare(a.ViewID, b.ViewID))
}

// confirmEdges adds none: an edge that another writer has deleted meanwhile stays deleted.
func (d *database) confirmEdges(dependant model.UUID, confirmed []store.Edge) {
	var kept []store.Edge
	for _, edge := range d.edges {
		i := slices.IndexFunc(confirmed, func(e store.Edge) bool { return compareEdges(e, edge) == 0 })
		if i >= 0 {
			kept = append(kept, confirmed[i])
		} else if edge.Dependant != dependant {
			kept = append(kept, edge)
		}
	}
	d.edges = kept
}

func (d *database) NoteLag(ctx context.Context, row *store.Document) error {
	return d.request(ctx, "note lag "+string(row.UUID), func() {
		if stored := d.row(row.UUID); stored.Revision == row.Revision && stored.Revision != 0 {
			stored.Newest.BehindSince = row.Newest.BehindSince
			d.rows[row.UUID] = stored
		}
	})
}

func (d *database) AddEdges(ctx context.Context, edges []store.Edge) error {
	return d.request(ctx, "add edges", func() {
		for _, edge := range edges {
			at, found := slices.BinarySearchFunc(d.edges, edge, compareEdges)
			if !found {
				d.edges = slices.Insert(d.edges, at, edge)
			}
			d.edges[at].Seen = 0
		}
	})
}

func (d *database) edgesWhere(ctx context.Context, wanted func(store.Edge) bool) (edges []store.Edge, err error) {
	err = d.request(ctx, "list edges", func() {
		edges = slices.DeleteFunc(slices.Clone(d.edges), func(e store.Edge) bool { return !wanted(e) })
	})
	return edges, err
}

func (d *database) EdgesAfter(ctx context.Context, after store.Edge, _ int) ([]store.Edge, error) {
	return d.edgesWhere(ctx, func(e store.Edge) bool { return e.Target == after.Target && compareEdges(e, after) > 0 })
}

func (d *database) EdgesOf(ctx context.Context, dependant model.UUID) ([]store.Edge, error) {
	return d.edgesWhere(ctx, func(e store.Edge) bool { return e.Dependant == dependant })
}

func (d *database) Removals(ctx context.Context, ids []model.UUID) (map[model.UUID]int64, error) {
	removals := map[model.UUID]int64{}
	return removals, d.request(ctx, "removals", func() {
		actorOf(ctx).checked = d.elapsed()
		for _, id := range ids {
			if at := d.row(id).Delivery.RemovedAt; at != 0 {
				removals[id] = at
			}
		}
	})
}

func (d *database) Add(ctx context.Context, jobs ...queue.Job) error {
	return d.request(ctx, "add jobs", func() { d.queue.add(jobs...) })
}

func (d *database) Payloads(ctx context.Context, jobs ...*queue.Job) (payloads [][]byte, err error) {
	err = d.request(ctx, "payload", func() {
		payloads = make([][]byte, len(jobs))
		for i, job := range jobs {
			payloads[i] = d.queue.payload(job)
		}
	})
	return payloads, err
}

// Doubts has none once every late write has landed, which spares the history a day of watching.
func (d *database) Doubts(ctx context.Context, _ time.Time) (doubts []store.Doubt, watched store.Watched, err error) {
	err = d.request(ctx, "doubts", func() {
		if d.elapsed() < faultsEnd+latestWrite+time.Minute {
			doubts, watched = slices.Clone(d.doubts), d.watched
		}
	})
	return doubts, watched, err
}

func (d *database) NoteWatched(ctx context.Context, watched store.Watched, risen []store.Doubt, repairs []queue.Job) error {
	return d.request(ctx, "note watched", func() {
		d.watched = watched
		for _, doubt := range risen {
			d.doubts[slices.IndexFunc(d.doubts, func(known store.Doubt) bool { return known.UUID == doubt.UUID })].Highest = doubt.Highest
		}
		d.queue.add(repairs...)
	})
}

// takeDown is an operator's doing.
func (d *database) takeDown(id model.UUID, down bool) {
	row := d.row(id)
	if !down && !row.Takedown.Has(rules.WholeDocument) {
		return
	}
	before := row
	d.queue.add(row.SetTakedown(rules.WholeDocument, down, "tid_takedown", time.Now()).Jobs...)
	d.put(row)
	d.judge.saved(before, row)
	d.note("an operator sets the takedown of %s to %t", short(id), down)
}
