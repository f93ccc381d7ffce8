package pages_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
	"post-publication-combiner/test/testbed"
)

// everyField has one JSON string in every field that an editor can type.
func everyField(text string) *model.Combination {
	fill := strings.NewReplacer("TEXT", text[1:len(text)-1], "DESK", string(testbed.ID(2))).Replace
	m := message(1, 1, at("/all"),
		fill(
			`"title":"TEXT","standfirst":"TEXT","byline":"TEXT","sectionId":"TEXT","locale":"TEXT","type":"Contact","phone":"TEXT",`+
				`"email":"TEXT",
		"image":{"url":"/TEXT","alt":"TEXT"},"body":"TEXT\n\n[Contact:DESK] [embed:link:DESK]\n\n| a | b |\n|-|-|\n| TEXT | TEXT |",
		"parts":[{"slug":"one","title":"TEXT","body":"<p>TEXT</p><pre>TEXT</pre>"},{"slug":"TEXT","title":"TEXT"}],
		"recipes":[{"id":"r","title":"TEXT","description":"TEXT","byline":["TEXT"],"featuredImage":{"url":"/TEXT"},`+
				`"serves":[{"text":"TEXT"}],
			"ingredients":[{"recipeSection":"TEXT","ingredientsList":[{"text":"TEXT"}]}],"instructions":[{"description":"TEXT"}]}]`))
	m.Recipes, _ = m.Content.Recipes(m.UUID)
	m.Internal, _ = model.ParseDocument([]byte(fill(`{"annotations":[{"prefLabel":"TEXT"}]}`)))
	m.Dependencies = fmt.Appendf(nil, `{"parent":[%s],"organisations":[%[1]s],"related":[%[1]s]}`,
		resolved(2, fill(`"title":"TEXT","standfirst":"TEXT","basePath":"/TEXT","phone":"TEXT","email":"TEXT"`)))
	return m
}

func TestPagesFitAPhoneAndADesktop(t *testing.T) {
	t.Parallel()
	browser, s := testbed.Browser(t), start(t, nil)
	s.send(everyField(`"` + strings.Repeat("Unbroken", 25) + ` and then some words"`))
	for _, width := range []int{360, 1280} {
		for _, path := range []string{"/pages/all", "/pages/all/one", "/pages/nothing"} {
			require.NoError(t, chromedp.Do(browser, chromedp.EmulateViewport(int64(width), 800), chromedp.Navigate(s.URL+path)))
			seen, err := chromedp.Run(browser, chromedp.Evaluate[struct{ Scroll, Column, Headings, Size float64 }](`({
				Scroll: document.documentElement.scrollWidth, Column: document.querySelector('.column').offsetWidth,
				Headings: document.querySelectorAll('main h1').length, Size: parseFloat(getComputedStyle(document.body).fontSize)})`))
			require.NoError(t, err)
			assert.LessOrEqual(t, seen.Scroll, float64(width), "%s scrolls sideways at %d", path, width)
			assert.InDelta(t, min(width-32, 672), seen.Column, 16, "the measure of %s at %d", path, width)
			assert.InDelta(t, 1, seen.Headings, 0)
			assert.GreaterOrEqual(t, seen.Size, 16.0)
		}
	}
}

func TestAListRunsTheWayOfItsBody(t *testing.T) {
	t.Parallel()
	browser, s := testbed.Browser(t), start(t, nil)
	s.send(message(1, 1, at("/rtl"), `"body":"- ميناء"`), message(2, 1, at("/ltr"), `"body":"- Harbour"`))
	for _, want := range []string{"rtl", "ltr"} {
		require.NoError(t, chromedp.Do(browser, chromedp.Navigate(s.URL+"/pages/"+want)))
		direction,
			err := chromedp.Run(browser, chromedp.Evaluate[string](`getComputedStyle(document.querySelector('.prose ul')).direction`))
		require.NoError(t, err)
		assert.Equal(t, want, direction)
	}
}

func TestMarkupInAnyFieldStaysInertEvenWithoutThePolicy(t *testing.T) {
	t.Parallel()
	browser, s := testbed.Browser(t), start(t, nil)
	const markup = `"'></title></script></style><script>window.ran=1</script><img src=x onerror="window.ran=1">` +
		`<svg onload="window.ran=1"><a href="javascript:window.ran=1">go</a><iframe srcdoc="x"></iframe><form>`
	s.send(everyField(fmt.Sprintf("%q", markup)))
	require.Contains(t, s.Get("/pages/all").Header.Get("Content-Security-Policy"), "default-src 'none'")
	unguarded := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(s.Get(r.URL.Path).Body)
	}))
	t.Cleanup(unguarded.Close)
	type findings struct {
		Ran             bool
		Active          []string
		Heading, Recipe string
	}
	for _, path := range []string{"/pages/all", "/pages/all/one"} {
		require.NoError(t, chromedp.Do(browser, chromedp.Navigate(unguarded.URL+path)))
		seen, err := chromedp.Run(browser, chromedp.Evaluate[findings](`({
			Ran: 'ran' in window, Heading: document.querySelector('h1').textContent,
			Recipe: JSON.parse(document.querySelector('script[type="application/ld+json"]').text).name,
			Active: [...document.querySelectorAll('*')].filter(e => e.matches('script:not([type]), svg, iframe, form, body style') ||
				e.protocol == 'javascript:' || e.getAttributeNames().some(name => name.startsWith('on'))).map(e => e.outerHTML)})`))
		require.NoError(t, err)
		assert.False(t, seen.Ran, path)
		assert.Empty(t, seen.Active, path)
		assert.Equal(t, []string{markup, markup}, []string{seen.Heading, seen.Recipe}, path)
	}
}
