package operating

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/test/testbed"
)

func TestAReindexKeepsToASpanAndATypeAndCanGoToTheCombinedTopic(t *testing.T) {
	d := newDesk(t)
	d.start()
	d.Publish(story(1, 1, `"publishedDate":"2026-03-01T23:30:00Z"`))
	d.Publish(story(2, 1, `"publishedDate":"2026-03-02T00:30:00Z"`))
	d.Await(d.Publish(story(3, 1, `"publishedDate":"2026-03-01T08:00:00Z","type":"Video"`)))
	d.service.Idle()
	sent := func(topic string) (counts [3]int) {
		for i := range counts {
			counts[i] = len(d.Messages(topic, testbed.ID(i+1)))
		}
		return counts
	}

	d.run("reindex", "--since", "2026-03-01", "--until", "2026-03-01")
	assert.Equal(t, [3]int{1, 0, 1}, sent(d.ForcedTopic))
	d.run("reindex", "--type", "video", "--to", "combined")
	assert.Equal(t, [3]int{1, 1, 2}, sent(d.CombinedTopic))
	assert.Equal(t, [3]int{1, 0, 1}, sent(d.ForcedTopic))

	_, err := d.try("reindex", "--since", "last spring")
	require.ErrorContains(t, err, "last spring")
}

func TestAReindexCountsSkippedAndCancelledDocumentsApart(t *testing.T) {
	d := newDesk(t)
	d.start()
	d.publishStories(20)
	d.Saved(story(21, 1, `"type":"Ledger"`))
	assert.Contains(t, d.run("reindex", "--all"), "20 of 21 sent, 1 skipped, 0 failing, 0 cancelled")

	require.Equal(t, http.StatusAccepted, d.service.Admin(http.MethodPost, "/admin/reindex", `{"all":true,"rate":1}`).Status)
	d.Eventually("a document", func() bool { return d.ask("/admin/reindex").Get("done").Int() > 0 })
	d.service.Admin(http.MethodDelete, "/admin/reindex", "")
	progress := d.ask("/admin/reindex")
	assert.True(t, progress.Get("cancelled").Bool())
	assert.Positive(t, progress.Get("dropped").Int())
	assert.Less(t, progress.Get("sent").Int(), int64(20))
}

func TestAReindexThatSelectsNothingFails(t *testing.T) {
	d := newDesk(t)
	d.start()
	d.publishStories(1)
	_, err := d.try("reindex", "--type", "Artcle", "--since", "7d")
	require.ErrorContains(t, err, "no document matches")
}

func TestAReindexOfAllDoesNotPassForDoneUnderAnothersSelection(t *testing.T) {
	d := newDesk(t)
	d.start()
	d.publishStories(60)
	require.Equal(t, http.StatusAccepted, d.service.Admin(http.MethodPost, "/admin/reindex", `{"type":"Video","rate":1}`).Status)
	d.Eventually("the listing", func() bool { return !d.ask("/admin/reindex").Get("listing").Bool() })

	_, err := d.try("reindex", "--all")
	require.ErrorContains(t, err, "another reindex is running")
	d.service.Admin(http.MethodDelete, "/admin/reindex", "")
	assert.Contains(t, d.run("reindex", "--all"), "Reindexed 60 of 60.")
}

func TestAReindexThatIsCancelledInAnOutageSendsNothingAfterIt(t *testing.T) {
	d := newDesk(t)
	d.start()
	d.publishAnnotated(20)
	d.Internal.SetFault(testbed.Failing(http.StatusServiceUnavailable))
	require.Equal(t, http.StatusAccepted, d.service.Admin(http.MethodPost, "/admin/reindex", `{"all":true}`).Status)
	d.Eventually("looks that wait", func() bool {
		return d.Exec(`UPDATE queue SET key = key WHERE kind = 'reindex' AND holder <> 0`) == 20
	})
	d.service.Admin(http.MethodDelete, "/admin/reindex", "")
	time.Sleep(time.Second) // A replica learns of a cancel when it next polls the queue.

	d.Internal.SetFault(nil)
	d.Await(d.Publish(story(21, 1)))
	d.service.Idle()
	assert.Equal(t, "[0,20]", d.ask("/admin/reindex").Get("[sent,dropped]").Raw)
	assert.Empty(t, d.AllRecords(d.ForcedTopic))
}
