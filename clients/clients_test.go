package clients_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/sirupsen/logrus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/clients"
	"post-publication-combiner/model"
	"post-publication-combiner/test/testbed"
)

func newPool(t *testing.T, timeout time.Duration, maxConcurrency int) *clients.Pool {
	log := logrus.New()
	log.SetOutput(io.Discard)
	pool := clients.NewPool(timeout, maxConcurrency, prometheus.NewRegistry(), log)
	t.Cleanup(pool.Close)
	return pool
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func documents(t *testing.T, handler http.HandlerFunc) *clients.Documents {
	return newPool(t, testbed.Timeout, 64).Documents("store", serve(t, handler), "/{uuid}")
}

func getAll(t *testing.T, service *clients.Documents, count int) {
	var callers sync.WaitGroup
	for n := range count {
		callers.Go(func() {
			_, err := service.Get(t.Context(), clients.Caller{}, testbed.ID(n))
			assert.NoError(t, err)
		})
	}
	callers.Wait()
}

func TestOneDocumentsFailureIsReportedWhileTheServiceWorks(t *testing.T) {
	t.Parallel()
	for reason, answer := range map[string]func(http.ResponseWriter){
		"answered 500":       func(w http.ResponseWriter) { w.WriteHeader(http.StatusInternalServerError) },
		"answered 503":       func(w http.ResponseWriter) { w.WriteHeader(http.StatusServiceUnavailable) },
		"answered 204":       func(w http.ResponseWriter) { w.WriteHeader(http.StatusNoContent) },
		"not a JSON object":  func(w http.ResponseWriter) { fmt.Fprint(w, "null") },
		"another document":   func(w http.ResponseWriter) { fmt.Fprintf(w, `{"uuid":%q}`, testbed.ID(2)) },
		"another document, ": func(w http.ResponseWriter) { fmt.Fprintf(w, `{"schema_name":"guide","content_id":%q}`, testbed.ID(2)) },
		"a notice":           func(w http.ResponseWriter) { fmt.Fprint(w, `{"message":"Back soon"}`) },
		"larger than 16":     func(w http.ResponseWriter) { fmt.Fprint(w, strings.Repeat(" ", model.MaxRecordBytes)+"{}") },
	} {
		service := documents(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/"+string(testbed.ID(1)) {
				http.NotFound(w, r)
				return
			}
			answer(w)
		})
		_, err := service.Get(t.Context(), clients.Caller{}, testbed.ID(1))
		require.ErrorContains(t, err, reason)
	}
}

func TestAnOutageIsWaitedOutAtATrickle(t *testing.T) {
	t.Parallel()
	var refused atomic.Int64
	ends := time.Now().Add(2 * time.Second)
	getAll(t, documents(t, func(w http.ResponseWriter, _ *http.Request) {
		if time.Now().Before(ends) {
			refused.Add(1)
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		w.WriteHeader(http.StatusNotFound)
	}), 100)
	assert.Less(t, refused.Load(), int64(200), "fewer than two tries for each caller")
}

func TestRetryAfterIsHonoured(t *testing.T) {
	t.Parallel()
	var first atomic.Pointer[time.Time]
	getAll(t, documents(t, func(w http.ResponseWriter, _ *http.Request) {
		if first.CompareAndSwap(nil, new(time.Now())) {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		assert.GreaterOrEqual(t, time.Since(*first.Load()), time.Second)
		w.WriteHeader(http.StatusNotFound)
	}), 1)
}

func TestRequestsInFlightSettleAtWhatTheServiceTakes(t *testing.T) {
	t.Parallel()
	const capacity, requests = 10, 1000
	var busy, refused atomic.Int64
	service := documents(t, func(w http.ResponseWriter, _ *http.Request) {
		defer busy.Add(-1)
		if busy.Add(1) > capacity {
			refused.Add(1)
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		time.Sleep(5 * time.Millisecond)
		w.WriteHeader(http.StatusNotFound)
	})
	getAll(t, service, requests)
	assert.Less(t, refused.Load(), int64(requests/5))
}

func TestAHungRequestIsTriedAgain(t *testing.T) {
	t.Parallel()
	var hung atomic.Bool
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !hung.Swap(true) {
			<-r.Context().Done()
		}
		fmt.Fprintf(w, `{"uuid":%q,"tid":%q}`, r.URL.Path[1:], r.Header.Get("X-Request-Id"))
	})
	document, err := newPool(t, time.Second, 8).Documents("store", address, "/{uuid}").Get(t.Context(),
		clients.Caller{TransactionID: "tid_1"}, testbed.ID(1))
	require.NoError(t, err)
	assert.Equal(t, "tid_1", document.Text("tid"))
}

func TestAListThatIsCutOffIsAnError(t *testing.T) {
	t.Parallel()
	var seen []model.UUID
	unreadable, err := documents(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "{}\n{\"uuid\":%q}\r\n\n{\"uuid\":\"", testbed.ID(1))
	}).
		List(t.Context(), "", func(id model.UUID) error {
			seen = append(seen, id)
			return nil
		})
	require.ErrorContains(t, err, "line 4 is cut off")
	assert.Equal(t, 2, unreadable)
	assert.Equal(t, []model.UUID{testbed.ID(1)}, seen)
}

func TestNoResultFromThePolicyIsNeverAPass(t *testing.T) {
	t.Parallel()
	for _, answer := range []string{`{}`, `{"result":null}`, `{"result":{"skip":"no"}}`} {
		policy := newPool(t, time.Second, 8).Policy(serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, answer) }), "a",
			"b")
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		_, err := policy.JudgeDocument(ctx, clients.Caller{}, []byte("{}"))
		cancel()
		require.Error(t, err, answer)
	}
}
