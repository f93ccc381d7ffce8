package operating

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
	"post-publication-combiner/test/newsroom"
	"post-publication-combiner/test/testbed"
)

var binary string

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "operating-")
	if err == nil {
		binary, err = testbed.BuildIn(context.Background(), folder)
	}
	if err != nil {
		log.Fatal(err)
	}
	testbed.RunMostlyIdle(m)
	_ = os.RemoveAll(folder) // What is left takes only room.
}

// desk is an operator's view of one newsroom.
type desk struct {
	*testbed.Bed
	// service is the replica that commands call.
	service *testbed.Process
}

func newDesk(t *testing.T) *desk {
	t.Parallel()
	return &desk{Bed: testbed.New(t)}
}

func (d *desk) start(args ...string) {
	d.T.Helper()
	d.service = d.Spawn(binary, nil, args...).Ready()
}

func (d *desk) stop() {
	d.T.Helper()
	require.NoError(d.T, d.service.Stop())
}

// try runs a command against the service.
func (d *desk) try(command string, args ...string) (string, error) {
	return d.Run(binary, nil, append([]string{command, "--url", d.service.URL, "--apiKey", testbed.Key}, args...)...)
}

func (d *desk) run(command string, args ...string) string {
	d.T.Helper()
	output, err := d.try(command, args...)
	require.NoError(d.T, err, output)
	return output
}

func (d *desk) ask(path string) testbed.Response { return d.service.Admin(http.MethodGet, path, "") }

// story is a revision of document n, whose page is at pageOf(n).
func story(n, revision int, members ...string) []byte {
	return testbed.Article(n, revision, append([]string{fmt.Sprintf(`"basePath":"/news/%d","bodyXML":"<p>Quince %d</p>"`, n, n)},
		members...)...)
}

func pageOf(n int) string { return fmt.Sprint("/pages/news/", n) }

func name(n int) string { return string(testbed.ID(n)) }

// publishStories sends the first revision of documents 1 to count, and waits until they are dealt with.
func (d *desk) publishStories(count int) {
	d.T.Helper()
	events := make([]newsroom.Event, count)
	for i := range events {
		events[i] = d.Saved(story(i+1, 1))
	}
	d.Await(d.Send(events...))
	d.service.Idle()
}

// deleted lists the documents whose last combined message is a delete.
func (d *desk) deleted() (ids []model.UUID) {
	last := map[model.UUID]bool{}
	for _, record := range d.AllRecords(d.CombinedTopic) {
		last[model.UUID(record.Key)] = d.Parse(record).Get("deleted").Bool()
	}
	for id, deleted := range last {
		if deleted {
			ids = append(ids, id)
		}
	}
	return ids
}

// failing is the output of the health check with an id, or "" while it passes.
func (d *desk) failing(id string) string {
	return d.ask("/admin/status").Text(`health.checks.#(ok==false)#|#(id%"*` + id + `*").checkOutput`)
}
