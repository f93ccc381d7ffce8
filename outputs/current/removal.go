package current

import (
	"context"
	"strconv"
	"time"

	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
)

// editPage is the most rows that one transaction edits.
const editPage = 100

// Remove takes whatever has been removed of a document out of the table: out of the document's own row first, and then out of each
// dependant's row.
func (t *Table) Remove(ctx context.Context, target model.UUID) error {
	// The edit takes the table's lock, so any addition that has not seen the removal is committed before the dependants are listed.
	if err := t.edit(ctx, target); err != nil {
		return err
	}
	for after := model.UUID(""); ; {
		dependants, err := dependantsAfter(t.DB.Read(ctx), target, after, editPage)
		if err != nil || len(dependants) == 0 {
			return err
		}
		if err := t.edit(ctx, dependants...); err != nil {
			return err
		}
		after = dependants[len(dependants)-1]
	}
}

// removedOf returns the removals that concern some rows: those of their documents, and those of the targets that they show.
func (t *Table) removedOf(q sqldb.Querier, rows ...Row) (map[model.UUID]store.Removed, error) {
	ids := make([]model.UUID, 0, len(rows))
	for _, row := range rows {
		ids = append(append(ids, row.UUID), row.Shown.Targets()...)
	}
	return t.Store.RemovedOf(q, ids)
}

// isOutdated reports whether the row has something that has been removed.
func (r Row) isOutdated(removed map[model.UUID]store.Removed) bool {
	return r.isRemoved(removed[r.UUID]) || r.Shown.HasRemoved(removed)
}

// isRemoved reports whether the row's own document has been removed since the row's message.
func (r Row) isRemoved(own store.Removed) bool {
	return !r.Deleted && own.Whole() && r.Version < own.At
}

// edit takes what has been removed out of some documents' rows.
func (t *Table) edit(ctx context.Context, ids ...model.UUID) error {
	for len(ids) > 0 {
		var done int
		err := t.write(ctx, func(tx sqldb.Querier, locked *order) (err error) {
			done, err = t.editSome(tx, locked, ids)
			return err
		})
		if err != nil {
			return err
		}
		ids = ids[done:]
	}
	return nil
}

// editSome edits rows until it has handled budget.Large bytes, and returns how many of the documents it has dealt with. It needs no
// lease of memory, since it holds the table's lock and reads one message at a time.
func (t *Table) editSome(tx sqldb.Querier, locked *order, ids []model.UUID) (done int, err error) {
	byID, err := t.readRows(tx, ids)
	if err != nil {
		return 0, err
	}
	rows := make([]Row, 0, len(byID))
	for _, row := range byID {
		rows = append(rows, row)
	}
	removed, err := t.removedOf(tx, rows...)
	if err != nil {
		return 0, err
	}
	for size := int64(0); done < len(ids) && size < budget.Large; done++ {
		row, found := byID[ids[done]]
		if !found || !row.isOutdated(removed) {
			continue
		}
		if err := t.editRow(tx, locked.next(), row.UUID, removed); err != nil {
			return 0, err
		}
		size += row.Size
	}
	return done, nil
}

func (t *Table) editRow(tx sqldb.Querier, change int64, id model.UUID, removed map[model.UUID]store.Removed) error {
	earlier, err := readStored(tx, id)
	if err != nil {
		return err
	}
	edited, _, err := earlier.withoutRemoved(removed)
	if err != nil {
		return err
	}
	edited.Change = change
	t.Edited(tx, edited.Row)
	return tx.Run(saving(edited, earlier.Row)...)
}

// withoutRemoved returns the row that stands in for this one: the document's delete, or else its message without the removed targets
// and recipes.
func (s stored) withoutRemoved(removed map[model.UUID]store.Removed) (edited stored, message *model.Message, err error) {
	message, err = s.message()
	if err != nil {
		return edited, nil, err
	}
	var record []byte
	if own := removed[s.UUID]; s.isRemoved(own) {
		record = deleteOf(message, own)
	} else {
		record = s.pared(message, removed)
	}
	message, err = model.ParseMessage(record)
	if err != nil {
		return edited, nil, err
	}
	edited = storedOf(message, record)
	edited.types = s.types
	edited.Edited = true
	edited.Partial = s.Partial && !edited.Deleted
	edited.awaits = !edited.Deleted
	return edited, message, nil
}

// deleteOf returns the record of a delete, which stands in until the topic's own delete arrives with a higher version.
func deleteOf(last *model.Message, own store.Removed) []byte {
	deleted := model.Combination{UUID: last.UUID, LastModified: last.LastModified, Deleted: true, Version: own.At}
	deleted.Trigger.Kind = model.TriggerContent
	if own.Withdrawn() {
		deleted.Trigger.Kind = model.TriggerWithdrawn
	}
	return deleted.Append(nil, last.Headers)
}

// pared returns the message's record without the removed targets and recipes. Every edit raises the version by one, since a consumer
// ignores a version that it already has. The versions on the topics leave a gap for that.
func (s stored) pared(message *model.Message, removed map[model.UUID]store.Removed) []byte {
	members := message.Members.With("version", strconv.AppendInt(nil, message.Version+1, 10))
	if removed[s.UUID].Recipes() {
		members = members.With("recipes", []byte("[]")).Without("recipeErrors")
	}
	dependencies := model.ParseDependencies(message.Dependencies)
	for _, entry := range dependencies.All() {
		target, hidden := removed[entry.UUID].AsTarget()
		switch {
		case entry.Content == nil:
		case hidden:
			*entry = model.Dependency{Reference: entry.Reference, Status: target.Status, Removed: target.Deleted}
		case removed[entry.UUID].Recipes():
			entry.Content = documentOf(entry).WithoutRecipes().Raw
		}
	}
	return members.With("dependencies", dependencies.Append(nil)).Append(message.Headers.Append(nil))
}

// Unreplaced checks a page of the rows that were edited before a time, and calls resend for each whose document has had no message
// since. Without a new message the row would stay edited for ever, as when a removal is undone before any message has followed it.
func (t *Table) Unreplaced(ctx context.Context, before time.Time, resend func(tx sqldb.Querier, id model.UUID)) (more bool, err error) {
	rows, err := listAwaiting(t.DB.Read(ctx), before.UnixMicro(), editPage)
	if err != nil || len(rows) == 0 {
		return false, err
	}
	ids := make([]model.UUID, len(rows))
	for i, row := range rows {
		ids[i] = row.UUID
	}
	return true, t.write(ctx, func(tx sqldb.Querier, _ *order) error {
		last, err := t.Store.LastVersions(tx, ids)
		for _, row := range rows {
			if last[row.UUID] <= row.Version {
				resend(tx, row.UUID)
			}
			tx.Defer(endingWait(row))
		}
		return err
	})
}
