package pages

import (
	"context"
	"strings"
	"time"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
)

// readRow reads the document's row, and adds one where there is none.
func (d *document) readRow() error {
	const columns = `version, source_version, deleted, problem, shows, links, expires`
	into := []any{&d.version, &d.sourceVersion, &d.deleted, &d.problem, &d.shows, &d.links, sqldb.Time(&d.expires)}
	found, err := d.tx.Row(`SELECT `+columns+` FROM page_documents WHERE uuid = $1`, string(d.id)).Scan(into...)
	if !found && err == nil {
		_, err = d.tx.Row(`INSERT INTO page_documents (uuid) VALUES ($1) ON CONFLICT (uuid) DO UPDATE SET deleted = page_documents.deleted
			RETURNING `+columns, string(d.id)).Scan(into...)
	}
	return err
}

// insertingRendering returns the statement that adds a document's row. It does nothing where the document has a row.
func insertingRendering(id model.UUID, r rendering, inserted *int64) sqldb.Statement {
	return sqldb.Statement{
		Query: insertRendering + `VALUES (` + renderingValues + `) ON CONFLICT (uuid) DO NOTHING`, Merged: insertRenderings,
		Args: []any{string(id), r.version, r.problem, strings.Join(r.shown, " "), sqldb.Millis(r.expires)}, Changed: inserted,
	}
}

const (
	insertRendering = `INSERT INTO page_documents (uuid, version, problem, shows, source_version, expires) `
	renderingValues = `$1, $2, $3, $4, $2, $5`
)

var insertRenderings = sqldb.Merge(insertRendering+`SELECT `+renderingValues+` FROM given ON CONFLICT (uuid) DO NOTHING RETURNING uuid`,
	"", int64(0), "", "", int64(0))

func (d *document) saveRendering(r rendering) error {
	_, err := d.tx.Exec(`UPDATE page_documents
		SET version = $2, deleted = FALSE, problem = $3, shows = $4, presenters = NULL, source = NULL, source_version = $5, expires = $6
		WHERE uuid = $1`,
		string(d.id), max(d.version, r.version), d.problem, d.shows, r.version, sqldb.Millis(d.expires))
	return err
}

func (d *document) saveDeleted(version int64) error {
	_, err := d.tx.Exec(`UPDATE page_documents SET version = $2, deleted = TRUE, problem = '', shows = '', presenters = NULL, source = NULL,
		source_version = 0, expires = 0 WHERE uuid = $1`, string(d.id), version)
	return err
}

func (d *document) saveVersion(version int64) error {
	_, err := d.tx.Exec(`UPDATE page_documents SET version = $2, deleted = FALSE WHERE uuid = $1`, string(d.id), version)
	return err
}

// saveClaim stores a claim, and reports whether another document has a page at the path. It is no upsert, because on PostgreSQL an upsert
// would use up an id each time, and so thin out the sitemap's parts.
func (d *document) saveClaim(c claim, isNew bool) (rivalled bool, err error) {
	const (
		columns = `(uuid, path, page, precedence, status, slug, location, outside, version, digest, declared, prefix, preserve, card,
			published, unlisted)`
		insert = `INSERT INTO page_claims ` + columns + ` VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)`
		update = `UPDATE page_claims SET page = $3, precedence = $4, status = $5, slug = $6, location = $7, outside = $8, version = $9,
			digest = $10, declared = $11, prefix = $12, preserve = $13, card = $14, published = $15, unlisted = $16
			WHERE uuid = $1 AND path = $2`
		rival = ` RETURNING EXISTS (SELECT 1 FROM page_claims AS other WHERE other.path = $2 AND other.uuid <> $1 AND other.status = 200)`
	)
	query := update + rival
	if isNew {
		query = insert + rival
	}
	published := sqldb.Millis(c.published)
	if c.slug != "" {
		published = 0
	}
	_, err = d.tx.Row(query, string(d.id), c.path, c.page, c.precedence, c.status, c.slug, c.location, c.outside, c.version,
		int64(c.digest), c.declared, c.prefix, c.preserve, c.card, published, c.unlisted).Scan(&rivalled)
	return rivalled, err
}

// claimColumns reads nothing that is stored after a live page, which SQLite could reach only by reading through that.
const claimColumns = `uuid, path, precedence, status, slug, location, outside, version, digest,
	CASE WHEN status = 200 THEN FALSE ELSE declared END, CASE WHEN status = 200 THEN FALSE ELSE preserve END`

func columnsOf(c *claim) []any {
	return []any{
		&c.owner, &c.path, &c.precedence, &c.status, &c.slug, &c.location, &c.outside, &c.version, &c.digest, &c.declared, &c.preserve,
	}
}

func claimsOf(q sqldb.Querier, id model.UUID) ([]claim, error) {
	return sqldb.All(q, columnsOf, `SELECT `+claimColumns+` FROM page_claims WHERE uuid = $1 ORDER BY status, path`, string(id))
}

// holder returns the document whose page is served at a path, ignoring the document except, or "". A print page holds no path.
func holder(q sqldb.Querier, path string, except model.UUID) (id model.UUID, err error) {
	_, err = q.Row(`SELECT CASE WHEN status = 200 AND slug <> '`+printSlug+`' THEN uuid ELSE '' END FROM page_claims
		WHERE path = $1 AND uuid <> $2 ORDER BY precedence, id LIMIT 1`, path, string(except)).Scan(&id)
	return id, err
}

// firstLostPath is a path at which the document has a page and another document's is served, or "".
func firstLostPath(q sqldb.Querier, id model.UUID) (path string, err error) {
	_, err = q.Row(`SELECT path FROM page_claims AS own WHERE uuid = $1 AND status = 200 AND slug <> '`+printSlug+`'
		AND uuid <> (SELECT uuid FROM page_claims WHERE path = own.path ORDER BY precedence, id LIMIT 1) ORDER BY path LIMIT 1`,
		string(id)).Scan(&path)
	return path, err
}

const resolvedColumns = claimColumns + `, coalesce(length(page), 0)`

// firstClaim returns the claim that answers at a path.
func firstClaim(q sqldb.Querier, path string) (h resolved, err error) {
	_, err = q.Row(`SELECT `+resolvedColumns+` FROM page_claims WHERE path = $1 ORDER BY precedence, id LIMIT 1`,
		path).Scan(append(columnsOf(&h.claim), &h.stored)...)
	return h, err
}

// storedPage returns a claim's packed page, or nil if the claim has changed.
func storedPage(q sqldb.Querier, c claim) (packed []byte, card string, err error) {
	_, err = q.Row(`SELECT page, card FROM page_claims WHERE uuid = $1 AND path = $2 AND status = $3 AND version = $4 AND digest = $5`,
		string(c.owner), c.path, c.status, c.version, int64(c.digest)).Scan(&packed, &card)
	return packed, card, err
}

// nearestPrefix is firstClaim for the prefix route that is nearest above a path.
func nearestPrefix(ctx context.Context, db *sqldb.DB, path string) (h resolved, err error) {
	var above []string
	for path != "/" {
		path = path[:max(strings.LastIndexByte(path, '/'), 1)]
		above = append(above, path)
	}
	oneOf, list := sqldb.OneOf(db, 1, above)
	_, err = db.Read(ctx).Row(`SELECT `+resolvedColumns+` FROM page_claims WHERE prefix AND path `+oneOf+`
		ORDER BY length(path) DESC, precedence, id LIMIT 1`, list).
		Scan(append(columnsOf(&h.claim), &h.stored)...)
	return h, err
}

// saveBacklinks returns the relations that the document had.
func (d *document) saveBacklinks(b backlinks) ([]story.Relation, error) {
	before, err := sqldb.All(d.tx, func(r *story.Relation) []any { return []any{&r.Kind, &r.Target} },
		`DELETE FROM page_links WHERE uuid = $1 RETURNING relation, target`, string(d.id))
	if err != nil {
		return nil, err
	}
	for _, relation := range b.relations {
		_, err := d.tx.Exec(`INSERT INTO page_links (uuid, target, relation, own_key, language, published, title, standfirst)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
			string(d.id), string(relation.Target), relation.Kind,
			string(b.key), b.language, sqldb.Millis(b.published), b.title, b.standfirst)
		if err != nil {
			return nil, err
		}
	}
	_, err = d.tx.Exec(`UPDATE page_documents SET links = $2 WHERE uuid = $1`, string(d.id), int64(b.digest()))
	return before, err
}

// listLinksTo returns the newest incoming links of each relation, in a language or in English, and the translations into other languages.
// Each URL is the path of the linking page. A document whose page is not served is left out.
func listLinksTo(q sqldb.Querier, of listing) ([]listed, error) {
	newest := func(relation, languages string) string {
		return `SELECT * FROM (SELECT * FROM page_links WHERE target = $1 AND relation = '` + relation + `' AND language ` + languages + `
			ORDER BY published DESC LIMIT $3) AS newest`
	}
	lists := newest(story.Translations, `<> $2`)
	for _, relation := range story.Relations {
		lists += ` UNION ALL ` + newest(relation, `IN ($2, 'en')`)
	}
	columns := func(l *listed) []any {
		return []any{&l.owner, &l.relation, &l.key, &l.Language, &l.Title, &l.Standfirst, &l.URL}
	}
	return sqldb.All(q, columns, `SELECT l.uuid, relation, own_key, language, title, standfirst, c.path FROM (`+lists+`) AS l
		JOIN page_claims c ON c.uuid = l.uuid AND c.slug = '' AND c.status = 200
		WHERE c.uuid = (SELECT uuid FROM page_claims WHERE path = c.path ORDER BY precedence, id LIMIT 1)
		ORDER BY l.published DESC, c.path`, string(of.key), of.language, maxListed)
}

// pathsWithKey lists the pages of a document and of its translations.
func pathsWithKey(q sqldb.Querier, key model.UUID) ([]string, error) {
	return sqldb.All(q, sqldb.Column[string], `SELECT path FROM page_claims WHERE status = 200
		AND uuid IN (SELECT uuid FROM page_links WHERE target = $1 AND relation = $2) ORDER BY path`, string(key), story.Translations)
}

// mainPath returns the path of a document's main page, or "".
func mainPath(q sqldb.Querier, id model.UUID) (path string, err error) {
	_, err = q.Row(`SELECT path FROM page_claims WHERE uuid = $1 AND slug = '' AND status = 200`, string(id)).Scan(&path)
	return path, err
}

// served is a condition on the claim c: it is a page for lists and crawlers, and it answers at its path.
const served = `c.status = 200 AND c.slug <> '` + printSlug + `' AND NOT c.unlisted
	AND c.id = (SELECT id FROM page_claims WHERE path = c.path ORDER BY precedence, id LIMIT 1)`

func entryColumns(e *entry) []any { return []any{&e.owner, &e.path, &e.version} }

func listLatest(q sqldb.Querier, now time.Time, limit int) ([]entry, error) {
	return sqldb.All(q, entryColumns, `SELECT uuid, path, version FROM page_claims AS c
		WHERE published > 0 AND published <= $1 AND slug = '' AND `+served+`
		ORDER BY published DESC LIMIT $2`, now.UnixMilli(), limit)
}

// listCards gives some documents' main pages, newest first.
func listCards(ctx context.Context, db *sqldb.DB, ids []model.UUID) ([]entry, error) {
	oneOf, list := sqldb.OneOf(db, 1, ids)
	return sqldb.All(db.Read(ctx), func(e *entry) []any { return append(entryColumns(e), &e.card) },
		`SELECT uuid, path, version, card FROM page_claims WHERE uuid `+oneOf+` AND slug = '' AND status = 200
			ORDER BY published DESC, path`, list)
}

// listSitemapParts leaps from the first page of each part to that of the next.
func listSitemapParts(q sqldb.Querier) ([]int64, error) {
	return sqldb.All(q, sqldb.Column[int64], `WITH RECURSIVE parts (number) AS (SELECT CAST(-1 AS BIGINT) UNION ALL
		SELECT (SELECT c.id / $1 FROM page_claims AS c WHERE c.id >= (number + 1) * $1 AND `+served+` ORDER BY c.id LIMIT 1) FROM parts
			WHERE number IS NOT NULL)
		SELECT number FROM parts WHERE number >= 0`, sitemapClaims)
}

func listSitemapPart(q sqldb.Querier, part int64) ([]entry, error) {
	return sqldb.All(q, entryColumns, `SELECT uuid, path, version FROM page_claims AS c
		WHERE id >= $1 AND id < $2 AND `+served+` ORDER BY id`, part*sitemapClaims, (part+1)*sitemapClaims)
}

// sitemapPartsWith lists the parts that have had a path, or may have it.
func sitemapPartsWith(q sqldb.Querier, path string) ([]int64, error) {
	return sqldb.All(q, sqldb.Column[int64], `SELECT DISTINCT id / $2 FROM page_claims WHERE path = $1`, path, sitemapClaims)
}

func listClaimsAfter(q sqldb.Querier, id int64, limit int) ([]claim, error) {
	return sqldb.All(q, func(c *claim) []any { return []any{&c.id, &c.owner, &c.path, &c.slug} },
		`SELECT id, uuid, path, slug FROM page_claims WHERE id > $1 ORDER BY id LIMIT $2`, id, limit)
}

// addStaticFiles notes the names of some files of static/, and lists all that have ever been noted.
func addStaticFiles(db *sqldb.DB, tx sqldb.Querier, names []string) ([]string, error) {
	table, list := sqldb.Values(db, 1, names)
	if _, err := tx.Exec(`INSERT INTO page_static_files SELECT value FROM `+table+` WHERE TRUE ON CONFLICT DO NOTHING`, list); err != nil {
		return nil, err
	}
	return sqldb.All(tx, sqldb.Column[string], `SELECT name FROM page_static_files`)
}

func newestClaim(q sqldb.Querier) (id int64, err error) {
	_, err = q.Row(`SELECT id FROM page_claims ORDER BY id DESC LIMIT 1`).Scan(&id)
	return id, err
}
