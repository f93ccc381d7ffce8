package cli_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	urfave "github.com/urfave/cli/v3"

	"post-publication-combiner/internal/cli"
	"post-publication-combiner/test/testbed"
)

func TestPublishStoresEachFileWholeAndNamesTheOthers(t *testing.T) {
	t.Parallel()
	r := testbed.New(t).Start(testbed.Env{"CONTENT_STORE": "builtin"})
	folder := t.TempDir()
	for name, text := range map[string]string{
		"a.json":           `{"basePath":"/a","title":"A"}`,
		"b/lines.JSONL":    `{"webTitle":"B","id":"b"}` + "\r\n" + `{"title":"By hand","body":"Text"}`,
		"c-broken.json":    `{"basePath":"/c"} {"basePath":`,
		"d-rival.json":     `[{"basePath":"/d"},{"schema_name":"guide","base_path":"/a"}]`,
		"e-package.json":   `{"name":"no story"}`,
		"notes.txt":        "",
		".git/config.json": "{",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	publish := func(path, input string, more ...string) (string, error) {
		var out strings.Builder
		root := &urfave.Command{Commands: cli.All(nil), Reader: strings.NewReader(input), Writer: &out, ErrWriter: &out}
		err := root.Run(t.Context(), append(append([]string{"combiner", "publish", "--url", r.URL, "--apiKey", testbed.Key}, more...), path))
		return out.String(), err
	}

	out, err := publish(folder, "")
	require.ErrorContains(t, err, "documents stored: 3; files that could not be: 3")
	for _, line := range []string{"  /a  published\n", "  /b  published\n", "  /content/", "broken.json: document 2: it is not JSON", "rival.json: 409 .*document 2", "package.json: .*no document", "notes.txt: its name"} {
		assert.Regexp(t, line, out)
	}
	for _, name := range []string{"c", "d"} {
		assert.Equal(t, http.StatusNotFound, r.Admin(http.MethodGet, "/admin/content/"+name, "").Status)
	}

	_, err = publish("-", `{"basePath":"a/","title":"Edited"}`)
	require.NoError(t, err)
	assert.Equal(t, "Edited", r.Admin(http.MethodGet, "/admin/content/a", "").Text("title"))
	_, err = publish("-", strings.Repeat(fmt.Sprintf(`{"uuid":%q}`, testbed.ID(1)), 10_000), "--apiKey", "wrong")
	require.ErrorContains(t, err, "--apiKey")
}
