package fronts_test

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"post-publication-combiner/outputs/fronts"
	"post-publication-combiner/outputs/search"
	"post-publication-combiner/test/testbed"
)

func TestMain(m *testing.M) { testbed.RunMostlyIdle(m) }

// desk is an editor with one replica.
type desk struct {
	*testbed.Bed
	*testbed.Replica
}

func start(t testing.TB) desk { return join(testbed.New(t), nil) }

func join(bed *testbed.Bed, env testbed.Env) desk {
	settings, index := testbed.Env{"OUTPUTS": "fronts", "DRAFT_CONTENT_URL": bed.DraftURL()}, search.New()
	maps.Copy(settings, env)
	return desk{bed, bed.Start(settings, index, fronts.New(index))}
}

// replicas are two where the database allows that.
func replicas(bed *testbed.Bed) []desk {
	if bed.Env["DATABASE_URL"] == "" {
		return []desk{join(bed, nil)}
	}
	return []desk{join(bed, nil), join(bed, nil)}
}

// story publishes document n, which is newer than those of lower numbers.
func (d desk) story(n, revision int, title string, members ...string) {
	d.Publish(testbed.Article(n, revision, append([]string{fmt.Sprintf(`"title":%q,"publishedDate":%q`, title, testbed.Stamp(n))},
		members...)...))
}

// must sends JSON in which #n is the UUID of document n.
func (d desk) must(status int, method, path, body string, headers ...string) testbed.Response {
	d.T.Helper()
	answer := d.Admin(method, "/admin/fronts/"+path, withIDs(body), headers...)
	require.Equal(d.T, status, answer.Status, "%s %s: %s", method, path, answer.Body)
	return answer
}

func withIDs(text string) string {
	for n := 30; n > 0; n-- {
		text = strings.ReplaceAll(text, fmt.Sprint("#", n), string(testbed.ID(n)))
	}
	return text
}

func (d desk) config(fronts, collections string) {
	d.T.Helper()
	d.must(http.StatusNoContent, http.MethodPut, "config", `{"fronts":{`+fronts+`},"collections":{`+collections+`}}`)
}

// simple sets up the front "news", with the one collection "top".
func (d desk) simple(collection string) {
	d.T.Helper()
	d.collection("top", collection)
	d.config(`"news":{"collections":["top"]}`, `"top":{}`)
}

func (d desk) collection(id, body string) {
	d.T.Helper()
	d.must(http.StatusNoContent, http.MethodPut, "collections/"+id, body)
}

func (d desk) status(path string) testbed.Response {
	return d.Admin(http.MethodGet, "/admin/fronts/status/"+path, "")
}

// outline gives a front's headlines, as in "Curated, Curated + Backfill / Next collection", or else its status.
func (d desk) outline(route string) string {
	answer := d.Admin(http.MethodGet, route, "")
	if answer.Status != http.StatusOK {
		return fmt.Sprint(answer.Status)
	}
	headlines := func(cards gjson.Result) string {
		var all []string
		for _, headline := range cards.Get("#.header.headline").Array() {
			all = append(all, headline.Str)
		}
		return strings.Join(all, ", ")
	}
	var collections []string
	for _, c := range answer.Get("collections").Array() {
		collections = append(collections,
			strings.TrimSpace(strings.TrimSuffix(headlines(c.Get("curated"))+" + "+headlines(c.Get("backfill")), " + ")))
	}
	return strings.Join(collections, " / ")
}

func (d desk) await(route, want string) {
	d.T.Helper()
	var seen []string
	defer func() {
		if d.T.Failed() {
			d.T.Logf("%s showed in turn: %q", route, seen)
		}
	}()
	d.Eventually(route+" to show "+want, func() bool {
		seen = slices.Compact(append(seen, d.outline(route)))
		return seen[len(seen)-1] == want
	})
}

func (d desk) live(path, want string) {
	d.T.Helper()
	d.await("/api/fronts/"+path, want)
}

func (d desk) draft(path, want string) {
	d.T.Helper()
	d.await("/preview/api/fronts/"+path, want)
}

// file is a path in the default private bucket.
func (d desk) file(key string) string {
	return filepath.Join(d.Env["DATA_DIR"], "private", "frontsapi", key)
}

// writeBehindItsBack does as a tool that writes the bucket itself.
func (d desk) writeBehindItsBack(key, body string) {
	d.T.Helper()
	require.NoError(d.T, os.MkdirAll(filepath.Dir(d.file(key)), 0o750))
	require.NoError(d.T, os.WriteFile(d.file(key)+".new", []byte(withIDs(body)), 0o600))
	require.NoError(d.T, os.Rename(d.file(key)+".new", d.file(key)))
}
