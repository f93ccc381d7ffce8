package benchmarks

import (
	"flag"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/test/testbed"
)

var archived = flag.Int("archived", 2000, "stories in the built-in store while the desk works")

// BenchmarkDesk times what editors wait for, in a built-in store with pages. A tenth of the stories have a draft.
func BenchmarkDesk(b *testing.B) {
	r := newRun(b, 0)
	p := r.Spawn(r.binary, testbed.Env{"CONTENT_STORE": "builtin", "OUTPUTS": "pages", "OPEN_POLICY_AGENT_ADDRESS": ""}).Ready()
	story := func(n, revision int, members ...string) string {
		return string(testbed.Article(n, revision, append(members, bodyOf(n), fmt.Sprintf(`"basePath":"/%d"`, n))...))
	}
	post := func(body string) testbed.Response { return p.Admin(http.MethodPost, "/admin/content", body) }
	var lines strings.Builder
	for n := range *archived {
		lines.WriteString(story(n, 1))
		if n%10 == 0 {
			lines.WriteString(story(n, 2, `"draft":true`))
		}
		if n%1000 == 999 || n == *archived-1 {
			require.Equal(b, http.StatusOK, post(lines.String()).Status)
			lines.Reset()
		}
	}
	r.await(*archived)

	// timed reports the median time of a request, and the service's CPU time for the request and all that follows from it.
	timed := func(name string, editors, requests int, request func(n int) testbed.Response) {
		p.Idle()
		before, _ := p.Usage()
		took := make([]time.Duration, requests)
		var desk sync.WaitGroup
		for editor := range editors {
			desk.Go(func() {
				for n := editor; n < requests; n += editors {
					start := time.Now()
					assert.Equal(b, http.StatusOK, request(n).Status, name)
					took[n] = time.Since(start)
				}
			})
		}
		desk.Wait()
		p.Idle()
		after, _ := p.Usage()
		slices.Sort(took)
		b.ReportMetric(took[requests/2].Seconds()*1000, "ms/"+name)
		b.ReportMetric((after-before).Seconds()*1000/float64(requests), "cpu-ms/"+name)
	}
	get := func(format string, args ...any) testbed.Response {
		return p.Admin(http.MethodGet, fmt.Sprintf(format, args...), "")
	}
	timed("edit", 1, 300, func(n int) testbed.Response { return post(story(n, 3)) })
	timed("edit-of-16", 16, 1600, func(n int) testbed.Response { return post(story(n, 4)) })
	timed("draft-of-16", 16, 1600, func(n int) testbed.Response { return post(story(n/10*10, 5+n, `"draft":true`)) })
	timed("list", 1, 200, func(n int) testbed.Response { return get("/admin/content?after=%s", testbed.ID(n)) })
	timed("list-of-drafts", 1, 200, func(int) testbed.Response { return get("/admin/content?edition=draft") })
	timed("preview", 1, 300, func(n int) testbed.Response { return get("/preview/pages/%d", n/10*10) })
	timed("export", 1, 1, func(int) testbed.Response { return get("/admin/content?format=jsonl") })
	_, peak := p.Usage()
	b.ReportMetric(peak, "peak-MiB")
}
