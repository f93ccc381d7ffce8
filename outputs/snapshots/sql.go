package snapshots

import (
	"time"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

// document is a row of snapshot_documents.
type document struct {
	id                model.UUID
	digest, scheduled model.Digest
	newest            timestamp
	// message is a new last message, compressed. The stored one is not loaded.
	message []byte
}

func lockDocument(tx sqldb.Querier, id model.UUID) (document, error) {
	d := document{id: id}
	_, err := tx.Row(`INSERT INTO snapshot_documents (uuid) VALUES ($1) ON CONFLICT (uuid) DO UPDATE SET newest = snapshot_documents.newest
		RETURNING digest, scheduled, newest`, string(id)).Scan(&d.digest, &d.scheduled, &d.newest)
	return d, err
}

func isKnown(q sqldb.Querier, id model.UUID) (bool, error) {
	return q.Exists(`SELECT 1 FROM snapshot_documents WHERE uuid = $1 UNION ALL SELECT 1 FROM documents WHERE uuid = $1`, string(id))
}

func hasDigest(q sqldb.Querier, id model.UUID, digest model.Digest) (bool, error) {
	return q.Exists(`SELECT 1 FROM snapshot_documents WHERE uuid = $1 AND digest = $2`, string(id), int64(digest))
}

func saveMessage(tx sqldb.Querier, id model.UUID, compressed []byte) error {
	_, err := tx.Exec(`UPDATE snapshot_documents SET live = $2 WHERE uuid = $1`, string(id), compressed)
	return err
}

// lastMessage is nil for a document that has had none.
func lastMessage(q sqldb.Querier, id model.UUID) ([]byte, error) {
	var compressed []byte
	if _, err := q.Row(`SELECT live FROM snapshot_documents WHERE uuid = $1`, string(id)).Scan(&compressed); err != nil || compressed == nil {
		return nil, err
	}
	return appendExpanded(nil, compressed)
}

// insertSnapshot makes it the newest of a locked document.
func insertSnapshot(tx sqldb.Querier, d document, taken timestamp, s snapshot) error {
	id := string(d.id)
	_, err := tx.Exec(`UPDATE snapshot_documents SET newest = $2, scheduled = $3, digest = $4, live = coalesce($5, live) WHERE uuid = $1`,
		id, int64(taken), int64(d.scheduled), int64(d.digest), d.message)
	if err == nil && d.newest != 0 {
		_, err = tx.Exec(`UPDATE snapshots SET superseded = TRUE WHERE uuid = $1 AND taken = $2`, id, int64(d.newest))
	}
	if err != nil {
		return err
	}
	_, err = tx.Exec(`INSERT INTO snapshots (uuid, taken, info, live, preview) VALUES ($1, $2, $3, $4, $5)`, id, int64(taken), s.info, s.live, s.preview)
	return err
}

// loadSnapshot gives only the info once the bucket has the rest.
func loadSnapshot(q sqldb.Querier, at address) (s snapshot, found bool, err error) {
	found, err = q.Row(`SELECT live, preview, info FROM snapshots WHERE uuid = $1 AND taken = $2`, string(at.id), int64(at.taken)).Scan(&s.live, &s.preview, &s.info)
	return s, found, err
}

// dropBody runs once the bucket has a snapshot's files.
func dropBody(tx sqldb.Querier, name string, _ bool) error {
	at := parseAddress(name)
	_, err := tx.Exec(`UPDATE snapshots SET live = NULL, preview = NULL WHERE uuid = $1 AND taken = $2`, string(at.id), int64(at.taken))
	return err
}

func listSnapshots(q sqldb.Querier, id model.UUID, before timestamp, limit int) ([]listing, error) {
	return sqldb.All(q, func(l *listing) []any { return []any{&l.Timestamp, (*[]byte)(&l.Info)} },
		`SELECT taken, info FROM snapshots WHERE uuid = $1 AND taken < $2 ORDER BY taken DESC LIMIT $3`, string(id), int64(before), limit)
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
