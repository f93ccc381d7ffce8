package content_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"post-publication-combiner/test/testbed"
)

func TestADeleteFindsItsDocumentByAnyNameOrFails(t *testing.T) {
	s := start(t, nil)
	const guardian = `{"id":"news/ferry","webTitle":"Ferry","webUrl":"https://a.example/news/boat",
		"fields":{"internalComposerCode":"5f3a","internalPageCode":7}}`
	for _, written := range [][2]string{
		{guardian, `"id":"news/ferry"`}, {guardian, `"id":"news/ferry","webTitle":"Ferry"`}, {guardian, `"id":"internal-code/page/7"`},
		{guardian, `"webUrl":"https://a.example/news/boat"`}, {guardian, `"fields":{"internalComposerCode":"5f3a"}`},
		{story(1, 1), `"basePath":"1/"`}, {story(2, 1, draft), `"basePath":"/2"`},
		{story(3, 1, draft, `"identifiers":[{"identifierValue":"cms-3"}]`), `"id":"cms-3"`},
		{item(4, "/4", 0), `"base_path":"/4","schema_name":"answer"`}, {`{"title":"By hand","body":"Text"}`, `"title":"By hand"`},
	} {
		stored, deletion := s.receipt(written[0], "uuid"), `{"deleted":true,`+written[1]+`}`
		assert.Equal(t, `["`+stored+`","deleted"]`, s.receipt(deletion, "[uuid,state]"), deletion)
		assert.Equal(t, "- - -", s.editions(stored), deletion)
	}
	s.publish(story(5, 1) + `{"basePath":"/5","deleted":true}`)
	assert.Equal(t, "- - -", s.editions(string(id(5))), "a delete finds a document of its own request")

	s.publish(story(6, 1))
	for _, names := range []string{
		`"basePath":"/9"`, `"id":"news/none","webTitle":"None"`, fmt.Sprintf(`"uuid":%q,"basePath":"/6"`, id(9)), `"a":1`,
	} {
		assert.Regexp(t, "404 document 2.*nothing to delete", s.refusal(story(7, 1)+`{"deleted":true,`+names+`}`), names)
	}
	assert.Regexp(t, "404 document 2", s.refusal(story(6, 2, `"basePath":"/moved"`)+`{"basePath":"/6","deleted":true}`))
	assert.Equal(t, []string{"1 - -", "- - -"}, []string{s.editions("6"), s.editions("7")})
}

func TestNoStoryWithoutAUUIDReplacesOrDoublesAnother(t *testing.T) {
	s := start(t, nil)
	const monday = `{"title":"Forecast","body":"Gales"}`
	s.publish(monday)
	s.publish(monday)
	assert.Regexp(t, `409 .*another story has the title "Forecast"`, s.refusal(`{"title":"Forecast","body":"Fog"}`))

	at := func(path, more string) string {
		return fmt.Sprintf(`{"basePath":%q,"title":"Hello","body":"Text"%s}`, path, more)
	}
	hello := s.receipt(at("/hello", ""), "uuid")
	assert.Equal(t, hello, s.receipt(at("/hello", `,"byline":"Desk"`)+at("/hello", `,"draft":true`), "uuid"))
	assert.Regexp(t, "409 .*document 1 has the path /hello too", s.refusal(at("/hello", `,"a":1`)+at("/hello", `,"a":2`)))
	assert.Regexp(t, "409 .*the story at /hello with another basePath.*"+hello, s.refusal(at("/hi", `,"byline":"Desk"`)))
	s.publish(at("/hi", `,"uuid":"`+hello+`"`))
	assert.Regexp(t, "409 .*has moved from /hello to /hi", s.refusal(`{"basePath":"/hello","title":"Another"}`))
	s.delete("hi?edition=draft")
	assert.Regexp(t, "404 ", s.refusal(`{"basePath":"/hello","deleted":true}`))
	s.publish(`{"basePath":"/a","redirectTo":"/hi"}`)
	s.publish(`{"basePath":"/b","redirectTo":"/hi"}`)

	s.publish(story(1, 1, draft))
	assert.Regexp(t, "409 .*held by "+string(id(1)), s.refusal(story(2, 1, `"basePath":"/1"`)))
	assert.Regexp(t, "409 .*held by "+hello, s.refusal(story(2, 1, draft, `"basePath":"/hi"`)))
	assert.Regexp(t, "400 .*embargoDate .*no time zone", s.refusal(story(2, 1, `"embargoDate":"2099-01-01T09:00:00"`)))
	assert.Regexp(t, "400 .*redirectTo", s.refusal(story(2, 1, `"redirectTo":"hi"`)))
}

// item is a GOV.UK page with a payload_version, which is also its title. members replace its own.
func item(n int, path string, version int, members ...string) string {
	own := fmt.Sprintf(`{"content_id":%q,"schema_name":"answer","base_path":%q,"title":"%d","payload_version":%[3]d`, id(n), path, version)
	for _, member := range members {
		own += "," + member
	}
	return own + "}"
}

func redirect(path string, version int) string {
	return fmt.Sprintf(`{"schema_name":"redirect","base_path":%q,"payload_version":%d,"redirects":[{"path":%[1]q,"destination":"/to"}]}`,
		path, version)
}

func TestGovukItemsTakeEachOthersPlaceAsTheyDoThere(t *testing.T) {
	s := start(t, testbed.Env{"OUTPUTS": "pages"})
	s.publish(item(1, "/a", 10) + item(1, "/a", 11, `"publication_state":"draft"`))
	assert.Equal(t, "ignored", s.receipt(item(1, "/a", 9), "state"))
	assert.Equal(t, "ignored", s.receipt(redirect("/a", 9), "state"))
	assert.Equal(t, "ignored", s.receipt(item(1, "/a", 0, `"publication_state":"superseded"`), "state"))
	s.awaitPage("/a", http.StatusOK)

	t.Log("A redirect without a content_id replaces the page, and leaves its draft")
	assert.Equal(t, string(id(1)), s.receipt(redirect("/a", 20), "uuid"))
	s.awaitPage("/a", http.StatusMovedPermanently)
	assert.Equal(t, redirect("/a", 20), s.AwaitLast(id(1), "content.schema_name", "redirect").Get("content").Raw)
	assert.Equal(t, " 11 -", s.editions("a"))
	s.delete("a?edition=draft")

	t.Log("A new page takes the redirect's path: as a draft it shares it")
	s.publish(item(2, "/a", 21, `"publication_state":"draft"`))
	assert.Equal(t, " 21 -", s.editions("a"))
	assert.Equal(t, "ignored", s.receipt(item(3, "/a", 19), "state"))
	assert.Contains(t, s.receipt(item(2, "/a", 21), "notes"), id(1))
	s.awaitPage("/a", http.StatusOK)
	s.AwaitLast(id(1), "deleted", "true")
	assert.Regexp(t, "409 ", s.refusal(item(3, "/a", 23, `"schema_name":"gone"`)), "a gone item with a content_id is of that document")

	t.Log("A page that moves leaves its path to a redirect of the same request")
	assert.NotEqual(t, string(id(2)), s.post(item(2, "/b", 30)+redirect("/a", 30)).Text("documents.1.uuid"))
	s.awaitPage("/b", http.StatusOK)

	t.Log("The live edition goes when it is itself superseded, and no older one comes back")
	assert.Equal(t, "withdrawn", s.receipt(item(2, "/b", 30, `"publication_state":"superseded"`), "state"))
	assert.Equal(t, "ignored", s.receipt(item(2, "/b", 29), "state"))
	s.awaitPage("/b", http.StatusGone)
	s.r.Idle()
	assert.EqualValues(t, 1, s.rows("content_bodies"))
}

func TestTheGuardiansMarksRemoveALiveStory(t *testing.T) {
	s := start(t, testbed.Env{"OUTPUTS": "pages"})
	written := func(name, more string) string { return fmt.Sprintf(`{"id":%q,"webTitle":"A","title":%s}`, name, more) }
	s.publish(written("a", `"1"`) + written("b", `"1"`))
	s.awaitPage("/a", http.StatusOK)
	s.awaitPage("/b", http.StatusOK)
	assert.Equal(t, "draft", s.receipt(written("a", `"Unlaunched","fields":{"isLive":"false"}`), "state"))
	assert.Equal(t, "withdrawn", s.receipt(written("b", `"2","isExpired":true`), "state"))
	s.awaitPage("/a", http.StatusGone)
	s.awaitPage("/b", http.StatusGone)
	assert.Equal(t, "- Unlaunched -", s.editions("a"))
	assert.NotContains(t, s.inKafka(), "Unlaunched")
}
