package fronts_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/outputs/fronts"
	"post-publication-combiner/test/testbed"
)

// everyContainer presses the front "home", with a full container of each type.
func everyContainer(d desk) {
	pictures := d.Serve(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "image/svg+xml")
		fmt.Fprintf(w,
			`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 50 30"><path d="M0 0h50v30H0z" fill="hsl(%s 30%% 70%%)"/>`+
				`<path d="M0 30l15-16 10 9 9-6 16 13z" opacity=".4"/></svg>`, r.URL.Path[1:])
	})
	headlines := []string{
		"Harbour ferries return after a winter of repairs", "Library opens late",
		"Orchard growers count the cost of a frost that came three weeks after the blossom",
		"Night trains to run all summer", "The bridge that took nineteen years to paint",
	}
	var trails, ids, configs []string
	for n := 1; n <= 16; n++ {
		d.story(n, 1, headlines[n%len(headlines)],
			fmt.Sprintf(
				`"standfirst":"Those who use it every day say that the change was overdue.","byline":"News desk","image":{"url":"%s/%d"}`,
				pictures, n*47))
		meta := map[int]string{
			1: `"group":"2","customKicker":"Transport","showKickerCustom":true,"supporting":[{"id":"#15"},{"id":"#16"}]`, 2: `"group":"1"`,
			4: `"imageHide":true,"isBoosted":true`,
			6: `"customKicker":"Comment","showKickerCustom":true`, 16: `"headline":"` + strings.Repeat("Unbroken", 12) + `"`,
		}[n]
		trails = append(trails, fmt.Sprintf(`{"id":"#%d","meta":{%s}}`, n, meta))
	}
	for i, kind := range fronts.ContainerTypes() {
		d.collection(fmt.Sprint(i), `{"live":[`+strings.Join(trails, ",")+
			`],"treats":[{"id":"snap/1","meta":{"snapType":"link","href":"puzzles","headline":"Crossword"}}]}`)
		ids, configs = append(ids, fmt.Sprintf(`"%d"`, i)),
			append(configs, fmt.Sprintf(`"%d":{"type":%q,"displayName":%[2]q,"href":"home"}`, i, kind))
	}
	d.config(`"home":{"collections":[`+strings.Join(ids, ",")+`]}`, strings.Join(configs, ","))
	d.Idle()
}

// With FRONTS_SCREENSHOTS set, this saves both widths in that folder.
func TestEveryContainerFitsAPhoneAndADesktop(t *testing.T) {
	t.Parallel()
	browser, d := testbed.Browser(t), start(t)
	everyContainer(d)
	for _, width := range []int{360, 1280} {
		require.NoError(t, chromedp.Do(browser, chromedp.EmulateViewport(int64(width), 800), chromedp.Navigate(d.URL+"/fronts/")))
		seen, err := chromedp.Run(browser, chromedp.Evaluate[struct {
			Scroll, Containers, Thrasher, Window, Hidden, Shown int
			Shares                                              []float64
		}](`(() => {
			const of = type => document.querySelector('[data-type="' + type + '"]'), first = of('fixed/small/slow-III')
			const visible = () => [...first.querySelectorAll('h3')].filter(e => e.checkVisibility()).length, Hidden = visible()
			first.querySelector('summary').click()
			return {Scroll: document.documentElement.scrollWidth, Containers: document.querySelectorAll('.container').length, Hidden, `+
			`Shown: visible(),
				Thrasher: of('fixed/thrasher').offsetWidth, Window: document.body.offsetWidth, Shares: `+
			`[...first.querySelectorAll('.cell')].map(e => e.offsetWidth / e.parentNode.offsetWidth)}
		})()`))
		require.NoError(t, err)
		assert.LessOrEqual(t, seen.Scroll, width, "it scrolls sideways")
		assert.Len(t, fronts.ContainerTypes(), seen.Containers)
		assert.Equal(t, seen.Window, seen.Thrasher, "a thrasher runs from edge to edge")
		assert.Equal(t, []int{3, 16}, []int{seen.Hidden, seen.Shown}, "stories before and after show more")
		assert.InDeltaSlice(t, map[int][]float64{360: {1, 1, 1}, 1280: {.5, .25, .25}}[width], seen.Shares, .02)
		if folder := os.Getenv("FRONTS_SCREENSHOTS"); folder != "" {
			require.NoError(t, chromedp.Do(browser, chromedp.EmulateViewport(int64(width), 22000), chromedp.Navigate(d.URL+"/fronts/")))
			picture, err := chromedp.Run(browser, chromedp.FullScreenshot(100))
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(filepath.Join(folder, fmt.Sprint(width, ".png")), picture, 0o600))
		}
	}
}

const markup = `"'></title></style><script>window.ran=1</script><img src=x onerror="window.ran=1"><svg onload="window.ran=1">`

func TestMarkupInEveryFieldStaysInertEvenWithoutThePolicy(t *testing.T) {
	t.Parallel()
	browser, d := testbed.Browser(t), start(t)
	fill := strings.NewReplacer("@", fmt.Sprintf("%q", markup), "$", `" JavaScript:window.ran=1"`).Replace
	d.story(1, 1, markup, fill(`"standfirst":@,"byline":@,"basePath":@,"webUrl":$,"image":{"url":"/\"onerror=\"window.ran=1"}`))
	overrides := `"headline":@,"trailText":@,"byline":@,"customKicker":@,"showKickerCustom":true,"imageReplace":true,"group":@`
	trails := fill(`[{"id":"#1"},{"id":"#1","meta":{` + overrides + `,"href":$,"imageSrc":$,"supporting":[{"id":"#1","meta":{` + overrides +
		`}}]}},
		{"id":@,"meta":{` + overrides + `,"snapType":@,"href":"/\"onclick=\"window.ran=1","imageSrc":@}},{"id":"#1"},{"id":"#1"}]`)
	d.collection("a", `{"live":`+trails+`,"treats":`+trails+`}`)
	d.config(fill(`"news":{"collections":["a"],"webTitle":@,"title":@,"description":@},@:{}`),
		fill(`"a":{"displayName":@,"type":@,"href":$}`))
	d.Idle()
	assert.NotContains(t, strings.ToLower(d.Get("/api/fronts/news").Text("collections.0.curated")), "javascript:")
	unguarded := d.Serve(func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write(d.Get(r.URL.Path).Body) })
	for path, selector := range map[string]string{
		"/fronts/news": "h1, h2, h3 a:not(:has(span)), .card:not(:has(.kicker)) .trail, .meta, .kicker",
		"/fronts/":     "main li",
	} {
		require.Contains(t, d.Get(path).Header.Get("Content-Security-Policy"), "default-src 'none'")
		require.NoError(t, chromedp.Do(browser, chromedp.Navigate(unguarded+path)))
		seen, err := chromedp.Run(browser, chromedp.Evaluate[[][]string](`[
			[...document.querySelectorAll('*')].filter(e => e.matches('script:not([type$=json]), svg') || e.protocol == 'javascript:' |`+
			`| e.getAttributeNames().some(n => n.startsWith('on'))).map(e => e.outerHTML),
			[...new Set([...document.querySelectorAll('`+selector+`')].map(e => e.textContent))]]`))
		require.NoError(t, err)
		assert.Equal(t, [][]string{{}, {markup}}, seen, path)
	}
}

func TestAnEmbedIsAsHighAsItsContentAndRunsNoScriptOfItsOwn(t *testing.T) {
	t.Parallel()
	browser, d := testbed.Browser(t), start(t)
	const forged = `parent.postMessage({type: 'set-height', value: 999}, '*')`
	source := d.Serve(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/interactive":
			fmt.Fprint(w, `<!doctype html><script>parent.postMessage(JSON.stringify({type: "set-height", value: 333}), "*")</script>`)
		case "/silent":
			fmt.Fprint(w, "<!doctype html>")
		default:
			fmt.Fprintf(w, `{"html":"<div style='height: %spx'>Hello</div><script>setInterval(() => %s, 1)</script>"}`, r.URL.Path[1:],
				forged)
		}
	})
	d.simple(
		strings.ReplaceAll(`{"live":[{"meta":{"snapType":"json.html","snapUri":"@/60"}},{"meta":{"snapType":"json.html","snapUri":"@/700"}},
		{"meta":{"snapType":"interactive","snapUri":"@/interactive"}},{"meta":{"snapType":"document","snapUri":"@/silent",`+
			`"snapHeight":"120"}}]}`,
			"@", source))
	d.Idle()
	require.NoError(t, chromedp.Do(browser, chromedp.EmulateViewport(1280, 800), chromedp.Navigate(d.URL+"/fronts/news")))
	d.Eventually("the frames to take their heights", func() bool {
		heights, err := chromedp.Run(browser,
			chromedp.Evaluate[string](`[...document.querySelectorAll('iframe')].map(e => e.offsetHeight).join()`))
		require.NoError(t, err)
		require.NotContains(t, heights, "999")
		return heights == "60,700,333,120"
	})
}
