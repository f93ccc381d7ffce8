package messages_test

import (
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"post-publication-combiner/outputs/messages"
	"post-publication-combiner/outputs/pages"
	"post-publication-combiner/outputs/search"
	"post-publication-combiner/test/testbed"
)

// removalTime is what the manual promises.
const removalTime = 2 * time.Second

func TestARemovalReachesEveryReaderInTimeWhileKafkaTakesNothing(t *testing.T) {
	t.Parallel()
	bed := testbed.NewOn(t, nil, os.Getenv("TEST_POSTGRES"))
	bucket, hook := bed.UseFolder("PUBLIC_BUCKET_URL"), useReceiver(bed)
	service := bed.Start(testbed.Env{"OUTPUTS": "messages,pages,search", "PAGES_MIRROR": "true"}, messages.New(), pages.New(), search.New())
	bed.Await(bed.Publish(titled(1, 1, "Libel", `"basePath":"/libel"`)))
	link := `"body":"See [embed:link:` + string(testbed.ID(1)) + `]"`
	bed.Await(bed.Publish(titled(2, 1, "Harbour", `"basePath":"/harbour"`, link, dependingOn(1))))
	service.Idle()
	r := newReader(t)
	r.readAll(service, "")
	mirrored := func() string { return string(bucket.Read("site/pages/harbour/index.html")) }
	require.Contains(t, mirrored(), "Libel")
	require.Contains(t, hook.last(2), "Libel")

	outage := bed.Embedded.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.NotEnoughReplicas, Count: -1})
	began := time.Now()
	var operator sync.WaitGroup
	defer operator.Wait()
	operator.Go(func() { service.Admin(http.MethodPut, takedownOf(1), "") })
	bed.Eventually("the takedown", func() bool { return service.Get("/pages/libel").Status == http.StatusGone })
	page := service.Get("/pages/harbour")
	assert.Equal(t, http.StatusOK, page.Status)
	assert.NotContains(t, string(page.Body), "Libel")
	assert.Equal(t, `["Harbour"]`, service.Get("/search?q=harbour").Text("results.#.title"))
	assert.Equal(t, `[]`, service.Get("/search?q=libel").Text("results.#.title"))
	assert.NotContains(t, string(newReader(t).ask(service, "").Body), "Libel")
	bed.Eventually("the readers outside", func() bool {
		r.readAll(service, "")
		outside := mirrored() + hook.last(1) + hook.last(2) + r.last[testbed.ID(1)].Raw + r.last[testbed.ID(2)].Raw
		return !strings.Contains(outside, "Libel") && bucket.Read("site/pages/libel/index.html") == nil
	})
	assert.Less(t, time.Since(began), removalTime)
	assert.Contains(t, mirrored(), "Harbour")
	assert.Equal(t, "withheld", r.last[testbed.ID(2)].Get("dependencies.*.0.status").Str)

	outage.Remove()
	bed.AwaitLast(testbed.ID(1), "deleted", "true")
	sent := bed.AwaitLast(testbed.ID(2), "dependencies.*.0.status", "withheld")
	service.Idle()
	r.readAll(service, "")
	assert.Equal(t, string(sent.Body), r.last[testbed.ID(2)].Raw, "the topic's message replaces the stand-in")
}

func TestARemovalThatIsUndoneBeforeAnyMessageLeavesNoStandIn(t *testing.T) {
	bed := newBed(t)
	service := start(bed)
	bed.Await(bed.Publish(titled(1, 1, "Harbour Trust")))
	bed.Await(bed.Publish(titled(2, 1, "Harbour", dependingOn(1))))
	service.Idle()
	dependant := func() string {
		return string(service.Admin(http.MethodGet, messages.Route+"/"+string(testbed.ID(2)), "").Body)
	}

	// No job follows either change, as when the second comes before the first one's job has run.
	bed.Exec(`UPDATE documents SET takedown = 1 WHERE uuid = '` + string(testbed.ID(1)) + `'`)
	require.NotContains(t, dependant(), "Harbour Trust")
	bed.Exec(`UPDATE documents SET takedown = 0`)
	bed.Eventually("the target to come back", func() bool { return strings.Contains(dependant(), "Harbour Trust") })
}

func TestATakedownOfRecipesLeavesTheDocumentAndItsDependantsWithoutThem(t *testing.T) {
	bed := newBed(t)
	service := start(bed)
	bed.Await(bed.Publish(titled(1, 1, "Supper", `"recipes":[{"id":"soup","title":"Harmful soup"}]`)))
	bed.Await(bed.Publish(titled(2, 1, "Menu", `"dependencies":[{"uuid":"`+string(testbed.ID(1))+`","fields":["title","recipes"]}]`)))
	service.Idle()
	r := newReader(t)
	r.readAll(service, "")
	require.Contains(t, r.last[testbed.ID(2)].Raw, "Harmful soup")

	bed.Exec(`UPDATE documents SET takedown = 2 WHERE uuid = '` + string(testbed.ID(1)) + `'`)
	r = newReader(t)
	assert.ElementsMatch(t, []string{"Supper", "Menu"}, r.readAll(service, ""))
	assert.Equal(t, "[]", r.last[testbed.ID(1)].Get("recipes").Raw)
	assert.Equal(t, `{"title":"Supper"}`, r.last[testbed.ID(2)].Get("dependencies.*.0.content").Raw)
}
