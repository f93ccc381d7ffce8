package snapshots_test

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/test/testbed"
)

var edition = regexp.MustCompile(`Edition \d`)

func TestErasedSnapshotsStayErasedAfterARestoreAndItsReplay(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	bed.Env["OUTPUTS"] = "snapshots"
	d := (&desk{Bed: bed, bucket: &testbed.Folder{Path: bed.Env["DATA_DIR"] + "/private"}}).open(nil)
	publish := func(revision int, documents ...int) {
		for _, n := range documents {
			d.Await(d.Publish(testbed.Article(n, revision)))
		}
		d.Idle()
	}
	// Document 1 stays, 2 goes on after its erasure, 3 is new since the backup, and 4 was erased by a release that noted nothing.
	publish(1, 1, 2, 4)
	backup := d.ask(http.MethodPost, "/admin/backup", "")
	publish(2, 1, 2, 3, 4)
	d.erase(2)
	d.erase(3)
	d.erase(4)
	d.Exec(`UPDATE snapshot_documents SET erased_until = 0, erased_version = 0, erased_modified = 0
		WHERE uuid = '` + string(testbed.ID(4)) + `'`)
	publish(3, 2)

	restored := d.ask(http.MethodPost, "/admin/restore", string(backup.Body))
	require.Equal(t, http.StatusOK, restored.Status, "%s", restored.Body)
	assert.Zero(t, restored.Get("files").Int())
	assert.NotContains(t, d.column(2, "info.summary.live.content.title"), "Edition 1")
	d.Eventually("the replay", func() bool { return len(d.reasons(1)) == 2 && len(d.reasons(2)) > 0 })
	d.Idle()
	for n, want := range map[int][]string{1: {"Edition 2", "Edition 1"}, 2: {"Edition 3"}, 3: nil, 4: nil} {
		assert.Equal(t, want, d.column(n, "info.summary.live.content.title"), n)
		for _, file := range d.bucket.Names(folder(n)) {
			assert.Contains(t, want, string(edition.Find(d.bucket.Read(folder(n)+file))), n)
		}
	}
	publish(3, 3)
	assert.Equal(t, []string{"Edition 3"}, d.column(3, "info.summary.live.content.title"))
}
