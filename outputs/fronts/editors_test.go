package fronts_test

import (
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/outputs/fronts"
	"post-publication-combiner/test/testbed"
)

func TestAQueryIsAnsweredAsAskedOrTheStatusSaysWhyNot(t *testing.T) {
	t.Parallel()
	d := start(t)
	for n, kind := range []string{"Article", "Video", "Article"} {
		d.story(n+1, 1, fmt.Sprint("S", n+1),
			fmt.Sprintf(`"type":%q,"sectionId":"news","tags":["t/%d"],"publishedDate":"2024-03-0%dT12:00:00Z"`, kind, n+1, n+1))
	}
	cases := []struct{ config, shows, reason string }{
		{`"apiQuery":"news?edition=uk&show-editors-picks=false&show-fields=all"`, "+ S3, S2, S1", ""},
		{`"apiQuery":"uk/news?type=video"`, "+ S2", ""},
		{`"apiQuery":"news+t/1"`, "+ S1", ""},
		{`"apiQuery":"news","backfill":{"type":"capi","query":"search?from-date=2024-03-02&to-date=2024-03-02"}`, "+ S2", ""},
		{`"apiQuery":"news?show-most-viewed=true&hide-recent-content=true"`, "", "show-most-viewed"},
		{`"apiQuery":"search?star-rating=5"`, "", "star-rating"},
		{`"apiQuery":"search?q=s1 OR s2"`, "", "OR"},
		{`"apiQuery":"t/1?show-editors-picks=true"`, "+ S1", "show-editors-picks"},
		{`"apiQuery":"t/1?colour=red"`, "+ S1", "colour"},
		{`"apiQuery":"news","targetedTerritory":"EU-27"`, "", "EU-27"},
	}
	var fronts, collections []string
	for i, c := range cases {
		fronts, collections = append(fronts, fmt.Sprintf(`"%d":{"collections":["%[1]d"]}`, i)),
			append(collections, fmt.Sprintf(`"%d":{%s}`, i, c.config))
	}
	d.config(strings.Join(fronts, ","), strings.Join(collections, ","))
	d.Idle()
	for i, c := range cases {
		assert.Equal(t, c.shows, d.outline(fmt.Sprint("/api/fronts/", i)), c.config)
		problems := d.status(fmt.Sprint(i)).Get("live.problems")
		assert.Equal(t, c.reason != "", problems.Get("0").Exists(), c.config)
		assert.Contains(t, problems.Get("0.reason").Str, c.reason)
	}
	d.story(4, 1, "S4", `"publishedDate":"2024-03-02T13:00:00Z"`)
	d.live("3", "+ S4, S2")
}

func TestCardsHaveFormattedTextSponsorsLabelsAndAFeed(t *testing.T) {
	t.Parallel()
	d := join(testbed.New(t), testbed.Env{"SITE_URL": "https://news.example"})
	d.story(1, 1, "Paid", `"webTitle":"Paid","fields":{"trailText":"<p><strong>Review:</strong> fish &amp; chips</p>"},"image":"/fish.jpg"`,
		`"tags":[{"activeSponsorships":[{"sponsorshipType":"paid-content","sponsorName":"The Mill"}]}]`)
	d.story(2, 1, "Plain", `"standfirst":"1 <b>2</b>"`)
	d.story(3, 1, "Unlisted")
	d.collection("top",
		`{"displayName":"Renamed","live":[{"id":"#1"},{"id":"#2"},{"id":"#3","meta":{"excludeFromRss":true,"isBreaking":true,`+
			`"imageAdjust":"boost",
		"trailText":"<h1 id=main>A</h1><em onclick=x>b</em><script>c</script><img src=/d.png><a href='javascript:e'>e</a> <a `+
			`href=/f>f</a>"}}]}`)
	d.config(`"news":{"collections":["top"],"description":"Fish &amp; more"}`, `"top":{"displayName":"Top"}`)
	d.live("news", "Paid, Plain, Unlisted")
	assert.Equal(t, `["Review: fish & chips","1 <b>2</b>","A b e f"]`,
		d.Get("/api/fronts/news").Text("collections.0.curated.#.card.trailText"))
	page := string(d.Get("/fronts/news").Body)
	for _, want := range []string{
		"<strong>Review:</strong> fish &amp; chips", "1 &lt;b&gt;2", `A <em>b</em> e <a href="/pages/f">f</a>`,
		"Paid content. Paid for by The Mill", "Renamed", "Breaking news", "card boosted",
		`content="Fish &amp; more"`, `rel="canonical" href="https://news.example/fronts/news"`,
		`og:image" content="https://news.example/fish.jpg"`, "https://news.example/feeds/fronts/news.atom",
	} {
		assert.Contains(t, page, want)
	}
	feed := d.Get("/feeds/fronts/news.atom")
	assert.Contains(t, feed.Header.Get("Content-Type"), "application/atom+xml")
	assert.Equal(t, 2, strings.Count(string(feed.Body), "<entry>"))
	assert.Contains(t, string(feed.Body), "Paid for by The Mill")
}

func TestAnEmbedIsFramedAndOutlastsItsSource(t *testing.T) {
	t.Parallel()
	d := start(t)
	var down atomic.Bool
	source := d.Serve(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() || r.URL.Path != "/a.json" {
			w.WriteHeader(http.StatusBadGateway)
		}
		_, _ = w.Write([]byte(`{"html":"<p>Subscribe</p>"}`))
	})
	d.simple(strings.ReplaceAll(`{"live":[{"id":"snap/1","meta":{"snapType":"json.html","snapUri":"@/a.json","headline":"A"}},
		{"id":"snap/2","meta":{"snapType":"document","snapUri":"@/b.html","headline":"B"}},{"id":"snap/3",`+
		`"meta":{"snapType":"json.html","snapUri":"@/c.json"}},
		{"id":"snap/4","meta":{"snapType":"document","snapUri":"javascript:1","href":"/d","headline":"D"}},{"id":"snap/5",`+
		`"meta":{"snapType":"interactive","atomId":"e"}}]}`, "@", source))
	d.live("news", "A, B, D")
	d.Idle()
	page := d.Get("/fronts/news")
	assert.Regexp(t, `<iframe title="A"[^>]* sandbox="[^>]* srcdoc="[^"]*&lt;p&gt;Subscribe`, string(page.Body))
	assert.Regexp(t, `<iframe title="B"[^>]* sandbox="[^>]* src="`+source+`/b.html"`, string(page.Body))
	assert.NotContains(t, string(page.Body), "allow-same-origin")
	assert.Contains(t, page.Header.Get("Content-Security-Policy"), "frame-src")
	assert.Regexp(t, "502.*not an http.*atom", d.status("news").Text("live.problems.#.reason"))

	down.Store(true)
	require.NoError(t, d.Stop())
	d = join(d.Bed, nil)
	d.must(http.StatusAccepted, http.MethodPost, "press", `{"path":"news"}`)
	d.Idle()
	assert.Contains(t, d.status("news").Text("live.problems.0.reason"), "its last content stays")
	assert.Contains(t, string(d.Get("/fronts/news").Body), "Subscribe")
}

func TestNoEmbedIsFetchedFromALinkLocalAddress(t *testing.T) {
	t.Parallel()
	for _, address := range []string{"169.254.1.1:80", "[::ffff:169.254.1.1]:80", "[fe80::1%eth0]:80", "[fd00:ec2::1]:80"} {
		assert.Error(t, fronts.CheckEmbedHost(address), address)
	}
	assert.NoError(t, fronts.CheckEmbedHost("192.0.2.1:443"))
}

func TestCardsOfDocumentsThatClaimOnePathGoByUUID(t *testing.T) {
	t.Parallel()
	d := start(t)
	d.story(1, 1, "First", `"basePath":"/tax"`)
	d.simple(`{"live":[{"id":"#1"}]}`)
	d.live("news", "First")
	d.Idle()
	url := func() string { return d.Get("/api/fronts/news").Text("collections.0.curated.0.header.url") }
	assert.Equal(t, "/pages/tax", url())
	d.story(2, 1, "Rival", `"basePath":"/tax"`)
	d.Eventually("the card to go by its UUID", func() bool { return url() == withIDs("/pages/content/#1") })
	assert.Equal(t, withIDs("/content/#2"), d.Get("/search?q=rival").Text("results.0.basePath"))
}

func TestARemovalShowsAtOnceOnEveryReplicaAndIsInForceOnceItIsPressed(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	bed.Env["SITE_URL"] = "https://news.example"
	cdn := bed.UseCDN()
	desks := replicas(bed)
	d := desks[0]
	d.story(1, 1, "Open")
	d.story(2, 1, "Secret")
	d.simple(`{"live":[{"id":"#1","meta":{"supporting":[{"id":"#2"}]}},{"id":"#2"}]}`)
	d.live("news", "Open, Secret")
	d.Idle()
	showing := func() (count int) {
		for _, each := range desks {
			for _, path := range []string{"/fronts/news", "/api/fronts/news", "/feeds/fronts/news.atom"} {
				body := string(each.Get(path).Body)
				require.Contains(t, body, "Open")
				count += min(strings.Count(body, "Secret"), 1)
			}
		}
		return count
	}
	require.Equal(t, 3*len(desks), showing())
	d.Exec(`UPDATE front_pressings SET free = 9000000000000000`) // Routine pressings wait for ever.
	takedown := withIDs("/admin/takedowns/#2")
	require.Equal(t, http.StatusNoContent, d.Admin(http.MethodPut, takedown, "").Status)
	assert.Zero(t, showing())
	d.Eventually("the takedown", func() bool { return d.Admin(http.MethodGet, takedown, "").Get("inForce").Bool() })
	pressed, err := os.ReadFile(d.file("pressed/live/news/fapi/pressed.v2.json"))
	require.NoError(t, err)
	assert.NotContains(t, string(pressed), "Secret")
	assert.Contains(t, cdn.Purges(), testbed.Purge{Path: "/feeds/fronts/news.atom", Status: http.StatusOK})
}

func TestAnEmbedLeavesWithItsSourceAndWaitsForNoOther(t *testing.T) {
	t.Parallel()
	d := start(t)
	var gone atomic.Bool
	source := d.Serve(func(w http.ResponseWriter, r *http.Request) {
		status, err := strconv.Atoi(r.URL.Path[1:])
		switch {
		case err != nil:
			<-r.Context().Done()
		case gone.Load():
			w.WriteHeader(status)
			_, _ = w.Write([]byte(`{"html":""}`))
		default:
			_, _ = w.Write([]byte(`{"html":"<p>Subscribe</p>"}`))
		}
	})
	var trails []string
	for _, path := range []string{"hangs", "hangs-too", "404", "410", "200", "503"} {
		trails = append(trails, fmt.Sprintf(`{"meta":{"snapType":"json.html","snapUri":"%s/%s","headline":%[2]q}}`, source, path))
	}
	d.simple(`{"live":[` + strings.Join(trails, ",") + `]}`)
	d.Idle()
	require.Equal(t, "404, 410, 200, 503", d.outline("/api/fronts/news"))

	gone.Store(true)
	require.NoError(t, d.Stop()) // A replica keeps each answer for a while.
	d = join(d.Bed, nil)
	d.must(http.StatusAccepted, http.MethodPost, "press", `{"path":"news"}`)
	d.live("news", "503")
}

func TestACorrectionChangesUpdatedInTheFeed(t *testing.T) {
	t.Parallel()
	d := join(testbed.New(t), testbed.Env{"SITE_URL": "https://news.example"})
	d.simple(`{"live":[{"id":"#1"}]}`)
	for _, revision := range []int{1, 30} {
		d.story(1, revision, testbed.Title(revision))
		d.live("news", testbed.Title(revision))
		assert.Contains(t, string(d.Get("/feeds/fronts/news.atom").Body),
			"</published><updated>"+testbed.Stamp(revision)[:len("2006-01-02T15:04:05")])
	}
}

func TestAPolicyOfOnesOwnCoversFrontsAndSearch(t *testing.T) {
	t.Parallel()
	const policy = "default-src 'self'"
	d := join(testbed.New(t), testbed.Env{"SITE_CSP": policy})
	d.simple(`{}`)
	d.Idle()
	for _, path := range []string{"/fronts/news", "/fronts/", "/find", "/find?page=0"} {
		assert.Equal(t, policy, d.Get(path).Header.Get("Content-Security-Policy"), path)
	}
}
