package site

import (
	"cmp"
	"net/url"
	"strings"

	"post-publication-combiner/internal/cdn"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model/story/markup"
)

// Stored pages and templates always use a route's address, such as /pages/vehicle-tax. Such addresses work whatever SITE_ADDRESSES says.
// Addresses.Public converts them to the addresses that readers see.

// The fixed routes. The output that serves one of them must answer it even while it holds no documents.
const (
	HomeURL     = "/"
	PagesURL    = "/pages/"
	FrontsURL   = "/fronts/"
	SearchURL   = "/find"
	FeedsURL    = "/feeds/"
	SiteFeedURL = FeedsURL + "all.atom"
)

// DocumentURL is the route of the page at a clean base path, such as /vehicle-tax.
func DocumentURL(basePath string) string { return markup.PageURL(basePath) }

// FrontURL is the route of a front, such as uk/business. The path "" is the home page.
func FrontURL(path string) string { return escape(FrontsURL + path) }

// ResultsURL is the route of a search.
func ResultsURL(query url.Values) string {
	return (&url.URL{Path: SearchURL, RawQuery: query.Encode()}).String()
}

// TopicURL is the route of the list of stories with a tag.
func TopicURL(tag string) string { return ResultsURL(url.Values{"tag": {tag}}) }

// FrontFeedURL is the route of a front's Atom feed.
func FrontFeedURL(path string) string { return escape(FeedsURL + "fronts/" + path + ".atom") }

// TagFeedURL is the route of a tag's Atom feed.
func TagFeedURL(tag string) string { return escape(FeedsURL + "tags/" + tag + ".atom") }

func escape(path string) string { return (&url.URL{Path: path}).EscapedPath() }

// Addresses is where readers find the site. The zero value has the routes' own addresses, and no origin.
type Addresses struct {
	// Origin is SITE_URL, such as https://www.example.com, or "".
	Origin string
	// Own drops the prefixes /pages and /fronts from addresses, unless Taken reports that a route has the remaining path.
	Own   bool
	Taken func(path string) bool
	// FrontPage is set where the home page is a front, and so not the document at "/".
	FrontPage bool
}

// Public returns the address that readers see for a route's address, which may have a query and a fragment. Any other
// address is returned unchanged.
func (a Addresses) Public(route string) string {
	end := strings.IndexAny(route, "?#")
	if end < 0 {
		end = len(route)
	}
	own := a.ownPath(route[:end])
	if own == "" {
		return route
	}
	return own + route[end:]
}

// Absolute is Public as a whole URL. It is "" where that needs SITE_URL and there is none.
func (a Addresses) Absolute(route string) string {
	switch {
	case strings.HasPrefix(route, "//"):
		return "https:" + route
	case !strings.HasPrefix(route, "/"):
		return route
	case a.Origin == "":
		return ""
	}
	return a.Origin + a.Public(route)
}

// Purge queues a purge of each address of a route, given as an unescaped path: see cdn.CDN.Purge.
func (a Addresses) Purge(tx sqldb.Querier, network *cdn.CDN, path string, removed bool) {
	if !network.Enabled() {
		return
	}
	network.Purge(tx, path, removed)
	own := a.ownPath(path)
	if path == PagesURL && !a.FrontPage {
		own = HomeURL
	}
	if own != "" {
		network.Purge(tx, own, removed)
	}
}

// ownPath returns a route's address without its prefix, or "" if the route has no such address.
func (a Addresses) ownPath(route string) string {
	if route == FrontsURL {
		return HomeURL
	}
	if !a.Own {
		return ""
	}
	rest := cmp.Or(below(route, PagesURL), below(route, FrontsURL))
	namesAHost := strings.HasPrefix(rest, "//") || strings.HasPrefix(rest, `/\`)
	switch {
	case rest == HomeURL && !a.FrontPage:
		return rest
	case rest == "" || namesAHost || a.Taken(rest):
		return ""
	}
	return rest
}

// below is what follows a prefix from its last slash on, or "".
func below(path, prefix string) string {
	if !strings.HasPrefix(path, prefix) {
		return ""
	}
	return path[len(prefix)-1:]
}

// Relink gives each link of some HTML its public address.
func (a Addresses) Relink(html string) string {
	const attribute = ` href="`
	if !a.Own {
		return html
	}
	var out strings.Builder
	out.Grow(len(html))
	for {
		before, after, found := strings.Cut(html, attribute)
		out.WriteString(before)
		if !found {
			return out.String()
		}
		end := max(strings.IndexByte(after, '"'), 0)
		out.WriteString(attribute)
		out.WriteString(a.Public(after[:end]))
		html = after[end:]
	}
}
