package pages_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"post-publication-combiner/test/testbed"
)

const paid = `"accessLevel":"subscribed","standfirst":"Rents recover","body":"The leases are why"`

func TestPaidTextFollowsItsSettingOnEveryRouteAndInTheMirror(t *testing.T) {
	t.Parallel()
	presenters := folder(t, "video.html", `{{range .Group "default"}}{{.Title}}: {{.Content.body}}{{end}}`)
	s := start(t, mirroring("PRESENTERS_DIR", presenters, "SITE_PAID_CONTENT", "Whole"))
	s.bed.Publish(testbed.Article(1, 1, at("/paid"), `"title":"Profit"`, paid))
	s.bed.Publish(testbed.Article(2, 1, at("/digest"), `"type":"Video"`,
		fmt.Sprintf(`"dependencies":[{"uuid":%q,"fields":["title","body"]}]`, testbed.ID(1))))
	s.bed.Eventually("both files", func() bool { return len(s.filesWith("leases")) == 2 })

	s = s.restart(mirroring("PRESENTERS_DIR", presenters))
	s.bed.Eventually("the mirror", func() bool { return len(s.filesWith("leases")) == 0 })
	assert.Regexp(t, `(?s)Profit.*Rents recover.*for subscribers only`, s.html("/paid"))
	assert.Contains(t, s.html("/digest"), "Profit:")
	for _, address := range []string{"/pages/paid", "/api/pages/paid", "/pages/digest", "/api/pages/digest", "/"} {
		assert.NotContains(t, s.page(address), "leases", address)
	}
}

func TestRenderShowsPaidTextWhole(t *testing.T) {
	t.Parallel()
	assert.Contains(t, fragment(t, message(1, 1, paid)), "The leases are why")
}

func TestTheLastGoodPageGoesOnceItsTextIsPaidFor(t *testing.T) {
	t.Parallel()
	s := start(t, testbed.Env{"PRESENTERS_DIR": folder(t, "default.html", `{{with .Content.body}}{{.}}{{end}}`)})
	s.send(message(1, 1, at("/story"), `"body":"Free for now"`))
	assert.Contains(t, s.html("/story"), "Free for now")
	s.send(message(1, 2, at("/story"), paid))
	assert.Equal(t, "410", s.answer("/story"))
}

func TestAGuardianStoryAnswersAtEachOfItsAddressesWhileItIsOnTheWebsite(t *testing.T) {
	t.Parallel()
	s := start(t, nil)
	const report = `"title":null,"webTitle":"Ferry","id":"news/late","webUrl":"https://news.example/news/back",
		"aliasPaths":[{"path":"news/lost"}]`
	s.send(message(1, 1, report))
	answers := func() []string {
		return []string{s.answer("/news/late"), s.answer("/news/back"), s.answer("/news/lost")}
	}
	assert.Equal(t, []string{"200 Ferry", "301 /pages/news/late", "301 /pages/news/late"}, answers())
	assert.Empty(t, s.problem(1))

	s.send(item(2, 2, "/news/lost"), message(1, 3, report, `"channels":[{"channelId":"feast","fields":{"isAvailable":true}}]`))
	assert.Equal(t, []string{"410", "410", "200 Item /news/lost"}, answers())
}

func TestAVideoStopsPlayingWhenItsRightsEnd(t *testing.T) {
	t.Parallel()
	s := start(t, mirroring())
	video := func(expires time.Time) string {
		return fmt.Sprintf(`"webTitle":"Regatta","body":null,"bodyXML":null,"atoms":{"media":[{"id":"a","atomType":"media","data":{"media":{
			"assets":[{"id":"https://v.example/race.mp4"}],"metadata":{"expiryDate":%d}}}}]}`, expires.UnixMilli())
	}
	s.send(message(1, 1, at("/later"), video(time.Now().AddDate(1, 0, 0))),
		message(2, 1, at("/soon"), video(time.Now().Add(2*time.Second))))
	s.bed.Eventually("the expiry", func() bool { return strings.Contains(s.file("pages/soon/index.html"), "have expired") })
	assert.NotContains(t, s.html("/soon"), "race.mp4")
	assert.Contains(t, s.html("/later"), "race.mp4")
	s.Idle()
}

func TestListsHaveOnlyTheStoriesThatBelongThere(t *testing.T) {
	t.Parallel()
	s := start(t, testbed.Env{"SITE_URL": origin})
	s.send(item(1, 1, "/current"), item(2, 1, "/trial", `"details":{"no_index":true}`),
		item(3, 1, "/withdrawn", `"withdrawn_notice":{"explanation":"Ended"}`),
		message(4, 1, at("/picture"), `"type":"ImageSet","title":null`))
	assert.ElementsMatch(t, []string{"/", "/pages/current", "/pages/withdrawn"}, s.mapped(t))
	assert.Equal(t, []string{`href="/pages/current"`}, regexp.MustCompile(`href="/pages/\w+"`).FindAllString(s.page("/"), -1))
	assert.Contains(t, s.html("/trial"), `<meta name="robots" content="noindex">`)
	assert.NotContains(t, s.html("/current"), "noindex")
	assert.Equal(t, "200 Image set", s.answer("/picture"))
}

func TestANewPageTakesThePathOfARedirect(t *testing.T) {
	t.Parallel()
	s := start(t, nil)
	redirect := `"schema_name":"redirect","redirects":[{"path":"/regatta","type":"prefix","destination":"/events"}]`
	s.send(item(1, 1, "/regatta", redirect), item(2, 2, "/regatta"), item(1, 3, "/regatta", redirect))
	assert.Equal(t, "200 Item /regatta", s.answer("/regatta"))
	assert.Empty(t, s.problem(1)+s.problem(2))
}
