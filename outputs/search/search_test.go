package search_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"post-publication-combiner/model"
	"post-publication-combiner/outputs/search"
	"post-publication-combiner/test/testbed"
)

func start(t testing.TB) (*testbed.Bed, *testbed.Replica) {
	bed := testbed.New(t)
	return bed, bed.Start(testbed.Env{"OUTPUTS": "search"}, search.New())
}

// publish numbers the documents from 1, each newer than the one before, and waits until all can be found.
func publish(bed *testbed.Bed, replica *testbed.Replica, documents ...string) {
	for i, members := range documents {
		bed.Publish(testbed.Article(i+1, i+1, members))
	}
	bed.Eventually("the documents to be indexed", func() bool { return replica.Get("/search").Get("total").Int() == int64(len(documents)) })
}

// found lists the results by their documents' numbers.
func found(t require.TestingT, replica *testbed.Replica, query string) []int {
	answer := replica.Get("/search?" + strings.ReplaceAll(query, " ", "+"))
	require.Equal(t, http.StatusOK, answer.Status, "%s: %s", query, answer.Body)
	numbers := []int{}
	for _, id := range answer.Get("results.#.uuid").Array() {
		var n int
		_, err := fmt.Sscanf(id.Str[24:], "%d", &n)
		require.NoError(t, err)
		numbers = append(numbers, n)
	}
	return numbers
}

func TestEveryPublicFieldIsSearched(t *testing.T) {
	t.Parallel()
	bed, replica := start(t)
	publish(bed, replica,
		`"title":"Harbour","standfirst":"Ferries","byline":"Transport desk","body":"<p class=\"hidden\">Dred<b>ging</b></p>`+
			`<script>secret</script>"`,
		`"body":"**Orchards** [and](https://example.com/unseen) bees","parts":[{"slug":"a","title":"Pruning","body":"Secateurs"}],`+
			`"notes":"private"`,
		`"recipes":[{"id":"soup","title":"Gazpacho","ingredients":[{"ingredientsList":[{"name":"tomato","text":"6 ripe tomatoes"}]},`+
			`{"ingredientsList":[{"name":"cucumber"}]}]}]`)
	bed.Annotate(testbed.ID(2), "Pollination")
	replica.Idle()
	for query, want := range map[string][]int{
		"q=harbour": {1}, "q=ferry": {1}, "q=transport": {1}, "q=dredge": {1}, "q=orchard": {2}, "q=prune": {2}, "q=secateurs": {2},
		"q=pollination": {2},
		"q=gazpacho":    {3}, "q=ripe": {3}, "q=cucumbers": {3}, "tag=" + strings.ToUpper(string(testbed.ID(1_000_000))): {2},
		"q=hidden": {}, "q=secret": {}, "q=unseen": {}, "q=private": {}, "q=harbour orchard&order-by=newest": {},
	} {
		assert.Equal(t, want, found(t, replica, query), query)
	}
}

func TestOnlyWhatAPageShowsIsFound(t *testing.T) {
	t.Parallel()
	bed, replica := start(t)
	for i, members := range []string{
		`"schema_name":"guide","base_path":"/boats","details":{"parts":[{"title":"Boats","body":"^Quay^"}],"slug":"secret"}`,
		`"webTitle":"Live","blocks":{"body":[{"published":false,"bodyHtml":"secret"},{"elements":[{"textTypeData":{"html":"Quay"}}]}]}`,
		`"schema_name":"guide","title":"Secret quay","publication_state":"draft"`,
		`"schema_name":"gone","title":"Secret quay"`,
	} {
		content, err := model.ParseDocument(testbed.Article(i+1, i+1, members))
		require.NoError(t, err)
		bed.Inject(bed.CombinedTopic, &model.Combination{UUID: testbed.ID(i + 1), Version: 1, Content: content})
	}
	replica.Idle()
	assert.ElementsMatch(t, []int{1, 2}, found(t, replica, "q=quay"))
	assert.Empty(t, found(t, replica, "q=secret"))
}

func TestSpellingDoesNotMatter(t *testing.T) {
	t.Parallel()
	bed, replica := start(t)
	publish(bed, replica, `"title":"Zürich’s CAFÉS are closing"`, `"title":"Straße in Łódź, co\u00adoperative"`, `"title":"The Who"`,
		`"title":"東京の天気, Москва"`, `"title":"O'Neill won't say"`,
		`"title":"Acme™ \u2764\ufe0fgifts\u200bshop"`, `"title":"مُحَمَّـد שָׁלוֹם"`, `"title":"パン"`, `"title":"バンとハム"`)
	for query, want := range map[string]int{
		"zurich cafe closed": 1, "ZU\u0308RICH": 1, "the café of Zürich": 1, "ｃａｆｅ": 1, "strasse lodz cooperative": 2, "the": 3, "who": 3,
		"東京": 4, "МОСКВА": 4, "o’neill's wont": 5,
		"acme gift shop": 6, "محمد שלום": 7, "ﾊﾟﾝ": 8, "バン": 9, "ハ": 9,
	} {
		assert.Equal(t, []int{want}, found(t, replica, "q="+url.QueryEscape(query)), query)
	}
}

func TestAnyTextIsAQuery(t *testing.T) {
	t.Parallel()
	bed, replica := start(t)
	publish(bed, replica, `"title":"Near 100% or not"`)
	for _, query := range []string{"q=100%", "q=NEAR;not", "Q=%22near%22*", "q=near%00%ff", "q=%20", "q=" + strings.Repeat("near ", 5000)} {
		assert.Equal(t, []int{1}, found(t, replica, query), "%.40s", query)
	}
	assert.Empty(t, found(t, replica, "q=*"))
	assert.Empty(t, found(t, replica, "q=_all"))
	rapid.Check(t, func(t *rapid.T) {
		found(t, replica, "q="+url.QueryEscape(rapid.OneOf(rapid.String(), rapid.StringMatching(`[a-c"'*:&|!()\\^ -]*`)).Draw(t, "q")))
	})
}

func TestResultsAreOrderedAndPaged(t *testing.T) {
	t.Parallel()
	bed, replica := start(t)
	publish(bed, replica,
		`"title":"Flood barrier","basePath":"/news/barrier","publishedDate":"1953-02-01 09:30:00+01:00"`,
		`"title":"Flood","body":"A barrier"`, `"standfirst":"Flood barrier"`, `"body":"Flood barrier, flood barrier, floods and barriers"`,
		`"body":"Flood barrier"`, `"body":"Flood barrier","first_published_at":"1900-01-01"`, `"lastModified":null`)
	assert.Equal(t, []int{1, 2, 4, 3, 5, 6}, found(t, replica, "q=flood barrier"))
	assert.Equal(t, []int{4, 3}, found(t, replica, "q=flood barrier&page=2&page-size=2"))
	assert.Equal(t, []int{5, 4, 3, 2, 1, 6}, found(t, replica, "q=flood&order-by=Newest"))
	assert.Equal(t, []int{7, 6, 1}, found(t, replica, "order-by=oldest&page-size=3"))
	assert.JSONEq(t, `{"total":6,"page":9,"pages":1,"results":[]}`, string(replica.Get("/search?q=flood&page=9").Body))
	assert.JSONEq(t,
		fmt.Sprintf(
			`{"total":6,"page":1,"pages":6,"results":[{"uuid":%q,"type":"Article","title":"Flood barrier","basePath":"/news/barrier",`+
				`"publishedDate":"1953-02-01T08:30:00.000Z"}]}`, testbed.ID(1)),
		string(replica.Get("/search?q=flood+barrier&page-size=1").Body))
}

func TestBadParametersAreNamed(t *testing.T) {
	t.Parallel()
	_, replica := start(t)
	for query, want := range map[string]string{
		"tag=a,,b": "tag: at position 3", "section=(é|b": "section: at position 5", "tag=a)": "position 2", "tag=-": "position 2",
		"tag=a(b)":                         "position 2",
		"tag=" + strings.Repeat("(", 5000): "nested", "tag=a" + strings.Repeat("|a", 100): "100 names",
		"tag=" + strings.Repeat("a", 9000): "longer",
		"order-by=best":                    "order-by", "page=0": "page", "page=99999999999999999999": "page", "page-size=201": "page-size",
	} {
		answer := replica.Get("/search?" + query)
		assert.Equal(t, http.StatusBadRequest, answer.Status, "%.40s", query)
		assert.Contains(t, answer.Text("message"), want)
	}
	deepest := strings.Repeat("-(a|-b,c|", 8) + "d" + strings.Repeat(")", 8)
	found(t, replica, "q=a b&tag="+deepest+"&section=a"+strings.Repeat("|-a", 99)+"&type=a"+strings.Repeat(",-a", 99))
}

// expression draws a tag expression, and which sets of the tags 0 to 3 it holds for, as one bit for each set.
func expression(t *rapid.T, depth int) (text string, sets uint16) {
	var all []string
	sets = 0xffff
	for range rapid.IntRange(1, 3).Draw(t, "ands") {
		var alternatives []string
		var either uint16
		for range rapid.IntRange(1, 2).Draw(t, "ors") {
			tag := rapid.IntRange(0, 3).Draw(t, "tag")
			one, holds := fmt.Sprint(" Top-ic/", tag), []uint16{0xaaaa, 0xcccc, 0xf0f0, 0xff00}[tag]
			if depth > 0 && rapid.Bool().Draw(t, "group") {
				one, holds = expression(t, depth-1)
				one = "(" + one + ") "
			}
			if rapid.Bool().Draw(t, "not") {
				one, holds = "-"+one, ^holds
			}
			alternatives, either = append(alternatives, one), either|holds
		}
		all, sets = append(all, strings.Join(alternatives, "|")), sets&either
	}
	return strings.Join(all, ","), sets
}

func TestTagExpressionsMeanWhatTheySay(t *testing.T) {
	t.Parallel()
	bed, index := testbed.New(t), search.New()
	replica := bed.Start(testbed.Env{"OUTPUTS": "search"}, index)
	var documents []string
	for set := range 16 {
		tags := []string{`"other"`}
		for tag := range 4 {
			if set>>tag&1 == 1 {
				tags = append(tags, fmt.Sprintf([]string{`"top-ic/%d"`, `{"id":"top-ic/%d"}`}[tag%2], tag))
			}
		}
		documents = append(documents, fmt.Sprintf(`"tags":[%s],"sectionId":"s%d"`, strings.Join(tags, ","), set))
	}
	publish(bed, replica, documents...)
	assert.Equal(t, []int{4, 2}, found(t, replica, "section=s1|s2|s3&tag=top-ic/0&type=article"))
	assert.Empty(t, found(t, replica, "type=Video"))
	rapid.Check(t, func(t *rapid.T) {
		text, sets := expression(t, 2)
		if strings.Count(text, "/") > 100 {
			t.Skip()
		}
		want := []int{}
		for set := range 16 {
			if sets>>set&1 == 1 {
				want = append(want, set+1)
			}
		}
		require.Equal(t, want, found(t, replica, "order-by=oldest&page-size=16&tag="+url.QueryEscape(text)))

		query, err := search.ParseQuery(url.Values{"tag": {text}}, search.Newest)
		require.NoError(t, err)
		n := rapid.IntRange(1, 16).Draw(t, "changed")
		stories, err := index.Stories(t.Context(), []model.UUID{testbed.ID(n)})
		require.NoError(t, err)
		matched, err := index.Matches(t.Context(), query, search.Unbounded, []search.Story{stories[testbed.ID(n)]})
		require.NoError(t, err)
		require.Equal(t, slices.Contains(want, n), matched, "a follower must agree with the database")
	})
}

func TestARenamedDependencyIsFoundByItsNewNameOnly(t *testing.T) {
	t.Parallel()
	bed, replica := start(t)
	publish(bed, replica, `"title":"Rivers Board","details":{"acronym":"RVB"}`,
		fmt.Sprintf(`"title":"Permits","dependencies":{"organisations":[%q]}`, testbed.ID(1)))
	bed.Eventually("the dependant to be found", func() bool { return slices.Equal(found(t, replica, "q=rivers rvb"), []int{2}) })
	bed.Publish(testbed.Article(1, 9, `"title":"Water Agency"`))
	bed.Eventually("the new name", func() bool { return slices.Equal(found(t, replica, "q=water"), []int{1, 2}) })
	assert.Empty(t, found(t, replica, "q=rivers"))
	assert.Empty(t, found(t, replica, "q=rvb"))
}

func message(t *testing.T, n, version int, members ...string) *model.Combination {
	content, err := model.ParseDocument(testbed.Article(n, 1, members...))
	require.NoError(t, err)
	return &model.Combination{UUID: testbed.ID(n), Version: int64(version), Content: content}
}

func TestNoLateMessageBringsADocumentBack(t *testing.T) {
	t.Parallel()
	bed, replica := start(t)
	bed.Inject(bed.CombinedTopic, message(t, 1, 1), &model.Combination{UUID: testbed.ID(1), Version: 3, Deleted: true},
		message(t, 2, 5, `"title":"Current"`))
	replica.Idle()
	bed.Inject(bed.ForcedTopic, message(t, 1, 2), message(t, 2, 4, `"title":"Old"`))
	replica.Idle()
	assert.Equal(t, []int{2}, found(t, replica, ""))
	assert.Equal(t, []int{2}, found(t, replica, "q=current"))
	bed.Inject(bed.CombinedTopic, message(t, 1, 4, `"title":"Returned"`))
	bed.Eventually("a newer message to count", func() bool { return len(found(t, replica, "q=returned")) == 1 })
}

func TestAWithdrawalCountsWhicheverTopicIsReadFirst(t *testing.T) {
	t.Parallel()
	bed, index := testbed.New(t), search.New()
	replica := bed.Start(testbed.Env{"OUTPUTS": "search"}, index)
	gone := func(n, version int, kind model.TriggerKind) *model.Combination {
		return &model.Combination{UUID: testbed.ID(n), Version: int64(version), Deleted: true, Trigger: model.Trigger{Kind: kind}}
	}
	replica.Admin(http.MethodPut, "/admin/takedowns/"+string(testbed.ID(2)), "")
	bed.Inject(bed.CombinedTopic, gone(1, 2, model.TriggerWithdrawn), gone(1, 3, model.TriggerReindex),
		gone(2, int(time.Now().Add(time.Hour).UnixMicro()), model.TriggerReindex), message(t, 3, 3), gone(3, 2, model.TriggerWithdrawn))
	replica.Idle()
	for n, want := range map[int]search.Absence{1: search.Withdrawn, 2: search.Withdrawn, 3: ""} {
		stories, err := index.Stories(t.Context(), []model.UUID{testbed.ID(n)})
		require.NoError(t, err)
		assert.Equal(t, want, stories[testbed.ID(n)].Absence, n)
	}
}

func TestPostgreSQLSearchesASmallArchiveByItsIndex(t *testing.T) {
	t.Parallel()
	bed, index := testbed.New(t), search.New()
	bed.NeedPostgres()
	publish(bed, bed.Start(testbed.Env{"OUTPUTS": "search"}, index), `"title":"Harbour"`)
	bed.Exec(`ANALYZE search_terms`)
	plan, err := index.PlanOfCount(t.Context(), "harbour")
	require.NoError(t, err)
	assert.Contains(t, plan, "search_terms_by_term")
}

func TestOddDocumentsAreIndexed(t *testing.T) {
	t.Parallel()
	bed, replica := start(t)
	var huge strings.Builder
	for n := range 20_000 { // More than a tsvector holds.
		fmt.Fprintf(&huge, "%060d ", n)
	}
	messages := []*model.Combination{
		message(t, 1, 1, fmt.Sprintf(`"title":"Glossary","body":%q`, huge.String())),
		message(t, 2, 1, `"title":"Nul\u0000 \ud800 `+strings.Repeat("é", 5000)+
			`","publishedDate":"0000-01-01T00:00:00+10:00","tags":[1,null,{}],"basePath":"/a\u0001"`),
		message(t, 3, 1, `"title":7,"body":[],"tags":"one","publishedDate":"9999-12-31T23:59:59-10:00"`),
	}
	for n, wanted := 4, map[int64]int{}; len(messages) == 3; n++ { // Two of one date that want the same position.
		position := search.PositionOf(search.Story{UUID: testbed.ID(n)}, 0)
		if rival, taken := wanted[position]; taken {
			messages = append(messages, message(t, n, 1), message(t, rival, 1))
		}
		wanted[position] = n
	}
	bed.Inject(bed.CombinedTopic, messages...)
	replica.Idle()
	assert.EqualValues(t, len(messages)-1, replica.Get("/search").Get("total").Int(), "a story that is dated in the future is held")
	assert.Equal(t, []int{1}, found(t, replica, fmt.Sprintf("q=glossary %060d", 5000)))
	assert.Equal(t, []int{2}, found(t, replica, "q=nul"))
}

func TestNoChangeIsQueuedWhereNothingFollowsTheIndex(t *testing.T) {
	t.Parallel()
	bed, replica := start(t)
	publish(bed, replica, `"title":"Harbour"`)
	assert.Zero(t, bed.Exec(`DELETE FROM queue WHERE kind = '`+string(search.ChangeKind)+`'`))
}
