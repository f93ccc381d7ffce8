package pages

import (
	"cmp"
	"net/http"
	"strings"

	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/site"
)

// cacheControl also covers redirects, which a browser would otherwise keep after the page has moved back.
const cacheControl = "public, max-age=60"

// answer is what a path holds.
type answer struct {
	status                 int
	location, cacheControl string
	page                   page
}

func (o *Output) find(r *http.Request) (answer, error) {
	a := answer{status: http.StatusNotFound, cacheControl: cacheControl}
	asked := "/" + web.Param(r, "*")
	path, err := model.CleanPath(asked)
	if err != nil {
		return a, nil // No page has such a path.
	} else if path != asked {
		a.cacheControl = "no-cache" // Only the clean spelling is purged.
	}
	q := o.env.DB.Read(r.Context())
	c, id, err := firstClaim(q, path)
	a.status, a.location = cmp.Or(c.status, a.status), c.location
	a.page = page{BasePath: path, UUID: id, Version: c.version}
	if c.live() {
		return a, a.page.unpack(c.page)
	}
	// A link to a dependency whose declared fields leave out its base path goes by its UUID.
	id, byUUID := model.ParseUUID(strings.TrimPrefix(path, "/content/"))
	if err == nil && c.status == 0 && byUUID {
		a.location, err = mainPath(q, id)
		if a.location != "" {
			a.status, a.cacheControl = http.StatusFound, "no-cache"
		}
	}
	return a, err
}

// elsewhere answers for a path that has no page.
func (a answer) elsewhere(w http.ResponseWriter, prefix string) error {
	if a.location == "" {
		return web.Errorf(a.status, "%s", a.reason())
	}
	w.Header().Set("Cache-Control", a.cacheControl)
	w.Header().Set("Location", prefix+site.PageURL(a.location))
	w.Header().Set("Content-Length", "0")
	w.WriteHeader(a.status)
	return nil
}

func (a answer) reason() string {
	if a.status == http.StatusGone {
		return "this page has been removed"
	}
	return "there is no page at this address"
}

func (o *Output) serveJSON(w http.ResponseWriter, r *http.Request) error {
	a, err := o.find(r)
	if err != nil {
		return err
	} else if a.status != http.StatusOK {
		return a.elsewhere(w, "/api")
	}
	body, err := a.page.encode()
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
	case a.status == http.StatusOK:
		body, err := a.page.document(o.renderer.frame)
		if err != nil {
			return err
		}
		return site.ServeHTML(w, r, a.cacheControl, body)
	case a.location == "" && site.WantsHTML(r):
		return o.renderer.frame.ServeError(w, a.status, a.reason())
	}
	return a.elsewhere(w, "")
}
