package fronts_test

import (
	"flag"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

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
			query := []string{tag, "search?tag=" + tag + "|" + corpus.Tag(100+f) + ",-" + corpus.Tag(c), "search?tag=" + tag + "&q=" + corpus.Word(f), corpus.Section(f % corpus.Sections)}[c%4]
			ids, collections = append(ids, `"`+id+`"`), append(collections, fmt.Sprintf(`%q:{"type":"dynamic/fast","backfill":{"type":"capi","query":%q}}`, id, query))
		}
		fronts = append(fronts, fmt.Sprintf(`"front/%d":{"title":"TITLE","collections":[%s]}`, f, strings.Join(ids, ",")))
	}
	return func(title string) {
		d.config(strings.ReplaceAll(strings.Join(fronts, ","), "TITLE", title), strings.Join(collections, ","))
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
		for b.Loop() {
			presses++
			start, title := time.Now(), fmt.Sprint("Pressing ", presses)
			config(title)
			for f := range benchFronts {
				for _, route := range []string{"/api/fronts/front/", "/preview/api/fronts/front/"} {
					for d.Admin(http.MethodGet, fmt.Sprint(route, f), "").Text("seoData.title") != title {
						time.Sleep(100 * time.Millisecond)
					}
				}
			}
			written = max(written, time.Since(start))
			d.Idle()
		}
		require.JSONEq(b, "[]", d.status("front/0").Text("live.problems"))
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
