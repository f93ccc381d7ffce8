package processor_test

import (
	"fmt"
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

const (
	firstStatus = "dependencies.contacts.0.status"
	firstPhone  = "dependencies.contacts.0.content.phone"
)

// contact is document 0, of a type that is not sent.
func contact(revision int, phone string, more ...string) []byte {
	return article(0, revision, append(more, `"type":"Contact","phone":"`+phone+`"`)...)
}

func page(n, revision int) []byte {
	return article(n, revision, fmt.Sprintf(`"dependencies":{"contacts":[{"uuid":%q,"fields":["phone"]}]}`, id(0)))
}

func child(n, revision, parent int) []byte {
	return article(n, revision, fmt.Sprintf(`"dependencies":{"parent":[{"uuid":%q,"fields":["title"],"follow":true}]}`, id(parent)))
}

func TestADependantIsSentOnlyWhenWhatItDeclaredChanges(t *testing.T) {
	bed, r := start(t, nil)
	bed.Await(bed.Publish(page(1, 1)))
	cause := bed.Publish(contact(1, "111"))
	refresh := bed.Await(cause)
	assert.JSONEq(t, fmt.Sprintf(`{"kind":"dependency","uuid":%q}`, id(0)), refresh.Get("trigger").Raw)
	assert.Equal(t, newsroom.ContentOrigin, refresh.Headers.Get(model.HeaderOrigin))

	for _, change := range []func(){
		func() { bed.Publish(contact(2, "111", `"title":"Undeclared"`)) },
		func() { bed.Publish(contact(3, "222", testbed.Restricted)) },
		func() { bed.Publish(contact(4, "333")) },
		func() { r.Admin(http.MethodPut, "/admin/takedowns/"+string(id(0)), "") },
		func() { r.Admin(http.MethodDelete, "/admin/takedowns/"+string(id(0)), "") },
		func() { bed.Delete(id(0), 5) },
		func() { bed.Publish(article(1, 2)) },
		func() { bed.Publish(contact(6, "444")) },
	} {
		change()
		r.Idle()
	}
	assert.Equal(t, []string{`["missing"]`, `["ok","111"]`, `["withheld"]`, `["ok","333"]`, `["withheld"]`, `["ok","333"]`, `["missing"]`,
		`[]`},
		texts(bed, r, 1, "["+firstStatus+","+firstPhone+"]"))
	assert.Zero(t, explain(r, 0).Get("dependants.total").Int())
}

func TestATargetThatChangesWhileItIsReadIsNotMissed(t *testing.T) {
	bed, r := start(t, nil)
	bed.Saved(contact(1, "old"))
	reached, release := bed.Hold(bed.Store, id(0))
	bed.Publish(page(1, 1))
	reached()
	bed.Publish(contact(2, "new"))
	awaitPending(bed, r, 1, "refresh")
	release()
	assert.Equal(t, []string{"old", "new"}, texts(bed, r, 1, firstPhone))
}

func TestEventsThatWaitTogetherEachShowWhatTheyDeclare(t *testing.T) {
	bed, r := start(t, nil)
	bed.Saved(contact(1, "111"))
	reached, release := bed.Hold(bed.Internal, id(1))
	bed.Publish(page(1, 1))
	reached()
	another := fmt.Sprintf(`"dependencies":{"contacts":[{"uuid":%q,"fields":["phone"]}]}`, id(2))
	for _, content := range [][]byte{page(1, 2), page(1, 3), testbed.Article(1, 4, another), page(1, 5)} {
		bed.Publish(content)
		bed.Eventually("intake", func() bool { return len(bed.AllRecords(bed.WorkTopic())) == len(bed.AllRecords(bed.ContentTopic)) })
	}
	release()
	assert.Equal(t, []string{"ok", "ok", "ok", "missing", "ok"}, texts(bed, r, 1, firstStatus))
}

func TestALaggingTargetNeverLeavesItsDependantBehind(t *testing.T) {
	bed, r := start(t, nil)
	bed.Publish(contact(1, "old"))
	bed.Await(bed.Publish(page(1, 1)))
	r.Idle()
	bed.Send(bed.Unsaved(contact(2, "new")))
	bed.Eventually("the fan-out to wait", func() bool { return strings.Contains(explain(r, 0).Text("pending.0.error"), "behind") })
	bed.Saved(contact(2, "new"))
	assert.Equal(t, []string{"old", "new"}, texts(bed, r, 1, firstPhone))
}

func TestAFailingTargetIsUnavailableUntilItIsRead(t *testing.T) {
	bed, r := start(t, nil)
	bed.Saved(contact(1, "111"))
	bed.Store.SetFault(testbed.Failing(http.StatusInternalServerError, id(0)))
	assert.Equal(t, "unavailable", bed.Await(bed.Publish(page(1, 1))).Text(firstStatus))
	assert.Equal(t, http.StatusOK, r.Do(http.MethodPost, "/"+string(id(1)), "").Status)
	bed.Store.SetFault(nil)
	bed.AwaitLast(id(1), firstPhone, "111")
}

func TestFollowingStopsAtACycleAndAtTenDeep(t *testing.T) {
	bed, r := start(t, nil)
	for n := range 12 {
		bed.Saved(child(n, 1, n+1))
	}
	depth := func(m testbed.Message) int { return strings.Count(m.Get("dependencies").Raw, `"status"`) }
	assert.Equal(t, model.MaxFollowDepth, depth(bed.Await(bed.Publish(child(0, 2, 1)))))

	bed.Publish(child(2, 2, 0))
	r.Idle()
	messages := bed.Messages(bed.CombinedTopic, id(0))
	require.Len(t, messages, 2)
	assert.Equal(t, 3, depth(messages[1]), "1, 2, and itself listed but not followed")
}

func TestAForcedMessageLeavesTheRefreshThatIsOwed(t *testing.T) {
	bed, r := start(t, nil)
	bed.Publish(contact(1, "old"))
	bed.Publish(page(1, 1))
	r.Idle()
	change := bed.Saved(contact(2, "new"))
	require.Equal(t, http.StatusOK, r.Do(http.MethodPost, "/"+string(id(1)), "").Status)
	assert.Equal(t, "new", bed.Messages(bed.ForcedTopic, id(1))[0].Text(firstPhone))
	assert.Equal(t, "new", bed.Await(bed.Send(change)).Text(firstPhone))
}

func TestAChangeThatOnlyAForceFindsReachesDependants(t *testing.T) {
	bed, r := start(t, nil)
	bed.Publish(contact(1, "old"))
	bed.Publish(page(1, 1))
	r.Idle()
	bed.Saved(contact(2, "new"))
	require.Equal(t, http.StatusUnprocessableEntity, r.Do(http.MethodPost, "/"+string(id(0)), "").Status)
	bed.AwaitLast(id(1), firstPhone, "new")
}

func TestAFanOutReadsItsTargetOnlyAFewTimes(t *testing.T) {
	const dependants = 1050 // More than a page of edges.
	bed, r := start(t, nil)
	events := []newsroom.Event{bed.Saved(contact(1, "old"))}
	for n := 1; n <= dependants; n++ {
		events = append(events, bed.Saved(page(n, 1)))
	}
	bed.Send(events...)
	r.Idle()
	var reads atomic.Int64
	bed.Store.SetFault(func(asked model.UUID, _ http.ResponseWriter, _ *http.Request) bool {
		if asked == id(0) {
			reads.Add(1)
		}
		return false
	})
	events = nil
	for revision := 2; revision <= 20; revision++ {
		events = append(events, bed.Saved(contact(revision, fmt.Sprint(revision))))
	}
	bed.Send(events...)
	r.Idle()
	showing := map[string]int{}
	for _, record := range bed.AllRecords(bed.CombinedTopic) {
		showing[bed.Parse(record).Text(firstPhone)]++
	}
	assert.Equal(t, map[string]int{"old": dependants, "20": dependants}, showing)
	assert.Less(t, reads.Load(), int64(dependants/5))
}

func TestPathsFindDependenciesAndAMalformedOneCostsNothing(t *testing.T) {
	bed, _ := start(t, testbed.Env{"DEPENDENCY_PATHS": "items=items.#.uuid"})
	bed.Collections.Put(id(2), []byte(`{}`))
	m := bed.Await(bed.Publish(article(1, 1, fmt.Sprintf(`"items":[{"uuid":%q},{"uuid":"nope"}]`, id(2)))))
	assert.JSONEq(t,
		fmt.Sprintf(
			`{"items":[{"uuid":%q,"status":"ok","content":{"type":"ContentCollection"}},{"status":"invalid",`+
				`"error":"no UUID in \"nope\""}]}`, id(2)),
		m.Get("dependencies").Raw)
}

func TestADocumentThatReachesTooFarIsParkedUntilItIsMended(t *testing.T) {
	bed, r := start(t, nil)
	targets := make([]string, model.MaxTargets+1)
	for i := range targets {
		targets[i] = fmt.Sprintf("%q", id(i+2))
	}
	parked := bed.Publish(article(1, 1, `"dependencies":[`+strings.Join(targets, ",")+`]`))
	assert.Contains(t, awaitPending(bed, r, 1, "parked"), "more than 5000 targets")
	bed.Publish(article(1, 2))
	assert.Equal(t, title(2), bed.Await(parked).Text("content.title"))
}

func TestADependantThatCannotBeRebuiltIsSentAgainWithoutATargetThatIsTakenDown(t *testing.T) {
	bed, r := start(t, videoSchema(t))
	for _, content := range [][]byte{contact(1, "111"), page(1, 1), article(1, 2, invalidVideo), contact(2, "222")} {
		bed.Publish(content)
		r.Idle()
	}
	assert.Equal(t, []string{"111"}, texts(bed, r, 1, firstPhone), "the last valid revision stands")
	r.Admin(http.MethodPut, "/admin/takedowns/"+string(id(0)), "")
	assert.JSONEq(t, `["Edition 1",false]`, bed.AwaitLast(id(1), firstStatus, "withheld").Get("[content.title,deleted]").Raw)
}

func TestContentThatFailsItsSchemaIsNotSentThroughADependant(t *testing.T) {
	bed, _ := start(t, videoSchema(t))
	bed.Saved(article(0, 1, invalidVideo))
	assert.Equal(t, "unavailable", bed.Await(bed.Publish(page(1, 1))).Text(firstStatus))
	bed.Publish(contact(2, "111"))
	bed.AwaitLast(id(1), firstPhone, "111")
}

func TestNoLastMessageIsSentAgainWhileTheDatabaseCatchesUp(t *testing.T) {
	bed, r := start(t, videoSchema(t))
	for _, content := range [][]byte{contact(1, "111"), page(1, 1), article(1, 2, invalidVideo)} {
		bed.Publish(content)
		r.Idle()
	}
	bed.BeginCatchUp()
	r.Admin(http.MethodPut, "/admin/takedowns/"+string(id(0)), "")
	bed.Eventually("the retraction to be put off", func() bool {
		return bed.Exec(`UPDATE queue SET error = error WHERE kind = 'retract' AND error LIKE '%gone back in time%'`) > 0
	})
	assert.Len(t, bed.Messages(bed.CombinedTopic, id(1)), 1)

	bed.EndCatchUp()
	bed.AwaitLast(id(1), firstStatus, "withheld")
}
