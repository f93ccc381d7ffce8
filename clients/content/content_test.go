package content_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"post-publication-combiner/model"
	"post-publication-combiner/model/submission"
	"post-publication-combiner/outputs/pages"
	"post-publication-combiner/test/testbed"
)

var id = testbed.ID

// site is a service that is its own content store.
type site struct {
	*testbed.Bed
	r *testbed.Replica
}

func start(t *testing.T, env testbed.Env) site {
	t.Parallel()
	bed := testbed.New(t)
	bed.Env["CONTENT_STORE"] = "builtin"
	return site{bed, bed.Start(env, pages.New())}
}

// story is a revision of document n, at the path /n.
func story(n, revision int, members ...string) string {
	return string(testbed.Article(n, revision, append([]string{fmt.Sprintf(`"basePath":"/%d"`, n)}, members...)...))
}

// stories are more than one transaction stages.
func stories(from int) (lines string) {
	for n := range 600 {
		lines += story(from+n, 1) + "\n"
	}
	return lines
}

func (s site) post(body string, headers ...string) testbed.Response {
	return s.r.Admin(http.MethodPost, "/admin/content", body, headers...)
}

// publish returns the transaction id.
func (s site) publish(body string) string {
	s.T.Helper()
	answer := s.post(body)
	require.Equal(s.T, http.StatusOK, answer.Status, string(answer.Body))
	return answer.Header.Get(model.HeaderRequestID)
}

func (s site) call(method, name, body string, headers ...string) testbed.Response {
	return s.r.Admin(method, "/admin/content/"+name, body, headers...)
}

func (s site) rows(table string) int64 { return s.Exec(`UPDATE ` + table + ` SET request = request`) }

func (s site) awaitPage(path string, status int) {
	s.T.Helper()
	s.Eventually(fmt.Sprint(path, " to answer ", status), func() bool { return s.r.Get("/pages"+path).Status == status })
}

func TestTheLastWriteWinsWhateverItsClockSays(t *testing.T) {
	s := start(t, nil)
	s.Await(s.publish(story(1, 9)))
	sent := "{\n  " + story(1, 2, `"type":"Podcast","n":1.50`)[1:]
	message := s.Await(s.publish(sent))
	assert.Equal(t, sent, message.Get("content").Raw)
	assert.Equal(t, "content", message.Text("trigger.kind"))
	assert.Equal(t, sent, string(s.call(http.MethodGet, "1", "").Body))

	repeat := s.Await(s.publish(sent))
	assert.Greater(t, repeat.Get("version").Int(), message.Get("version").Int())
	s.Await(s.publish(story(2, 1, fmt.Sprintf(`"dependencies":[%q]`, id(3)))))
	s.r.Idle()
	assert.Empty(t, s.r.Admin(http.MethodGet, "/admin/status", "").Get("pending").Array(), "nothing calls for a recheck")
	assert.EqualValues(t, 2, s.rows("content_bodies"))
	assert.NotContains(t, string(s.r.Get("/__health").Body), "document-store")
}

func TestARefusedRequestLeavesNothing(t *testing.T) {
	schemas := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(schemas, "backend"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(schemas, "backend", "guide.json"), []byte(`{"required":["details"]}`), 0o600))
	s := start(t, testbed.Env{"SCHEMAS_DIR": schemas})
	s.publish(story(1, 1))
	for last, want := range map[string]string{
		story(2, 1, `"basePath":"/1/"`):                "409 .*601.* held by " + string(id(1)),
		story(2, 1, `"basePath":"/100"`):               "409 .*601.* held by " + string(id(100)),
		`{"schema_name":"guide","base_path":"/tides"}`: "422 .*601.*details",
		`{"title":"Who?"}`:                             "400 .*601.*Who.*uuid is missing",
		story(2, 1, `"basePath":"/\u0000"`):            "400 .*601.*basePath",
		`{"uuid":"7"}`:                                 "400 .*601.*not a UUID",
		`{"details":{"body":"cut`:                      "400 .*601.*/details/body",
		story(2, 1, `"a":"`+strings.Repeat("a", submission.MaxDocumentBytes)+`"`): "413 .*601.*15 MiB",
	} {
		answer := s.post(stories(100) + last)
		assert.Regexp(t, want, fmt.Sprint(answer.Status, " ", answer.Text("message")))
	}
	s.r.Idle()
	assert.Equal(t, []int64{1, 1, 0, 0},
		[]int64{s.rows("content"), s.rows("content_bodies"), s.rows("content_changes"), s.rows("content_requests")})
}

func TestARequestShowsOnlyOnceItHasEnded(t *testing.T) {
	s := start(t, nil)
	body, sending := io.Pipe()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.r.URL+"/admin/content", body)
	require.NoError(t, err)
	request.Header.Set("X-Api-Key", testbed.Key)
	var posting sync.WaitGroup
	posting.Go(func() {
		if answer, err := http.DefaultClient.Do(request); assert.NoError(t, err) {
			assert.Equal(t, http.StatusOK, answer.StatusCode)
			answer.Body.Close()
		}
	})
	fmt.Fprint(sending, stories(1))
	s.Eventually("staging", func() bool { return s.rows("content_requests") == 1 })
	assert.Equal(t, http.StatusNotFound, s.call(http.MethodGet, string(id(1)), "").Status)
	s.Await(s.publish(story(1, 2)))

	fmt.Fprint(sending, story(2, 3))
	sending.Close()
	posting.Wait()
	s.AwaitLast(id(1), "content.title", testbed.Title(1))
	s.r.Idle()
	assert.Len(t, s.AllRecords(s.CombinedTopic), 602)
	s.AwaitLast(id(2), "content.title", testbed.Title(3))
	assert.EqualValues(t, 600, s.rows("content_bodies"))
}

func TestARequestThatDiedWithItsReplicaIsSwept(t *testing.T) {
	s := start(t, nil)
	require.NoError(t, s.r.Stop())
	s.Exec(`INSERT INTO content_requests VALUES ('dead', 1)`)
	s.Exec(`INSERT INTO content_changes (request, ordinal, uuid) VALUES ('dead', 700, 'a')`)
	s.Exec(`INSERT INTO content_bodies VALUES ('dead', 700, 'a', 'text')`)
	s.Start(nil)
	s.Eventually("the sweep", func() bool { return s.rows("content_requests") == 0 })
	assert.Zero(t, s.rows("content_bodies"))
}

func TestOfRivalsForAPathOrAnETagOneWins(t *testing.T) {
	s := start(t, nil)
	etag := s.post(story(1, 1), "If-None-Match", "*").Header.Get("ETag")
	assert.Equal(t, etag, s.call(http.MethodGet, "1", "").Header.Get("ETag"))
	var mu sync.Mutex
	var rivals sync.WaitGroup
	statuses := map[int]int{}
	for n := range 8 {
		rivals.Go(func() {
			edit, claim := s.post(story(1, 2+n), "If-Match", etag), s.post(story(10+n, 1, `"basePath":"/wanted"`))
			mu.Lock()
			defer mu.Unlock()
			statuses[edit.Status]++
			statuses[claim.Status]++
		})
	}
	rivals.Wait()
	assert.Equal(t, map[int]int{http.StatusOK: 2, http.StatusPreconditionFailed: 7, http.StatusConflict: 7}, statuses)
	assert.Equal(t, http.StatusPreconditionFailed, s.post(story(1, 1), "If-None-Match", "*").Status)
	assert.Equal(t, http.StatusPreconditionFailed, s.call(http.MethodDelete, "1", "", "If-Match", etag).Status)
	assert.Equal(t, http.StatusBadRequest, s.post(story(1, 1)+story(2, 1), "If-Match", "*").Status)

	s.publish(story(2, 1))
	s.publish(story(1, 1, `"basePath":"/2"`) + story(2, 1, `"basePath":"/1"`))
	assert.Equal(t, string(id(2)), s.call(http.MethodGet, "1", "").Text("uuid"))
}

func TestAnnotationsOutliveAnEditAndNotADelete(t *testing.T) {
	s := start(t, nil)
	assert.Equal(t, http.StatusNotFound, s.call(http.MethodPut, string(id(1))+"/annotations", "[]").Status)
	s.Await(s.publish(story(1, 1)))
	assert.Equal(t, http.StatusBadRequest, s.call(http.MethodPut, "1/annotations", `["Tides"]`).Status)
	require.Equal(t, http.StatusNoContent,
		s.call(http.MethodPut, "1/annotations", string(testbed.Annotations("Tides")), model.HeaderRequestID, "tid_topics").Status)
	assert.Equal(t, `["annotations","Tides"]`, s.Await("tid_topics").Text("[trigger.kind,metadata.0.thing.prefLabel]"))
	assert.Equal(t, "Tides", s.Await(s.publish(story(1, 2))).Text("metadata.0.thing.prefLabel"))

	require.Equal(t, http.StatusNoContent, s.call(http.MethodDelete, "1", "", model.HeaderRequestID, "tid_delete").Status)
	assert.Equal(t, `[true,"content"]`, s.Await("tid_delete").Text("[deleted,trigger.kind]"))
	assert.Equal(t, `[false,null]`, s.Await(s.publish(story(1, 1))).Text("[deleted,metadata]"))
}

func TestADeleteWaitsForNoTopicAndLeavesNoText(t *testing.T) {
	s := start(t, testbed.Env{"OUTPUTS": "pages"})
	if s.Embedded == nil {
		t.Skip("needs the embedded broker")
	}
	const secret = "an unwise remark"
	s.publish(story(1, 1, `"unshown":"`+secret+`"`) + story(2, 1, fmt.Sprintf(`"dependencies":[{"uuid":%q,"fields":["title"]}]`, id(1))))
	s.r.Idle()
	fault := s.Embedded.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.NotEnoughReplicas, Count: -1})
	waiting := s.publish(story(3, 1))
	assert.Equal(t, "waiting", s.r.Admin(http.MethodGet, "/admin/documents/3", "").Text("state"))
	require.Equal(t, http.StatusNoContent, s.call(http.MethodDelete, "1", "").Status)
	s.awaitPage("/1", http.StatusGone)
	fault.Remove()
	s.Await(waiting)
	s.AwaitLast(id(2), "dependencies.default.0.status", "missing")
	assert.Equal(t, http.StatusNoContent, s.call(http.MethodDelete, string(id(1)), "").Status)
	assert.Equal(t, http.StatusNotFound, s.call(http.MethodDelete, string(id(9)), "").Status)

	s.Eventually("the text to leave the files", func() bool {
		paths, _ := filepath.Glob(filepath.Join(s.Env["DATA_DIR"], "combiner.db*"))
		for _, path := range paths {
			if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(secret)) {
				time.Sleep(250 * time.Millisecond)
				return false
			}
		}
		return true
	})
}

func TestARestoredDatabaseRegainsLaterWritesAndDeletes(t *testing.T) {
	s := start(t, testbed.Env{"OUTPUTS": "pages"})
	s.publish(story(1, 1) + story(2, 1))
	s.r.Idle()
	backup := s.r.Admin(http.MethodPost, "/admin/backup", "")
	s.publish(story(2, 2) + story(3, 1))
	s.call(http.MethodPut, "2/annotations", string(testbed.Annotations("Tides")))
	s.call(http.MethodDelete, "1", "")
	s.r.Idle()

	restored := s.r.Admin(http.MethodPost, "/admin/restore", string(backup.Body))
	require.Equal(t, http.StatusOK, restored.Status, string(restored.Body))
	s.Eventually("the later writes", func() bool {
		return s.call(http.MethodGet, string(id(1)), "").Status == http.StatusNotFound &&
			s.call(http.MethodGet, "3", "").Status == http.StatusOK
	})
	s.r.Idle()
	s.AwaitLast(id(2), "[content.title,metadata.0.thing.prefLabel]", `["Edition 2","Tides"]`)
	for _, message := range s.Messages(s.CombinedTopic, id(1))[1:] {
		assert.True(t, message.Get("deleted").Bool())
	}
}

func TestMissingTopicsAreCreatedAndAListOfTypesStillHolds(t *testing.T) {
	suffix := "-" + model.NewTransactionID()
	env := testbed.Env{"WHITELISTED_CONTENT_TYPES": "Article"}
	for _, topic := range []string{"CONTENT", "METADATA", "COMBINED", "FORCED_COMBINED"} {
		env["KAFKA_"+topic+"_TOPIC_NAME"] = topic + suffix
	}
	s := start(t, env)
	s.CombinedTopic = "COMBINED" + suffix
	s.publish(story(1, 1, `"type":"Podcast"`) + story(2, 1, `"body":"`+strings.Repeat("long ", 1<<20)+`"`))
	s.r.Idle()
	require.Len(t, s.AllRecords(s.CombinedTopic), 1)
	assert.Equal(t, http.StatusAccepted, s.r.Admin(http.MethodPost, "/admin/reindex", `{"all":true}`).Status)
	s.Eventually("the reindex", func() bool { return len(s.Records("FORCED_COMBINED"+suffix)) == 1 })
}
