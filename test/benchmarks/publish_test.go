package benchmarks

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/clients/content"
	"post-publication-combiner/test/testbed"
)

// BenchmarkPublish sends the largest request that the built-in store takes, of 10 KB articles, beside an editor's single writes.
func BenchmarkPublish(b *testing.B) {
	r := newRun(b, 0)
	var lines strings.Builder
	for n := range content.MaxDocuments {
		fmt.Fprintf(&lines, "%s\n", testbed.Article(n, 1, bodyOf(n)))
	}
	p := r.Spawn(r.binary, testbed.Env{"CONTENT_STORE": "builtin", "OPEN_POLICY_AGENT_ADDRESS": ""}).Ready()

	stored := make(chan struct{})
	var editor sync.WaitGroup
	var slowest time.Duration
	editor.Go(func() {
		for edit := time.Tick(50 * time.Millisecond); ; {
			select {
			case <-stored:
				return
			case <-edit:
				start := time.Now()
				assert.Equal(b, http.StatusOK, p.Admin(http.MethodPost, "/admin/content", string(testbed.Article(content.MaxDocuments, 1))).
					Status)
				slowest = max(slowest, time.Since(start))
			}
		}
	})
	start := time.Now()
	answer := p.Admin(http.MethodPost, "/admin/content", lines.String())
	b.ReportMetric(content.MaxDocuments/time.Since(start).Seconds(), "stored/s")
	close(stored)
	editor.Wait()
	require.Equal(b, http.StatusOK, answer.Status, answer.Text("message"))
	storing, _ := p.Usage()
	r.await(content.MaxDocuments)
	cpu, peak := p.Usage()
	b.ReportMetric(content.MaxDocuments/time.Since(start).Seconds(), "sent/s")
	b.ReportMetric(float64(storing.Microseconds())/content.MaxDocuments, "cpu-µs/stored")
	b.ReportMetric(float64(cpu.Microseconds())/content.MaxDocuments, "cpu-µs/sent")
	b.ReportMetric(float64(slowest.Milliseconds()), "slowest-edit-ms")
	b.ReportMetric(peak, "peak-MiB")
}
