package demo_test

import (
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	urfave "github.com/urfave/cli/v3"

	"post-publication-combiner/app"
	"post-publication-combiner/app/cli"
	"post-publication-combiner/app/demo"
	"post-publication-combiner/outputs/fronts"
	"post-publication-combiner/outputs/messages"
	"post-publication-combiner/outputs/pages"
	"post-publication-combiner/outputs/recipes"
	"post-publication-combiner/outputs/search"
	"post-publication-combiner/outputs/snapshots"
	"post-publication-combiner/test/testbed"
)

type terminal struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *terminal) Write(text []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(text)
}

func (t *terminal) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// find returns the first group of a pattern.
func (t *terminal) find(pattern string) string {
	return regexp.MustCompile(pattern).FindStringSubmatch(t.String())[1]
}

func run(ctx context.Context, out io.Writer, args ...string) error {
	root := &urfave.Command{Writer: out, ErrWriter: out, Commands: append(cli.All(nil), demo.Command(func() *app.Service {
		index := search.New()
		return app.New(nil, recipes.New(), snapshots.New(), pages.New(), index, fronts.New(index), messages.New())
	}))}
	return root.Run(ctx, append([]string{"combiner"}, args...))
}

// start runs the demo until the test ends.
func start(t *testing.T, args ...string) *terminal {
	out := new(terminal)
	ctx, interrupt := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- run(ctx, out, append([]string{"demo"}, args...)...) }()
	t.Cleanup(func() {
		interrupt()
		assert.NoError(t, <-ended)
	})
	for len(ended) == 0 && !strings.Contains(out.String(), "Ctrl-C") { // The demo gives up by itself on a step that hangs.
		time.Sleep(10 * time.Millisecond)
	}
	require.Contains(t, out.String(), "Ctrl-C")
	return out
}

func call(t *testing.T, method, address, key, body string) (int, string) {
	request, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
	require.NoError(t, err)
	request.SetBasicAuth("demo", key)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(answer)
}

// isolate sets variables that the demo must ignore, and checks that it leaves no files.
func isolate(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	t.Setenv("DATA_DIR", filepath.Join(temporary, "data"))
	t.Setenv("OUTPUTS", "nonsense")
	t.Cleanup(func() {
		left, err := os.ReadDir(temporary)
		require.NoError(t, err)
		assert.Empty(t, left)
	})
}

func TestOnceExitsAfterTheSamples(t *testing.T) {
	isolate(t)
	once := new(terminal)
	require.NoError(t, run(t.Context(), once, "demo", "--once"))
	for _, line := range []string{
		`content +Video`, `content +ContentPackage .* 2 dependencies`, `content +Article .* 2 recipes`, `annotations .* 3 topics`,
		`dependency +Guide .* 960999`, `dependency +Article .* 960999`, `content +deleted +North pier`,
		`content +guide +Apply`, `content +liveblog`, `HEADLINE GOES HERE.*\n.*Terns nest`,
	} {
		assert.Regexp(t, line, once.String())
	}
	assert.NotContains(t, once.String(), `"level"`)
}

func TestARunningDemoDoesEverythingThatItSuggests(t *testing.T) {
	isolate(t)
	out := start(t)
	key := out.find(`password (\w+)`)
	visit := func(label string) string {
		status, body := call(t, http.MethodGet, out.find(`\n  `+label+` .*?(http\S+)`), key, "")
		require.Equal(t, http.StatusOK, status, label)
		return body
	}
	for label, text := range map[string]string{
		"Front page": "Night bus", "Its draft": "Sea pool", "A page": "01632 960999", "Search": "Who pays",
		"Console": "/console", "Recipe feed": "soda-bread", "Snapshots": "Dependency changed",
		"GOV.UK's": "Harbour Authority", "Guardian's": "Quayside Chandlers", "The FT's": "town.svg", "Curation": "soda-bread",
		"For print": "Photograph the damage", "Atom feed": "Island ferry", "Sitemap": "<loc>",
		"Next edition": "or a storm", "A schedule": "every night of the summer", "What waits": "Sea pool", "Change feed": "Island ferry",
	} {
		assert.Contains(t, visit(label), text)
	}
	for _, text := range []string{"<strong>Live:</strong>", "Quayside Chandlers", "High water on Saturday"} {
		assert.Contains(t, visit("Front page"), text)
	}
	_, contributors := call(t, http.MethodGet, out.find(`(http\S+/recipes/v2/)`)+"contributors.json", "", "")
	assert.Contains(t, contributors, "Food desk")
	assert.NotRegexp(t, "Sea pool|North pier", visit("Front page"))
	assert.NotContains(t, visit("A page"), "or a storm")
	pictures := regexp.MustCompile(`http[^"]+\.svg`).FindAllString(visit("Its draft")+visit("Front page"), -1)
	require.NotEmpty(t, pictures)
	for _, picture := range pictures {
		_, body := call(t, http.MethodGet, picture, "", "")
		assert.Contains(t, body, "<svg", picture)
	}

	t.Run("kcat", func(t *testing.T) {
		topic, err := exec.CommandContext(t.Context(), testbed.Tool(t, "kcat"), strings.Fields(out.find(`kcat (.*)`))...).Output()
		require.NoError(t, err)
		assert.Contains(t, string(topic), `"deleted":true`)
	})
	for _, command := range []string{"status", "explain", "export", "restore-snapshot", "takedown", "reindex"} {
		require.NoError(t, run(t.Context(), io.Discard, strings.Fields(out.find(` (`+command+` .*--apiKey.*)`))...), command)
	}
	testbed.Eventually(t, "the takedown's line", func() bool { return strings.Contains(out.String(), "withdrawn") })
}

func TestLoadShowsSomeonesOwnFilesAndSaysWhyNotTheOthers(t *testing.T) {
	folder := t.TempDir()
	write := func(name, text string) string {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
		return filepath.Join(folder, name)
	}
	write("hello.json", `{"basePath": "/hello", "title": "Hello", "standfirst": "A greeting", "body": "My **first** story"}`)
	write("list.json", `{"uuid": "00000000-0000-4000-8000-000000000001", "items": []}`)
	write("old.json", `{"response":{"content":{"id":"news/old","webTitle":"Old","isExpired":true}}}`)
	write("paid.json", `{"basePath": "/paid", "title": "Paid", "accessLevel": "premium", "draft": true, "body": "For subscribers"}`)
	write("settings.json", `{"theme":"dark"}`)
	isolate(t)
	out := start(t, "--load", folder)
	assert.Regexp(t, `settings.json: .*no document`, out.String())
	assert.Regexp(t, `/news/old\n +No page .*expired`, out.String())
	assert.NotContains(t, out.String(), "Flood line")
	visit := func(label string) string {
		_, body := call(t, http.MethodGet, out.find(label+` +(http\S+)`), out.find(`password (\w+)`), "")
		return body
	}
	assert.Contains(t, visit("Page"), "<strong>first</strong>")
	assert.Contains(t, visit("Preview"), "For subscribers")
	assert.NotContains(t, visit("Preview"), "since it is paid for")
	assert.Contains(t, visit("Message"), `"trigger"`)
	assert.Contains(t, visit("Front page"), "A greeting")
	assert.Regexp(t, `Untitled\n.*\n.*\n +Note +It has no title`, out.String())

	edited := write("hello.json", `{"basePath": "/hello", "title": "Hello again"}`)
	require.NoError(t, run(t.Context(), io.Discard,
		append([]string{"publish", edited}, strings.Fields(out.find(`publish your.json (.*)`))...)...))
	testbed.Eventually(t, "the edit", func() bool { return strings.Contains(visit("Page"), "Hello again") })
}
