package processor_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"post-publication-combiner/test/newsroom"
	"post-publication-combiner/test/testbed"
)

func TestInAnyOrderEveryEventIsAnsweredAndTheLastMessageIsCurrent(t *testing.T) {
	const documents, revisions = 30, 5
	bed, r := start(t, nil)
	random := rand.New(rand.NewPCG(1, 1))
	var events []newsroom.Event
	for n := range documents {
		for revision := 1; revision <= revisions; revision++ {
			if (n+revision)%4 == 0 {
				events = append(events, bed.Remove(id(n), testbed.Stamp(revision)))
			} else {
				events = append(events, bed.Saved(article(n, revision)))
			}
		}
	}
	events = append(events, events[:40]...)
	random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	bed.Send(events...)
	r.Idle()
	assert.Len(t, bed.AllRecords(bed.CombinedTopic), len(events))
	for n := range documents {
		messages, want := bed.Messages(bed.CombinedTopic, id(n)), fmt.Sprintf(`[%t,%q]`, (n+revisions)%4 == 0, testbed.Stamp(revisions))
		assert.JSONEq(t, want, messages[len(messages)-1].Get("[deleted,lastModified]").Raw)
	}
}

func TestAnOldRecordCarriesTheStoresStateAndNotItsOwn(t *testing.T) {
	bed, _ := start(t, nil)
	replayed := bed.Saved(article(1, 1))
	bed.Saved(article(1, 2))
	require.NoError(t,
		bed.Produce(t.Context(), &kgo.Record{Topic: replayed.Topic, Value: replayed.Value, Timestamp: time.Now().Add(-6 * time.Minute)}))
	assert.Equal(t, title(2), bed.Await(replayed.TransactionID).Text("content.title"))
}

func TestALaggingStoreParksAnEventWithoutHoldingUpTheNext(t *testing.T) {
	bed, r := start(t, nil)
	bed.Saved(article(1, 1))
	bed.Await(bed.Send(bed.Unsaved(article(1, 2))))
	parked := bed.Annotate(id(1), "Trade")
	assert.Contains(t, awaitPending(bed, r, 1, "parked"), "behind")
	bed.Await(bed.Send(bed.Unsaved(article(1, 3))))
	bed.Saved(article(1, 3))
	assert.Equal(t, title(3), bed.Await(parked).Text("content.title"))
}

func TestAStoreThatStaysBehindIsTakenAsRightAndRechecked(t *testing.T) {
	bed, r := start(t, nil)
	bed.Saved(article(1, 1))
	bed.Await(bed.Send(bed.Unsaved(article(1, 2))))
	parked := bed.Annotate(id(1), "Trade")
	awaitPending(bed, r, 1, "parked")
	passTime(bed, `UPDATE documents SET lag_since = lag_since - 30000 WHERE lag_since > 0`)
	assert.Equal(t, title(1), bed.Await(parked).Text("content.title"))

	r.Idle()
	recheckNow(bed, r, 1)
	assert.WithinDuration(t, time.Now().Add(9*time.Minute), explain(r, 1).Get("pending.0.due").Time(), time.Minute, "the second recheck")
	bed.Saved(article(1, 2))
	recheckNow(bed, r, 1)
	assert.Equal(t, []string{`["content","Edition 2"]`, `["annotations","Edition 1"]`, `["recheck","Edition 2"]`},
		texts(bed, r, 1, "[trigger.kind,content.title]"))
	assert.Empty(t, explain(r, 1).Get("pending").Array(), "all agrees")
}

func TestInternalContentThatComesLateIsPickedUpWithTheEventsHeaders(t *testing.T) {
	bed, r := start(t, nil)
	bed.Store.Put(id(1), article(1, 1))
	bed.Await(bed.Send(bed.Unsaved(article(1, 1))))
	bed.SaveAnnotations(id(1), testbed.Annotations("Trade"))
	recheckNow(bed, r, 1)
	m := bed.AwaitLast(id(1), "metadata.0.thing.prefLabel", "Trade")
	assert.Equal(t, newsroom.ContentOrigin, m.Headers.Get("Origin-System-Id"))
}

func TestAnEmptyPayloadIsADeleteOnlyOnceTheStoreAgrees(t *testing.T) {
	bed, r := start(t, nil)
	bed.Await(bed.Publish(article(1, 1)))
	bed.Send(newsroom.Event{Topic: bed.ContentTopic, Value: fmt.Appendf(nil, `{"contentUri":"http://a.example/%s","payload":{}}`, id(1))})
	r.Idle()
	bed.Remove(id(1), "")
	recheckNow(bed, r, 1)
	assert.Equal(t, []string{"false", "false", "true"}, texts(bed, r, 1, "deleted"))
}

func TestASlowForceStartsAgainRatherThanOutrankNewerState(t *testing.T) {
	bed, r := start(t, nil)
	bed.Await(bed.Publish(article(1, 1)))
	reached, release := bed.Hold(bed.Store, id(1))
	status := make(chan int)
	go func() { status <- r.Do(http.MethodPost, "/"+string(id(1)), "", "X-Request-Id", "tid_force").Status }()
	reached()
	bed.Await(bed.Publish(article(1, 2)))
	release()
	require.Equal(t, http.StatusOK, <-status)
	assert.Equal(t, title(2), bed.AwaitOn(bed.ForcedTopic, "tid_force").Text("content.title"))
}

func TestARestrictedRevisionWithdrawsThePublicOneUntilItEnds(t *testing.T) {
	bed, r := start(t, nil)
	bed.Await(bed.Publish(article(1, 1)))
	withdrawn := bed.Await(bed.Publish(article(1, 2, testbed.Restricted)))
	assert.JSONEq(t, `[true,null,"withdrawn"]`, withdrawn.Get("[deleted,content,trigger.kind]").Raw)
	bed.Annotate(id(1), "Trade")
	r.Idle()
	assert.Equal(t, "withdrawn", explain(r, 1).Text("state"))
	bed.Publish(article(1, 3))
	assert.Equal(t, []string{title(1), "", title(3)}, texts(bed, r, 1, "content.title"))
}

func TestATakedownNeedsNoUpstreamAndOutlastsLaterEvents(t *testing.T) {
	bed, r := start(t, nil)
	bed.Await(bed.Publish(article(1, 1, `"basePath":"/news/a b"`)))
	bed.Internal.SetFault(testbed.Failing(http.StatusServiceUnavailable))
	bed.Publish(article(1, 2, `"basePath":"/news/a b"`))
	require.Equal(t, http.StatusNoContent, r.Admin(http.MethodPut, "/admin/takedowns/news/a%20b", "").Status)
	bed.AwaitLast(id(1), "trigger.kind", "withdrawn")
	bed.Internal.SetFault(nil)
	bed.Publish(article(1, 3))
	assert.Equal(t, []string{"false", "true"}, slices.Compact(texts(bed, r, 1, "deleted")))
	assert.Equal(t, http.StatusNotFound, r.Do(http.MethodPost, "/"+string(id(1)), "").Status)
	assert.JSONEq(t, `["writer","document"]`, r.Admin(http.MethodGet, "/admin/takedowns", "").Get("takedowns.0.[by,scope]").Raw)

	r.Admin(http.MethodDelete, "/admin/takedowns/"+string(id(1)), "")
	bed.AwaitLast(id(1), "content.title", title(3))
}

func TestARecipesTakedownEmptiesThemAlsoForDependants(t *testing.T) {
	bed, r := start(t, nil)
	assert.Equal(t, "pie", bed.Await(bed.Publish(article(1, 1, `"recipes":[{"id":"pie"}]`))).Text("recipes.0.recipeUID"))
	bed.Await(bed.Publish(article(2, 1, fmt.Sprintf(`"dependencies":[%q]`, id(1)))))
	r.Admin(http.MethodPut, "/admin/takedowns/"+string(id(1))+"?only=recipes", "")
	assert.JSONEq(t, `[false,[]]`, bed.AwaitLast(id(1), "trigger.kind", "withdrawn").Get("[deleted,recipes]").Raw)
	assert.Equal(t, []string{"pie", ""}, texts(bed, r, 2, "dependencies.default.0.content.recipes.0.id"))
}

func TestAWholeTakedownDoesNotWaitBehindOneThatNeedsUpstream(t *testing.T) {
	bed, r := start(t, nil)
	bed.Await(bed.Publish(article(1, 1)))
	reached, _ := bed.Hold(bed.Store, id(1))
	r.Admin(http.MethodPut, "/admin/takedowns/"+string(id(1))+"?only=recipes", "")
	reached()
	bed.Store.SetFault(testbed.Failing(http.StatusServiceUnavailable))
	r.Admin(http.MethodPut, "/admin/takedowns/"+string(id(1)), "")
	bed.AwaitLast(id(1), "deleted", "true")
}

func TestARestrictedRevisionWithdrawsAlthoughTheStoreIsBehind(t *testing.T) {
	bed, r := start(t, nil)
	bed.Await(bed.Publish(article(1, 1)))
	bed.Await(bed.Send(bed.Unsaved(article(1, 2, testbed.Restricted))))
	bed.Annotate(id(1), "Trade")
	assert.Equal(t, []string{"content", "withdrawn"}, texts(bed, r, 1, "trigger.kind"))
}

func TestAStoredDocumentWithNoTimeIsRecheckedUntilItIsTheNewestPayload(t *testing.T) {
	bed, r := start(t, nil)
	untimed := func(revision int) []byte { return article(1, revision, `"lastModified":null`) }
	bed.Saved(untimed(1))
	bed.Await(bed.Send(newsroom.Event{Topic: bed.ContentTopic, TransactionID: "tid_2",
		Value: fmt.Appendf(nil, "FTMSG/1.0\nX-Request-Id: tid_2\n\n"+`{"payload":%s,"lastModified":%q}`, untimed(2), testbed.Stamp(2))}))
	bed.Await(bed.Annotate(id(1), "Trade"))
	bed.Saved(untimed(2))
	recheckNow(bed, r, 1)
	bed.AwaitLast(id(1), "content.title", title(2))
	assert.Empty(t, explain(r, 1).Get("pending").Array())
}

func TestAnAttemptThatStartsAgainForgetsTheWithdrawalItMeantToSend(t *testing.T) {
	bed, r := start(t, nil)
	bed.Await(bed.Publish(article(1, 1)))
	r.Idle()
	bed.Saved(article(1, 2, testbed.Restricted))
	reached, release := bed.Hold(bed.Store, id(1))
	tid := bed.Annotate(id(1), "Trade")
	reached()
	bed.Saved(article(1, 3))
	require.Equal(t, http.StatusOK, r.Do(http.MethodPost, "/"+string(id(1)), "").Status)
	release()
	assert.JSONEq(t, `["annotations","Edition 3"]`, bed.Await(tid).Get("[trigger.kind,content.title]").Raw)
}
