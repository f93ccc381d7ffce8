package current

import (
	"context"
	"time"

	"post-publication-combiner/internal/batch"
	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
)

// addition is a message on its way into the table.
type addition struct {
	ctx     context.Context //nolint:containedctx // It waits for a transaction that it shares.
	message *model.Message
	row     stored
	// added is nil where the table has kept the row that it had.
	added *Message
	done  chan error
}

// Add stores a message, less what has been removed of it, in a transaction that it shares with other callers.
// record is the message as the topic has it. The result is nil where the table has that version, or a later one.
func (t *Table) Add(ctx context.Context, message *model.Message, record []byte) (*Message, error) {
	partial := !t.Whole && hasInternalContent(message)
	if partial {
		record = withoutInternalContent(message)
	}
	return t.add(ctx, message, record, partial)
}

// AddPartial is Add for a message that has lost its internalContent already.
func (t *Table) AddPartial(ctx context.Context, message *model.Message) (*Message, error) {
	return t.add(ctx, message, withoutInternalContent(message), !message.Deleted)
}

func (t *Table) add(ctx context.Context, message *model.Message, record []byte, partial bool) (*Message, error) {
	t.starting.Do(func() { t.additions.Run = t.addTogether })
	a := &addition{ctx: ctx, message: message, row: storedOf(message, record), done: make(chan error, 1)}
	a.row.Partial = partial
	t.additions.Add("", a)
	if err := <-a.done; err != nil {
		return nil, err
	}
	return a.added, nil
}

// addTogether stores the additions that have gathered, up to a large message's worth, and returns the others.
func (t *Table) addTogether(waiting []*addition) (left []*addition) {
	count := 0
	for size := 0; count < len(waiting) && size < 2*budget.Large; count++ {
		size += len(waiting[count].row.packed)
	}
	defer batch.Linger(time.Now(), count)
	t.commit(waiting[:count])
	return waiting[count:]
}

func (t *Table) commit(group []*addition) {
	err := t.write(group[0].ctx, func(tx sqldb.Querier, next func() int64) error { return t.store(tx, next, group) })
	if len(group) > 1 && t.DB.Permanent(err) { // One of them is at fault, and must not fail the rest.
		for _, a := range group {
			t.commit([]*addition{a})
		}
		return
	}
	for _, a := range group {
		a.done <- err
	}
}

func (t *Table) store(tx sqldb.Querier, next func() int64, group []*addition) error {
	ids, rows := make([]model.UUID, len(group)), make([]Row, len(group))
	for i, a := range group {
		ids[i], rows[i] = a.row.UUID, a.row.Row
	}
	earlier, err := t.readRows(tx, ids)
	if err != nil {
		return err
	}
	removed, err := t.removedOf(tx, rows...)
	if err != nil {
		return err
	}
	var statements []sqldb.Statement
	for _, a := range group {
		a.added = nil
		id, row, message := a.row.UUID, a.row, a.message
		if !row.replaces(earlier[id], removed[id]) {
			continue
		}
		if row.isOutdated(removed) {
			row, message, err = row.withoutRemoved(removed)
			if err != nil {
				return err
			}
			if row.Version <= earlier[id].Version {
				continue
			}
		}
		row.inheritTypes(earlier[id])
		row.Change = next()
		statements = append(statements, saving(row, earlier[id])...)
		a.added = &Message{Message: message, Row: row.Row, Removed: removed[id], Removes: takesBack(message, row.Row, earlier[id])}
		earlier[id] = row.Row
	}
	return tx.Run(statements...)
}

// replaces reports whether a row from a topic is to take the place of a document's earlier one.
func (r Row) replaces(earlier Row, removed store.Removed) bool {
	// A message from before a removal may have text that was taken out before the removal was undone. A later one is on its way.
	if removed.Undone() && r.Version < removed.At {
		return false
	}
	return r.Version > earlier.Version || r.Version == earlier.Version && earlier.Partial && !r.Partial
}

func takesBack(message *model.Message, row, earlier Row) bool {
	kind := message.Trigger.Kind
	lostTarget := kind == model.TriggerDependency && row.Shown.losesAnyOf(earlier.Shown)
	return row.Deleted || row.Edited || kind == model.TriggerWithdrawn || lostTarget
}

// NoteWhole records whether this replica keeps internalContent. It calls lacking, within its transaction,
// where the table is to have that from now on and some rows lack it.
func (t *Table) NoteWhole(ctx context.Context, lacking func(tx sqldb.Querier)) error {
	return t.DB.Write(ctx, func(tx sqldb.Querier) error {
		changed, err := setWhole(tx, t.Whole)
		if err != nil || !changed || !t.Whole {
			return err
		}
		found, err := anyPartial(tx)
		if found {
			lacking(tx)
		}
		return err
	})
}
