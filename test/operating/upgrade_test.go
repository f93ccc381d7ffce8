package operating

import (
	"archive/zip"
	"flag"
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/test/testbed"
)

// formatOne is the DATA_DIR that the release f5c14e6 left behind in recordFormatOne.
const formatOne = "testdata/format-1.zip"

var release = flag.String("release", "", "binary of the release f5c14e6, with which to write "+formatOne+" again")

// The documents in that database.
const (
	takenDown = iota + 1
	deleted
	target
	dependant
	parked
	failingTarget
	failingDependant
)

func dependsOn(n int) string { return `"dependencies":{"parent":["` + name(n) + `"]}` }

func recordFormatOne(t *testing.T) {
	d := &desk{Bed: testbed.NewOn(t, nil, "")}
	d.Env["OUTPUTS"] = everyOutput
	d.service = d.Spawn(*release, nil).Ready()
	for _, n := range []int{takenDown, deleted, target, failingTarget} {
		d.Await(d.Publish(story(n, 1)))
	}
	d.Await(d.Publish(story(dependant, 1, dependsOn(target))))
	d.Await(d.Publish(story(failingDependant, 1, dependsOn(failingTarget))))
	d.Await(d.Delete(testbed.ID(deleted), 2))
	d.service.Admin(http.MethodPut, "/admin/takedowns/"+name(takenDown), "")
	d.AwaitLast(testbed.ID(takenDown), "deleted", "true")
	d.service.Idle()

	d.Internal.SetFault(testbed.Failing(http.StatusInternalServerError, testbed.ID(parked), testbed.ID(failingDependant)))
	d.Publish(story(parked, 1))
	d.Await(d.Publish(story(failingTarget, 2)))
	d.Eventually("an event and a refresh to wait", func() bool { return d.ask("/admin/pending").Get("parked.#").Int() == 2 })
	d.stop()

	file, err := os.Create(formatOne)
	require.NoError(t, err)
	archive := zip.NewWriter(file)
	require.NoError(t, archive.AddFS(os.DirFS(d.Env["DATA_DIR"])))
	require.NoError(t, archive.Close())
	require.NoError(t, file.Close())
}

func TestWhatTheFirstReleaseStoredOpensWhole(t *testing.T) {
	if *release != "" {
		recordFormatOne(t)
	}
	t.Parallel()
	d := &desk{Bed: testbed.NewOn(t, nil, "")}
	archive, err := zip.OpenReader(formatOne)
	require.NoError(t, err)
	defer archive.Close()
	require.NoError(t, os.CopyFS(d.Env["DATA_DIR"], archive))
	for _, content := range [][]byte{
		story(takenDown, 1), story(target, 1), story(dependant, 1, dependsOn(target)), story(parked, 1),
		story(failingTarget, 2), story(failingDependant, 1, dependsOn(failingTarget)),
	} {
		d.Saved(content)
	}
	d.Env["OUTPUTS"] = everyOutput
	d.start()
	const shownTitle = "dependencies.parent.0.content.title"

	t.Log("Queued work is done")
	d.AwaitLast(testbed.ID(parked), "content.title", testbed.Title(1))
	d.AwaitLast(testbed.ID(failingDependant), shownTitle, testbed.Title(2))

	t.Log("The outputs still have what they had")
	d.Eventually("a page", func() bool { return d.service.Get(pageOf(target)).Status == http.StatusOK })
	assert.Contains(t, string(d.service.Get("/search?q=quince").Body), name(target))
	assert.Contains(t, string(d.ask("/admin/snapshots/"+name(target)).Body), testbed.Stamp(1)[:len("2006-01-02")])

	t.Log("Dependencies are still followed")
	d.Publish(story(target, 2))
	d.AwaitLast(testbed.ID(dependant), shownTitle, testbed.Title(2))

	t.Log("Removals still hold, and the takedown has been copied to its topic")
	d.Send(d.Saved(story(takenDown, 2)), d.Unsaved(story(deleted, 1)))
	d.service.Idle()
	for _, n := range []int{takenDown, deleted} {
		for _, message := range d.Messages(d.CombinedTopic, testbed.ID(n)) {
			assert.True(t, message.Get("deleted").Bool(), n)
		}
		assert.NotEqual(t, http.StatusOK, d.service.Get(pageOf(n)).Status, n)
	}
	copied := d.AllRecords(d.Group + "-takedowns")
	require.Len(t, copied, 1)
	assert.Contains(t, string(copied[0].Value), name(takenDown))
}
