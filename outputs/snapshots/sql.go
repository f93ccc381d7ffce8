package snapshots

import (
	"time"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

// document is a row of snapshot_documents. Only a transaction of output.Env.Write may change one.
type document struct {
	id                model.UUID
	digest, scheduled model.Digest
	newest            timestamp
}

func readDocument(q sqldb.Querier, id model.UUID) (document, error) {
	d := document{id: id}
	_, err := q.Row(`SELECT digest, scheduled, newest FROM snapshot_documents WHERE uuid = $1`, string(id)).Scan(&d.digest, &d.scheduled, &d.newest)
	return d, err
}

// adding returns the statements that make a snapshot its document's newest.
func adding(d document, taken timestamp, s snapshot) []sqldb.Statement {
	id := string(d.id)
	statements := []sqldb.Statement{{
		Query: `INSERT INTO snapshot_documents (uuid, newest, scheduled, digest) VALUES ($1, $2, $3, $4)
			ON CONFLICT (uuid) DO UPDATE SET newest = $2, scheduled = $3, digest = $4`,
		Args: []any{id, int64(taken), int64(d.scheduled), int64(d.digest)},
	}, {
		Query: `INSERT INTO snapshots (uuid, taken, info, live, preview, pending) VALUES ($1, $2, $3, $4, $5, $6)`,
		Args:  []any{id, int64(taken), s.info, s.live, s.preview, s.pending},
	}}
	if d.newest == 0 {
		return statements
	}
	return append(statements, sqldb.Statement{
		Query: `UPDATE snapshots SET superseded = TRUE WHERE uuid = $1 AND taken = $2`, Args: []any{id, int64(d.newest)},
	})
}

// loadSnapshot gives only the info once the bucket has the rest.
func loadSnapshot(q sqldb.Querier, at address) (s snapshot, found bool, err error) {
	return load(q, at, false)
}

func loadPending(q sqldb.Querier, at address) (s snapshot, found bool, err error) {
	return load(q, at, true)
}

func load(q sqldb.Querier, at address, pending bool) (s snapshot, found bool, err error) {
	found, err = q.Row(`SELECT live, preview, info FROM snapshots WHERE uuid = $1 AND taken = $2 AND pending = $3`,
		string(at.id), int64(at.taken), pending).Scan(&s.live, &s.preview, &s.info)
	return s, found, err
}

// completeSnapshot reports false where the snapshot has been completed or erased meanwhile.
func completeSnapshot(tx sqldb.Querier, at address, s snapshot) (bool, error) {
	id, taken := string(at.id), int64(at.taken)
	var changed int64
	err := tx.Run(sqldb.Statement{
		Query: `UPDATE snapshots SET info = $3, preview = $4, pending = FALSE WHERE uuid = $1 AND taken = $2 AND pending`,
		Args:  []any{id, taken, s.info, s.preview}, Changed: &changed,
	}, sqldb.Statement{
		Query: `UPDATE snapshot_documents SET scheduled = 0 WHERE uuid = $1 AND newest = $2 AND scheduled <> $3`,
		Args:  []any{id, taken, int64(s.draft)},
	})
	return changed > 0, err
}

// dropBody runs once the bucket has a snapshot's files.
func dropBody(tx sqldb.Querier, name string, _ bool) error {
	at := parseAddress(name)
	_, err := tx.Exec(`UPDATE snapshots SET live = NULL, preview = NULL WHERE uuid = $1 AND taken = $2`, string(at.id), int64(at.taken))
	return err
}

func listSnapshots(q sqldb.Querier, id model.UUID, before timestamp, limit int) ([]listing, error) {
	return sqldb.All(q, func(l *listing) []any { return []any{&l.Timestamp, (*[]byte)(&l.Info)} },
		`SELECT taken, info FROM snapshots WHERE uuid = $1 AND taken < $2 AND NOT pending ORDER BY taken DESC LIMIT $3`, string(id), int64(before), limit)
}

func countSnapshots(q sqldb.Querier, id model.UUID) (count int, newest timestamp, err error) {
	_, err = q.Row(`SELECT count(*), coalesce(max(taken), 0) FROM snapshots WHERE uuid = $1`, string(id)).Scan(&count, &newest)
	return count, newest, err
}

// selection is some snapshots: a condition on $1, and its argument.
type selection struct {
	condition string
	arg       any
}

func ofDocument(id model.UUID) selection { return selection{`uuid = $1`, string(id)} }

func supersededBefore(t time.Time) selection {
	return selection{`superseded AND taken < $1`, t.UnixMilli()}
}

func (s selection) exists(q sqldb.Querier) (bool, error) {
	return q.Exists(`SELECT 1 FROM snapshots WHERE `+s.condition+` LIMIT 1`, s.arg)
}

func (s selection) deleteOldest(tx sqldb.Querier, limit int) ([]address, error) {
	return sqldb.All(tx, func(at *address) []any { return []any{&at.id, &at.taken} },
		`DELETE FROM snapshots WHERE (uuid, taken) IN (SELECT uuid, taken FROM snapshots WHERE `+s.condition+` ORDER BY taken LIMIT $2) RETURNING uuid, taken`, s.arg, limit)
}

// readCursor gives the time before which every changed draft has been queued. The first call sets it to start.
func readCursor(tx sqldb.Querier, start time.Time) (covered time.Time, err error) {
	_, err = tx.Row(`UPDATE snapshot_cursor SET covered = CASE covered WHEN 0 THEN $1 ELSE covered END RETURNING covered`, start.UnixMilli()).Scan(sqldb.Time(&covered))
	return covered, err
}

func advanceCursor(tx sqldb.Querier, covered time.Time) error {
	_, err := tx.Exec(`UPDATE snapshot_cursor SET covered = $1 WHERE covered < $1`, covered.UnixMilli())
	return err
}
