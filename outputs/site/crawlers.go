package site

import (
	"context"
	"encoding/xml"
	"net/http"
	"strconv"
	"time"

	"post-publication-combiner/internal/web"
)

// The crawlers' files. A sitemap may list only addresses below its own folder, so its parts are at the root.
const (
	RobotsURL  = "/robots.txt"
	SitemapURL = "/sitemap.xml"
	// SectionsPart lists the home page and the fronts. The other parts have numbers, and list pages.
	SectionsPart = "sections"

	TextType = "text/plain; charset=utf-8"
	XMLType  = "application/xml; charset=utf-8"

	sitemapSchema = "http://www.sitemaps.org/schemas/sitemap/0.9"
)

// SitemapPartURL is the route of one part of the sitemap.
func SitemapPartURL(part string) string { return "/sitemap-" + part + ".xml" }

// SitemapEntry is an entry of the sitemap: a route's address, and a time that may be zero.
type SitemapEntry struct {
	URL     string
	Changed time.Time
}

// Robots keeps crawlers from what needs a key, from the pages' JSON, and from searches, which have no end.
func (a Addresses) Robots() []byte {
	text := "User-agent: *\n"
	for _, start := range []string{"/admin/", "/console/", "/preview/", "/api/pages/", "/api/fronts/", "/search?", SearchURL + "?*q="} {
		text += "Disallow: " + start + "\n"
	}
	if a.Origin != "" {
		text += "\nSitemap: " + a.Origin + SitemapURL + "\n"
	}
	return []byte(text)
}

// SitemapIndex names SectionsPart, and the parts with some numbers.
func (a Addresses) SitemapIndex(numbers []int64) ([]byte, error) {
	parts := []SitemapEntry{{URL: SitemapPartURL(SectionsPart)}}
	for _, number := range numbers {
		parts = append(parts, SitemapEntry{URL: SitemapPartURL(strconv.FormatInt(number, 10))})
	}
	return a.sitemapFile("sitemapindex", "sitemap", parts)
}

// SitemapPart lists some addresses. It is nil where there are none, since a part may not be empty.
func (a Addresses) SitemapPart(entries []SitemapEntry) ([]byte, error) {
	if len(entries) == 0 {
		return nil, nil
	}
	return a.sitemapFile("urlset", "url", entries)
}

func (a Addresses) sitemapFile(root, element string, entries []SitemapEntry) ([]byte, error) {
	type entry struct {
		XMLName  xml.Name
		Location string `xml:"loc"`
		Changed  string `xml:"lastmod,omitempty"`
	}
	file := struct {
		XMLName xml.Name
		Schema  string `xml:"xmlns,attr"`
		Entries []entry
	}{XMLName: xml.Name{Local: root}, Schema: sitemapSchema}
	for _, e := range entries {
		file.Entries = append(file.Entries, entry{xml.Name{Local: element}, a.Absolute(e.URL), instant(e.Changed)})
	}
	body, err := xml.Marshal(file)
	return append([]byte(xml.Header), body...), err
}

func (s *site) serveRobots(w http.ResponseWriter, r *http.Request) error {
	return web.Resource{ContentType: TextType, CacheControl: "public, max-age=3600", Body: s.Frame.Robots()}.Serve(w, r)
}

var (
	errNoOrigin = web.Errorf(http.StatusNotFound, "there is no sitemap without SITE_URL")
	errNoPart   = web.Errorf(http.StatusNotFound, "the sitemap has no such part")
)

// serveSitemap answers for the index, which is the part "", and for each other part.
func (s *site) serveSitemap(w http.ResponseWriter, r *http.Request) error {
	if s.Frame.Origin == "" {
		return errNoOrigin
	}
	return s.serveGenerated(w, r, web.Resource{ContentType: XMLType}, func(ctx context.Context) ([]byte, error) {
		if err := s.sitemapSlot.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer s.sitemapSlot.Release(1)
		body, err := s.Sitemap(ctx, web.Param(r, "part"))
		if err == nil && body == nil {
			return nil, errNoPart
		}
		return body, err
	})
}

// Sitemap gives the index for "", and otherwise a part by its name. It is nil where there is no such part.
func (l Lists) Sitemap(ctx context.Context, part string) ([]byte, error) {
	if part == "" {
		return l.sitemapIndex(ctx)
	}
	if part == SectionsPart {
		return l.sitemapOfSections(ctx)
	}
	number, err := strconv.ParseInt(part, 10, 32)
	if err != nil || l.Pages == nil {
		return nil, nil //nolint:nilerr // No part has such a name.
	}
	entries, err := l.Pages.Sitemap(ctx, number)
	if err != nil {
		return nil, err
	}
	return l.Frame.SitemapPart(entries)
}

func (l Lists) sitemapIndex(ctx context.Context) ([]byte, error) {
	if l.Pages == nil {
		return l.Frame.SitemapIndex(nil)
	}
	numbers, err := l.Pages.SitemapParts(ctx)
	if err != nil {
		return nil, err
	}
	return l.Frame.SitemapIndex(numbers)
}

func (l Lists) sitemapOfSections(ctx context.Context) ([]byte, error) {
	sections, err := l.sections(ctx)
	if err != nil {
		return nil, err
	}
	entries := []SitemapEntry{{URL: HomeURL}}
	for _, section := range sections {
		if l.Frame.Public(section.URL) != HomeURL {
			entries = append(entries, SitemapEntry{URL: section.URL})
		}
	}
	return l.Frame.SitemapPart(entries)
}
