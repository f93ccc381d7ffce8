package console_test

import (
	"html"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"post-publication-combiner/test/testbed"
)

// browser reads the console's pages as text, and follows redirects.
type browser struct{ *testbed.Replica }

func startAlone(t *testing.T) (*testbed.Bed, browser) {
	t.Parallel()
	bed := testbed.NewOn(t, nil, "")
	return bed, browser{bed.Start(nil)}
}

func (b browser) visit(method, path string) (status int, text string) {
	answer := b.Admin(method, path, "", "Accept", "text/html")
	if answer.Status == http.StatusSeeOther {
		return b.visit(http.MethodGet, answer.Header.Get("Location"))
	}
	return answer.Status, html.UnescapeString(string(answer.Body))
}

func (b browser) text(path string) string {
	_, text := b.visit(http.MethodGet, path)
	return text
}

func (b browser) lookUp(query string) string {
	return b.text("/console/find?q=" + url.QueryEscape(query))
}

func TestADeadLetterIsFoundByAnyNameOfItsStory(t *testing.T) {
	bed, b := startAlone(t)
	broken := `{"payload":{"basePath":"/news/caf\u00e9","webUrl":"https://www.example.com/a/b","tags":[{"basePath":"/a-tag"}],` +
		`"body":"cut sho`
	require.NoError(t, bed.Produce(t.Context(), &kgo.Record{Topic: bed.ContentTopic, Value: []byte(broken)}))
	b.Idle()
	for _, name := range []string{"/news/café", "news/caf%C3%A9/", "https://site.example/pages/news/café?utm_source=x",
		"www.example.com/a/b"} {
		assert.Contains(t, b.lookUp(name), "could not be read", name)
		assert.Contains(t, b.text("/console/failures?q="+url.QueryEscape(name)), "cut sho", name)
	}
	assert.Contains(t, b.lookUp("/a-tag"), "Nothing found")
}

func TestAReplayedLetterIsMarkedAndNoLongerCountsAsUncombined(t *testing.T) {
	bed, b := startAlone(t)
	event := bed.Saved(testbed.Article(1, 1))
	letter := &kgo.Record{Topic: bed.DeadLetterTopic(), Value: event.Value, Headers: []kgo.RecordHeader{
		{Key: "Dead-Letter-Topic", Value: []byte(bed.ContentTopic)},
		{Key: "Dead-Letter-Reason", Value: []byte("an earlier release could not read it")},
	}}
	b.Idle()
	require.NoError(t, bed.Produce(t.Context(), letter))
	page := "/console/documents/" + string(testbed.ID(1))
	require.Contains(t, b.text(page), "have not been combined")

	_, failures := b.visit(http.MethodPost, "/console/actions/replay?partition=0&offset=0")
	assert.Contains(t, failures, `badge good">replayed`)
	b.Idle()
	assert.NotContains(t, b.text(page), "have not been combined")
}

func TestALookUpSaysWhereKafkaCouldNotBeSearched(t *testing.T) {
	bed, b := startAlone(t)
	b.Idle()
	bed.Embedded.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Err: kerr.KafkaStorageError, Count: -1})
	assert.Contains(t, b.lookUp("/news/waiting"), "Kafka could not be searched")
	document := b.lookUp(string(testbed.ID(1)))
	assert.Contains(t, document, "could not be searched")
	assert.NotContains(t, document, "never received")
}

func TestAnUndoDuringAnOutageSaysWhatHoldsItUp(t *testing.T) {
	bed, b := startAlone(t)
	id := string(testbed.ID(1))
	bed.Await(bed.Publish(testbed.Article(1, 1)))
	b.visit(http.MethodPost, "/console/actions/take-down?scope=document&uuid="+id)
	b.Idle()
	bed.Embedded.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: bed.CombinedTopic, Err: kerr.NotEnoughReplicas, Count: -1})
	b.visit(http.MethodPost, "/console/actions/restore?scope=document&uuid="+id)
	bed.Eventually("the cause at the top", func() bool {
		top, _, _ := strings.Cut(b.text("/console/documents/"+id), "<h2>")
		return strings.Contains(top, "Not Enough Replicas") && strings.Contains(top, "The takedown is undone, but")
	})
}

func TestABrowserIsToldInWordsOfRefusalsAndOfPassesThatFindNothing(t *testing.T) {
	bed, b := startAlone(t)
	for path, want := range map[string]string{"/console/nowhere": "There is no such page",
		"/console/failures?before=x": "That was refused"} {
		assert.Contains(t, b.text(path), "<h1>"+want+"</h1>")
	}
	anonymous := string(b.Get("/console", "Accept", "text/html").Body)
	assert.Contains(t, anonymous, "This page needs a key")
	assert.NotContains(t, anonymous, bed.Group)
	assert.NotEmpty(t, b.Admin(http.MethodGet, "/console/nowhere", "").Text("message"), "a program still gets JSON")

	bed.Await(bed.Publish(testbed.Article(1, 1)))
	b.visit(http.MethodPost, "/console/actions/reindex?all&type=Podcast")
	b.Idle()
	page := b.text("/console/reindex")
	assert.Contains(t, page, "found no document to send")
	assert.Contains(t, page, "left out 1 document")
}
