package search_test

import (
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"post-publication-combiner/test/corpus"
)

var documents = flag.Int("documents", 100_000, "size of the benchmark's archive")

// cpuTime is that of the whole process, which also makes the documents up and is their broker.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for a bad argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkSearch loads an archive through Kafka, and then searches it over HTTP. Run it with -benchtime 200x.
func BenchmarkSearch(b *testing.B) {
	bed, replica := start(b)
	tenth := *documents / 10
	before := cpuTime()
	early := corpus.Load(bed, replica, 0, tenth)
	corpus.Load(bed, replica, tenth, *documents-tenth)
	late := corpus.Load(bed, replica, *documents-tenth, *documents)
	loading := cpuTime() - before
	b.Run("apply", func(b *testing.B) {
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(loading.Microseconds())/float64(*documents), "CPU-µs/document")
		b.ReportMetric(early, "first-tenth/s")
		b.ReportMetric(late, "last-tenth/s")
		b.ReportMetric(late/early, "ratio")
	})

	word, tag := corpus.Word, corpus.Tag
	for _, kind := range []struct {
		name  string
		query func(i int) url.Values
	}{
		{"everything", func(int) url.Values { return nil }},
		{"rare-word", func(i int) url.Values { return url.Values{"q": {word(5000 + i)}} }},
		{"common-word", func(i int) url.Values { return url.Values{"q": {word(i % 20)}} }},
		{"common-words", func(i int) url.Values {
			return url.Values{"q": {word(i%10) + " " + word(10+i%7) + " " + word(20+i%30)}}
		}},
		{"phrase", func(i int) url.Values { return url.Values{"q": {`"` + word(20+i%30) + " " + word(200+i) + `"`}} }},
		{"phrase-of-common-words", func(i int) url.Values { return url.Values{"q": {`"` + word(i%10) + " " + word(10+i%7) + `"`}} }},
		{"question", func(i int) url.Values {
			return url.Values{"q": {"how do I " + word(i%20) + " my " + word(300+i) + " " + word(2000+i) + " " + word(9000+i)}}
		}},
		{"common-word-oldest-page-50", func(i int) url.Values {
			return url.Values{"q": {word(i % 20)}, "order-by": {"oldest"}, "page": {"50"}}
		}},
		{"tag-expression", func(i int) url.Values {
			return url.Values{"tag": {fmt.Sprintf("%s|%s|(%s,%s),-%s", tag(i%3), tag(3+i%5), tag(8), tag(9+i%20), tag(30+i%9))}}
		}},
		{"negated-tag", func(i int) url.Values { return url.Values{"tag": {"-" + tag(i%50)}} }},
		{"twenty-tags", func(i int) url.Values {
			var tags []string
			for n := range 20 {
				tags = append(tags, tag(i%10+3*n))
			}
			return url.Values{"tag": {strings.Join(tags, "|")}}
		}},
		{"word-tag-section", func(i int) url.Values {
			return url.Values{"q": {word(i % 20)}, "tag": {tag(i%3) + "|" + tag(4)}, "section": {"-" + corpus.Section(i%corpus.Sections)}}
		}},
	} {
		b.Run(kind.name, func(b *testing.B) {
			var times []time.Duration
			var matches int64
			for i := 0; b.Loop(); i++ {
				start := time.Now()
				answer := replica.Get("/search?" + kind.query(i).Encode())
				times, matches = append(times, time.Since(start)), matches+answer.Get("total").Int()
				require.Equal(b, http.StatusOK, answer.Status)
			}
			slices.Sort(times)
			b.ReportMetric(times[len(times)/2].Seconds()*1000, "p50-ms")
			b.ReportMetric(times[(len(times)-1)*99/100].Seconds()*1000, "p99-ms")
			b.ReportMetric(float64(matches)/float64(len(times)), "matches")
		})
	}
}
