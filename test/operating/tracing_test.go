package operating

import (
	"bytes"
	"encoding/hex"
	"io"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"

	"post-publication-combiner/model"
	"post-publication-combiner/test/testbed"
)

const traceID = "4bf92f3577b34da6a3ce929d0e0e4736"

// spans has the names of those in the test's trace.
type spans struct {
	mu    sync.Mutex
	names []string
}

func (s *spans) collect(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // A body that is cut off does not decode.
	var request collector.ExportTraceServiceRequest
	if proto.Unmarshal(body, &request) != nil {
		w.WriteHeader(http.StatusBadRequest)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, resource := range request.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				if hex.EncodeToString(span.GetTraceId()) == traceID {
					s.names = append(s.names, span.GetName())
				}
			}
		}
	}
}

func TestOneTraceLeadsFromTheEventThroughUpstreamToEachOutput(t *testing.T) {
	d := newDesk(t)
	var collected spans
	d.Env["OTEL_EXPORTER_OTLP_ENDPOINT"], d.Env["OUTPUTS"] = d.Serve(collected.collect), "pages,search"
	passedOn := make(chan string, 1)
	d.Internal.SetFault(func(id model.UUID, _ http.ResponseWriter, r *http.Request) bool {
		if id == testbed.ID(1) && len(passedOn) == 0 {
			passedOn <- r.Header.Get("Traceparent")
		}
		return false
	})
	d.start()
	event := d.Saved(story(1, 1))
	event.Value = bytes.Replace(event.Value, []byte("X-Request-Id"),
		[]byte("traceparent: 00-"+traceID+"-00f067aa0ba902b7-01\r\nX-Request-Id"), 1)

	assert.Contains(t, d.Await(d.Send(event)).Headers.Get("traceparent"), traceID)
	assert.Contains(t, <-passedOn, traceID)
	d.service.Idle()
	d.stop()
	slices.Sort(collected.names)
	assert.Equal(t, []string{"intake", "internal-content", "look event", "output pages", "output search"}, collected.names)
}
