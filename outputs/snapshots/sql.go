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
	erased            erasure
}

const selectDocument = `SELECT uuid, digest, scheduled, newest, erased_version, erased_modified, restored FROM snapshot_documents
	WHERE uuid = `

var selectDocuments = sqldb.Merge(selectDocument+`ANY($keys)`, "")

// readingDocument returns the statement that reads a document's row into d. A document without a row gets only its id.
func readingDocument(id model.UUID, d *document) sqldb.Statement {
	read := func(rows sqldb.Rows) error {
		*d = document{id: id}
		if !rows.Next() {
			return nil
		}
		return rows.Scan(&d.id, &d.digest, &d.scheduled, &d.newest, &d.erased.version, &d.erased.modified, &d.erased.restored)
	}
	return sqldb.Statement{Query: selectDocument + `$1`, Merged: selectDocuments, Args: []any{string(id)}, Read: read}
}

func readDocument(q sqldb.Querier, id model.UUID) (d document, err error) {
	err = q.Run(readingDocument(id, &d))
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

// loadSnapshot loads a completed snapshot. Once the bucket has its files, only info is set.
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

const dropBody = `UPDATE snapshots SET live = NULL, preview = NULL`

var dropBodies = sqldb.Merge(dropBody+` FROM given WHERE uuid = $1 AND uuid = ANY($keys) AND taken = $2`, "", int64(0))

// droppingBody returns the statement that drops a snapshot's body from the database, once the bucket has its files.
func droppingBody(at address) sqldb.Statement {
	return sqldb.Statement{
		Key: string(at.id), Query: dropBody + ` WHERE uuid = $1 AND taken = $2`, Merged: dropBodies,
		Args: []any{string(at.id), int64(at.taken)},
	}
}

func listSnapshots(q sqldb.Querier, id model.UUID, before timestamp, limit int) ([]listing, error) {
	return sqldb.All(q, func(l *listing) []any { return []any{&l.Timestamp, (*[]byte)(&l.Info)} },
		`SELECT taken, info FROM snapshots WHERE uuid = $1 AND taken < $2 AND NOT pending ORDER BY taken DESC LIMIT $3`,
		string(id), int64(before), limit)
}

func countSnapshots(q sqldb.Querier, id model.UUID) (count int, newest timestamp, err error) {
	_, err = q.Row(`SELECT count(*), coalesce(max(taken), 0) FROM snapshots WHERE uuid = $1`, string(id)).Scan(&count, &newest)
	return count, newest, err
}

// selection is some snapshots: a condition on $1, and its argument.
type selection struct {
	condition string
	arg       any
	// erases is the document whose erasure this is, or "".
	erases model.UUID
}

func ofDocument(id model.UUID) selection { return selection{`uuid = $1`, string(id), id} }

func supersededBefore(t time.Time) selection {
	return selection{condition: `superseded AND taken < $1`, arg: t.UnixMilli()}
}

func (s selection) exists(q sqldb.Querier) (bool, error) {
	return q.Exists(`SELECT 1 FROM snapshots WHERE `+s.condition+` LIMIT 1`, s.arg)
}

func (s selection) deleteOldest(tx sqldb.Querier, limit int) ([]address, error) {
	return sqldb.All(tx, func(at *address) []any { return []any{&at.id, &at.taken} },
		`DELETE FROM snapshots WHERE (uuid, taken) IN (SELECT uuid, taken FROM snapshots WHERE `+s.condition+` ORDER BY taken LIMIT $2)
		RETURNING uuid, taken`, s.arg, limit)
}

func saveDigest(tx sqldb.Querier, d document) error {
	_, err := tx.Exec(`UPDATE snapshot_documents SET digest = $2 WHERE uuid = $1`, string(d.id), int64(d.digest))
	return err
}

// saveErasure records an erasure. It never lowers the stored version, as an erasure just after a restore otherwise would.
func saveErasure(tx sqldb.Querier, id model.UUID, e erasure) error {
	_, err := tx.Exec(`UPDATE snapshot_documents SET erased_until = newest,
		erased_version = CASE WHEN erased_version > $2 THEN erased_version ELSE $2 END,
		erased_modified = CASE WHEN erased_version > $2 THEN erased_modified ELSE $3 END WHERE uuid = $1`,
		string(id), e.version, e.modified)
	return err
}

// isBare is the condition that a document d has had snapshots and has none now. That shows an erasure by
// release 8666825, which recorded none.
const isBare = `newest > erased_until AND NOT EXISTS (SELECT 1 FROM snapshots WHERE uuid = d.uuid)`

// erasedUntil is 0 for a document whose snapshots have never been erased.
func erasedUntil(q sqldb.Querier, id model.UUID) (until timestamp, err error) {
	_, err = q.Row(`SELECT CASE WHEN `+isBare+` THEN newest ELSE erased_until END FROM snapshot_documents d WHERE uuid = $1`,
		string(id)).Scan(&until)
	return until, err
}

// keepingErasures are the statements that put the erasures aside for a restore, with the marks of files that they have yet to remove.
// For an erasure that was not noted, the time of the last snapshot stands in for both of its message's times.
var keepingErasures = []string{
	`UPDATE snapshot_documents AS d SET erased_until = newest, erased_version = newest * 1000 + 999, erased_modified = newest * 1000 + 999
		WHERE ` + isBare,
	`CREATE TEMPORARY TABLE kept_erasures AS
		SELECT uuid, erased_until, erased_version, erased_modified FROM snapshot_documents WHERE erased_until > 0`,
	`CREATE TEMPORARY TABLE kept_marks AS SELECT * FROM queue WHERE kind = '` + string(fileKind) + `' AND priority < 0`,
}

func restoreErasures(tx sqldb.Querier, restored time.Time) error {
	err := tx.ExecAll(`INSERT INTO snapshot_documents AS d (uuid, newest, erased_until, erased_version, erased_modified)
		SELECT uuid, erased_until, erased_until, erased_version, erased_modified FROM kept_erasures WHERE TRUE ON CONFLICT (uuid) DO UPDATE
		SET erased_until = excluded.erased_until, erased_version = excluded.erased_version, erased_modified = excluded.erased_modified,
			newest = CASE WHEN d.newest > excluded.newest THEN d.newest ELSE excluded.newest END
		WHERE d.erased_until < excluded.erased_until`,
		`INSERT INTO queue SELECT * FROM kept_marks WHERE TRUE ON CONFLICT DO NOTHING`,
		`DROP TABLE kept_erasures`, `DROP TABLE kept_marks`)
	if err != nil {
		return err
	}
	_, err = tx.Exec(`UPDATE snapshot_documents SET restored = $1 WHERE erased_until > 0`, restored.UnixMicro())
	return err
}

// deleteErased deletes the snapshots that an erasure covers.
func deleteErased(tx sqldb.Querier) ([]address, error) {
	return sqldb.All(tx, func(at *address) []any { return []any{&at.id, &at.taken} },
		`DELETE FROM snapshots WHERE (uuid, taken) IN (SELECT s.uuid, s.taken FROM snapshot_documents d
			JOIN snapshots s ON s.uuid = d.uuid AND s.taken <= d.erased_until WHERE d.erased_until > 0) RETURNING uuid, taken`)
}

// readCursor gives the time before which every changed draft has been queued. The first call sets it to start.
func readCursor(tx sqldb.Querier, start time.Time) (covered time.Time, err error) {
	_, err = tx.Row(`UPDATE snapshot_cursor SET covered = CASE covered WHEN 0 THEN $1 ELSE covered END RETURNING covered`,
		start.UnixMilli()).Scan(sqldb.Time(&covered))
	return covered, err
}

func advanceCursor(tx sqldb.Querier, covered time.Time) error {
	_, err := tx.Exec(`UPDATE snapshot_cursor SET covered = $1 WHERE covered < $1`, covered.UnixMilli())
	return err
}
