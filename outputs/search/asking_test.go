package search_test

import (
	"fmt"
	"html"
	"math/rand/v2"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
	"post-publication-combiner/outputs/search"
	"post-publication-combiner/test/testbed"
)

// inject is publish for documents that need no dependencies, and that search may leave out.
func inject(t *testing.T, bed *testbed.Bed, replica *testbed.Replica, documents ...string) {
	var messages []*model.Combination
	for i, members := range documents {
		messages = append(messages, message(t, i+1, 1, fmt.Sprintf(`"publishedDate":%q`, testbed.Stamp(i)), members))
	}
	bed.Inject(bed.CombinedTopic, messages...)
	replica.Idle()
}

func asking(q string) string { return "q=" + url.QueryEscape(q) }

var resultLinks = regexp.MustCompile(`<h2><a href="([^"]*)">([^<]*)`)

// listed gives the address and the title of each result on a page for people.
func listed(replica *testbed.Replica, query string) (links []string) {
	for _, match := range resultLinks.FindAllStringSubmatch(string(replica.Get("/find?"+query).Body), -1) {
		links = append(links, match[1]+" "+html.UnescapeString(match[2]))
	}
	return links
}

func TestQuotesMakeAPhrase(t *testing.T) {
	bed, replica := startSite(t)
	far := strings.Repeat("Nothing happened. ", 4000)
	inject(t, bed, replica, `"title":"Renew a mooring permit"`, `"title":"Permit mooring at night"`,
		`"title":"Mooring","standfirst":"Permit"`,
		`"body":"<p>A permit for mooring. `+strings.Repeat("Wait. ", 60)+`All <b>Mooring</b>, permits end.</p>"`,
		`"body":"<p>Mooring</p><p>Permit</p><p>To be, or not to be</p>"`, `"body":"<p>`+far+`The bank of England.</p>"`,
		`"title":"Bank in England"`,
		`"title":"東京の天気"`, `"title":"京東"`)
	for query, want := range map[string][]int{
		`"mooring permit"`: {1, 4}, `“Mooring permits” renew`: {1}, `"mooring permit" "renew a"`: {1}, `"mooring permit`: {2, 1, 3, 5, 4},
		`"to be or not to be"`: {5}, `"not to be or"`: {}, `"bank of england"`: {6}, `"東京"`: {8}, `"night" mooring`: {2}, `""`: {},
	} {
		assert.Equal(t, want, found(t, replica, asking(query)), query)
		assert.Len(t, want, int(replica.Get("/search?"+asking(query)).Get("total").Int()), query)
	}
	assert.Equal(t, []int{4, 1}, found(t, replica, asking(`"mooring permit"`)+"&order-by=newest&from-date=2020-01-01"))
	assert.Contains(t, replica.Get("/search?"+asking(`"mooring permit"`)).Text("results.1.excerpt"), "Mooring, permits")
}

func TestAPhraseFindsExactlyTheTextsThatHaveIt(t *testing.T) {
	bed, replica := startSite(t)
	random := rand.New(rand.NewPCG(3, 4))
	text := func(length int) (text string) {
		for range length {
			text += []string{"the ", "tide ", "of ", "boat "}[random.IntN(4)]
		}
		return text
	}
	var texts, documents []string
	for range 30 {
		texts = append(texts, text(12))
		documents = append(documents, `"body":"<p>`+texts[len(texts)-1]+`</p>"`)
	}
	inject(t, bed, replica, documents...)
	for range 60 {
		phrase, want := text(2+random.IntN(3)), []int{}
		for i, text := range texts {
			if strings.Contains(text, phrase) {
				want = append(want, i+1)
			}
		}
		require.Equal(t, want, found(t, replica, "order-by=oldest&page-size=30&"+asking(`"`+phrase+`"`)), phrase)
	}
}

func TestWhereFewStoriesHaveEveryWordThoseWithMostFollow(t *testing.T) {
	bed, replica := startSite(t)
	inject(t, bed, replica, append([]string{
		`"title":"Renew your adult passport online"`, `"title":"Passport fees","body":"Pay online."`, `"body":"Renew it online."`,
		`"title":"How do I cook my rice?"`, `"title":"Passport photos"`, `"title":"Ferry times"`,
	}, slices.Repeat([]string{`"title":"Ferry times at Easter"`}, 10)...)...)
	for query, want := range map[string][]int{
		"how do I renew my passport": {1}, "renew passport online": {1, 2, 3}, "passport online": {1, 2}, "passport quickly": {5, 2, 1},
		"renew my adult passport online before travelling overseas tomorrow": {1}, `"passport" renew quickly`: {1}, "zebra quagga": {},
	} {
		assert.Equal(t, want, found(t, replica, asking(query)), query)
	}
	assert.EqualValues(t, 10, replica.Get("/search?q=ferry+times+easter").Get("total").Int(), "enough have every word")
	assert.Equal(t, []int{1}, found(t, replica, "q=renew passport online&order-by=newest"))
	assert.Equal(t, `[3,true]`, replica.Get("/search?q=renew+passport+online&page-size=1&page=2").Text("[total,results.0.lacksWords]"))
	assert.Regexp(t, `(?s)Renew your.*only some of the words.*Passport fees`, string(replica.Get("/find?q=renew+passport+online").Body))
}

func TestPunctuationWithinAWordDoesNotMatter(t *testing.T) {
	bed, replica := startSite(t)
	inject(t, bed, replica, `"title":"COVID-19 grants of £10,000 by e‑mail in the U.K."`,
		`"title":"Covid19 grants of 10000 by email in the UK"`,
		`"title":"Rooms 10,12 and 3.5 in 2019-20"`)
	for _, query := range []string{
		"covid19", "covid-19", "covid 19", "covid", "10000", "10,000", "£10,000", "email", "e-mail", "uk", "U.K.",
		`"covid19 grants of 10,000"`, `"covid-19 grants of 10000"`, `"in the uk"`,
	} {
		assert.Equal(t, []int{2, 1}, found(t, replica, asking(query)), query)
	}
	for _, query := range []string{"1012", "35", "201920"} {
		assert.Empty(t, found(t, replica, asking(query)), query)
	}
	bed.Inject(bed.CombinedTopic, message(t, 4, 1, `"body":"Up to £25,000 for covid-20."`))
	replica.Idle()
	assert.Contains(t, string(replica.Get("/find?q=25000+covid20").Body), "<mark>£25,000</mark> for <mark>covid-20</mark>.")
}

func TestOnlyStoriesAreListedAndAWithdrawnOneSaysSo(t *testing.T) {
	bed, replica := startSite(t)
	inject(t, bed, replica, `"title":"Fees","standfirst":"Mooring"`, `"type":"Image","title":"Mooring"`, `"type":"ImageSet"`,
		`"schema_name":"answer","base_path":"/old","title":"Mooring","withdrawn_notice":{"explanation":"Ended"}`,
		`"webTitle":"Mooring","channels":[{"channelId":"feast","fields":{"isAvailable":true}}]`)
	assert.ElementsMatch(t, []int{1, 4}, found(t, replica, ""))
	assert.Equal(t, []int{1, 4}, found(t, replica, "q=mooring"), "the withdrawn one comes last")
	assert.Equal(t, "[true]", replica.Get("/search?q=mooring").Text("results.#.withdrawn"))
	assert.Contains(t, string(replica.Get("/find?q=mooring").Body), `<p class="kicker">Withdrawn</p>`)
	feed := string(replica.Get("/feeds/all.atom").Body)
	assert.Equal(t, 2, strings.Count(feed, "<entry>"))
	assert.Contains(t, feed, "<title>[Withdrawn] Mooring</title>")
	assert.Contains(t, string(replica.Admin(http.MethodGet, "/admin/documents/"+string(testbed.ID(2)), "").Body), "part of other pages")
}

func TestPaidTextIsNeitherFoundNorQuoted(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	const paid = `"title":"Profit doubles","accessLevel":"subscribed","body":"<p>Quayside secrets</p>"`
	replica := bed.Start(testbed.Env{"OUTPUTS": "search", "SITE_PAID_CONTENT": "whole"}, search.New())
	inject(t, bed, replica, paid)
	assert.Equal(t, "Quayside secrets", replica.Get("/search?q=quayside").Text("results.0.excerpt"))
	require.NoError(t, replica.Stop())

	replica = bed.Start(testbed.Env{"OUTPUTS": "search", "SITE_URL": "https://news.example"}, search.New())
	for _, path := range []string{"/search?q=profit", "/find?q=profit", "/feeds/all.atom"} {
		assert.Contains(t, string(replica.Get(path).Body), "Profit doubles")
		assert.NotContains(t, string(replica.Get(path).Body), "Quayside", "it was indexed whole")
	}
	bed.Inject(bed.CombinedTopic, message(t, 1, 2, paid))
	replica.Idle()
	for query, want := range map[string][]int{"profit": {1}, "quayside": {}, "subscribers": {}} {
		assert.Equal(t, want, found(t, replica, asking(query)), query)
	}
}

func TestFiltersTakeLanguagesOrganisationsAndTheNamesThatPagesShow(t *testing.T) {
	bed, replica := startSite(t)
	const department = "Department for Culture, Media and Sport"
	inject(t, bed, replica,
		fmt.Sprintf(`"type":null,"schema_name":"news_article","document_type":"press_release","base_path":"/a","locale":"cy","title":"A",
			"links":{"organisations":[{"content_id":%q,"title":%q,"base_path":"/government/organisations/culture",`+
			`"details":{"acronym":"DCMS"}}]}`,
			testbed.ID(9), department),
		`"title":"B","webTitle":"B","sectionId":"lifeandstyle","sectionName":"Life and style","tags":[{"id":"travel/ferries",`+
			`"webTitle":"Ferries (UK)"}]`,
		`"language":"en-GB","tags":[{"id":"a","webTitle":"Boats"}],"title":"C","webTitle":"C"`)
	for query, want := range map[string][]int{
		"lang=cy": {1}, "lang=Cymraeg": {1}, "lang=EN": {3, 2}, "lang=en_gb": {3}, "lang=-en": {1}, "lang=cy|en-GB": {3, 1}, "lang=fr": {},
		"organisation=dcms": {1}, "organisation=culture": {1}, "organisation=" + department: {1},
		"organisation=" + string(testbed.ID(9)): {1},
		"organisation=-dcms":                    {3, 2}, "type=Press release": {1}, "tag=boats": {},
	} {
		assert.ElementsMatch(t, want, found(t, replica, query), query)
	}
	for box, want := range map[string]string{
		"section=Life and style": "B", "tag=Ferries (UK)": "B", "tag=boats": "C", "tag=travel/ferries": "B", "type=press release": "A",
		"organisation=" + department: "A",
	} {
		links := listed(replica, "order-by=relevance&"+strings.ReplaceAll(box, " ", "+"))
		require.Len(t, links, 1, box)
		assert.Regexp(t, " "+want+"$", links[0], box)
	}
	assert.Equal(t, http.StatusBadRequest, replica.Get("/find?tag=a(b").Status)
	deepest := url.QueryEscape(strings.Repeat("-(a b|-b, c|", 8) + "d" + strings.Repeat(")", 8))
	assert.Equal(t, http.StatusOK, replica.Get("/find?q=a-b+c-d+e+f+g+h+k&tag="+deepest+"&type="+deepest).Status)
}

func TestWhatCannotBeAnsweredIsAnError(t *testing.T) {
	bed, replica := startSite(t)
	inject(t, bed, replica, `"title":"Ferry","tags":["boats"]`)
	for path, want := range map[string]int{
		"/search?star-rating=5": 400, "/find?star-rating=5": 400, "/search?commentable=false": 400, "/search?filter_format=guide": 400,
		"/search?show-most-viewed=true": 400, "/search?tags=boats": 400, "/find?tags=boats": 200,
		"/search?show-fields=all&api-key=a&utm_source=b&_=1&show-editors-picks=false&star-rating=": 200,
		"/find?q=ferry&page=99": 404, "/find?q=none&page=2": 404, "/find?q=none": 200, "/search?q=ferry&page=99": 200,
		"/find?tag=boats": 200, "/find?tag=Any+words+at+all": 404, "/feeds/tags/any-words.atom": 404,
	} {
		assert.Equal(t, want, replica.Get(path).Status, path)
	}
	assert.Contains(t, replica.Get("/search?star-rating=5").Text("message"), "star-rating")
	assert.Contains(t, string(replica.Get("/find?tags=boats").Body), "were ignored: tags")
	assert.NotContains(t, string(replica.Get("/find?tag=Any+words", "Accept", "text/html").Body), "Any words")
}

func TestAWordInAGuidesPartLeadsToThatPart(t *testing.T) {
	bed, replica := startSite(t)
	long := strings.Repeat("Nothing happened. ", 3000)
	inject(t, bed, replica, `"title":"Moorings","basePath":"/guide","parts":[{"slug":"a","title":"Overview","body":"Berths. See appeals. `+
		long+`"},
		{"slug":"b","title":"Appeals","body":"Write to us."},{"slug":"c d","title":"Fees","body":"Moorings for a kayak or berths."},
		{"slug":"..","title":"Odd","body":"Zebra"}]`)
	for query, want := range map[string]string{
		"kayak": "/pages/guide/c%20d Moorings: Fees", "kayak berths": "/pages/guide/c%20d Moorings: Fees",
		"appeal": "/pages/guide/b Moorings: Appeals",
		"berths": "/pages/guide Moorings", "moorings": "/pages/guide Moorings", "zebra": "/pages/guide Moorings",
		"": "/pages/guide Moorings",
	} {
		assert.Equal(t, []string{want}, listed(replica, asking(query)), query)
	}
	assert.JSONEq(t, `["/guide",{"title":"Fees","basePath":"/guide/c d"},"Moorings for a kayak or berths."]`,
		replica.Get("/search?q=kayak").Text("results.0.[basePath,part,excerpt]"))
}

func TestAStoryIsListedAndFilteredByTheDayThatItsPagePrints(t *testing.T) {
	t.Parallel()
	bed, index := testbed.New(t), search.New()
	replica := bed.Start(testbed.Env{"OUTPUTS": "search"}, index)
	inject(t, bed, replica, `"publishedDate":"2013-05-23T00:00:00+01:00"`, `"publishedDate":"2013-05-22T23:30:00Z"`,
		`"publishedDate":"2013-05-22T23:59:59-08:00"`)
	assert.Contains(t, string(replica.Get("/find?to-date=2013-05-22T23:00:00Z").Body), ">23 May 2013<")
	stories, err := index.Stories(t.Context(), []model.UUID{testbed.ID(1), testbed.ID(2), testbed.ID(3)})
	require.NoError(t, err)
	for text, want := range map[string][]int{
		"from-date=2013-05-23": {1}, "to-date=2013-05-22": {3, 2}, "from-date=2013-05-23&to-date=2013-05-23": {1},
		"from-date=2013-05-23T00:00:00Z": {3}, "from-date=2013-05-22T23:15:00Z&to-date=2013-05-22": {3, 2}, "from-date=2013-05-24": {},
	} {
		assert.Equal(t, want, found(t, replica, text), text)
		query, err := search.ParseQuery(search.ParseValues(text), search.Newest)
		require.NoError(t, err)
		for n := 1; n <= 3; n++ {
			matched, err := index.Matches(t.Context(), query, search.Unbounded, []search.Story{stories[testbed.ID(n)]})
			require.NoError(t, err)
			assert.Equal(t, slices.Contains(want, n), matched, "a follower must agree with the database: %s", text)
		}
	}
}

func TestARowOfAnEarlierFormatIsStillFound(t *testing.T) {
	bed, replica := startSite(t)
	inject(t, bed, replica, `"title":"Mooring permit","publishedDate":"2013-05-23T00:30:00Z"`)
	bed.Exec(`DELETE FROM search_sequences`)
	bed.Exec(`UPDATE search_documents SET utc_offset = NULL`)
	for _, query := range []string{asking(`"mooring permit"`), "from-date=2013-05-23&to-date=2013-05-23", "lang=en"} {
		assert.Equal(t, []int{1}, found(t, replica, query), query)
	}
}
