package simulation

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
)

// memoryTables stands in for the SQL, at a hundredth of its cost. The histories that run on the real SQL keep it honest.
type memoryTables struct {
	rows map[model.UUID]store.Document
	// revisions is shared with copies, so that no revision is used twice.
	revisions *int64
	// edges are in the order of their targets, dependants and views.
	edges       []store.Edge
	unconfirmed []store.UnconfirmedWrite
	watched     store.Watched
	holds       []store.Hold
	brake       store.BrakeMemory
	jobs        []queue.Job
}

func newMemoryTables() *memoryTables {
	return &memoryTables{rows: map[model.UUID]store.Document{}, revisions: new(int64)}
}

func (m *memoryTables) copy() tables {
	c := *m
	c.rows = maps.Clone(m.rows)
	c.edges = slices.Clone(m.edges)
	c.unconfirmed = slices.Clone(m.unconfirmed)
	c.holds = slices.Clone(m.holds)
	c.brake.Releases = slices.Clone(m.brake.Releases)
	return &c
}

func (m *memoryTables) takeJobs() []queue.Job {
	jobs := m.jobs
	m.jobs = nil
	return jobs
}

func (m *memoryTables) put(row store.Document) (revision int64) {
	*m.revisions++
	row.Revision = *m.revisions
	row.Allowed.Names = nil
	m.rows[row.UUID] = row
	return row.Revision
}

func (m *memoryTables) Load(_ context.Context, ids ...model.UUID) (rows []store.Document, _ error) {
	for _, id := range ids {
		row := m.rows[id]
		row.UUID = id
		rows = append(rows, row)
	}
	return rows, nil
}

func (m *memoryTables) Save(_ context.Context, row *store.Document, follow store.FollowUps) (bool, error) {
	m.followUp(row.UUID, follow)
	if m.rows[row.UUID].Revision != row.Revision {
		return false, nil
	}
	row.Revision = m.put(*row)
	m.jobs = append(m.jobs, follow.Jobs...)
	m.saveHold(row.UUID, follow)
	return true, nil
}

func (m *memoryTables) followUp(id model.UUID, follow store.FollowUps) {
	if slices.ContainsFunc(m.edges, func(e store.Edge) bool { return e.Target == id }) {
		m.jobs = append(m.jobs, follow.IfDependedOn...)
	}
	if follow.UnconfirmedAt.IsZero() {
		return
	}
	if !slices.ContainsFunc(m.unconfirmed, func(write store.UnconfirmedWrite) bool { return write.UUID == id }) {
		m.unconfirmed = append(m.unconfirmed, store.UnconfirmedWrite{UUID: id, Since: follow.UnconfirmedAt})
	}
	m.jobs = append(m.jobs, queue.Job{Kind: store.WatchLateWrites, Key: store.Singleton})
}

func (m *memoryTables) Settle(_ context.Context, row *store.Document, s store.Settlement) error {
	stored, exists := m.rows[row.UUID]
	recorded := s.Record && exists && stored.Delivery.Version == row.Delivery.Version
	if recorded {
		stored.Delivery.Sent = row.Delivery.Sent
		stored.HasEdges = row.HasEdges
		m.put(stored)
	}
	if recorded && s.ReplaceEdges {
		m.confirmEdges(row.UUID, s.Edges)
	}
	if s.IfOvertaken != nil && stored.Delivery.CombinedVersion != row.Delivery.CombinedVersion {
		m.jobs = append(m.jobs, *s.IfOvertaken)
	}
	m.jobs = append(m.jobs, s.Jobs...)
	m.followUp(row.UUID, s.FollowUps)
	return nil
}

func compareEdges(a, b store.Edge) int {
	return cmp.Or(cmp.Compare(a.Target, b.Target), cmp.Compare(a.Dependant, b.Dependant), cmp.Compare(a.ViewID, b.ViewID))
}

// confirmEdges adds none: an edge that another writer has deleted meanwhile stays deleted.
func (m *memoryTables) confirmEdges(dependant model.UUID, confirmed []store.Edge) {
	var kept []store.Edge
	for _, edge := range m.edges {
		i := slices.IndexFunc(confirmed, func(e store.Edge) bool { return compareEdges(e, edge) == 0 })
		if i >= 0 {
			kept = append(kept, confirmed[i])
		} else if edge.Dependant != dependant {
			kept = append(kept, edge)
		}
	}
	m.edges = kept
}

func (m *memoryTables) NoteLag(_ context.Context, row *store.Document) error {
	if stored, exists := m.rows[row.UUID]; exists && stored.Revision == row.Revision {
		stored.Newest.BehindSince = row.Newest.BehindSince
		m.rows[row.UUID] = stored
	}
	return nil
}

func (m *memoryTables) AddEdges(_ context.Context, edges []store.Edge) error {
	for _, edge := range edges {
		at, found := slices.BinarySearchFunc(m.edges, edge, compareEdges)
		if !found {
			m.edges = slices.Insert(m.edges, at, edge)
		}
		m.edges[at].Seen = 0
	}
	return nil
}

func where[T any](all []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(element T) bool { return !wanted(element) })
}

func (m *memoryTables) EdgesAfter(_ context.Context, after store.Edge, _ int) ([]store.Edge, error) {
	return where(m.edges, func(e store.Edge) bool { return e.Target == after.Target && compareEdges(e, after) > 0 }), nil
}

func (m *memoryTables) EdgesOf(_ context.Context, dependant model.UUID) ([]store.Edge, error) {
	return where(m.edges, func(e store.Edge) bool { return e.Dependant == dependant }), nil
}

func (m *memoryTables) Removals(_ context.Context, ids []model.UUID) (map[model.UUID]int64, error) {
	removals := map[model.UUID]int64{}
	for _, id := range ids {
		if at := m.rows[id].Delivery.RemovedAt; at != 0 {
			removals[id] = at
		}
	}
	return removals, nil
}

func (m *memoryTables) UnconfirmedWrites(context.Context, time.Time) ([]store.UnconfirmedWrite, store.Watched, error) {
	return slices.Clone(m.unconfirmed), m.watched, nil
}

func (m *memoryTables) NoteWatched(_ context.Context, watched store.Watched, risen []store.UnconfirmedWrite, repairs []queue.Job) error {
	m.watched = watched
	for _, write := range risen {
		if i := slices.IndexFunc(m.unconfirmed, func(known store.UnconfirmedWrite) bool { return known.UUID == write.UUID }); i >= 0 {
			m.unconfirmed[i].Highest = write.Highest
		}
	}
	m.jobs = append(m.jobs, repairs...)
	return nil
}

func (m *memoryTables) saveHold(id model.UUID, follow store.FollowUps) {
	found := follow.Hold
	m.holds = slices.DeleteFunc(m.holds, func(h store.Hold) bool {
		if found == nil {
			return h.UUID == id && follow.EndsHold
		}
		return h.UUID == id && (h.Change != found.Change || found.Finder.Asked)
	})
	if found != nil && !slices.ContainsFunc(m.holds, func(h store.Hold) bool { return h.UUID == id }) {
		hold := *found
		hold.Status = store.Waiting
		m.holds = append(m.holds, hold)
	}
}

func (m *memoryTables) Holds(context.Context, model.UUID, int) ([]store.Hold, error) {
	return slices.Clone(m.holds), nil
}

func (m *memoryTables) ListNewHolds(_ context.Context, now time.Time) error {
	newest := now.UnixMilli()
	for _, hold := range m.holds {
		newest = max(newest, hold.List+1)
	}
	for i := range m.holds {
		m.holds[i].List = cmp.Or(m.holds[i].List, newest)
	}
	return nil
}

func isOf(g store.HoldGroup, h store.Hold) bool {
	return g.Harm == h.Harm && g.Finder == h.Finder && g.Status == h.Status
}

func isListedIn(g store.HoldGroup, h store.Hold) bool {
	return isOf(g, h) && h.List > 0 && h.List <= g.List
}

func (m *memoryTables) HoldGroups(context.Context) (groups []store.HoldGroup, _ error) {
	for _, h := range m.holds {
		i := slices.IndexFunc(groups, func(g store.HoldGroup) bool { return isOf(g, h) })
		if i < 0 {
			i = len(groups)
			groups = append(groups, store.HoldGroup{Harm: h.Harm, Finder: h.Finder, Status: h.Status, Oldest: h.Since})
		}
		groups[i].Count++
		groups[i].List = max(groups[i].List, h.List)
	}
	return groups, nil
}

func (m *memoryTables) SetHoldStatus(_ context.Context, group store.HoldGroup, status store.HoldStatus, _ string) error {
	for i, hold := range m.holds {
		if isListedIn(group, hold) {
			m.holds[i].Status = status
		}
	}
	return nil
}

func (m *memoryTables) release(wanted func(store.Hold) bool) (count int) {
	for _, h := range where(m.holds, wanted) {
		cause := string(h.Finder.Name) + " " + string(h.Harm)
		m.jobs = append(m.jobs, queue.Job{Kind: store.Released, Key: string(h.UUID), Cause: cause, TransactionID: h.TransactionID})
		count++
	}
	m.holds = slices.DeleteFunc(m.holds, wanted)
	return count
}

func (m *memoryTables) ReleaseHolds(_ context.Context, group store.HoldGroup, foundBy, now time.Time) error {
	count := m.release(func(h store.Hold) bool {
		return isListedIn(group, h) && !h.Since.After(foundBy) && !h.NotBefore.After(now)
	})
	if count > 0 {
		m.brake.Releases = append(m.brake.Releases, store.Release{At: now, Harm: group.Harm, Count: count})
	}
	return nil
}

func (m *memoryTables) ConfirmHolds(context.Context, int64) (int64, error) {
	return int64(m.release(func(store.Hold) bool { return true })), nil
}

func (m *memoryTables) RevisitHolds(_ context.Context, now, next, _ time.Time, _ int) error {
	for i, hold := range m.holds {
		if !hold.Due.After(now) {
			m.holds[i].Due = next
			m.jobs = append(m.jobs, queue.Job{Kind: store.BackgroundAudit, Key: string(hold.UUID), TransactionID: "tid_revisit"})
		}
	}
	return nil
}

func (m *memoryTables) BrakeMemory(context.Context) (store.BrakeMemory, error) {
	memory := m.brake
	memory.Releases = slices.Clone(memory.Releases)
	return memory, nil
}

func (m *memoryTables) SetBrakeMemory(_ context.Context, memory store.BrakeMemory) error {
	m.brake = memory
	return nil
}

func (m *memoryTables) CountOut(context.Context, int) (count int, _ error) {
	for _, row := range m.rows {
		if row.State.Out() {
			count++
		}
	}
	return count, nil
}
