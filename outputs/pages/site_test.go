package pages_test

import (
	"encoding/xml"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"post-publication-combiner/model"
	"post-publication-combiner/outputs/fronts"
	"post-publication-combiner/outputs/pages"
	"post-publication-combiner/outputs/search"
	"post-publication-combiner/test/testbed"
)

const (
	origin   = "https://news.example"
	twoParts = `"body":"Before you start","parts":[{"slug":"apply","title":"Apply","body":"Fill in the form"},{"slug":"pay",` +
		`"title":"Pay","body":"By card"}]`
)

// startWithFronts has the fronts home and uk/business, each with document 1.
func startWithFronts(t *testing.T, env testbed.Env) site {
	bed, index := testbed.New(t), search.New()
	bed.Env["OUTPUTS"] = "pages,fronts"
	s := site{bed.Start(env, pages.New(), index, fronts.New(index)), bed}
	s.admin(http.MethodPut, "/admin/fronts/collections/top", fmt.Sprintf(`{"live":[{"id":%q}]}`, testbed.ID(1)))
	s.admin(http.MethodPut, "/admin/fronts/config",
		`{"fronts":{"home":{"collections":["top"]},"uk/business":{"collections":["top"],"webTitle":"Business"}},
		"collections":{"top":{"displayName":"Top stories"}}}`)
	return s
}

func (s site) admin(method, path, body string) {
	answer := s.Admin(method, path, body)
	require.Equal(s.bed.T, http.StatusNoContent, answer.Status, "%s", answer.Body)
}

func (s site) page(address string) string {
	return string(s.Get(address, "Accept", "text/html").Body)
}

// mapped follows the sitemap's index, as a crawler does.
func mapped(t *testing.T, get func(address string) []byte) (addresses []string) {
	var index, part struct {
		Parts []string `xml:"sitemap>loc"`
		Pages []string `xml:"url>loc"`
	}
	require.NoError(t, xml.Unmarshal(get("/sitemap.xml"), &index))
	for _, address := range index.Parts {
		require.NoError(t, xml.Unmarshal(get(strings.TrimPrefix(address, origin)), &part), address)
	}
	for _, address := range part.Pages {
		addresses = append(addresses, strings.TrimPrefix(address, origin))
	}
	return addresses
}

func (s site) mapped(t *testing.T) []string {
	return mapped(t, func(address string) []byte { return s.Get(address).Body })
}

func TestAPageDescribesItselfToCrawlers(t *testing.T) {
	t.Parallel()
	s := start(t, testbed.Env{"SITE_URL": "HTTPS://News.example/"})
	s.send(message(1, 1, at("/tide"),
		`"title":"High </script> \"water\"","standfirst":"Gates close","byline":"Desk","image":{"url":"/tide.jpg","alt":"A gate"}`,
		`"publishedDate":"2025-01-02T10:00:00+01:00"`))
	page := s.html("/tide/?from=mail")
	for _, want := range []string{
		`<link rel="canonical" href="https://news.example/pages/tide">`, `<meta property="og:type" content="article">`,
		`<meta property="og:title" content="High &lt;/script&gt; &#34;water&#34;">`,
		`<meta property="og:image" content="https://news.example/tide.jpg">`,
	} {
		assert.Contains(t, page, want)
	}
	data := regexp.MustCompile(`(?s)<script type="application/ld\+json">(.*?)</script>`).FindStringSubmatch(page)[1]
	assert.JSONEq(t, `["Article","High </script> \"water\"","2025-01-02T09:00:00Z","Desk","https://news.example/pages/tide"]`,
		gjson.Get(data, `[\@type,headline,datePublished,author.name,url]`).Raw)
	assert.Contains(t, s.page("/robots.txt"), "Sitemap: https://news.example/sitemap.xml")
	assert.Equal(t, "private, no-cache", s.Get("/pages/tide?from=mail").Header.Get("Cache-Control"), "no purge would reach it")

	s = s.restart(nil)
	assert.NotContains(t, s.html("/tide"), "canonical")
	assert.Contains(t, s.Get("/sitemap.xml").Text("message"), "SITE_URL")
}

func TestTheSitemapListsEachServedPageOnce(t *testing.T) {
	t.Parallel()
	s := startWithFronts(t, testbed.Env{"SITE_URL": origin})
	s.send(message(1, 1, at("/old")), message(1, 2, at("/a&b"), twoParts), message(2, 3, at("/a&b")), message(3, 1, at("/deleted")),
		deletion(3, 2))
	pages.SkipClaims(t, s.bed.Env["DATABASE_URL"], s.bed.Env["DATA_DIR"], 1_000_000)
	s.send(message(4, 1, at("/far")))
	assert.Equal(t, []string{"/", "/fronts/uk/business", "/pages/a&b", "/pages/a&b/apply", "/pages/a&b/pay", "/pages/far"}, s.mapped(t))
	assert.Equal(t, 3, strings.Count(s.page("/sitemap.xml"), "<sitemap>"))
	assert.Equal(t, http.StatusNotFound, s.Get("/sitemap-7.xml").Status)
}

func TestTheHomePageIsTheLatestStoriesUntilADocumentIsThere(t *testing.T) {
	t.Parallel()
	s := start(t, nil)
	assert.Contains(t, s.page("/"), "Nothing has been published yet")
	dated := func(n int, title, date string, members ...string) *model.Combination {
		return message(n, 1, append(members, at("/"+title), fmt.Sprintf(`"title":%q,"publishedDate":%q`, title, date))...)
	}
	s.send(dated(1, "Older", "2025-01-01", twoParts), dated(2, "Newer", "2025-02-01"),
		dated(3, "Helpline", "2025-03-01", `"type":"Contact"`))
	assert.Equal(t, []string{`">Newer</a>`, `">Older</a>`}, regexp.MustCompile(`">(Newer|Older|Helpline)</a>`).FindAllString(s.page("/"),
		-1))
	s.send(message(4, 1, at("/"), `"title":"Welcome"`))
	assert.Contains(t, s.page("/"), "<h1>Welcome</h1>")
}

func TestErrorsArePagesForBrowsersAndJSONForPrograms(t *testing.T) {
	t.Parallel()
	s := start(t, testbed.Env{"PUBLIC_PORT": "0"})
	s.send(message(1, 1, at("/gone")))
	s.send(deletion(1, 2)) // Sent together, the deletion could overtake the page, and the path would never have had one.
	for _, port := range []string{s.URL, s.PublicURL} {
		s.URL = port
		for address, status := range map[string]int{"/nothing": 404, "/no/thing": 404, "/pages/nothing": 404, "/pages/gone": 410} {
			page, program := s.Get(address, "Accept", "text/html,*/*"), s.Get(address, "Accept", "*/*")
			assert.Equal(t, []int{status, status}, []int{page.Status, program.Status}, address)
			assert.Contains(t, string(page.Body), fmt.Sprint("Error ", status), address)
			assert.Equal(t, "private, no-store", page.Header.Get("Cache-Control"))
			assert.NotEmpty(t, program.Text("message"), address)
		}
		assert.Equal(t, "GET, HEAD", s.Do(http.MethodPut, "/pages/gone", "").Header.Get("Allow"))
	}
	waiting := s.bed.Launch(testbed.Env{"KAFKA_ADDR": fmt.Sprint("127.0.0.1:", testbed.FreePort(t)), "DATA_DIR": t.TempDir()}, pages.New())
	answer := waiting.Get("/", "Accept", "text/html")
	assert.Equal(t, http.StatusServiceUnavailable, answer.Status)
	assert.Contains(t, string(answer.Body), "cannot be shown just now")
}

func TestASiteAtItsOwnAddresses(t *testing.T) {
	t.Parallel()
	s := startWithFronts(t, testbed.Env{"SITE_URL": origin, "SITE_ADDRESSES": "Own", "PUBLIC_PORT": "0",
		"SITE_LINKS": "Money = /fronts/uk/business"})
	const links = `"body":"[a](/fees?x=1#top) [b](/fronts/uk/business) [c](/metrics) [d](/pages//elsewhere.example)"`
	s.send(message(1, 1, at("/tax")), message(1, 2, at("/vehicle-tax"), twoParts), message(2, 1, at("/links"), links),
		message(3, 1, at("/metrics")),
		message(4, 1, at("/uk/business")))
	s.send(deletion(4, 2))
	assert.Contains(t, s.page("/metrics"), "combiner_", "the service's own port keeps its routes")
	assert.ElementsMatch(t, []string{"/", "/uk/business", "/vehicle-tax", "/vehicle-tax/apply", "/vehicle-tax/pay", "/links",
		"/pages/metrics"}, s.mapped(t))

	s.URL = s.PublicURL
	assert.Contains(t, s.page("/vehicle-tax"), `href="/vehicle-tax/pay"`)
	assert.Contains(t, s.page("/vehicle-tax"), `<a href="/uk/business">Money</a>`)
	assert.Contains(t, s.page("/pages/vehicle-tax"), `<link rel="canonical" href="https://news.example/vehicle-tax">`)
	assert.Regexp(t, `"/fees\?x=1#top".*"/uk/business".*"/pages/metrics".*"/pages//elsewhere.example"`, s.page("/links"))
	assert.Equal(t, "/vehicle-tax", s.Get("/tax").Header.Get("Location"))
	assert.Equal(t, "/uk/business", s.Get("/uk/business/").Header.Get("Location"))
	for _, front := range []string{"/", "/uk/business"} {
		assert.Regexp(t, `(?s)Top stories.*href="/vehicle-tax"`, s.page(front))
	}
	for _, address := range []string{"/nothing", "/metrics", "/admin/status", "/console", "/__health"} {
		assert.Equal(t, http.StatusNotFound, s.Admin(http.MethodGet, address, "").Status, address)
	}
}

func TestOnePageHasAllOfADocumentsParts(t *testing.T) {
	t.Parallel()
	s := start(t, testbed.Env{"PRESENTERS_DIR": folder(t, "video.html", `<h1>{{.Title}}</h1>For subscribers`)})
	s.send(message(1, 1, at("/guide"), twoParts), message(2, 1, at("/paid"), twoParts, `"type":"Video"`), message(3, 1, at("/plain")),
		message(4, 1, at("/press"), `"parts":[{"slug":"print","title":"In print","body":"Papers"}]`))
	assert.Contains(t, s.html("/guide/pay"), `href="/pages/guide/print"`)
	assert.Regexp(t, `(?s)noindex.*href="#part-pay".*Before you start.*Apply.*Fill in the form.*id="part-pay".*By card`,
		s.html("/guide/print"))
	assert.NotContains(t, s.html("/paid/print"), "By card", "its presenter shows no part")
	assert.Equal(t, []string{"404", "200 Edition 1: In print", "200 Edition 1"},
		[]string{s.answer("/plain/print"), s.answer("/press/print"), s.answer("/press/print-all")})

	s.send(message(1, 2, at("/moved"), twoParts), message(5, 9, at("/moved/print")))
	assert.Equal(t, []string{"301 /pages/moved/print", "200 Edition 9"}, []string{s.answer("/guide/print"), s.answer("/moved/print")})
	assert.Empty(t, s.problem(1)+s.problem(5))
}

func TestADocumentIsFoundByAnyOfItsAddresses(t *testing.T) {
	t.Parallel()
	s := start(t, nil)
	for revision, path := range []string{"/old", "/guide"} {
		s.bed.Publish(testbed.Article(1, revision+1, at(path), twoParts))
		s.bed.Eventually(path, func() bool { return s.Get("/pages"+path).Status == http.StatusOK })
	}
	for _, address := range []string{"/pages/guide/pay", "/api/pages/old/pay", "/guide/print", "news.example/guide/apply/",
		"/pages/guide/index.html"} {
		assert.Equal(t, string(testbed.ID(1)), s.Admin(http.MethodGet, "/admin/documents/"+strings.TrimPrefix(address, "/"),
			"").Text("uuid"), address)
	}
}
