package pages

import (
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"post-publication-combiner/model"
)

// claim is one document's row at one path: a page, a redirect or a 410.
//
// No document writes another document's rows. Which claim answers at a path follows from precedence alone: pages come first, the
// earliest first, and then redirects and 410s, the latest first. Times are versions, so the order in which different documents'
// messages are applied does not matter.
type claim struct {
	id         int64
	path       string
	precedence int64
	status     int
	// slug says which of the document's pages this is or was, and so where it redirects to. The main page has none.
	slug, location string
	// outside marks a page from the write route.
	outside bool
	// declared marks a redirect, a 410 or a 404 that the document asks for, as opposed to one that a former page has left. prefix covers
	// the paths beneath, and preserve hands the rest of the address on to the location.
	declared, prefix, preserve bool
	version                    int64
	// digest covers what the HTML route shows.
	digest model.Digest
	// page is packed, and card is encoded. published is zero unless the page belongs among the latest stories. unlisted keeps the page out
	// of the sitemap. These four fields are written to the database, and not read back.
	page      []byte
	card      string
	published time.Time
	unlisted  bool
	// owner is set only when the claim is read from the database.
	owner model.UUID
}

func (c claim) live() bool { return c.status == http.StatusOK }

// alias is the path by UUID that leads to a main page, or "".
func (c claim) alias() string {
	if c.slug != "" || c.path == byUUID+string(c.owner) {
		return ""
	}
	return byUUID + string(c.owner)
}

func claimOf(p page) claim {
	c := claim{path: p.BasePath, status: http.StatusOK, slug: p.slug, version: p.Version, card: p.card.encode(), unlisted: p.unlisted}
	c.page, c.digest = p.pack()
	if !p.unlisted && !p.withdrawn {
		c.published = p.card.Published
	}
	return c
}

// revision is all the pages that a document has from now on.
type revision struct {
	// pages are to be written. kept stay as they are, and take the place of any of pages at the same path.
	pages, kept []claim
	version     int64
	// at is the time of the revision's new claims, in microseconds.
	at int64
	// withdraws forbids the CDN to serve the old pages while it fetches the new.
	withdraws bool
	// vanishes leaves a 404 where the document's pages were.
	vanishes bool
	// backlinks replace the document's backlinks, unless the revision comes from an outside presenter.
	backlinks backlinks
	outside   bool
}

// edit is one row's change. before is zero for a new row.
type edit struct{ before, after claim }

func (e edit) takesOrFrees() bool { return e.before.live() != e.after.live() }

// edits lists the rows that change, by path. A path that the document leaves redirects to the page that now has
// the same slug, or else is gone.
func (r revision) edits(claims []claim) (edits []edit) {
	old := map[string]claim{}
	for _, c := range claims {
		old[c.path] = c
	}
	current := map[string]bool{}
	bySlug := map[string]string{}
	for i, c := range slices.Concat(r.kept, r.pages) {
		c.precedence = r.precedenceOf(c, old[c.path])
		if i >= len(r.kept) && !current[c.path] {
			edits = append(edits, edit{old[c.path], c})
		}
		current[c.path] = true
		bySlug[c.slug] = c.path
	}
	for _, c := range claims {
		left := claim{path: c.path, status: http.StatusGone, slug: c.slug, location: bySlug[c.slug], version: r.version}
		if left.location != "" {
			left.status = http.StatusMovedPermanently
		}
		if r.vanishes {
			left.status, left.location = http.StatusNotFound, ""
		}
		left.precedence = r.precedenceOf(left, c)
		differs := left.status != c.status || left.location != c.location || c.declared
		if !current[c.path] && differs {
			edits = append(edits, edit{c, left})
		}
	}
	slices.SortFunc(edits, func(a, b edit) int { return strings.Compare(a.after.path, b.after.path) })
	return edits
}

// precedenceOf returns a claim's precedence. A claim keeps its precedence while it stays a page, or stays a redirect or a 410.
func (r revision) precedenceOf(c, before claim) int64 {
	isPrint := c.slug == printSlug
	isSameKind := before.live() == c.live() && isPrint == (before.slug == printSlug)
	becomesDeclared := c.declared && !before.declared
	stays := before.status != 0 && isSameKind && !becomesDeclared
	switch {
	case stays:
		return before.precedence
	case c.live() && isPrint:
		return r.at + printHandicap
	case c.live():
		return r.at
	}
	return math.MaxInt64 - r.at
}

// within returns what a path adds to a base, or all of it where it is not at or below the base.
func within(path, base string) (rest string, ok bool) {
	if path == base {
		return "", true
	}
	return strings.CutPrefix(path, strings.TrimSuffix(base, "/")+"/")
}
