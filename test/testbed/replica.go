package testbed

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"post-publication-combiner/app"
	"post-publication-combiner/internal/config"
	"post-publication-combiner/outputs/output"
)

// Replica is a running service.
type Replica struct {
	URL string
	// PublicURL is empty without PUBLIC_PORT.
	PublicURL string
	// Routes is nil for a Process.
	Routes chi.Routes

	t      testing.TB
	client *http.Client
	log    *logBuffer
	stop   func()
	exited chan struct{}
	err    error
}

func (b *Bed) newReplica() *Replica {
	r := &Replica{t: b.T, log: new(logBuffer), exited: make(chan struct{}), client: &http.Client{
		Transport:     &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 64},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }, Timeout: Timeout,
	}}
	b.T.Cleanup(func() {
		_ = r.Stop() // A test that cares has asked.
		if log := r.Log(); b.T.Failed() {
			b.T.Logf("the end of a replica's log:\n%s", log[max(0, len(log)-3000):])
		}
	})
	return r
}

func (b *Bed) settings(env Env) Env {
	settings := maps.Clone(b.Env)
	maps.Copy(settings, env)
	return settings
}

// Start runs a replica in this process, and waits until it is ready. env adds to the bed's settings.
func (b *Bed) Start(env Env, available ...output.Output) *Replica {
	b.T.Helper()
	r := b.Launch(env, available...)
	r.awaitReady()
	return r
}

// Launch waits only until the replica listens, or has refused to.
func (b *Bed) Launch(env Env, available ...output.Output) *Replica {
	r, settings, listening := b.newReplica(), b.settings(env), make(chan struct{})
	replica := app.New([]byte("openapi: 3.0.3\n"), available...)
	replica.Listening = func(address, public net.Addr, routes chi.Routes) {
		r.URL, r.Routes = "http://"+address.String(), routes
		if public != nil {
			r.PublicURL = "http://" + public.String()
		}
		close(listening)
	}
	ctx, stop := context.WithCancel(context.Background())
	r.stop = stop
	go func() {
		defer close(r.exited)
		r.err = replica.Run(ctx, config.Environment(func(name string) string { return settings[name] }), r.log)
	}()
	select {
	case <-listening:
	case <-r.exited:
	}
	return r
}

func (r *Replica) awaitReady() {
	r.t.Helper()
	Eventually(r.t, "the replica to be ready", func() bool {
		require.True(r.t, r.Running(), "the replica has exited")
		return r.Get("/__ready").Status == http.StatusOK
	})
}

// Stop asks for a clean stop, and returns what the replica ended with.
func (r *Replica) Stop() error {
	r.client.CloseIdleConnections()
	r.stop()
	<-r.exited
	return r.err
}

// Running reports whether the replica has not ended yet.
func (r *Replica) Running() bool {
	select {
	case <-r.exited:
		return false
	default:
		return true
	}
}

// Exit waits for the replica to end by itself.
func (r *Replica) Exit() error {
	r.t.Helper()
	Eventually(r.t, "the replica to exit", func() bool { return !r.Running() })
	return r.err
}

// Idle waits until every event has been dealt with and every output has caught up. Rechecks do not count.
// After it, a test can say that something did not happen.
func (r *Replica) Idle() {
	r.t.Helper()
	// Pending work writes to a topic whose lag has been read already, so one quiet answer is not enough.
	quiet := 0
	Eventually(r.t, "the service to be idle", func() bool {
		if quiet++; !r.Admin(http.MethodGet, "/admin/status", "").Idle() {
			quiet = 0
		}
		return quiet == 2
	})
}

// Idle reports whether an answer of /admin/status shows nothing to do, rechecks aside.
func (r Response) Idle() bool {
	return r.Status == http.StatusOK && !r.Get("kafkaError").Exists() && !r.Get("databaseError").Exists() &&
		!r.Get("lags.#(records>0)").Exists() && !r.Get("outputs.#(backlog>0)").Exists() &&
		!r.Get(`pending.#(kind!="recheck")#|#(kind!="reread")`).Exists()
}

// Log is the replica's log so far, or the last 64 MiB of it.
func (r *Replica) Log() string {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	return r.log.String()
}

type logBuffer struct {
	mu sync.Mutex
	bytes.Buffer
}

func (l *logBuffer) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.Next(max(0, l.Len()-64<<20))
	return l.Buffer.Write(line)
}

// Response is an HTTP answer. Its status is 0 where the request failed.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Get reads a gjson path of the body.
func (r Response) Get(path string) gjson.Result { return gjson.GetBytes(r.Body, path) }

// Text reads a gjson path as text.
func (r Response) Text(path string) string { return r.Get(path).String() }

// Get makes a request with no key. headers are names and values in turn.
func (r *Replica) Get(path string, headers ...string) Response {
	return r.Do(http.MethodGet, path, "", headers...)
}

// Admin makes a request with the key that may change things.
func (r *Replica) Admin(method, path, body string, headers ...string) Response {
	return r.Do(method, path, body, append(headers, "X-Api-Key", Key)...)
}

// Do follows no redirect, and may be called from any goroutine.
func (r *Replica) Do(method, path, body string, headers ...string) Response {
	request, err := http.NewRequestWithContext(r.t.Context(), method, r.URL+path, strings.NewReader(body))
	if err != nil {
		r.t.Errorf("%s %s: %v", method, path, err)
		return Response{}
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := r.client.Do(request)
	if err != nil {
		return Response{}
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return Response{}
	}
	return Response{response.StatusCode, response.Header, answer}
}
