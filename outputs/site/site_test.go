package site_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"post-publication-combiner/internal/web"
	"post-publication-combiner/outputs/fronts"
	"post-publication-combiner/outputs/pages"
	"post-publication-combiner/outputs/search"
	"post-publication-combiner/outputs/site"
	"post-publication-combiner/test/testbed"
)

func TestTheMastheadLinksOnlyToWhatIsServed(t *testing.T) {
	t.Parallel()
	document, err := site.Frame{Name: "<Daily>", Search: true}.Render(site.Page{Title: "A & B"})
	require.NoError(t, err)
	assert.Contains(t, string(document), "<title>A &amp; B | &lt;Daily&gt;</title>")
	assert.Contains(t, string(document), `href="`+site.SearchURL)
	assert.NotContains(t, string(document), site.SiteFeedURL, "a feed needs SITE_URL")
}

func TestAnIndexedPageDescribesItselfAndItsTextCannotEndTheScript(t *testing.T) {
	t.Parallel()
	frame := site.Frame{Name: "Daily", Addresses: ownAddresses}
	page := site.Page{Title: "</script>", URL: "/pages/a", Article: &site.Article{Byline: "A reporter"}}
	document, err := frame.Render(page)
	require.NoError(t, err)
	_, script, _ := strings.Cut(string(document), `application/ld+json">`)
	script, _, _ = strings.Cut(script, "</script>")
	assert.JSONEq(t, `["Article","</script>","`+origin+`/a","A reporter"]`, gjson.Get(script, `[\@type,headline,url,author.name]`).Raw)

	page.NoIndex = true
	document, err = frame.Render(page)
	require.NoError(t, err)
	assert.NotContains(t, string(document), "ld+json")
}

func TestAnErrorPageGivesTheCauseOnlyOfTheReadersOwnMistake(t *testing.T) {
	t.Parallel()
	for status, want := range map[int]string{
		http.StatusBadRequest: "Sorry, &lt;cause&gt;.", http.StatusGone: "no longer available", http.StatusNotFound: "Page not found",
		http.StatusBadGateway: "the fault is ours",
	} {
		document, err := site.Frame{}.ErrorPage(web.Error{Status: status, Message: "<cause>"})
		require.NoError(t, err)
		assert.Contains(t, string(document), want)
		showsCause := status == http.StatusBadRequest || status == http.StatusGone
		assert.Equal(t, showsCause, strings.Contains(string(document), "&lt;cause"), status)
	}
}

func TestARedirectingFileLeadsToThePublicAddress(t *testing.T) {
	t.Parallel()
	document, err := site.Frame{Addresses: ownAddresses}.Redirect("/pages/new")
	require.NoError(t, err)
	assert.Contains(t, string(document), site.RedirectMark)
	assert.Contains(t, string(document), `href="`+origin+`/new"`)
}

func TestTheSitesOwnRoutesListAndServeAPage(t *testing.T) {
	t.Parallel()
	b, index := testbed.New(t), search.New()
	settings := testbed.Env{"OUTPUTS": "pages,fronts", "SITE_URL": origin, "SITE_ADDRESSES": "own"}
	r := b.Start(settings, pages.New(), index, fronts.New(index))
	b.Await(b.Publish(testbed.Article(1, 1, `"basePath":"/news/quince","bodyXML":"<p>Quince</p>","publishedDate":"2026-03-01T09:00:00Z"`)))
	r.Idle()

	for path, want := range map[string]string{
		site.HomeURL:                           `href="/news/quince"`,
		"/news/quince":                         "<p>Quince</p>",
		site.RobotsURL:                         "Sitemap: " + origin + site.SitemapURL,
		site.SitemapPartURL(site.SectionsPart): "<loc>" + origin + "/</loc>",
	} {
		answer := r.Get(path, "Accept", "text/html")
		assert.Equal(t, http.StatusOK, answer.Status, path)
		assert.Contains(t, string(answer.Body), want, path)
	}
	numbered := regexp.MustCompile(`/sitemap-\d+\.xml`).Find(r.Get(site.SitemapURL).Body)
	assert.Contains(t, string(r.Get(string(numbered)).Body), "<loc>"+origin+"/news/quince</loc>")

	for _, path := range []string{"/news/missing", site.SitemapPartURL("9999"), site.SitemapPartURL("words")} {
		answer := r.Get(path, "Accept", "text/html")
		assert.Equal(t, http.StatusNotFound, answer.Status, path)
		assert.Contains(t, string(answer.Body), "Page not found", path)
	}
}
