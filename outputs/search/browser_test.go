package search_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/test/testbed"
)

func TestAPersonCanSearchOnAPhone(t *testing.T) {
	t.Parallel()
	browser := testbed.Browser(t)
	bed, replica := start(t)
	publish(bed, replica, append(slices.Repeat([]string{`"title":"Ferry ` + strings.Repeat("Unbroken", 12) + `"`}, 12),
		`"title":"Other"`)...)
	require.NoError(t, chromedp.Do(browser, chromedp.EmulateViewport(360, 800), chromedp.Navigate(replica.URL+"/find")))
	for _, step := range []struct{ do, want string }{
		{`document.querySelector('[name=q]').value = 'ferries'; document.querySelector('button').click()`, "12 results: 10"},
		{`document.querySelector('[rel=next]').click()`, "12 results: 2"},
	} {
		// The click comes after the answer, which a navigation would otherwise cut off.
		_, err := chromedp.Run(browser, chromedp.Evaluate[int](`setTimeout(() => {`+step.do+`})`))
		require.NoError(t, err)
		bed.Eventually(step.want, func() bool {
			seen, _ := chromedp.Run(browser, chromedp.Evaluate[string](`document.readyState != 'complete' ? '' :
				document.querySelector('[role=status]').textContent + ': ' + document.querySelectorAll('main li').length`))
			return seen == step.want
		})
		width, err := chromedp.Run(browser, chromedp.Evaluate[int](`document.documentElement.scrollWidth`))
		require.NoError(t, err)
		assert.LessOrEqual(t, width, 360, "it scrolls sideways")
	}
}

func TestMarkupInEveryFieldStaysInertEvenWithoutThePolicy(t *testing.T) {
	t.Parallel()
	const markup = `"'></title><script>window.ran=1</script><img src=x onerror="window.ran=1">`
	browser := testbed.Browser(t)
	bed, replica := start(t)
	bed.Inject(bed.CombinedTopic,
		message(t, 1, 1,
			fmt.Sprintf(
				`"title":%q,"standfirst":%[1]q,"byline":%[1]q,"type":%[1]q,"basePath":%[1]q,"sectionId":%[1]q,"tags":[%[1]q],`+
					`"webUrl":"javascript:window.ran=1"`, markup)))
	replica.Idle()
	unguarded := bed.Serve(func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write(replica.Get(r.URL.RequestURI()).Body) })
	all := "/find?" + url.Values{"q": {markup}, "tag": {markup}, "section": {markup}, "type": {markup}, "lang": {"en|" + markup},
		"organisation": {"-" + markup}}.Encode()
	for path, want := range map[string]struct{ status, copies int }{all: {http.StatusOK, 9},
		all + "&order-by=" + url.QueryEscape(markup): {http.StatusBadRequest, 6}} {
		answer := replica.Get(path)
		require.Equal(t, want.status, answer.Status)
		require.Contains(t, answer.Header.Get("Content-Security-Policy"), "default-src 'none'")
		require.NoError(t, chromedp.Do(browser, chromedp.Navigate(unguarded+path)))
		seen, err := chromedp.Run(browser, chromedp.Evaluate[[][]string](`[
			[...document.querySelectorAll('*')].filter(e => e.matches('script, img') || e.protocol == 'javascript:' || `+
			`e.getAttributeNames().some(n => n.startsWith('on'))).map(e => e.outerHTML),
			[...document.querySelectorAll('input:not([type=date]), h2, li p:not(.meta), li span')].map(e => e.value?.replace(/^(en\||`+
			`-)/, '') ?? e.textContent)]`))
		require.NoError(t, err)
		assert.Equal(t, [][]string{{}, slices.Repeat([]string{markup}, want.copies)}, seen)
	}
}
