package pages

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
)

// lockRow reads the document's row, and adds one where there is none.
func (d *document) lockRow() error {
	_, err := d.tx.Row(`INSERT INTO page_documents (uuid) VALUES ($1) ON CONFLICT (uuid) DO UPDATE SET deleted = page_documents.deleted
		RETURNING version, source_version, deleted, problem, shows, links`, string(d.id)).Scan(&d.version, &d.sourceVersion, &d.deleted, &d.problem, &d.shows, &d.links)
	return err
}

func (d *document) saveRendering(r rendering) error {
	_, err := d.tx.Exec(`UPDATE page_documents SET version = $2, deleted = FALSE, problem = $3, shows = $4, presenters = $5, source = $6, source_version = $7
		WHERE uuid = $1`, string(d.id), max(d.version, r.version), d.problem, d.shows, r.presenters, r.source, r.version)
	return err
}

func (d *document) saveDeleted(version int64) error {
	_, err := d.tx.Exec(`UPDATE page_documents SET version = $2, deleted = TRUE, problem = '', shows = '', presenters = NULL, source = NULL, source_version = 0
		WHERE uuid = $1`, string(d.id), version)
	return err
}

func (d *document) saveVersion(version int64) error {
	_, err := d.tx.Exec(`UPDATE page_documents SET version = $2, deleted = FALSE WHERE uuid = $1`, string(d.id), version)
	return err
}

// lockPaths makes documents take turns at a path. Paths share a few locks, of which PostgreSQL has only so many.
// A transaction's first call must name every path that a later one does.
func (d *document) lockPaths(paths []string) error {
	if !d.env.DB.Postgres() || len(paths) == 0 {
		return nil
	}
	const space, stripes = 0x70616765, 256
	var locks []int32
	for _, path := range paths {
		locks = append(locks, int32(xxhash.Sum64String(path)%stripes))
	}
	slices.Sort(locks)
	_, err := d.tx.Exec(`SELECT pg_advisory_xact_lock($1, stripe) FROM unnest($2::integer[]) AS stripe`, space, slices.Compact(locks))
	return err
}

func (d *document) saveClaim(c claim) error {
	_, err := d.tx.Exec(`INSERT INTO page_claims (uuid, page, `+claimColumns+`) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)
		ON CONFLICT (uuid, path) DO UPDATE SET page = $2, precedence = $4, status = $5, slug = $6, location = $7, outside = $8, version = $9, digest = $10,
			declared = $11, prefix = $12, preserve = $13`,
		string(d.id), c.page, c.path, c.precedence, c.status, c.slug, c.location, c.outside, c.version, int64(c.digest), c.declared, c.prefix, c.preserve)
	return err
}

const claimColumns = `path, precedence, status, slug, location, outside, version, digest, declared, prefix, preserve`

func columnsOf(c *claim) []any {
	return []any{&c.path, &c.precedence, &c.status, &c.slug, &c.location, &c.outside, &c.version, &c.digest, &c.declared, &c.prefix, &c.preserve}
}

func claimsOf(q sqldb.Querier, id model.UUID) ([]claim, error) {
	return sqldb.All(q, columnsOf, `SELECT `+claimColumns+` FROM page_claims WHERE uuid = $1 ORDER BY status, path`, string(id))
}

// holder is the document whose page is served at a path, or would be but for the one in except. It is "" where there is none.
func holder(q sqldb.Querier, path string, except model.UUID) (id model.UUID, err error) {
	_, err = q.Row(`SELECT CASE status WHEN 200 THEN uuid ELSE '' END FROM page_claims WHERE path = $1 AND uuid <> $2 ORDER BY precedence, id LIMIT 1`,
		path, string(except)).Scan(&id)
	return id, err
}

// firstLostPath is a path at which the document has a page and another document's is served, or "".
func firstLostPath(q sqldb.Querier, id model.UUID) (path string, err error) {
	_, err = q.Row(`SELECT path FROM page_claims AS own WHERE uuid = $1 AND status = 200
		AND uuid <> (SELECT uuid FROM page_claims WHERE path = own.path ORDER BY precedence, id LIMIT 1) ORDER BY path LIMIT 1`, string(id)).Scan(&path)
	return path, err
}

// firstClaim is the one that answers at a path, with its page. Its status is 0 where there is none.
func firstClaim(q sqldb.Querier, path string) (c claim, err error) {
	_, err = q.Row(`SELECT `+claimColumns+`, page, uuid FROM page_claims WHERE path = $1 ORDER BY precedence, id LIMIT 1`, path).
		Scan(append(columnsOf(&c), &c.page, &c.owner)...)
	return c, err
}

// nearestPrefix is firstClaim for the prefix route that is nearest above a path.
func nearestPrefix(ctx context.Context, db *sqldb.DB, path string) (c claim, err error) {
	var above []string
	for path != "/" {
		path = path[:max(strings.LastIndexByte(path, '/'), 1)]
		above = append(above, path)
	}
	oneOf, list := sqldb.OneOf(db, 1, above)
	_, err = db.Read(ctx).Row(`SELECT `+claimColumns+`, page, uuid FROM page_claims WHERE prefix AND path `+oneOf+` ORDER BY length(path) DESC, precedence, id LIMIT 1`, list).
		Scan(append(columnsOf(&c), &c.page, &c.owner)...)
	return c, err
}

// saveBacklinks returns the relations that the document had.
func (d *document) saveBacklinks(b backlinks) ([]story.Relation, error) {
	before, err := sqldb.All(d.tx, func(r *story.Relation) []any { return []any{&r.Kind, &r.Target} },
		`DELETE FROM page_links WHERE uuid = $1 RETURNING relation, target`, string(d.id))
	for i := 0; i < len(b.relations) && err == nil; i++ {
		_, err = d.tx.Exec(`INSERT INTO page_links (uuid, target, relation, own_key, language, published, title, standfirst) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
			string(d.id), string(b.relations[i].Target), b.relations[i].Kind, string(b.key), b.language, sqldb.Millis(b.published), b.title, b.standfirst)
	}
	if err == nil {
		_, err = d.tx.Exec(`UPDATE page_documents SET links = $2 WHERE uuid = $1`, string(d.id), int64(b.digest()))
	}
	return before, err
}

// listLinksTo gives the newest of each relation, in a language or in English, and the translations into any other.
// Each one's URL is the path of its page, and one whose page is not served is left out.
func listLinksTo(q sqldb.Querier, key model.UUID, language string) ([]listed, error) {
	newest := func(relation, languages string) string {
		return `SELECT * FROM (SELECT * FROM page_links WHERE target = $1 AND relation = '` + relation + `' AND language ` + languages + ` ORDER BY published DESC LIMIT $3) AS newest`
	}
	lists := newest(story.Translations, `<> $2`)
	for _, relation := range story.Relations {
		lists += ` UNION ALL ` + newest(relation, `IN ($2, 'en')`)
	}
	return sqldb.All(q, func(l *listed) []any { return []any{&l.relation, &l.key, &l.Language, &l.Title, &l.Standfirst, &l.URL} },
		`SELECT relation, own_key, language, title, standfirst, c.path FROM (`+lists+`) AS l JOIN page_claims c ON c.uuid = l.uuid AND c.slug = '' AND c.status = 200
		WHERE c.uuid = (SELECT uuid FROM page_claims WHERE path = c.path ORDER BY precedence, id LIMIT 1) ORDER BY published DESC, c.path`, string(key), language, maxListed)
}

// pathsWithKey lists the pages of a document and of its translations.
func pathsWithKey(q sqldb.Querier, key model.UUID) ([]string, error) {
	return sqldb.All(q, sqldb.Column[string], `SELECT path FROM page_claims WHERE status = 200
		AND uuid IN (SELECT uuid FROM page_links WHERE target = $1 AND relation = $2) ORDER BY path`, string(key), story.Translations)
}

// mainPath is "" for a document that has no page.
func mainPath(q sqldb.Querier, id model.UUID) (path string, err error) {
	_, err = q.Row(`SELECT path FROM page_claims WHERE uuid = $1 AND slug = '' AND status = 200`, string(id)).Scan(&path)
	return path, err
}

// storedSource is nil for a document that has been deleted.
func storedSource(q sqldb.Querier, id model.UUID) (source []byte, err error) {
	_, err = q.Row(`SELECT source FROM page_documents WHERE uuid = $1`, string(id)).Scan(&source)
	return source, err
}

// stale is what other presenters than $1 have rendered. It is written as two ranges, so that the index answers it.
const stale = `FROM page_documents WHERE presenters < $1 OR presenters > $1`

func listStale(q sqldb.Querier, fingerprint int64, limit int) ([]model.UUID, error) {
	return sqldb.All(q, sqldb.Column[model.UUID], `SELECT uuid `+stale+` LIMIT $2`, fingerprint, limit)
}

func countStale(q sqldb.Querier, fingerprint int64) (count int, err error) {
	_, err = q.Row(`SELECT count(*) `+stale, fingerprint).Scan(&count)
	return count, err
}

// leaseRerendering succeeds for the replica that started last, of those that have been seen within rerenderLease.
func leaseRerendering(tx sqldb.Querier, started, now time.Time) (bool, error) {
	return tx.Exists(`UPDATE page_renderer SET started = $1, seen = $2 WHERE started <= $1 OR seen < $3 RETURNING 1`,
		started.UnixMicro(), now.UnixMicro(), now.Add(-rerenderLease).UnixMicro())
}
