package operating

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/test/testbed"
)

// write changes the built-in store. path follows /admin/content.
func (d *desk) write(method, path string, body []byte) {
	d.T.Helper()
	answer := d.service.Admin(method, "/admin/content"+path, string(body))
	require.Contains(d.T, []int{http.StatusOK, http.StatusNoContent}, answer.Status, string(answer.Body))
}

func (d *desk) store(content []byte) { d.write(http.MethodPost, "", content) }

func (d *desk) tag(n int, label string) {
	d.write(http.MethodPut, "/"+name(n)+"/annotations", testbed.Annotations(label))
}

func (d *desk) erase(n int) { d.write(http.MethodDelete, "/"+name(n), nil) }

// requireStored checks the built-in store, the last message and the page of a document.
func (d *desk) requireStored(n, revision int, label string) {
	d.T.Helper()
	assert.Equal(d.T, testbed.Title(revision), d.ask("/admin/content/"+name(n)).Text("title"), n)
	messages := d.Messages(d.CombinedTopic, testbed.ID(n))
	last := messages[len(messages)-1]
	assert.Equal(d.T, testbed.Title(revision), last.Text("content.title"), n)
	assert.Equal(d.T, label, last.Text("metadata.0.thing.prefLabel"), n)
	d.Eventually("the page", func() bool { return strings.Contains(string(d.service.Get(pageOf(n)).Body), testbed.Title(revision)) })
}

func TestTheBuiltInStoreRegainsEveryAnnouncedWriteAfterALostDisk(t *testing.T) {
	const revised, retagged, erased, recreated, added = 1, 2, 3, 4, 5
	d := newDesk(t)
	d.Env["CONTENT_STORE"], d.Env["OUTPUTS"], d.Env["DATABASE_URL"] = "builtin", "pages", ""
	d.start()
	for n := revised; n < added; n++ {
		d.store(story(n, 1))
		d.tag(n, "Before")
	}
	file := filepath.Join(t.TempDir(), "combiner.backup")
	d.run("backup", file)
	d.store(story(revised, 2))
	d.tag(retagged, "After")
	d.erase(erased)
	d.erase(recreated)
	d.store(story(recreated, 2))
	d.store(story(added, 1))
	d.tag(added, "After")
	d.Eventually("the announcements", func() bool { return !d.ask("/admin/status").Get(`pending.#(kind=="announce")`).Exists() })
	d.service.Signal(syscall.SIGKILL)
	require.Error(t, d.service.Exit())
	requireEveryWrite := func() {
		d.service.Idle()
		d.requireStored(revised, 2, "Before")
		d.requireStored(retagged, 1, "After")
		d.requireStored(recreated, 2, "")
		d.requireStored(added, 1, "After")
		assert.Equal(t, http.StatusNotFound, d.ask("/admin/content/"+name(erased)).Status)
		assert.NotEqual(t, http.StatusOK, d.service.Get(pageOf(erased)).Status)
	}

	t.Log("From a backup")
	d.Env["DATA_DIR"] = t.TempDir()
	_, err := d.Run(binary, nil, "restore", file)
	require.NoError(t, err)
	d.start()
	requireEveryWrite()
	d.stop()

	t.Log("With no backup, only once the operator has said that there is none")
	d.Env["DATA_DIR"], d.Env["ADOPT_DATABASE"] = t.TempDir(), "true"
	refused := d.Spawn(binary, nil)
	require.Error(t, refused.Exit())
	assert.Contains(t, refused.Log(), "ADOPT_EMPTY_STORE")
	d.Env["ADOPT_EMPTY_STORE"] = "true"
	d.start()
	requireEveryWrite()
}

func TestATakedownOnAFullDiskFailsWithTheCauseAndTakesEffectOnceThereIsRoom(t *testing.T) {
	prlimit := testbed.Tool(t, "prlimit")
	d := newDesk(t)
	d.Env["OUTPUTS"], d.Env["DATABASE_URL"] = "pages", ""
	d.service = d.Spawn("/bin/sh", nil, "-c", `echo $$ > pid; exec "$0"`, binary).Ready()
	d.publishStories(1)
	pid, err := os.ReadFile(filepath.Join(d.Env["DATA_DIR"], "pid"))
	require.NoError(t, err)
	limitFiles := func(bytes string) {
		_, err := d.Run(prlimit, nil, "--pid", strings.TrimSpace(string(pid)), "--fsize="+bytes+":")
		require.NoError(t, err)
	}

	limitFiles("4096")
	_, err = d.try("takedown", name(1))
	require.ErrorContains(t, err, "the database cannot store it")
	limitFiles("unlimited")
	d.Eventually("the page to go", func() bool { return d.service.Get(pageOf(1)).Status == http.StatusGone })
}
