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

// Remove edits the rows that have what has been removed of a document.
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

// messageGrace is how long after a removal has edited a row the document's own next message should have begun.
const messageGrace = 5 * time.Second

// resendUnreplaced asks for the messages of documents whose edited rows nothing has replaced.
func (s *Set) resendUnreplaced(ctx context.Context) (more bool, err error) {
	removals, err := s.env.Queue.Total(ctx, store.Removal, store.Retract, store.Amend)
	if err != nil || removals.Count > removals.Failing { // Their messages are still to come.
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
	// Removed is the document itself.
	Removed
	// Outdated shows something that has been removed, and the output cannot make it again without that:
	// the table has no message of the document, or the output rejects the message.
	Outdated
)

// Hidden has an entry for each of some documents that an output may not show now. Where a document shows something
// that has been removed, Hidden first has the output apply it without that. So read what is to be shown afterwards.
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

// findHidden sets or clears the entries of some documents, and lists those that are Outdated.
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

// renewAll applies some documents' rows now, and lists the documents of which the follower has since had a change.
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

// renew shares its work between the readers of one document, and goes on if they leave.
// It reports false where the follower is as outdated as it was.
func (f *follower) renew(ctx context.Context, id model.UUID) (changed bool, err error) {
	result := f.renewals.DoChan(string(id), func() (any, error) {
		applied, err := f.catchUp(f.open, id, true, false)
		if err != nil || applied {
			return applied, err
		}
		outdated, err := f.env.findHidden(f.open, f.name, []model.UUID{id}, map[model.UUID]Hiding{})
		return len(outdated) == 0, err // Its job may have come first.
	})
	select {
	case done := <-result:
		return done.Val.(bool), done.Err
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

// Removed lists those of some documents that are removed. Unlike Hidden, it may be asked after reading, as a list of titles must.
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

// Removing names the outputs that some removal has yet to reach. It reads each step before the one that it leads to.
func (s *Set) Removing(ctx context.Context) (waiting []string, err error) {
	var outputs []Description
	for _, output := range s.chosen {
		if d := output.Describe(); d.Public {
			outputs = append(outputs, d)
		}
	}
	for _, d := range outputs {
		// An output that follows another one waits for that too.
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
