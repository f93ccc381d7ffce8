package content

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

func statement(key, query string, args ...any) sqldb.Statement {
	return sqldb.Statement{Key: key, Query: query, Args: args}
}

// counted is a statement whose Changed is set once it has run.
func counted(s sqldb.Statement) sqldb.Statement {
	s.Changed = new(int64)
	return s
}

// Staging.

// waitingKey returns the value of content_bodies.uuid for a body that does not belong to a live edition.
func waitingKey(id model.UUID) string { return waitingPrefix + string(id) }

const waitingPrefix = "waiting:"

// touchRequest records that a request is still staging. The statement changes no row if the request is being discarded.
func touchRequest(request string, first bool) sqldb.Statement {
	query := `UPDATE content_requests SET touched = $2 WHERE request = $1 AND touched <> 0`
	if first {
		query = `INSERT INTO content_requests (request, touched) VALUES ($1, $2)`
	}
	return counted(statement(request, query, request, time.Now().UnixMilli()))
}

func addChange(request string, ordinal int, id model.UUID) sqldb.Statement {
	return statement(request, `INSERT INTO content_changes (request, ordinal, uuid) VALUES ($1, $2, $3)`, request, ordinal, string(id))
}

func addBody(request string, ordinal int, key string, body []byte) sqldb.Statement {
	return statement(request, `INSERT INTO content_bodies (request, ordinal, uuid, body) VALUES ($1, $2, $3, $4)`,
		request, ordinal, key, body)
}

func addName(r Revision, name string) sqldb.Statement {
	return statement(r.request, `INSERT INTO content_names (request, ordinal, name, uuid) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
		r.request, r.ordinal, name, string(r.UUID))
}

// Committing.

// lockStore serialises commits, as SQLite does anyway, so that two requests cannot both take one path. It also makes PostgreSQL use the
// indexes, since a request may make a table a thousand times as large as the query plans assume.
func lockStore(db *sqldb.DB) []sqldb.Statement {
	if !db.Postgres() {
		return nil
	}
	return []sqldb.Statement{statement("", `SELECT pg_advisory_xact_lock(hashtext(current_schema()), hashtext('content')),
		set_config('enable_seqscan', 'off', true)`)}
}

// closeRequest deletes the row of a request that is being committed. It reports false if the request has been doomed or dropped.
func closeRequest(tx sqldb.Querier, request string) (wasOpen bool, err error) {
	changed, err := tx.Exec(`DELETE FROM content_requests WHERE request = $1 AND touched <> 0`, request)
	return changed > 0, err
}

// upsert returns the statement that inserts or replaces one row of a table.
func upsert(table, key, columns string) string {
	var parameters, updates []string
	for i, name := range strings.Split(columns, ", ") {
		parameters = append(parameters, fmt.Sprint("$", i+1))
		if !slices.Contains(strings.Split(key, ", "), name) {
			updates = append(updates, name+" = excluded."+name)
		}
	}
	return fmt.Sprintf(`INSERT INTO %s (%s) VALUES (%s) ON CONFLICT (%s) DO UPDATE SET %s`,
		table, columns, strings.Join(parameters, ", "), key, strings.Join(updates, ", "))
}

var (
	liveUpsert    = upsert("content", "uuid", editionColumns+", described, annotated, first_published")
	waitingUpsert = upsert("content_editions", "uuid, state", editionColumns)
)

func saveLive(d *document) sqldb.Statement {
	return statement("", liveUpsert, append(d.live.values(), d.live.request, microsOf(d.annotated), microsOf(d.firstPublished))...)
}

func saveWaiting(r Revision) sqldb.Statement { return statement("", waitingUpsert, r.values()...) }

func rekeyBody(r Revision, key string) sqldb.Statement {
	return statement("", `UPDATE content_bodies SET uuid = $3 WHERE request = $1 AND ordinal = $2`, r.request, r.ordinal, key)
}

func dropChangesAt(db *sqldb.DB, request string, ordinals []int64) sqldb.Statement {
	oneOf, list := sqldb.OneOf(db, 2, ordinals)
	return statement(request, `DELETE FROM content_changes WHERE request = $1 AND ordinal `+oneOf, request, list)
}

// insertAnnotations makes a row for a document that has had no live edition.
const insertAnnotations = `INSERT INTO content (uuid, request, ordinal, path, size, modified, annotations, annotated)
	VALUES ($1, '', 0, '', 0, 0, $2, $3)
	ON CONFLICT (uuid) DO UPDATE SET annotations = excluded.annotations, annotated = excluded.annotated`

func saveAnnotations(tx sqldb.Querier, id model.UUID, list []byte, at time.Time) error {
	_, err := tx.Exec(insertAnnotations, string(id), list, at.UnixMicro())
	return err
}

func clearAnnotations(id model.UUID) sqldb.Statement {
	return statement("", `UPDATE content SET annotations = NULL WHERE uuid = $1`, string(id))
}

func addAnnotationsChange(request string, id model.UUID) sqldb.Statement {
	return statement(request, `INSERT INTO content_changes (request, ordinal, uuid, of_annotations) VALUES ($1, 0, $2, TRUE)`,
		request, string(id))
}

// Erasing and discarding.

// isEditionsBody is true of a row of content_bodies that an edition has, or that a request has staged.
const isEditionsBody = `(request IN (SELECT request FROM content_requests)
	OR EXISTS (SELECT 1 FROM content AS e WHERE ` + hasBody + `) OR EXISTS (SELECT 1 FROM content_editions AS e WHERE ` + hasBody + `))`

const hasBody = `e.uuid = replace(content_bodies.uuid, '` + waitingPrefix + `', '')
	AND e.request = content_bodies.request AND e.ordinal = content_bodies.ordinal AND e.size > 0`

const lacksBody = `NOT EXISTS (SELECT 1 FROM content_bodies AS b
	WHERE b.request = content_names.request AND b.ordinal = content_names.ordinal)`

// eraseOldBodies erases the bodies of some documents that no edition uses and no request has staged, and then those bodies' names.
func eraseOldBodies(db *sqldb.DB, ids []model.UUID) []sqldb.Statement {
	if len(ids) == 0 {
		return nil
	}
	var keys []string
	for _, id := range ids {
		keys = append(keys, string(id), waitingKey(id))
	}
	oneOf, list := sqldb.OneOf(db, 1, keys)
	return []sqldb.Statement{
		statement("", `DELETE FROM content_bodies WHERE uuid `+oneOf+` AND NOT `+isEditionsBody, list),
		statement("", `DELETE FROM content_names WHERE uuid `+oneOf+` AND `+lacksBody, list),
	}
}

func dropChanges(request string, through int) sqldb.Statement {
	return statement(request, `DELETE FROM content_changes WHERE request = $1 AND ordinal <= $2`, request, through)
}

func dropStagedBodies(request string, through int) sqldb.Statement {
	return statement(request, `DELETE FROM content_bodies WHERE request = $1 AND ordinal <= $2`, request, through)
}

func dropStagedNames(request string, through int) sqldb.Statement {
	return statement(request, `DELETE FROM content_names WHERE request = $1 AND ordinal <= $2`, request, through)
}

// doomRequest keeps a request from being committed. The statement changes no row if the request has been committed already.
func doomRequest(request string) sqldb.Statement {
	return counted(statement(request, `UPDATE content_requests SET touched = 0 WHERE request = $1`, request))
}

// dropRequest deletes the row of a request that is being discarded. It comes last, after all that the request has staged is deleted.
func dropRequest(request string) sqldb.Statement {
	return statement(request, `DELETE FROM content_requests WHERE request = $1`, request)
}
