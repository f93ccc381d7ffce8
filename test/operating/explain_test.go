package operating

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/test/newsroom"
	"post-publication-combiner/test/testbed"
)

func TestExplainSaysWhereAnEventWaits(t *testing.T) {
	d := newDesk(t)
	d.start()
	d.run("drain")
	paused := d.Publish(story(1, 1))
	assert.Regexp(t, `(?s)paused.*waiting .*`+paused, d.run("explain", name(1)))

	d.Internal.SetFault(testbed.Failing(http.StatusServiceUnavailable))
	d.run("drain", "--undo")
	d.Eventually("the outage", func() bool { return d.failing("internal") != "" })
	assert.Regexp(t, `(?s)Internal content.*`+paused, d.run("explain", name(1)))

	d.Send(newsroom.Event{Topic: d.ContentTopic, Value: []byte("FTMSG/1.0\nX-Request-Id: tid_torn\n\n" + `{"payload":{"uuid":"` + name(2) + `","title":`)})
	d.Eventually("the dead letter", func() bool { return d.ask("/admin/dead-letters?q=tid_torn").Get("deadLetters.#").Int() == 1 })
	assert.Contains(t, d.run("explain", name(2)), "dead letter")
	assert.Contains(t, d.run("explain", "tid_torn"), "dead letter")
}

func TestADocumentIsFoundByAnyAddressThatAReaderHasHad(t *testing.T) {
	d := newDesk(t)
	d.Env["OUTPUTS"] = "pages"
	d.start()
	d.Await(d.Publish(story(1, 1, `"basePath":"/news/old"`)))
	d.Await(d.Publish(story(1, 2, `"basePath":"/news/café"`)))
	d.service.Idle()
	for _, address := range []string{
		"/news/café", "news/caf%C3%A9/", " https://paper.example/pages/news/caf%C3%A9?utm=1#top", "paper.example/news/café", "/news/old",
	} {
		assert.Contains(t, d.run("explain", address), name(1), address)
	}
}

func TestANameThatTwoDocumentsClaimIsNotGuessedAt(t *testing.T) {
	d := newDesk(t)
	d.start()
	d.Await(d.Publish(story(1, 1, `"basePath":"/news/shared"`)))
	d.Await(d.Publish(story(2, 2, `"basePath":"/news/shared"`)))
	d.service.Idle()

	choice := d.run("explain", "/news/shared")
	assert.Contains(t, choice, name(1)+"  "+testbed.Title(1))
	assert.Contains(t, choice, name(2)+"  "+testbed.Title(2))
	_, err := d.try("takedown", "/news/shared")
	require.ErrorContains(t, err, name(1))
	require.ErrorContains(t, err, name(2))
	assert.Empty(t, d.deleted())
}
