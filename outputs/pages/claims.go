package pages

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs"
	"post-publication-combiner/store"
)

// claim is one document's row at one path: a page, a redirect or a 410.
//
// No document writes another's rows. Who answers at a path follows from their precedence alone: pages, the earliest
// claim first, then what is left of pages, the latest first. Times are versions, so the order in which
// different documents' messages are applied does not matter.
type claim struct {
	path       string
	precedence int64
	status     int
	// slug says which of the document's pages this is or was, and so where it redirects to. The main page has none.
	slug, location string
	// outside marks a page from the write route.
	outside bool
	version int64
	// digest covers what the HTML route shows.
	digest model.Digest
	// page is packed, and is not read back with the other columns.
	page []byte
}

func (c claim) live() bool { return c.status == http.StatusOK }

func claimOf(p page) claim {
	return claim{
		path: p.BasePath, status: http.StatusOK, slug: p.slug, version: p.Version, page: p.pack(),
		digest: model.DigestOf([]byte(p.Title), []byte(p.description), []byte(p.language), []byte(p.HTML)),
	}
}

func claimsOf(q store.Querier, id model.UUID) ([]claim, error) {
	return store.All(q, func(c *claim) []any {
		return []any{&c.path, &c.precedence, &c.status, &c.slug, &c.location, &c.outside, &c.version, &c.digest}
	}, `SELECT path, precedence, status, slug, location, outside, version, digest FROM page_claims WHERE uuid = $1 ORDER BY status, path`, string(id))
}

// holder is the document whose page is served at a path, or "".
func holder(q store.Querier, path string) (id model.UUID, err error) {
	var status int
	_, err = q.Row(`SELECT uuid, status FROM page_claims WHERE path = $1 ORDER BY precedence, id LIMIT 1`, path).Scan(&id, &status)
	if status != http.StatusOK {
		id = ""
	}
	return id, err
}

// document is a document's rows as they were when a transaction locked them.
type document struct {
	env *outputs.Env
	q   store.Querier

	id      model.UUID
	version int64
	deleted bool
	claims  []claim
}

func (o *Output) lock(q store.Querier, id model.UUID) (d *document, err error) {
	d = &document{env: o.env, q: q, id: id}
	if _, err := q.Row(`INSERT INTO page_documents (uuid) VALUES ($1) ON CONFLICT (uuid) DO UPDATE SET deleted = page_documents.deleted
		RETURNING version, deleted`, string(id)).Scan(&d.version, &d.deleted); err != nil || d.version == 0 {
		return d, err
	}
	d.claims, err = claimsOf(q, id)
	return d, err
}

// lockReport takes the row that a message's transaction starts with. Whoever takes it must end with report.
func lockReport(q store.Querier, id model.UUID) error { return outputs.Report(q, name, id, "") }

// lockPaths makes documents take turns at a path. They share a few locks, of which PostgreSQL has only so many.
func (d *document) lockPaths(paths ...string) error {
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

// revision is all the pages that a document has from now on.
type revision struct {
	// pages are written, and kept stay as they are, in place of any page at the same path.
	pages, kept []claim
	version     int64
	// at is the time of its new claims, in microseconds.
	at int64
	// withdraws forbids the CDN to serve the old pages while it fetches the new.
	withdraws bool
}

// edit is one row's change. before is zero for a new row.
type edit struct{ before, after claim }

func (e edit) changesHands() bool { return e.before.live() != e.after.live() }

// edits lists the rows that differ. A path that is left leads to the page that now has its slug, and else is gone.
func (r revision) edits(claims []claim) (edits []edit) {
	old, current, bySlug := map[string]claim{}, map[string]bool{}, map[string]string{}
	for _, c := range claims {
		old[c.path] = c
	}
	for _, c := range r.kept {
		current[c.path], bySlug[c.slug] = true, c.path
	}
	for _, c := range r.pages {
		if bySlug[c.slug] = c.path; !current[c.path] {
			if c.precedence = r.at; old[c.path].live() {
				c.precedence = old[c.path].precedence
			}
			current[c.path], edits = true, append(edits, edit{old[c.path], c})
		}
	}
	for _, c := range claims {
		left := claim{path: c.path, precedence: c.precedence, status: http.StatusGone, slug: c.slug, location: bySlug[c.slug], version: r.version}
		if left.location != "" {
			left.status = http.StatusMovedPermanently
		}
		if c.live() {
			left.precedence = math.MaxInt64 - r.at
		}
		if !current[c.path] && (left.status != c.status || left.location != c.location) {
			edits = append(edits, edit{c, left})
		}
	}
	return edits
}

// replace writes a revision, and brings up to date the report of each document that gains or loses a path by it.
func (d *document) replace(r revision) error {
	edits := r.edits(d.claims)
	var contested []string
	for _, e := range edits {
		if e.changesHands() {
			contested = append(contested, e.after.path)
		}
	}
	if err := d.lockPaths(contested...); err != nil {
		return err
	}
	var rivals []model.UUID
	for _, e := range edits {
		if err := d.write(e, r.withdraws); err != nil {
			return err
		}
		if !e.changesHands() {
			continue
		}
		// Only the first of the others can have gained or lost the path.
		var rival model.UUID
		var status int
		if _, err := d.q.Row(`SELECT uuid, status FROM page_claims WHERE path = $1 AND uuid <> $2 ORDER BY precedence, id LIMIT 1`,
			e.after.path, string(d.id)).Scan(&rival, &status); err != nil {
			return err
		} else if status == http.StatusOK {
			rivals = append(rivals, rival)
		}
	}
	slices.Sort(rivals)
	for _, rival := range slices.Compact(rivals) {
		if err := lockReport(d.q, rival); err != nil {
			return err
		}
		if err := report(d.q, rival); err != nil {
			return err
		}
	}
	return report(d.q, d.id)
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
	if !c.live() || c.digest != e.before.digest { // Only the JSON has the version.
		if err := d.env.CDN.Purge(d.q, "/pages"+c.path, removed); err != nil {
			return err
		}
	}
	return d.env.CDN.Purge(d.q, "/api/pages"+c.path, removed)
}

// report says what is wrong with a document's last message, and which of its paths is another's. The document's
// report must be locked, and so empty.
func report(q store.Querier, id model.UUID) error {
	var problem, path string
	var first model.UUID
	_, err := q.Row(`SELECT problem FROM page_documents WHERE uuid = $1`, string(id)).Scan(&problem)
	if err == nil {
		_, err = q.Row(`SELECT path, holder FROM (
				SELECT path, (SELECT uuid FROM page_claims WHERE path = own.path ORDER BY precedence, id LIMIT 1) AS holder
				FROM page_claims AS own WHERE uuid = $1 AND status = 200
			) AS held WHERE holder <> $1 ORDER BY path LIMIT 1`, string(id)).Scan(&path, &first)
	}
	if first != "" {
		problem = strings.TrimPrefix(fmt.Sprintf("%s; the path %s belongs to %s, which claimed it first", problem, path, first), "; ")
	}
	if err != nil || problem == "" {
		return err
	}
	return outputs.Report(q, name, id, problem)
}

// add takes one page from an outside presenter. It joins the document's others, unless it is a newer version at
// an unrelated path, which is a move.
func (d *document) add(page claim, now int64) error {
	if d.deleted && page.version <= d.version {
		return web.Errorf(http.StatusConflict, "the document was deleted at version %d", d.version)
	} else if page.version < d.version {
		return web.Errorf(http.StatusConflict, "the document is at version %d already", d.version)
	}
	if err := d.lockPaths(page.path); err != nil {
		return err
	}
	if first, err := holder(d.q, page.path); err != nil {
		return err
	} else if first != "" && first != d.id {
		return web.Errorf(http.StatusConflict, "the path %s belongs to %s", page.path, first)
	}
	live := slices.DeleteFunc(slices.Clone(d.claims), func(c claim) bool { return !c.live() })
	next := revision{version: page.version, at: now}
	if i := slices.IndexFunc(live, func(c claim) bool { return c.slug == "" }); i >= 0 {
		slug, below := within(page.path, live[i].path)
		if _, above := within(live[i].path, page.path); below || above || page.version == d.version {
			page.slug = slug
			next.kept = slices.DeleteFunc(live, func(c claim) bool { return c.path == page.path })
		}
	}
	page.outside = true
	next.pages = []claim{page}
	if _, err := d.q.Exec(`UPDATE page_documents SET version = $2, deleted = FALSE WHERE uuid = $1`, string(d.id), page.version); err != nil {
		return err
	}
	return d.replace(next)
}

// within returns what a path adds to a base, or all of it where it is not at or below the base.
func within(path, base string) (rest string, ok bool) {
	if path == base {
		return "", true
	}
	return strings.CutPrefix(path, strings.TrimSuffix(base, "/")+"/")
}
