package operating

import (
	"fmt"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
	"post-publication-combiner/test/newsroom"
	"post-publication-combiner/test/testbed"
)

// usePolicy gives later replicas a policy that bans a word, and no background audit.
func (d *desk) usePolicy(banned string) *agent {
	policy, address := d.newAgent(banned)
	d.UsePolicyAt(address)
	d.Env["AUDIT_RATE"] = "0"
	return policy
}

// publishAnnotated sends documents 1 to count with annotations, so that none is rechecked.
func (d *desk) publishAnnotated(count int, members ...string) {
	d.T.Helper()
	events := make([]newsroom.Event, count)
	for i := range events {
		d.SaveAnnotations(testbed.ID(i+1), testbed.Annotations("Shipping"))
		events[i] = d.Saved(story(i+1, 1, members...))
	}
	d.Send(events...)
	d.service.Idle()
}

func (d *desk) awaitHeld(count int) {
	d.T.Helper()
	d.Eventually(fmt.Sprint(count, " listed holds"), func() bool {
		return d.ask("/admin/audit").Get("[held,listed]").Raw == fmt.Sprintf("[%d,%d]", count, count)
	})
}

// skipTheBrakesWait makes every hold 30 s older, and returns the brake's reason for holding them.
func (d *desk) skipTheBrakesWait() (why string) {
	d.T.Helper()
	d.Exec(`UPDATE holds SET since = since - 30000`)
	d.Eventually("the brake to hold them", func() bool {
		why = d.ask("/admin/audit").Text("brake")
		return why != ""
	})
	return why
}

// awaitHoldsToEnd brings the next looks at held documents forward.
func (d *desk) awaitHoldsToEnd() {
	d.T.Helper()
	d.Exec(`UPDATE holds SET due = 1`)
	d.awaitHeld(0)
}

func (d *desk) decide(body string, args ...any) testbed.Response {
	return d.service.Admin(http.MethodPost, "/admin/audit", fmt.Sprintf(body, args...))
}

func TestRefreshesUnderABrokenPolicyAreHeldAndGoOutOnceItIsMended(t *testing.T) {
	const count, organisation = 25, 100
	d := newDesk(t)
	policy := d.usePolicy("nothing")
	d.start()
	d.Await(d.Publish(testbed.Article(organisation, 1)))
	d.publishAnnotated(count, dependsOn(organisation))

	policy.banned.Store("Quince")
	d.Publish(testbed.Article(organisation, 2))
	d.awaitHeld(count)
	assert.Contains(t, d.skipTheBrakesWait(), "25 documents would be removed")
	assert.Contains(t, d.run("explain", name(1)), "the refresh of a dependant found that the policy skips it")
	d.Eventually("health to fail", func() bool { return d.failing("brake") != "" })

	policy.banned.Store("nothing")
	d.awaitHoldsToEnd()
	d.AwaitLast(testbed.ID(count), "dependencies.parent.0.content.title", testbed.Title(2))
	d.Eventually("health to pass", func() bool { return d.failing("brake") == "" })
	assert.Empty(t, d.deleted())
}

func TestAMistypedListOfTypesUnpublishesNothing(t *testing.T) {
	d := newDesk(t)
	d.start()
	d.publishAnnotated(8)
	d.stop()
	d.Exec(`UPDATE documents SET checked = 1, marked = 1`)
	d.service = d.Spawn(binary, testbed.Env{"WHITELISTED_CONTENT_TYPES": "Artcle"}).Ready()
	d.awaitHeld(8)
	assert.Contains(t, d.skipTheBrakesWait(), "in an archive of 8")
	assert.Contains(t, d.run("audit", "--held"), `the type "Article" is not accepted (to remove, found by the background audit)`)

	d.stop()
	d.start()
	d.awaitHoldsToEnd()
	assert.Len(t, d.AllRecords(d.CombinedTopic), 8)
}

func TestAPolicyThatSkipsNothingForAWhileExposesNothing(t *testing.T) {
	d := newDesk(t)
	policy := d.usePolicy("Quince")
	delete(d.Env, "AUDIT_RATE")
	d.start()
	d.publishAnnotated(2)
	d.Exec(`DELETE FROM queue WHERE kind = 'recheck'`) // A recheck may undo the skip that called for it.
	d.Eventually("the policy's revision", func() bool {
		return d.Exec(`UPDATE settings SET value = value WHERE value LIKE '%Quince%'`) > 0
	})

	policy.banned.Store("nothing")
	d.awaitHeld(2)
	assert.Contains(t, d.skipTheBrakesWait(), "only an operator may let out")
	policy.banned.Store("Quince")
	d.awaitHoldsToEnd()
	assert.Empty(t, d.AllRecords(d.CombinedTopic))
}

func TestAnAuditOfEmptiedServicesChangesNothingUntilItIsConfirmed(t *testing.T) {
	const count = 8
	d := newDesk(t)
	d.start()
	d.publishAnnotated(count)
	for n := 1; n <= count; n++ {
		d.Internal.Put(testbed.ID(n), nil)
	}
	listed, err := d.try("audit")
	require.ErrorContains(t, err, "8 changes are held")
	assert.Contains(t, listed, "it would be sent without its annotations (to degrade")

	for n := 1; n <= count; n++ {
		d.Store.Put(testbed.ID(n), nil)
	}
	d.Exec(`UPDATE documents SET lag_since = 1`)
	listed, err = d.try("audit")
	require.ErrorContains(t, err, "8 changes are held")
	assert.Contains(t, listed, "no longer has the document (to remove")
	assert.Len(t, d.AllRecords(d.CombinedTopic), count)

	assert.Contains(t, d.run("audit", "--confirm"), name(count))
	d.Eventually("every removal", func() bool { return len(d.deleted()) == count })
	assert.Contains(t, d.run("explain", name(1)), "It was removed after the audit found")
}

func TestDuringAPassADecisionCoversTheListThatWasSeenAndACancelLetsNothingThrough(t *testing.T) {
	d := newDesk(t)
	policy := d.usePolicy("nothing")
	d.start()
	if d.Env["DATABASE_URL"] != "" {
		d.Spawn(binary, nil).Ready()
	}
	d.publishAnnotated(200)
	policy.banned.Store("Quince")
	require.Equal(t, http.StatusAccepted, d.decide(`{"rate":8}`).Status)
	// outgrownList returns a list once the pass has found more than it has.
	outgrownList := func() (seen testbed.Response) {
		d.Eventually("a list", func() bool {
			seen = d.ask("/admin/audit")
			return seen.Get("listed").Int() > 0
		})
		d.Eventually("a longer one", func() bool { return d.ask("/admin/audit").Get("listed").Int() > seen.Get("listed").Int() })
		return seen
	}

	first := outgrownList()
	assert.Equal(t, http.StatusConflict, d.decide(`{"confirm":true}`).Status)
	assert.Equal(t, http.StatusConflict, d.decide(`{"confirm":true,"list":"zzzzzzzzzz"}`).Status)
	assert.Contains(t, d.run("audit", "--confirm", "--list", first.Text("list")), "Let "+first.Text("listed")+" changes through")
	second := outgrownList()
	assert.Equal(t, second.Text("listed"), d.decide(`{"dismiss":true,"list":%q}`, second.Text("list")).Text("dismissed"))

	d.service.Admin(http.MethodDelete, "/admin/audit", "")
	d.Eventually("the pass to end", func() bool { return !d.ask("/admin/audit").Get("running").Bool() })
	assert.True(t, d.ask("/admin/audit").Get("cancelled").Bool())
	assert.Contains(t, d.skipTheBrakesWait(), "the audit that found them was cancelled")
	d.service.Idle()
	assert.Len(t, d.deleted(), int(first.Get("listed").Int()))
}

func TestHoldsThatARestoreBringsBackEndWhereTheirChangesHaveBeenMade(t *testing.T) {
	d := newDesk(t)
	policy := d.usePolicy("nothing")
	d.start()
	d.publishAnnotated(8)
	policy.banned.Store("Quince")
	_, err := d.try("audit")
	require.ErrorContains(t, err, "8 changes are held")
	file := filepath.Join(t.TempDir(), "combiner.backup")
	d.run("backup", file)
	d.run("audit", "--confirm")
	d.service.Idle()

	d.run("restore", file)
	d.awaitHoldsToEnd()
	assert.Len(t, d.deleted(), 8)
}

func TestAReindexSendsTheDeleteOfARestrictedStoryThatTheOriginalMayHaveSent(t *testing.T) {
	d := newDesk(t)
	d.usePolicy("Quince 2")
	d.Saved(story(1, 1))
	d.Saved(story(2, 1))
	d.start()
	assert.Contains(t, d.run("reindex", "--all"), "Reindexed 2 of 2.")
	assert.Equal(t, []model.UUID{testbed.ID(2)}, d.deleted())
	assert.Contains(t, d.run("explain", name(2)), "It was removed after a reindex found")
}

func TestAReindexWhoseChangesWaitIsNoRunningAudit(t *testing.T) {
	d := newDesk(t)
	policy := d.usePolicy("nothing")
	d.start()
	d.publishAnnotated(60)
	policy.banned.Store("Quince")
	require.Equal(t, http.StatusAccepted, d.service.Admin(http.MethodPost, "/admin/reindex", `{"all":true,"rate":2}`).Status)
	d.Eventually("a hold", func() bool { return d.ask("/admin/audit").Get("held").Int() > 0 })
	assert.Equal(t, "[false,false]", d.ask("/admin/audit").Get("[running,settled]").Raw)
}
