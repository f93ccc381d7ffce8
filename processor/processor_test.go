package processor_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"post-publication-combiner/test/testbed"
)

var (
	id      = testbed.ID
	article = testbed.Article
	title   = testbed.Title
)

// start runs one replica, with a policy agent.
func start(t *testing.T, env testbed.Env) (*testbed.Bed, *testbed.Replica) {
	t.Parallel()
	bed := testbed.New(t)
	bed.UsePolicy()
	return bed, bed.Start(env)
}

func explain(r *testbed.Replica, n int) testbed.Response {
	return r.Admin(http.MethodGet, "/admin/documents/"+string(id(n)), "")
}

// texts lists a path of each combined message about a document, once the service is idle.
func texts(bed *testbed.Bed, r *testbed.Replica, n int, path string) []string {
	bed.T.Helper()
	r.Idle()
	list := []string{}
	for _, m := range bed.Messages(bed.CombinedTopic, id(n)) {
		list = append(list, m.Text(path))
	}
	return list
}

func awaitPending(bed *testbed.Bed, r *testbed.Replica, n int, kind string) (problem string) {
	bed.T.Helper()
	bed.Eventually(kind+" work", func() bool {
		work := explain(r, n).Get(`pending.#(kind=="` + kind + `")`)
		problem = work.Get("error").Str
		return work.Exists()
	})
	return problem
}

// passTime stands in for waiting: it runs SQL that moves stored times back.
func passTime(bed *testbed.Bed, statement string) {
	bed.T.Helper()
	require.Positive(bed.T, bed.Exec(statement), statement)
}

// recheckNow makes a document's recheck due, and waits until it has run.
func recheckNow(bed *testbed.Bed, r *testbed.Replica, n int) {
	bed.T.Helper()
	awaitPending(bed, r, n, "recheck")
	passTime(bed, `UPDATE queue SET written = written - 60000, due = 1 WHERE kind = 'recheck' AND key = '`+string(id(n))+`'`)
	bed.Eventually("the recheck", func() bool { return explain(r, n).Get(`pending.#(kind=="recheck").due`).Time().Year() != 1970 })
}
