package pages

import (
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

// lockRow reads the document's row, and adds one where there is none.
func (d *document) lockRow() error {
	_, err := d.tx.Row(`INSERT INTO page_documents (uuid) VALUES ($1) ON CONFLICT (uuid) DO UPDATE SET deleted = page_documents.deleted
		RETURNING version, source_version, deleted, problem, shows`, string(d.id)).Scan(&d.version, &d.sourceVersion, &d.deleted, &d.problem, &d.shows)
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
	_, err := d.tx.Exec(`INSERT INTO page_claims (path, uuid, precedence, status, slug, location, outside, version, digest, page)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
		ON CONFLICT (uuid, path) DO UPDATE SET precedence = excluded.precedence, status = excluded.status, slug = excluded.slug,
			location = excluded.location, outside = excluded.outside, version = excluded.version, digest = excluded.digest, page = excluded.page`,
		c.path, string(d.id), c.precedence, c.status, c.slug, c.location, c.outside, c.version, int64(c.digest), c.page)
	return err
}

func claimsOf(q sqldb.Querier, id model.UUID) ([]claim, error) {
	return sqldb.All(q, func(c *claim) []any {
		return []any{&c.path, &c.precedence, &c.status, &c.slug, &c.location, &c.outside, &c.version, &c.digest}
	}, `SELECT path, precedence, status, slug, location, outside, version, digest FROM page_claims WHERE uuid = $1 ORDER BY status, path`, string(id))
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
func firstClaim(q sqldb.Querier, path string) (c claim, id model.UUID, err error) {
	_, err = q.Row(`SELECT status, location, version, page, uuid FROM page_claims WHERE path = $1 ORDER BY precedence, id LIMIT 1`, path).
		Scan(&c.status, &c.location, &c.version, &c.page, &id)
	return c, id, err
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
