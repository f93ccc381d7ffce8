package story_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func mediaAtom(data string) string {
	return `"atoms":{"media":[{"id":"a","atomType":"media","defaultHtml":"<video src='/race.mp4'></video>","data":{"media":{` + data +
		`}}}]}`
}

func TestAVideoPlaysItsActiveFileThatBrowsersKnow(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ data, want string }{
		{
			`"activeVersion":2,"assets":[{"version":1,"id":"/old.mp4"},{"version":2,"assetType":"subtitles","id":"/s"},
				{"version":2,"id":"/a.m3u8"},{"version":2,"id":"/a","mimeType":"video/mp4"},{"version":3,"id":"/next.mp4"}]`,
			`<video src="/a" controls="controls" preload="none"><track kind="captions" src="/s"></video>`,
		},
		{`"assets":[{"version":1,"id":"/old.mp4"},{"version":2,"id":"/new.mp4"}]`, `<video src="/new.mp4"`},
		{`"assets":[{"platform":"Youtube","id":"a1"}]`, `watch?v=a1">View this video</a>`},
		{`"assets":[{"id":"/a.mp3"}]`, `<audio src="/a.mp3"`},
	} {
		assert.Contains(t, pageOf(t, read(t, report+mediaAtom(test.data))).Body, test.want)
	}
}

func TestAnExpiredVideoPlaysInNoFormOfTheBody(t *testing.T) {
	t.Parallel()
	const placed = `"<figure><gu-atom data-atom-id='a'><video src='/race.mp4'></video></gu-atom></figure>"`
	future := time.Now().Add(time.Hour).Truncate(time.Millisecond)
	for _, body := range []string{
		`"type":"video"`, `"fields":{"body":` + placed + `}`, `"fields":{"main":` + placed + `,"body":"<p>Away</p>"}`,
		`"blocks":{"main":{"bodyHtml":` + placed + `,"elements":[{"contentAtomTypeData":{"atomId":"a"}}]}}`,
	} {
		expiring := func(at time.Time) string {
			return report + body + "," + mediaAtom(fmt.Sprintf(`"assets":[{"id":"/race.mp4"}],"metadata":{"expiryDate":%d}`,
				at.UnixMilli()))
		}
		page := pageOf(t, read(t, expiring(future)))
		assert.Contains(t, page.Lead+page.Body, "race.mp4", body)
		assert.True(t, future.Equal(page.Expires), body)

		page = pageOf(t, read(t, expiring(time.Now().Add(-time.Second))))
		assert.NotContains(t, page.Lead+page.Body, "race.mp4", body)
		assert.Contains(t, words(page), "have expired", body)
		assert.Zero(t, page.Expires)
	}
}

func TestAnAtomThatTheBodyDoesNotEmbedIsReported(t *testing.T) {
	t.Parallel()
	page := pageOf(t, read(t, report+`"fields":{"body":"<p>Off</p>"},"atoms":{"guides":[{"id":"g1","atomType":"guide"}]}`))
	assert.Equal(t, []string{"the guide atom g1 is not shown, since the body does not embed it"}, page.Problems)
}
