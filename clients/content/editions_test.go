package content_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/outputs/fronts"
	"post-publication-combiner/outputs/pages"
	"post-publication-combiner/outputs/search"
	"post-publication-combiner/outputs/snapshots"
	"post-publication-combiner/test/testbed"
)

const draft = `"draft":true`

func publishIn(wait time.Duration) string {
	return fmt.Sprintf(`"publishAt":%q`, time.Now().Add(wait).Format(time.RFC3339Nano))
}

// receipt posts documents, and returns a gjson path of the first one's receipt.
func (s site) receipt(body, path string) string {
	s.T.Helper()
	answer := s.post(body)
	require.Equal(s.T, http.StatusOK, answer.Status, string(answer.Body))
	return answer.Text("documents.0." + path)
}

// refusal is the status and the message of a request that fails.
func (s site) refusal(body string, headers ...string) string {
	answer := s.post(body, headers...)
	return fmt.Sprint(answer.Status, " ", answer.Text("message"))
}

// editions gives the titles of a document's live, draft and scheduled edition, with "-" for each that it lacks.
func (s site) editions(name string) string {
	var titles []string
	for _, edition := range []string{"live", "draft", "scheduled"} {
		answer := s.call(http.MethodGet, name+"?edition="+edition, "")
		switch answer.Status {
		case http.StatusOK:
			titles = append(titles, strings.TrimPrefix(answer.Text("title"), "Edition "))
		case http.StatusNotFound:
			titles = append(titles, "-")
		default:
			titles = append(titles, fmt.Sprint("status ", answer.Status))
		}
	}
	return strings.Join(titles, " ")
}

func (s site) delete(name string, headers ...string) int {
	return s.call(http.MethodDelete, name, "", headers...).Status
}

// inKafka is all that the input topics and the combined topic have had.
func (s site) inKafka() string {
	var all strings.Builder
	for _, topic := range []string{s.ContentTopic, s.AnnotationsTopic, s.CombinedTopic} {
		for _, record := range s.AllRecords(topic) {
			all.Write(record.Value)
		}
	}
	return all.String()
}

func TestOnlyTheLiveEditionLeavesTheStore(t *testing.T) {
	s := start(t, testbed.Env{"OUTPUTS": "pages"})
	s.publish(story(1, 1) + story(2, 1, fmt.Sprintf(`"dependencies":[%q,%q]`, id(1), id(3))))
	assert.Equal(t, "draft", s.receipt(story(1, 2, draft), "state"))
	assert.Equal(t, `["scheduled","2099-01-01T08:00:00Z",["draft"]]`,
		s.receipt(story(1, 3, `"embargoDate":"2099-01-01T09:00:00+01:00"`), "[state,publishAt,waiting.#.state]"))
	s.publish(story(3, 4, draft))
	require.Equal(t, http.StatusNoContent, s.call(http.MethodPut, "3/annotations", string(testbed.Annotations("Secret"))).Status)
	assert.Equal(t, "1 2 3", s.editions("1"))
	assert.Equal(t, testbed.Title(4), s.call(http.MethodGet, "3", "").Text("title"))
	assert.Equal(t, "draft", s.r.Admin(http.MethodGet, "/admin/documents/3", "").Text("state"))
	assert.Contains(t, string(s.r.Admin(http.MethodGet, "/console/documents/"+string(id(1)), "").Body),
		"/preview/pages/1?edition=scheduled")

	assert.Equal(t, http.StatusAccepted, s.r.Admin(http.MethodPost, "/admin/reindex", `{"all":true,"to":"combined"}`).Status)
	assert.Equal(t, http.StatusNotFound, s.r.Admin(http.MethodPost, "/"+string(id(3)), "").Status)
	s.r.Idle()
	assert.NotRegexp(t, `Edition [234]|Secret|"deleted":true`, s.inKafka())
	assert.Equal(t, http.StatusOK, s.r.Get("/pages/1").Status)

	t.Log("A correction leaves both, and the draft goes once it is published")
	assert.Equal(t, `["draft","scheduled"]`, s.receipt(story(1, 5), "waiting.#.state"))
	assert.Equal(t, `["scheduled"]`, s.receipt(story(1, 6, `"title":"Edition 2"`), "waiting.#.state"))
	assert.Equal(t, "2 - 3", s.editions("1"))
	assert.Empty(t, s.receipt(story(1, 3), "waiting"), "a schedule that is published early has ended")
	assert.Equal(t, "Secret", s.Await(s.publish(story(3, 4))).Text("metadata.0.thing.prefLabel"))
}

func TestADeleteTakesOneEditionOrAllWithTheirText(t *testing.T) {
	s := start(t, testbed.Env{"OUTPUTS": "pages"})
	all := story(1, 1) + story(1, 2, draft, `"webUrl":"https://a.example/two"`) + story(1, 3, publishIn(time.Hour))
	s.publish(all)
	s.call(http.MethodPut, "1/annotations", string(testbed.Annotations("Tides")))
	s.awaitPage("/1", http.StatusOK)
	for _, query := range []string{"?edition=", "?editon=draft", "?edition=drafts", "?draft"} {
		assert.Equal(t, http.StatusBadRequest, s.delete("1"+query), query)
	}
	assert.Equal(t, http.StatusBadRequest, s.r.Admin(http.MethodPost, "/admin/content?edition=draft", story(1, 9)).Status)
	assert.Equal(t, http.StatusNoContent, s.delete("1?edition=Scheduled"))
	assert.Equal(t, http.StatusNotFound, s.delete("1?edition=scheduled"))
	assert.Equal(t, http.StatusNoContent, s.delete("1?edition=live"))
	assert.Equal(t, "- 2 -", s.editions("1"))
	s.awaitPage("/1", http.StatusGone)
	assert.Equal(t, "Tides", s.call(http.MethodGet, "1/annotations", "").Text("0.prefLabel"), "they go with the last edition")

	s.publish(all)
	assert.Equal(t, http.StatusNoContent, s.delete("1"))
	assert.Equal(t, "- - -", s.editions(string(id(1))))
	assert.Equal(t, []int64{0, 0}, []int64{s.rows("content_bodies"), s.rows("content_names")})
	for _, table := range []string{"content", "content_editions"} {
		assert.Zero(t, s.Exec(`UPDATE `+table+` SET size = 0 WHERE title <> '' OR path <> ''`), table)
	}
	assert.Zero(t, s.Exec(`UPDATE content SET size = 0 WHERE annotations IS NOT NULL`))

	t.Log("Jobs erase what one transaction does not")
	var drafts, deletes string
	for n := 10; n < 610; n++ {
		drafts += story(n, 1, draft)
		deletes += story(n, 2, `"deleted":true`)
	}
	s.publish(drafts)
	s.publish(deletes)
	s.Eventually("the erasure", func() bool { return s.rows("content_bodies") == 0 })
}

func TestAScheduleGoesLiveOnceAlsoAfterDowntime(t *testing.T) {
	s := start(t, nil)
	s.publish(story(1, 1) + story(3, 1, publishIn(time.Second)))
	s.publish(story(3, 2, publishIn(time.Hour)))
	due := time.Now().Add(1500 * time.Millisecond)
	scheduling := s.publish(story(1, 2, publishIn(time.Until(due))))
	s.publish(story(2, 1, publishIn(time.Hour)))
	s.publish(story(2, 2, publishIn(time.Until(due))))
	s.Await(s.publish(story(4, 1)))
	require.NoError(t, s.r.Stop())
	time.Sleep(time.Until(due))

	s.r = s.Start(nil)
	if s.Env["DATABASE_URL"] != "" {
		s.Start(nil)
	}
	assert.Equal(t, testbed.Title(2), s.Await(scheduling).Text("content.title"))
	s.AwaitLast(id(2), "content.title", testbed.Title(2))
	s.r.Idle()
	assert.Equal(t, []string{"2 - -", "2 - -", "- - 2"}, []string{s.editions("1"), s.editions("2"), s.editions("3")})
	announced := 0
	for _, record := range s.AllRecords(s.ContentTopic) {
		announced += strings.Count(string(record.Value), "publishAt")
	}
	assert.Equal(t, 2, announced)
}

func TestAWriteAfterAScheduleIsDueIsNotUndoneByItsLateJob(t *testing.T) {
	s := start(t, nil)
	due := time.Now().Add(2 * time.Second)
	s.publish(story(1, 1, publishIn(time.Until(due))) + story(2, 1, publishIn(time.Until(due))))
	s.Exec(`DELETE FROM queue WHERE kind = 'content-editions'`)
	time.Sleep(time.Until(due) + 10*time.Millisecond)
	s.publish(story(1, 2) + story(2, 2, publishIn(time.Hour)))
	assert.Equal(t, []string{"2 - -", "1 - 2"}, []string{s.editions("1"), s.editions("2")})
	s.AwaitLast(id(2), "content.title", testbed.Title(1))
}

func TestIfMatchLosesNoEditOfAnEditionOrOfAnnotations(t *testing.T) {
	s := start(t, nil)
	write := func(body, etag string) (int, string) {
		answer := s.post(body, "If-Match", etag)
		return answer.Status, answer.Header.Get("ETag")
	}
	live := s.post(story(1, 1)).Header.Get("ETag")
	status, first := write(story(1, 2, draft), live)
	require.Equal(t, http.StatusOK, status, "a first draft starts from the live edition")
	assert.Regexp(t, "412 .* draft edition", s.refusal(story(1, 3, draft), "If-Match", live))
	write(story(1, 4), live)
	assert.Regexp(t, "412 .* live edition", s.refusal(story(1, 2), "If-Match", first), "the draft predates a correction")
	_, second := write(story(1, 5, draft), first)
	status, live = write(story(1, 5), second)
	require.Equal(t, http.StatusOK, status)

	var editors sync.WaitGroup
	statuses := make([]int, 4)
	for n := range statuses {
		editors.Go(func() {
			statuses[n] = s.call(http.MethodPut, "1/annotations", string(testbed.Annotations(fmt.Sprint(n))), "If-Match", live).Status
		})
	}
	editors.Wait()
	assert.ElementsMatch(t, []int{204, 412, 412, 412}, statuses)
	annotated := s.call(http.MethodGet, "1/annotations", "").Header.Get("ETag")
	cleared := s.call(http.MethodPut, "1/annotations", "[]", "If-Match", annotated)
	assert.Equal(t, s.call(http.MethodGet, "1", "").Header.Get("ETag"), cleared.Header.Get("ETag"))
	status, _ = write(story(1, 6), live)
	assert.Equal(t, http.StatusOK, status, "annotations do not stand in the way of an edit")
}

func TestAnUndatedStoryKeepsTheDateOfItsFirstPublication(t *testing.T) {
	s := start(t, testbed.Env{"OUTPUTS": "pages"})
	undated := func(more string) string { return fmt.Sprintf(`{"uuid":%q,"basePath":"/1",%s}`, id(1), more) }
	s.publish(undated(draft))
	before := time.Now().Truncate(time.Millisecond)
	first := s.Await(s.publish(undated(`"title":"A"`)))
	assert.Equal(t, undated(`"title":"A"`), first.Get("content").Raw)
	assert.WithinRange(t, first.Get("firstPublished").Time(), before, time.Now())
	assert.Equal(t, first.Text("firstPublished"), s.Await(s.publish(undated(`"title":"B"`))).Text("firstPublished"))
	s.Eventually("its page", func() bool {
		return s.r.Get("/api/pages/1").Text("analytics.publishedDate") == first.Text("firstPublished")
	})
	assert.False(t, s.Await(s.publish(story(2, 1))).Get("firstPublished").Exists())
}

func TestAReceiptSaysWhatThePageCouldNotShow(t *testing.T) {
	s := start(t, testbed.Env{"OUTPUTS": "pages"})
	s.publish(story(2, 1))
	embeds := fmt.Sprintf(`"body":"[embed:link:%s] [embed:link:%s] [embed:link:%s]"`, id(2), id(3), id(4))
	problems := s.receipt(story(1, 1, draft, embeds, `"parts":[{"slug":"../up"}]`)+story(3, 1), "problems")
	assert.Regexp(t, `^\["parts.0 is left out[^,]*,[^,]*,[^,]*","`+string(id(4))+` is embedded, but has not been published"\]$`, problems)
	assert.Empty(t, s.receipt(story(1, 1), "problems"))
}

func TestAnExportPublishedElsewhereGivesTheSameStore(t *testing.T) {
	s := start(t, nil)
	s.publish(stories(10) + story(1, 1) + story(1, 1, draft) + story(1, 3, `"publishAt":"2099-01-01T00:00:00Z"`) + story(2, 1, draft))
	s.publish("{\n  \"basePath\": \"/undated\", \"title\": \"é \\u00e9\", \"n\": 1.50\n}")
	s.call(http.MethodPut, "2/annotations", string(testbed.Annotations("Tides")))
	s.call(http.MethodPut, "10/annotations", string(testbed.Annotations("Ferries")))
	s.delete("11")
	export := func(s site) string { return string(s.r.Admin(http.MethodGet, "/admin/content?format=jsonl", "").Body) }
	list := func(s site, query string) (listed []string) {
		for next := "/admin/content?" + query; next != ""; {
			page := s.r.Admin(http.MethodGet, next, "")
			for _, document := range page.Get("documents").Array() {
				listed = append(listed, document.Get("[path,state,waiting.#.state]").Raw)
			}
			next = page.Text("next")
		}
		return listed
	}
	assert.Len(t, list(s, "limit=43"), 602)
	assert.ElementsMatch(t, []string{`["/1","draft",["scheduled"]]`, `["/2","draft"]`}, list(s, "limit=1&edition=draft"))
	assert.Equal(t, 604, strings.Count(export(s), "\n"))
	assert.Contains(t, export(s), `"title":"é \u00e9","n":1.50`)

	other := site{Bed: testbed.New(t)}
	other.r = other.Start(testbed.Env{"CONTENT_STORE": "builtin"})
	other.publish(export(s))
	assert.Equal(t, export(s), export(other))
	assert.Equal(t, list(s, ""), list(other, ""))
	other.AwaitLast(id(10), "metadata.0.thing.prefLabel", "Ferries")
}

func TestPreviewsDraftFrontsAndSnapshotsHaveTheStoresDrafts(t *testing.T) {
	t.Parallel()
	s, index := site{Bed: testbed.New(t)}, search.New()
	s.r = s.Start(testbed.Env{"CONTENT_STORE": "builtin", "OUTPUTS": "pages,fronts,snapshots"},
		snapshots.New(), pages.New(), index, fronts.New(index))
	preview := func(path string) testbed.Response { return s.r.Admin(http.MethodGet, "/preview/pages"+path, "") }
	s.publish(story(1, 1, `"title":"Parent"`) + story(1, 2, draft, `"title":"Unseen"`) + story(3, 1, publishIn(time.Hour)))
	s.publish(story(2, 1, draft, `"accessLevel":"premium"`, fmt.Sprintf(`"dependencies":{"parent":[%q]}`, id(1)),
		`"parts":[{"slug":"a","body":"First"},{"slug":"b","body":"Second"},{"slug":"b","title":"<i>"}]`))
	s.publish(story(2, 2, publishIn(time.Hour)))

	page := preview("/2/b")
	assert.Equal(t, "private, no-store", page.Header.Get("Cache-Control"))
	for _, text := range []string{"Second", `href="/preview/pages/2/a"`, `href="/pages/1">Parent`, "noindex", "paid for", "parts.2"} {
		assert.Contains(t, string(page.Body), text)
	}
	assert.Contains(t, string(preview("/2?edition=scheduled").Body), testbed.Title(2))
	assert.Contains(t, string(preview("/3").Body), "Scheduled for")
	assert.Contains(t, string(preview("/content/"+string(id(1))).Body), "Unseen")
	assert.Equal(t, []int{404, 404, 401}, []int{preview("/2/c").Status, preview("/9").Status, s.r.Get("/preview/pages/2").Status})

	s.r.Admin(http.MethodPut, "/admin/fronts/collections/top", `{"live":[{"id":"/1"},{"id":"/3"}]}`)
	s.r.Admin(http.MethodPut, "/admin/fronts/config", `{"fronts":{"home":{"collections":["top"]}},"collections":{"top":{}}}`)
	links := func(route string) string {
		return s.r.Admin(http.MethodGet, route, "").Text("collections.0.curated.#.header.url")
	}
	s.Eventually("the draft front", func() bool { return links("/preview/api/fronts/home") == `["/pages/1","/preview/pages/3"]` })
	s.Eventually("the live front", func() bool { return links("/api/fronts/home") == `["/pages/1"]` })
	s.Eventually("a snapshot with the draft", func() bool {
		return s.r.Admin(http.MethodGet, "/admin/snapshots/1", "").Text("snapshots.0.info.summary.preview.title") == "Unseen"
	})

	s.delete("3")
	s.Eventually("the draft front to lose a draft", func() bool { return links("/preview/api/fronts/home") == `["/pages/1"]` })
	s.publish(story(4, 1, draft, `"basePath":"/3"`))
	s.Eventually("it to gain one", func() bool { return links("/preview/api/fronts/home") == `["/pages/1","/preview/pages/3"]` })

	s.delete("1?edition=draft")
	assert.Equal(t, "/pages/1", preview("/1").Header.Get("Location"))
	assert.NotEmpty(t, page.Header.Get("Content-Security-Policy"))
}
