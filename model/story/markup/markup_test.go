package markup_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	"post-publication-combiner/model/story/markup"
)

func TestGovspeak(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		"##Tides##":                                       `<h2 id="tides">Tides</h2>`,
		"^Mind the *gap*^":                                `<div class="callout"><p>Mind the <em>gap</em></p></div>`,
		"%No\r\nswimming%":                                `<div class="callout warning"><p>Noswimming</p></div>`,
		"$!In short$!":                                    `<div class="callout"><p>In short</p></div>`,
		"$A\r\nOffice\r\n1 Quay\r\n$A":                    `<div class="box"><p>Office<br>1 Quay</p></div>`,
		"s1. Look.\ns2. Row.\n\nDone":                     `<div class="steps"><ol><li>Look.</li><li>Row.</li></ol></div><p>Done</p>`,
		`[a](/b){:rel="external"}`:                        `<p><a href="/pages/b">a</a></p>`,
		"{button start}[Go](/b){/button}":                 `<p><span class="button"><a href="/pages/b">Go</a></span></p>`,
		"The PA, not PAY\n\n*[PA]: Port <":                `<p>The <abbr title="Port &lt;">PA</abbr>, not PAY</p>`,
		"A | B\n- | -\n1 | 2":                             `<table tabindex="0"><thead><tr><th>A</th><th>B</th></tr></thead><tbody><tr><td>1</td><td>2</td></tr></tbody></table>`,
		"$AUD 5 is 50% of it, says @office":               `<p>$AUD 5 is 50% of it, says @office</p>`,
		"$LegislativeList\n* 1. One\n$EndLegislativeList": `<div class="unmarked"><ul><li>1. One</li></ul></div>`,
	} {
		w := markup.NewWriter(t.Context())
		w.Govspeak(source)
		assert.Equal(t, want, strings.ReplaceAll(string(w.Take()), "\n", ""))
	}
}

func TestPlainTextIsWhatAReaderSees(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]string{
		"<p>un<b>believ</b>able</p><p>R&amp;D</p><script>hidden()</script>": "unbelievable R&D",
		"# Head\r\n\r\n[a link](https://example.com) 1 < 2 > 0":             "Head a link 1 < 2 > 0",
	} {
		w := markup.NewWriter(t.Context())
		w.Body(body)
		assert.Equal(t, want, markup.PlainText(w.Take()))
	}
}

func TestMarkdownThatWouldStallTheParserIsShownAsText(t *testing.T) {
	t.Parallel()
	for _, body := range []string{
		strings.Repeat(">", 50_000), strings.Repeat("- ", 50_000), strings.Repeat("[a](", 50_000), strings.Repeat("*a* b\n\n", 50_000),
		strings.Repeat("|a", 5000) + "\n" + strings.Repeat("|-", 5000) + strings.Repeat("\nx", 1000),
		strings.Repeat("- ", 150) + "a" + strings.Repeat("\n", 40_000), "[a]: /" + strings.Repeat("x", 500_000) + strings.Repeat("\n\n[a]", 5000),
	} {
		w := markup.NewWriter(t.Context())
		w.Body(body + "<end>")
		require.Len(t, w.Problems(), 1, body[:20])
		assert.True(t, strings.HasSuffix(string(w.Take()), "&lt;end&gt;</p>"))
	}
	w := markup.NewWriter(t.Context())
	w.Body(strings.Repeat("A long report, with *stress* and [a link](/there). "+strings.Repeat("Plain words. ", 30)+"\n\n", 5000))
	assert.Empty(t, w.Problems())
}

var fragments = strings.Split(`<p>|</p>|<div>|</div>|</article>|</main>|<table>|</table>|<tr>|<td>|</td>|<li>|<ul>|<dd>|<b>|</b>|<h2>|</h2>|<a href="https://a.example">|</a>|`+
	`<a href=" java&#9;script:x">|<a href='JAVASCRIPT&colon;x' id=a>|<img src=x onerror=x>|<img src="data:text/html,x">|<video poster=javascript:x>|<script>|</script>|<script/>|`+
	`<style>|<svg>|</svg>|<math>|<x:script>|<textarea>|<title>|<noscript>|<xmp>|<plaintext>|<iframe src=//a.example srcdoc=x>|<form action=x>|<base href=x>|<p style=x title='">'>|`+
	`<!--|-->|<![CDATA[|<|>|</|"|&|&lt;|script>|<!--links-here |words |`+"\x00|\n\n|$CTA\n|*[words]: \"><i onclick=x>\n", "|")

// requireSafe judges by the tree that a browser would build of a page with the body in it.
func requireSafe(t *testing.T, source string) {
	for _, write := range []func(*markup.Writer, string){(*markup.Writer).HTML, (*markup.Writer).Govspeak} {
		w := markup.NewWriter(t.Context())
		write(w, source)
		written := string(w.Take())
		tree, err := html.Parse(strings.NewReader(`<main><div>` + written + `</div><footer></footer></main>`))
		require.NoError(t, err)
		footers := 0
		for node := range tree.Descendants() {
			require.NotEqual(t, html.CommentNode, node.Type, written)
			if node.Type != html.ElementNode {
				continue
			}
			require.NotContains(t, strings.Fields("script style svg math iframe form base object textarea title xmp plaintext"), node.Data, written)
			for _, attribute := range node.Attr {
				require.NotRegexp(t, `^(on|style|srcdoc)`, attribute.Key, written)
				require.NotRegexp(t, `(?i)^(href|src|poster)=\s*(javascript|data):`, attribute.Key+"="+attribute.Val, written)
			}
			if node.Data == "footer" && node.Parent.Data == "main" {
				footers++
			}
		}
		require.Equal(t, 1, footers, "the body spills into the page: %q gave %q", source, written)
	}
}

func TestNoBodyGetsPastTheSanitiser(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		var source strings.Builder
		for range random.IntN(12) {
			source.WriteString(fragments[random.IntN(len(fragments))])
		}
		requireSafe(t, source.String())
	}
}

func FuzzSanitiser(f *testing.F) {
	for _, fragment := range fragments {
		f.Add(fragment)
	}
	f.Fuzz(requireSafe)
}
