package snapshots_test

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	urfave "github.com/urfave/cli/v3"

	"post-publication-combiner/app/cli"
	"post-publication-combiner/outputs/snapshots"
	"post-publication-combiner/test/testbed"
)

// restorer has one document.
type restorer struct {
	*testbed.Bed
	r    *testbed.Replica
	name string
}

func newRestorer(t *testing.T, store string) restorer {
	t.Parallel()
	bed := testbed.New(t)
	return restorer{bed, bed.Start(testbed.Env{"OUTPUTS": "snapshots", "CONTENT_STORE": store}, snapshots.New()), string(testbed.ID(1))}
}

// change returns the timestamp of the snapshot that follows.
func (s restorer) change(method, path string, body []byte) string {
	require.Less(s.T, s.r.Admin(method, path, string(body)).Status, http.StatusMultipleChoices)
	return s.newest()
}

func (s restorer) newest() string {
	s.r.Idle()
	return s.r.Admin(http.MethodGet, "/admin/snapshots/"+s.name, "").Text("snapshots.0.timestamp")
}

func (s restorer) command(answer string, args ...string) (out, aside string, err error) {
	var stdout, stderr strings.Builder
	root := &urfave.Command{Commands: cli.All(nil), Reader: strings.NewReader(answer), Writer: &stdout, ErrWriter: &stderr}
	err = root.Run(s.T.Context(), append([]string{"combiner", "restore-snapshot", s.name, "--url", s.r.URL, "--apiKey", testbed.Key},
		args...))
	return stdout.String(), stderr.String(), err
}

func TestTheCommandShowsWhatChangesAndThenRestores(t *testing.T) {
	s := newRestorer(t, "builtin")
	s.change(http.MethodPost, "/admin/content", testbed.Article(1, 1))
	wanted := s.change(http.MethodPut, "/admin/content/"+s.name+"/annotations", testbed.Annotations("Tides"))
	s.change(http.MethodPost, "/admin/content", testbed.Article(1, 2))
	deleted := s.change(http.MethodDelete, "/admin/content/"+s.name, nil)
	listed, _, err := s.command("")
	require.NoError(t, err)
	assert.Regexp(t, wanted+" +Annotations changed +Edition 1", listed)
	_, _, err = s.command("y", "--snapshot", deleted)
	require.ErrorContains(t, err, "holds no published document")

	_, shown, err := s.command("n\n", "--snapshot", wanted)
	require.ErrorContains(t, err, "nothing is restored")
	assert.Contains(t, shown, "/document/title\n  + Edition 1")
	assert.Equal(t, deleted, s.newest())
	_, _, err = s.command("Y\r\n", "--snapshot", wanted)
	require.NoError(t, err)
	s.AwaitLast(testbed.ID(1), "[content.title,metadata.0.thing.prefLabel]", `["Edition 1","Tides"]`)
}

func TestTheButtonLosesNoEditAndEndsNoTakedown(t *testing.T) {
	s := newRestorer(t, "builtin")
	wanted := s.change(http.MethodPost, "/admin/content", testbed.Article(1, 1))
	s.change(http.MethodPost, "/admin/content", testbed.Article(1, 2))
	open := func() (page string, press func() int) {
		page = string(s.r.Admin(http.MethodGet, "/console/documents/"+s.name+"/restore?snapshot="+wanted, "").Body)
		actionAndETag := regexp.MustCompile(`action="(/console/actions/[^"]+)">\s*<input type="hidden" name="etag" value="([^"]*)"`)
		form := actionAndETag.FindStringSubmatch(page)
		require.NotNil(t, form, page)
		return page, func() int {
			return s.r.Admin(http.MethodPost, html.UnescapeString(form[1]), "etag="+url.QueryEscape(html.UnescapeString(form[2])),
				"Content-Type", "application/x-www-form-urlencoded").Status
		}
	}
	page, press := open()
	assert.Contains(t, page, "Edition <del>2</del><ins>1</ins>")
	s.change(http.MethodPost, "/admin/content", testbed.Article(1, 3))
	assert.Equal(t, http.StatusPreconditionFailed, press())

	s.change(http.MethodPut, "/admin/takedowns/"+s.name, nil)
	page, press = open()
	assert.Contains(t, page, "is taken down")
	assert.Equal(t, http.StatusSeeOther, press())
	s.r.Idle()
	messages := s.Messages(s.CombinedTopic, testbed.ID(1))
	assert.True(t, messages[len(messages)-1].Get("deleted").Bool())
	s.change(http.MethodDelete, "/admin/takedowns/"+s.name, nil)
	s.AwaitLast(testbed.ID(1), "content.title", "Edition 1")
}

func TestWithAnOutsideStoreTheDocumentIsHandedOver(t *testing.T) {
	s := newRestorer(t, "external")
	s.Await(s.Publish(testbed.Article(1, 1)))
	wanted := s.newest()
	s.Await(s.Publish(testbed.Article(1, 2)))
	newest := s.newest()

	document, shown, err := s.command("", "--snapshot", wanted)
	require.NoError(t, err)
	assert.JSONEq(t, string(testbed.Article(1, 1)), document)
	assert.Contains(t, shown, "  - Edition 2\n  + Edition 1")
	assert.JSONEq(t, document,
		string(s.r.Admin(http.MethodGet, "/console/documents/"+s.name+"/restore?download&snapshot="+wanted, "").Body))
	answer := s.r.Admin(http.MethodPost, "/admin/restores/"+s.name+"?snapshot="+wanted, "")
	assert.Equal(t, `[false,"Edition 1"]`, answer.Text("[published,document.title]"))
	assert.Equal(t, newest, s.newest())
}
