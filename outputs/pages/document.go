package pages

import (
	"context"
	"net/http"
	"slices"

	"github.com/cespare/xxhash/v2"

	"post-publication-combiner/internal/output"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

// document is a document's rows within a transaction that has locked them.
//
// Transactions cannot deadlock, since each locks in one order: its own document's report, that document, paths,
// and purges by path. None locks anything of another document's.
type document struct {
	env *output.Env
	q   sqldb.Querier

	id model.UUID
	// version is the highest that a message or an outside presenter has brought, and sourceVersion the stored message's.
	version, sourceVersion int64
	deleted                bool
	problem                string
	// shows is what its pages borrow, joined by spaces.
	shows string
	// claims are as they were when it was locked.
	claims []claim
}

// lock is for a message's transaction, which holds the report already.
func (o *Output) lock(q sqldb.Querier, id model.UUID) (d *document, err error) {
	d = &document{env: o.env, q: q, id: id}
	if _, err := q.Row(`INSERT INTO page_documents (uuid) VALUES ($1) ON CONFLICT (uuid) DO UPDATE SET deleted = page_documents.deleted
		RETURNING version, source_version, deleted, problem, shows`, string(id)).
		Scan(&d.version, &d.sourceVersion, &d.deleted, &d.problem, &d.shows); err != nil || d.version == 0 {
		return d, err
	}
	d.claims, err = claimsOf(q, id)
	return d, err
}

// amend changes a document where no message is the cause, and then reports on it afresh.
func (o *Output) amend(ctx context.Context, id model.UUID, change func(*document) error) error {
	return o.env.DB.Write(ctx, func(q sqldb.Querier) error {
		if err := output.Report(q, name, id, ""); err != nil {
			return err
		}
		d, err := o.lock(q, id)
		if err != nil {
			return err
		}
		if err := change(d); err != nil {
			return err
		}
		return d.report()
	})
}

func claimsOf(q sqldb.Querier, id model.UUID) ([]claim, error) {
	return sqldb.All(q, func(c *claim) []any {
		return []any{&c.path, &c.precedence, &c.status, &c.slug, &c.location, &c.outside, &c.version, &c.digest}
	}, `SELECT path, precedence, status, slug, location, outside, version, digest FROM page_claims WHERE uuid = $1 ORDER BY status, path`, string(id))
}

// holder is the document whose page is served at a path, or "".
func holder(q sqldb.Querier, path string) (id model.UUID, err error) {
	var status int
	_, err = q.Row(`SELECT uuid, status FROM page_claims WHERE path = $1 ORDER BY precedence, id LIMIT 1`, path).Scan(&id, &status)
	if status != http.StatusOK {
		id = ""
	}
	return id, err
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
	_, err := d.q.Exec(`SELECT pg_advisory_xact_lock($1, stripe) FROM unnest($2::integer[]) AS stripe`, space, slices.Compact(locks))
	return err
}

// replace writes a revision.
func (d *document) replace(r revision) error {
	edits := r.edits(d.claims)
	var contested []string
	for _, e := range edits {
		if e.changesHands() {
			contested = append(contested, e.after.path)
		}
	}
	if err := d.lockPaths(contested); err != nil {
		return err
	}
	for _, e := range edits {
		if err := d.write(e, r.withdraws); err != nil {
			return err
		}
	}
	return d.markRivals(contested)
}

func (d *document) write(e edit, withdraws bool) error {
	c := e.after
	if _, err := d.q.Exec(`INSERT INTO page_claims (path, uuid, precedence, status, slug, location, outside, version, digest, page)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
		ON CONFLICT (uuid, path) DO UPDATE SET precedence = excluded.precedence, status = excluded.status, slug = excluded.slug,
			location = excluded.location, outside = excluded.outside, version = excluded.version, digest = excluded.digest, page = excluded.page`,
		c.path, string(d.id), c.precedence, c.status, c.slug, c.location, c.outside, c.version, int64(c.digest), c.page); err != nil {
		return err
	}
	removed := withdraws || c.status == http.StatusGone || e.before.live() && !c.live()
	if err := d.env.CDN.Purge(d.q, "/api/pages"+c.path, removed); err != nil || c.live() && c.digest == e.before.digest {
		return err // Only the JSON has the version.
	}
	return d.env.CDN.Purge(d.q, "/pages"+c.path, removed)
}
