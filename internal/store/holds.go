package store

import (
	"context"
	"strings"
	"time"

	"post-publication-combiner/internal/murmur"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
)

const (
	brakeSetting      = "brake_memory"
	newestListSetting = "brake_list"
)

// HoldStatus is how far a hold has come. The values are stored, and docs/brake.md lists them.
type HoldStatus string

// The statuses.
const (
	// Waiting is a change that the brake has yet to weigh.
	Waiting HoldStatus = "waiting"
	// Held is a change that waits for an operator, or for its cause to go.
	Held HoldStatus = "held"
	// Cancelled is Held for a change that a cancelled pass found. Only an operator can release it.
	Cancelled HoldStatus = "cancelled"
	// Dismissed is a change that an operator has refused. It is no longer listed or counted.
	Dismissed HoldStatus = "dismissed"
)

// Finder is what has found a change.
type Finder struct {
	// Name is Audit, Reindex or BackgroundAudit for a pass, and otherwise the name of the look's trigger.
	Name queue.Kind
	// Asked is set for a pass that an operator has started.
	Asked bool
}

// IsFullPass reports whether the finder has a start and an end.
func (f Finder) IsFullPass() bool { return f.Name == Audit || f.Name == Reindex }

// String names the finder in a sentence.
func (f Finder) String() string {
	switch f.Name {
	case Audit:
		return "the audit"
	case BackgroundAudit:
		return "the background audit"
	case Refresh, Retract:
		return "the refresh of a dependant"
	case "event", "force":
		return "a look at the document"
	}
	return "a " + string(f.Name)
}

// Hold is a harmful change of one document that has not been made.
type Hold struct {
	rules.Hold
	UUID          model.UUID
	Finder        Finder
	TransactionID string
	Since         time.Time
	// Due is when the document is next looked at.
	Due    time.Time
	Status HoldStatus
	// Why is the brake's reason for holding the change.
	Why string
	// List is the number of the first list that has the hold, or 0. Every later list has the hold too.
	List int64
}

func holdColumns(h *Hold) []any {
	return []any{
		&h.UUID, &h.Harm, (*int64)(&h.Change), &h.Detail, &h.Finder.Name, &h.Finder.Asked, &h.TransactionID,
		sqldb.Time(&h.Since), sqldb.Time(&h.NotBefore), sqldb.Time(&h.Due), &h.Status, &h.Why, &h.List,
	}
}

// holdStatements returns the statements that update the table of holds along with the document's row. A hold that is found again keeps its
// status, unless the change differs or an operator has asked for the pass.
func (d *Document) holdStatements(revision int64, follow FollowUps) (statements []sqldb.Statement) {
	id, h := string(d.UUID), follow.Hold
	if h == nil && follow.EndsHold && d.mayBeHeld {
		return []sqldb.Statement{{Key: id, Query: endHold, Args: []any{id, revision}}}
	}
	if h == nil {
		return nil
	}
	return []sqldb.Statement{
		{Key: id, Query: endOtherHold, Args: []any{id, revision, int64(h.Change), string(h.Harm), h.Finder.Asked}},
		{Key: id, Query: addHold, Args: []any{
			id, revision, murmur.Hash([]byte(id)), string(h.Harm), int64(h.Change), shorten(h.Detail),
			string(h.Finder.Name), h.Finder.Asked, h.TransactionID,
			sqldb.Millis(h.Since), sqldb.Millis(h.NotBefore), sqldb.Millis(h.Due),
		}},
	}
}

// HoldOf returns a document's hold, or nil.
func (s *Store) HoldOf(ctx context.Context, id model.UUID) (*Hold, error) {
	var hold Hold
	if found, err := s.db.Read(ctx).Row(holdOf, id).Scan(holdColumns(&hold)...); !found {
		return nil, err
	}
	return &hold, nil
}

// Holds pages through the holds that have not been dismissed, in the order of their UUIDs.
func (s *Store) Holds(ctx context.Context, after model.UUID, limit int) ([]Hold, error) {
	return sqldb.All(s.db.Read(ctx), holdColumns, listHolds, after, limit)
}

// HoldGroup counts the holds that have one harm, finder and status.
type HoldGroup struct {
	Harm   rules.Harm
	Finder Finder
	Status HoldStatus
	Count  int
	// Oldest and Newest are when the first and the last of the holds were found.
	Oldest, Newest time.Time
	// Why is the brake's latest reason for holding any of them.
	Why string
	// Listed counts the holds that are on a list, and List is the number of the newest such list.
	Listed int
	List   int64
}

// args are the parameters of inGroup.
func (g HoldGroup) args(more ...any) []any {
	return append([]any{string(g.Harm), string(g.Finder.Name), g.Finder.Asked, string(g.Status), g.List}, more...)
}

// HoldGroups sums up all holds.
func (s *Store) HoldGroups(ctx context.Context) ([]HoldGroup, error) {
	return sqldb.All(s.db.Read(ctx), func(g *HoldGroup) []any {
		return []any{
			&g.Harm, &g.Finder.Name, &g.Finder.Asked, &g.Status, &g.Count,
			sqldb.Time(&g.Oldest), sqldb.Time(&g.Newest), &g.Listed, &g.List, &g.Why,
		}
	}, groupHolds)
}

// ListNewHolds puts the holds that are on no list yet on a new list. Lists are numbered by the time in milliseconds, and always rise. Only
// the brake's job calls ListNewHolds, so a list never gains a hold after an operator has seen its number.
func (s *Store) ListNewHolds(ctx context.Context, now time.Time) error {
	if err := s.moveEarlierHolds(ctx); err != nil {
		return err
	}
	if found, err := s.db.Read(ctx).Exists(anyUnlistedHold); !found {
		return err
	}
	return s.db.WriteMany(ctx, func(tx sqldb.Querier) error {
		newest, err := decoded[int64](tx, newestListSetting)
		if err != nil {
			return err
		}
		newest = max(now.UnixMilli(), newest+1)
		if _, err := tx.Exec(listNewHolds, newest); err != nil {
			return err
		}
		return set(tx, newestListSetting, encode(newest))
	})
}

// HasList reports whether a list with this number or a higher one has been made.
func (s *Store) HasList(ctx context.Context, number int64) (bool, error) {
	newest, err := decoded[int64](s.db.Read(ctx), newestListSetting)
	return number <= newest, err
}

// SetHoldStatus changes the status of a group's holds.
func (s *Store) SetHoldStatus(ctx context.Context, group HoldGroup, status HoldStatus, why string) error {
	return s.db.WriteMany(ctx, func(tx sqldb.Querier) error {
		_, err := tx.Exec(setHoldStatus, group.args(string(status), why)...)
		return err
	})
}

// BrakeMemory is what the brake keeps between its runs.
type BrakeMemory struct {
	// Releases are the changes that the brake has released without an operator in the last day.
	Releases []Release `json:"releases"`
	// Held counts the holds that have the status Held, and HeldSince is when that count last changed.
	Held      int       `json:"held"`
	HeldSince time.Time `json:"heldSince,omitzero"`
}

// Release counts changes that the brake has let through together.
type Release struct {
	At    time.Time  `json:"at"`
	Harm  rules.Harm `json:"harm"`
	Count int        `json:"count"`
}

// BrakeMemory reads what SetBrakeMemory and ReleaseHolds have stored.
func (s *Store) BrakeMemory(ctx context.Context) (BrakeMemory, error) {
	return decoded[BrakeMemory](s.db.Read(ctx), brakeSetting)
}

// SetBrakeMemory stores the brake's memory. Only the brake's job may call it.
func (s *Store) SetBrakeMemory(ctx context.Context, memory BrakeMemory) error {
	return s.exec(ctx, Singleton, setSetting, brakeSetting, encode(memory))
}

// ReleaseHolds releases the holds of a group that were found no later than foundBy, and whose NotBefore is no later than now. It adds them
// to the brake's memory in the same transaction.
func (s *Store) ReleaseHolds(ctx context.Context, group HoldGroup, foundBy, now time.Time) error {
	return s.db.WriteMany(ctx, func(tx sqldb.Querier) error {
		count, err := release(tx, dueInGroup, group.args(sqldb.Millis(foundBy), sqldb.Millis(now)))
		if err != nil || count == 0 {
			return err
		}
		memory, err := decoded[BrakeMemory](tx, brakeSetting)
		if err != nil {
			return err
		}
		memory.Releases = append(memory.Releases, Release{At: now, Harm: group.Harm, Count: int(count)})
		return set(tx, brakeSetting, encode(memory))
	})
}

// release replaces holds with the jobs that make their changes. It first gives the holds a status that only this transaction
// sees, so that its three statements are about the same rows.
func release(tx sqldb.Querier, condition string, args []any) (count int64, err error) {
	count, err = tx.Exec(markReleased+condition, args...)
	if err != nil || count == 0 {
		return 0, err
	}
	if _, err := tx.Exec(queueReleased); err != nil {
		return 0, err
	}
	_, err = tx.Exec(deleteReleased)
	return count, err
}

// Permission returns which pass found a Released job's change, and which harm the job may do. A job of the
// previous release may only remove.
func Permission(job *queue.Job) (Finder, rules.Harm) {
	finder, harm, found := strings.Cut(job.Cause, " ")
	if !found {
		harm = string(rules.Removal)
	}
	return Finder{Name: queue.Kind(finder)}, rules.Harm(harm)
}

// EveryHold stands in for a list's number, and also takes the holds that are on no list yet.
const EveryHold = -1

// ConfirmHolds lets through the changes that are on a list, and counts them.
func (s *Store) ConfirmHolds(ctx context.Context, list int64) (count int64, err error) {
	err = s.db.WriteMany(ctx, func(tx sqldb.Querier) (err error) {
		count, err = release(tx, onList, []any{list})
		return err
	})
	return count, err
}

// DismissHolds refuses the changes that are on a list, and counts them.
func (s *Store) DismissHolds(ctx context.Context, list int64) (count int64, err error) {
	err = s.db.WriteMany(ctx, func(tx sqldb.Querier) (err error) {
		count, err = tx.Exec(dismissHolds, list)
		return err
	})
	return count, err
}

// WhyCancelled is the reason for holding what a cancelled pass has found.
func WhyCancelled(pass queue.Kind) string {
	return "the " + string(pass) + " that found them was cancelled"
}

func cancelHolds(tx sqldb.Querier, pass queue.Kind) error {
	_, err := tx.Exec(cancelWaitingHolds, string(pass), WhyCancelled(pass))
	return err
}

// RevisitHolds queues another look at up to limit held documents that are due, and sets when each is next due. It queues nothing while
// earlier looks wait. It also sets markHeld on each row again: a look ends a hold only if the row has that mark, and a row that a
// restore has carried over may lack it.
func (s *Store) RevisitHolds(ctx context.Context, now, next, nextIfDismissed time.Time, limit int) error {
	ids, err := sqldb.All(s.db.Read(ctx), sqldb.Column[string], holdsDue, sqldb.Millis(now), limit)
	if err != nil {
		return err
	}
	var statements []sqldb.Statement
	for _, id := range ids {
		job := queue.Job{Kind: BackgroundAudit, Key: id, Cause: encode(AuditPass{Revisit: true}), TransactionID: model.NewTransactionID()}
		statements = append(append(statements, queue.Add(job)...),
			sqldb.Statement{Key: id, Query: addMark, Args: []any{id, int64(markHeld)}},
			sqldb.Statement{Key: id, Query: postponeHold, Args: []any{id, sqldb.Millis(next), sqldb.Millis(nextIfDismissed)}})
	}
	return s.db.Commit(ctx, statements...)
}

// HastenHolds makes held documents due for another look, and counts them. An id of "" means all held documents.
func (s *Store) HastenHolds(ctx context.Context, id model.UUID) (count int64, err error) {
	err = s.db.WriteMany(ctx, func(tx sqldb.Querier) (err error) {
		count, err = tx.Exec(hastenHolds, string(id))
		return err
	})
	return count, err
}

// CountOut counts the documents that consumers hold, up to a limit.
func (s *Store) CountOut(ctx context.Context, limit int) (count int, err error) {
	_, err = s.db.Read(ctx).Row(countOut, limit).Scan(&count)
	return count, err
}

// PassState is what the brake needs to know of the pass that has found a change.
type PassState struct {
	// Ended is never set for the background audit, or for a look that belongs to no pass.
	Ended, Cancelled bool
	Checked          int
}

// PassState describes the current or last full pass of a kind. For any other finder it has the background audit's recent checks.
func (s *Store) PassState(ctx context.Context, finder Finder) (state PassState, err error) {
	switch finder.Name {
	case Reindex:
		progress, err := s.ReindexProgress(ctx)
		return PassState{Ended: !progress.Running, Cancelled: progress.Cancelled, Checked: progress.Done}, err
	case Audit:
		return s.auditState(ctx)
	}
	tallies, err := s.Tallies(ctx, BackgroundAudit)
	return PassState{Checked: tallies[Checked] - tallies[CheckedBefore]}, err
}

// auditState reads whether the pass runs before it reads the rest, so that Cancelled is final for a pass that has ended.
func (s *Store) auditState(ctx context.Context) (state PassState, err error) {
	running, err := s.Auditing(ctx)
	if err != nil {
		return state, err
	}
	pass, err := s.AuditPass(ctx)
	if err != nil {
		return state, err
	}
	tallies, err := s.Tallies(ctx, Audit)
	return PassState{Ended: !running, Cancelled: pass.Cancelled, Checked: tallies[Checked]}, err
}
