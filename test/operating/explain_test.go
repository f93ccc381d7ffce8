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
	for _, query := range []string{name(1), "paper.example/pages/news/1/", paused} {
		assert.Regexp(t, `(?s)paused.*waiting .*`+paused, d.run("explain", query), query)
	}

	d.Internal.SetFault(testbed.Failing(http.StatusServiceUnavailable))
	d.run("drain", "--undo")
	d.Eventually("the outage", func() bool { return d.failing("internal") != "" })
	assert.Regexp(t, `(?s)Internal content.*`+paused, d.run("explain", name(1)))
	assert.Contains(t, d.run("explain", "/news/1"), name(1))

	d.Send(newsroom.Event{Topic: d.ContentTopic,
		Value: []byte("FTMSG/1.0\nX-Request-Id: tid_torn\n\n" + `{"payload":{"uuid":"` + name(2) + `","title":`)})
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

func TestANewStoryThatIsParkedIsFoundByItsPathAndHasItsTitle(t *testing.T) {
	d := newDesk(t)
	d.start()
	d.Internal.SetFault(testbed.Failing(http.StatusInternalServerError, testbed.ID(1)))
	d.Publish(story(1, 1))
	d.Eventually("the parked event", func() bool { return d.ask("/admin/pending").Get("parked.0").Exists() })
	assert.Regexp(t, `(?s)waiting.*title +`+testbed.Title(1), d.run("explain", "/news/1"))
}

func TestExplainGivesTheTitlesOfTargetsAndDependants(t *testing.T) {
	d := newDesk(t)
	d.start()
	d.publishStories(1)
	d.Await(d.Publish(story(2, 2, `"dependencies":["`+name(1)+`"]`)))
	d.service.Idle()
	assert.Regexp(t, `used by +`+name(2)+`  `+testbed.Title(2), d.run("explain", name(1)))
	assert.Regexp(t, `built from +`+name(1)+`  `+testbed.Title(1), d.run("explain", name(2)))
}

func TestAnUndoSaysWhenItHasEndedNothing(t *testing.T) {
	d := newDesk(t)
	d.start()
	d.publishStories(1)
	d.run("takedown", name(1), "--recipesOnly")
	said := d.run("takedown", name(1), "--undo")
	assert.Contains(t, said, "There was no takedown of "+name(1))
	assert.Contains(t, said, "The takedown of the recipes stays")
}
