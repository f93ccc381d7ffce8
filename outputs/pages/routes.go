package pages

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/site"
)

// cacheControl also covers redirects, which a browser would otherwise keep after the page has moved back.
const cacheControl = "public, max-age=60"

// answer is what a path holds. rest is what it adds to the path of a claim that covers it.
type answer struct {
	claim
	rest, cacheControl string
	shown              page
}

func (o *Output) find(r *http.Request) (answer, error) {
	asked := "/" + web.Param(r, "*")
	path, err := model.CleanPath(asked)
	if err != nil {
		return answer{claim: claim{status: http.StatusNotFound}}, nil // No page has such a path.
	}
	q := o.env.DB.Read(r.Context())
	c, err := claimFor(r.Context(), o.env.DB, path)
	a := answer{claim: c, cacheControl: cacheControl, shown: page{BasePath: c.path, UUID: c.owner, Version: c.version}}
	a.status = cmp.Or(c.status, http.StatusNotFound)
	a.rest, _ = within(path, c.path)
	if asked != c.path {
		a.cacheControl = "no-cache" // Only a claim's own path is purged.
	}
	if err != nil || c.page == nil {
		return a, err
	}
	if err := a.shown.unpack(c.page); err != nil {
		return a, err
	}
	return a, o.renderer.fillLists(&a.shown, func(key model.UUID, language string) ([]listed, error) { return listLinksTo(q, key, language) })
}

// claimFor finds what answers at a path: its own claim, or else the nearest prefix route above it.
// A prefix that redirects or is gone also takes over from what had gone there before.
func claimFor(ctx context.Context, db *sqldb.DB, path string) (claim, error) {
	q := db.Read(ctx)
	exact, err := firstClaim(q, path)
	if err != nil || exact.status != 0 && (exact.status != http.StatusGone || exact.declared) {
		return exact, err
	}
	// A link to a dependency whose declared fields leave out its base path goes by its UUID.
	id, byUUID := model.ParseUUID(strings.TrimPrefix(path, "/content/"))
	if byUUID && exact.status == 0 {
		location, err := mainPath(q, id)
		if location == "" {
			return exact, err
		}
		return claim{status: http.StatusFound, location: location}, err
	}
	above, err := nearestPrefix(ctx, db, path)
	if exact.status == 0 || above.declared && above.precedence <= exact.precedence {
		return above, err
	}
	return exact, err
}

// elsewhere answers for a path that has no page.
func (a answer) elsewhere(w http.ResponseWriter, r *http.Request, routePrefix string) error {
	if a.location == "" {
		return web.Errorf(a.status, "%s", a.reason())
	}
	w.Header().Set("Cache-Control", a.cacheControl)
	w.Header().Set("Location", a.destination(routePrefix, a.rest, r.URL.RawQuery))
	w.Header().Set("Content-Length", "0")
	w.WriteHeader(a.status)
	return nil
}

func (a answer) reason() string {
	if a.status == http.StatusGone {
		return cmp.Or(a.shown.description, "this page has been removed")
	}
	return "there is no page at this address"
}

func (o *Output) serveJSON(w http.ResponseWriter, r *http.Request) error {
	a, err := o.find(r)
	if err != nil {
		return err
	} else if !a.live() {
		return a.elsewhere(w, r, "/api")
	}
	body, err := a.shown.encode()
	if err != nil {
		return err
	}
	return web.Resource{ContentType: "application/json", CacheControl: a.cacheControl, Body: body}.Serve(w, r)
}

func (o *Output) serveHTML(w http.ResponseWriter, r *http.Request) error {
	a, err := o.find(r)
	switch {
	case err != nil:
		return err
	case a.page == nil:
		return a.elsewhere(w, r, "")
	}
	body, err := a.shown.document(o.renderer.frame)
	if err != nil {
		return err
	} else if !a.live() {
		return site.Refuse(w, a.status, body)
	}
	return site.ServeHTML(w, r, a.cacheControl, body)
}
