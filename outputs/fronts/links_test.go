package fronts_test

import (
	"fmt"
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/outputs/fronts"
	"post-publication-combiner/outputs/pages"
	"post-publication-combiner/outputs/search"
	"post-publication-combiner/test/corpus"
	"post-publication-combiner/test/testbed"
)

// startWithPages has a site at https://news.example.
func startWithPages(t *testing.T) desk {
	bed, index := testbed.New(t), search.New()
	settings := testbed.Env{"OUTPUTS": "pages,fronts", "DRAFT_CONTENT_URL": bed.DraftURL(), "SITE_URL": "https://news.example"}
	return desk{bed, bed.Start(settings, pages.New(), index, fronts.New(index))}
}

func TestATrailStaysWithItsStoryWhateverTakesItsPath(t *testing.T) {
	t.Parallel()
	d := start(t)
	d.story(1, 1, "Barrier", `"basePath":"/old"`)
	d.story(3, 1, "Ferry", `"basePath":"/ferry"`)
	d.Idle()
	d.collection("top", `{"live":[{"id":"/old"}]}`) // No front has it yet.
	d.story(1, 2, "Barrier", `"basePath":"/new"`)
	d.story(2, 3, "Successor", `"basePath":"/old"`)
	d.story(3, 2, "Ferry", `"basePath":"/boats"`)
	d.Publish([]byte(withIDs(`{"content_id":"#4","base_path":"/ferry","schema_name":"redirect","document_type":"redirect",
		"redirects":[{"path":"/ferry","type":"exact","destination":"/boats"}]}`)))
	d.Idle()
	d.collection("later", `{"live":[{"id":"/old"},{"id":"/ferry"}]}`)
	d.config(`"news":{"collections":["top","later"]}`, `"top":{},"later":{}`)
	d.live("news", "Barrier / Successor, Ferry")

	d.collection("top", `{"draft":[{"id":"#3","meta":{"supporting":[{"id":"/old"}]}},{"id":"/old"}]}`)
	d.must(http.StatusNoContent, http.MethodPost, "launch/top", "")
	d.live("news", "Ferry, Barrier / Successor, Ferry")
	d.Delete(testbed.ID(1), 4)
	d.live("news", "Ferry / Successor, Ferry")
	d.Idle()
	assert.Contains(t, d.status("news").Text("live.problems.0.reason"), withIDs("deleted; the trail stays with #1"))

	d.collection("top", `{"live":[]}`)
	d.collection("top", `{"live":[{"id":"/old"}]}`)
	d.live("news", "Successor / Successor, Ferry")
}

func TestATrailMayBeTheAddressThatAnEditorSees(t *testing.T) {
	t.Parallel()
	d := startWithPages(t)
	d.Drafts.Put(testbed.ID(2), testbed.Article(2, 1, `"title":"Draft","basePath":"/soon"`))
	d.simple(`{"live":[{"id":"/pages/caf%C3%A9"},{"id":"https://news.example/pages/café/?utm_source=mail#top"},{"id":"/café?x=1"},
		{"id":"http://localhost:8080/preview/pages/café"},{"id":"/api/pages/café"},{"id":"/pages/content/#1"},{"id":"#2"}]}`)
	d.Idle()
	d.story(1, 1, "A", `"basePath":"/café"`)
	d.live("news", "A, A, A, A, A, A")
	d.draft("news", "A, A, A, A, A, A, Draft")
	link := d.Admin(http.MethodGet, "/preview/api/fronts/news", "").Text("collections.0.curated.6.header.url")
	assert.Contains(t, string(d.Admin(http.MethodGet, link, "").Body), "<title>Draft", link)
}

func TestLinksLeadToTheSitesOwnStoriesAndFronts(t *testing.T) {
	t.Parallel()
	d := startWithPages(t)
	d.story(1, 1, "Ferry", `"basePath":"/news/ferry"`)
	d.story(2, 1, "Money", `"basePath":"/money"`)
	links := [][2]string{
		{"/news/ferry#times", "/pages/news/ferry#times"}, {"news/ferry", "/pages/news/ferry"}, {"/uk/sport/", "/fronts/uk/sport"},
		{"https://news.example/uk/sport?a=1", "/fronts/uk/sport?a=1"}, {"/money", "/pages/money"}, {"money", "/fronts/money"},
		{"/fronts/money", "/fronts/money"}, {"/find?q=ferry", "/find?q=ferry"}, {"/", "/"}, {"/guide.pdf", "/guide.pdf"},
		{"https://elsewhere.example/money", "https://elsewhere.example/money"}, {"//elsewhere.example/money", "//elsewhere.example/money"},
	}
	trails := `{"id":"#1","meta":{"trailText":"<a href='/uk/sport'>a</a> <a href='/news/ferry'>b</a>"}}`
	for _, link := range links {
		trails += fmt.Sprintf(`,{"meta":{"snapType":"link","href":%q}}`, link[0])
	}
	d.simple(`{"live":[` + trails + `]}`)
	d.Idle()
	d.must(http.StatusNoContent, http.MethodPatch, "config", `{"fronts":{"uk/sport":{},"money":{}}}`)
	d.Idle()
	cards := d.Get("/api/fronts/news").Get("collections.0.curated").Array()
	require.Len(t, cards, len(links)+1)
	for i, link := range links {
		assert.Equal(t, link[1], cards[i+1].Get("header.url").Str, link[0])
	}
	assert.Contains(t, string(d.Get("/fronts/news").Body), `<a href="/fronts/uk/sport">a</a> <a href="/pages/news/ferry">b</a>`)
	assert.JSONEq(t, "[]", d.status("news").Text("live.problems"))
}

func TestTheStatusNamesWhatAReaderWouldMiss(t *testing.T) {
	t.Parallel()
	d := start(t)
	d.story(1, 1, "One")
	d.collection("a", `{"live":[{"id":"#1"}]}`)
	d.collection("b", `{"live":[{"id":"#1"}]}`)
	d.config(`"news":{"collections":["a","b","c","d","e"]},"secret":{"isHidden":true}`, `
		"a":{"displayName":"A","href":"money","type":"fixed/huge","backfill":{"type":"capi","query":"no/such-tag"}},
		"b":{"displayName":"B","href":"/fronts/secret","backfill":{"type":"collection","query":"a"}},
		"c":{"backfill":{"type":"collection","query":"misspelt"}},"d":{}`)
	d.Idle()
	problems := d.status("news").Get("live.problems").Array()
	wanted := []string{
		`a/type .*"fixed/huge" is not known`, `a/href .*"money" is dead`, `a/backfill .*empty.*no/such-tag`, `b/href .*hidden`,
		`b/backfill .*empty.*no live story`, `c/backfill .*"misspelt" is missing`, `d .*neither a file`, `e .*does not define`,
	}
	require.Len(t, problems, len(wanted))
	for i, want := range wanted {
		assert.Regexp(t, want, problems[i].Get("collection").Str+problems[i].Get("at").Str+" "+problems[i].Get("reason").Str)
	}
	assert.Contains(t, string(d.Get("/fronts/news").Body), "<h2>A</h2>", "a dead link is left out")

	d.must(http.StatusNoContent, http.MethodPatch, "config", `{"fronts":{"money":{}}}`)
	d.Idle()
	assert.Contains(t, string(d.Get("/fronts/news").Body), `<h2><a href="/fronts/money">A</a></h2>`)
}

func TestTheHomePageLeadsToEveryFront(t *testing.T) {
	t.Parallel()
	d := start(t)
	listed := func() []string {
		d.Idle()
		return regexp.MustCompile(`/fronts/[^"]+">[^<]*`).FindAllString(string(d.Get("/").Body), -1)
	}
	d.config(`"home":{},"uk/food":{"webTitle":"Food &amp; drink"},"secret":{"isHidden":true},"sport":{}`, "")
	assert.Equal(t, []string{`/fronts/sport">sport`, `/fronts/uk/food">Food &amp; drink`}, listed())
	d.must(http.StatusNoContent, http.MethodPatch, "config", `{"fronts":{"uk/food":null,"sport":{"isHidden":true},"art":{"title":"Art"}}}`)
	assert.Equal(t, []string{`/fronts/art">Art`}, listed())
}

func TestCardsFollowWhatAStorySaysOfItself(t *testing.T) {
	t.Parallel()
	d := startWithPages(t)
	d.story(1, 1, "Guide", `"basePath":"/guide","parts":[{"slug":"a","title":"A"},{"slug":"fees","title":"Fees","body":"Mooring permit"}]`)
	d.Inject(d.CombinedTopic, corpus.Message(2, 1, `"title":"Picture","type":"Image"`))
	d.story(3, 1, "App only", `"webTitle":"App only","channels":[{"channelId":"feast","fields":{"isAvailable":true}}]`)
	d.story(4, 1, "Old", `"schema_name":"answer","base_path":"/old","withdrawn_notice":{"explanation":"Permit mooring"}`)
	d.collection("top",
		`{"live":[{"id":"/pages/guide/fees"},{"id":"#2"},{"id":"#3"},{"id":"/guide/none"},{"meta":{"snapType":"link",`+
			`"href":"/guide/fees"}}]}`)
	d.config(`"news":{"collections":["top"]},"all":{"collections":["all"]},"phrase":{"collections":["phrase"]}`,
		`"top":{},"all":{"apiQuery":"search?lang=en"},"phrase":{"apiQuery":"search?q=\"mooring permit\""}`)
	d.Idle()
	d.live("news", "Guide, Picture, /guide/fees")
	assert.Equal(t, `["/pages/guide/fees","/pages/guide/fees"]`,
		d.Get("/api/fronts/news").Text("collections.0.curated.[0.header.url,2.header.url]"))
	assert.Contains(t, d.status("news").Text("live.problems.0.reason"), "not on the channel open")
	d.live("all", "+ Old, Guide")
	assert.Equal(t, "Withdrawn", d.Get("/api/fronts/all").Text("collections.0.backfill.0.header.kicker"))
	assert.Contains(t, string(d.Get("/feeds/fronts/all.atom").Body), "[Withdrawn] Old")
	d.live("phrase", "+ Guide")
	assert.JSONEq(t, "[]", d.status("phrase").Text("live.problems"))
	d.story(5, 1, "A mooring permit")
	d.live("phrase", "+ A mooring permit, Guide")
}
