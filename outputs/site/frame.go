// Package site is what the public outputs share: one theme, one scheme of addresses, and the routes that belong to no single output.
//
// A Frame puts a fragment of HTML between the masthead and the footer, with the stylesheet inline, so a page is one request. site.css lists
// the colours, fonts and classes that a fragment's own CSS can build on.
package site

import (
	"bytes"
	"cmp"
	_ "embed"
	"html/template"
	"slices"
	"strings"
	"time"

	"post-publication-combiner/outputs/output"
)

//go:embed site.css
var stylesheet template.CSS

// Frame is the head, masthead and footer around a page. The zero Frame links only to the home page.
type Frame struct {
	Addresses
	// Name is the publication's name.
	Name string
	// Links are the masthead's links.
	Links []Link
	// Search and Pages say whether SearchURL and pages are served.
	Search, Pages bool
	// WholePaidContent is set where pages show paid text.
	WholePaidContent bool
	// OwnPolicy is SITE_CSP, or "".
	OwnPolicy string

	// theme is nil for the built-in theme.
	theme *theme
}

// FrameOf returns the frame for the chosen outputs, which links only to what they serve. If the publisher's theme is broken, FrameOf uses
// the built-in theme, and Open then stops the start.
func FrameOf(env *output.Env) Frame {
	runs := func(name string) bool { return slices.Contains(env.Chosen, name) }
	frame := Frame{
		Addresses: Addresses{Origin: env.SiteURL, Own: env.OwnAddresses, Taken: env.Routed, FrontPage: runs("fronts")},
		Name:      env.SiteName, Links: env.SiteLinks, Search: runs("search"), Pages: runs("pages"),
		WholePaidContent: env.WholePaidContent, OwnPolicy: env.SitePolicy,
	}
	if branded, err := frame.WithTheme(env.PresentersDir); err == nil {
		return branded
	}
	return frame
}

// Page is what goes into a Frame. Its addresses, including those in Body, are routes' addresses, which the frame converts to public ones.
type Page struct {
	Title, Description string
	// Language is a BCP 47 tag; English by default. Direction is "rtl" or "".
	Language, Direction string
	// CSS follows the shared stylesheet.
	CSS template.CSS
	// Body is the content of <main>, which is as wide as the window: see the classes wide and column.
	Body template.HTML
	// NoIndex keeps search engines away.
	NoIndex bool

	// URL is the page's own address, for its canonical link. A page that has a URL and is indexed gets Open Graph and JSON-LD.
	URL string
	// Image is shown where the page is shared.
	Image, ImageAlt string
	// Article is nil for a list, such as a front or a topic.
	Article *Article
	// Feeds are the page's own feeds. The frame adds the site's feed, and names no feed without SITE_URL.
	Feeds []Link
}

// Article describes a page that is one story. Its times may be zero.
type Article struct {
	Byline, Section     string
	Published, Modified time.Time
}

// Link is a title and an address.
type Link = output.Link

// frameView is what the frame's blocks are given. docs/site.md describes it to users.
// It embeds nothing, since a template finds a promoted field by a slow search.
type frameView struct {
	Name       string
	Search     bool
	Links      []Link
	Page       Page
	Stylesheet template.CSS
	Labels     Labels
	HasIcon    bool
	// Data is nil for a page that is not to be shared.
	Data *linkedData
}

// Render returns a whole HTML document.
func (f Frame) Render(page Page) ([]byte, error) {
	f.Name = cmp.Or(f.Name, "The Newsroom")
	theme := f.currentTheme()
	view := frameView{
		Name: f.Name, Search: f.Search, Links: f.Links, Page: page, Stylesheet: stylesheet, Labels: f.Labels(page.Language),
		HasIcon: theme.hasIcon,
	}
	view.Page.Language = cmp.Or(page.Language, "en")
	view.Page.URL = f.Absolute(page.URL)
	view.Page.Image = f.Absolute(page.Image)
	view.Page.Feeds = f.feeds(page.Feeds)
	if page.URL != "" && !page.NoIndex {
		view.Data = f.describe(view.Page, f.Public(page.URL) == HomeURL)
	}
	const markupBytes = 4 << 10
	out := bytes.NewBuffer(make([]byte, 0, len(stylesheet)+len(page.CSS)+len(page.Body)+markupBytes))
	err := theme.templates.Execute(out, &view)
	if f.Own {
		return []byte(f.Relink(out.String())), err
	}
	return out.Bytes(), err
}

func (f Frame) feeds(own []Link) []Link {
	if f.Origin == "" || !f.Search {
		return nil
	}
	feeds := append(slices.Clone(own), Link{Title: f.Name, URL: SiteFeedURL})
	for i := range feeds {
		feeds[i].URL = f.Absolute(feeds[i].URL)
	}
	return feeds
}

// Execute is Render for a page whose body a template makes.
func (f Frame) Execute(body *template.Template, view any, page Page) ([]byte, error) {
	var out strings.Builder
	if err := body.Execute(&out, view); err != nil {
		return nil, err
	}
	page.Body = template.HTML(out.String()) //nolint:gosec // html/template made it.
	return f.Render(page)
}

// instant formats a time as RFC 3339, or returns "" for the zero time.
func instant(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}
