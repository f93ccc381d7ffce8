package passes_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/test/newsroom"
	"post-publication-combiner/test/testbed"
)

func TestMain(m *testing.M) { testbed.RunMostlyIdle(m) }

// startWith runs a replica that has sent the first revision of documents 1 to count.
func startWith(t *testing.T, count int) (*testbed.Bed, *testbed.Replica) {
	t.Helper()
	b := testbed.New(t)
	r := b.Start(nil)
	events := make([]newsroom.Event, count)
	for i := range events {
		events[i] = b.Saved(testbed.Article(i+1, 1))
	}
	b.Await(b.Send(events...))
	r.Idle()
	return b, r
}

// runPass starts a pass at a route, and returns the route's report once the pass has ended.
func runPass(t *testing.T, r *testbed.Replica, route, request string) (report testbed.Response) {
	t.Helper()
	started := r.Admin(http.MethodPost, route, request)
	require.Equal(t, http.StatusAccepted, started.Status, string(started.Body))
	testbed.Eventually(t, "the pass to end", func() bool {
		report = r.Admin(http.MethodGet, route, "")
		return report.Text("running") == "false"
	})
	return report
}

func TestAReindexSendsWhatTheDatabaseOrTheDocumentStoreKnows(t *testing.T) {
	t.Parallel()
	b, r := startWith(t, 1)
	b.Saved(testbed.Article(2, 1, `"type":"Video"`))
	b.Saved(testbed.Article(3, 1, `"type":"Ledger"`))

	report := runPass(t, r, "/admin/reindex", `{"type":"video"}`)
	assert.Equal(t, "[1,0,2]", report.Get("[sent,skipped,unselected]").Raw)
	assert.Len(t, b.Messages(b.ForcedTopic, testbed.ID(2)), 1)

	report = runPass(t, r, "/admin/reindex", `{"all":true}`)
	assert.Equal(t, "[2,1,0]", report.Get("[sent,skipped,unselected]").Raw)
	assert.Len(t, b.AllRecords(b.ForcedTopic), 3)
	assert.Len(t, b.AllRecords(b.CombinedTopic), 1)
}

func TestAnAuditRepairsADifferenceAndOnlyListsAnUnseenDocument(t *testing.T) {
	t.Parallel()
	b, r := startWith(t, 2)
	b.Saved(testbed.Article(1, 2))
	b.Saved(testbed.Article(3, 1))

	report := runPass(t, r, "/admin/audit", `{"dryRun":true}`)
	assert.Equal(t, "[2,1,0,1]", report.Get("[checked,wouldRepair,repaired,unseen]").Raw)
	assert.Len(t, b.AllRecords(b.CombinedTopic), 2)

	report = runPass(t, r, "/admin/audit", `{}`)
	assert.Equal(t, "[2,0,1,1]", report.Get("[checked,wouldRepair,repaired,unseen]").Raw)
	assert.Equal(t, string(testbed.ID(3)), report.Text(`findings.#(verdict=="unseen").uuid`))
	b.AwaitLast(testbed.ID(1), "content.title", testbed.Title(2))
	assert.Len(t, b.AllRecords(b.CombinedTopic), 3)
}

func TestTheBackgroundAuditLeavesAloneWhatWasCheckedWithinTheHour(t *testing.T) {
	t.Parallel()
	b, r := startWith(t, 2)
	require.NoError(t, r.Stop())
	b.Saved(testbed.Article(1, 2))
	b.Saved(testbed.Article(2, 2))
	require.EqualValues(t, 1, b.Exec(fmt.Sprintf(`UPDATE documents SET checked = 1 WHERE uuid = '%s'`, testbed.ID(2))))

	r = b.Start(nil)
	b.AwaitLast(testbed.ID(2), "content.title", testbed.Title(2))
	r.Idle()
	assert.Len(t, b.Messages(b.CombinedTopic, testbed.ID(1)), 1)
}
