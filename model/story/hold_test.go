package story_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
)

const ofGovuk, ofGuardian = `"schema_name":"guide",`, `"webTitle":"A",`

var newYear = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func inWords(hold story.Hold) string {
	if hold.Kind == story.Scheduled {
		return hold.Until.UTC().Format("2 Jan 15:04")
	}
	return map[story.HoldKind]string{
		story.NotHeld: "public", story.Draft: "draft", story.NotLive: "not live",
		story.Withdrawn: "withdrawn", story.Superseded: "superseded",
	}[hold.Kind]
}

func TestEveryFormatsMarksHoldADocumentOfAnyFormat(t *testing.T) {
	t.Parallel()
	for members, want := range map[string]string{
		`"draft":true`: "draft", `"Draft":" TRUE"`: "draft", `"draft":"yes"`: "draft", `"draft":1`: "draft", `"draft":"maybe"`: "draft",
		`"draft":false`: "public", `"draft":"No"`: "public", `"draft":null`: "public", `"draft":""`: "public",
		`"draft":{"title":"B"}`:                                              "public",
		`"dr\u0061ft":true`:                                                  "draft",
		`"draft":true,"publishAt":"2026-01-02T00:00:00Z"`:                    "draft",
		`"publication_state":"Draft"`:                                        "draft",
		`"publication_state":"superseded"`:                                   "superseded",
		`"access_limited":{"organisations":["#2"]}`:                          "draft",
		`"access_limited":{"users":[],"auth_bypass_ids":["#2"]}`:             "public",
		`"fields":{"isLive":"false"}`:                                        "not live",
		`"fields":{"scheduledPublicationDate":"2026-01-03T00:00:00Z"}`:       "3 Jan 00:00",
		`"publishAt":"2026-01-02T01:00:00+01:00"`:                            "2 Jan 00:00",
		`"publish_at":"2026-01-02 09:30 UTC"`:                                "2 Jan 09:30",
		`"embargoDate":"2026-01-01T00:00:01Z"`:                               "1 Jan 00:00",
		`"embargoDate":"2025-12-31T23:59:59Z","publish_time":null`:           "public",
		`"embargoDate":"2025-12-31T13:00"`:                                   "1 Jan 01:00",
		`"embargoDate":"2025-12-31T11:00:00"`:                                "public",
		`"publish_time":"2026-01-02","publishing_scheduled_at":"2026-01-05"`: "5 Jan 12:00",
		`"publishAt":"soon"`:                                                 "draft",
		`"publishedDate":"2026-01-01T00:05:00Z"`:                             "public",
		`"publishedDate":"2026-01-01T00:06:00Z"`:                             "1 Jan 00:06",
		`"publishedDate":"2026-01-01T00:06:00Z","publishAt":"soon"`:          "draft",
		`"publishedDate":"2026-01-04","publishAt":"2026-01-02T00:00:00Z"`:    "4 Jan 00:00",
		`"lastModified":"2099-01-01T00:00:00Z"`:                              "public",
	} {
		for _, format := range []string{"", ofGovuk, ofGuardian} {
			assert.Equal(t, want, inWords(story.Release(doc(t, format+members), newYear)), format+members)
		}
	}
}

func TestAPlainReplacementHoldsOnlyByAFormatsOwnMarks(t *testing.T) {
	t.Parallel()
	for members, want := range map[string][2]string{
		`"draft":true`:                                                   {"public", "draft"},
		`"embargoDate":"2026-01-02T00:00:00Z"`:                           {"public", "2 Jan 00:00"},
		`"publication_state":"draft"`:                                    {"public", "draft"},
		`"isExpired":true`:                                               {"public", "public"},
		ofGovuk + `"publication_state":"draft"`:                          {"draft", "draft"},
		ofGovuk + `"publish_time":"2026-01-02T00:00:00Z"`:                {"2 Jan 00:00", "2 Jan 00:00"},
		ofGovuk + `"details":{"first_public_at":"2026-01-02T00:00:00Z"}`: {"public", "2 Jan 00:00"},
		ofGuardian + `"webPublicationDate":"2026-01-02T00:00:00Z"`:       {"public", "2 Jan 00:00"},
		ofGuardian + `"fields":{"isLive":false}`:                         {"not live", "not live"},
		ofGuardian + `"fields":{"isLive":true},"isExpired":"false"`:      {"public", "public"},
		ofGuardian + `"isExpired":true`:                                  {"withdrawn", "withdrawn"},
		ofGuardian + `"isGone":"true"`:                                   {"withdrawn", "withdrawn"},
	} {
		d := doc(t, members)
		assert.Equal(t, want, [2]string{inWords(story.ReleaseByFormat(d, newYear)), inWords(story.Release(d, newYear))}, members)
	}
}

func TestAMarkThatLeavesADoubtIsNamed(t *testing.T) {
	t.Parallel()
	for members, cause := range map[string]string{
		`"embargoDate":"2026-01-02T09:00:00"`: "embargoDate .* no time zone", `"publishAt":"2026-01-02"`: "publishAt .* no time zone",
		`"publish_time":"02/01/2026 09:00"`: "publish_time .* cannot be read", `"publishAt":1767225600`: "publishAt .* cannot be read",
		`"fields":{"scheduledPublicationDate":"noon"}`: "scheduledPublicationDate .* cannot be read",
		`"draft":"perhaps"`:                            "neither true nor false",
	} {
		assert.Regexp(t, cause, story.CheckMarks(doc(t, members)), members)
	}
	assert.NoError(t,
		story.CheckMarks(doc(t, `"publishAt":"","embargoDate":"2026-01-02T09:00+0100","publishedDate":"2026-01-02","draft":"no"`)))
}

func TestAnUnpublishedEditionDoesWhatItsUnpublishingSays(t *testing.T) {
	t.Parallel()
	const edition = ofGovuk + `"base_path":"/fees","title":"Secret","details":{"body":"<p>Secret</p>"},"publication_state":"unpublished",
		"routes":[{"path":"/fees","type":"prefix"}],"unpublishing":`
	for unpublishing, want := range map[string]int{
		`{"type":"gone","explanation":"Sent in error","alternative_path":"/dues"}`: http.StatusGone, `null`: http.StatusGone,
		`{"type":"new kind"}`: http.StatusGone, `{"type":"vanish"}`: http.StatusNotFound, `{"type":"Substitute"}`: http.StatusNotFound,
		`{"type":"redirect","alternative_path":"/dues"}`:                           http.StatusMovedPermanently,
		`{"type":"redirect","redirects":[{"path":"/fees","destination":"/dues"}]}`: http.StatusMovedPermanently,
	} {
		s := read(t, edition+unpublishing)
		assert.Equal(t, want, s.Status, unpublishing)
		assert.NotContains(t, string(s.Content.Raw), "Secret", unpublishing)
		assert.True(t, story.StandsIn(s.Message.Content), unpublishing)
		if want == http.StatusMovedPermanently {
			assert.Equal(t, "/dues", s.Routes[0].Destination, unpublishing)
		}
	}
	page, err := read(t, edition+`{"type":"gone","explanation":"Sent in error"}`).Page(t.Context())
	require.NoError(t, err)
	assert.Contains(t, page.Body, "Sent in error")

	for _, withdrawal := range []string{
		`{"type":"withdrawal"}`, `{"type":"withdrawal","explanation":"Ended","unpublished_at":"2026-01-01"}`,
	} {
		s := read(t, edition+withdrawal)
		assert.True(t, s.IsPage() && s.IsWithdrawn() && s.Title == "Secret", withdrawal)
	}
}

func TestRedirectToStandsInForAPageAlsoOfAPaidStory(t *testing.T) {
	t.Parallel()
	s := read(t, `"basePath":"/old","title":"A","accessLevel":"premium","redirectTo":"/new?a=1&copy=2"`)
	assert.Equal(t, http.StatusMovedPermanently, s.Status)
	assert.Equal(t, []story.Route{{Path: "/old", Destination: "/new?a=1&copy=2"}}, s.Routes)
	assert.True(t, read(t, `"basePath":"/old","redirectTo":""`).IsPage())
	for _, destination := range []string{`"new"`, `"/old/"`, `"javascript:go()"`, `7`} {
		assert.Error(t, story.CheckRedirect(doc(t, `"redirectTo":`+destination), "/old"), destination)
	}
}

func TestAnUndatedStoryHasTheDateThatItsMessageCarries(t *testing.T) {
	t.Parallel()
	content := doc(t, `"title":"A"`)
	undated := (&model.Combination{Content: content}).Digest()
	content.FirstPublished = newYear
	sent := &model.Combination{UUID: id(1), Content: content}
	message, err := model.ParseMessage(sent.Append(nil, nil))
	require.NoError(t, err)
	assert.Equal(t, `{"title":"A"}`, string(message.Content.Raw))
	assert.Equal(t, newYear, story.Of(message).Published)
	assert.Equal(t, sent.Digest(), message.Combination().Digest())
	assert.NotEqual(t, undated, sent.Digest())
}

func TestADraftAndThatDraftPublishedHaveOneText(t *testing.T) {
	t.Parallel()
	digest := func(members string) model.Digest { return story.TextDigest(doc(t, members)) }
	draft := digest(`"title":"Café","draft":true,"image":{"url":"/a","alt":"A"},"tags":["a","b"],"fields":{"isLive":false,"body":"x"}`)
	const rest = `,"fields":{"body":"x","isLive":"true"},"lastModified":"2026-01-01","payload_version":9`
	assert.Equal(t, draft, digest(`"tags": [ "a", "b" ], "image": {"alt": "A", "url": "\/a"}, "title": "Caf\u00e9"`+rest))
	for _, other := range []string{
		`"title":"Cafe","image":{"url":"/a","alt":"A"},"tags":["a","b"]`, `"title":"Café","image":{"url":"A","alt":"/a"},"tags":["a","b"]`,
		`"title":"Café","image":{"url":"/a","alt":"A"},"tags":["b","a"]`, `"title":"Café","image":{"url":"/a","alt":"A"}`,
	} {
		assert.NotEqual(t, draft, digest(other+rest), other)
	}
}
