package search_test

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
	"post-publication-combiner/outputs/search"
	"post-publication-combiner/test/corpus"
	"post-publication-combiner/test/testbed"
)

func startSite(t *testing.T) (*testbed.Bed, *testbed.Replica) {
	t.Parallel()
	bed := testbed.New(t)
	return bed, bed.Start(testbed.Env{"OUTPUTS": "search", "SITE_URL": "https://news.example"}, search.New())
}

func TestAnExcerptIsThePassageWithTheMostOfTheWords(t *testing.T) {
	bed, replica := startSite(t)
	filler := strings.Repeat("Nothing happened. ", 200)
	publish(bed, replica, `"standfirst":"A quiet day.","body":"<p>One ferry. `+filler+`The Ferries & their crews return, at last. `+filler+
		`</p>"`,
		`"recipes":[{"id":"a","description":"A warming broth.","instructions":[{"description":"Simmer the leeks."}]}]`,
		`"body":"`+strings.Repeat("天気", 200)+"東京"+strings.Repeat("天気", 200)+`"`)
	for query, want := range map[string]string{
		"ferry+returns": `^… Nothing .{20,60} The Ferries & their crews return, at last\. .* …$`, "quiet": `^A quiet day\.$`,
		"warm": `^A warming broth\. Simmer the leeks\.$`, "simmer": "Simmer the leeks", "東京": `^…[天気]+東京[天気]+ …$`,
	} {
		assert.Regexp(t, want, replica.Get("/search?q="+query).Text("results.0.excerpt"), query)
	}
	assert.Contains(t, string(replica.Get("/find?q=ferry+returns").Body),
		`The <mark>Ferries</mark> &amp; their crews <mark>return</mark>, at last`)
}

func TestATopicHasItsNameItsPagesAndItsFeed(t *testing.T) {
	bed, replica := startSite(t)
	publish(bed, replica, append(slices.Repeat([]string{`"webTitle":"Boats","tags":[{"id":"travel/ferries","webTitle":"Ferries & boats"}]`},
		9), `"title":"<Annotated>"`)...)
	bed.Annotate(testbed.ID(10), "Harbours")
	replica.Idle()
	page := string(replica.Get("/find?tag=travel/ferries&page=4&page-size=1").Body)
	for _, want := range []string{
		"<h1>Ferries &amp; boats</h1>", "Page 4 of 9", `aria-label="Page 4" aria-current="page"`, `aria-label="Page 9"`,
		`property="og:title"`,
		`rel="canonical" href="https://news.example/find?page=4&amp;tag=travel%2Fferries"`,
		`href="https://news.example/feeds/tags/travel/ferries.atom"`,
	} {
		assert.Contains(t, page, want)
	}
	assert.NotContains(t, page, `aria-label="Page 7"`)
	assert.NotContains(t, page, "noindex")
	assert.Contains(t, string(replica.Get("/find?tag="+string(testbed.ID(1_000_000))).Body), "<h1>Harbours</h1>")
	assert.Contains(t, string(replica.Get("/find?tag=travel/ferries&q=boats").Body), "noindex")

	type link struct {
		Href string `xml:"href,attr"`
	}
	var feed struct {
		Title   string `xml:"title"`
		Entries []struct {
			ID    string `xml:"id"`
			Title string `xml:"title"`
			Link  link   `xml:"link"`
		} `xml:"entry"`
	}
	require.NoError(t, xml.Unmarshal(replica.Get("/feeds/all.atom").Body, &feed))
	require.Len(t, feed.Entries, 10)
	assert.Equal(t, []string{"urn:uuid:" + string(testbed.ID(10)), "<Annotated>",
		"https://news.example/pages/content/" + string(testbed.ID(10))},
		[]string{feed.Entries[0].ID, feed.Entries[0].Title, feed.Entries[0].Link.Href})
	feed.Entries = nil
	require.NoError(t, xml.Unmarshal(replica.Get("/feeds/tags/travel/ferries.atom").Body, &feed))
	assert.Equal(t, "Ferries & boats | The Newsroom", feed.Title)
	assert.Len(t, feed.Entries, 9)
}

func TestDatesFilterAndOrder(t *testing.T) {
	bed, replica := startSite(t)
	publish(bed, replica,
		`"publishedDate":"2024-03-01T00:00:00Z","lastModified":"2024-03-09T00:00:00Z","fields":{"newspaperEditionDate":"2024-03-02"}`,
		`"publishedDate":"2024-03-02T23:59:59.999Z","lastModified":"2024-03-08T00:00:00Z","firstPublishedDate":"2020-01-01"`,
		`"publishedDate":"2024-03-03T00:00:00Z","lastModified":"2024-03-07T00:00:00Z"`, `"lastModified":null`)
	for query, want := range map[string][]int{
		"from-date=2024-03-01&to-date=2024-03-02": {2, 1}, "from-date=2024-03-03": {3}, "to-date=2024-03-01": {1},
		"to-date=2024-03-03T01:00:00+01:00":       {3, 2, 1},
		"from-date=2024-03-04&to-date=2024-03-01": {}, "use-date=last-modified&from-date=2024-03-08": {2, 1},
		"use-date=Last-Modified":                       {1, 2, 3, 4},
		"order-date=first-publication&order-by=oldest": {2, 1, 3, 4}, "use-date=newspaper-edition&to-date=2024-03-02": {1},
	} {
		assert.Equal(t, want, found(t, replica, query), query)
		assert.Len(t, want, int(replica.Get("/search?"+query).Get("total").Int()), query)
	}
	for _, query := range []string{"from-date=March", "use-date=printed"} {
		assert.Equal(t, http.StatusBadRequest, replica.Get("/search?"+query).Status, query)
	}
}

func TestARemovedDocumentIsHiddenBeforeTheIndexHasHeardOfIt(t *testing.T) {
	bed, replica := startSite(t)
	publish(bed, replica, `"title":"Secret","tags":["a"]`, `"title":"Open","tags":["a"]`)
	bed.Exec(fmt.Sprintf(`UPDATE documents SET takedown = 1, removed_at = version + 1 WHERE uuid = '%s'`, testbed.ID(1)))
	assert.EqualValues(t, 1, replica.Get("/search").Get("total").Int())
	for _, path := range []string{"/search", "/find?tag=a", "/feeds/all.atom", "/feeds/tags/a.atom"} {
		assert.Contains(t, string(replica.Get(path).Body), "Open", path)
		assert.NotContains(t, string(replica.Get(path).Body), "Secret", path)
	}
}

func TestABurstOfEditsAndDeletesEndsCurrent(t *testing.T) {
	bed, replica := startSite(t)
	const count = 60
	var messages []*model.Combination
	for version := 1; version <= 3; version++ {
		for n := range count {
			m := corpus.Message(n, version, fmt.Sprintf(`"title":"Draft%d"`, version))
			if n%3 == 1 {
				m = corpus.Message(n, version, fmt.Sprintf(`"title":"Draft%d","publishedDate":%q`, version, testbed.Stamp(version)))
			} else if n%3 == 2 && version == 3 {
				m = &model.Combination{UUID: m.UUID, Version: 3, Deleted: true}
			}
			messages = append(messages, m)
		}
	}
	bed.Inject(bed.CombinedTopic, messages...)
	replica.Idle()
	for query, want := range map[string]int64{"": count * 2 / 3, "q=draft3": count * 2 / 3, "q=draft1": 0, "q=draft2": 0} {
		assert.Equal(t, want, replica.Get("/search?"+query).Get("total").Int(), query)
	}
}

func TestEveryRevisionOfARemovedDocumentLeavesSQLitesFiles(t *testing.T) {
	t.Parallel()
	bed := testbed.NewOn(t, testbed.Brokers(t), "")
	replica := bed.Start(testbed.Env{"OUTPUTS": "search"}, search.New())
	corpus.Load(bed, replica, 0, 300)
	holds := func(word string) bool {
		files, err := filepath.Glob(filepath.Join(bed.Env["DATA_DIR"], "combiner.db*"))
		require.NoError(t, err)
		return slices.ContainsFunc(files, func(path string) bool {
			data, _ := os.ReadFile(path)
			return bytes.Contains(data, []byte(word[1:])) // The index leaves out what a term shares with the one before.
		})
	}
	for version, word := range []string{"xylograph", "quodlibet"} {
		bed.Inject(bed.CombinedTopic, corpus.Message(1, version+2, `"body":"`+word+`"`))
		bed.Eventually(word, func() bool { return len(found(t, replica, "q="+word)) == 1 })
		require.True(t, holds(word))
	}
	bed.Inject(bed.CombinedTopic, &model.Combination{UUID: testbed.ID(1), Version: 4, Deleted: true})
	bed.Eventually("the words to go", func() bool { return !holds("xylograph") && !holds("quodlibet") })
	assert.EqualValues(t, 299, replica.Get("/search").Get("total").Int())
}
