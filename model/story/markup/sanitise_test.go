package markup_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/microcosm-cc/bluemonday"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	"post-publication-combiner/model/story/markup"
)

func TestHTMLKeepsWhatABrowserWouldShow(t *testing.T) {
	t.Parallel()
	for _, c := range [][2]string{
		{`<p><![CDATA[1 < 2 & 3 > 2]]></p>`, `<p>1 &lt; 2 &amp; 3 &gt; 2</p>`},
		{`<![CDATA[<p>Calm<script>x</script></p>]]>`, `<p>Calm</p>`},
		{`<p hidden>a<p>b<i style="color:red; DISPLAY: none">c</i><input hidden>d<b hidden=until-found>e`, `<p>bd<b>e</b></p>`},
		{`<ul><li hidden>a<li>b<template><li>c</template></ul>`, `<ul><li>b</li></ul>`},
		{`<li><div>a<li>b</li>c`, `<ul><li><div>a</div></li><li>b</li></ul>c`},
		{`<dl><div><dt>a<dd>b</div></dl>`, `<dl><div><dt>a</dt><dd>b</dd></div></dl>`},
		{`<table>a<td>b`, `<table tabindex="0"><tr><td>a</td><td>b</td></tr></table>`},
		{`<h2>a</h3>b`, `<h2>a</h2>b`},
		{`<p>A <script> tag.</p><p>1 <b`, `<p>A &lt;script&gt; tag.</p><p>1 &lt;b</p>`},
		{`<a name=top></a><a href=#a>a<a href=#b>b`, `<a id="top"></a><a href="#a">a</a><a href="#b">b</a>`},
		{`<img srcset="/w_1,h_1.png 1x,javascript:x 2x, /b.png 900w" sizes=50vw>`,
			`<img src="/w_1,h_1.png" srcset="/w_1,h_1.png 1x, /b.png 900w" alt="" sizes="50vw">`},
		{`<picture><source srcset=/a.webp media=print><img data-src=/a.png alt=A></picture>`,
			`<picture><source srcset="/a.webp" media="print"><img src="/a.png" alt="A"></picture>`},
		{`<iframe src=//a.example title=Map><p>b`, `<span class="embed"><a href="//a.example">Map</a></span><p>b</p>`},
	} {
		html, problems := written(t, (*markup.Writer).HTML, c[0])
		assert.Equal(t, c[1], html)
		assert.Empty(t, problems, c[0])
	}
}

func TestWhatHTMLLosesIsReported(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		`<div hidden>a<p>b</p>`: "<div> is never closed", `a<!-- b<p>c</p>`: "comment is never closed",
		`<img src="data:image/png,x">`: "<img> is not shown", `<select><option>a</select>`: "<select> cannot be shown",
	} {
		_, problems := written(t, (*markup.Writer).HTML, source)
		assert.Contains(t, strings.Join(problems, "; "), want)
	}
}

// harmless are the fragments that hide nothing. WORD stands for a word that is in no other fragment.
var harmless = strings.Fields(`<p> </p> <div> </div> </article> </main> <table> </table> <tr> </tr> <td> </td> <th> <tbody> <caption>
	<colgroup> <col> <li> </li> <ul> </ul> <ol> <dl> <dd> </dd> <dt> <b> </b> <span> <h2> </h2> <h3> <ruby> <rt> <video> <hr> <br> </br>
	<blockquote> <pre> <form> <x-box> </x-box> <button> </a> <a/href="https://a.example"> <img/src=/a> WORD WORD WORD WORD WORD WORD`)

var hostile = append([]string{
	`<a href=" java&#9;script:x">`, `<a href='JAVASCRIPT&colon;x' id=a>`, `<img src=x onerror=x>`, `<img src="data:text/html,x">`,
	`<img srcset="/a 1x, javascript:x 2x">`, `<video poster=javascript:x>`, `<iframe src=//a.example srcdoc=x>`, `<form action=x>`,
	`<base href=x>`, `<p style=x title='">'>`, `<p hidden>`, `<td hidden>`, `<span hidden>`, `<!--links-here `, `<p markdown="1">`,
	"\x00", "\n\n", "\n", "$CTA\n", "\n^", "\n|a|b\n", "\n# a {#b}", "\n{:#a}\n", "*[WORD]: \"><i onclick=x>\n",
}, strings.Fields(`<script> </script> <script/> <style> <svg> </svg> <math> <x:script> <textarea> </textarea> <title> <noscript> <xmp>
	<plaintext> <template> </template> <!-- --> <![CDATA[ ]]> < > </ " & &lt; script> {::comment} {:/}`)...)

// secondOpinion is a policy, written apart from the sanitiser's, that allows nothing which can run a script or load a page.
var secondOpinion = func() *bluemonday.Policy {
	elements := strings.Fields(`a abbr acronym address article aside audio b bdi bdo blockquote br caption cite code col colgroup dd del
		details dfn div dl dt em figcaption figure h1 h2 h3 h4 h5 h6 hgroup hr i img ins kbd li mark meter ol p picture pre progress q rp rt
		ruby s samp section small source span strike strong sub summary sup table tbody td tfoot th thead time tr track tt u ul var ` +
		`video wbr`)
	policy := bluemonday.NewPolicy()
	policy.AllowNoAttrs().OnElements(elements...)
	policy.AllowAttrs(strings.Fields(`abbr align alt class colspan controls datetime dir headers height id kind label lang max media min
		open preload reversed rowspan scope sizes span srclang start tabindex title type value width`)...).Globally()
	// bluemonday's own check of URLs also refuses harmless ones that Go cannot parse, such as "%zz".
	safe := regexp.MustCompile(`^(?i:https?:|mailto:|tel:|[^:]*$|[^:]*[/?#])`)
	policy.AllowAttrs("href", "src", "srcset", "poster").Matching(safe).Globally()
	return policy
}()

// tagsOf lists the tags of some HTML, with their attributes.
func tagsOf(source string) (tags []string) {
	tokens := html.NewTokenizer(strings.NewReader(source))
	for tokens.Next() != html.ErrorToken {
		if token := tokens.Token(); token.Type != html.TextToken {
			tags = append(tags, token.String())
		}
	}
	return tags
}

// shapeOf lists where elements start and end, but for those that a parser supplies in a table.
func shapeOf(tags []string) (shape []string) {
	for _, tag := range tags {
		name := strings.FieldsFunc(tag, func(r rune) bool { return strings.ContainsRune("<> ", r) })[0]
		if name != "/" && !slices.Contains([]string{"tbody", "colgroup"}, strings.Trim(name, "/")) {
			shape = append(shape, strings.TrimSuffix(name, "/"))
		}
	}
	return shape
}

// requireSafe holds an output against bluemonday, and against the tree that a browser builds of a page with the output in it.
func requireSafe(t *testing.T, source, output string) {
	require.Equal(t, tagsOf(output), tagsOf(secondOpinion.Sanitize(output)), "bluemonday removes something: %q gave %q", source, output)

	wrapped := `<dl><dd><ul><li><div>` + output + `</div></li></ul></dd></dl>`
	page := `<html><head></head><body><main>` + wrapped + `<footer></footer></main></body></html>`
	tree, err := html.Parse(strings.NewReader(page))
	require.NoError(t, err)
	var parsed strings.Builder
	require.NoError(t, html.Render(&parsed, tree))
	require.Equal(t, shapeOf(tagsOf(page)), shapeOf(tagsOf(parsed.String())), "a browser builds another tree: %q gave %q", source, output)
}

func requireSafeInEachDialect(t *testing.T, source string) {
	for _, write := range []func(*markup.Writer, string){(*markup.Writer).HTML, (*markup.Writer).Body, (*markup.Writer).Govspeak} {
		w := markup.NewWriter(t.Context())
		write(w, source)
		requireSafe(t, source, string(w.Take()))
	}
}

// randomBody returns its words too, in their order.
func randomBody(random *rand.Rand, fragments []string) (body string, words []string) {
	for range random.IntN(16) {
		fragment := fragments[random.IntN(len(fragments))]
		if fragment == "WORD" {
			words = append(words, fmt.Sprint("w", len(words)))
			fragment = " " + words[len(words)-1] + " "
		}
		body += fragment
	}
	return body, words
}

func TestNoBodyGetsPastTheSanitiser(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	for range 3000 {
		body, _ := randomBody(random, slices.Concat(harmless, hostile))
		requireSafeInEachDialect(t, body)
	}
}

func TestTheSanitiserKeepsEveryWordThatBluemondayKeeps(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(5, 6))
	for range 3000 {
		body, words := randomBody(random, harmless)
		w := markup.NewWriter(t.Context())
		w.HTML(body)
		output := w.Take()
		requireSafe(t, body, string(output))
		require.Equal(t, strings.Join(words, " "), markup.Line(bluemonday.StrictPolicy().Sanitize(body)), body)
		require.Equal(t, strings.Join(words, " "), markup.PlainText(output), body)
	}
}

func FuzzSanitiser(f *testing.F) {
	random := rand.New(rand.NewPCG(7, 8))
	for range 100 {
		body, _ := randomBody(random, slices.Concat(harmless, hostile))
		f.Add(body)
	}
	f.Fuzz(requireSafeInEachDialect)
}
