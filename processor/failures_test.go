package processor_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"post-publication-combiner/app/recovery"
	"post-publication-combiner/test/testbed"
)

func TestAnOutageParksNothingAndLosesNothing(t *testing.T) {
	bed, r := start(t, nil)
	r.Idle()
	bed.Internal.SetFault(testbed.Failing(http.StatusBadGateway))
	for n := range 50 {
		bed.Publish(article(n, 1))
	}
	bed.Eventually("/__gtg to say so", func() bool {
		return strings.Contains(string(r.Get("/__gtg").Body), "internal-content: /__gtg answered 502")
	})
	assert.Equal(t, http.StatusOK, r.Get("/__ready").Status)
	bed.Internal.SetFault(nil)
	r.Idle()
	assert.Len(t, bed.AllRecords(bed.CombinedTopic), 50)
	assert.NotContains(t, r.Log(), "Parked")
}

func TestAFailingDocumentIsParkedAndTriedAtOnceAfterARestart(t *testing.T) {
	bed, r := start(t, nil)
	bed.Internal.SetFault(testbed.Failing(http.StatusInternalServerError, id(1)))
	failing := bed.Publish(article(1, 1))
	bed.Await(bed.Publish(article(2, 1)))
	assert.Contains(t, awaitPending(bed, r, 1, "parked"), "internal-content: answered 500")
	assert.Equal(t, failing, r.Admin(http.MethodGet, "/admin/pending", "").Text("parked.0.transactionId"))
	require.NoError(t, r.Stop())

	passTime(bed, `UPDATE queue SET due = due + 3600000`)
	bed.Internal.SetFault(nil)
	bed.Start(nil)
	assert.Equal(t, title(1), bed.Await(failing).Text("content.title"))
}

func TestAMessageTooLargeForItsTopicWaitsUntilTheTopicTakesIt(t *testing.T) {
	bed, r := start(t, nil)
	limit := func(bytes string) {
		_, err := bed.Admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: &bytes}},
			bed.CombinedTopic)
		require.NoError(t, err)
	}
	limit("10000")
	bed.Await(bed.Publish(article(2, 1)))
	large := bed.Publish(article(1, 1, `"body":"`+strings.Repeat("x", 20_000)+`"`))
	assert.Contains(t, awaitPending(bed, r, 1, "parked"), "refused by Kafka")
	assert.EqualValues(t, 1, r.Admin(http.MethodPost, "/admin/pending/retry", "").Get("retried").Int())
	limit("100000")
	bed.Await(large)
}

func TestACleanStopInAnOutageRepeatsNothing(t *testing.T) {
	bed, r := start(t, nil)
	r.Idle()
	reached, _ := bed.Hold(bed.Internal, id(0))
	for n := range 30 {
		bed.Publish(article(n%10, 1+n/10))
	}
	reached()
	bed.Eventually("the other documents", func() bool { return len(bed.Records(bed.CombinedTopic)) == 27 })
	require.NoError(t, r.Stop())
	bed.Start(nil).Idle()
	assert.Len(t, bed.AllRecords(bed.CombinedTopic), 30)
	bed.AwaitLast(id(0), "content.title", title(3))
}

func TestAWriteThatLandsBehindALaterOneIsFollowedByACurrentOne(t *testing.T) {
	t.Parallel()
	bed := testbed.NewOn(t, nil, "")
	r := bed.Start(nil)
	var writes atomic.Int64
	bed.Embedded.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		return nil, errors.New("hang up"), request.(*kmsg.ProduceRequest).Topics[0].Topic == bed.CombinedTopic && writes.Add(1) == 1
	})
	late := bed.Await(bed.Publish(article(1, 1))).Record
	bed.Await(bed.Delete(id(1), 2))
	r.Idle()
	require.NoError(t, bed.Produce(t.Context(), &kgo.Record{Topic: late.Topic, Key: late.Key, Value: late.Value}))
	bed.AwaitLast(id(1), "trigger.kind", "recheck")
	assert.Equal(t, []string{"false", "true", "false", "true"}, texts(bed, r, 1, "deleted"))
}

func TestAWrongBaseURLDoesNotPassForMissingDocuments(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	bed.Internal.SetFault(testbed.Failing(http.StatusNotFound))
	r := bed.Start(nil)
	tid := bed.Publish(article(1, 1))
	bed.Eventually("the event to wait", func() bool {
		return r.Admin(http.MethodGet, "/admin/status", "").Get(`lags.#(stage=="work").records`).Int() == 1
	})
	bed.Eventually("/__gtg to say why", func() bool { return strings.Contains(string(r.Get("/__gtg").Body), "check the base URL") })
	bed.Internal.SetFault(nil)
	assert.Equal(t, title(1), bed.Await(tid).Text("internalContent.title"))
}

func TestAForeignDatabaseIsRefusedUnlessItIsAdopted(t *testing.T) {
	bed, first := start(t, nil)
	bed.Await(bed.Publish(article(1, 1)))
	foreign := testbed.Env{"DATA_DIR": t.TempDir(), "DATABASE_URL": ""}
	require.ErrorContains(t, bed.Launch(foreign).Exit(), "DATABASE_URL")

	foreign["ADOPT_DATABASE"] = "true"
	second := bed.Start(foreign)
	require.ErrorIs(t, first.Exit(), recovery.ErrForeignDatabase)
	second.Idle()
	assert.Equal(t, "reindex", bed.Messages(bed.ForcedTopic, id(1))[0].Text("trigger.kind"))
}

func TestAPauseHoldsEveryReplicaAndARestart(t *testing.T) {
	bed, r := start(t, nil)
	bed.Await(bed.Publish(article(1, 1)))
	require.Equal(t, http.StatusNoContent, r.Admin(http.MethodPost, "/admin/intake/pause", "").Status)
	held := bed.Publish(article(1, 2))
	require.NoError(t, r.Stop())
	r = bed.Start(nil)
	require.Equal(t, http.StatusOK, r.Do(http.MethodPost, "/"+string(id(1)), "").Status)
	assert.JSONEq(t, `[0,1]`, r.Admin(http.MethodGet, "/admin/status", "").Get("[intakeMembers,lags.0.records]").Raw)
	r.Admin(http.MethodPost, "/admin/intake/resume", "")
	bed.Await(held)
}

func TestAReindexSendsTheArchiveAndDeletesAndSurvivesARestart(t *testing.T) {
	const archived = 40
	bed, r := start(t, nil)
	bed.Await(bed.Delete(id(archived), 1))
	for n := range archived {
		bed.Saved(article(n, 1))
	}
	reached, _ := bed.Hold(bed.Store, id(0))
	require.Equal(t, http.StatusAccepted, r.Admin(http.MethodPost, "/admin/reindex", `{"all":true,"rate":20}`).Status)
	reached()
	require.NoError(t, r.Stop())
	require.Empty(t, bed.Messages(bed.ForcedTopic, id(0)))
	r = bed.Start(nil)
	r.Idle()
	assert.Len(t, bed.AllRecords(bed.ForcedTopic), archived+1)
	assert.True(t, bed.Messages(bed.ForcedTopic, id(archived))[0].Get("deleted").Bool())
	assert.JSONEq(t, fmt.Sprintf(`[false,%d]`, archived+1), r.Admin(http.MethodGet, "/admin/reindex", "").Get("[running,done]").Raw)
	assert.Len(t, bed.AllRecords(bed.CombinedTopic), 1)

	r.Admin(http.MethodPost, "/admin/reindex", `{"all":true,"rate":1}`)
	require.Equal(t, http.StatusNoContent, r.Admin(http.MethodDelete, "/admin/reindex", "").Status)
	r.Idle()
	assert.True(t, r.Admin(http.MethodGet, "/admin/reindex", "").Get("cancelled").Bool())
	assert.Less(t, len(bed.AllRecords(bed.ForcedTopic)), 2*archived)
}

func TestAnOutageThatNoGoodToGoRouteAdmitsStillFailsOurs(t *testing.T) {
	bed, r := start(t, nil)
	bed.Collections.SetFault(testbed.Failing(http.StatusInternalServerError))
	tid := bed.Annotate(id(1), "Trade")
	bed.Eventually("/__gtg to say so", func() bool { return strings.Contains(string(r.Get("/__gtg").Body), "collections: answered 500") })
	bed.Collections.SetFault(nil)
	bed.Await(tid)
	bed.Eventually("/__gtg to pass", func() bool { return r.Get("/__gtg").Status == http.StatusOK })
}

func TestWritesThatKafkaRefusesFailTheHealthCheckUntilTheyAreTaken(t *testing.T) {
	t.Parallel()
	bed := testbed.NewOn(t, nil, "")
	r := bed.Start(nil)
	fault := bed.Embedded.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: bed.CombinedTopic, Err: kerr.NotEnoughReplicas,
		Count: -1})
	tid := bed.Publish(article(1, 1))
	bed.Eventually("/__gtg to say so", func() bool { return strings.Contains(string(r.Get("/__gtg").Body), "Not Enough Replicas") })
	fault.Remove()
	bed.Await(tid)
	bed.Eventually("/__gtg to pass", func() bool { return r.Get("/__gtg").Status == http.StatusOK })
}
