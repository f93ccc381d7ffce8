package pages_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"post-publication-combiner/model"
	"post-publication-combiner/outputs/pages"
	"post-publication-combiner/test/testbed"
)

// site is a replica with the output, fed messages whose versions the test chooses.
type site struct {
	*testbed.Replica
	bed *testbed.Bed
}

func start(t testing.TB, env testbed.Env) site {
	bed := testbed.New(t)
	bed.Env["OUTPUTS"] = "pages"
	return site{bed.Start(env, pages.New()), bed}
}

func (s site) restart(env testbed.Env) site {
	require.NoError(s.bed.T, s.Stop())
	return site{s.bed.Start(env, pages.New()), s.bed}
}

func message(n, version int, members ...string) *model.Combination {
	content, err := model.ParseDocument(testbed.Article(n, version, members...))
	if err != nil {
		panic(err)
	}
	return &model.Combination{UUID: testbed.ID(n), Version: int64(version), Content: content,
		Trigger: model.Trigger{Kind: model.TriggerContent}}
}

func deletion(n, version int) *model.Combination {
	return &model.Combination{UUID: testbed.ID(n), Version: int64(version), Deleted: true,
		Trigger: model.Trigger{Kind: model.TriggerContent}}
}

func at(path string) string { return fmt.Sprintf(`"basePath":%q`, path) }

// send waits until the messages have been applied or passed over.
func (s site) send(messages ...*model.Combination) {
	s.bed.Inject(s.bed.CombinedTopic, messages...)
	s.Idle()
}

// answer is a status, and then the page's title or where it redirects to.
func (s site) answer(path string) string {
	response := s.Get("/pages" + path)
	return strings.TrimSpace(fmt.Sprint(response.Status, " ", response.Header.Get("Location"), s.Get("/api/pages"+path).Text("title")))
}

func (s site) html(path string) string { return string(s.Get("/pages" + path).Body) }

func (s site) explain(n int) gjson.Result {
	return s.Admin(http.MethodGet, "/admin/documents/"+string(testbed.ID(n)), "").Get(`outputs.#(output=="pages")`)
}

func (s site) problem(n int) string { return s.explain(n).Get("problem").Str }

func folder(t testing.TB, files ...string) string {
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(files[i+1]), 0o644))
	}
	return dir
}

func TestAPageFollowsItsDependenciesAndShowsNothingInternal(t *testing.T) {
	t.Parallel()
	s := start(t, nil)
	contact := func(revision int, phone string) []byte {
		return testbed.Article(2, revision, `"type":"Contact","title":"Help desk","phone":"`+phone+`"`)
	}
	s.bed.Publish(contact(1, "0123"))
	event := s.bed.Saved(testbed.Article(1, 1, at("/help"),
		`"sectionId":"money","tags":["a",{"id":"b"}],"publishedDate":"2025-01-02T10:00:00+01:00"`,
		fmt.Sprintf(`"body":"Call [Contact:%s]","dependencies":[%[1]q]`, testbed.ID(2))))
	s.bed.Internal.Put(testbed.ID(1), fmt.Appendf(nil, `{"note":"for staff","annotations":%s}`, testbed.Annotations("Pensions")))
	s.bed.Send(event)
	s.bed.Eventually("the contact", func() bool { return strings.Contains(s.html("/help"), "0123") })
	s.bed.Publish(contact(2, "0456"))
	s.bed.Eventually("the new number", func() bool { return strings.Contains(s.html("/help"), "0456") })

	page := s.Get("/api/pages/help")
	assert.JSONEq(t,
		fmt.Sprintf(`{"type":"Article","section":"money","tags":["a","b",%q],"publishedDate":"2025-01-02T09:00:00.000Z","lastModified":%q}`,
			testbed.ID(1_000_000), testbed.Stamp(1)), page.Get("analytics").Raw)
	assert.JSONEq(t, `["basePath","uuid","type","title","html","analytics","version"]`, page.Get("@keys").Raw)
	assert.Contains(t, page.Text("html"), "Pensions")
	assert.NotContains(t, page.Text("html"), "masthead")
	assert.NotContains(t, string(page.Body), "for staff")

	require.Equal(t, http.StatusNoContent, s.Admin(http.MethodPut, "/admin/takedowns/"+string(testbed.ID(2)), "").Status)
	s.bed.Eventually("the contact to go", func() bool { return !strings.Contains(s.html("/help"), "0456") })
}

func TestPublicAnswersCanBeCached(t *testing.T) {
	t.Parallel()
	s := start(t, nil)
	s.send(message(1, 1, at("café//menu?/")))
	for _, path := range []string{"/pages/caf%C3%A9/menu%3F", "/api/pages/caf%C3%A9/menu%3F"} {
		whole, head := s.Get(path), s.Do(http.MethodHead, path, "")
		require.Equal(t, http.StatusOK, whole.Status)
		assert.Equal(t, strconv.Itoa(len(whole.Body)), head.Header.Get("Content-Length"))
		assert.Equal(t, "public, max-age=60", whole.Header.Get("Cache-Control"))
		assert.Equal(t, http.StatusNotModified, s.Get(path, "If-None-Match", whole.Header.Get("ETag")).Status)
		assert.Equal(t, "gzip", s.Get(path, "Accept-Encoding", "gzip").Header.Get("Content-Encoding"))
		assert.Equal(t, whole.Body, s.Get(path+"/").Body)
	}
	assert.Equal(t, "302 /pages/caf%C3%A9/menu%3F", s.answer("/content/"+string(testbed.ID(1))))
	assert.Equal(t, "404", s.answer("/%00"))
	assert.NotEmpty(t, s.Get("/pages/nothing").Text("message"))
	assert.Contains(t, string(s.Get("/pages/nothing", "Accept", "text/html").Body), "<h1>Page not found</h1>")
}

func TestOldPathsLeadToTheCurrentOnesInOneHop(t *testing.T) {
	t.Parallel()
	s := start(t, nil)
	const both, one = `"parts":[{"slug":"x","title":"X","body":"x"},{"slug":"y","title":"Y","body":"y"}]`,
		`"parts":[{"slug":"x","title":"X","body":"x"}]`
	s.send(message(1, 1, at("/a"), both), message(1, 2, at("/b"), both), message(1, 3, at("/c"), one))
	for path, want := range map[string]string{
		"/a": "301 /pages/c", "/b": "301 /pages/c", "/c": "200 Edition 3",
		"/a/x": "301 /pages/c/x", "/c/x": "200 Edition 3: X", "/a/y": "410", "/b/y": "410", "/c/y": "404",
	} {
		assert.Equal(t, want, s.answer(path), path)
	}
	assert.Equal(t, "/api/pages/c", s.Get("/api/pages/a").Header.Get("Location"))

	s.send(message(1, 4, at("/a"), one))
	assert.Equal(t, []string{"200 Edition 4", "301 /pages/a"}, []string{s.answer("/a"), s.answer("/c")})

	s.send(deletion(1, 6), message(1, 5, at("/a")))
	for _, path := range []string{"/a", "/b", "/c", "/a/x", "/c/x"} {
		assert.Equal(t, "410", s.answer(path), path)
	}
}

func TestAPathIsItsFirstClaimantsUntilItIsFreed(t *testing.T) {
	t.Parallel()
	s := start(t, nil)
	s.send(message(2, 20, at("/p")))
	s.send(message(1, 10, at("/p")), message(3, 30, at("/p"))) // The first claim is read late.
	s.send(message(1, 40, at("/p")))
	assert.Equal(t, "200 Edition 40", s.answer("/p"))
	assert.Empty(t, s.problem(1))
	assert.Contains(t, s.problem(2), "/p belongs to another")
	assert.Contains(t, s.explain(2).Get("state").Str, "/pages/p is taken by "+testbed.ID(1))

	s.send(message(1, 50, at("/q")))
	assert.Equal(t, "200 Edition 20", s.answer("/p"))
	assert.Empty(t, s.problem(2))
	assert.NotEmpty(t, s.problem(3))
	assert.Contains(t, s.explain(3).Get("state").Str, testbed.ID(2))

	s.send(deletion(2, 60), deletion(3, 70))
	assert.Equal(t, "410", s.answer("/p"))
	s.send(message(4, 80, at("/p")))
	assert.Equal(t, "200 Edition 80", s.answer("/p"))
}

func TestOfManyClaimantsAtOnceAllButOneAreReported(t *testing.T) {
	t.Parallel()
	s := start(t, nil)
	var messages []*model.Combination
	for n := 20; n > 0; n-- {
		messages = append(messages, message(n, n, at("/p")))
	}
	s.send(messages...)
	assert.Equal(t, "200 Edition 1", s.answer("/p"))
	assert.EqualValues(t, 19, s.Admin(http.MethodGet, "/admin/status", "").Get(`outputs.#(output=="pages").problems`).Int())
}

func TestARefusedMessageKeepsTheLastGoodPageUntilThePresentersTakeIt(t *testing.T) {
	t.Parallel()
	schemas := folder(t, "frontend/Article.json", `{"properties":{"title":{"maxLength":9}}}`)
	s := start(t, testbed.Env{"SCHEMAS_DIR": schemas})
	s.send(message(1, 1, at("/one")), message(1, 10, at("/one")), message(2, 1, at("/two")), message(3, 1, at("/three")),
		message(3, 10, at("/three")))
	assert.Equal(t, "200 Edition 1", s.answer("/one"))
	assert.Contains(t, s.problem(1), "/title")
	s.send(deletion(3, 11))
	assert.Equal(t, "410", s.answer("/three"))

	presenters := folder(t, "Article.html", `<p>Own: {{.Title}}</p>`)
	s = s.restart(testbed.Env{"SCHEMAS_DIR": schemas, "PRESENTERS_DIR": presenters})
	s.Idle()
	assert.Contains(t, s.html("/two"), "Own: Edition 1")
	assert.Equal(t, "200 Edition 1", s.answer("/one"))
	assert.Contains(t, s.problem(1), "/title")

	s = s.restart(testbed.Env{"PRESENTERS_DIR": presenters})
	s.Idle()
	assert.Contains(t, s.html("/one"), "Own: Edition 10")
	assert.Empty(t, s.problem(1))
	assert.Equal(t, "410", s.answer("/three"))
}

func TestTheLastGoodPageGoesOnceItShowsWhatIsWithheld(t *testing.T) {
	t.Parallel()
	s := start(t, nil)
	const unusable, soup = `"basePath":"/a\u0000"`, `"recipes":[{"id":"soup"}]`
	depending := func(m *model.Combination, dependency string) *model.Combination {
		m.Dependencies = fmt.Appendf(nil, `{"parent":[%s]}`, resolved(8, `"title":"Near"`, dependency))
		return m
	}
	shown, withheld := resolved(9, `"title":"Far"`), fmt.Sprintf(`{"uuid":%q,"status":"withheld"}`, testbed.ID(9))
	cooking := message(3, 1, at("/recipes"), soup)
	cooking.Recipes, _ = cooking.Content.Recipes(cooking.UUID)
	s.send( // No trigger tells of a withdrawal, as when a forced message overtakes it.
		depending(message(1, 1, at("/shown")), shown), message(1, 2, unusable), depending(message(1, 3, unusable), withheld),
		depending(message(2, 1, at("/never-shown")), withheld), depending(message(2, 2, unusable), withheld),
		cooking, message(3, 2, unusable, soup))
	assert.Equal(t, []string{"410", "200 Edition 1", "410"}, []string{s.answer("/shown"), s.answer("/never-shown"), s.answer("/recipes")})
}

func TestABrokenPresenterStopsTheStart(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	err := bed.Launch(testbed.Env{"OUTPUTS": "pages", "PRESENTERS_DIR": folder(t, "video.html", "<p>\n{{if}}")}, pages.New()).Exit()
	require.ErrorContains(t, err, "PRESENTERS_DIR")
	assert.ErrorContains(t, err, "video.html:2")
}

func outside(n, version int, path string) string {
	return fmt.Sprintf(
		`{"basePath":%q,"uuid":%q,"type":"Article","title":"Outside %d","html":"<p>Made elsewhere</p>","analytics":{"own":1},`+
			`"version":%[3]d}`, path, testbed.ID(n), version)
}

func (s site) put(n, version int, path string) int {
	return s.Admin(http.MethodPut, "/admin/pages"+path, outside(n, version, path)).Status
}

func TestAnOutsidePresenterWritesByTheSameRules(t *testing.T) {
	t.Parallel()
	s := start(t, nil)
	require.Equal(t, http.StatusNoContent, s.put(1, 5, "/a"))
	assert.JSONEq(t, outside(1, 5, "/a"), string(s.Get("/api/pages/a").Body))
	assert.Contains(t, s.html("/a"), "<p>Made elsewhere</p>")
	assert.Equal(t, []int{204, 204, 409, 409}, []int{s.put(1, 5, "/a"), s.put(1, 5, "/a/part"), s.put(1, 4, "/a"), s.put(2, 9, "/a")})

	s.send(message(1, 4, at("/old")), message(1, 5, at("/a")))
	assert.Equal(t, []string{"404", "200 Outside 5", "200 Outside 5"}, []string{s.answer("/old"), s.answer("/a"), s.answer("/a/part")})

	assert.Equal(t, []int{204, 204}, []int{s.put(1, 6, "/b"), s.put(1, 6, "/b/part")})
	assert.Equal(t, []string{"301 /pages/b", "301 /pages/b/part"}, []string{s.answer("/a"), s.answer("/a/part")})

	s.send(message(1, 7, at("/b")))
	assert.Equal(t, "200 Edition 7", s.answer("/b"))
	require.Equal(t, http.StatusNoContent, s.put(1, 99, "/b"))
	s.send(deletion(1, 8))
	assert.Equal(t, http.StatusConflict, s.put(1, 8, "/b"))
	assert.Equal(t, "410", s.answer("/b"))

	assert.Equal(t, []int{204, 204}, []int{s.put(2, 1, "/help/tax"), s.put(2, 2, "/help")})
	assert.Equal(t, "301 /pages/help", s.answer("/help/tax"))
}

func TestAnOutsidePresenterCannotUndoATakedown(t *testing.T) {
	t.Parallel()
	s := start(t, nil)
	const farAhead = 1 << 52
	takedown := "/admin/takedowns/" + string(testbed.ID(1))
	s.bed.Publish(testbed.Article(1, 1, at("/a")))
	s.Idle()
	require.Equal(t, http.StatusNoContent, s.Admin(http.MethodPut, takedown, "").Status)
	s.bed.Eventually("the page to go", func() bool { return s.answer("/a") == "410" })
	assert.Equal(t, http.StatusConflict, s.put(1, farAhead, "/a"))
	require.Equal(t, http.StatusNoContent, s.Admin(http.MethodDelete, takedown, "").Status)
	assert.Equal(t, http.StatusNoContent, s.put(1, farAhead, "/a"))
}

func TestTheWriteRouteNamesWhatIsWrongWithAPage(t *testing.T) {
	t.Parallel()
	s := start(t, testbed.Env{"SCHEMAS_DIR": folder(t, "frontend/video.json", `{"properties":{"analytics":{"required":["length"]}}}`)})
	good := outside(1, 1, "/a")
	for body, cause := range map[string]string{
		"{":                    "cannot be read",
		outside(1, 1, "/else"): "basePath",
		outside(1, -1, "/a"):   "/version",
		strings.Replace(good, `"title"`, `"name"`, 1): "title",
		strings.Replace(good, "Article", "Video", 1):  "length",
	} {
		response := s.Admin(http.MethodPut, "/admin/pages/a", body)
		assert.Equal(t, http.StatusUnprocessableEntity, response.Status, body)
		assert.Contains(t, response.Text("message"), cause)
	}
	assert.Equal(t, http.StatusUnauthorized, s.Do(http.MethodPut, "/admin/pages/a", good).Status)
	assert.Equal(t, "404", s.answer("/a"))
}

func TestChangedAddressesArePurged(t *testing.T) {
	t.Parallel()
	var purged sync.Map
	cdn := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		purged.Store(strings.TrimPrefix(r.URL.Path, "/purge/news.example"), r.Header.Get("Fastly-Soft-Purge"))
	}))
	t.Cleanup(cdn.Close)
	s := start(t, testbed.Env{"CDN_HOST": "news.example", "FASTLY_API_KEY": "key", "FASTLY_API_URL": cdn.URL})
	after := func(m *model.Combination) map[string]string {
		s.send(m)
		s.Idle()
		soft := map[string]string{}
		for path, flag := range purged.Range {
			soft[path.(string)] = flag.(string)
		}
		purged.Clear()
		return soft
	}
	const same = `"title":"Same","publishedDate":"2025-01-01","lastModified":"2025-01-01T00:00:00Z"`
	assert.Equal(t, map[string]string{"/pages/a": "1", "/api/pages/a": "1"}, after(message(1, 1, at("/a"), same)))
	assert.Equal(t, map[string]string{"/api/pages/a": "1"}, after(message(1, 2, at("/a"), same)))
	assert.Equal(t, map[string]string{"/pages/a": "", "/api/pages/a": "", "/pages/b": "1", "/api/pages/b": "1"},
		after(message(1, 3, at("/b"))))
	assert.Equal(t, map[string]string{"/pages/a": "", "/api/pages/a": "", "/pages/b": "", "/api/pages/b": ""}, after(deletion(1, 4)))
}

func TestTheDatabaseHoldsNoInternalContent(t *testing.T) {
	t.Parallel()
	s := start(t, nil)
	m := message(1, 1)
	m.Internal, _ = model.ParseDocument([]byte(`{"note":"for staff"}`))
	s.send(m)
	require.NoError(t, s.Stop())
	source := pages.StoredSource(t, s.bed.Env["DATABASE_URL"], s.bed.Env["DATA_DIR"], m.UUID)
	assert.Contains(t, source, "Edition 1")
	assert.NotContains(t, source, "for staff")
}

func TestTwoReplicasAgreeWhileDocumentsTradePaths(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	bed.NeedPostgres()
	bed.UseCDN()
	env := testbed.Env{"OUTPUTS": "pages"}
	replicas := []site{{bed.Start(env, pages.New()), bed}, {bed.Start(env, pages.New()), bed}}
	const documents, rounds = 6, 8
	var writers sync.WaitGroup
	for round := range rounds {
		var messages []*model.Combination
		for n := 1; n <= documents; n++ { // Two want each path, and all move on in each round.
			messages = append(messages, message(n, round*documents+n, at(fmt.Sprint("/p", (n+round)%3))))
		}
		bed.Inject([]string{bed.CombinedTopic, bed.ForcedTopic}[round%2], messages...)
		for i, s := range replicas {
			writers.Go(func() {
				assert.Contains(t, []int{http.StatusNoContent, http.StatusConflict}, s.put(10+i, round+1, fmt.Sprint("/q", (i+round)%2)))
			})
		}
	}
	writers.Wait()
	var last []*model.Combination
	for n := 1; n <= documents; n++ {
		last = append(last, message(n, 100+n, at(fmt.Sprint("/last", n%3))))
	}
	replicas[0].send(last...)
	for _, s := range replicas {
		for n := 1; n <= 3; n++ {
			assert.Equal(t, fmt.Sprint("200 Edition ", 100+n), s.answer(fmt.Sprint("/last", n%3)))
			assert.Empty(t, s.problem(n))
			assert.NotEmpty(t, s.problem(n+3))
		}
		assert.NotContains(t, s.Log(), "deadlock")
	}
}
