package fronts_test

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"post-publication-combiner/test/corpus"
	"post-publication-combiner/test/testbed"
)

var documents = flag.Int("documents", 100_000, "size of the benchmark's archive")

const benchFronts, benchCollections, benchTrails = 500, 10, 6

// curated is the number of a document that one trail names.
func curated(front, collection, trail int) int {
	return ((front*benchCollections+collection)*benchTrails + trail) % *documents
}

// site writes every collection, half of whose trails go by path, and returns a config in which each has its own backfill.
func site(d desk) (config func(title string)) {
	var fronts, collections []string
	for f := range benchFronts {
		var ids []string
		for c := range benchCollections {
			var trails []string
			for t := range benchTrails {
				n := curated(f, c, t)
				trails = append(trails, fmt.Sprintf(`{"id":%q}`, []string{string(testbed.ID(n)), corpus.Path(n)}[t%2]))
			}
			id, tag := fmt.Sprint(f, "/", c), corpus.Tag((f*benchCollections+c)%corpus.Tags)
			d.writeBehindItsBack("collection/"+id+"/collection.json", `{"live":[`+strings.Join(trails, ",")+`]}`)
			query := []string{tag, "search?tag=" + tag + "|" + corpus.Tag(100+f) + ",-" + corpus.Tag(c),
				"search?tag=" + tag + "&q=" + corpus.Word(f), corpus.Section(f % corpus.Sections)}[c%4]
			ids, collections = append(ids, `"`+id+`"`),
				append(collections, fmt.Sprintf(`%q:{"type":"dynamic/fast","backfill":{"type":"capi","query":%q}}`, id, query))
		}
		fronts = append(fronts, fmt.Sprintf(`"front/%d":{"title":"TITLE","collections":[%s]}`, f, strings.Join(ids, ",")))
	}
	return func(title string) {
		d.config(strings.ReplaceAll(strings.Join(fronts, ","), "TITLE", title), strings.Join(collections, ","))
	}
}

// cpuTime is that of the whole process, which is the replica but for a little.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for a bad argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func pressedWith(d desk, folder, title string) bool {
	pressed, _ := os.ReadFile(d.file(folder + "/fapi/pressed.v2.json")) // It may not be there yet.
	return gjson.GetBytes(pressed, "seoData.title").Str == title
}

// BenchmarkServing compares a compressed front of 100 cards with a bare handler that writes the same bytes.
func BenchmarkServing(b *testing.B) {
	d := start(b)
	corpus.Load(d.Bed, d.Replica, 0, 200)
	var ids, collections []string
	for c := range benchCollections {
		ids, collections = append(ids, fmt.Sprintf(`"%d"`, c)),
			append(collections, fmt.Sprintf(`"%d":{"type":"news","apiQuery":"search"}`, c))
	}
	d.config(`"news":{"collections":[`+strings.Join(ids, ",")+`]}`, strings.Join(collections, ","))
	d.Idle()
	front := d.Get("/fronts/news", "Accept-Encoding", "gzip")
	bare := d.Serve(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", front.Header.Get("Content-Type"))
		w.Header().Set("Content-Length", front.Header.Get("Content-Length"))
		_, _ = w.Write(front.Body)
	})
	client := &http.Client{Transport: &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 64}}
	for name, address := range map[string]string{"bare": bare, "front": d.URL + "/fronts/news"} {
		b.Run(name, func(b *testing.B) {
			before := cpuTime()
			b.SetParallelism(16)
			b.RunParallel(func(pb *testing.PB) {
				request, _ := http.NewRequestWithContext(b.Context(), http.MethodGet, address, nil)
				request.Header.Set("Accept-Encoding", "gzip")
				for pb.Next() {
					response, err := client.Do(request)
					if !assert.NoError(b, err) {
						return
					}
					size, _ := io.Copy(io.Discard, response.Body)
					if response.Body.Close() != nil || size != int64(len(front.Body)) {
						b.Errorf("an answer had the status %d and %d bytes", response.StatusCode, size)
					}
				}
			})
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "answers/s")
			b.ReportMetric(float64((cpuTime()-before).Microseconds())/float64(b.N), "CPU-µs/answer")
		})
	}
}

// BenchmarkFronts has 500 fronts of 10 collections, live and draft. Run it with -benchtime 1x.
func BenchmarkFronts(b *testing.B) {
	d := start(b)
	corpus.Load(d.Bed, d.Replica, 0, *documents)
	config := site(d)
	// The archive has not come through the processor, which is what stores names.
	d.Exec(`INSERT INTO documents (uuid, revision) SELECT uuid, 1 FROM search_documents`)
	d.Exec(`INSERT INTO names (uuid, name) SELECT uuid, '/news/story-' || CAST(substr(uuid, 25) AS INTEGER) FROM search_documents`)
	d.Idle()
	presses := 0
	pressAll := func(b *testing.B) {
		var written time.Duration
		before := cpuTime()
		for b.Loop() {
			presses++
			start, title := time.Now(), fmt.Sprint("Pressing ", presses)
			config(title)
			for f := range benchFronts {
				for _, stage := range []string{"live", "draft"} {
					for !pressedWith(d, fmt.Sprint("pressed/", stage, "/front/", f), title) {
						time.Sleep(100 * time.Millisecond)
					}
				}
			}
			written = max(written, time.Since(start))
			d.Idle()
		}
		require.JSONEq(b, "[]", d.status("front/0").Text("live.problems"))
		b.ReportMetric((cpuTime()-before).Seconds()/float64(b.N), "CPU-s")
		b.ReportMetric(written.Seconds(), "s-until-all-show")
	}
	b.Run("press-everything-at-first", pressAll)
	b.Run("press-everything-again", pressAll)

	revision := 1
	b.Run("edited-headline", func(b *testing.B) {
		var times []time.Duration
		for b.Loop() {
			for edit := range 40 { // Every second edit follows one of the same front at once, and so waits for its turn.
				revision++
				f, title := edit/2*23, testbed.Title(revision)
				start := time.Now()
				d.Publish(corpus.Message(curated(f, 0, 0), revision, fmt.Sprintf(`"title":%q`, title)).Content.Raw)
				d.Eventually(title, func() bool {
					return d.Get(fmt.Sprint("/api/fronts/front/", f)).Text("collections.0.curated.0.header.headline") == title
				})
				times = append(times, time.Since(start))
			}
		}
		slices.Sort(times)
		b.ReportMetric(times[0].Seconds(), "s-fastest")
		b.ReportMetric(times[len(times)-1].Seconds(), "s-slowest")
	})
}
