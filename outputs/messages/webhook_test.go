package messages_test

import (
	"encoding/base64"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"post-publication-combiner/model"
	"post-publication-combiner/outputs/messages"
	"post-publication-combiner/test/testbed"
)

func secretOf(letter string) string {
	return "whsec_" + base64.StdEncoding.EncodeToString([]byte(strings.Repeat(letter, 32)))
}

// receiver checks each request with the specification's own library, and keeps those that it takes.
type receiver struct {
	// answer, where set, gives the status for a request's body.
	answer atomic.Pointer[func(r *http.Request, body gjson.Result) int]

	mu    sync.Mutex
	taken []gjson.Result
	ids   []string
}

func useReceiver(bed *testbed.Bed) *receiver {
	r := new(receiver)
	verifier, err := standardwebhooks.NewWebhook(secretOf("a"))
	require.NoError(bed.T, err)
	address := bed.Serve(func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return
		}
		assert.NoError(bed.T, verifier.Verify(body, request.Header))
		status := http.StatusNoContent
		if answer := r.answer.Load(); answer != nil {
			status = (*answer)(request, gjson.ParseBytes(body))
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.ids = append(r.ids, request.Header.Get("Webhook-Id"))
		if status == http.StatusNoContent {
			r.taken = append(r.taken, gjson.ParseBytes(body))
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
	})
	bed.Env["WEBHOOK_URLS"] += "\n" + address + "/hook/s3cret"
	bed.Env["WEBHOOK_SECRET"] = secretOf("b") + ", " + secretOf("a")
	return r
}

func (r *receiver) answerWith(answer func(*http.Request, gjson.Result) int) { r.answer.Store(&answer) }

func (r *receiver) titles() (titles []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, event := range r.taken {
		titles = append(titles, titleOf(event.Get("data")))
	}
	return titles
}

// last is the body of the last request about a document.
func (r *receiver) last(n int) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, event := range slices.Backward(r.taken) {
		if event.Get("data.uuid").Str == string(testbed.ID(n)) {
			return event.Raw
		}
	}
	return ""
}

func receiverStatus(service *testbed.Replica) gjson.Result {
	return service.Admin(http.MethodGet, "/admin/status", "").Get("outputs.#(receiver==true)")
}

func TestANewReceiverGetsEveryDocumentAndThenEachChange(t *testing.T) {
	bed := newBed(t)
	service := start(bed)
	earlier := bed.Await(bed.Publish(titled(1, 1, "Earlier")))
	service.Idle()
	require.NoError(t, service.Stop())

	hook := useReceiver(bed)
	service = bed.Start(testbed.Env{"OUTPUTS": ""}, messages.New())
	service.Idle()
	assert.Equal(t, "document.changed", gjson.Get(hook.last(1), "type").Str)
	assert.Equal(t, string(earlier.Body), gjson.Get(hook.last(1), "data").Raw)
	bed.Await(bed.Delete(testbed.ID(1), 2))
	service.Idle()
	assert.Equal(t, "document.removed", gjson.Get(hook.last(1), "type").Str)

	sent := hook.titles()
	require.NoError(t, service.Stop())
	start(bed).Idle()
	assert.Equal(t, sent, hook.titles(), "a restart sends nothing again")
}

func TestAReceiverThatWasAwayGetsRemovalsFirstAndThenCurrentStates(t *testing.T) {
	bed := newBed(t)
	hook := useReceiver(bed)
	hook.answerWith(func(*http.Request, gjson.Result) int { return http.StatusServiceUnavailable })
	service := start(bed)
	const documents = 80
	for revision, title := range []string{"Outdated", "Current"} {
		var last string
		for n := range documents {
			last = bed.Publish(titled(n, revision+1, title))
		}
		bed.Await(last)
	}
	bed.Await(bed.Publish(titled(documents, 1, "Libel")))
	require.Equal(t, http.StatusNoContent, service.Admin(http.MethodPut, takedownOf(documents), "").Status)
	bed.Eventually("the status", func() bool {
		status := receiverStatus(service)
		return status.Get("backlog").Int() == documents+1 && status.Get("lagSeconds").Float() > 1
	})
	assert.Equal(t, "the receiver answered 503 Service Unavailable", receiverStatus(service).Get("lastError").Str)
	for _, page := range []string{"/metrics", "/console"} {
		bed.Eventually(page, func() bool {
			return strings.Contains(string(service.Admin(http.MethodGet, page, "").Body), "answered 503")
		})
		assert.NotContains(t, string(service.Admin(http.MethodGet, page, "").Body), "s3cret")
	}
	assert.NotContains(t, service.Log(), "s3cret")

	hook.answer.Store(nil)
	service.Idle()
	titles := hook.titles()
	assert.Less(t, slices.Index(titles, "deleted"), documents/2)
	slices.Sort(titles)
	assert.Equal(t, []string{"Current", "deleted"}, slices.Compact(titles))
}

func TestAReceiverThatHangsOrRefusesADocumentDelaysNoOther(t *testing.T) {
	bed := newBed(t)
	hanging, choosy := useReceiver(bed), useReceiver(bed)
	hanging.answerWith(func(r *http.Request, _ gjson.Result) int {
		<-r.Context().Done()
		return http.StatusGatewayTimeout
	})
	choosy.answerWith(func(r *http.Request, body gjson.Result) int {
		assert.NotEqual(t, "/elsewhere", r.URL.Path)
		if body.Get("data.content.title").Str == "Refused" {
			return http.StatusTemporaryRedirect
		}
		return http.StatusNoContent
	})
	service := start(bed)
	bed.Await(bed.Publish(titled(0, 1, "Refused")))
	bed.Eventually("a retry", func() bool {
		choosy.mu.Lock()
		defer choosy.mu.Unlock()
		return len(choosy.ids) >= 2 && assert.Equal(t, choosy.ids[0], choosy.ids[1])
	})
	for n := 1; n <= 40; n++ {
		bed.Publish(testbed.Article(n, 1))
	}
	bed.Eventually("the other documents", func() bool { return len(choosy.titles()) == 40 })
	assert.Empty(t, hanging.titles())
	explained := service.Admin(http.MethodGet, "/admin/documents/"+string(testbed.ID(0)), "")
	assert.Contains(t, explained.Text("outputs.#.problem"), "no redirect is followed")
}

func TestAReceiverThatHangsOnLargeDocumentsLeavesMemoryForOtherReaders(t *testing.T) {
	bed := newBed(t)
	hanging, healthy := useReceiver(bed), useReceiver(bed)
	var gaveUp atomic.Bool
	hanging.answerWith(func(r *http.Request, _ gjson.Result) int {
		<-r.Context().Done()
		gaveUp.Store(true)
		return http.StatusGatewayTimeout
	})
	service := start(bed)
	const documents = 7
	for n := range documents {
		bed.Publish(titled(n, 1, "Large", `"body":"`+strings.Repeat("x", 1<<20)+`"`))
	}
	bed.Eventually("the other receiver", func() bool { return len(healthy.titles()) == documents })
	assert.Len(t, newReader(t).readAll(service, ""), documents)
	assert.False(t, gaveUp.Load(), "the others have waited for a request's timeout")
}

func TestAReceiverThatRefusesEveryRemovalStillGetsChanges(t *testing.T) {
	bed := newBed(t)
	hook := useReceiver(bed)
	var refused atomic.Int64
	hook.answerWith(func(_ *http.Request, body gjson.Result) int {
		if body.Get("data.deleted").Bool() {
			refused.Add(1)
			return http.StatusInternalServerError
		}
		return http.StatusNoContent
	})
	start(bed)
	const removals = 300 // Their retries would use up any slow pace.
	var deletes []*model.Combination
	for n := range removals {
		deletes = append(deletes, &model.Combination{UUID: testbed.ID(n), Version: 1, Deleted: true})
	}
	bed.Inject(bed.CombinedTopic, deletes...)
	bed.Eventually("the refusals", func() bool { return refused.Load() >= 16 })
	bed.Publish(titled(removals, 1, "News"))
	bed.Eventually("the change", func() bool { return len(hook.titles()) == 1 })
}

func TestBadWebhookSettingsStopTheStartAndQuoteNoSecret(t *testing.T) {
	bed := newBed(t)
	for _, c := range []struct{ addresses, secret, cause string }{
		{"http://127.0.0.1:1/s3cret", "", "needs WEBHOOK_SECRET"},
		{"http://127.0.0.1:1/s3cret", "whsec_s3cret", "secret 1 is not"},
		{"127.0.0.1/s3cret", secretOf("a"), "address 1"},
	} {
		err := bed.Launch(testbed.Env{"WEBHOOK_URLS": c.addresses, "WEBHOOK_SECRET": c.secret}, messages.New()).Exit()
		require.ErrorContains(t, err, c.cause)
		assert.NotContains(t, err.Error(), "s3cret")
	}
}
