package messages_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/outputs/messages"
	"post-publication-combiner/outputs/pages"
	"post-publication-combiner/test/testbed"
)

func TestAReaderMissesNoChangeWhileDocumentsAreWritten(t *testing.T) {
	bed := newBed(t)
	replicas := []*testbed.Replica{start(bed)}
	if bed.Env["DATABASE_URL"] != "" {
		replicas = append(replicas, start(bed))
	}
	const documents, changes = 40, 300
	random, r := rand.New(rand.NewPCG(22, 1)), newReader(t)
	var last string
	for change := 1; change <= changes; change++ {
		n := random.IntN(documents)
		if random.IntN(6) == 0 {
			bed.Delete(testbed.ID(n), change)
		} else {
			last = bed.Publish(testbed.Article(n, change))
		}
		r.read(replicas[change%len(replicas)], fmt.Sprint("limit=", 1+random.IntN(4)))
	}
	bed.Await(last)
	replicas[0].Idle()
	r.readAll(replicas[0], "")
	for n := range documents {
		sent := bed.Messages(bed.CombinedTopic, testbed.ID(n))
		require.NotEmpty(t, sent)
		assert.Equal(t, string(sent[len(sent)-1].Body), r.last[testbed.ID(n)].Raw)
	}
	assert.Len(t, newReader(t).readAll(replicas[0], "limit=7"), documents, "a new reader gets each document once")
}

func TestAPageIsBoundedByItsCountAndItsBytes(t *testing.T) {
	bed := newBed(t)
	service := start(bed)
	for n := range 3 {
		bed.Await(bed.Publish(titled(n, 1, "Large", fmt.Sprintf(`"body":%q`, strings.Repeat("x", 3<<20)))))
	}
	service.Idle()
	assert.Len(t, newReader(t).read(service, "limit=1"), 1)
	r := newReader(t)
	assert.Len(t, r.read(service, "limit=5000"), 2)
	assert.Len(t, r.read(service, ""), 1)
}

func TestATypeTakesItsDocumentsAndTheDeletesOfThoseThatHadIt(t *testing.T) {
	bed := newBed(t)
	service := start(bed)
	publish := func(content []byte) {
		bed.Await(bed.Publish(content))
		service.Idle()
	}
	publish(titled(1, 1, "Video", `"type":"Video"`))
	publish(titled(2, 1, "Article"))
	publish(titled(3, 1, "Was a video", `"type":"Video"`))
	publish(titled(3, 2, "Was a video"))
	videos := newReader(t)
	assert.Equal(t, []string{"Video"}, videos.readAll(service, "type=+VIDEO"))

	bed.Await(bed.Delete(testbed.ID(2), 3))
	bed.Await(bed.Delete(testbed.ID(3), 3))
	service.Idle()
	assert.Equal(t, []string{"deleted"}, videos.readAll(service, "type=video"))
	assert.Contains(t, videos.last, testbed.ID(3))
	assert.Len(t, newReader(t).readAll(service, "type=video,article"), 3)
}

func TestARequestWaitsForAMessageOfItsTypeAndEndsWithTheService(t *testing.T) {
	bed := newBed(t)
	service := start(bed)
	bed.Await(bed.Publish(titled(1, 1, "Earlier", `"type":"Video"`)))
	service.Idle()
	r := newReader(t)
	r.cursor = "now"
	require.Empty(t, r.read(service, "wait=0.05"))

	answered := make(chan testbed.Response)
	go func() { answered <- r.ask(service, "wait=45s&type=Video") }()
	bed.Await(bed.Publish(titled(2, 1, "Article")))
	bed.Publish(titled(3, 1, "Later", `"type":"Video"`))
	answer := <-answered
	assert.Equal(t, `["Later"]`, answer.Text("messages.#.content.title"))

	r.cursor = answer.Text("cursor")
	go func() { answered <- r.ask(service, "wait=45s") }()
	time.Sleep(200 * time.Millisecond)
	require.NoError(t, service.Stop())
	assert.Equal(t, r.cursor, (<-answered).Text("cursor"))
	assert.Empty(t, r.read(start(bed), ""), "the cursor outlives the restart")
}

func TestABadRequestNamesItsCause(t *testing.T) {
	service := start(newBed(t))
	for query, cause := range map[string]string{
		"after=yesterday": "after", "limit=0": "limit", "limit=many": "limit", "wait=soon": "wait", "wait=-1s": "wait",
		"since=now": "since", "after=%zz": "query", "limit=1;after=now": "query",
	} {
		answer := service.Admin(http.MethodGet, messages.Route+"?"+query, "")
		assert.Equal(t, http.StatusBadRequest, answer.Status, query)
		assert.Contains(t, answer.Text("message"), cause)
	}
}

func TestADamagedCursorIsNeverTakenForAnotherPlace(t *testing.T) {
	bed := newBed(t)
	service, r := start(bed), newReader(t)
	bed.Await(bed.Publish(testbed.Article(1, 1)))
	service.Idle()
	r.readAll(service, "")
	for whole := r.cursor; len(r.cursor) > 1; {
		r.cursor = r.cursor[:len(r.cursor)-1]
		assert.Contains(t, []int{http.StatusGone, http.StatusBadRequest}, r.ask(service, "").Status, "%s of %s", r.cursor, whole)
	}
}

func TestAFeedThatLacksDocumentsSaysSoUntilAReindex(t *testing.T) {
	bed := newBed(t)
	bed.Env["AUDIT_RATE"] = "0"
	isIncomplete := func(service *testbed.Replica) bool { return newReader(t).ask(service, "").Get("incomplete").Bool() }
	service := start(bed)
	bed.Await(bed.Publish(titled(1, 1, "Kept")))
	bed.Await(bed.Publish(titled(2, 1, "Missed")))
	service.Idle()
	bed.Eventually("the feed to be complete", func() bool { return !isIncomplete(service) })
	require.NoError(t, service.Stop())

	// The feed is off for a while, and misses a message that the topic no longer offers.
	require.NoError(t, bed.Start(testbed.Env{"OUTPUTS": ""}).Stop())
	bed.Exec(`DELETE FROM messages WHERE uuid = '` + string(testbed.ID(2)) + `'`)
	service = start(bed)
	service.Idle()
	r := newReader(t)
	assert.Equal(t, []string{"Kept"}, r.readAll(service, ""))
	assert.True(t, isIncomplete(service))
	assert.Contains(t, service.Admin(http.MethodGet, "/admin/status", "").Text("outputs.0.lastError"), "reindex --all")

	require.Less(t, service.Admin(http.MethodPost, "/admin/reindex", `{"all":true}`).Status, http.StatusMultipleChoices)
	bed.Eventually("the feed to be complete again", func() bool { return !isIncomplete(service) })
	assert.Contains(t, r.readAll(service, ""), "Missed")
}

func TestACursorFromBeforeARestoreIsGone(t *testing.T) {
	bed := newBed(t)
	service, r := start(bed), newReader(t)
	bed.Await(bed.Publish(titled(1, 1, "Before")))
	service.Idle()
	backup := service.Admin(http.MethodPost, "/admin/backup", "")
	bed.Await(bed.Publish(titled(2, 1, "After")))
	service.Idle()
	r.readAll(service, "")

	require.Equal(t, http.StatusOK, service.Admin(http.MethodPost, "/admin/restore", string(backup.Body)).Status)
	bed.Eventually("the lost message", func() bool { return newReader(t).ask(service, "").Get("messages.#").Int() == 2 })
	bed.Eventually("the refusal", func() bool { return r.ask(service, "").Status == http.StatusGone })
}

func TestOneDocumentIsFoundByAnyNameWithAnETag(t *testing.T) {
	bed := newBed(t)
	service := start(bed)
	sent := bed.Await(bed.Publish(testbed.Article(1, 1, `"basePath":"/news/tides"`)))
	service.Idle()
	answer := service.Admin(http.MethodGet, messages.Route+"/news/tides", "")
	assert.Equal(t, string(sent.Body), string(answer.Body))
	again := func() int {
		path := messages.Route + "/" + string(testbed.ID(1))
		return service.Admin(http.MethodGet, path, "", "If-None-Match", answer.Header.Get("ETag")).Status
	}
	assert.Equal(t, http.StatusNotModified, again())
	bed.Await(bed.Publish(testbed.Article(1, 2)))
	service.Idle()
	assert.Equal(t, http.StatusOK, again())
	assert.Equal(t, http.StatusNotFound, service.Admin(http.MethodGet, messages.Route+"/"+string(testbed.ID(2)), "").Status)
}

func TestAFeedThatIsSwitchedOnLateHasWholeMessages(t *testing.T) {
	bed := newBed(t)
	before := bed.Start(testbed.Env{"OUTPUTS": "pages"}, pages.New())
	bed.Await(bed.Publish(testbed.Article(1, 1)))
	sent := bed.Await(bed.Publish(testbed.Article(1, 2)))
	require.True(t, sent.Get("internalContent").IsObject())
	before.Idle()
	require.NoError(t, before.Stop())

	service, r := start(bed), newReader(t)
	service.Idle()
	r.readAll(service, "")
	assert.Equal(t, string(sent.Body), r.last[testbed.ID(1)].Raw)
}

func TestEachKeyKeepsToItsScope(t *testing.T) {
	bed := newBed(t)
	bed.Env["API_KEYS"] += ",app:c:consume, cms:p:PUBLISH"
	bed.Env["FORCE_REQUIRES_KEY"] = "true"
	service := start(bed)
	for _, c := range []struct {
		key, method, path string
		refused           bool
	}{
		{"c", http.MethodGet, "/admin/messages", false},
		{"c", http.MethodGet, "/admin/messages/a/b", false},
		{"c", http.MethodGet, "/admin/messages-and-more", true},
		{"c", http.MethodGet, "/admin/status", true},
		{"c", http.MethodGet, "/admin/content/a", true},
		{"c", http.MethodGet, "/console", true},
		{"c", http.MethodPost, "/" + string(testbed.ID(1)), true},
		{"p", http.MethodPost, "/admin/content", false},
		{"p", http.MethodPut, "/admin/fronts/config", false},
		{"p", http.MethodGet, "/admin/recipes/curation", false},
		{"p", http.MethodGet, "/preview/fronts/home", false},
		{"p", http.MethodPost, "/admin/recipes/index", true},
		{"p", http.MethodGet, "/admin/messages", true},
		{"p", http.MethodPost, "/admin/restore", true},
		{"p", http.MethodPut, takedownOf(1), true},
	} {
		status := service.Do(c.method, c.path, "", "X-Api-Key", c.key).Status
		assert.Equal(t, c.refused, status == http.StatusForbidden, "%s %s with %s: %d", c.method, c.path, c.key, status)
	}
}
