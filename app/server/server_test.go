package server_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/test/testbed"
)

func TestOperatorsRoutesNeedTheRightKey(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	r := bed.Start(nil)
	const change = "/admin/pending/retry"
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte("anyone:"+testbed.Key))
	for _, c := range []struct {
		method, path string
		headers      []string
		want         int
	}{
		{http.MethodGet, "/admin/pending", nil, http.StatusUnauthorized},
		{http.MethodGet, "/admin/no-such-route", nil, http.StatusUnauthorized},
		{http.MethodGet, "/admin/pprof/heap", nil, http.StatusUnauthorized},
		{http.MethodGet, "/admin/pending", []string{"X-Api-Key", "writer"}, http.StatusUnauthorized},
		{http.MethodGet, "/admin/pending", []string{"X-Api-Key", testbed.ReadKey}, http.StatusOK},
		{http.MethodGet, "/admin/pprof/heap", []string{"X-Api-Key", testbed.ReadKey}, http.StatusOK},
		{http.MethodPost, change, []string{"X-Api-Key", testbed.ReadKey}, http.StatusForbidden},
		{http.MethodPost, change, []string{"Authorization", basic}, http.StatusOK},
		{http.MethodPost, change, []string{"Authorization", basic, "Origin", "https://elsewhere.example"}, http.StatusForbidden},
		{http.MethodPost, change, []string{"Authorization", basic, "Sec-Fetch-Site", "cross-site"}, http.StatusForbidden},
	} {
		assert.Equal(t, c.want, r.Do(c.method, c.path, "", c.headers...).Status, c)
	}
	require.NoError(t, r.Stop())
	assert.Contains(t, r.Log(), `"key_name":"writer","method":"POST","path":"`+change+`","status":200`)
	assert.NotContains(t, r.Log(), testbed.Key)

	closed := bed.Start(testbed.Env{"API_KEYS": "", "FORCE_REQUIRES_KEY": "true"})
	assert.Equal(t, http.StatusUnauthorized, closed.Get("/admin/pending", "X-Api-Key", "").Status)
	assert.Equal(t, http.StatusUnauthorized, closed.Do(http.MethodPost, "/"+string(testbed.ID(1)), "").Status)
}

func TestForceAnswersWithWhatHappened(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	bed.UsePolicy()
	r := bed.Start(nil)
	bed.Saved(testbed.Article(1, 1))
	bed.Saved(testbed.Article(2, 1, `"type":"Image"`))
	bed.Saved(testbed.Article(3, 1, testbed.Restricted))
	bed.Await(bed.Delete(testbed.ID(4), 1))
	bed.Store.SetFault(testbed.Failing(http.StatusBadGateway, testbed.ID(6)))
	for i, want := range []int{200, 422, 422, 404, 404, 500} {
		answer := r.Do(http.MethodPost, "/"+strings.ToUpper(string(testbed.ID(i+1))), "", "X-Request-Id", fmt.Sprint("tid_", i+1))
		assert.Equal(t, want, answer.Status, "%d: %s", i+1, answer.Body)
	}
	assert.Equal(t, http.StatusBadRequest, r.Do(http.MethodPost, "/nope", "").Status)
	require.Len(t, bed.AllRecords(bed.ForcedTopic), 1)
	assert.Equal(t, "forced-combined-msg", bed.AwaitOn(bed.ForcedTopic, "tid_1").Headers.Get("Origin-System-Id"))
	bed.Eventually("a search of the topics, which are new", func() bool {
		return r.Admin(http.MethodGet, "/admin/documents/"+string(testbed.ID(5)), "").Text("state") == "never received"
	})
}

func TestThePortAnswersWhileKafkaAndTheDatabaseDoNot(t *testing.T) {
	t.Parallel()
	bed, nowhere := testbed.New(t), fmt.Sprint("127.0.0.1:", testbed.FreePort(t))
	r := bed.Launch(testbed.Env{"KAFKA_ADDR": nowhere, "DATABASE_URL": "postgres://user:hunter2@" + nowhere + "/db"})
	assert.Equal(t, "pong", string(r.Get("/__ping").Body))
	assert.Equal(t, http.StatusOK, r.Get("/__live").Status)
	assert.Equal(t, http.StatusServiceUnavailable, r.Get("/__ready").Status)
	bed.Eventually("the checks to say why", func() bool {
		health := r.Get("/__health")
		return strings.Contains(health.Text(`checks.#(id=="kafka").checkOutput`), "refused") &&
			strings.Contains(health.Text(`checks.#(id=="database").checkOutput`), "refused")
	})
	gtg := r.Get("/__gtg")
	assert.Equal(t, http.StatusServiceUnavailable, gtg.Status)
	assert.Equal(t, "text/plain; charset=US-ASCII", gtg.Header.Get("Content-Type"))
	assert.EqualValues(t, 2, r.Get("/__health").Get("severity").Int())
	assert.Contains(t, string(r.Get("/metrics").Body), `combiner_health_check_ok{check="kafka"} 0`)
	require.NoError(t, r.Stop())
	assert.NotContains(t, r.Log()+string(gtg.Body), "hunter2")
}

func TestLagInTheWorkTopicFailsTheLagCheck(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	r := bed.Start(testbed.Env{"KAFKA_LAG_TOLERANCE": "3"})
	_, release := bed.Hold(bed.Internal, testbed.ID(1))
	for revision := range 5 {
		bed.Publish(testbed.Article(1, revision))
	}
	bed.Eventually("the check to fail", func() bool { return strings.Contains(string(r.Get("/__gtg").Body), "5 in the work topic") })
	release()
	bed.Eventually("it to pass", func() bool { return string(r.Get("/__gtg").Body) == "OK" })
}

func TestABadRequestIsToldItsFault(t *testing.T) {
	t.Parallel()
	r := testbed.New(t).Start(nil)
	for _, c := range []struct {
		method, path, body string
		status             int
		message            string
	}{
		{http.MethodGet, "/favicon.ico", "", 404, "no such route"},
		{http.MethodGet, "/" + string(testbed.ID(1)), "", 405, "takes POST"},
		{http.MethodPost, "/__ping", "", 405, "takes GET, HEAD"},
		{http.MethodPost, "/admin/dead-letters/replay", `{"deadLetters":[{"offset":-1}]}`, 400, "choose"},
		{http.MethodGet, "/admin/documents/no/such%00name", "", 404, "no document has this name"},
		{http.MethodPut, "/admin/takedowns/" + string(testbed.ID(1)) + "?only=recipe", "", 400, "only can be recipes"},
		{http.MethodPost, "/admin/reindex", `{"all":true,"names":["a"]}`, 400, "either"},
		{http.MethodPost, "/admin/reindex", `{"all":true,"rate":0}`, 400, "rate"},
		{http.MethodPost, "/admin/reindex", `{"al":true}`, 400, `"al"`},
		{http.MethodPost, "/admin/reindex", `{"names":["unknown"]}`, 404, "unknown"},
		{http.MethodPost, "/admin/dead-letters/replay", `{}`, 400, "choose"},
		{http.MethodGet, "/admin/dead-letters?before=x", "", 400, "before"},
	} {
		answer := r.Admin(c.method, c.path, c.body)
		assert.Equal(t, c.status, answer.Status, c)
		assert.Contains(t, answer.Text("message"), c.message, c)
	}
}
