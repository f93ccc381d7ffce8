package snapshots_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
	"post-publication-combiner/test/testbed"
)

func TestTheListPagesNewestFirstWithoutTheBucket(t *testing.T) {
	d := newDesk(t).open(nil)
	d.Inject(d.CombinedTopic, history(t, 1, 101)...)
	d.Idle()
	d.bucket.Break()
	var sizes []int
	revision := 101
	for next := route(1); next != ""; {
		page := d.read(next)
		for _, title := range page.Get("snapshots.#.info.summary.live.content.title").Array() {
			require.Equal(t, testbed.Title(revision), title.String())
			revision--
		}
		sizes, next = append(sizes, int(page.Get("snapshots.#").Int())), page.Text("next")
	}
	assert.Equal(t, []int{100, 1}, sizes)
	full := d.read(route(1) + "?before=" + d.column(1, "timestamp")[0])
	assert.Equal(t, "[100,null]", full.Get("[snapshots.#,next]").Raw, "a last page that is full has no next")
}

func TestADiffNamesTheLeavesThatDifferAndKeepsTheirDigits(t *testing.T) {
	d := newDesk(t).open(nil)
	d.Inject(d.CombinedTopic,
		message(t, 1, 1, march(), model.TriggerContent, `"a/b":{"n":9007199254740992,"same":1},"old":1,"emptied":1,"tags":["x"]`),
		message(t, 1, 1, march().Add(time.Second), model.TriggerContent,
			`"a/b":{"n":9007199254740993,"same":1},"emptied":null,"tags":["x","y"]`),
		message(t, 1, 1, march().Add(2*time.Second), model.TriggerContent, `"many":[`+strings.Repeat("0,", 1000)+`0]`))
	d.Idle()
	diff := route(1) + "/diff?from=2026-03-01T09:00:01.000Z&to="
	patch := d.read(diff + "2026-03-01T10:00:02+01:00")
	assert.JSONEq(t,
		`[{"op":"replace","path":"/live/content/a~1b/n","value":9007199254740993},{"op":"replace","path":"/live/content/emptied",`+
			`"value":null},
		{"op":"remove","path":"/live/content/old"},{"op":"add","path":"/live/content/tags/-","value":"y"},{"op":"replace",`+
			`"path":"/live/version","value":1772355602000000}]`, string(patch.Body))
	assert.Equal(t, "9007199254740993", patch.Get("0.value").Raw)
	assert.JSONEq(t, "[]", string(d.read(diff+"2026-03-01T09:00:01Z").Body))
	assert.Equal(t, http.StatusUnprocessableEntity, d.read(diff+"2026-03-01T09:00:03Z").Status)
}

func TestAnyNameWorksAndABadOneIsRefused(t *testing.T) {
	d := newDesk(t).open(nil)
	const name = "/admin/snapshots/news/2026-03-01"
	d.Publish(testbed.Article(1, 1, `"basePath":"/news/2026-03-01"`))
	d.Publish(testbed.Article(2, 1, `"basePath":"/news/2026-03-01/diff"`))
	d.Idle()
	at := d.column(1, "timestamp")[0]
	assert.Equal(t, d.read(route(1)).Body, d.read(name).Body)
	assert.Equal(t, d.read(route(1)).Body, d.read("/admin/snapshots/"+strings.ToUpper(string(testbed.ID(1)))+"/").Body)
	assert.Equal(t, d.read(route(2)).Body, d.read(name+"/diff").Body)
	assert.Equal(t, d.newest(1).Body, d.read(name+"/"+strings.ToLower(at)).Body)
	assert.JSONEq(t, "[]", string(d.read(name+"/diff?from="+at+"&to="+at).Body))

	for path, status := range map[string]int{
		"/admin/snapshots/": 404, "/admin/snapshots/no/such/page": 404, route(3): 404, route(3) + "/" + at: 404,
		route(1) + "/2020-01-01T00:00:00.000Z": 404,
		route(1) + "/..%2F..%2F.bucket-id":     404, "/admin/snapshots/..%2F.bucket-id": 404,
		route(1) + "/diff?from=2020-01-01&to=" + at: 404,
		route(1) + "/diff":                          400, route(1) + "/diff?from=../x&to=" + at: 400, route(1) + "?before=soon": 400,
	} {
		answer := d.read(path)
		assert.Equal(t, status, answer.Status, path)
		assert.NotEmpty(t, answer.Text("message"), path)
	}
	for _, method := range []string{http.MethodPost, http.MethodDelete} {
		for _, below := range []string{"/diff", "/" + at} {
			answer := d.ask(method, route(1)+below, `{"reason":"Misplaced"}`)
			assert.Equal(t, []any{http.StatusMethodNotAllowed, "GET, HEAD"}, []any{answer.Status, answer.Header.Get("Allow")}, method+below)
		}
	}
	assert.Equal(t, d.newest(1).Body, d.read(name+"/"+at+"/").Body)
	assert.Equal(t, http.StatusNotFound, d.ask(http.MethodDelete, route(3), "").Status)
	assert.Equal(t, http.StatusUnauthorized, d.Get(route(1)).Status)
}

func TestASnapshotOnRequestIsTakenChangedOrNot(t *testing.T) {
	d := newDesk(t)
	d.open(testbed.Env{"DRAFT_CONTENT_URL": d.DraftURL()})
	d.Publish(testbed.Article(1, 1))
	d.Idle()
	const reason = `Before the <b>"big"</b> edit`
	for range 2 {
		taken := d.ask(http.MethodPost, route(1), `{"reason":"Before the <b>\"big\"</b> edit"}`)
		require.Equal(t, http.StatusCreated, taken.Status)
		assert.Equal(t, route(1)+"/"+taken.Text("timestamp"), taken.Header.Get("Location"))
		assert.Equal(t, "Edition 1", d.read(taken.Header.Get("Location")).Text("live.content.title"))
	}
	assert.Equal(t, []string{reason, reason, "Published"}, d.reasons(1))

	for _, body := range []string{"", "{", `{"reason":" "}`, `{"reason":7}`, `{"reason":"` + strings.Repeat("x", 1001) + `"}`} {
		assert.Equal(t, http.StatusBadRequest, d.ask(http.MethodPost, route(1), body).Status, body)
	}
	assert.Equal(t, http.StatusNotFound, d.ask(http.MethodPost, route(2), `{"reason":"Nothing yet"}`).Status)
	d.Drafts.Put(testbed.ID(2), []byte(`{"title":"Unpublished"}`))
	require.Equal(t, http.StatusCreated, d.ask(http.MethodPost, route(2), `{"reason":"A draft alone"}`).Status)
	assert.JSONEq(t, `{"live":null,"preview":{"title":"Unpublished"}}`, string(d.newest(2).Body))
	d.Drafts.SetFault(testbed.Failing(http.StatusInternalServerError, testbed.ID(2)))
	assert.Equal(t, http.StatusBadGateway, d.ask(http.MethodPost, route(2), `{"reason":"Half of it"}`).Status)
}
