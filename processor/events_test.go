package processor_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"post-publication-combiner/model"
	"post-publication-combiner/test/newsroom"
	"post-publication-combiner/test/testbed"
)

func TestEachKindOfEventBecomesOneWholeMessage(t *testing.T) {
	bed, r := start(t, nil)
	content := article(1, 1, `"n":12345678901234567890`)
	published := bed.Await(bed.Publish(content))
	assert.Equal(t, string(content), published.Get("content").Raw)
	assert.Equal(t, "null", published.Get("metadata").Raw)
	assert.Equal(t, string(id(1)), string(published.Record.Key))
	assert.Equal(t, model.CombinedMessageType, published.Headers.Get(model.HeaderMessageType))

	annotated := bed.Await(bed.Annotate(id(1), "Trade"))
	assert.JSONEq(t, `["Trade","","Edition 1","annotations"]`,
		annotated.Get("[metadata.0.thing.prefLabel,contentUri,content.title,trigger.kind]").Raw)
	assert.False(t, annotated.Get("internalContent.annotations").Exists())

	deleted := bed.Await(bed.Delete(id(1), 2))
	assert.JSONEq(t, `[true,null,null,null,[],{},"`+testbed.Stamp(2)+`"]`,
		deleted.Get("[deleted,content,internalContent,metadata,recipes,dependencies,lastModified]").Raw)
	assert.IsIncreasing(t, []int64{published.Get("version").Int(), annotated.Get("version").Int(), deleted.Get("version").Int()})

	r.Idle()
	assert.Equal(t, 3, strings.Count(r.Log(), "Sent the combined message"))
	for line := range strings.Lines(r.Log()) {
		assert.Len(t, gjson.Get(line, "[time,level,msg,service_name]").Array(), 4, line)
	}
}

func TestACollectionStandsInForAMissingDocument(t *testing.T) {
	bed, _ := start(t, testbed.Env{"WHITELISTED_CONTENT_TYPES": "ContentCollection"})
	bed.Collections.Put(id(1), []byte(`{"items":[]}`))
	m := bed.Await(bed.Annotate(id(1), "Ignored"))
	assert.JSONEq(t, `[{"items":[],"type":"ContentCollection"},null,null]`, m.Get("[content,internalContent,metadata]").Raw)
}

func TestABareRecordKeepsItsHeadersAndIsGivenATransactionID(t *testing.T) {
	bed, _ := start(t, nil)
	bed.Saved(article(1, 1))
	require.NoError(t, bed.Produce(t.Context(),
		&kgo.Record{Topic: bed.ContentTopic, Value: fmt.Appendf(nil, `{"payload":{"uuid":%q}}`, id(1)), Headers: []kgo.RecordHeader{
			{Key: "message-type", Value: []byte("concept-annotation")},
			{Key: "origin-system-id", Value: []byte(newsroom.AnnotationsOrigin)},
			{Key: "Trace", Value: []byte("a\nb")},
		}}))
	m := bed.AwaitLast(id(1), "trigger.kind", "annotations")
	assert.Regexp(t, `^tid_\w+$`, m.Headers.Get(model.HeaderRequestID))
	assert.Contains(t, string(m.Record.Value), "Origin-System-Id: "+newsroom.AnnotationsOrigin+"\r\nTrace: a b\r\n")
}

const invalidVideo = `"type":"Video","duration":"long"`

func videoSchema(t *testing.T) testbed.Env {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "backend"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "backend", "Video.json"), []byte(`{"properties":{"duration":{"type":"integer"}}}`),
		0o600))
	return testbed.Env{"SCHEMAS_DIR": dir}
}

func TestWhatIsFilteredIsCountedAndExplained(t *testing.T) {
	bed, r := start(t, videoSchema(t))
	bed.Publish(article(1, 1, `"type":"Image"`))
	bed.Publish(article(2, 1, testbed.Restricted))
	foreign := bed.AnnotationsEvent(id(3))
	foreign.Value = bytes.Replace(foreign.Value, []byte("systems/pac"), []byte("systems/other"), 1)
	bed.Send(foreign, bed.AnnotationsEvent(id(4)))
	bed.Publish(article(5, 1, invalidVideo))
	r.Idle()

	assert.Empty(t, bed.AllRecords(bed.CombinedTopic))
	metrics := string(r.Get("/metrics").Body)
	for i, want := range [][2]string{{"type", `"Image"`}, {"policy", "legal hold"}, {"origin", "systems/other"},
		{"nothing", "neither content"}, {"schema", "/duration"}} {
		assert.Regexp(t, `combiner_outcomes_total\{outcome="skipped",reason="`+want[0]+`",trigger="\w+"\} 1\n`, metrics)
		assert.Contains(t, explain(r, i+1).Text("events.0.reason"), want[1])
	}
}

func TestAnUnreadableRecordIsKeptWholeAndCanBeReplayed(t *testing.T) {
	bed, r := start(t, nil)
	huge := bed.Unsaved(article(1, 1, `"body":"`+strings.Repeat("x", model.MaxRecordBytes)+`"`))
	bed.Send(huge)
	r.Idle()
	bed.Send(newsroom.Event{Topic: bed.AnnotationsTopic, Value: []byte("{oops")})
	r.Idle()
	letters := bed.AllRecords(bed.DeadLetterTopic())
	require.Len(t, letters, 2)
	assert.True(t, bytes.Equal(huge.Value, letters[0].Value))
	listed := r.Admin(http.MethodGet, "/admin/dead-letters", "")
	assert.Equal(t, "{oops", listed.Text("deadLetters.0.preview"))
	assert.Contains(t, listed.Text("deadLetters.0.source"), bed.AnnotationsTopic)
	assert.Contains(t, listed.Text("deadLetters.1.reason"), "the limit is 16 MiB")

	// A letter that an earlier release could not read, and this one can.
	readable := bed.Saved(article(2, 1))
	require.NoError(t,
		bed.Produce(t.Context(), &kgo.Record{Topic: bed.DeadLetterTopic(), Value: readable.Value, Headers: letters[0].Headers}))
	replayed := r.Admin(http.MethodPost, "/admin/dead-letters/replay", `{"deadLetters":[{"offset":2},{"offset":1},{"offset":9}]}`)
	assert.False(t, replayed.Get("results.0.error").Exists())
	assert.Contains(t, replayed.Text("results.1.error"), "cannot be read")
	assert.Contains(t, replayed.Text("results.2.error"), "no such dead letter")
	assert.Equal(t, title(1), bed.Await(readable.TransactionID).Text("content.title"))
}

func TestTheExamplePolicyWorksInARealAgent(t *testing.T) {
	t.Parallel()
	address := fmt.Sprint("127.0.0.1:", testbed.FreePort(t))
	agent := exec.CommandContext(t.Context(), testbed.Tool(t, "opa"), "run", "--server", "--skip-version-check", "--addr", address,
		filepath.Join(testbed.Root(), "policy"))
	require.NoError(t, agent.Start())
	t.Cleanup(func() { _ = agent.Wait() })
	bed := testbed.New(t)
	bed.UsePolicyAt("http://" + address)
	r := bed.Start(nil)

	bed.Await(bed.Publish(article(1, 1)))
	bed.Publish(article(1, 2, testbed.Restricted))
	bed.AwaitLast(id(1), "trigger.kind", "withdrawn")
	assert.Contains(t, explain(r, 1).Text("events.0.reason"), "the document is on legal hold")
	null := bed.Remove(id(2), "")
	null.Value = fmt.Appendf(nil, `{"contentUri":%q,"payload":null}`, id(2))
	bed.Send(null)
	bed.AwaitLast(id(2), "deleted", "true")
}
