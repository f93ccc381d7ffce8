package snapshots_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
	"post-publication-combiner/outputs/snapshots"
	"post-publication-combiner/test/testbed"
)

// desk is a replica with snapshots, and its bucket.
type desk struct {
	*testbed.Bed
	*testbed.Replica
	bucket *testbed.Folder
}

func newDesk(t testing.TB) *desk {
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	bed := testbed.New(t)
	bed.Env["OUTPUTS"] = "snapshots"
	return &desk{Bed: bed, bucket: bed.UseFolder("BUCKET_URL")}
}

func (d *desk) open(env testbed.Env) *desk {
	d.Replica = d.Start(env, snapshots.WithSmallLimits())
	return d
}

func (d *desk) ask(method, path, body string) testbed.Response {
	return d.Admin(method, path, body)
}
func (d *desk) read(path string) testbed.Response { return d.ask(http.MethodGet, path, "") }

// erase asks again where the bucket has not followed in time.
func (d *desk) erase(n int) {
	d.T.Helper()
	d.Eventually("the erasure", func() bool { return d.ask(http.MethodDelete, route(n), "").Status == http.StatusNoContent })
}

func route(n int) string  { return "/admin/snapshots/" + string(testbed.ID(n)) }
func folder(n int) string { return "snapshots/" + string(testbed.ID(n)) + "/" }

// column gives one path of each snapshot on the first page.
func (d *desk) column(n int, path string) (texts []string) {
	for _, listed := range d.read(route(n)).Get("snapshots").Array() {
		texts = append(texts, listed.Get(path).String())
	}
	return texts
}

func (d *desk) reasons(n int) []string { return d.column(n, "info.metadata.reason") }

func (d *desk) newest(n int) testbed.Response {
	return d.read(route(n) + "/" + d.read(route(n)).Text("snapshots.0.timestamp"))
}

// march is when the first message of a history is sent.
func march() time.Time { return time.Date(2026, 3, 1, 9, 0, 1, 0, time.UTC) }

func message(t testing.TB, n, revision int, sent time.Time, trigger model.TriggerKind, members ...string) *model.Combination {
	content, err := model.ParseDocument(testbed.Article(n, revision, members...))
	require.NoError(t, err)
	return &model.Combination{UUID: testbed.ID(n), Version: sent.UnixMicro(), LastModified: testbed.Stamp(revision),
		Trigger: model.Trigger{Kind: trigger}, Content: content}
}

// history is revisions of a document that are a second apart.
func history(t testing.TB, n, revisions int) (messages []*model.Combination) {
	for i := range revisions {
		messages = append(messages, message(t, n, i+1, march().Add(time.Duration(i)*time.Second), model.TriggerContent))
	}
	return messages
}
