package pages_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"post-publication-combiner/model"
	"post-publication-combiner/outputs/pages"
	"post-publication-combiner/test/testbed"
)

// item is a GOV.UK document, whose title is "Item" and its path.
func item(n, version int, path string, members ...string) *model.Combination {
	own := fmt.Sprintf(`"schema_name":"guide","content_id":%q,"base_path":%q,"title":"Item %[2]s"`, testbed.ID(n), path)
	return message(n, version, append([]string{own}, members...)...)
}

func under(group string, n int) string { return fmt.Sprintf(`"links":{%q:[%q]}`, group, testbed.ID(n)) }

func TestRedirectsAndPrefixRoutes(t *testing.T) {
	t.Parallel()
	s := start(t, nil)
	s.send(item(1, 1, "/old", `"parts":[{"slug":"part"}]`), item(2, 1, "/old/kept"),
		item(3, 1, "/tool", `"routes":[{"path":"/tool","type":"prefix"},{"path":"/tool.json"}]`))
	s.send(item(1, 2, "/old", `"schema_name":"redirect","redirects":[{"path":"/old","type":"prefix","destination":"/new"},
		{"path":"/old/away","type":"exact","destination":"https://example.com/a?b=c"},{"path":"/old/bad","destination":"javascript:x"}]`))
	for path, want := range map[string]string{
		"/old": "301 /pages/new", "/old/a%20b?c=d": "301 /pages/new/a%20b?c=d", "/old/away": "301 https://example.com/a?b=c",
		"/old/kept": "200 Item /old/kept",
		"/old/part": "301 /pages/new/part", "/older": "404", "/tool/step/2": "200 Item /tool", "/tool.json": "301 /pages/tool",
	} {
		assert.Equal(t, want, s.answer(path), path)
	}
	assert.Contains(t, s.problem(1), `the route "/old/bad" is left out`)

	s.send(deletion(1, 3), deletion(3, 3))
	assert.Equal(t, []string{"410", "404", "404"}, []string{s.answer("/old"), s.answer("/old/a"), s.answer("/tool/step")})
}

func TestWhatHasGoneOrIsNotPublicLeavesNoPage(t *testing.T) {
	t.Parallel()
	s := start(t, nil)
	s.send(item(1, 1, "/gone"), item(2, 1, "/vanished"), item(3, 1, "/held"))
	s.send(item(1, 2, "/gone", `"schema_name":"gone","details":{"explanation":"It <em>silted</em> up.","alternative_path":"/new"}`),
		item(2, 2, "/vanished", `"schema_name":"vanish"`), item(3, 2, "/held", `"publish_time":"2999-01-01"`),
		item(4, 1, "/draft", `"publication_state":"draft"`))
	assert.Equal(t, []string{"410", "404", "410", "404"}, []string{s.answer("/gone"), s.answer("/vanished"), s.answer("/held"),
		s.answer("/draft")})
	assert.Regexp(t, `(?s)It <em>silted</em> up.*href="/pages/new"`, s.html("/gone"))
	assert.Equal(t, "It silted up.", s.Get("/api/pages/gone").Text("message"))

	s.send(item(5, 3, "/gone"))
	assert.Equal(t, "200 Item /gone", s.answer("/gone"))
}

func TestTranslationsLeadToEachOther(t *testing.T) {
	t.Parallel()
	s := start(t, nil)
	s.send(item(1, 1, "/port"), item(2, 1, "/port.ar", fmt.Sprintf(`"content_id":%q,"locale":"ar"`, testbed.ID(1))))
	assert.Contains(t, s.html("/port.ar"), `<html lang="ar" dir="rtl">`)
	assert.Contains(t, s.html("/port.ar"), `<a href="/pages/port" hreflang="en"`)
	assert.Contains(t, s.html("/port"), `<a href="/pages/port.ar" hreflang="ar" lang="ar" dir="rtl"`)
	s.send(deletion(2, 2))
	assert.NotContains(t, s.html("/port"), "port.ar")
}

func TestAPageListsThoseThatLinkToIt(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	cdn := bed.UseCDN()
	s := site{bed.Start(testbed.Env{"OUTPUTS": "pages"}, pages.New()), bed}
	s.send(item(2, 1, "/early", under("parent", 1)), item(1, 1, "/boats"), item(3, 1, "/late", under("parent", 1)),
		item(4, 1, "/report", under("organisations", 1)))
	assert.Regexp(t, `(?s)In this section.*/pages/early.*/pages/late.*Documents.*/pages/report`, s.html("/boats"))
	assert.NotContains(t, s.Get("/api/pages/boats").Text("html"), "<!--")

	tag := s.Get("/pages/boats").Header.Get("ETag")
	s.send(item(2, 2, "/moved", under("parent", 1)), deletion(3, 2), item(4, 2, "/report"))
	assert.Equal(t, http.StatusOK, s.Get("/pages/boats", "If-None-Match", tag).Status)
	assert.Contains(t, s.html("/boats"), `<a href="/pages/moved">Item /moved</a>`)
	assert.NotRegexp(t, `/early|/late|/report|Documents`, s.html("/boats"))
	cdn.Await(testbed.Purge{Path: "/pages/boats", Status: http.StatusOK})
}

func TestAnFTArticleShowsItsPictureWithNoOtherOutputOn(t *testing.T) {
	t.Parallel()
	s := start(t, nil)
	s.bed.Saved(testbed.Article(2, 1, `"type":"Image","binaryUrl":"https://images.example/quay.jpg"`))
	s.bed.Publish(testbed.Article(1, 1, at("/quay"), fmt.Sprintf(`"bodyXML":"<body><p>The quay</p></body>","mainImage":%q`, testbed.ID(2))))
	s.bed.Eventually("the picture", func() bool { return strings.Contains(s.page("/pages/quay"), "quay.jpg") })
}
