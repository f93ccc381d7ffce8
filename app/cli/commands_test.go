package cli_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	urfave "github.com/urfave/cli/v3"

	"post-publication-combiner/app/cli"
	"post-publication-combiner/outputs/messages"
	"post-publication-combiner/test/testbed"
)

func run(t *testing.T, r *testbed.Replica, name string, args ...string) (string, error) {
	var out strings.Builder
	root := &urfave.Command{Commands: cli.All(nil), Writer: &out, ErrWriter: io.Discard}
	err := root.Run(t.Context(), append([]string{"combiner", name, "--url", r.URL, "--apiKey", testbed.Key}, args...))
	return out.String(), err
}

func succeeds(t *testing.T, r *testbed.Replica, name string, args ...string) string {
	t.Helper()
	out, err := run(t, r, name, args...)
	require.NoError(t, err, out)
	return out
}

func start(t *testing.T) (*testbed.Bed, *testbed.Replica) {
	t.Parallel()
	bed := testbed.New(t)
	r := bed.Start(nil)
	bed.Await(bed.Publish(testbed.Article(1, 1, `"id":"food/pie","fields":{"internalComposerCode":"c0ffee"}`)))
	return bed, r
}

func TestStatusFailsWhileACheckDoes(t *testing.T) {
	bed, r := start(t)
	bed.Eventually("good health", func() bool { return r.Get("/__gtg").Status == http.StatusOK })
	assert.Regexp(t, `intake +running`, succeeds(t, r, "status"))
	_, err := run(t, r, "status", "--apiKey", "wrong")
	require.ErrorContains(t, err, "--apiKey")

	bed.Store.SetFault(testbed.Failing(http.StatusServiceUnavailable))
	bed.Eventually("bad health", func() bool { return r.Get("/__gtg").Status != http.StatusOK })
	out, err := run(t, r, "status")
	require.Error(t, err)
	assert.Contains(t, out, "answered 503")
}

func TestTakedownAndExplainTakeAnyName(t *testing.T) {
	bed, r := start(t)
	assert.Contains(t, succeeds(t, r, "takedown", "https://a.example/food/pie"), "now: taken down")
	bed.AwaitLast(testbed.ID(1), "deleted", "true")
	assert.Regexp(t, `(?s)taken down.*document, by writer.*withdrawn sent.*content sent`, succeeds(t, r, "explain", "c0ffee"))
	assert.Contains(t, succeeds(t, r, "takedown", "food/pie", "--undo"), "now: published")
	_, err := run(t, r, "explain", "food/tart")
	require.ErrorContains(t, err, "no document has this name")
	_, err = run(t, r, "explain")
	require.ErrorContains(t, err, "takes NAME")
}

func TestReindexTakesExactlyOneChoice(t *testing.T) {
	bed, r := start(t)
	for _, args := range [][]string{nil, {"--all", "--uuid", "x"}} {
		_, err := run(t, r, "reindex", args...)
		require.ErrorContains(t, err, "exactly one of")
	}
	assert.Contains(t, succeeds(t, r, "reindex", "--all", "--dry-run"), "the 1 documents")
	assert.Contains(t, succeeds(t, r, "reindex", "--composerId", "c0ffee", "--dry-run"), testbed.ID(1))
	assert.Empty(t, bed.AllRecords(bed.ForcedTopic))
	for _, args := range [][]string{{"--all"}, {"--uuid", string(testbed.ID(1))}, {"--capiUri", "https://api.example/food/pie"}} {
		assert.Equal(t, "Reindexed 1 of 1.\n", succeeds(t, r, "reindex", args...))
	}
	assert.Len(t, bed.AllRecords(bed.ForcedTopic), 3)
}

func TestDrainWaitsForParkedEvents(t *testing.T) {
	bed, r := start(t)
	bed.Internal.SetFault(testbed.Failing(http.StatusInternalServerError, testbed.ID(2)))
	parked := bed.Publish(testbed.Article(2, 1))
	bed.Eventually("the event to be parked", func() bool { return r.Admin(http.MethodGet, "/admin/pending", "").Get("parked.0").Exists() })
	r.Admin(http.MethodPost, "/admin/intake/pause", "")
	_, err := run(t, r, "drain", "--timeout", "2s")
	require.ErrorContains(t, err, "1 parked")

	bed.Internal.SetFault(nil)
	assert.Contains(t, succeeds(t, r, "drain"), "Drained")
	require.Len(t, bed.AllRecords(bed.CombinedTopic), 2)
	bed.Await(parked)
	succeeds(t, r, "drain", "--undo")
	bed.Await(bed.Publish(testbed.Article(3, 1)))
}

func TestTailPrintsALineForEachMessageAndCarriesOnAcrossARestart(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	env := testbed.Env{"OUTPUTS": "messages", "PORT": fmt.Sprint(testbed.FreePort(t))}
	r := bed.Start(env, messages.New())
	bed.Await(bed.Publish(testbed.Article(1, 1, "\"nested\": {\n\"over\": \"lines\"}")))
	printed, printer := io.Pipe()
	ctx, interrupt := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		root := &urfave.Command{Commands: cli.All(nil), Writer: printer, ErrWriter: io.Discard}
		ended <- root.Run(ctx, []string{"combiner", "tail", "--from-start", "--url", r.URL, "--apiKey", testbed.Key})
	}()
	lines := bufio.NewScanner(printed)
	require.True(t, lines.Scan())
	assert.Equal(t, "lines", gjson.Get(lines.Text(), "content.nested.over").Str)

	require.NoError(t, r.Stop())
	bed.Publish(testbed.Article(2, 2))
	bed.Start(env, messages.New())
	require.True(t, lines.Scan())
	assert.Equal(t, "Edition 2", gjson.Get(lines.Text(), "content.title").Str)
	interrupt()
	require.NoError(t, <-ended)
}

func TestTailSaysWhereTheFeedIsOff(t *testing.T) {
	_, r := start(t)
	_, err := run(t, r, "tail")
	require.ErrorContains(t, err, "add messages to its OUTPUTS")
}
