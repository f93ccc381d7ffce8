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

// These are the DATA_DIRs that the release f5c14e6 left behind in recordFormatOne, and 8666825 in recordFormatTwo.
const (
	formatOne = "testdata/format-1.zip"
	formatTwo = "testdata/format-2.zip"
)

var (
	release       = flag.String("release", "", "binary of the release f5c14e6, with which to write "+formatOne+" again")
	secondRelease = flag.String("second-release", "", "binary of the release 8666825, with which to write "+formatTwo+" again")
)

// The documents in the first of those databases. The second has the first four too.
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
	d.stopAndPack(formatOne)
}

func (d *desk) stopAndPack(fixture string) {
	d.stop()
	file, err := os.Create(fixture)
	require.NoError(d.T, err)
	archive := zip.NewWriter(file)
	require.NoError(d.T, archive.AddFS(os.DirFS(d.Env["DATA_DIR"])))
	require.NoError(d.T, archive.Close())
	require.NoError(d.T, file.Close())
}

// unpack returns a desk on SQLite whose DATA_DIR is a fixture's.
func unpack(t *testing.T, fixture string) *desk {
	t.Parallel()
	d := &desk{Bed: testbed.NewOn(t, nil, "")}
	archive, err := zip.OpenReader(fixture)
	require.NoError(t, err)
	defer archive.Close()
	require.NoError(t, os.CopyFS(d.Env["DATA_DIR"], archive))
	return d
}

func TestWhatTheFirstReleaseStoredOpensWhole(t *testing.T) {
	if *release != "" {
		recordFormatOne(t)
	}
	d := unpack(t, formatOne)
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

// The other documents of the second database. A policy that was wrong would remove the last heldCount.
const (
	withRecipe = iota + 10
	restricted
	firstHeld
	heldCount = 21
)

func recordFormatTwo(t *testing.T) {
	d := &desk{Bed: testbed.NewOn(t, nil, "")}
	d.Env["OUTPUTS"], d.Env["CONTENT_STORE"] = everyOutput, "builtin"
	policy := d.usePolicy("legal")
	d.service = d.Spawn(*secondRelease, nil).Ready()
	for _, n := range []int{takenDown, deleted, target} {
		d.store(story(n, 1))
	}
	d.tag(target, "Shipping")
	d.store(story(dependant, 1, dependsOn(target)))
	d.store(story(withRecipe, 1, `"recipes":[{"id":"jam","title":"Quince jam"}]`))
	d.store(story(restricted, 1, `"desk":"legal"`))
	for n := range heldCount {
		d.store(story(firstHeld+n, 1, `"desk":"sport"`))
	}
	d.service.Idle()
	d.erase(deleted)
	d.service.Admin(http.MethodPut, "/admin/takedowns/"+name(takenDown), "")
	d.service.Idle()

	policy.banned.Store(`"desk"`)
	d.decide(`{}`)
	d.Eventually("the brake", func() bool { return d.ask("/admin/audit").Text("brake") != "" })
	d.stopAndPack(formatTwo)
}

func TestWhatTheSecondReleaseStoredOpensWhole(t *testing.T) {
	if *secondRelease != "" {
		recordFormatTwo(t)
	}
	d := unpack(t, formatTwo)
	d.Env["OUTPUTS"], d.Env["CONTENT_STORE"] = everyOutput, "builtin"
	policy := d.usePolicy(`"desk"`)
	d.start()

	t.Log("Held removals stay held, until the policy is mended")
	d.awaitHeld(heldCount)
	assert.Contains(t, d.ask("/admin/audit").Text("brake"), "the audit would remove 21")
	policy.banned.Store("legal")
	d.awaitHoldsToEnd()

	t.Log("The store and the outputs still have what they had")
	assert.Equal(t, string(story(target, 1)), string(d.ask("/admin/content/"+name(target)).Body))
	d.Eventually("a page", func() bool { return d.service.Get(pageOf(target)).Status == http.StatusOK })
	assert.Contains(t, string(d.service.Get("/search?q=jam").Body), name(withRecipe))
	assert.Contains(t, string(d.service.Get("/recipes/index.json").Body), name(withRecipe))
	assert.Contains(t, string(d.ask("/admin/snapshots/"+name(target)).Body), testbed.Title(1))
	for _, n := range []int{takenDown, deleted, restricted} {
		assert.NotEqual(t, http.StatusOK, d.service.Get(pageOf(n)).Status, n)
	}

	t.Log("An audit finds nothing to send")
	assert.Contains(t, d.run("audit"), "Checked 27 documents, and repaired 0.")
	assert.Empty(t, d.AllRecords(d.CombinedTopic))

	t.Log("Annotations, dependencies and takedowns still hold")
	d.store(story(takenDown, 2))
	d.store(story(target, 2))
	assert.Equal(t, "Shipping", d.AwaitLast(testbed.ID(target), "content.title", testbed.Title(2)).Text("metadata.0.thing.prefLabel"))
	d.AwaitLast(testbed.ID(dependant), "dependencies.parent.0.content.title", testbed.Title(2))
	d.service.Idle()
	assert.Empty(t, d.Messages(d.CombinedTopic, testbed.ID(takenDown)))
}
