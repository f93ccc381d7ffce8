package testbed

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"post-publication-combiner/model"
	"post-publication-combiner/test/newsroom"
)

// Restricted is a member that makes the policy of UsePolicy skip a document.
const Restricted = `"editorialDesk":"/Desk/Legal-Hold"`

// UsePolicy gives later replicas a policy agent that skips whatever contains Restricted.
func (b *Bed) UsePolicy() {
	inputs := sync.Pool{New: func() any { return new(bytes.Buffer) }}
	b.UsePolicyAt(b.Serve(func(w http.ResponseWriter, r *http.Request) {
		input := inputs.Get().(*bytes.Buffer)
		defer inputs.Put(input)
		input.Reset()
		_, _ = input.ReadFrom(r.Body) // A caller that has gone needs no verdict.
		_, _ = io.WriteString(w, `{"result":{"skip":`+strconv.FormatBool(bytes.Contains(input.Bytes(), []byte(Restricted)))+
			`,"reasons":["legal hold"]}}`)
	}))
}

// UsePolicyAt gives later replicas the agent at an address, with the example policy's paths.
func (b *Bed) UsePolicyAt(address string) {
	b.Env["OPEN_POLICY_AGENT_ADDRESS"] = address
	b.Env["OPEN_POLICY_AGENT_KAFKA_INGEST_CONTENT_PATH"], b.Env["OPEN_POLICY_AGENT_KAFKA_INGEST_METADATA_PATH"] = "ingest/content",
		"ingest/metadata"
}

// Serve runs a handler until the test ends, and returns its address.
func (b *Bed) Serve(handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	b.T.Cleanup(server.Close)
	return server.URL
}

// Failing answers with a status: for the given documents, or for everything where none is given.
func Failing(status int, ids ...model.UUID) newsroom.Fault {
	return func(id model.UUID, w http.ResponseWriter, _ *http.Request) bool {
		fails := len(ids) == 0 || slices.Contains(ids, id)
		if fails {
			w.WriteHeader(status)
		}
		return fails
	}
}

// Delaying answers every document late.
func Delaying(delay time.Duration) newsroom.Fault {
	return func(id model.UUID, _ http.ResponseWriter, _ *http.Request) bool {
		if id != "" {
			time.Sleep(delay)
		}
		return false
	}
}

// Hold keeps back the first answer about a document, which was read before it is held.
// reached waits until that request has come, and release lets it go.
func (b *Bed) Hold(service *newsroom.Service, id model.UUID) (reached, release func()) {
	var held atomic.Bool
	released := make(chan struct{})
	service.SetFault(func(asked model.UUID, _ http.ResponseWriter, r *http.Request) bool {
		if asked == id && !held.Swap(true) {
			select {
			case <-released:
			case <-r.Context().Done():
			}
		}
		return false
	})
	return func() { b.Eventually("a request for "+string(id), held.Load) }, func() { close(released) }
}
