package fronts_test

import (
	"fmt"
	"math"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"post-publication-combiner/test/testbed"
)

func TestACardLosesARemovedPictureAndStaysWhileKafkaTakesNothing(t *testing.T) {
	t.Parallel()
	d := join(testbed.NewOn(t, nil, os.Getenv("TEST_POSTGRES")), testbed.Env{"SITE_URL": "https://www.example.com"})
	d.Saved(testbed.Article(1, 1, `"type":"Image","binaryUrl":"https://images.example/libel.jpg"`))
	picture := fmt.Sprintf(`"mainImage":%q,"dependencies":{"mainImage":[%[1]q]}`, testbed.ID(1))
	d.story(2, 1, "Harbour", picture)
	d.story(3, 1, "Quay", picture)
	d.simple(`{"live":[{"id":"#2"},{"id":"#3","meta":{"imageReplace":true,"imageSrc":"/own.jpg"}}]}`)
	pictures := func() string { return d.Get("/api/fronts/news").Text("collections.0.curated.#.card.image") }
	d.Eventually("the pictures", func() bool { return pictures() == `["https://images.example/libel.jpg","/own.jpg"]` })
	d.Idle()
	pressed := func() string {
		text, _ := os.ReadFile(d.file("pressed/live/news/fapi/pressed.v2.json"))
		return string(text)
	}

	// A replica that hangs has the front's mark, so only what readers are given can change.
	d.Exec(fmt.Sprint(`UPDATE queue SET holder = 1, leased_until = `, math.MaxInt64, ` WHERE kind = 'press:live'`))
	d.Embedded.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.NotEnoughReplicas, Count: -1})
	takedown := "/admin/takedowns/" + string(testbed.ID(1))
	var operator sync.WaitGroup
	defer operator.Wait()
	operator.Go(func() { d.Admin(http.MethodPut, takedown, "") })
	d.Eventually("the takedown", func() bool { return d.Admin(http.MethodGet, "/admin/takedowns", "").Get("takedowns.#").Int() == 1 })
	isCorrect := func() {
		require.Equal(t, `["","/own.jpg"]`, pictures())
		for _, route := range []string{"/fronts/news", "/feeds/fronts/news.atom"} {
			require.Contains(t, string(d.Get(route).Body), "Harbour")
			require.NotContains(t, string(d.Get(route).Body), "libel")
		}
	}
	d.Eventually("the removal to wait for the pressing alone", func() bool {
		isCorrect()
		return d.Exec(`UPDATE queue SET priority = priority WHERE kind = 'press:live' AND priority < 0`) == 1
	})
	isCorrect()
	require.Contains(t, pressed(), "libel")

	d.Exec(`UPDATE queue SET holder = 0 WHERE kind = 'press:live'`)
	d.Eventually("the pressing", func() bool {
		isCorrect()
		return !strings.Contains(pressed(), "libel")
	})
	assert.Contains(t, pressed(), "Harbour")
}

func TestAPressingLeavesOutAStoryWhoseRemovalHasYetToReachTheIndex(t *testing.T) {
	t.Parallel()
	d := start(t)
	d.story(1, 1, "Libel")
	d.story(2, 1, "Harbour")
	d.Idle()
	d.Exec(fmt.Sprint(`INSERT INTO queue (kind, key, holder, leased_until)
		VALUES ('removal', '`, testbed.ID(1), `', 1, `, math.MaxInt64, `)`))
	d.Exec(fmt.Sprint(`UPDATE documents SET takedown = 1, removed_at = version + 2 WHERE uuid = '`, testbed.ID(1), `'`))
	d.simple(`{"live":[{"id":"#1"},{"id":"#2"}]}`)
	d.live("news", "Harbour")
	pressed, err := os.ReadFile(d.file("pressed/live/news/fapi/pressed.v2.json"))
	require.NoError(t, err)
	assert.NotContains(t, string(pressed), "Libel")
}

func TestTheHomePageIsPurgedOutrightOnceItLosesALinkToAFrontOrAnEmbed(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	cdn, d := bed.UseCDN(), join(bed, nil)
	var gone atomic.Bool
	source := d.Serve(func(w http.ResponseWriter, _ *http.Request) {
		if gone.Load() {
			w.WriteHeader(http.StatusGone)
		}
		_, _ = w.Write([]byte(`{"html":"<p>Subscribe</p>"}`))
	})
	lastIsSoft := func() (soft bool) {
		d.Idle()
		for _, purge := range cdn.Purges() {
			if purge.Path == "/api/fronts/home" {
				soft = purge.Soft
			}
		}
		return soft
	}
	d.collection("top", fmt.Sprintf(`{"live":[{"meta":{"snapType":"json.html","snapUri":%q,"headline":"Offer"}}]}`, source))
	d.config(`"home":{"collections":["top"]},"news":{}`, `"top":{}`)
	assert.True(t, lastIsSoft())
	d.config(`"home":{"collections":["top"]},"news":{"isHidden":true}`, `"top":{}`)
	assert.False(t, lastIsSoft())
	d.config(`"home":{"collections":["top"]},"news":{}`, `"top":{}`)
	assert.True(t, lastIsSoft())

	gone.Store(true)
	require.NoError(t, d.Stop()) // A replica keeps each answer for a while.
	d = join(bed, nil)
	d.must(http.StatusAccepted, http.MethodPost, "press", `{"path":"home"}`)
	d.live("home", "")
	assert.False(t, lastIsSoft())
}
