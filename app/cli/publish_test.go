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

	"post-publication-combiner/app/cli"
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
		args := append([]string{"combiner", "publish", "--url", r.URL, "--apiKey", testbed.Key}, more...)
		err := root.Run(t.Context(), append(args, path))
		return out.String(), err
	}

	out, err := publish(folder, "")
	require.ErrorContains(t, err, "documents stored: 3; files that could not be: 3")
	for _, line := range []string{"  /a  published\n", "  /b  published\n", "  /content/", "broken.json: document 2: it is not JSON",
		"rival.json: 409 .*document 2", "package.json: .*no document", "notes.txt: its name"} {
		assert.Regexp(t, line, out)
	}
	for _, name := range []string{"c", "d"} {
		assert.Equal(t, http.StatusNotFound, r.Admin(http.MethodGet, "/admin/content/"+name, "").Status)
	}

	t.Log("Of two files that are one story by their path or title, the second is named")
	var files []string
	for n, text := range []string{`"basePath":"/x","a":1`, `"basePath":"/x","a":2`, `"title":"Y","body":"1"`, `"title":"Y","body":"2"`,
		`"basePath":"/x","draft":true`, `"basePath":"/none","deleted":true`} {
		files = append(files, filepath.Join(t.TempDir(), fmt.Sprint(n, ".json")))
		require.NoError(t, os.WriteFile(files[n], []byte("{"+text+"}"), 0o600))
	}
	out, err = publish("-", `{"basePath":"/x","publishAt":"2099-01-01T00:00:00Z"}`, files...)
	require.ErrorContains(t, err, "documents stored: 4; files that could not be: 3")
	for _, line := range []string{`1.json: .*0.json has the path /x too`, `3.json: .*another story has the title`,
		`5.json: .*nothing to delete`,
		"/x  scheduled for 2099-01-01T00:00:00Z\n +Still waiting: a draft"} {
		assert.Regexp(t, line, out)
	}

	_, err = publish("-", `{"basePath":"a/","title":"Edited"}`)
	require.NoError(t, err)
	assert.Equal(t, "Edited", r.Admin(http.MethodGet, "/admin/content/a", "").Text("title"))
	_, err = publish("-", strings.Repeat(fmt.Sprintf(`{"uuid":%q}`, testbed.ID(1)), 10_000), "--apiKey", "wrong")
	require.ErrorContains(t, err, "--apiKey")
}
