package operating

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
	"post-publication-combiner/test/testbed"
)

const everyOutput = "recipes,snapshots,pages,search,fronts"

// moveOn takes down document 1, deletes 2, revises 3 and publishes 4.
func (d *desk) moveOn() {
	d.run("takedown", name(1), "--reason", "Court order")
	d.Await(d.Delete(testbed.ID(2), 2))
	d.Await(d.Publish(story(3, 2)))
	d.Await(d.Publish(story(4, 1)))
	d.service.Idle()
}

// awaitCatchingUp waits for the outputs to show what moveOn did, and fails if they serve what it removed meanwhile.
func (d *desk) awaitCatchingUp() {
	d.T.Helper()
	d.Eventually("the outputs to catch up", func() bool {
		found := d.service.Get("/search?q=quince", "Accept", "application/json")
		for _, removed := range []int{1, 2} {
			require.NotEqual(d.T, http.StatusOK, d.service.Get(pageOf(removed)).Status, removed)
			require.NotContains(d.T, string(found.Body), fmt.Sprint("news/", removed))
		}
		return found.Status == http.StatusOK && d.service.Get(pageOf(4)).Status == http.StatusOK
	})
	d.service.Idle()
	assert.Contains(d.T, string(d.service.Get(pageOf(3)).Body), testbed.Title(2))
	assert.Equal(d.T, "Court order", d.ask("/admin/takedowns").Text("takedowns.0.reason"))

	d.Publish(story(1, 3))
	d.Await(d.Publish(story(5, 1)))
	d.service.Idle()
	assert.ElementsMatch(d.T, []model.UUID{testbed.ID(1), testbed.ID(2)}, d.deleted())
}

func TestARestoreUnderARunningServiceBringsNothingRemovedBack(t *testing.T) {
	d := newDesk(t)
	d.Env["OUTPUTS"] = everyOutput
	d.start()
	d.publishStories(3)
	file := filepath.Join(t.TempDir(), "combiner.backup")
	d.run("backup", file)
	d.moveOn()

	_, err := d.try("restore", filepath.Join(testbed.Root(), "go.mod"))
	require.ErrorContains(t, err, "not a backup")
	assert.Contains(t, d.run("restore", file), "Restored")
	d.awaitCatchingUp()
}

func TestARestoreServesNoRecipeThatWasTakenDown(t *testing.T) {
	d := newDesk(t)
	d.Env["OUTPUTS"] = "recipes"
	d.start()
	message := d.Await(d.Publish(story(1, 1, `"recipes":[{"id":"jam","title":"Quince jam"}]`)))
	recipe := "/recipes/content/" + message.Text("recipes.0.checksum")
	d.service.Idle()
	require.Equal(t, http.StatusOK, d.service.Get(recipe).Status)
	file := filepath.Join(t.TempDir(), "combiner.backup")
	d.run("backup", file)
	d.run("takedown", name(1))
	time.Sleep(2 * time.Second) // The time that any removal has.

	d.run("restore", file)
	assert.NotEqual(t, http.StatusOK, d.service.Get(recipe).Status)
}

func TestADatabaseThatHasGoneBackInTimeIsNoticed(t *testing.T) {
	d := newDesk(t)
	d.Env["OUTPUTS"], d.Env["DATABASE_URL"] = everyOutput, ""
	d.start()
	d.publishStories(3)
	d.stop()
	copied := t.TempDir()
	require.NoError(t, os.CopyFS(copied, os.DirFS(d.Env["DATA_DIR"])))
	d.start()
	d.moveOn()
	d.stop()

	d.Env["DATA_DIR"] = copied
	d.service = d.Spawn(binary, nil)
	d.awaitCatchingUp()
}

func TestTakedownsAndTheirHistoryOutliveTheDatabase(t *testing.T) {
	d := newDesk(t)
	d.start()
	d.publishStories(2)
	d.run("takedown", name(1), "--reason", "Court order")
	d.run("takedown", name(2))
	d.run("takedown", name(2), "--undo")
	d.stop()

	d.Env["DATA_DIR"], d.Env["DATABASE_URL"] = t.TempDir(), ""
	d.Publish(story(1, 2))
	d.Publish(story(2, 2))
	d.start("--adoptDatabase")
	d.AwaitLast(testbed.ID(2), "content.title", testbed.Title(2))
	d.service.Idle()
	for _, message := range d.Messages(d.CombinedTopic, testbed.ID(1))[1:] {
		assert.True(t, message.Get("deleted").Bool())
	}
	history := d.ask("/admin/takedowns")
	assert.Equal(t, `["`+name(1)+`","writer","Court order"]`, history.Get("takedowns.0.[uuid,by,reason]").Raw)
	assert.Equal(t, name(2), history.Text("undone.0.uuid"))
}

func TestABackupCarriesEverythingToTheOtherDatabaseAndBack(t *testing.T) {
	d := newDesk(t)
	d.Env["OUTPUTS"], d.Env["DATABASE_URL"] = everyOutput, ""
	d.start()
	d.publishStories(3)
	d.run("takedown", name(1))
	d.Internal.SetFault(testbed.Failing(http.StatusInternalServerError, testbed.ID(2)))
	parked := d.Publish(story(2, 2))
	d.Eventually("the parked event", func() bool { return d.ask("/admin/pending").Text("parked.0.transactionId") == parked })
	snapshots := d.ask("/admin/snapshots/" + name(3))
	require.Equal(t, http.StatusOK, snapshots.Status)

	// Without TEST_POSTGRES, both moves are between SQLite files.
	for _, server := range []string{os.Getenv("TEST_POSTGRES"), ""} {
		file := filepath.Join(t.TempDir(), "combiner.backup")
		_, err := d.Run(binary, nil, "backup", file)
		require.NoError(t, err)
		d.stop()
		d.Env["DATA_DIR"], d.Env["DATABASE_URL"] = t.TempDir(), testbed.DatabaseOn(t, server)
		_, err = d.Run(binary, nil, "restore", file)
		require.NoError(t, err)
		d.start()

		d.Eventually("the page", func() bool { return d.service.Get(pageOf(3)).Status == http.StatusOK })
		assert.Contains(t, string(d.service.Get("/search?q=quince", "Accept", "application/json").Body), "news/3")
		assert.Equal(t, name(1), d.ask("/admin/takedowns").Text("takedowns.0.uuid"))
		assert.JSONEq(t, string(snapshots.Body), string(d.ask("/admin/snapshots/"+name(3)).Body))
		assert.Equal(t, parked, d.ask("/admin/pending").Text("parked.0.transactionId"))
	}
	d.Internal.SetFault(nil)
	d.service.Admin(http.MethodPost, "/admin/pending/retry", "")
	assert.Equal(t, testbed.Title(2), d.Await(parked).Text("content.title"))
}

func TestABackupDoesNotOverwriteTheDatabase(t *testing.T) {
	d := newDesk(t)
	d.Env["DATABASE_URL"] = ""
	d.start()
	_, err := d.try("backup", filepath.Join(d.Env["DATA_DIR"], "combiner.db"))
	require.ErrorContains(t, err, "in use")
}

func TestATakedownThatIsUndoneAfterARestoreReturnsToItsDependants(t *testing.T) {
	d := newDesk(t)
	d.start()
	d.publishStories(1)
	d.Await(d.Publish(story(2, 1, fmt.Sprintf(`"dependencies":{"related":[%q]}`, name(1)))))
	d.service.Idle()
	file := filepath.Join(t.TempDir(), "combiner.backup")
	d.run("backup", file)
	d.run("takedown", name(1))
	d.AwaitLast(testbed.ID(2), "dependencies.related.0.status", "withheld")
	d.service.Idle()

	d.run("restore", file)
	d.service.Idle()
	d.run("takedown", name(1), "--undo")
	d.AwaitLast(testbed.ID(2), "dependencies.related.0.status", "ok")
}

func TestARestoreThatFailsPutsNoRemovedFileBackInThePublicBucket(t *testing.T) {
	d := newDesk(t)
	d.start()
	removed := filepath.Join(d.Env["DATA_DIR"], "public", "removed.html")
	require.NoError(t, os.MkdirAll(filepath.Dir(removed), 0o750))
	require.NoError(t, os.WriteFile(removed, []byte("Quince"), 0o600))
	backup := &testbed.Bed{T: t, Env: testbed.Env{"DATA_DIR": t.TempDir()}}
	file := filepath.Join(backup.Env["DATA_DIR"], "combiner.db")
	d.run("backup", file)
	require.NoError(t, os.Remove(removed))

	backup.Exec(`CREATE TABLE stranger (id INTEGER)`)
	_, err := d.try("restore", file)
	require.ErrorContains(t, err, "stranger")
	assert.NoFileExists(t, removed)
}
