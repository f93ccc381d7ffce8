package fronts

import (
	"errors"
	"net/http"
	"net/url"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/outputs/site"
)

const (
	htmlType = "text/html; charset=utf-8"
	// liveCaching is short, since a browser's copy cannot be purged.
	liveCaching, draftCaching = "public, max-age=10", "private, no-store"
)

var errNoFront = web.Errorf(http.StatusNotFound, "there is no such front")

// edition is one of the four ways to read a front.
type edition struct {
	stage                     stage
	contentType, cacheControl string
}

func (o *Output) readerRoutes(routes web.Routes) {
	for pattern, e := range map[string]edition{
		"/fronts/*": {live, htmlType, liveCaching}, "/api/fronts/*": {live, jsonType, liveCaching},
		"/preview/fronts/*": {draft, htmlType, draftCaching}, "/preview/api/fronts/*": {draft, jsonType, draftCaching},
	} {
		routes(http.MethodGet, pattern, func(w http.ResponseWriter, r *http.Request) error {
			if e.contentType == htmlType {
				w.Header().Set("Content-Security-Policy", site.Policy)
			}
			given := web.Param(r, "*")
			if given == "" && e.contentType == htmlType {
				return o.serveHome(w, r, e)
			}
			path, err := cleanID(given)
			if err != nil {
				return errNoFront
			}
			if path != given { // Only the one spelling is purged.
				http.Redirect(w, r, (&url.URL{Path: pattern[:len(pattern)-1] + path}).EscapedPath(), http.StatusMovedPermanently)
				return nil
			}
			return o.serve(w, r, path, e)
		})
	}
}

func (o *Output) serve(w http.ResponseWriter, r *http.Request, path string, e edition) error {
	file, err := o.read(r.Context(), target{path, e.stage}.key())
	if err != nil {
		return err
	} else if file.body == nil {
		return errNoFront
	}
	page, err := o.pages.get(pageKey{e, xxhash.Sum64(file.body)}, func() (web.Resource, error) {
		page, front := web.Resource{ContentType: e.contentType, CacheControl: e.cacheControl, Body: file.body}, new(pressedFront)
		switch err := json.Unmarshal(file.body, front); {
		case err != nil:
			return page, err
		case front.Removed || e.stage == live && front.hidden():
			return page, errNoFront
		case e.contentType == htmlType:
			page.Body, err = o.render(front, e.stage)
			return page, err
		}
		return page, nil
	})
	if err != nil {
		return err
	}
	return page.Serve(w, r)
}

// serveHome lists the fronts, unless one of them is the home page.
func (o *Output) serveHome(w http.ResponseWriter, r *http.Request, e edition) error {
	if err := o.serve(w, r, o.home, e); !errors.Is(err, errNoFront) {
		return err
	}
	type entry struct{ Href, Title string }
	entries, err := sqldb.All(o.db.Read(r.Context()), func(e *entry) []any { return []any{&e.Href, &e.Title} },
		`SELECT path, title FROM fronts WHERE $1 OR NOT hidden ORDER BY path`, e.stage == draft)
	if err != nil {
		return err
	}
	for i := range entries {
		entries[i].Href = (&url.URL{Path: "./" + entries[i].Href}).EscapedPath()
	}
	body, err := o.framed("list", entries, site.Page{Title: "Sections"})
	if err != nil {
		return err
	}
	return web.Resource{ContentType: htmlType, CacheControl: e.cacheControl, Body: body}.Serve(w, r)
}

// pageCache saves rendering and compressing a pressed file again. It goes by the file's content, so it is never stale.
type pageCache struct {
	mu    sync.Mutex
	pages map[pageKey]web.Resource
	bytes int
}

type pageKey struct {
	edition
	content uint64
}

const maxCachedBytes = 8 << 20

func (c *pageCache) get(key pageKey, build func() (web.Resource, error)) (web.Resource, error) {
	c.mu.Lock()
	page, found := c.pages[key]
	c.mu.Unlock()
	if found {
		return page, nil
	}
	page, err := build()
	if err != nil {
		return page, err
	}
	page = page.Prepared()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bytes += len(page.Body); c.pages == nil || c.bytes > maxCachedBytes {
		c.pages, c.bytes = map[pageKey]web.Resource{}, len(page.Body)
	}
	c.pages[key] = page
	return page, nil
}
