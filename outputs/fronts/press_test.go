package fronts_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
	"post-publication-combiner/test/corpus"
	"post-publication-combiner/test/testbed"
)

func TestThePressedFileHoldsOverridesSnapsAndTreats(t *testing.T) {
	t.Parallel()
	d := start(t)
	d.story(1, 1, "Own", `"standfirst":"Own text","byline":"Own desk","image":{"url":"/own.jpg"},"basePath":"/a b"`)
	d.story(2, 1, "Older", `"tags":["tone/letters"]`)
	d.story(3, 1, "Newest", `"tags":["tone/letters"],"webUrl":"https://example.com/3"`)
	d.story(4, 1, "Money", `"basePath":"/uk/money","standfirst":"All about it"`)
	d.collection("top", `{"live":[
		{"id":"#1","meta":{"customKicker":"Unused","imageSrc":"/unused.jpg"}},
		{"id":"#1","meta":{"headline":"New","trailText":"New text","byline":"New desk","href":"/new","imageReplace":true,`+
		`"imageSrc":"/new.jpg",
			"customKicker":"Live","showKickerCustom":true,"isBoosted":true,"group":"2","supporting":[{"id":"#9"},{"id":"#3"}]}},
		{"id":"snap/1","meta":{"snapType":"latest","snapUri":"tone/letters?order-by=oldest"}}],
		"treats":[{"id":"snap/2","meta":{"snapType":"link","href":"https://example.com/","headline":"Crossword"}},{"id":"#1",`+
		`"meta":{"imageHide":true}}]}`)
	d.config(`"uk/money":{"collections":["top"],"title":"Your money","edition":{"x":1}},"bare":{}`,
		`"top":{"displayName":"Top","type":"dynamic/fast","uneditable":true}`)
	d.live("uk/money", "Own, New, Newest")
	d.Idle()

	card := func(kind, uuid, header, body, supporting string) string {
		for n := 1; n <= 3; n++ {
			if strings.Contains(uuid, fmt.Sprint("#", n)) {
				stamp := func(n int) string { return strings.Replace(testbed.Stamp(n), ".000", "", 1) }
				body += fmt.Sprintf(`,"webPublicationDate":%q,"lastModified":%q`, stamp(n), stamp(1))
			}
		}
		return fmt.Sprintf(`{"type":%q,%s"header":{%s},"card":{%s},"supportingContent":[%s]}`, kind, uuid, header, body, supporting)
	}
	const bare, own = `"trailText":"","byline":"","image":"","group":"0"`, `"headline":"Own","url":"/pages/a%20b","kicker":""`
	newest := func(kind string) string {
		return card(kind, `"uuid":"#3",`, `"headline":"Newest","url":"https://example.com/3","kicker":""`, bare, "")
	}
	answer := d.Get("/api/fronts/uk/money")
	assert.JSONEq(t,
		withIDs(`{"id":"uk/money","seoData":{"id":"uk/money","webTitle":"Money","title":"Your money","description":"All about it"},
		"frontProperties":{"title":"Your money","edition":{"x":1}},"writtenAt":"`+answer.Text("writtenAt")+`",
		"collections":[{"id":"top","displayName":"Top","collectionType":"dynamic/fast","config":{"displayName":"Top",`+
			`"type":"dynamic/fast","uneditable":true},"backfill":[],"curated":[`+
			card("CuratedContent", `"uuid":"#1",`, own, `"trailText":"Own text","byline":"Own desk","image":"/own.jpg","group":"0"`, "")+
			","+
			card("CuratedContent", `"uuid":"#1",`, `"headline":"New","url":"/new","kicker":"Live"`,
				`"trailText":"New text","byline":"New desk","image":"/new.jpg","imageReplaced":true,"group":"2","isBoosted":true`,
				newest("CuratedContent"))+","+
			newest("LatestSnap")+`],"treats":[`+
			card("LinkSnap", "", `"headline":"Crossword","url":"https://example.com/","kicker":""`, bare, "")+","+
			card("CuratedContent", `"uuid":"#1",`, own, `"trailText":"Own text","byline":"Own desk","image":"","group":"0"`, "")+`]}]}`),
		string(answer.Body))
	stored, err := os.ReadFile(d.file("pressed/live/uk/money/fapi/pressed.v2.json"))
	require.NoError(t, err)
	assert.Equal(t, string(answer.Body), string(stored))
	assert.Equal(t, "bare", d.Get("/api/fronts/bare").Text("seoData.webTitle"))

	d.story(5, 1, "Later", `"tags":["tone/letters"]`)
	d.live("uk/money", "Own, New, Later")
}

func TestBackfillLeavesOutWhatIsShownAndFillsUpAgain(t *testing.T) {
	t.Parallel()
	d := start(t)
	for n := 1; n <= 8; n++ {
		d.story(n, 1, fmt.Sprint("S", n), `"sectionId":"sport","tags":["sport/golf"]`)
	}
	d.collection("a", `{"live":[{"id":"#8","meta":{"supporting":[{"id":"#7"}]}}]}`)
	d.collection("picks", `{"live":[{"id":"#8"},{"id":"#1"},{"id":"#1"}],"draft":[{"id":"#2"}]}`)
	d.config(`"sport":{"collections":["a","b","c","d","e"]}`,
		`"a":{"backfill":{"type":"capi","query":"/search?tag=sport%2Fgolf, -tone/news&page-size=2"}},
		"b":{"backfill":{"type":"capi","query":"sport?edition=uk&page-size=1"}},"c":{"backfill":{"type":"collection","query":"picks"}},
		"d":{"backfill":{"type":"capi","query":"sport/golf?order-by=oldest"}},"e":{"backfill":{"type":"capi","query":"search?q=marathon"}},
		"picks":{"backfill":{"type":"capi","query":"sport"}}`)
	d.live("sport", "S8 + S6, S5 / + S4 / + S1 / + S2, S3 / ")
	d.draft("sport", "S8 + S6, S5 / + S4 / + S1 / + S2, S3 / ")
	d.Idle()

	var burst []*model.Combination // Enough for the follower to see many changes at once.
	for n := 100; n < 130; n++ {
		burst = append(burst, corpus.Message(n, 1, `"body":""`))
	}
	d.Inject(d.CombinedTopic, append(burst, corpus.Message(9, 1, `"title":"Marathons","body":""`))...)
	d.live("sport", "S8 + S6, S5 / + S4 / + S1 / + S2, S3 / + Marathons")
	d.story(6, 2, "Moved")
	d.collection("picks", `{"live":[{"id":"#2"}]}`)
	d.live("sport", "S8 + S5, S4 / + S3 / + S2 / + S1 / + Marathons")
}

func TestBackfillRepeatsNoLink(t *testing.T) {
	t.Parallel()
	d := start(t)
	link := func(href string) string { return fmt.Sprintf(`{"meta":{"snapType":"link","href":%q}}`, href) }
	d.collection("top", `{"live":[`+link("/a")+`]}`)
	d.collection("picks", `{"live":[`+link("/a")+`,`+link("/b")+`,`+link("/b")+`]}`)
	d.config(`"news":{"collections":["top"]}`, `"top":{"backfill":{"type":"collection","query":"picks"}}`)
	d.live("news", "/a + /b")
}

// It runs alone, since under the race detector its megabytes need a core.
func TestAFrontTooLargeForItsFileLosesItsLastCollections(t *testing.T) {
	d := start(t)
	d.config(`"news":{"collections":["small","large","large","small"]}`, `"small":{},"large":{"notes":"`+strings.Repeat("x", 4<<20-1000)+
		`"}`)
	d.Idle()
	assert.JSONEq(t, `["small","large"]`, d.Get("/api/fronts/news").Text("collections.#.id"))
	assert.Contains(t, d.status("news").Text("live.problems.#.reason"), "left out")
}

func TestACollectionHoldsTwentyCardsAndACardFourLinks(t *testing.T) {
	t.Parallel()
	d := start(t)
	for n := 1; n <= 24; n++ {
		d.story(n, 1, "Story")
	}
	trails := func(count int) string { return strings.Repeat(`{"id":"#1"},`, count-1) + `{"id":"#1"}` }
	d.collection("full", `{"live":[{"id":"gone"},{"id":"#1","meta":{"supporting":[`+trails(5)+`]}},`+trails(20)+`]}`)
	d.collection("some", `{"live":[`+trails(3)+`]}`)
	d.config(`"news":{"collections":["full","some"]},"ten":{"collections":["ten"]}`,
		`"full":{"backfill":{"type":"capi","query":"search"}},"some":{"backfill":{"type":"capi","query":"search?page-size=50"}},`+
			`"ten":{"backfill":{"type":"capi","query":"search"}}`)
	d.Idle()
	assert.JSONEq(t, `[[20,3],[0,17],4]`,
		d.Get("/api/fronts/news").Text("[collections.#.curated.#,collections.#.backfill.#,collections.0.curated.0.supportingContent.#]"))
	assert.EqualValues(t, 10, d.Get("/api/fronts/ten").Get("collections.0.backfill.#").Int())
	assert.JSONEq(t, `["/live/0","/live/1/meta/supporting/4","/live/21"]`, d.status("news").Text("live.problems.#.at"))
}

func TestAMissingStoryShowsOncePublishedUnderAnyName(t *testing.T) {
	t.Parallel()
	d := start(t)
	// Each name has a front of its own, so that no other story's arrival presses it.
	names := []struct{ trail, member string }{
		{" " + strings.ToUpper(string(testbed.ID(0))), `"id":"zero"`},
		{"world/one", `"id":"world/one"`},
		{"https://example.com/two/", `"basePath":"/two"`},
		{"code-3", `"fields":{"internalComposerCode":"code-3"}`},
		{"four", `"identifiers":[{"identifierValue":"four"}]`},
		{"http://api.example.com/things/#5", `"id":"five"`},
	}
	var fronts, collections []string
	for n, name := range names {
		d.collection(fmt.Sprint(n), fmt.Sprintf(`{"live":[{"id":%q}]}`, name.trail))
		fronts, collections = append(fronts, fmt.Sprintf(`"%d":{"collections":["%[1]d"]}`, n)),
			append(collections, fmt.Sprintf(`"%d":{}`, n))
	}
	d.config(strings.Join(fronts, ","), strings.Join(collections, ","))
	d.Idle()
	for n, name := range names {
		assert.EqualValues(t, 1, d.status(fmt.Sprint(n)).Get("live.problems.#").Int(), name.trail)
		d.story(n, 1, fmt.Sprint("S", n), name.member)
	}
	for n := range names {
		d.live(fmt.Sprint(n), fmt.Sprint("S", n))
	}
	d.Idle()
	d.story(2, 2, "S2", `"basePath":"/elsewhere"`)
	d.story(7, 3, "S7", `"id":"world/one"`)
	d.Idle()
	d.live("1", "S1")
	d.live("2", "S2")
}

func TestOnlyPublishedStoriesAreLiveAndTheStatusSaysWhy(t *testing.T) {
	t.Parallel()
	d := start(t)
	for n := 1; n <= 3; n++ {
		d.story(n, 1, fmt.Sprint("S", n))
	}
	d.Drafts.Put(testbed.ID(3), testbed.Article(3, 2, `"title":"Withdrawn"`))
	d.Drafts.Put(testbed.ID(4), testbed.Article(4, 1, `"title":"Embargoed"`))
	d.collection("top", `{"live":[{"id":"#1"},{"id":"#2"},{"id":"#3"},{"id":"#4"},{"id":"nobody"},{},
		{"id":"s","meta":{"snapType":"latest","snapUri":"search?tag=(a"}},{"id":"s","meta":{"snapType":"link",`+
		`"href":"javascript:alert(1)"}}]}`)
	d.config(`"news":{"collections":["top","undefined"]}`, `"top":{"backfill":{"type":"capi","query":"search?tag=a,,b"}}`)
	d.live("news", "S1, S2, S3")
	d.Delete(testbed.ID(2), 2)
	require.Equal(t, http.StatusNoContent, d.Admin(http.MethodPut, "/admin/takedowns/"+string(testbed.ID(3)), "").Status)
	d.live("news", "S1")
	d.draft("news", "S1, Embargoed")
	d.Idle()

	problems := d.status("news").Get("live.problems").Array()
	wanted := []string{"deleted", "withdrawn", "not published", "has this name", "no id", "position 3", "href", "position 3",
		"does not define"}
	require.Len(t, problems, len(wanted))
	for i, reason := range wanted {
		assert.Contains(t, problems[i].Get("reason").Str, reason)
	}
	assert.JSONEq(t, withIDs(`{"collection":"top","at":"/live/1","trail":"#2","reason":"deleted"}`), problems[0].Raw)
	assert.Equal(t, http.StatusUnauthorized, d.Get("/preview/fronts/news").Status)
	assert.Contains(t, d.Admin(http.MethodGet, "/preview/fronts/news", "").Header.Get("Cache-Control"), "no-store")
	assert.Contains(t, string(d.Admin(http.MethodGet, "/admin/documents/"+string(testbed.ID(1)), "").Body), "news (live)")
}

func TestADraftsOutageHoldsUpNoLiveFront(t *testing.T) {
	t.Parallel()
	d := start(t)
	d.Drafts.Put(testbed.ID(2), testbed.Article(2, 1, `"title":"Draft"`))
	d.Drafts.SetFault(testbed.Failing(http.StatusServiceUnavailable))
	d.simple(`{"live":[{"id":"#1"},{"id":"#2"}]}`)
	d.story(1, 1, "Published")
	d.live("news", "Published")
	d.draft("news", "Published")
	d.Eventually("the reason", func() bool {
		return strings.Contains(d.status("news").Text("draft.problems"), "draft cannot be fetched")
	})
	d.Drafts.SetFault(nil)
	d.draft("news", "Published, Draft")
}

func TestAChangePressesOnlyTheFrontsThatItTouches(t *testing.T) {
	t.Parallel()
	d := start(t)
	d.story(1, 1, "Art")
	d.story(2, 1, "Golf", `"tags":["sport"]`)
	d.collection("art", `{"live":[{"id":"#1"}]}`)
	const collections = `"art":{},"sport":{"backfill":{"type":"capi","query":"sport?q=golf&page-size=1"}}`
	d.config(`"art":{"collections":["art"]},"sport":{"collections":["sport"]}`, collections)
	d.live("sport", "+ Golf")
	d.Idle()
	pressed, written := d.status("sport").Text("live.pressedAt"), d.Get("/api/fronts/sport").Text("writtenAt")
	require.NotEmpty(t, pressed)

	d.story(1, 2, "Art, revised")
	d.story(3, 1, "Darts", `"tags":["sport"]`)
	d.story(4, 1, "Golf, untagged")
	d.story(0, 1, "Golf, too old to be shown", `"tags":["sport"]`)
	d.collection("art", `{"live":[{"id":"#1"},{"id":"#3"}]}`)
	d.config(`"art":{"collections":["art"],"title":"Arts"},"sport":{"collections":["sport"]}`, collections)
	d.live("art", "Art, revised, Darts")
	d.Idle()
	assert.Equal(t, pressed, d.status("sport").Text("live.pressedAt"))

	d.must(http.StatusAccepted, http.MethodPost, "press", `{"path":"/sport","pressType":"Live","forceConfigUpdate":true}`)
	d.Idle()
	assert.NotEqual(t, pressed, d.status("sport").Text("live.pressedAt"))
	assert.Equal(t, written, d.Get("/api/fronts/sport").Text("writtenAt"), "a front is written only when it differs")

	d.Delete(testbed.ID(2), 2)
	d.live("sport", "+ Golf, too old to be shown")
	d.Idle()
	d.story(5, 1, "Golf, in between", `"tags":["sport"]`, `"publishedDate":"`+testbed.Stamp(1)+`"`)
	d.live("sport", "+ Golf, in between")
}

func TestTimersGoByPriority(t *testing.T) {
	t.Parallel()
	d := join(testbed.New(t), testbed.Env{"FRONTS_HIGH_PRIORITY": "/uk/"})
	d.story(1, 1, "Unannounced")
	d.config(`"uk":{"collections":["top"]},"mail":{"priority":"email"},"ads":{"priority":"commercial"},"class":{"priority":"training"}`,
		`"top":{}`)
	d.Idle()
	for path, minutes := range map[string]float64{"uk": 1, "mail": 5, "ads": 60, "class": 60} {
		status := d.status(path)
		assert.InDelta(t, minutes, status.Get("live.nextPress").Time().Sub(status.Get("live.pressedAt").Time()).Minutes(), 0.01, path)
	}
	d.writeBehindItsBack("collection/top/collection.json", `{"live":[{"id":"#1"}]}`)
	d.Exec(`UPDATE queue SET due = due - 60000`)
	d.live("uk", "Unannounced")
}

func TestAFileThatBreaksBehindItsBackLeavesTheLastGoodFront(t *testing.T) {
	t.Parallel()
	d := start(t)
	d.story(1, 1, "One")
	d.story(2, 1, "Two")
	d.writeBehindItsBack("config/config.json", "\uFEFF"+`{"fronts":{"news":{"collections":["top"]}},"collections":{"top":{}}}`)
	d.writeBehindItsBack("collection/top/collection.json", `{"live":[{"id":"#1"},{"id":7},{"id":"#2"}]}`)
	d.must(http.StatusAccepted, http.MethodPost, "press", `{"path":"news","pressType":"live"}`)
	d.live("news", "One, Two")

	d.writeBehindItsBack("config/config.json", `{"fronts":[]}`)
	d.writeBehindItsBack("collection/top/collection.json", `{"live":[`)
	d.must(http.StatusAccepted, http.MethodPost, "press", `{"path":"news"}`)
	d.Delete(testbed.ID(2), 2)
	d.live("news", "One")
	d.Idle()
	assert.Contains(t, d.status("news").Text("configError"), "/fronts: expected an object")
	assert.Contains(t, d.status("news").Text("live.problems.0.reason"), "not JSON")
}

func TestAFileThatCannotBeFetchedKeepsNoDeletedStoryLive(t *testing.T) {
	t.Parallel()
	d := start(t)
	d.story(1, 1, "One")
	d.story(2, 1, "Two")
	d.simple(`{"live":[{"id":"#1"},{"id":"#2"}]}`)
	d.live("news", "One, Two")
	file := d.file("collection/top/collection.json")
	require.NoError(t, os.Symlink(file, file+".loop"))
	require.NoError(t, os.Rename(file+".loop", file))
	d.Delete(testbed.ID(2), 2)
	d.live("news", "One")
	d.Eventually("the reason", func() bool { return strings.Contains(d.status("news").Text("live.problems"), "last good trails") })

	d.writeBehindItsBack("collection/top/collection.json", `{}`)
	d.live("news", "")
}

func TestHiddenAndRemovedFrontsAreNotFound(t *testing.T) {
	t.Parallel()
	d := start(t)
	d.config(`"uk":{"webTitle":"United Kingdom"},"uk/sport":{},"secret":{"isHidden":true}`, "")
	d.Idle()
	list := string(d.Get("/fronts/").Body)
	assert.Contains(t, list, "United Kingdom")
	assert.NotContains(t, list, "secret")
	assert.Equal(t, "/fronts/uk", d.Get("/fronts/uk/").Header.Get("Location"))
	assert.Equal(t, http.StatusNotFound, d.Get("/fronts/secret").Status)
	d.live("secret", "404")
	d.draft("secret", "")

	d.config(`"uk/sport":{},"home":{"webTitle":"Today"}`, "")
	d.live("uk", "404")
	d.Idle()
	d.live("uk/sport", "")
	assert.Contains(t, string(d.Get("/fronts/").Body), "<h1>Today</h1>")
	assert.NoFileExists(t, d.file("pressed/draft/uk/fapi/pressed.v2.json"))
	assert.Equal(t, http.StatusNotFound, d.status("uk").Status)
}

func TestChangedURLsArePurgedOnceTheNewAnswerIsVisible(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	var mu sync.Mutex
	var d desk
	purges := map[string]string{}
	cdn := bed.Serve(func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		purges[strings.TrimPrefix(r.URL.Path, "/purge/www.example.com")] = d.outline("/api/fronts/news") + "; soft=" +
			r.Header.Get("Fastly-Soft-Purge")
	})
	mu.Lock()
	d = join(bed, testbed.Env{"CDN_HOST": "www.example.com", "FASTLY_API_KEY": "key", "FASTLY_API_URL": cdn, "FRONTS_HOME": "news"})
	mu.Unlock()
	purged := func(want string) {
		d.Eventually("purges at "+want, func() bool {
			mu.Lock()
			defer mu.Unlock()
			return purges["/fronts/news"] == want && purges["/api/fronts/news"] == want && purges["/fronts/"] == want &&
				purges["/"] == want && len(purges) == 4
		})
		d.Idle()
	}
	d.story(1, 1, "One")
	d.simple(`{"live":[{"id":"#1"}]}`)
	purged("One; soft=1")
	d.Delete(testbed.ID(1), 2)
	purged("; soft=")
	d.config("", "")
	purged("404; soft=")
}

func TestTheListIsPurgedOutrightOnceAFrontIsHidden(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	cdn, d := bed.UseCDN(), join(bed, nil)
	d.config(`"news":{}`, "")
	cdn.Await(testbed.Purge{Path: "/fronts/", Soft: true, Status: http.StatusOK})
	d.config(`"news":{"isHidden":true}`, "")
	cdn.Await(testbed.Purge{Path: "/fronts/", Status: http.StatusOK})
}
