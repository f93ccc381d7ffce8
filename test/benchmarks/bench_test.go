package benchmarks

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"post-publication-combiner/model"
	"post-publication-combiner/test/newsroom"
	"post-publication-combiner/test/testbed"
)

var (
	events     = flag.Int("events", 16_000, "events in a backlog")
	bodyBytes  = flag.Int("bytes", 10_000, "size of an article's body")
	known      = flag.Int("known", 0, "other documents that the database holds before a backlog")
	dependants = flag.Int("dependants", 20_000, "dependants of the target in a fan-out")
	outputs    = flag.String("outputs", "", "the service's OUTPUTS")
	profile    = flag.String("profile", "", "a file for the service's CPU profile of a backlog's first seconds")
)

// run is one measurement: a newsroom, and when each message came out of it.
type run struct {
	*testbed.Bed
	b      *testing.B
	binary string

	mu          sync.Mutex
	count       int
	first, last time.Time
	// arrived has an entry for each transaction id that is being timed.
	arrived map[string]time.Time
}

func newRun(b *testing.B, upstream time.Duration) *run {
	if b.N > 1 {
		b.Skip("give -benchtime 1x")
	}
	r := &run{Bed: testbed.New(b), b: b, binary: testbed.Build(b), arrived: map[string]time.Time{}}
	syscall.Sync() // Writing back the new binary would hold up the database's commits.
	r.UsePolicy()
	r.Env["OUTPUTS"] = *outputs
	r.delay(upstream)
	r.Follow(r.note, r.CombinedTopic)
	b.ReportMetric(0, "ns/op")
	return r
}

func (r *run) delay(upstream time.Duration) {
	r.Store.SetFault(testbed.Delaying(upstream))
	r.Internal.SetFault(testbed.Delaying(upstream))
}

func (r *run) note(record *kgo.Record) {
	_, tid, _ := bytes.Cut(record.Value, []byte(model.HeaderRequestID+": "))
	tid, _, _ = bytes.Cut(tid, []byte("\r"))
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.count, r.last = r.count+1, time.Now(); r.count == 1 {
		r.first = r.last
	}
	if _, timed := r.arrived[string(tid)]; timed {
		r.arrived[string(tid)] = r.last
	}
}

func (r *run) seen() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.count
}

// await fails only where nothing comes out for a long time.
func (r *run) await(count int) {
	for before := r.seen(); before < count; before = r.seen() {
		r.Eventually("more messages", func() bool { return r.seen() > before })
		time.Sleep(50 * time.Millisecond)
	}
}

var words = strings.Fields(`the of and to in market rate bank growth trade price energy vote court report said would after over year ` +
	`inflation minister council harbour railway harvest – “forecast” <a\u0020href=\"/a?b=1&amp;c\">link</a> </p><p>`)

// bodyOf is an article's member.
func bodyOf(n int) string {
	random, body := rand.New(rand.NewPCG(uint64(n), 0)), []byte(`"body":"<p>`)
	for len(body) < *bodyBytes {
		body = append(append(body, words[random.IntN(len(words))]...), ' ')
	}
	return string(body) + `</p>"`
}

// story saves an article with 15 annotations. Half of the events are content events, and half annotations events.
func (r *run) story(n int) newsroom.Event {
	member := bodyOf(n)
	r.Internal.Put(testbed.ID(n), []byte("{"+member+"}"))
	content := r.Saved(testbed.Article(n, 1, member))
	if annotations := r.SaveAnnotations(testbed.ID(n), testbed.Annotations(words[:15]...)); n%2 == 1 {
		return annotations
	}
	return content
}

func (r *run) fill(count int, event func(n int) newsroom.Event) {
	for from := 0; from < count; from += 20 {
		var batch []newsroom.Event
		for n := from; n < min(from+20, count); n++ {
			batch = append(batch, event(n))
		}
		r.Send(batch...)
	}
}

// timeLive publishes 20 stories a second while more says so, and returns their latencies, sorted.
func (r *run) timeLive(from int, more func(sent int) bool) (latencies []time.Duration) {
	sent := map[string]time.Time{}
	for ; more(len(sent)); time.Sleep(50 * time.Millisecond) {
		event := r.story(from + len(sent))
		r.mu.Lock()
		r.arrived[event.TransactionID], sent[event.TransactionID] = time.Time{}, time.Now()
		r.mu.Unlock()
		r.Send(event)
	}
	for tid, at := range sent {
		r.Eventually("a live event", func() bool {
			r.mu.Lock()
			defer r.mu.Unlock()
			if !r.arrived[tid].IsZero() {
				latencies = append(latencies, r.arrived[tid].Sub(at))
			}
			return !r.arrived[tid].IsZero()
		})
	}
	slices.Sort(latencies)
	return latencies
}

func (r *run) reportUsage(p *testbed.Process, events int) {
	cpu, peak := p.Usage()
	r.b.ReportMetric(float64(cpu.Microseconds())/float64(events), "CPU-µs/event")
	r.b.ReportMetric(peak, "peak-MiB")
}

func (r *run) saveProfile(p *testbed.Process) {
	answer := p.Ready().Admin(http.MethodGet, "/admin/pprof/profile?seconds=8", "")
	require.Equal(r.b, http.StatusOK, answer.Status)
	require.NoError(r.b, os.WriteFile(*profile, answer.Body, 0o600))
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// BenchmarkBacklog times from the first message to the last; with outputs, until they have caught up too.
func BenchmarkBacklog(b *testing.B) {
	for _, upstream := range []time.Duration{0, 20 * time.Millisecond} {
		b.Run(fmt.Sprint("upstream=", upstream), func(b *testing.B) {
			r := newRun(b, upstream)
			if *known > 0 {
				r.remember(*known)
			}
			r.fill(*events, r.story)
			p := r.Spawn(r.binary, nil)
			if *profile != "" {
				r.saveProfile(p)
			}
			r.await(*events)
			b.ReportMetric(float64(*events)/r.last.Sub(r.first).Seconds(), "events/s")
			if *outputs != "" {
				for !p.Admin(http.MethodGet, "/admin/status", "").Idle() {
					time.Sleep(500 * time.Millisecond)
				}
				b.ReportMetric(float64(*events)/time.Since(r.first).Seconds(), "applied/s")
			}
			r.reportUsage(p, *events)
		})
	}
}

// remember fills the database with rows like those that one event leaves, spread over the whole range of UUIDs.
func (r *run) remember(count int) {
	require.NoError(r.b, r.Spawn(r.binary, nil).Ready().Stop())
	r.Exec(fmt.Sprintf(`WITH RECURSIVE n (i) AS (SELECT CAST(1 AS BIGINT) UNION ALL SELECT i + 1 FROM n WHERE i < %d),
		digits (i, d) AS (SELECT i, CAST(100000000 + i * 48271 %% 99999989 AS TEXT) FROM n)
		INSERT INTO documents (uuid, revision, version, combined_version, newest_time, payload_digest, content_digest, sent_digest,
		last_modified, origin, history)
		SELECT substr('0123456789abcdef', CAST(1 + i %% 16 AS INTEGER), 1) || substr('0123456789abcdef',
		CAST(1 + i / 16 %% 16 AS INTEGER), 1) || substr(d, 2, 6) || '-0000-4000-8000-000' || d,
			i, i, i, i, i, i, i, '%s', '%s', '%s' FROM digits`, count, testbed.Stamp(1), newsroom.ContentOrigin, strings.Repeat("h", 200)))
}

func BenchmarkLatency(b *testing.B) {
	r := newRun(b, 20*time.Millisecond)
	r.Spawn(r.binary, nil)
	r.fill(20, r.story)
	r.await(20)
	latencies := r.timeLive(20, func(sent int) bool { return sent < 200 })
	var total time.Duration
	for _, latency := range latencies {
		total += latency
	}
	b.ReportMetric(milliseconds(total)/float64(len(latencies)), "mean-ms")
	b.ReportMetric(milliseconds(latencies[len(latencies)*99/100]), "p99-ms")
}

// BenchmarkFanOut times one edit of a target from its event to its last dependant's message, and live events meanwhile.
func BenchmarkFanOut(b *testing.B) {
	r, target := newRun(b, 0), *dependants
	r.Saved(testbed.Article(target, 1, `"type":"Organisation"`))
	r.fill(*dependants, func(n int) newsroom.Event {
		return r.Saved(testbed.Article(n, 1, fmt.Sprintf(`"dependencies":[{"uuid":%q,"fields":["title"]}]`, testbed.ID(target))))
	})
	p := r.Spawn(r.binary, nil)
	r.await(*dependants)
	p.Idle()
	r.delay(20 * time.Millisecond)
	started := time.Now()
	r.Publish(testbed.Article(target, 2, `"type":"Organisation"`))
	latencies := r.timeLive(target+1, func(sent int) bool { return r.seen() < 2**dependants+sent })
	b.ReportMetric(float64(*dependants)/time.Since(started).Seconds(), "refreshes/s")
	b.ReportMetric(milliseconds(slices.Max(latencies)), "worst-live-ms")
	_, peak := p.Usage()
	b.ReportMetric(peak, "peak-MiB")
}

// BenchmarkScaleOut has upstream so slow that waiting, and not CPU, limits a replica.
func BenchmarkScaleOut(b *testing.B) {
	for replicas := 1; replicas <= 2; replicas++ {
		b.Run(fmt.Sprint("replicas=", replicas), func(b *testing.B) {
			r := newRun(b, 200*time.Millisecond)
			r.NeedPostgres()
			var p *testbed.Process
			for range replicas {
				p = r.Spawn(r.binary, nil).Ready()
			}
			// The backlog is laid down while intake is paused, so that the replicas have shared out the work topic first.
			p.Idle()
			p.Admin(http.MethodPost, "/admin/intake/pause", "")
			r.fill(*events, r.story)
			p.Admin(http.MethodPost, "/admin/intake/resume", "")
			r.await(*events)
			b.ReportMetric(float64(*events)/r.last.Sub(r.first).Seconds(), "events/s")
		})
	}
}

// BenchmarkLargeRecords measures memory with 500 records of 5 MB waiting: in an outage, and until they are all out.
func BenchmarkLargeRecords(b *testing.B) {
	const count = 500
	r, body := newRun(b, 0), `"body":"`+strings.Repeat("large ", 5_000_000/6)+`"`
	r.Internal.SetFault(testbed.Failing(http.StatusServiceUnavailable))
	for n := range count {
		r.Send(r.Unsaved(testbed.Article(n, 1, body)))
	}
	p := r.Spawn(r.binary, nil).Ready()
	r.Eventually("intake to move the backlog", func() bool {
		return p.Admin(http.MethodGet, "/admin/status", "").Get(`lags.#(stage=="work").records`).Int() == count
	})
	_, peak := p.Usage()
	b.ReportMetric(peak, "outage-peak-MiB")
	r.Internal.SetFault(nil)
	r.await(count)
	_, peak = p.Usage()
	b.ReportMetric(peak, "peak-MiB")
}
