package pages_test

import (
	"fmt"
	"html"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/test/testbed"
)

var addresses = regexp.MustCompile(`(?:href|src|action)="([^"]*)"|<loc>([^<]*)<|url=([^"]*)"|Sitemap: (\S+)`)

// crawl follows every address on this site from some files, as a web server would answer it.
// It gives the files that it has reached, and the addresses that lead nowhere.
func (s site) crawl(files ...string) (reached map[string]bool, dead []string) {
	reached = map[string]bool{}
	for ; len(files) > 0; files = files[1:] {
		if reached[files[0]] {
			continue
		}
		reached[files[0]] = true
		for _, match := range addresses.FindAllStringSubmatch(s.file(files[0]), -1) {
			address, err := url.Parse(strings.TrimPrefix(html.UnescapeString(strings.Join(match[1:], "")), origin))
			require.NoError(s.bed.T, err)
			if address.Scheme != "" || address.Path == "" {
				continue
			}
			file := path.Join(".", address.Path)
			if info, err := fs.Stat(s.mirror(), file); err == nil && info.IsDir() {
				file = path.Join(file, "index.html")
			}
			if s.file(file) == "" || address.RawQuery != "" {
				dead = append(dead, files[0]+" → "+address.String())
			} else {
				files = append(files, file)
			}
		}
	}
	return reached, dead
}

func TestTheMirrorHasTheFrontsAndNoLinkThatLeadsNowhere(t *testing.T) {
	t.Parallel()
	for scheme, folders := range map[string][2]string{"prefixed": {"pages/", "fronts/"}, "own": {"", ""}} {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			pages, fronts := folders[0], folders[1]
			dir := folder(t, "_site.html", `{{define "head"}}<link rel="stylesheet" href="/brand.css">{{end}}`, "static/brand.css", "a{}")
			s := startWithFronts(t, mirroring("SITE_ADDRESSES", scheme, "PRESENTERS_DIR", dir,
				"SITE_LINKS", "Business=/fronts/uk/business,Sections=/fronts/,Boats=/find?tag=boats,Apps="+origin+"/feeds/all.atom"))
			s.admin(http.MethodPut, "/admin/fronts/collections/top",
				fmt.Sprintf(`{"live":[{"id":%q},{"meta":{"snapType":"link","href":"/find?q=tides","headline":"All about tides"}}]}`,
					testbed.ID(1)))
			s.bed.Publish(testbed.Article(2, 1, at("/"+strings.Repeat("long", 100))))
			s.bed.Publish(testbed.Article(1, 1, at("/café"), `"title":"Libel"`, twoParts))
			s.bed.Annotate(testbed.ID(1), "Harbours")
			hasSitemap := func() bool {
				return strings.Contains(s.file("sitemap-0.xml"), "/pay") && strings.Contains(s.file("sitemap.xml"), "sitemap-0")
			}
			s.bed.Eventually("the topic and the sitemap", func() bool {
				return strings.Contains(s.file(pages+"café/index.html"), "Harbours") && hasSitemap()
			})
			s.Idle()
			require.Contains(t, s.page("/pages/café"), "/find?tag=")

			reached, dead := s.crawl("index.html", "404.html", "robots.txt")
			assert.Empty(t, dead)
			for _, file := range []string{fronts + "uk/business/index.html", pages + "café/pay/index.html", "sitemap-0.xml", "brand.css"} {
				assert.Contains(t, reached, file)
			}
			assert.Regexp(t, `(?s)Content-Security-Policy.*Top stories.*Libel.*All about tides`, s.file("index.html"))

			s.takeDown(1)
			s.bed.Eventually("the takedown to be in force", func() bool {
				return s.Admin(http.MethodGet, "/admin/takedowns/"+string(testbed.ID(1)), "").Get("inForce").Bool()
			})
			assert.Empty(t, s.filesWith("Libel"))

			s.admin(http.MethodPut, "/admin/fronts/config", `{"fronts":{"uk/business":{"isHidden":true},"sport":{"webTitle":"Sport"}}}`)
			s.bed.Eventually("a home page that lists the fronts", func() bool {
				return strings.Contains(s.file("index.html"), ">Sport<") && strings.Contains(s.file("sitemap-sections.xml"), "sport")
			})
			s.Idle()
			assert.Empty(t, s.file(fronts+"uk/business/index.html")+s.file(fronts+"home/index.html"))
			assert.NotContains(t, s.file("sitemap-sections.xml"), "business")
			assert.NotEmpty(t, s.file(fronts+"sport/index.html"))
		})
	}
}

func (s site) addToMirror(name, text string) {
	file := filepath.Join(s.bed.Env["DATA_DIR"], "public", "site", name)
	require.NoError(s.bed.T, os.MkdirAll(filepath.Dir(file), 0o750))
	require.NoError(s.bed.T, os.WriteFile(file, []byte(text), 0o600))
}

func TestTheWalkRemovesWhatTheServiceWroteAndNothingElse(t *testing.T) {
	t.Parallel()
	dir := folder(t, "static/old.css", "old", "static/about/index.html", "old", "static/kept.css", "kept")
	s := start(t, mirroring("PRESENTERS_DIR", dir))
	s.send(message(1, 1, at("/tide")))
	require.Equal(t, "oldold", s.file("old.css")+s.file("about/index.html"))
	s.addToMirror("pages/unknown/index.html", s.file("pages/tide/index.html"))
	s.addToMirror("pages/tide/index.html.18a4c0ffee000000.tmp", "half")
	s.addToMirror("verification.html", "by hand")
	s.addToMirror("pages/contact/index.html", "<html><head></head>by hand")

	s = s.restart(mirroring("PRESENTERS_DIR", folder(t, "static/kept.css", "kept")))
	s.Idle()
	for _, gone := range []string{"old.css", "about/index.html", "pages/unknown/index.html", "pages/tide/index.html.18a4c0ffee000000.tmp"} {
		assert.Empty(t, s.file(gone), gone)
	}
	assert.Equal(t, "kept", s.file("kept.css"))
	assert.NotEmpty(t, s.file("pages/tide/index.html"))
	assert.Len(t, s.filesWith("by hand"), 2)
}

func TestTheMirrorDoesAnEarlierReleasesJobsAndAddsTheFrontsOnceThatHasGone(t *testing.T) {
	t.Parallel()
	s := startWithFronts(t, mirroring())
	s.send(message(1, 1, at("/tide")))
	s.addToMirror("pages/gone/index.html", "stale")
	s.addToMirror("robots.txt", "stale")
	s.bed.Exec(`INSERT INTO queue (kind, key) VALUES ('page-file', '/gone'), ('page-index', '/robots.txt')`)
	s.Idle()
	assert.Empty(t, s.filesWith("stale"))

	s.bed.NeedPostgres()
	s.bed.Exec(fmt.Sprint(`UPDATE page_renderer SET seen = `, time.Now().Add(time.Hour).UnixMicro()))
	s.Idle()
	assert.Empty(t, s.filesWith("Top stories"))
	s.bed.Exec(`UPDATE page_renderer SET seen = 0`)
	s.Idle()
	assert.Len(t, s.filesWith("Top stories"), 3)
}
