package operating

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
	"post-publication-combiner/test/newsroom"
	"post-publication-combiner/test/testbed"
)

// agent is a policy that skips whatever contains a word, which is also its revision.
type agent struct{ banned atomic.Value }

func (d *desk) newAgent(banned string) (*agent, string) {
	a := new(agent)
	a.banned.Store(banned)
	return a, d.Serve(func(w http.ResponseWriter, r *http.Request) {
		input, _ := io.ReadAll(r.Body) // A caller that has gone needs no verdict.
		word := a.banned.Load().(string)
		fmt.Fprintf(w, `{"provenance":{"bundles":{"ingest":{"revision":%q}}},"result":{"skip":%t,"reasons":["banned"]}}`, word,
			bytes.Contains(input, []byte(word)))
	})
}

func TestAnAuditRepairsWhatNoEventAnnouncedAndADryRunOnlyListsIt(t *testing.T) {
	d := newDesk(t)
	d.start()
	d.publishStories(4)
	d.Saved(story(1, 2))
	d.SaveAnnotations(testbed.ID(2), testbed.Annotations("Renamed"))
	d.Saved(story(5, 1))

	listed := d.run("audit", "--dry-run")
	assert.Contains(t, listed, name(1))
	assert.Contains(t, listed, name(2))
	assert.Contains(t, listed, "Checked 4 documents, and would repair 2.")
	assert.Len(t, d.AllRecords(d.CombinedTopic), 4)

	repaired := d.run("audit")
	assert.Contains(t, repaired, "Checked 4 documents, and repaired 2.")
	assert.Contains(t, repaired, "lists 1 that the service has never seen")
	d.AwaitLast(testbed.ID(1), "content.title", testbed.Title(2))
	d.AwaitLast(testbed.ID(2), "metadata.0.thing.prefLabel", "Renamed")
	assert.Len(t, d.AllRecords(d.CombinedTopic), 6)
	assert.Empty(t, d.AllRecords(d.ForcedTopic))
	assert.Contains(t, d.run("audit"), "repaired 0.")
}

func TestAnAuditGivesAnOutputTheMessagesThatKafkaNoLongerHas(t *testing.T) {
	d := newDesk(t)
	d.start()
	d.publishStories(2)
	d.stop()
	ends, err := d.Admin.ListEndOffsets(t.Context(), d.CombinedTopic)
	require.NoError(t, err)
	_, err = d.Admin.DeleteRecords(t.Context(), ends.Offsets())
	require.NoError(t, err)
	d.Env["OUTPUTS"] = "pages"
	d.start()
	d.service.Idle()
	require.Equal(t, http.StatusNotFound, d.service.Get(pageOf(1)).Status)

	// A message is given some seconds to reach the outputs.
	d.Eventually("the audit to miss the pages", func() bool {
		return strings.Contains(d.run("audit"), "the output pages lacks its last message")
	})
	d.Eventually("the page", func() bool { return d.service.Get(pageOf(1)).Status == http.StatusOK })
}

func TestANewPolicyCanBePreviewedAndIsAppliedOnceItsRevisionChanges(t *testing.T) {
	d := newDesk(t)
	live, address := d.newAgent("Quince 1")
	_, preview := d.newAgent("Quince 2")
	d.UsePolicyAt(address)
	d.start()
	d.Publish(story(1, 1))
	d.Await(d.Publish(story(2, 1)))
	d.service.Idle()

	listed := d.run("audit", "--policy", preview)
	assert.Regexp(t, name(1)+` +show`, listed)
	assert.Regexp(t, name(2)+` +remove`, listed)
	assert.Len(t, d.AllRecords(d.CombinedTopic), 1)

	d.Eventually("the first revision to be known", func() bool {
		return d.Exec(`UPDATE settings SET value = value WHERE value LIKE '%Quince 1%'`) > 0
	})
	live.banned.Store("Quince 2")
	d.AwaitLast(testbed.ID(1), "content.title", testbed.Title(1))
	d.AwaitLast(testbed.ID(2), "deleted", "true")
}

func TestTheBrakeHoldsAMassRemovalUntilItIsConfirmedButNeverADelete(t *testing.T) {
	const count = 30
	d := newDesk(t)
	policy, address := d.newAgent("nothing")
	d.UsePolicyAt(address)
	d.Env["AUDIT_RATE"] = "0"
	d.start()
	d.publishStories(count)

	policy.banned.Store("Quince")
	listed, err := d.try("audit")
	require.ErrorContains(t, err, "30 changes are held")
	assert.Contains(t, listed, name(count))
	assert.Empty(t, d.deleted())
	d.Eventually("health to fail", func() bool { return d.failing("brake") != "" })
	d.Eventually("the metric", func() bool { return bytes.Contains(d.service.Get("/metrics").Body, []byte("combiner_audit_held 30")) })

	d.Await(d.Delete(testbed.ID(1), 2))
	d.run("takedown", name(2))
	assert.ElementsMatch(t, []model.UUID{testbed.ID(1), testbed.ID(2)}, d.deleted())

	policy.banned.Store("nothing")
	assert.Contains(t, d.run("audit"), "repaired 0.")
	d.Eventually("health to pass", func() bool { return d.failing("brake") == "" })

	policy.banned.Store("Quince")
	_, err = d.try("audit")
	require.ErrorContains(t, err, "28 changes are held")
	assert.Contains(t, d.run("audit", "--confirm"), "Let 28 changes through")
	d.Eventually("every removal", func() bool { return len(d.deleted()) == count })
}

func TestAFullPassReportsItsOwnCountsAndTitles(t *testing.T) {
	d := newDesk(t)
	d.start()
	d.publishStories(2)
	d.stop()
	d.Saved(story(1, 2))
	d.Exec(`UPDATE documents SET checked = 1`)
	d.start()
	d.Eventually("the background audit", func() bool { return d.ask("/admin/audit").Get("checked").Int() == 2 })

	d.Saved(story(2, 3))
	listed := d.run("audit")
	assert.Contains(t, listed, "Checked 2 documents, and repaired 1.")
	assert.Regexp(t, name(2)+".*"+testbed.Title(3), listed)
}

func TestADryRunDoesNotEndAPassThatRepairs(t *testing.T) {
	d := newDesk(t)
	d.start()
	d.publishStories(60)
	require.Equal(t, http.StatusAccepted, d.service.Admin(http.MethodPost, "/admin/audit", `{"rate":1}`).Status)

	_, err := d.try("audit", "--dry-run")
	require.ErrorContains(t, err, "a full pass is running")
	assert.Equal(t, "[true,false]", d.ask("/admin/audit").Get("[running,dryRun]").Raw)
}

func TestTheBrakeLetsGoOfTheFewRemovalsThatAMendedPolicyStillCallsFor(t *testing.T) {
	d := newDesk(t)
	policy, address := d.newAgent("nothing")
	d.UsePolicyAt(address)
	d.Env["AUDIT_RATE"] = "0"
	d.start()
	d.publishStories(30)
	policy.banned.Store("Quince")
	_, err := d.try("audit")
	require.ErrorContains(t, err, "30 changes are held")

	policy.banned.Store("Quince 7")
	assert.Contains(t, d.run("audit"), "repaired 1.")
	assert.Equal(t, []model.UUID{testbed.ID(7)}, d.deleted())
	d.Eventually("health to pass", func() bool { return d.failing("brake") == "" })
}

func TestAnIgnoredEventGivesTheAuditNothingToSend(t *testing.T) {
	d := newDesk(t)
	d.start()
	d.Saved(story(1, 1))
	ignored := d.SaveAnnotations(testbed.ID(1), testbed.Annotations("Shipping"))
	ignored.Value = bytes.ReplaceAll(ignored.Value, []byte(newsroom.AnnotationsOrigin), []byte("elsewhere"))
	d.Send(ignored)
	d.service.Idle()
	require.Contains(t, d.run("explain", name(1)), "not accepted")

	assert.Contains(t, d.run("audit"), "repaired 0.")
	assert.Empty(t, d.AllRecords(d.CombinedTopic))
}
