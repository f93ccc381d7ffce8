package pages

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/klauspost/compress/s2"

	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/output"
	"post-publication-combiner/processor/rules"
)

// byUUID starts the address of a link to a dependency whose declared fields leave out its base path.
const byUUID = "/content/"

// resolved is what answers at a path: a stored claim, as far as it may be shown. Its status is 0 if there is no claim.
type resolved struct {
	claim
	// stored is the size of the packed page, or 0 where there is no page to show.
	stored int
	// hidden is set where the status stands in for a claim that may not be shown.
	hidden bool
}

// lookUp returns what answers at a path. A removed document gets the status 410, and a document that is output.Outdated gets 503. likely is
// the document that the caller expects there, which saves a query, or "".
//
// Env.Hidden vouches only for what is read after it. For any document but the likely one, readPage is that later read.
func (o *Output) lookUp(ctx context.Context, path string, likely model.UUID) (resolved, error) {
	hiding, err := o.hiding(ctx, likely)
	if err != nil {
		return resolved{}, err
	}
	h, err := claimFor(ctx, o.env.DB, path)
	if err == nil && h.owner != likely {
		hiding, err = o.hiding(ctx, h.owner)
	}
	if err == nil && h.outside && hiding == output.NotHidden {
		hiding, err = o.outsideHiding(ctx, h.owner)
	}
	switch {
	case hiding == output.Removed && h.status != http.StatusNotFound:
		h = resolved{claim: claim{path: h.path, owner: h.owner, status: http.StatusGone}, hidden: true}
	case hiding == output.Outdated && h.stored > 0:
		h = resolved{claim: claim{path: h.path, owner: h.owner, status: http.StatusServiceUnavailable}, hidden: true}
	}
	return h, err
}

func (o *Output) hiding(ctx context.Context, id model.UUID) (output.Hiding, error) {
	if id == "" {
		return output.NotHidden, nil
	}
	hidden, err := o.env.Hidden(ctx, name, id)
	return hidden[id], err
}

// outsideHiding checks for a takedown of a page that no message has brought, which Env.Hidden cannot know about.
func (o *Output) outsideHiding(ctx context.Context, id model.UUID) (output.Hiding, error) {
	takedowns, err := o.env.Store.Takedowns(ctx, id)
	if slices.ContainsFunc(takedowns, func(t store.TakedownEntry) bool { return t.Scope == rules.WholeDocument }) {
		return output.Removed, err
	}
	return output.NotHidden, err
}

// claimFor finds what answers at a path: the path's own claim, or else the nearest prefix route above it. A prefix route also replaces the
// 410 that a former page left before the route was declared.
func claimFor(ctx context.Context, db *sqldb.DB, path string) (resolved, error) {
	q := db.Read(ctx)
	exact, err := firstClaim(q, path)
	yieldsToPrefix := exact.status == 0 || exact.status == http.StatusGone && !exact.declared
	if err != nil || !yieldsToPrefix {
		return exact, err
	}
	id, isUUID := model.ParseUUID(strings.TrimPrefix(path, byUUID))
	if isUUID && exact.status == 0 {
		location, err := mainPath(q, id)
		if location == "" {
			return exact, err
		}
		return resolved{claim: claim{status: http.StatusFound, location: location, owner: id}}, err
	}
	above, err := nearestPrefix(ctx, db, path)
	if exact.status == 0 || above.declared && above.precedence <= exact.precedence {
		return above, err
	}
	return exact, err
}

// errChanged means that a claim has been written since it was looked up.
var errChanged = errors.New("the page has changed meanwhile")

// pageCopies is how many times a page is in memory on its way to a reader: unpacked, with its lists, framed and compressed.
const pageCopies = 4

// readPage gives a claim's page, with its lists filled in. It grows memory by what the page takes on its way to a reader.
func (o *Output) readPage(ctx context.Context, memory *budget.Lease, h resolved) (*page, error) {
	if err := memory.Grow(ctx, int64(h.stored)); err != nil {
		return nil, err
	}
	packed, encodedCard, err := storedPage(o.env.DB.Read(ctx), h.claim)
	if err != nil {
		return nil, err
	}
	if packed == nil {
		return nil, errChanged
	}
	size, _ := s2.DecodedLen(packed) // unpack reports damage.
	if err := memory.Grow(ctx, pageCopies*int64(size)); err != nil {
		return nil, err
	}
	p := &page{BasePath: h.path, UUID: h.owner, Version: h.version, slug: h.slug, card: decodeCard(encodedCard, h.version)}
	if err := p.unpack(packed); err != nil {
		return nil, err
	}
	return p, o.renderer.fillLists(p, func(of listing) ([]listed, error) { return o.listLinks(ctx, of) })
}

// OwnerOf implements output.Owner. It takes a base path: a page's, a part's, a route's or a former one.
func (o *Output) OwnerOf(ctx context.Context, address string) (model.UUID, error) {
	path, err := model.CleanPath(strings.TrimSuffix(address, "/"+indexFile))
	if err != nil || !strings.HasPrefix(address, "/") {
		return "", nil //nolint:nilerr // No page has such a path.
	}
	h, err := firstClaim(o.env.DB.Read(ctx), path)
	return h.owner, err
}
