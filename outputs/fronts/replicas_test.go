package fronts_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/outputs/search"
	"post-publication-combiner/test/testbed"
)

func TestAChangeAppliedBeforeACrashIsPressedAfterIt(t *testing.T) {
	t.Parallel()
	d := start(t)
	d.story(1, 1, "Before")
	d.story(2, 1, "Added")
	d.collection("top", `{"live":[{"id":"#1"}]}`)
	d.config(`"news":{"collections":["top"]},"other":{"collections":["more"]}`, `"top":{},"more":{}`)
	d.Idle()
	require.NoError(t, d.Stop())

	indexer := d.Start(testbed.Env{"OUTPUTS": "search"}, search.New())
	d.story(1, 2, "After")
	d.Eventually("the index", func() bool { return indexer.Get("/search?q=after").Get("total").Int() == 1 })
	require.NoError(t, indexer.Stop())
	// This is what an editor's replica leaves if it dies right after its write.
	d.Exec(`INSERT INTO queue (kind, key) VALUES ('front-edit', 'frontsapi/collection/more/collection.json')`)
	d.writeBehindItsBack("collection/more/collection.json", `{"live":[{"id":"#2"}]}`)

	d = join(d.Bed, nil)
	d.live("news", "After")
	d.live("other", "Added")
}

func TestFrontsEndCurrentWhenStoriesAndEditsRace(t *testing.T) {
	t.Parallel()
	desks := replicas(testbed.New(t))
	const count = 20
	var fronts, collections []string
	for n := 1; n <= count; n++ {
		fronts, collections = append(fronts, fmt.Sprintf(`"f%d":{"collections":["c%[1]d"]}`, n)),
			append(collections, fmt.Sprintf(`"c%d":{}`, n))
	}
	desks[0].config(strings.Join(fronts, ","), strings.Join(collections, ","))
	for n := 1; n <= count; n++ {
		d := desks[n%len(desks)]
		d.collection(fmt.Sprint("c", n), fmt.Sprintf(`{"live":[{"id":"story-%d"}]}`, n))
		for revision := 1; revision <= 3; revision++ {
			d.story(n, revision, testbed.Title(revision), fmt.Sprintf(`"id":"story-%d"`, n))
		}
	}
	for n := 1; n <= count; n++ {
		desks[0].live(fmt.Sprint("f", n), testbed.Title(3))
	}
}

// freezer stands between a replica and S3. It keeps back one change of a file, as a frozen replica would.
type freezer struct {
	s3 *httputil.ReverseProxy
	// part is in the path of the file.
	part  string
	armed atomic.Bool
	held  chan *http.Request
	// resume lets the change go on, while its replica still waits.
	resume chan struct{}
}

func (f *freezer) serve(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet || r.Method == http.MethodHead || !strings.Contains(r.URL.Path, f.part) || !f.armed.Swap(false) {
		f.s3.ServeHTTP(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	late := r.Clone(context.Background())
	late.Body = io.NopCloser(bytes.NewReader(body))
	f.held <- late
	select {
	case <-f.resume:
		f.s3.ServeHTTP(w, late)
	case <-r.Context().Done():
	}
}

func (f *freezer) thaw(late *http.Request) (status int) {
	answer := httptest.NewRecorder()
	f.s3.ServeHTTP(answer, late)
	return answer.Code
}

func TestOnS3(t *testing.T) {
	t.Parallel()
	_, bucket, _ := testbed.S3(t)
	address, err := url.Parse(bucket)
	require.NoError(t, err)
	endpoint, err := url.Parse(address.Query().Get("endpoint"))
	require.NoError(t, err)

	behindFreezer := func(t *testing.T, prefix, part string) (desk, *freezer) {
		bed := testbed.New(t)
		f := &freezer{s3: httputil.NewSingleHostReverseProxy(endpoint), part: part, held: make(chan *http.Request, 1),
			resume: make(chan struct{})}
		return join(bed, testbed.Env{"BUCKET_URL": strings.Replace(bucket, endpoint.String(), bed.Serve(f.serve), 1) + prefix}), f
	}
	const one, two = `{"live":[{"id":"#1"}]}`, `{"live":[{"id":"#2"}]}`

	// The editors take turns, since SeaweedFS makes writers of one key that overlap wait for seconds.
	t.Run("If-Match loses no edit", func(t *testing.T) {
		t.Parallel()
		d, f := behindFreezer(t, "edits/", "/collection/")
		etag := d.must(http.StatusNoContent, http.MethodPut, "collections/top", `{}`).Header.Get("ETag")
		f.armed.Store(true)
		slower := make(chan int, 1)
		go func() {
			slower <- d.Admin(http.MethodPut, "/admin/fronts/collections/top", one, "If-Match", etag).Status
		}()
		d.Eventually("the slower editor's write", func() bool { return len(f.held) == 1 })
		d.must(http.StatusNoContent, http.MethodPut, "collections/top", two, "If-Match", etag)
		close(f.resume)
		assert.Contains(t, []int{http.StatusPreconditionFailed, http.StatusInternalServerError}, <-slower,
			"it is refused, unless it has run out of time")
		assert.Equal(t, withIDs(two), string(d.must(http.StatusOK, http.MethodGet, "collections/top", "").Body))
	})

	showOne, showTwo, remove := func(d desk) { d.simple(one) }, func(d desk) { d.collection("top", two) }, func(d desk) { d.config("", "") }
	for name, c := range map[string]struct {
		first, frozen, later func(desk)
		want                 string
	}{
		"a late write replaces no newer file":       {showOne, showTwo, func(d desk) { d.collection("top", `{"live":[]}`) }, ""},
		"a late write replaces no undone edit":      {showOne, showTwo, showOne, "One"},
		"a late write brings back no removed front": {remove, showOne, remove, "404"},
		"a late delete removes no restored front":   {showOne, remove, showOne, "One"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			prefix := strings.ReplaceAll(name, " ", "-") + "/"
			d, f := behindFreezer(t, prefix, "/pressed/live/")
			d.story(1, 1, "One")
			d.story(2, 1, "Two")
			c.first(d)
			d.Idle()
			f.armed.Store(true)
			c.frozen(d)
			d.Eventually("the write", func() bool { return len(f.held) == 1 })
			require.NoError(t, d.Stop())
			d.Exec(`UPDATE front_pressings SET free = 9000000000000000`) // The edit below is to come before the takeover.

			d = join(d.Bed, testbed.Env{"BUCKET_URL": bucket + prefix})
			c.later(d)
			d.Exec(`UPDATE front_pressings SET free = 0`)
			d.Idle()
			assert.Equal(t, http.StatusPreconditionFailed, f.thaw(<-f.held))
			assert.Equal(t, c.want, d.outline("/api/fronts/news"))
		})
	}
}
