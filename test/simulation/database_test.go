package simulation

import (
	"context"
	"fmt"
	"slices"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
)

// tables is the part of store.Store that the simulation uses. Its methods take no virtual time.
type tables interface {
	Load(ctx context.Context, ids ...model.UUID) ([]store.Document, error)
	Save(ctx context.Context, row *store.Document, follow store.FollowUps) (bool, error)
	Settle(ctx context.Context, row *store.Document, settlement store.Settlement) error
	NoteLag(ctx context.Context, row *store.Document) error
	Removals(ctx context.Context, ids []model.UUID) (map[model.UUID]int64, error)
	AddEdges(ctx context.Context, edges []store.Edge) error
	EdgesAfter(ctx context.Context, after store.Edge, limit int) ([]store.Edge, error)
	EdgesOf(ctx context.Context, dependant model.UUID) ([]store.Edge, error)
	UnconfirmedWrites(ctx context.Context, after time.Time) ([]store.UnconfirmedWrite, store.Watched, error)
	NoteWatched(ctx context.Context, watched store.Watched, risen []store.UnconfirmedWrite, repairs []queue.Job) error

	Holds(ctx context.Context, after model.UUID, limit int) ([]store.Hold, error)
	ListNewHolds(ctx context.Context, now time.Time) error
	HoldGroups(ctx context.Context) ([]store.HoldGroup, error)
	SetHoldStatus(ctx context.Context, group store.HoldGroup, status store.HoldStatus, why string) error
	ReleaseHolds(ctx context.Context, group store.HoldGroup, foundBy, now time.Time) error
	ConfirmHolds(ctx context.Context, list int64) (int64, error)
	RevisitHolds(ctx context.Context, now, next, nextIfDismissed time.Time, limit int) error
	BrakeMemory(ctx context.Context) (store.BrakeMemory, error)
	SetBrakeMemory(ctx context.Context, memory store.BrakeMemory) error
	CountOut(ctx context.Context, limit int) (int, error)

	// takeJobs hands over the jobs that have been added since the last call.
	takeJobs() []queue.Job
	// copy is a backup.
	copy() tables
}

// database stands before the tables. It gives each operation its time and its faults, and shows it to the judge.
type database struct {
	*world
	tables tables
}

// instantly is for the tables, whose operations cannot be interrupted.
var instantly = context.Background()

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// do runs an operation between the two legs of a request, and moves the jobs that it has added to the queue.
func (d *database) do(ctx context.Context, name string, operation func()) error {
	return d.request(ctx, name, func() {
		operation()
		d.queue.add(d.tables.takeJobs()...)
	})
}

func (d *database) row(id model.UUID) store.Document { return must(d.tables.Load(instantly, id))[0] }

func (d *database) Load(ctx context.Context, ids ...model.UUID) (rows []store.Document, err error) {
	err = d.do(ctx, fmt.Sprint("load ", shortAll(ids)), func() { rows = must(d.tables.Load(instantly, ids...)) })
	return rows, err
}

func (d *database) Save(ctx context.Context, row *store.Document, follow store.FollowUps) (saved bool, err error) {
	a := actorOf(ctx)
	err = d.do(ctx, "save "+short(row.UUID), func() {
		before := d.row(row.UUID)
		if !must(d.tables.Save(instantly, row, follow)) {
			return
		}
		a.saved = d.elapsed()
		d.note("%s saves %s as %s, %+v", a.name, short(row.UUID), row.State, tracedNewest{row.Newest, d.world})
		if follow.Hold != nil {
			d.note("    the change is held, to %s: %s", follow.Hold.Harm, follow.Hold.Detail)
		}
		d.judge.saved(before, *row)
		d.judge.checkHarm(a, before, *row)
		// A commit whose answer is lost is tried again, and then finds the row changed.
		saved = !d.faulty(d.traits.lostCommits, 12, a.name)
	})
	return saved, err
}

func (d *database) Settle(ctx context.Context, row *store.Document, s store.Settlement) error {
	return d.do(ctx, "settle", func() { check(d.tables.Settle(instantly, row, s)) })
}

func (d *database) NoteLag(ctx context.Context, row *store.Document) error {
	return d.do(ctx, "note lag "+string(row.UUID), func() { check(d.tables.NoteLag(instantly, row)) })
}

func (d *database) AddEdges(ctx context.Context, edges []store.Edge) error {
	return d.do(ctx, "add edges", func() { check(d.tables.AddEdges(instantly, edges)) })
}

func (d *database) EdgesAfter(ctx context.Context, after store.Edge, limit int) (edges []store.Edge, err error) {
	err = d.do(ctx, "list edges", func() { edges = must(d.tables.EdgesAfter(instantly, after, limit)) })
	return edges, err
}

func (d *database) EdgesOf(ctx context.Context, dependant model.UUID) (edges []store.Edge, err error) {
	err = d.do(ctx, "list edges", func() { edges = must(d.tables.EdgesOf(instantly, dependant)) })
	return edges, err
}

func (d *database) Removals(ctx context.Context, ids []model.UUID) (removals map[model.UUID]int64, err error) {
	err = d.do(ctx, "removals", func() {
		actorOf(ctx).checked = d.elapsed()
		removals = must(d.tables.Removals(instantly, ids))
	})
	return removals, err
}

// IsCatchingUp is always false, since the simulation's replicas do no work until a restored database has caught up.
func (*database) IsCatchingUp(context.Context) (bool, error) { return false, nil }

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

// UnconfirmedWrites has none once every late write has landed, which spares the history a day of watching.
func (d *database) UnconfirmedWrites(
	ctx context.Context, after time.Time,
) (unconfirmed []store.UnconfirmedWrite, watched store.Watched, err error) {
	err = d.do(ctx, "unconfirmed", func() {
		if d.elapsed() < faultsEnd+latestWrite+time.Minute {
			unconfirmed, watched, err = d.tables.UnconfirmedWrites(instantly, after)
			check(err)
		}
	})
	return unconfirmed, watched, err
}

func (d *database) NoteWatched(ctx context.Context, watched store.Watched, risen []store.UnconfirmedWrite, repairs []queue.Job) error {
	return d.do(ctx, "note watched", func() { check(d.tables.NoteWatched(instantly, watched, risen, repairs)) })
}

func (d *database) ListNewHolds(ctx context.Context, now time.Time) error {
	return d.do(ctx, "list holds", func() { check(d.tables.ListNewHolds(instantly, now)) })
}

func (d *database) HoldGroups(ctx context.Context) (groups []store.HoldGroup, err error) {
	err = d.do(ctx, "count holds", func() { groups = must(d.tables.HoldGroups(instantly)) })
	return groups, err
}

func (d *database) SetHoldStatus(ctx context.Context, group store.HoldGroup, status store.HoldStatus, why string) error {
	return d.do(ctx, "hold", func() {
		d.note("the brake holds %d changes, since %s", group.Count, why)
		check(d.tables.SetHoldStatus(instantly, group, status, why))
	})
}

func (d *database) ReleaseHolds(ctx context.Context, group store.HoldGroup, foundBy, now time.Time) error {
	return d.do(ctx, "release", func() {
		before := d.holds()
		check(d.tables.ReleaseHolds(instantly, group, foundBy, now))
		after := d.holds()
		for _, hold := range before {
			if !slices.ContainsFunc(after, func(left store.Hold) bool { return left.UUID == hold.UUID }) {
				d.judge.released(hold)
			}
		}
	})
}

func (d *database) RevisitHolds(ctx context.Context, now, next, nextIfDismissed time.Time, limit int) error {
	return d.do(ctx, "revisit", func() { check(d.tables.RevisitHolds(instantly, now, next, nextIfDismissed, limit)) })
}

// The brake's reads of single figures take no time, which keeps histories short.

func (d *database) BrakeMemory(context.Context) (store.BrakeMemory, error) {
	d.Lock()
	defer d.Unlock()
	return d.tables.BrakeMemory(instantly)
}

func (d *database) CountOut(_ context.Context, limit int) (int, error) {
	d.Lock()
	defer d.Unlock()
	return d.tables.CountOut(instantly, limit)
}

func (d *database) PassState(_ context.Context, finder store.Finder) (store.PassState, error) {
	d.Lock()
	defer d.Unlock()
	running := slices.ContainsFunc(d.queue.jobs, func(job *queuedJob) bool { return job.Kind == finder.Name })
	return store.PassState{Ended: finder.IsFullPass() && !running}, nil
}

func (d *database) SetBrakeMemory(ctx context.Context, memory store.BrakeMemory) error {
	return d.do(ctx, "brake's memory", func() { check(d.tables.SetBrakeMemory(instantly, memory)) })
}

func (d *database) holds() []store.Hold { return must(d.tables.Holds(instantly, "", 100)) }

// confirmHolds is an operator's doing, and reports whether there were any.
func (d *database) confirmHolds() bool {
	count := must(d.tables.ConfirmHolds(instantly, store.EveryHold))
	d.queue.add(d.tables.takeJobs()...)
	d.note("an operator confirms %d changes", count)
	return count > 0
}

// takeDown is an operator's doing.
func (d *database) takeDown(id model.UUID, down bool) {
	row := d.row(id)
	if !down && !row.Takedown.Has(rules.WholeDocument) {
		return
	}
	d.setTakedown(&row, down)
	if down != d.judge.isTakenDown(id) {
		d.judge.takedowns[id] = append(d.judge.takedowns[id], d.elapsed())
	}
	d.note("an operator sets the takedown of %s to %t", short(id), down)
}

func (d *database) setTakedown(row *store.Document, down bool) {
	follow := row.SetTakedown(rules.WholeDocument, down, "tid_takedown", time.Now())
	must(d.tables.Save(instantly, row, follow))
	d.queue.add(d.tables.takeJobs()...)
}
