package operating

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"post-publication-combiner/test/testbed"
)

// files gives the texts beneath a folder of DATA_DIR, by their names there.
func (d *desk) files(folder string) map[string]string {
	texts, root := map[string]string{}, os.DirFS(filepath.Join(d.Env["DATA_DIR"], folder))
	_ = fs.WalkDir(root, ".", func(name string, _ fs.DirEntry, _ error) error { // Files come and go meanwhile.
		if text, err := fs.ReadFile(root, name); err == nil {
			texts[name] = string(text)
		}
		return nil
	})
	return texts
}

// shownWith lists the public files, and the pressed fronts, that have a word.
func (d *desk) shownWith(word string) (names []string) {
	for _, folder := range []string{"public", "private/frontsapi/pressed"} {
		for name, text := range d.files(folder) {
			if strings.Contains(strings.ToLower(text), word) {
				names = append(names, name)
			}
		}
	}
	return names
}

// watchFor fails the test if a word is shown at any time before stop is called.
func (d *desk) watchFor(word string) (stop func()) {
	stopped, watched := make(chan struct{}), &desk{Bed: &testbed.Bed{Env: testbed.Env{"DATA_DIR": d.Env["DATA_DIR"]}}}
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for assert.Empty(d.T, watched.shownWith(word)) {
			select {
			case <-stopped:
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	})
	stop = sync.OnceFunc(func() {
		close(stopped)
		watcher.Wait()
	})
	d.T.Cleanup(stop)
	return stop
}

var changingTimes = regexp.MustCompile(`"lastUpdated":"[^"]*"`)

// publicFiles leaves out the sitemap, which follows later, and the index's time.
func (d *desk) publicFiles() map[string]string {
	texts := d.files("public")
	for name, text := range texts {
		texts[name] = changingTimes.ReplaceAllString(text, "")
		if strings.HasPrefix(name, "site/sitemap") {
			delete(texts, name)
		}
	}
	return texts
}

func (d *desk) put(path, body string) {
	d.T.Helper()
	require.Less(d.T, d.service.Admin(http.MethodPut, path, body).Status, http.StatusMultipleChoices, path)
}

func dish(n int, title string) []byte {
	recipes := fmt.Sprintf(`"recipes":[{"id":%q,"title":%q}]`, strings.ToLower(title), title)
	return story(n, 1, fmt.Sprintf(`"title":%q,"publishedDate":%q`, title, testbed.Stamp(n)), recipes)
}

func TestARestorePutsNoRemovedFileBackAndEndsWithAWholeBucket(t *testing.T) {
	d := newDesk(t)
	d.Env["OUTPUTS"], d.Env["PAGES_MIRROR"] = "recipes,pages,fronts", "true"
	d.start()
	const fronts = `{"collections":{"all":{"apiQuery":"search"}},"fronts":{"home":{"collections":["all"]}`
	d.put("/admin/fronts/config", fronts+`}}`)
	d.put("/admin/recipes/curation/north/all/2020-01-01",
		`[{"title":"Tonight","items":[{"recipe":{"id":"libel"}},{"recipe":{"id":"jam"}}]}]`)
	d.Await(d.Publish(dish(1, "Libel")))
	d.Await(d.Publish(dish(2, "Jam")))
	d.service.Idle()
	require.GreaterOrEqual(t, len(d.shownWith("libel")), 10)
	file := filepath.Join(t.TempDir(), "combiner.backup")
	d.run("backup", file)

	d.run("takedown", name(1))
	d.Await(d.Publish(dish(3, "Soup")))
	d.service.Idle()
	d.Eventually("the last files to lose the story", func() bool { return d.shownWith("libel") == nil })
	want := d.publicFiles()
	isWhole := func() bool { return assert.ObjectsAreEqual(want, d.publicFiles()) }

	stop := d.watchFor("libel")
	require.NoError(t, os.RemoveAll(filepath.Join(d.Env["DATA_DIR"], "public", "site", "pages", "news", "2")))
	d.run("restore", file)
	d.Eventually("the bucket under a running service", isWhole)
	d.service.Idle()
	d.stop()
	stop()

	d.Env["DATA_DIR"], d.Env["DATABASE_URL"] = t.TempDir(), testbed.DatabaseOn(t, os.Getenv("TEST_POSTGRES"))
	stop = d.watchFor("libel")
	_, err := d.Run(binary, nil, "restore", file)
	require.NoError(t, err)
	assert.Len(t, d.files("public"), 1, "only the bucket's identity")
	d.start()
	d.Eventually("the bucket on a new machine", func() bool {
		index := d.files("public")["recipes/index.json"]
		for _, checksum := range gjson.Get(index, "recipes.#.checksum").Array() {
			require.FileExists(t, filepath.Join(d.Env["DATA_DIR"], "public", "recipes", "content", checksum.Str))
		}
		return isWhole()
	})
	d.Eventually("the front", func() bool { return strings.Contains(string(d.service.Get("/fronts/home").Body), "Soup") })
	stop()
}

func TestARestoreKeepsAFrontHiddenAndTakesNoPublicFileFromAnEarlierReleasesBackup(t *testing.T) {
	d := newDesk(t)
	d.Env["OUTPUTS"], d.Env["PAGES_MIRROR"] = "pages,fronts", "true"
	d.start()
	d.put("/admin/fronts/config", `{"fronts":{"home":{},"gone":{"webTitle":"Libel"}}}`)
	d.service.Idle()
	require.NotEmpty(t, d.shownWith("libel"))
	backup := &testbed.Bed{T: t, Env: testbed.Env{"DATA_DIR": t.TempDir()}}
	file := filepath.Join(backup.Env["DATA_DIR"], "combiner.db")
	d.run("backup", file)
	backup.Exec(`INSERT INTO backup_files VALUES ('public/site/old/index.html', 'Libel'), ('private/notes.json.restoring', '{')`)
	d.put("/admin/fronts/config", `{"fronts":{"home":{}}}`)
	d.service.Idle()
	d.Eventually("the front to go", func() bool { return d.shownWith("libel") == nil })

	d.watchFor("libel")
	assert.Contains(t, d.run("restore", file), " 0 files")
	d.service.Idle()
	assert.Equal(t, http.StatusNotFound, d.service.Get("/fronts/gone").Status)
}

func TestARestoreThatIsCutShortLeavesOnlyWholeFilesInABucket(t *testing.T) {
	d := newDesk(t)
	d.Env["OUTPUTS"] = "snapshots"
	d.start()
	backup := &testbed.Bed{T: t, Env: testbed.Env{"DATA_DIR": t.TempDir()}}
	file := filepath.Join(backup.Env["DATA_DIR"], "combiner.db")
	d.run("backup", file)
	d.stop()
	backup.Exec(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3000)
		INSERT INTO backup_files SELECT 'private/many/' || i || '.json', '{}' FROM n`)

	restore := d.Spawn(binary, nil, "restore", file)
	d.Eventually("the first files", func() bool { return len(d.files("private/many")) > 0 })
	restore.Signal(syscall.SIGKILL)
	_ = restore.Exit()
	for name, text := range d.files("private") {
		assert.True(t, name == ".bucket-id" || strings.HasSuffix(name, ".json") && text == "{}", name)
	}
	d.start()
	d.Eventually("the scratch folders to go", func() bool {
		left, err := filepath.Glob(filepath.Join(d.Env["DATA_DIR"], ".combiner-scratch-*"))
		return err == nil && left == nil
	})
}
