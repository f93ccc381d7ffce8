package output

import (
	"context"
	"fmt"
	"strings"
	"time"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/current"
)

// applied is the record of the last message that an output has had of a document. It is zero where there has been none.
type applied struct {
	id                      model.UUID
	version, change, format int64
	problem                 string
	// shown lists the removable parts of the last message that the output has not rejected.
	shown current.Shown
}

const appliedColumns = `uuid, version, change, format, problem, shows`

func (a *applied) columns() []any {
	return []any{&a.id, &a.version, &a.change, &a.format, &a.problem, &a.shown}
}

// values are the columns, and then the output's name.
func (a *applied) values(output string) []any {
	return []any{string(a.id), a.version, a.change, a.format, a.problem, string(a.shown), output}
}

func lastApplied(q sqldb.Querier, output string, id model.UUID) (last applied, err error) {
	_, err = q.Row(`SELECT `+appliedColumns+` FROM applied WHERE output = $1 AND uuid = $2`, output, string(id)).Scan(last.columns()...)
	return last, err
}

// listApplied returns an output's records of some documents. It leaves out the documents of which the output has had no message.
func listApplied(ctx context.Context, db *sqldb.DB, output string, ids []model.UUID) ([]applied, error) {
	oneOf, list := sqldb.OneOf(db, 2, ids)
	query := `SELECT ` + appliedColumns + ` FROM applied WHERE output = $1 AND uuid ` + oneOf
	return sqldb.All(db.Read(ctx), (*applied).columns, query, output, list)
}

// advance is the SQL that records an application, where a condition on the earlier record holds.
type advance struct{ query, merged string }

func advanceIf(condition string) advance {
	const (
		insert = `INSERT INTO applied (` + appliedColumns + `, output) `
		values = `$1, $2, $3, $4, $5, $6, $7`
		update = ` ON CONFLICT (output, uuid) DO UPDATE
			SET version = excluded.version, change = excluded.change, format = excluded.format, problem = excluded.problem,
			shows = CASE WHEN excluded.problem = '' THEN excluded.shows ELSE applied.shows END WHERE `
	)
	return advance{
		query:  insert + `VALUES (` + values + `)` + update + condition,
		merged: sqldb.Merge(insert+`SELECT `+values+` FROM given`+update+condition+` RETURNING uuid`, new(applied).values("")...),
	}
}

var (
	toLaterVersion      = advanceIf(`applied.version < excluded.version`)
	toLaterChange       = advanceIf(`applied.version <= excluded.version AND applied.change < excluded.change`)
	toSameOrLaterChange = advanceIf(`applied.version <= excluded.version AND applied.change <= excluded.change`)
)

// advancing returns the statement that records an application, unless the follower has had a later message. The statement sets newer
// to the number of rows that it has changed.
func (f *follower) advancing(a *application, newer *int64) sqldb.Statement {
	sql := toLaterChange
	switch {
	case f.description.EveryMessage:
		sql = toLaterVersion
	case a.again:
		sql = toSameOrLaterChange
	}
	row := a.message.Row
	record := applied{id: row.UUID, version: row.Version, change: row.Change, format: f.description.Format, problem: brief(a.problem)}
	if f.description.Public {
		record.shown = row.Shown
	}
	return sqldb.Statement{Query: sql.query, Merged: sql.merged, Args: record.values(f.name), Changed: newer}
}

// Report records a problem that an output has with a document, for /admin/documents/{name} and the problems metric. It is for a
// problem that is not a Rejection. An empty problem clears the record, and so does the document's next message.
func Report(tx sqldb.Querier, output string, id model.UUID, problem string) error {
	_, err := tx.Exec(`UPDATE applied SET problem = $3 WHERE output = $1 AND uuid = $2`, output, string(id), brief(problem))
	return err
}

func brief(problem string) string { return fmt.Sprintf("%.1000s", strings.TrimSpace(problem)) }

func countProblems(q sqldb.Querier, output string) (count int, err error) {
	_, err = q.Row(`SELECT count(*) FROM applied WHERE output = $1 AND problem <> ''`, output).Scan(&count)
	return count, err
}

// lacking returns the FROM and WHERE of a query for the rows m that a follower has yet to apply. $1 is the follower's name, $2 the
// change after which to look, and $3 the follower's format. follower.lacks is the same test in Go.
func (f *follower) lacking() string {
	const join = ` FROM messages m LEFT JOIN applied a ON a.output = $1 AND a.uuid = m.uuid WHERE m.change > $2 AND `
	if f.description.EveryMessage {
		return join + `coalesce(a.version, 0) < m.version AND NOT m.edited AND NOT m.partial AND CAST($3 AS BIGINT) = $3`
	}
	return join + `(a.uuid IS NULL OR a.version <= m.version AND (a.change < m.change OR a.format <> $3))`
}

// lackingRow is a row with only its UUID and change. removes is set where the row takes back something that the follower has.
type lackingRow struct {
	current.Row
	removes bool
}

func (f *follower) listLacking(q sqldb.Querier, after, until int64, limit int) ([]lackingRow, error) {
	return sqldb.All(q, func(r *lackingRow) []any { return []any{&r.UUID, &r.Change, &r.removes} },
		`SELECT m.uuid, m.change, (m.deleted OR m.edited) AND coalesce(a.version < m.version, FALSE)`+f.lacking()+`
		AND m.change <= $4 ORDER BY m.change LIMIT $5`, f.name, after, f.description.Format, until, limit)
}

// countUnqueued counts the rows after a change that the follower lacks, and has no job for.
func (f *follower) countUnqueued(q sqldb.Querier, after int64) (count int, err error) {
	_, err = q.Row(`SELECT count(*)`+f.lacking()+` AND NOT EXISTS (SELECT 1 FROM queue WHERE key = m.uuid AND kind = $4)`,
		f.name, after, f.description.Format, string(kindOf(f.name))).Scan(&count)
	return count, err
}

func readPlace(q sqldb.Querier, output string) (at place, err error) {
	_, err = q.Row(`SELECT position, format, filled FROM cursors WHERE output = $1`, output).Scan(&at.position, &at.format, &at.filled)
	return at, err
}

// claimingFormat returns the statement by which this replica sets the follower's format, unless a replica that started later is
// running. A new format moves the cursor back to the start.
func (f *follower) claimingFormat(now time.Time) sqldb.Statement {
	return sqldb.Statement{
		Key: f.name,
		Query: `INSERT INTO cursors (output, format, started, seen) VALUES ($1, $2, $3, $4) ON CONFLICT (output) DO UPDATE
			SET position = CASE WHEN cursors.format = $2 THEN cursors.position ELSE 0 END, format = $2, started = $3, seen = $4
			WHERE cursors.started <= $3 OR cursors.seen < $5`,
		Args: []any{f.name, f.description.Format, f.started.UnixMicro(), now.UnixMicro(), now.Add(-formatLease).UnixMicro()},
	}
}

// move sets the cursor's position. It reports false where another replica has moved the cursor, or changed the format.
func (f *follower) move(tx sqldb.Querier, from, to int64) (moved bool, err error) {
	return tx.Exists(`UPDATE cursors SET position = $3 WHERE output = $1 AND position = $2 AND format = $4 RETURNING 1`,
		f.name, from, to, f.description.Format)
}

func markingFilled(output string) sqldb.Statement {
	const query = `INSERT INTO cursors (output, filled) VALUES ($1, TRUE) ON CONFLICT (output) DO UPDATE SET filled = TRUE`
	return sqldb.Statement{Key: output, Query: query, Args: []any{output}}
}

func clearingFilled(output string) sqldb.Statement {
	return sqldb.Statement{Key: output, Query: `UPDATE cursors SET filled = FALSE WHERE output = $1`, Args: []any{output}}
}
