package current

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
)

// Row returns a document's row as it is stored. Its Change is 0 where there is none.
func (t *Table) Row(ctx context.Context, id model.UUID) (Row, error) {
	rows, err := t.readRows(t.DB.Read(ctx), []model.UUID{id})
	return rows[id], err
}

// Load returns a document's message, or nil where the table has none. If the row still holds something that has been removed, Load
// edits the row first.
func (t *Table) Load(ctx context.Context, id model.UUID) (*Message, error) {
	for {
		row, err := readStored(t.DB.Read(ctx), id)
		if err != nil || row.Change == 0 {
			return nil, err
		}
		removed, err := t.removedOf(t.DB.Read(ctx), row.Row)
		if err != nil {
			return nil, err
		}
		if !row.isOutdated(removed) {
			message, err := row.message()
			return &Message{Message: message, Row: row.Row, Removed: removed[id]}, err
		}
		if err := t.edit(ctx, id); err != nil {
			return nil, err
		}
	}
}

// Stored returns a document's message as the table has it, or nil. Unlike Load, it does not check for removals, so the message may
// hold removed text.
func Stored(q sqldb.Querier, id model.UUID) (*model.Message, error) {
	row, err := readStored(q, id)
	if err != nil || row.Change == 0 {
		return nil, err
	}
	return row.message()
}

// Changes lists up to limit rows whose change is above after and at most until, with the oldest change first.
func (t *Table) Changes(ctx context.Context, after, until int64, limit int) ([]Row, error) {
	return listChanges(t.DB.Read(ctx), after, until, limit)
}

// Bodies returns the JSON of the messages of some rows from Changes, in their order. It leaves out a row that has changed since it was
// listed, and a row that holds removed text, which it edits. Both kinds of row come again later in the order of changes.
func (t *Table) Bodies(ctx context.Context, listed []Row) ([]jsontext.Value, error) {
	found, err := t.readChanges(t.DB.Read(ctx), listed)
	if err != nil {
		return nil, err
	}
	rows := make([]Row, len(found))
	for i := range found {
		rows[i] = found[i].Row
	}
	removed, err := t.removedOf(t.DB.Read(ctx), rows...)
	if err != nil {
		return nil, err
	}
	if err := t.edit(ctx, outdated(rows, removed)...); err != nil {
		return nil, err
	}
	found = slices.DeleteFunc(found, func(row stored) bool { return row.isOutdated(removed) })
	bodies := make([]jsontext.Value, len(found))
	for i, row := range found {
		record, err := row.record()
		if err != nil {
			return nil, err
		}
		envelope, err := model.ParseEnvelope(record, nil)
		if err != nil {
			return nil, err
		}
		bodies[i] = envelope.Body
	}
	return bodies, nil
}

func outdated(rows []Row, removed map[model.UUID]store.Removed) (ids []model.UUID) {
	for _, row := range rows {
		if row.isOutdated(removed) {
			ids = append(ids, row.UUID)
		}
	}
	return ids
}
