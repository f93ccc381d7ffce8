package ops_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/app/ops"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/output"
	"post-publication-combiner/test/testbed"
)

// on returns the operations that need only a database. No worker runs, so a pass that is started stays running.
func on(db *sqldb.DB) *ops.Ops {
	return &ops.Ops{Store: store.New(db, queue.New(db, testbed.QuietLog())), Outputs: output.NewSet()}
}

func requireRefusal(t *testing.T, err error, status int, text string) {
	t.Helper()
	var refusal *web.Error
	require.ErrorAs(t, err, &refusal, text)
	require.Equal(t, status, refusal.Status, text)
	require.Contains(t, refusal.Message, text)
}

func TestABadRequestIsRefusedWithItsCauseAndStartsNothing(t *testing.T) {
	t.Parallel()
	o := on(testbed.Database(t))
	for cause, request := range map[string]ops.ReindexRequest{
		`either {"names"`:        {Rate: 1},
		`or {"all":true}`:        {Rate: 1, All: true, Names: []string{"/a"}},
		"rate must be":           {All: true},
		`to is "both"`:           {Rate: 1, All: true, To: "both"},
		`since is "last spring"`: {Rate: 1, Since: "last spring"},
		"until is before since":  {Rate: 1, Since: "2026-03-02", Until: "2026-03-01"},
	} {
		_, err := o.Reindex(t.Context(), request, "tid_test")
		requireRefusal(t, err, http.StatusBadRequest, cause)
	}
	for cause, request := range map[string]ops.AuditRequest{
		"rate must be":                  {},
		"without a password":            {Rate: 1, Policy: "http://user:secret@127.0.0.1:1"},
		"either confirmed or dismissed": {Confirm: true, Dismiss: true},
		"part of a dry run":             {Confirm: true, DryRun: true},
		`list is "?"`:                   {Confirm: true, List: "?"},
	} {
		_, err := o.StartAudit(t.Context(), request, "tid_test")
		requireRefusal(t, err, http.StatusBadRequest, cause)
	}
	requireRefusal(t, o.Takedown(t.Context(), ops.TakedownRequest{Reason: strings.Repeat("x", 1001)}), http.StatusBadRequest, "reason")

	backlogs, err := o.Store.Backlogs(t.Context(), store.Pending...)
	require.NoError(t, err)
	assert.Empty(t, backlogs)
}

func TestARunningPassIsNotUndercut(t *testing.T) {
	t.Parallel()
	o := on(testbed.Database(t))
	_, err := o.Reindex(t.Context(), ops.ReindexRequest{Rate: 1, Type: "Video"}, "tid_test")
	require.NoError(t, err)
	_, err = o.Reindex(t.Context(), ops.ReindexRequest{Rate: 1, All: true}, "tid_test")
	requireRefusal(t, err, http.StatusConflict, "another reindex is running")

	_, err = o.StartAudit(t.Context(), ops.AuditRequest{Rate: 1}, "tid_test")
	require.NoError(t, err)
	_, err = o.StartAudit(t.Context(), ops.AuditRequest{Rate: 1, DryRun: true}, "tid_test")
	requireRefusal(t, err, http.StatusConflict, "a dry run would end")
	_, err = o.StartAudit(t.Context(), ops.AuditRequest{Confirm: true}, "tid_test")
	requireRefusal(t, err, http.StatusConflict, "more may be held than you have seen")
}

func TestANameIsResolvedFromAnyPastedAddressAndIsNeverGuessedForAChange(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	r := b.Start(nil)
	b.Publish(testbed.Article(1, 1, `"basePath":"/news/quince"`))
	b.Publish(testbed.Article(2, 1, `"basePath":"/shared"`))
	b.Await(b.Publish(testbed.Article(3, 1, `"basePath":"/shared"`)))
	r.Idle()
	require.NoError(t, r.Stop())
	db, err := sqldb.Open(b.Env["DATABASE_URL"], b.Env["DATA_DIR"], testbed.QuietLog())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	o := on(db)

	for _, name := range []string{
		strings.ToUpper(string(testbed.ID(1))), "/news/quince", " https://www.example.com/pages/news/quince?from=mail#top ",
		"www.example.com/news/quince", "/api/pages/news/quince",
	} {
		id, err := o.ResolveOne(t.Context(), name)
		require.NoError(t, err, name)
		assert.Equal(t, testbed.ID(1), id, name)
	}
	_, err = o.Resolve(t.Context(), "/nowhere")
	require.ErrorIs(t, err, store.ErrUnknownName)
	id, err := o.Resolve(t.Context(), "/shared")
	require.NoError(t, err)
	assert.Contains(t, []model.UUID{testbed.ID(2), testbed.ID(3)}, id)
	_, err = o.ResolveOne(t.Context(), "/shared")
	requireRefusal(t, err, http.StatusConflict, "2 documents go by")
}

func TestExplainAndATakedownsProgressFollowADocument(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	r := b.Start(nil)
	id := string(testbed.ID(1))
	explain := func() testbed.Response { return r.Admin(http.MethodGet, "/admin/documents/"+id, "") }
	r.Idle()
	assert.Equal(t, "never received", explain().Text("state"))

	sent := b.Await(b.Publish(testbed.Article(1, 1)))
	r.Idle()
	assert.Equal(t, testbed.Title(1), explain().Text("title"))
	assert.Equal(t, sent.Text("version"), explain().Text("version"))

	r.Admin(http.MethodPut, "/admin/takedowns/"+id, `{"reason":"Court order"}`)
	b.Eventually("the takedown", func() bool { return r.Admin(http.MethodGet, "/admin/takedowns/"+id, "").Get("inForce").Bool() })
	messages := b.Messages(b.CombinedTopic, testbed.ID(1))
	assert.True(t, messages[len(messages)-1].Get("deleted").Bool(), "a takedown is in force only once its delete has been sent")
	assert.Equal(t, "taken down", explain().Text("state"))
	assert.Equal(t, "Court order", explain().Text("takedowns.0.reason"))
}

func TestChangesShowTheValueThatEachOperationReplaces(t *testing.T) {
	t.Parallel()
	changes := ops.ChangesOf([]byte(`{"title":"Old","a/b.c":1,"tags":["x"]}`), []byte(`[{"op":"replace","path":"/title","value":"New"},
		{"op":"remove","path":"/a~1b.c"},{"op":"add","path":"/tags/0","value":{"id":2}}]`))
	assert.Equal(t, []ops.Change{
		{Path: "/title", Before: "Old", After: "New"}, {Path: "/a~1b.c", Before: "1"}, {Path: "/tags/0", After: `{"id":2}`},
	}, changes.List)

	changes = ops.ChangesOf(nil, fmt.Appendf(nil, "[%s{}]", strings.Repeat("{},", ops.ListLimit+1)))
	assert.Len(t, changes.List, ops.ListLimit)
	assert.Equal(t, 2, changes.More)
}

func TestAwaitGivesUpWithTheCauseAs503(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		err := ops.Await(t.Context(), func() error { return errors.New("still starting") })
		requireRefusal(t, err, http.StatusServiceUnavailable, "still starting")
	})
}
