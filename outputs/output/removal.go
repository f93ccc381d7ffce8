package output

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"post-publication-combiner/internal/cdn"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/current"
)

// A removal has one way in: it edits the table of current messages, and the outputs apply the edited rows before any others.
// Until they have, routes ask Hidden before they show a document.

// Remove takes whatever has been removed of a document out of the table, and queues urgent jobs for the edited rows.
func (s *Set) Remove(ctx context.Context, id model.UUID) error {
	if !s.Any() {
		return nil
	}
	return s.env.Messages.Remove(ctx, id)
}

func (s *Set) queueEdited(tx sqldb.Querier, row current.Row) {
	for _, f := range s.tableFollowers() {
		tx.Defer(queue.Add(f.job(row, queue.Urgent))...)
	}
}

// messageGrace is how long an edited row waits for its document's next message, before that message is asked for.
const messageGrace = 5 * time.Second

// resendUnreplaced asks for the messages of documents whose edited rows nothing has replaced.
func (s *Set) resendUnreplaced(ctx context.Context) (more bool, err error) {
	removals, err := s.env.Queue.Total(ctx, store.Removal, store.Retract, store.Amend)
	if err != nil || removals.Count > removals.Failing { // The messages of these removals are still to come.
		return false, err
	}
	return s.env.Messages.Unreplaced(ctx, time.Now().Add(-messageGrace), func(tx sqldb.Querier, id model.UUID) {
		tx.Defer(queue.Add(queue.Job{Kind: store.Resend, Key: string(id), TransactionID: model.NewTransactionID()})...)
	})
}

// Hiding is why an output may not show a document that it still has.
type Hiding int

// The hidings.
const (
	NotHidden Hiding = iota
	// Removed means that the document itself has been removed.
	Removed
	// Outdated means that the output's result shows something that has been removed, and cannot be made again without it: the table
	// has no message of the document, or the output rejects the message.
	Outdated
)

// Hidden returns an entry for each of some documents that an output may not show now. Where a document's result shows something that
// has been removed, Hidden first has the output apply the edited message. So call Hidden before reading what is to be shown.
func (e *Env) Hidden(ctx context.Context, output string, ids ...model.UUID) (map[model.UUID]Hiding, error) {
	hidden := map[model.UUID]Hiding{}
	for len(ids) > 0 {
		outdated, err := e.findHidden(ctx, output, ids, hidden)
		if err != nil {
			return nil, err
		}
		ids, err = e.set.followerNamed(output).renewAll(ctx, outdated)
		if err != nil {
			return nil, err
		}
	}
	return hidden, nil
}

// findHidden sets or clears some documents' entries in hidden, and lists the documents that are Outdated.
func (e *Env) findHidden(ctx context.Context, output string, ids []model.UUID, hidden map[model.UUID]Hiding) ([]model.UUID, error) {
	held, err := listApplied(ctx, e.DB, output, ids)
	if err != nil {
		return nil, err
	}
	var concerned []model.UUID
	for _, h := range held {
		concerned = append(append(concerned, h.id), h.shown.Targets()...)
	}
	removed, err := e.Store.RemovedOf(e.DB.Read(ctx), concerned)
	if err != nil {
		return nil, err
	}
	var outdated []model.UUID
	for _, h := range held {
		switch own := removed[h.id]; {
		case own.Whole() && h.version < own.At:
			hidden[h.id] = Removed
		case h.shown.HasRemoved(removed):
			hidden[h.id] = Outdated
			outdated = append(outdated, h.id)
		default:
			delete(hidden, h.id)
		}
	}
	return outdated, nil
}

// renewAll has the follower apply some documents' messages now, and lists the documents whose results have changed.
func (f *follower) renewAll(ctx context.Context, ids []model.UUID) ([]model.UUID, error) {
	renewed := make([]model.UUID, len(ids))
	var group errgroup.Group
	group.SetLimit(jobSlots)
	for i, id := range ids {
		group.Go(func() error {
			changed, err := f.renew(ctx, id)
			if changed {
				renewed[i] = id
			}
			return err
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(renewed, func(id model.UUID) bool { return id == "" }), err
}

// renew has the follower apply one document's message now, and reports false where the result is as outdated as before. Callers for
// the same document share the work, which goes on if they leave.
func (f *follower) renew(ctx context.Context, id model.UUID) (changed bool, err error) {
	result := f.renewals.DoChan(string(id), func() (any, error) {
		applied, err := f.catchUp(f.open, id, attempt{urgent: true})
		if err != nil || applied {
			return applied, err
		}
		outdated, err := f.env.findHidden(f.open, f.name, []model.UUID{id}, map[model.UUID]Hiding{})
		return len(outdated) == 0, err // The document's job may have renewed the result first.
	})
	select {
	case done := <-result:
		return done.Val.(bool), done.Err
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

// Removed returns the documents among ids that have been removed. Unlike Hidden, it may be called after reading, as for a list of
// titles.
func (e *Env) Removed(ctx context.Context, ids ...model.UUID) (gone []model.UUID, err error) {
	removed, err := e.Store.RemovedOf(e.DB.Read(ctx), ids)
	for id, of := range removed {
		if _, hidden := of.AsTarget(); hidden {
			gone = append(gone, id)
		}
	}
	return gone, err
}

// IsRemoving reports whether some removal has yet to reach an output's tables.
func (e *Env) IsRemoving(ctx context.Context, output string) (bool, error) {
	editing, err := e.Queue.Any(ctx, store.Removal)
	if editing || err != nil {
		return editing, err
	}
	return e.Queue.AnyUrgent(ctx, kindOf(output))
}

// Removing names the outputs that some removal has yet to reach. It checks the steps in the order in which a removal passes through
// them, so that it misses no removal that moves on meanwhile.
func (s *Set) Removing(ctx context.Context) (waiting []string, err error) {
	var outputs []Description
	for _, output := range s.chosen {
		if d := output.Describe(); d.Public {
			outputs = append(outputs, d)
		}
	}
	for _, d := range outputs {
		// An output that is built on another output also waits for the other's jobs.
		for _, kinds := range [][]queue.Kind{{kindOf(d.Name), kindOf(d.Brings)}, d.RemovalKinds} {
			urgent, err := s.env.Queue.AnyUrgent(ctx, kinds...)
			if err != nil {
				return nil, err
			}
			if urgent {
				waiting = append(waiting, "the "+d.Name+" output")
				break
			}
		}
	}
	purging, err := s.env.Queue.AnyUrgent(ctx, cdn.Kind)
	if purging {
		waiting = append(waiting, "the CDN")
	}
	return waiting, err
}
