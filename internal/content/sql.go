package content

import (
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

// Reading.

// selectRevisions leaves out a body that is larger than $1.
const selectRevisions = `SELECT uuid, request, ordinal, size, modified, CASE WHEN annotations IS NULL THEN annotated ELSE 0 END,
	(SELECT body FROM content_bodies AS b WHERE content.size <= $1 AND b.request = content.request AND b.ordinal = content.ordinal) FROM content WHERE uuid `

func revisionColumns(r *Revision) []any {
	return []any{&r.UUID, &r.request, &r.ordinal, &r.size, micros{&r.Modified}, micros{&r.annotationsCleared}, (*[]byte)(&r.Body)}
}

// micros scans a time in microseconds since 1970.
type micros struct{ into *time.Time }

func (m micros) Scan(value any) error {
	count, _ := value.(int64)
	*m.into = time.UnixMicro(count).UTC()
	return nil
}

func loadRevision(q sqldb.Querier, id model.UUID, bodyUpTo int64) (Revision, error) {
	current := Revision{UUID: id}
	_, err := q.Row(selectRevisions+`= $2`, bodyUpTo, string(id)).Scan(revisionColumns(&current)...)
	return current, err
}

func loadRevisions(ctx context.Context, db *sqldb.DB, ids []model.UUID) (map[model.UUID]Revision, error) {
	oneOf, list := sqldb.OneOf(db, 2, ids)
	all, err := sqldb.All(db.Read(ctx), revisionColumns, selectRevisions+oneOf, int64(MaxDocumentBytes), list)
	revisions := make(map[model.UUID]Revision, len(all))
	for _, r := range all {
		revisions[r.UUID] = r
	}
	return revisions, err
}

// loadAnnotations gives nil where there are none.
func loadAnnotations(q sqldb.Querier, id model.UUID) (list jsontext.Value, at time.Time, err error) {
	_, err = q.Row(`SELECT CASE WHEN size > 0 THEN annotations END, annotated FROM content WHERE uuid = $1`, string(id)).
		Scan((*[]byte)(&list), micros{&at})
	if len(list) == 0 {
		return nil, at, err
	}
	return list, at, err
}

func holderOf(q sqldb.Querier, path string) (id model.UUID, err error) {
	_, err = q.Row(`SELECT uuid FROM content WHERE path = $1 AND size > 0 LIMIT 1`, path).Scan(&id)
	return id, err
}

func listDocuments(q sqldb.Querier, after model.UUID, limit int) ([]model.UUID, error) {
	return sqldb.All(q, sqldb.Column[model.UUID], `SELECT uuid FROM content WHERE uuid > $1 AND size > 0 ORDER BY uuid LIMIT $2`, string(after), limit)
}

// Staging.

// touchRequest changes no row where the request is being discarded.
func touchRequest(request string, first bool) sqldb.Statement {
	query := `UPDATE content_requests SET touched = $2 WHERE request = $1 AND touched <> 0`
	if first {
		query = `INSERT INTO content_requests (request, touched) VALUES ($1, $2)`
	}
	return sqldb.Statement{Key: request, Query: query, Args: []any{request, time.Now().UnixMilli()}, Changed: new(int64)}
}

func addChange(request string, ordinal int, placed Placed, size int) sqldb.Statement {
	return sqldb.Statement{Key: request, Query: `INSERT INTO content_changes (request, ordinal, uuid, path, size) VALUES ($1, $2, $3, $4, $5)`,
		Args: []any{request, ordinal, string(placed.UUID), placed.Path, size}}
}

func addBody(request string, ordinal int, id model.UUID, body []byte) sqldb.Statement {
	return sqldb.Statement{Key: request, Query: `INSERT INTO content_bodies (request, ordinal, uuid, body) VALUES ($1, $2, $3, $4)`, Args: []any{request, ordinal, string(id), body}}
}

func markReplaced(request string, ordinal int) sqldb.Statement {
	return sqldb.Statement{Key: request, Query: `UPDATE content_changes SET replaced = TRUE WHERE request = $1 AND ordinal = $2`, Args: []any{request, ordinal}}
}

// Committing.

// lockStore makes commits take turns, as they do on SQLite, so that two cannot give away one path.
// It also keeps PostgreSQL to the indexes, since a request may make a table a thousand times as large as its plans assume.
func lockStore(db *sqldb.DB, tx sqldb.Querier) error {
	if !db.Postgres() {
		return nil
	}
	_, err := tx.Exec(`SELECT pg_advisory_xact_lock(hashtext(current_schema()), hashtext('content')), set_config('enable_seqscan', 'off', true)`)
	return err
}

func closeRequest(tx sqldb.Querier, request string) (wasOpen bool, err error) {
	changed, err := tx.Exec(`DELETE FROM content_requests WHERE request = $1 AND touched <> 0`, request)
	return changed > 0, err
}

func makeCurrent(tx sqldb.Querier, request string, at time.Time) error {
	_, err := tx.Exec(`INSERT INTO content (uuid, request, ordinal, path, size, modified)
		SELECT uuid, request, ordinal, path, size, $2 FROM content_changes WHERE request = $1 AND NOT replaced
		ON CONFLICT (uuid) DO UPDATE SET request = excluded.request, ordinal = excluded.ordinal, path = excluded.path, size = excluded.size,
		modified = CASE WHEN excluded.modified > content.modified THEN excluded.modified ELSE content.modified + 1 END,
		annotations = CASE WHEN excluded.size > 0 THEN content.annotations END,
		annotated = CASE WHEN excluded.size = 0 AND excluded.modified > content.annotated THEN excluded.modified ELSE content.annotated END`,
		request, at.UnixMicro())
	return err
}

// findSharedPath gives the last of a request's documents whose path another has too. holder is "" where there is none.
func findSharedPath(tx sqldb.Querier, request string) (ordinal int, holder model.UUID, err error) {
	const other = `(SELECT uuid FROM content WHERE content.path = c.path AND content.uuid <> c.uuid LIMIT 1)`
	_, err = tx.Row(`SELECT ordinal, `+other+` FROM content_changes AS c
		WHERE request = $1 AND NOT replaced AND size > 0 AND `+other+` IS NOT NULL ORDER BY ordinal DESC LIMIT 1`, request).Scan(&ordinal, &holder)
	return ordinal, holder, err
}

func setAnnotations(tx sqldb.Querier, id model.UUID, list []byte, at time.Time) error {
	_, err := tx.Exec(`UPDATE content SET annotations = $2, annotated = CASE WHEN $3 > annotated THEN $3 ELSE annotated + 1 END WHERE uuid = $1`,
		string(id), list, at.UnixMicro())
	return err
}

func addAnnotationsChange(tx sqldb.Querier, announcement queue.Job, id model.UUID) error {
	if _, err := tx.Exec(`INSERT INTO content_changes (request, ordinal, uuid, of_annotations) VALUES ($1, 0, $2, TRUE)`, announcement.Key, string(id)); err != nil {
		return err
	}
	return queue.AddIn(tx, announcement)
}

// Regaining.

func hasAnyDocument(q sqldb.Querier) (bool, error) { return q.Exists(`SELECT 1 FROM content LIMIT 1`) }

func writeTimes(q sqldb.Querier, id model.UUID) (modified, annotated time.Time, err error) {
	_, err = q.Row(`SELECT modified, annotated FROM content WHERE uuid = $1`, string(id)).Scan(micros{&modified}, micros{&annotated})
	return modified, annotated, err
}

// regainAnnotations changes nothing where the store has these, or later ones. They may come before their document does.
func regainAnnotations(tx sqldb.Querier, id model.UUID, list []byte, at time.Time) error {
	_, err := tx.Exec(`INSERT INTO content (uuid, request, ordinal, path, size, modified, annotations, annotated) VALUES ($1, '', 0, '', 0, 0, $2, $3)
		ON CONFLICT (uuid) DO UPDATE SET annotations = excluded.annotations, annotated = excluded.annotated
		WHERE content.annotated < excluded.annotated`, string(id), list, at.UnixMicro())
	return err
}

// regainDocument changes nothing where the store has this write, or a later one.
func regainDocument(tx sqldb.Querier, request string, ordinal int, w pastWrite) error {
	changed, err := tx.Exec(`INSERT INTO content (uuid, request, ordinal, path, size, modified) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (uuid) DO UPDATE SET request = excluded.request, ordinal = excluded.ordinal, path = excluded.path, size = excluded.size,
		modified = excluded.modified WHERE content.modified < excluded.modified`,
		string(w.UUID), request, ordinal, w.Path, len(w.body), w.at.UnixMicro())
	if err != nil || changed == 0 || w.body == nil {
		return err
	}
	add := addBody(request, ordinal, w.UUID, w.body)
	_, err = tx.Exec(add.Query, add.Args...)
	return err
}

func keepDeletes(tx sqldb.Querier) error {
	_, err := tx.Exec(`CREATE TEMPORARY TABLE kept_deletes AS SELECT uuid, request, ordinal, modified FROM content WHERE size = 0 AND request <> ''`)
	return err
}

func applyKeptDeletes(tx sqldb.Querier) error {
	return tx.ExecAll(
		`DELETE FROM kept_deletes WHERE modified <= (SELECT modified FROM content WHERE uuid = kept_deletes.uuid)`,
		`DELETE FROM content_bodies WHERE uuid IN (SELECT uuid FROM kept_deletes)`,
		`DELETE FROM content WHERE uuid IN (SELECT uuid FROM kept_deletes)`,
		`INSERT INTO content (uuid, request, ordinal, path, size, modified, annotated)
			SELECT uuid, request, ordinal, '', 0, modified, modified FROM kept_deletes`,
		`DROP TABLE kept_deletes`)
}

// Announcing and discarding.

func listChanges(q sqldb.Querier, request string, limit int) ([]change, error) {
	return sqldb.All(q, func(c *change) []any { return []any{&c.ordinal, &c.id, &c.ofAnnotations, &c.size} },
		`SELECT ordinal, uuid, of_annotations, (SELECT size + coalesce(length(annotations), 0) FROM content WHERE uuid = c.uuid)
		FROM content_changes AS c WHERE request = $1 ORDER BY ordinal LIMIT $2`, request, limit)
}

func hasChanges(q sqldb.Querier, request string) (bool, error) {
	return q.Exists(`SELECT 1 FROM content_changes WHERE request = $1 LIMIT 1`, request)
}

func dropChanges(request string, through int) sqldb.Statement {
	return sqldb.Statement{Key: request, Query: `DELETE FROM content_changes WHERE request = $1 AND ordinal <= $2`, Args: []any{request, through}}
}

// dropOldBodies erases those of some documents that are neither current nor staged.
func dropOldBodies(db *sqldb.DB, ids []model.UUID) sqldb.Statement {
	oneOf, list := sqldb.OneOf(db, 1, ids)
	return sqldb.Statement{Args: []any{list}, Query: `DELETE FROM content_bodies WHERE uuid ` + oneOf + `
		AND (request, ordinal) <> (SELECT request, ordinal FROM content WHERE content.uuid = content_bodies.uuid)
		AND request NOT IN (SELECT request FROM content_requests)`}
}

func dropStagedBodies(request string, through int) sqldb.Statement {
	return sqldb.Statement{Key: request, Query: `DELETE FROM content_bodies WHERE request = $1 AND ordinal <= $2`, Args: []any{request, through}}
}

// doomRequest keeps a request from being committed. It changes no row where that has happened.
func doomRequest(request string) sqldb.Statement {
	return sqldb.Statement{Key: request, Query: `UPDATE content_requests SET touched = 0 WHERE request = $1`, Args: []any{request}, Changed: new(int64)}
}

func dropRequest(request string) sqldb.Statement {
	return sqldb.Statement{Key: request, Query: `DELETE FROM content_requests WHERE request = $1`, Args: []any{request}}
}

func findAbandoned(q sqldb.Querier, before time.Time) (request string, err error) {
	_, err = q.Row(`SELECT request FROM content_requests WHERE touched < $1 LIMIT 1`, before.UnixMilli()).Scan(&request)
	return request, err
}
