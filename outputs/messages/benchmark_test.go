package messages_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"post-publication-combiner/test/newsroom"
	"post-publication-combiner/test/testbed"
)

var documentCount = flag.Int("documents", 100_000, "how many documents BenchmarkNewReader publishes")

// BenchmarkNewReader compares the rate at which a new reader takes an archive of 10 KB articles with that at which it was combined.
func BenchmarkNewReader(b *testing.B) {
	bed := testbed.New(b)
	bed.Env["OUTPUTS"] = "messages"
	bed.Env["LOG_LEVEL"] = "warn"
	body := fmt.Sprintf(`"body":%q`, strings.Repeat("The harbour reopened on Monday. ", 320))
	for first := 0; first < *documentCount; first += 1000 {
		var events []newsroom.Event
		for n := first; n < min(first+1000, *documentCount); n++ {
			events = append(events, bed.Saved(testbed.Article(n, 1, body)))
		}
		bed.Send(events...)
	}
	service := bed.Spawn(testbed.Build(b), nil).Ready()
	began := time.Now()
	for !service.Admin("GET", "/admin/status", "").Idle() {
		time.Sleep(250 * time.Millisecond)
	}
	combining := time.Since(began)
	_, peakBefore := service.Usage()
	for b.Loop() {
		r := newReader(b)
		for answer := r.ask(service.Replica, "limit=1000"); !strings.HasPrefix(string(answer.Body[:14]), `{"messages":[]`); {
			r.cursor = answer.Text("cursor")
			answer = r.ask(service.Replica, "limit=1000")
		}
	}
	_, peak := service.Usage()
	b.ReportMetric(float64(*documentCount)/combining.Seconds(), "combined/s")
	b.ReportMetric(float64(*documentCount*b.N)/b.Elapsed().Seconds(), "read/s")
	b.ReportMetric(peak-peakBefore, "more-peak-MiB")
}

// BenchmarkWaitingReader is how long after a consumer of the topic a reader that waits on the feed has a message.
func BenchmarkWaitingReader(b *testing.B) {
	bed := testbed.New(b)
	bed.Env["OUTPUTS"] = "messages"
	service, r := bed.Spawn(testbed.Build(b), nil).Ready().Replica, newReader(b)
	onTopic := make(chan time.Time, 1)
	bed.Follow(func(*kgo.Record) { onTopic <- time.Now() }, bed.CombinedTopic)
	delay := func(n int) time.Duration {
		bed.Publish(testbed.Article(n, 1))
		r.read(service, "wait=30s")
		inFeed := time.Now()
		return inFeed.Sub(<-onTopic)
	}
	delay(0)
	var delays []time.Duration
	for b.Loop() {
		delays = append(delays, delay(len(delays)+1))
	}
	slices.Sort(delays)
	b.ReportMetric(delays[len(delays)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(delays[len(delays)*99/100].Seconds()*1000, "p99-ms")
}
