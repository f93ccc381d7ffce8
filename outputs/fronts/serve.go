package fronts

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"
	"github.com/maypok86/otter/v2"

	"post-publication-combiner/internal/web"
	"post-publication-combiner/outputs/site"
)

const (
	htmlType = "text/html; charset=utf-8"
	// liveCaching is short, since a browser's copy cannot be purged.
	liveCaching, draftCaching = "public, max-age=10", "private, no-store"
)

var errNoFront = web.Errorf(http.StatusNotFound, "there is no such front")

// variant is one of the four ways to read a front.
type variant struct {
	stage                     stage
	contentType, cacheControl string
}

func (o *Output) readerRoutes(routes web.Routes) {
	for pattern, v := range map[string]variant{
		"/fronts/*": {live, htmlType, liveCaching}, "/api/fronts/*": {live, jsonType, liveCaching},
		"/preview/fronts/*": {draft, htmlType, draftCaching}, "/preview/api/fronts/*": {draft, jsonType, draftCaching},
	} {
		routes(http.MethodGet, pattern, func(w http.ResponseWriter, r *http.Request) error {
			if v.contentType == htmlType {
				w.Header().Set("Content-Security-Policy", site.Policy)
			}
			given := web.Param(r, "*")
			if given == "" && v.contentType == htmlType {
				return o.serveHome(w, r, v)
			}
			path, err := cleanID(given)
			if err != nil {
				return errNoFront
			}
			if path != given { // Only the one spelling is purged.
				http.Redirect(w, r, (&url.URL{Path: pattern[:len(pattern)-1] + path}).EscapedPath(), http.StatusMovedPermanently)
				return nil
			}
			return o.serve(w, r, path, v)
		})
	}
}

func (o *Output) serve(w http.ResponseWriter, r *http.Request, path string, v variant) error {
	file, err := o.read(r.Context(), target{path, v.stage}.key())
	if err != nil {
		return err
	} else if file.body == nil {
		return errNoFront
	}
	page, err := o.pages.Get(r.Context(), pageKey{v, xxhash.Sum64(file.body)}, otter.LoaderFunc[pageKey, web.Resource](
		func(context.Context, pageKey) (web.Resource, error) { return o.page(file.body, v) }))
	if err != nil {
		return err
	}
	return page.Serve(w, r)
}

type pageKey struct {
	variant
	content uint64
}

func (o *Output) page(body []byte, v variant) (page web.Resource, err error) {
	var front pressedFront
	if err := json.Unmarshal(body, &front); err != nil {
		return page, err
	} else if front.Removed || v.stage == live && front.hidden() {
		return page, errNoFront
	}
	if v.contentType == htmlType {
		body, err = o.render(&front, v.stage)
	}
	return web.Resource{ContentType: v.contentType, CacheControl: v.cacheControl, Body: body}.Prepared(), err
}

// serveHome lists the fronts, unless one of them is the home page.
func (o *Output) serveHome(w http.ResponseWriter, r *http.Request, v variant) error {
	err := o.serve(w, r, o.home, v)
	if !errors.Is(err, errNoFront) {
		return err
	}
	fronts, err := listFronts(o.db.Read(r.Context()))
	if err != nil {
		return err
	}
	type link struct{ Href, Title string }
	var links []link
	for _, front := range fronts {
		if v.stage == draft || !front.hidden {
			links = append(links, link{(&url.URL{Path: "./" + front.path}).EscapedPath(), front.title})
		}
	}
	body, err := o.frame.Execute(templates.Lookup("list"), links, site.Page{Title: "Sections", CSS: frontStyle})
	if err != nil {
		return err
	}
	return web.Resource{ContentType: htmlType, CacheControl: v.cacheControl, Body: body}.Serve(w, r)
}
