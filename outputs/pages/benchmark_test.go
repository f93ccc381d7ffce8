package pages_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/outputs/current"
	"post-publication-combiner/outputs/output"
	"post-publication-combiner/outputs/pages"
	"post-publication-combiner/test/testbed"
)

// article has about 10 KB of HTML, in words whose frequencies fall off as a language's do.
func article(n int) *model.Combination {
	random := rand.New(rand.NewPCG(uint64(n), 0))
	var body strings.Builder
	for body.Len() < 10_000 {
		body.WriteString(`<p>`)
		for range 60 {
			for word := uint64(random.ExpFloat64()*500+1) * 2654435761 % 1e8; word > 0; word /= 26 {
				body.WriteByte('a' + byte(word%26))
			}
			body.WriteByte(' ')
		}
		body.WriteString(`<a href="https://example.com/more">more</a>.</p>`)
	}
	m := message(n, 1, at(fmt.Sprint("/news/", n)), fmt.Sprintf(`"standfirst":"What happened, and why","byline":"News desk","body":%q`,
		body.String()))
	m.Internal, _ = model.ParseDocument(fmt.Appendf(nil, `{"annotations":%s}`, testbed.Annotations("Economy", "Trade", "Shipping")))
	return m
}

// BenchmarkApply is all the work for one message before its transaction: reading, rendering and compressing.
func BenchmarkApply(b *testing.B) {
	o := pages.Applier(b)
	m, err := model.ParseMessage(article(1).Append(nil, nil))
	require.NoError(b, err)
	for b.Loop() {
		read := func() *story.Story { return story.Of(m) }
		_, err := o.Apply(b.Context(), &output.Message{Message: &current.Message{Message: m}, Story: read}, nil)
		require.NoError(b, err)
	}
}

// load applies documents from one number up to another, and returns how many it applied a second.
func (s site) load(from, to int) float64 {
	const batch = 10_000 // The wait for the last commit counts once in each.
	var spent time.Duration
	for first := from; first < to; first += batch {
		messages := make([]*model.Combination, batch)
		for i := range messages {
			messages[i] = article(first + i)
		}
		start := time.Now()
		s.send(messages...)
		spent += time.Since(start)
	}
	return float64(to-from) / spent.Seconds()
}

// BenchmarkStore fills one store through Kafka, and then reads random pages over HTTP. The client shares the processor.
func BenchmarkStore(b *testing.B) {
	const few, many = 10_000, 100_000
	s := start(b, nil)
	s.send(message(many, 1))
	atFew := s.load(0, few)
	s.load(few, many-few)
	atMany := s.load(many-few, many)
	for _, encoding := range []string{"identity", "gzip"} {
		b.Run(encoding, func(b *testing.B) {
			b.SetParallelism(8)
			b.RunParallel(func(next *testing.PB) {
				for next.Next() {
					status := s.Get(fmt.Sprint("/pages/news/", rand.IntN(many)), "Accept-Encoding", encoding).Status
					if status != http.StatusOK {
						b.Errorf("a page answered %d", status)
					}
				}
			})
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "pages/s")
			b.ReportMetric(atFew, "applied/s@10k")
			b.ReportMetric(atMany, "applied/s@100k")
		})
	}
}
