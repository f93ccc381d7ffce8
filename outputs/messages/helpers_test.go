package messages_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"post-publication-combiner/model"
	"post-publication-combiner/outputs/messages"
	"post-publication-combiner/test/testbed"
)

func TestMain(m *testing.M) { testbed.RunMostlyIdle(m) }

func newBed(t *testing.T) *testbed.Bed {
	t.Parallel()
	bed := testbed.New(t)
	bed.Env["OUTPUTS"] = "messages"
	return bed
}

func start(bed *testbed.Bed) *testbed.Replica {
	service := bed.Start(nil, messages.New())
	bed.Eventually("the feed to be served", func() bool {
		return service.Admin(http.MethodGet, messages.Route+"?after=now", "").Status != http.StatusServiceUnavailable
	})
	return service
}

// reader follows the feed, and keeps each document's last message.
type reader struct {
	t      testing.TB
	cursor string
	last   map[model.UUID]gjson.Result
}

func newReader(t testing.TB) *reader { return &reader{t: t, last: map[model.UUID]gjson.Result{}} }

func (r *reader) ask(from *testbed.Replica, query string) testbed.Response {
	return from.Admin(http.MethodGet, messages.Route+"?after="+r.cursor+"&"+query, "")
}

// read takes one page.
func (r *reader) read(from *testbed.Replica, query string) []gjson.Result {
	r.t.Helper()
	answer := r.ask(from, query)
	require.Equal(r.t, http.StatusOK, answer.Status, "%s", answer.Body)
	require.True(r.t, gjson.ValidBytes(answer.Body))
	page := answer.Get("messages").Array()
	for _, message := range page {
		id := model.UUID(message.Get("uuid").Str)
		require.GreaterOrEqual(r.t, message.Get("version").Int(), r.last[id].Get("version").Int())
		r.last[id] = message
	}
	r.cursor = answer.Text("cursor")
	return page
}

func (r *reader) readAll(from *testbed.Replica, query string) (titles []string) {
	r.t.Helper()
	for page := r.read(from, query); len(page) > 0; page = r.read(from, query) {
		for _, message := range page {
			titles = append(titles, titleOf(message))
		}
	}
	return titles
}

func titleOf(message gjson.Result) string {
	if message.Get("deleted").Bool() {
		return "deleted"
	}
	return message.Get("content.title").Str
}

func titled(n, revision int, title string, members ...string) []byte {
	return testbed.Article(n, revision, append(members, fmt.Sprintf(`"title":%q`, title))...)
}

func dependingOn(target int) string {
	return fmt.Sprintf(`"dependencies":[{"uuid":%q,"fields":["title"]}]`, testbed.ID(target))
}

func takedownOf(n int) string { return "/admin/takedowns/" + string(testbed.ID(n)) }
