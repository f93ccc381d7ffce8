package current

import (
	"slices"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

func lockOrder(tx sqldb.Querier) (locked order, err error) {
	_, err = tx.Row(`UPDATE message_order SET head = head RETURNING head, whole`).Scan(&locked.head, &locked.whole)
	return locked, err
}

func readHead(q sqldb.Querier) (head int64, err error) {
	_, err = q.Row(`SELECT head FROM message_order`).Scan(&head)
	return head, err
}

func settingHead(head int64) sqldb.Statement {
	return sqldb.Statement{Query: `UPDATE message_order SET head = $1`, Args: []any{head}}
}

func setWhole(tx sqldb.Querier, whole bool) (changed bool, err error) {
	return tx.Exists(`UPDATE message_order SET whole = $1 WHERE whole <> $1 RETURNING 1`, whole)
}

func anyPartial(q sqldb.Querier) (bool, error) {
	return q.Exists(`SELECT 1 FROM messages WHERE partial LIMIT 1`)
}

// listedColumns are all in the index messages_in_order, so listing rows reads none of their messages.
const listedColumns = `uuid, change, version, size, deleted, edited, partial, types`

func (r *Row) listed() []any {
	return []any{&r.UUID, &r.Change, &r.Version, &r.Size, &r.Deleted, &r.Edited, &r.Partial, &r.types}
}

func (r *Row) columns() []any { return append(r.listed(), &r.Shown) }

func (s *stored) columns() []any { return append(s.Row.columns(), &s.packed) }

func (t *Table) readRows(q sqldb.Querier, ids []model.UUID) (map[model.UUID]Row, error) {
	var row Row
	rows := make(map[model.UUID]Row, len(ids))
	oneOf, list := sqldb.OneOf(t.DB, 1, ids)
	query := `SELECT ` + listedColumns + `, shows FROM messages WHERE uuid ` + oneOf
	return rows, q.Each(row.columns(), func() { rows[row.UUID] = row }, query, list)
}

func readStored(q sqldb.Querier, id model.UUID) (row stored, err error) {
	_, err = q.Row(`SELECT `+listedColumns+`, shows, record FROM messages WHERE uuid = $1`, string(id)).Scan(row.columns()...)
	return row, err
}

func listChanges(q sqldb.Querier, after, until int64, limit int) ([]Row, error) {
	return sqldb.All(q, (*Row).listed,
		`SELECT `+listedColumns+` FROM messages WHERE change > $1 AND change <= $2 ORDER BY change LIMIT $3`, after, until, limit)
}

func (t *Table) readChanges(q sqldb.Querier, listed []Row) ([]stored, error) {
	changes := make([]int64, len(listed))
	for i, row := range listed {
		changes[i] = row.Change
	}
	oneOf, list := sqldb.OneOf(t.DB, 1, changes)
	query := `SELECT ` + listedColumns + `, shows, record FROM messages WHERE change ` + oneOf + ` ORDER BY change`
	return sqldb.All(q, (*stored).columns, query, list)
}

// saving returns the statements that store a row and its targets. earlier is the row that it replaces, or zero.
func saving(s stored, earlier Row) []sqldb.Statement {
	id := string(s.UUID)
	statements := []sqldb.Statement{{
		Query: `INSERT INTO messages (` + listedColumns + `, awaits, shows, record) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
			ON CONFLICT (uuid) DO UPDATE SET change = $2, version = $3, size = $4, deleted = $5, edited = $6, partial = $7, types = $8,
			awaits = $9, shows = $10, record = $11`,
		Args: []any{id, s.Change, s.Version, s.Size, s.Deleted, s.Edited, s.Partial, s.types, s.awaits, string(s.Shown), s.packed},
	}}
	if s.Shown == earlier.Shown {
		return statements
	}
	each := func(query string, targets, except []model.UUID) {
		for _, target := range targets {
			if _, found := slices.BinarySearch(except, target); !found {
				statements = append(statements, sqldb.Statement{Query: query, Args: []any{string(target), id}})
			}
		}
	}
	now, before := s.Shown.Targets(), earlier.Shown.Targets()
	each(`DELETE FROM message_targets WHERE target = $1 AND uuid = $2`, before, now)
	each(`INSERT INTO message_targets (target, uuid) VALUES ($1, $2)`, now, before)
	return statements
}

func dependantsAfter(q sqldb.Querier, target, after model.UUID, limit int) ([]model.UUID, error) {
	return sqldb.All(q, sqldb.Column[model.UUID],
		`SELECT uuid FROM message_targets WHERE target = $1 AND uuid > $2 ORDER BY uuid LIMIT $3`, string(target), string(after), limit)
}

func listAwaiting(q sqldb.Querier, before int64, limit int) ([]Row, error) {
	return sqldb.All(q, (*Row).listed,
		`SELECT `+listedColumns+` FROM messages WHERE awaits AND change + 0 < $1 LIMIT $2`, before, limit)
}

func endingWait(row Row) sqldb.Statement {
	id := string(row.UUID)
	const query = `UPDATE messages SET awaits = FALSE WHERE uuid = $1 AND change = $2`
	return sqldb.Statement{Key: id, Query: query, Args: []any{id, row.Change}}
}
