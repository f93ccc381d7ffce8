package benchmarks

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
	"post-publication-combiner/outputs/pages"
	"post-publication-combiner/test/corpus"
	"post-publication-combiner/test/testbed"
)

// BenchmarkPageServing reads compressed pages of 10 KB articles, in turns with a bare handler that writes the same bytes.
// The readers share the process, and parse no more than they must. Ratios are the service's rate over the bare
// handler's: by the clock, and by the process's CPU time, which a busy machine disturbs less but which leaves PostgreSQL's out.
func BenchmarkPageServing(b *testing.B) {
	const stored = 10_000
	bed := testbed.New(b)
	service := bed.Start(testbed.Env{"OUTPUTS": "pages", "SITE_URL": "https://news.example", "AUDIT_RATE": "0"}, pages.New())
	var messages []*model.Combination
	for n := range stored {
		messages = append(messages, longArticle(n, 1))
	}
	bed.Inject(bed.CombinedTopic, messages...)
	service.Idle()
	for _, c := range []struct {
		name  string
		pages int
		// publishing commits all the time, so that each page must be checked before it is sent again.
		publishing bool
	}{{"100 pages", 100, false}, {"100 pages while publishing", 100, true}, {"more pages than are kept", stored, false}} {
		b.Run(c.name, func(b *testing.B) {
			answers := map[string]testbed.Response{}
			for n := range c.pages {
				answers["/pages"+corpus.Path(n)] = service.Get("/pages"+corpus.Path(n), "Accept-Encoding", "gzip")
			}
			bare := bed.Serve(func(w http.ResponseWriter, r *http.Request) {
				maps.Copy(w.Header(), answers[r.URL.Path].Header)
				_, _ = w.Write(answers[r.URL.Path].Body)
			})
			if c.publishing {
				defer publishSteadily(bed, stored)()
			}
			var ours, theirs reading
			for b.Loop() {
				theirs.add(b, bare, c.pages)
				ours.add(b, service.URL, c.pages)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(ours.pages)/ours.wall.Seconds(), "pages/s")
			b.ReportMetric(float64(ours.cpu.Microseconds())/float64(ours.pages), "cpu-µs/page")
			b.ReportMetric(theirs.wall.Seconds()/ours.wall.Seconds(), "ratio")
			b.ReportMetric(theirs.cpu.Seconds()/ours.cpu.Seconds(), "cpu-ratio")
		})
	}
}

func longArticle(n, revision int) *model.Combination {
	var body string
	for i := range 5 {
		body += corpus.Message(5*n+i, 1).Content.Text("body")
	}
	return corpus.Message(n, revision, fmt.Sprintf(`"body":%q`, body))
}

// publishSteadily revises one document ten times a second.
func publishSteadily(bed *testbed.Bed, n int) (stop func()) {
	done := make(chan struct{})
	var publisher sync.WaitGroup
	publisher.Go(func() {
		for revision := 1; ; revision++ {
			select {
			case <-done:
				return
			case <-time.After(100 * time.Millisecond):
				bed.Inject(bed.CombinedTopic, longArticle(n, revision))
			}
		}
	})
	return func() {
		close(done)
		publisher.Wait()
	}
}

// reading is what some pages have taken to read.
type reading struct {
	pages     int
	wall, cpu time.Duration
}

func (r *reading) add(b *testing.B, url string, among int) {
	const readers, each = 64, 100
	started, cpuBefore := time.Now(), processCPU(b)
	var all sync.WaitGroup
	for range readers {
		all.Go(func() { assert.NoError(b, readPages(b, strings.TrimPrefix(url, "http://"), each, among)) })
	}
	all.Wait()
	r.pages += readers * each
	r.wall += time.Since(started)
	r.cpu += processCPU(b) - cpuBefore
}

func readPages(b *testing.B, address string, count, among int) error {
	conn, err := new(net.Dialer).DialContext(b.Context(), "tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	answers := bufio.NewReaderSize(conn, 32<<10)
	for range count {
		fmt.Fprintf(conn, "GET /pages%s HTTP/1.1\r\nHost: news.example\r\nAccept-Encoding: gzip\r\n\r\n", corpus.Path(rand.IntN(among)))
		answer, err := http.ReadResponse(answers, nil)
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, answer.Body)
		_ = answer.Body.Close()
		if err != nil || answer.StatusCode != http.StatusOK {
			return fmt.Errorf("a page answered %s: %w", answer.Status, err)
		}
	}
	return nil
}

func processCPU(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
