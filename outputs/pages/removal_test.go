package pages_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/internal/budget"
	"post-publication-combiner/outputs/output"
	"post-publication-combiner/outputs/pages"
	"post-publication-combiner/test/testbed"
)

// lagging is the output with a backlog: while it is stuck, it applies no delete.
type lagging struct {
	*pages.Output
	stuck atomic.Bool
}

func (l *lagging) Apply(ctx context.Context, message *output.Message, memory *budget.Lease) (output.Change, error) {
	if l.stuck.Load() && message.Deleted {
		return nil, os.ErrDeadlineExceeded
	}
	return l.Output.Apply(ctx, message, memory)
}

// takeDown returns once the takedown is recorded, whether or not it is in force everywhere.
func (s site) takeDown(n int) {
	answer := s.Admin(http.MethodPut, "/admin/takedowns/"+string(testbed.ID(n)), "")
	require.Less(s.bed.T, answer.Status, http.StatusMultipleChoices, "%s", answer.Body)
}

func TestATakedownShowsOnEveryRouteBeforeTheOutputHasAppliedIt(t *testing.T) {
	t.Parallel()
	bed, slow := testbed.New(t), &lagging{Output: pages.New()}
	s := site{bed.Start(testbed.Env{"OUTPUTS": "pages", "SITE_URL": origin, "SITE_ADDRESSES": "own"}, slow), bed}
	govuk := func(n int, path string, members ...string) []byte {
		return testbed.Article(n, 1, append(members, `"schema_name":"guide","document_type":"Article"`,
			fmt.Sprintf(`"content_id":%q,"base_path":%q`, testbed.ID(n), path))...)
	}
	bed.Publish(govuk(1, "/libel", `"title":"Libel"`, under("parent", 2), twoParts))
	bed.Publish(govuk(2, "/parent"))
	bed.Publish(testbed.Article(3, 1, at("/quoting"), fmt.Sprintf(`"body":"[embed:link:%s]","dependencies":[%[1]q]`, testbed.ID(1))))
	own := []string{"/libel", "/pages/libel", "/api/pages/libel", "/libel/pay", "/libel/print", "/pages/content/" + string(testbed.ID(1))}
	lists := []string{"/", "/parent", "/api/pages/parent", "/sitemap-0.xml"}
	for _, address := range append(append(lists, own[:5]...), "/quoting") {
		bed.Eventually(address, func() bool { return strings.Contains(s.page(address), "/libel") })
	}

	slow.stuck.Store(true)
	s.takeDown(1)
	for _, address := range own {
		assert.Equal(t, http.StatusGone, s.Get(address).Status, address)
	}
	for _, address := range lists {
		assert.Equal(t, http.StatusOK, s.Get(address).Status, address)
		assert.NotContains(t, s.page(address), "ibel", address)
	}
	assert.Equal(t, http.StatusOK, s.Get("/quoting").Status)
	assert.NotContains(t, s.page("/quoting"), "ibel")
}

func TestATakedownShowsAtOnceOnAnotherReplica(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	bed.NeedPostgres()
	env := testbed.Env{"OUTPUTS": "pages"}
	one, other := site{bed.Start(env, pages.New()), bed}, site{bed.Start(env, pages.New()), bed}
	bed.Publish(testbed.Article(1, 1, at("/a")))
	bed.Eventually("the page", func() bool { return other.answer("/a") == "200 Edition 1" })
	one.takeDown(1)
	assert.Equal(t, "410", other.answer("/a"))
}

func TestATakedownReachesAPageThatNoMessageBrought(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	cdn := bed.UseCDN()
	s := site{bed.Start(testbed.Env{"OUTPUTS": "pages"}, pages.New()), bed}
	require.Equal(t, http.StatusNoContent, s.put(1, 5, "/a"))
	require.Equal(t, "200 Outside 5", s.answer("/a"))
	s.takeDown(1)
	assert.Equal(t, "410", s.answer("/a"))
	cdn.Await(testbed.Purge{Path: "/pages/a", Status: http.StatusOK})
}

func TestARemovalPurgesEveryAddressForGood(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	cdn := bed.UseCDN()
	s := site{bed.Start(testbed.Env{"OUTPUTS": "pages", "SITE_ADDRESSES": "own"}, pages.New()), bed}
	s.send(message(1, 1, at("/old")), message(1, 2, at("/guide"), twoParts))
	before := len(cdn.Purges())
	s.send(deletion(1, 3))
	var want []testbed.Purge
	for _, path := range []string{"/old", "/guide", "/guide/apply", "/guide/pay", "/guide/print"} {
		for _, prefix := range []string{"", "/pages", "/api/pages"} {
			want = append(want, testbed.Purge{Path: prefix + path, Status: http.StatusOK})
		}
	}
	assert.ElementsMatch(t, want, cdn.Purges()[before:])
}

func TestARemovedPageLeavesNoBytesInSQLite(t *testing.T) {
	t.Parallel()
	const word = "Zq8xWv3Kp7"
	s := start(t, testbed.Env{"DATABASE_URL": ""})
	holds := func() bool {
		files, _ := filepath.Glob(filepath.Join(s.bed.Env["DATA_DIR"], "combiner.db*"))
		for _, file := range files {
			if data, _ := os.ReadFile(file); strings.Contains(string(data), word) {
				return true
			}
		}
		return false
	}
	said := strings.ReplaceAll(
		`"title":"W","standfirst":"W","byline":"W","image":{"url":"/W.jpg","alt":"W"},"parts":[{"slug":"one","title":"W","body":"W"}]`, "W",
		word)
	s.send(item(1, 1, "/a", said, under("parent", 2)), item(1, 2, "/b", said, under("parent", 2)))
	require.True(t, holds())
	s.send(deletion(1, 3))
	require.NoError(t, s.Stop())
	assert.False(t, holds())
}
