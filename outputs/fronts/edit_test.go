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

	"post-publication-combiner/test/testbed"
)

func TestLaunchAndDiscardKeepUnknownMembers(t *testing.T) {
	t.Parallel()
	d := start(t)
	d.story(1, 1, "One")
	d.story(2, 1, "Two")
	const file = "{\r\n \"live\": [{\"id\":\"#1\"}], \"draft\": [{\"id\":\"#2\",\"n\":1e400}], \"updatedBy\": \"Night desk\"}"
	d.simple(file)
	assert.Equal(t, withIDs(file), string(d.must(http.StatusOK, http.MethodGet, "collections/top", "").Body))
	d.live("news", "One")
	d.draft("news", "Two")

	for range 2 {
		d.must(http.StatusNoContent, http.MethodPost, "launch/top", "")
		assert.Equal(t, withIDs(`{"updatedBy":"Night desk","live":[{"id":"#2","n":1e400}]}`),
			string(d.must(http.StatusOK, http.MethodGet, "collections/top", "").Body))
	}
	d.live("news", "Two")
	d.collection("top", `{"live":[{"id":"#1"}],"draft":[]}`)
	d.draft("news", "")
	d.must(http.StatusNoContent, http.MethodPost, "discard/top", "")
	d.draft("news", "One")
	d.must(http.StatusNotFound, http.MethodPost, "launch/misspelt", "")
	d.config("", `"/empty/":{}`)
	d.must(http.StatusNoContent, http.MethodPost, "launch/empty", "")
}

func TestAFileThatCannotBeReadIsRefusedWithTheMemberAtFault(t *testing.T) {
	t.Parallel()
	d := start(t)
	for _, c := range []struct{ route, body, want string }{
		{"config", ``, "not JSON"},
		{"config", `null`, "expected an object"},
		{"config", `{"front":{}}`, "/fronts"},
		{"config", `{"fronts":{"uk/news":{"collections":"a"}}}`, "/fronts/uk~1news/collections: expected a list"},
		{"config", `{"fronts":{"uk":{"isHidden":"yes"}}}`, "/fronts/uk/isHidden: expected true or false"},
		{"config", `{"fronts":{"uk":{},"/uk":{}}}`, "twice"},
		{"config", `{"fronts":{"../draft/uk":{}}}`, `".."`},
		{"config", `{"fronts":{"uk":{"collections":["a","../../x"]}}}`, "/fronts/uk/collections/1"},
		{"config", `{"fronts":{},"collections":{"a":{"backfill":{"query":1}}}}`, "/collections/a/backfill/query: expected a string"},
		{"collections/a", "{\n\"live\":[{]}", "line 2"},
		{"collections/a", `{"live":{}}`, "/live: expected a list"},
		{"collections/a", `{"draft":[{"id":"a"},"b"]}`, "/draft/1: expected an object"},
		{"collections/a", `{"live":[{"meta":{"supporting":[{"id":4}]}}]}`, "/live/0/meta/supporting/0/id: expected a string"},
	} {
		assert.Contains(t, d.must(http.StatusBadRequest, http.MethodPut, c.route, c.body).Text("message"), c.want)
	}
	d.must(http.StatusNotFound, http.MethodGet, "config", "")
	d.must(http.StatusRequestEntityTooLarge, http.MethodPut, "collections/a", strings.Repeat(" ", 1<<20))
	d.must(http.StatusBadRequest, http.MethodPost, "press", `{"path":"uk","pressType":"both"}`)
}

func TestNoIDReachesOutsideItsFolder(t *testing.T) {
	t.Parallel()
	d := start(t)
	d.simple(`{}`)
	d.draft("news", "")
	for _, id := range []string{"../draft/news", "%2e%2e%2fdraft%2fnews", "a/./b", "a//b", "a%5c..%5cb", "a%00", "%ff",
		"top/collection.json/x", "top/collection.json.attrs", "news/fapi/pressed.v2.json", strings.Repeat("a", 300)} {
		d.must(http.StatusBadRequest, http.MethodPut, "collections/"+id, `{}`)
		d.must(http.StatusBadRequest, http.MethodGet, "collections/"+id, "")
		assert.Equal(t, http.StatusNotFound, d.Get("/api/fronts/"+id).Status, id)
	}
}

func TestIfMatchLosesNoEdit(t *testing.T) {
	t.Parallel()
	desks := replicas(testbed.New(t))
	const editors, route = 8, "/admin/fronts/collections/shared"
	desks[0].must(http.StatusPreconditionFailed, http.MethodPut, "collections/shared", `{}`, "If-Match", "*")
	desks[0].must(http.StatusNoContent, http.MethodPut, "collections/shared", `{"live":[{}]}`, "If-None-Match", "*")
	var all sync.WaitGroup
	for n := range editors {
		all.Go(func() {
			d, trail, status := desks[n%len(desks)], fmt.Sprintf(`{"id":"%d"}`, n), http.StatusPreconditionFailed
			for status == http.StatusPreconditionFailed {
				read := d.Admin(http.MethodGet, route, "")
				status = d.Admin(http.MethodPut, route, strings.Replace(string(read.Body), "[", "["+trail+",", 1), "If-Match",
					read.Header.Get("ETag")).Status
			}
			assert.Equal(t, http.StatusNoContent, status)
		})
	}
	all.Wait()
	require.EqualValues(t, editors+1, desks[0].Admin(http.MethodGet, route, "").Get("live.#").Int())
	desks[0].must(http.StatusPreconditionFailed, http.MethodPost, "launch/shared", "", "If-Match", `"old"`)
}

func TestHalfACharacterCostsNothing(t *testing.T) {
	t.Parallel()
	d := start(t)
	d.collection("top", `{"live":[{"meta":{"snapType":"link","href":"/a","headline":"Cut \ud83d\u0000"}}]}`)
	d.config(`"news":{"collections":["top"],"title":"\ud83d\u0000"}`, `"top":{"displayName":"`+"\xff"+`"}`)
	d.live("news", "Cut \uFFFD")
	assert.Equal(t, http.StatusOK, d.Get("/fronts/news").Status)
}

func TestAFileKeepsWhatItsSenderMayNotHaveSeen(t *testing.T) {
	t.Parallel()
	d := start(t)
	const a, b, c = `[{"id":"a"}]`, `[{"id":"b"}]`, `[{"id":"c"}]`
	for _, step := range []struct{ sent, stored string }{
		{`{"live":` + a + `,"treats":` + c + `}`, `{"live":` + a + `,"treats":` + c + `}`},
		{`{"draft":` + b + `}`, `{"live":` + a + `,"treats":` + c + `,"draft":` + b + `}`},
		{`{"live":null,"treats":null}`, `{"live":` + a + `,"draft":` + b + `}`},
		{`{"live":` + c + `}`, `{"live":` + c + `,"draft":` + b + `}`},
		{`{"live":` + b + `}`, `{"live":` + b + `}`},
		{`{"draft":[]}`, `{"live":` + b + `,"draft":[]}`},
		{`{"live":` + a + `,"draft":null}`, `{"live":` + a + `,"draft":null}`},
	} {
		d.collection("top", step.sent)
		assert.JSONEq(t, step.stored, string(d.must(http.StatusOK, http.MethodGet, "collections/top", "").Body), step.sent)
	}
	etag := d.must(http.StatusNoContent, http.MethodPut, "collections/top", `{"draft":`+b+`}`).Header.Get("ETag")
	d.must(http.StatusNoContent, http.MethodPut, "collections/top", `{"live":[]}`, "If-Match", etag)
	assert.JSONEq(t, `{"live":[]}`, string(d.must(http.StatusOK, http.MethodGet, "collections/top", "").Body))

	d.writeBehindItsBack("collection/top/collection.json", `{"live":[`)
	d.must(http.StatusConflict, http.MethodPut, "collections/top", `{"draft":[]}`)
}

func TestALaunchIsRefusedWhereLiveHasChangedSinceItsDraftBegan(t *testing.T) {
	t.Parallel()
	d := start(t)
	stored := func() string { return d.must(http.StatusOK, http.MethodGet, "collections/top", "").Text("live.#.id") }
	d.simple(`{"live":[{"id":"wrong","meta":{}}],"draft":[{"id":"wrong"},{"id":"new"}]}`)
	d.collection("top", `{"live":[{"id":"corrected"}]}`)
	d.collection("top", `{"draft":[{"id":"wrong"},{"id":"newer"}]}`)
	assert.Contains(t, d.must(http.StatusConflict, http.MethodPost, "launch/top", "").Text("message"), "force=true")
	d.must(http.StatusConflict, http.MethodPost, "launch/top?force=false", "")
	d.must(http.StatusBadRequest, http.MethodPost, "launch/top?force=maybe", "")
	assert.Equal(t, `["corrected"]`, stored())
	d.must(http.StatusNoContent, http.MethodPost, "launch/top?force=true", "")
	assert.Equal(t, `["wrong","newer"]`, stored())

	// The next draft begins afresh, and another spelling of the same trails is no change.
	d.collection("top", `{"live":[{"id":"a","meta":{}}],"draft":[{"id":"b"}]}`)
	d.collection("top", `{"live": [ {"meta": {}, "id": "a"} ]}`)
	d.must(http.StatusNoContent, http.MethodPost, "launch/top", "")
	assert.Equal(t, `["b"]`, stored())

	// A pressing sees a draft that another tool has begun.
	d.writeBehindItsBack("collection/top/collection.json", `{"live":[{"id":"b"}],"draft":[]}`)
	d.must(http.StatusAccepted, http.MethodPost, "press", `{"path":"news"}`)
	d.Idle()
	d.writeBehindItsBack("collection/top/collection.json", `{"live":[{"id":"c"}],"draft":[]}`)
	d.must(http.StatusConflict, http.MethodPost, "launch/top", "")
}

func TestAPatchChangesOneFrontAndLeavesTheOthers(t *testing.T) {
	t.Parallel()
	d := start(t)
	patch := func(status int, body string, headers ...string) testbed.Response {
		return d.must(status, http.MethodPatch, "config", body, headers...)
	}
	patch(http.StatusNoContent, `{"fronts":{"/uk/":{"webTitle":"UK","collections":["a"],"n":1e400}},"collections":{"a":{"type":"news"}}}`)
	etag := patch(http.StatusNoContent, `{"fronts":{"sport":{"isHidden":null},"gone":{}}}`).Header.Get("ETag")
	patch(http.StatusNoContent, `{"fronts":{"uk":{"collections":["a","b"],"webTitle":null},"gone":null},"collections":{"b":{}}}`,
		"If-Match", etag)
	patch(http.StatusPreconditionFailed, `{}`, "If-Match", etag)
	for body, want := range map[string]string{
		`{"fronts":null}`: "/fronts", `{"fronts":{"uk":{"collections":1}}}`: "/collections: expected a list", `[]`: "expected an object",
	} {
		assert.Contains(t, patch(http.StatusBadRequest, body).Text("message"), want)
	}
	assert.Equal(t, `{"fronts":{"/uk/":{"collections":["a","b"],"n":1e400},"sport":{}},"collections":{"a":{"type":"news"},"b":{}}}`,
		string(d.must(http.StatusOK, http.MethodGet, "config", "").Body))
	d.live("sport", "")

	require.NoError(t, os.Remove(d.file("config/config.json")))
	patch(http.StatusConflict, `{"fronts":{"money":{}}}`)
}
