package benchmarks

import (
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"post-publication-combiner/test/testbed"
)

// BenchmarkCommands times an operator's commands over the documents that a backlog has left.
func BenchmarkCommands(b *testing.B) {
	r := newRun(b, 20*time.Millisecond)
	r.fill(*events, r.story)
	p := r.Spawn(r.binary, nil)
	r.await(*events)
	p.Idle()
	file := filepath.Join(b.TempDir(), "backup")
	for _, command := range [][]string{
		{"audit", "--rate", "1000000", "--url", p.URL, "--apiKey", testbed.Key},
		{"shadow", "--since", "1h"},
		{"backup", file},
		{"restore", file},
	} {
		started := time.Now()
		printed, err := r.Run(r.binary, nil, command...)
		require.NoError(b, err, printed)
		b.ReportMetric(float64(*events)/time.Since(started).Seconds(), command[0]+"-documents/s")
	}
}

// BenchmarkArchive has -known documents that are due for the background audit. It gives the share of a core that the
// service takes with nothing else to do, and how long the search for a transaction id takes.
func BenchmarkArchive(b *testing.B) {
	const period = 30 * time.Second
	r := newRun(b, 20*time.Millisecond)
	const audited = 400
	r.fill(audited, r.story)
	p := r.Spawn(r.binary, nil)
	r.await(audited)
	require.NoError(b, p.Stop())
	r.Exec(`UPDATE documents SET checked = 1`)
	r.remember(*known)
	r.Exec(`UPDATE documents SET checked = 2 WHERE checked = 0`)
	r.Exec(`INSERT INTO transactions (id, uuid) SELECT uuid, uuid FROM documents`)

	p = r.Spawn(r.binary, testbed.Env{"AUDIT_RATE": "5"}).Ready()
	checked := func() int64 { return p.Admin(http.MethodGet, "/admin/audit", "").Get("checked").Int() }
	r.Eventually("the first check", func() bool { return checked() > 0 })
	first := checked()
	before, _ := p.Usage()
	time.Sleep(period)
	after, peak := p.Usage()
	b.ReportMetric(100*(after-before).Seconds()/period.Seconds(), "%-of-a-core")
	b.ReportMetric(float64(checked()-first)/period.Seconds(), "checks/s")
	b.ReportMetric(peak, "peak-MiB")

	started := time.Now()
	require.Equal(b, http.StatusOK, p.Admin(http.MethodGet, "/admin/find?q=tid_unknown", "").Status)
	b.ReportMetric(milliseconds(time.Since(started)), "lookup-ms")
}
