package current

import (
	"context"
	"slices"
	"time"

	"post-publication-combiner/internal/batch"
	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
)

// addition is a message on its way into the table.
type addition struct {
	ctx     context.Context //nolint:containedctx // The addition waits for a transaction that it shares with others.
	message *model.Message
	row     stored
	// wholeRecord is the record with its internalContent, where row has been made without that member. Otherwise it is nil.
	wholeRecord []byte
	// added is the result. It is nil where the table has kept its earlier row.
	added *Message
	done  chan error
}

// Add stores a message without whatever has been removed of it, in a transaction that it shares with other callers. record is the
// message as the topic has it. The result is nil where the table already has that version, or a later one.
func (t *Table) Add(ctx context.Context, message *model.Message, record []byte) (*Message, error) {
	if t.Whole || !hasInternalContent(message) {
		return t.add(ctx, &addition{message: message, row: storedOf(message, record)})
	}
	return t.add(ctx, &addition{message: message, row: partialOf(message), wholeRecord: record})
}

// AddPartial is Add for a message whose internalContent has already been dropped.
func (t *Table) AddPartial(ctx context.Context, message *model.Message) (*Message, error) {
	return t.add(ctx, &addition{message: message, row: partialOf(message)})
}

func (t *Table) add(ctx context.Context, a *addition) (*Message, error) {
	t.starting.Do(func() { t.additions.Run = t.addTogether })
	a.ctx = ctx
	a.done = make(chan error, 1)
	t.additions.Add("", a)
	if err := <-a.done; err != nil {
		return nil, err
	}
	return a.added, nil
}

// addTogether stores the waiting additions in one transaction, up to a limit of bytes, and returns the additions that did not fit.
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
	err := t.write(group[0].ctx, func(tx sqldb.Querier, locked *order) error { return t.store(tx, locked, group) })
	if len(group) > 1 && t.DB.Permanent(err) { // One addition is at fault, and must not fail the others.
		for _, a := range group {
			t.commit([]*addition{a})
		}
		return
	}
	for _, a := range group {
		a.done <- err
	}
}

// store writes the additions that replace their documents' rows, and sets the result of each addition.
func (t *Table) store(tx sqldb.Querier, locked *order, group []*addition) error {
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
	retracted, err := t.retracted(tx, rows, removed)
	if err != nil {
		return err
	}
	var statements []sqldb.Statement
	for i, a := range group {
		a.added = nil
		id, row, message := a.row.UUID, a.row, a.message
		if locked.whole && a.wholeRecord != nil { // A replica that started later needs internalContent, as in a rolling change.
			row = storedOf(message, a.wholeRecord)
		}
		if retracted[i] || !row.replaces(earlier[id]) {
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
		row.Change = locked.next()
		statements = append(statements, saving(row, earlier[id])...)
		a.added = &Message{Message: message, Row: row.Row, Removed: removed[id], Removes: takesBack(message, row.Row, earlier[id])}
		earlier[id] = row.Row
	}
	return tx.Run(statements...)
}

// retracted reports, for each row, whether its message is older than a removal that has since been undone, of the document or of a
// target. Such a message may hold text that was taken out meanwhile, so the table waits for the document's later message.
func (t *Table) retracted(tx sqldb.Querier, rows []Row, removed map[model.UUID]store.Removed) ([]bool, error) {
	retracted := make([]bool, len(rows))
	for i, row := range rows {
		predatesUndone := func(id model.UUID) bool { return removed[id].Undone() && row.Version < removed[id].At }
		retracted[i] = predatesUndone(row.UUID)
		if retracted[i] || !slices.ContainsFunc(row.Shown.Targets(), predatesUndone) {
			continue
		}
		// A dependant has no later message where its target came back unchanged before the removal had reached the dependant.
		last, err := t.Store.LastVersions(tx, []model.UUID{row.UUID})
		if err != nil {
			return nil, err
		}
		retracted[i] = last[row.UUID] > row.Version
	}
	return retracted, nil
}

// replaces reports whether a row from a topic is to take the place of a document's earlier one.
func (r Row) replaces(earlier Row) bool {
	return r.Version > earlier.Version || r.Version == earlier.Version && earlier.Partial && !r.Partial
}

// takesBack reports whether a message removes something that the earlier row showed, and so must go to the outputs first.
func takesBack(message *model.Message, row, earlier Row) bool {
	kind := message.Trigger.Kind
	lostTarget := kind == model.TriggerDependency && row.Shown.losesAnyOf(earlier.Shown)
	return row.Deleted || row.Edited || kind == model.TriggerWithdrawn || lostTarget
}

// NoteWhole records whether this replica keeps internalContent, which earlier replicas then do too. Where that is new and some rows
// lack the member, NoteWhole calls lacking within its transaction.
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
