package fronts

import (
	"errors"
	"net/http"
	"net/url"

	"post-publication-combiner/internal/web"
	"post-publication-combiner/outputs/site"
)

const (
	// liveCaching is short, since a browser's copy cannot be purged.
	liveCaching, draftCaching = "public, max-age=10", web.CacheNever
)

// previewPrefix comes before the routes of drafts.
const previewPrefix = "/preview"

var errNoFront = web.Errorf(http.StatusNotFound, "there is no such front")

// variant is one of the ways to read a front.
type variant struct {
	stage                     stage
	contentType, cacheControl string
}

func (o *Output) readerRoutes(routes web.Routes) {
	routes(http.MethodGet, feedsURL+"*", o.serveFeed)
	for pattern, v := range map[string]variant{
		"/fronts/*": {live, site.HTMLType, liveCaching}, "/api/fronts/*": {live, jsonType, liveCaching},
		"/preview/fronts/*": {draft, site.HTMLType, draftCaching}, "/preview/api/fronts/*": {draft, jsonType, draftCaching},
	} {
		routes(http.MethodGet, pattern, func(w http.ResponseWriter, r *http.Request) error {
			given := web.Param(r, "*")
			if given == "" && v.contentType == site.HTMLType {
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
	prefix := map[stage]string{draft: previewPrefix}[v.stage]
	for _, front := range fronts {
		if v.stage == draft || !front.hidden {
			links = append(links, link{prefix + site.FrontURL(front.path), front.title})
		}
	}
	body, err := o.frame.Execute(templates.Lookup("list"), links, site.Page{Title: "Sections", CSS: frontStyle, NoIndex: true})
	if err != nil {
		return err
	}
	return o.frame.ServeHTML(w, r, v.cacheControl, body)
}
