package clients_test

import (
	"compress/gzip"
	"compress/zlib"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/clients"
	"post-publication-combiner/test/testbed"
)

func TestAConnectionIsKeptAndReplacedOnceTheServerClosesIt(t *testing.T) {
	t.Parallel()
	var connections atomic.Int64
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		input, _ := io.ReadAll(r.Body)
		w.WriteHeader(http.StatusEarlyHints)
		fmt.Fprintf(w, `{"result":{"skip":true,"reasons":[%q]}}`, input) // It is long enough to come in chunks.
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	policy, document := newPool(t, testbed.Timeout, 8).Policy(server.URL, "a", "b"), `"`+strings.Repeat("x", 50_000)+`"`
	for round := range int64(2) {
		for range 5 {
			decision, err := policy.JudgeDocument(t.Context(), clients.Caller{}, []byte(document))
			require.NoError(t, err)
			require.Equal(t, []string{`{"input":` + document + `}`}, decision.Reasons)
		}
		assert.Equal(t, round+1, connections.Load())
		server.CloseClientConnections()
	}
}

func TestRedirectsAreFollowedAndCredentialsSent(t *testing.T) {
	t.Parallel()
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, "/moved") {
			http.Redirect(w, r, "/moved"+r.URL.Path, http.StatusFound)
			return
		}
		_, password, _ := r.BasicAuth()
		fmt.Fprintf(w, `{"uuid":%q,"password":%q}`, testbed.ID(1), password)
	})
	service := newPool(t, testbed.Timeout, 8).Documents("store", strings.Replace(address, "//", "//user:hunter2@", 1), "/{uuid}")
	document, err := service.Get(t.Context(), clients.Caller{}, testbed.ID(1))
	require.NoError(t, err)
	assert.Equal(t, "hunter2", document.Text("password"))
}

func TestAnAnswerThatStallsEndsWithItsContextAndSpoilsNoOther(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	service := documents(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"uuid":%q,"a":`, r.URL.Path[1:])
		if r.URL.Path == "/"+string(testbed.ID(1)) {
			assert.NoError(t, http.NewResponseController(w).Flush())
			cancel()
			<-r.Context().Done()
		}
		fmt.Fprint(w, `"whole"}`)
	})
	_, err := service.Get(ctx, clients.Caller{}, testbed.ID(1))
	require.ErrorIs(t, err, context.Canceled)
	document, err := service.Get(t.Context(), clients.Caller{}, testbed.ID(2))
	require.NoError(t, err)
	assert.Equal(t, "whole", document.Text("a"))
}

func TestARedirectThatLeavesTheDocumentOrDropsTheInputIsNotFollowed(t *testing.T) {
	t.Parallel()
	var followed atomic.Bool
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/elsewhere" {
			followed.Store(true)
		}
		http.Redirect(w, r, "/elsewhere", http.StatusFound)
	})
	pool, caller := newPool(t, testbed.Timeout, 8), clients.Caller{FailsFast: true}
	_, err := pool.Documents("store", address, "/{uuid}").Get(t.Context(), caller, testbed.ID(1))
	require.Error(t, err)
	_, err = pool.Policy(address, "a", "b").JudgeEvent(t.Context(), caller, []byte("{}"))
	require.Error(t, err)
	assert.False(t, followed.Load())
}

func TestAPageThatIsServedInPlaceOfEveryDocumentIsAnOutage(t *testing.T) {
	t.Parallel()
	service := documents(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"title":"Back soon"}`) })
	_, err := service.Get(t.Context(), clients.Caller{FailsFast: true}, testbed.ID(1))
	require.ErrorIs(t, err, clients.ErrDown)
}

func TestACompressedAnswerAndOneAfterA408AreTheSameAsACleanOne(t *testing.T) {
	t.Parallel()
	clean := fmt.Sprintf(`{"uuid":%q}`, testbed.ID(1))
	for encoding, compress := range map[string]func(io.Writer) io.WriteCloser{
		"GZip":    func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
		"deflate": func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) },
	} {
		var asked atomic.Bool
		service := documents(t, func(w http.ResponseWriter, _ *http.Request) {
			if !asked.Swap(true) {
				w.Header().Set("Connection", "close")
				w.WriteHeader(http.StatusRequestTimeout)
				return
			}
			w.Header().Set("Content-Encoding", encoding)
			packed := compress(w)
			fmt.Fprint(packed, clean)
			assert.NoError(t, packed.Close())
		})
		document, err := service.Get(t.Context(), clients.Caller{FailsFast: true}, testbed.ID(1))
		require.NoError(t, err, encoding)
		assert.JSONEq(t, clean, string(document.Raw))
	}
}

func TestEndlessHeadersAreRefused(t *testing.T) {
	t.Parallel()
	service := documents(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("X-Trace", strings.Repeat("a", 1<<20)) })
	_, err := service.Get(t.Context(), clients.Caller{FailsFast: true}, testbed.ID(1))
	require.ErrorContains(t, err, "header")
}
