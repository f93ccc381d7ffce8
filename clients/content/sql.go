package content

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
)

// This file has the statements that read. sql_writes.go has the statements that write, and sql_restore.go those of a restore.

// micros scans a time in microseconds since 1970, of which 0 is the zero time.
type micros struct{ into *time.Time }

func (m micros) Scan(value any) error {
	*m.into = time.Time{}
	if count, _ := value.(int64); count != 0 {
		*m.into = time.UnixMicro(count).UTC()
	}
	return nil
}

func microsOf(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMicro()
}

// editionColumns are the columns that the tables content and content_editions share.
const editionColumns = `uuid, state, request, ordinal, path, size, modified, title, due, version, text_digest, stands_in, by_path`

func (r *Revision) destinations() []any {
	return []any{
		&r.UUID, &r.State, &r.request, &r.ordinal, &r.Path, &r.size, micros{&r.Modified}, &r.Title, micros{&r.PublishAt},
		&r.version, &r.text, &r.standsIn, &r.byPath,
	}
}

func (r *Revision) values() []any {
	return []any{
		string(r.UUID), string(r.State), r.request, r.ordinal, r.Path, r.size, microsOf(r.Modified), r.Title, microsOf(r.PublishAt),
		r.version, int64(r.text), r.standsIn, r.byPath,
	}
}

// loadDocuments gives a document for each UUID, in their order.
func loadDocuments(db *sqldb.DB, q sqldb.Querier, ids []model.UUID, now time.Time) ([]*document, error) {
	documents, reading := readDocuments(db, ids)
	if err := q.Run(reading); err != nil {
		return nil, err
	}
	return documents, describeEarlierRows(q, documents, now)
}

// readDocuments returns a document for each UUID, and the statement that fills them in. It reads both tables at once,
// so an edition that goes live meanwhile is seen once.
func readDocuments(db *sqldb.DB, ids []model.UUID) ([]*document, sqldb.Statement) {
	documents, byID := make([]*document, len(ids)), make(map[model.UUID]*document, len(ids))
	for i, id := range ids {
		if byID[id] == nil {
			byID[id] = &document{id: id, live: Revision{UUID: id}}
		}
		documents[i] = byID[id]
	}
	read := func(rows sqldb.Rows) error {
		var r Revision
		var hasAnnotations, isUndescribed bool
		var annotated, firstPublished time.Time
		into := append(r.destinations(), &r.storedAsLive, micros{&annotated}, micros{&firstPublished}, &hasAnnotations, &isUndescribed)
		for rows.Next() {
			if err := rows.Scan(into...); err != nil {
				return err
			}
			d := byID[r.UUID]
			if !r.storedAsLive {
				*d.slot(r.State) = r
				continue
			}
			d.live, d.byEarlierRelease = r, isUndescribed
			d.annotated, d.firstPublished, d.hasAnnotations = annotated, firstPublished, hasAnnotations
		}
		return nil
	}
	oneOf, list := sqldb.OneOf(db, 1, ids)
	return documents, sqldb.Statement{Read: read, Args: []any{list}, Query: `
		SELECT ` + editionColumns + `, TRUE, annotated, first_published, annotations IS NOT NULL, described <> request
		FROM content WHERE uuid ` + oneOf + `
		UNION ALL SELECT ` + editionColumns + `, FALSE, 0, 0, FALSE, FALSE FROM content_editions WHERE uuid ` + oneOf}
}

// loadBody returns a revision's body, or nil if the body has been erased.
func loadBody(q sqldb.Querier, r Revision) (body jsontext.Value, err error) {
	_, err = q.Row(`SELECT body FROM content_bodies WHERE request = $1 AND ordinal = $2`, r.request, r.ordinal).Scan((*[]byte)(&body))
	return body, err
}

// liveRevision is a live edition as the processor and the announcements need it.
type liveRevision struct {
	Revision
	// annotationsCleared is when the document lost its last annotation. It is zero while it has any, or never had one.
	annotationsCleared time.Time
}

// selectLive selects live editions, without any body that is larger than $1. A row of the previous release gets the date of first
// publication that describeEarlierRow will give it.
const selectLive = `SELECT uuid, request, ordinal, size, modified, stands_in, CASE WHEN annotations IS NULL THEN annotated ELSE 0 END,
	CASE WHEN size = 0 THEN 0 WHEN first_published = 0 THEN modified ELSE first_published END,
	(SELECT body FROM content_bodies AS b WHERE content.size <= $1 AND b.request = content.request AND b.ordinal = content.ordinal)
	FROM content WHERE uuid `

func liveColumns(r *liveRevision) []any {
	return []any{
		&r.UUID, &r.request, &r.ordinal, &r.size, micros{&r.Modified}, &r.standsIn, micros{&r.annotationsCleared},
		micros{&r.firstPublished}, (*[]byte)(&r.Body),
	}
}

func loadLive(q sqldb.Querier, id model.UUID, bodyUpTo int64) (live liveRevision, err error) {
	_, err = q.Row(selectLive+`= $2`, bodyUpTo, string(id)).Scan(liveColumns(&live)...)
	return live, err
}

func loadAllLive(ctx context.Context, db *sqldb.DB, ids []model.UUID) (map[model.UUID]liveRevision, error) {
	oneOf, list := sqldb.OneOf(db, 2, ids)
	all, err := sqldb.All(db.Read(ctx), liveColumns, selectLive+oneOf, int64(model.MaxRecordBytes), list)
	revisions := make(map[model.UUID]liveRevision, len(all))
	for _, r := range all {
		revisions[r.UUID] = r
	}
	return revisions, err
}

// loadAnnotations returns a document's annotations, or nil, and when they last changed.
func loadAnnotations(q sqldb.Querier, id model.UUID) (jsontext.Value, time.Time, error) {
	return scanAnnotations(q.Row(`SELECT annotations, annotated FROM content WHERE uuid = $1`, string(id)))
}

// loadLiveAnnotations is loadAnnotations, but returns nil for a document that has no live edition.
func loadLiveAnnotations(q sqldb.Querier, id model.UUID) (jsontext.Value, time.Time, error) {
	return scanAnnotations(q.Row(`SELECT CASE WHEN size > 0 THEN annotations END, annotated FROM content WHERE uuid = $1`, string(id)))
}

func scanAnnotations(row sqldb.Row) (list jsontext.Value, at time.Time, err error) {
	_, err = row.Scan((*[]byte)(&list), micros{&at})
	if len(list) == 0 {
		return nil, at, err
	}
	return list, at, err
}

// holder is an edition that has a path, or another name.
type holder struct {
	name   string
	id     model.UUID
	isLive bool
}

func holderColumns(h *holder) []any { return []any{&h.name, &h.id, &h.isLive} }

type listOfHolders func(db *sqldb.DB, q sqldb.Querier, names []string) ([]holder, error)

// isHeld is true of a row of content that is a draft or an embargoed document of the release 8666825.
const isHeld = `state IN ('draft', 'scheduled')`

func listHolders(db *sqldb.DB, q sqldb.Querier, paths []string) (holders []holder, err error) {
	err = q.Run(readHolders(db, paths, &holders))
	return holders, err
}

func readHolders(db *sqldb.DB, paths []string, into *[]holder) sqldb.Statement {
	oneOf, list := sqldb.OneOf(db, 1, paths)
	return sqldb.Statement{Read: sqldb.Collect(into, holderColumns), Args: []any{list}, Query: `
		SELECT path, uuid, NOT ` + isHeld + ` FROM content WHERE size > 0 AND path ` + oneOf + `
		UNION ALL SELECT path, uuid, FALSE FROM content_editions WHERE size > 0 AND path ` + oneOf}
}

func listNamed(db *sqldb.DB, q sqldb.Querier, names []string) ([]holder, error) {
	oneOf, list := sqldb.OneOf(db, 1, names)
	const ofEdition = ` AS e WHERE e.uuid = n.uuid AND e.request = n.request AND e.ordinal = n.ordinal AND e.size > 0)`
	const isLive, waits = `EXISTS (SELECT 1 FROM content` + ofEdition, `EXISTS (SELECT 1 FROM content_editions` + ofEdition
	return sqldb.All(q, holderColumns,
		`SELECT name, uuid, `+isLive+` FROM content_names AS n WHERE name `+oneOf+` AND (`+isLive+` OR `+waits+`)`, list)
}

// listWithText finds the published stories without a UUID of their own that have one of some texts.
func listWithText(db *sqldb.DB, q sqldb.Querier, texts []model.Digest) ([]Revision, error) {
	oneOf, list := sqldb.OneOf(db, 1, texts)
	return sqldb.All(q, (*Revision).destinations, `SELECT `+editionColumns+` FROM content
		WHERE by_path AND text_digest `+oneOf+` AND described = request AND state = 'published' LIMIT 1000`, list)
}

func listLiveAmong(db *sqldb.DB, q sqldb.Querier, ids []model.UUID) ([]model.UUID, error) {
	oneOf, list := sqldb.OneOf(db, 1, ids)
	return sqldb.All(q, sqldb.Column[model.UUID], `SELECT uuid FROM content WHERE size > 0 AND NOT `+isHeld+` AND uuid `+oneOf, list)
}

func listDocuments(q sqldb.Querier, after model.UUID, limit int) ([]model.UUID, error) {
	return sqldb.All(q, sqldb.Column[model.UUID],
		`SELECT uuid FROM content WHERE uuid > $1 AND size > 0 ORDER BY uuid LIMIT $2`, string(after), limit)
}

// listWithEdition returns a superset of the first limit documents after a UUID that have an edition, unsorted and with repeats.
func listWithEdition(q sqldb.Querier, after model.UUID, limit int, edition Edition) ([]model.UUID, error) {
	live, waiting := `TRUE`, `TRUE`
	switch edition {
	case LiveEdition:
		return listDocuments(q, after, limit)
	case DraftEdition, ScheduledEdition:
		waiting = fmt.Sprintf(`state = '%s'`, edition)
		live = isHeld + ` AND ` + waiting
	}
	const first = `SELECT uuid FROM (SELECT DISTINCT uuid FROM %s WHERE uuid > $1 AND size > 0 AND %s ORDER BY uuid LIMIT $2) AS listed`
	return sqldb.All(q, sqldb.Column[model.UUID],
		fmt.Sprintf(first+` UNION ALL `+first, "content", live, "content_editions", waiting), string(after), limit)
}

func listUndescribed(q sqldb.Querier) ([]change, error) {
	return sqldb.All(q, func(c *change) []any { return []any{&c.id, &c.size} },
		`SELECT uuid, size FROM content WHERE described <> request ORDER BY uuid LIMIT $1`, store.PageSize)
}

// oldestWaiting is when the oldest draft or scheduled edition was written, or zero.
func oldestWaiting(q sqldb.Querier) (at time.Time, err error) {
	_, err = q.Row(`SELECT min(modified) FROM content_editions WHERE size > 0`).Scan(micros{&at})
	return at, err
}

func hasAnyDocument(q sqldb.Querier) (bool, error) {
	return q.Exists(`SELECT 1 WHERE EXISTS (SELECT 1 FROM content) OR EXISTS (SELECT 1 FROM content_editions)`)
}

func writeTimes(q sqldb.Querier, id model.UUID) (modified, annotated time.Time, err error) {
	_, err = q.Row(`SELECT modified, annotated FROM content WHERE uuid = $1`, string(id)).Scan(micros{&modified}, micros{&annotated})
	return modified, annotated, err
}

func listChanges(q sqldb.Querier, request string, limit int) ([]change, error) {
	return sqldb.All(q, func(c *change) []any { return []any{&c.ordinal, &c.id, &c.ofAnnotations, &c.size} },
		`SELECT ordinal, uuid, of_annotations, (SELECT size + coalesce(length(annotations), 0) FROM content WHERE uuid = c.uuid)
		FROM content_changes AS c WHERE request = $1 ORDER BY ordinal LIMIT $2`, request, limit)
}

func hasChanges(q sqldb.Querier, request string) (bool, error) {
	return q.Exists(`SELECT 1 FROM content_changes WHERE request = $1 LIMIT 1`, request)
}

func findAbandoned(q sqldb.Querier, before time.Time) (request string, err error) {
	_, err = q.Row(`SELECT request FROM content_requests WHERE touched < $1 LIMIT 1`, before.UnixMilli()).Scan(&request)
	return request, err
}
