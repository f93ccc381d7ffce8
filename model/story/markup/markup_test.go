package markup_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/model/story/markup"
)

// written gives what one of a Writer's methods makes of a source, on one line, and what it reports.
func written(t testing.TB, write func(*markup.Writer, string), source string) (html string, problems []string) {
	w := markup.NewWriter(t.Context())
	write(w, source)
	return strings.ReplaceAll(string(w.Take()), "\n", ""), w.Problems()
}

func TestMarkdownLosesNothingToItsHTML(t *testing.T) {
	t.Parallel()
	for _, c := range [][2]string{
		{"A <script> tag.\n\nThe *rest*.", `<p>A &lt;script&gt; tag.</p><p>The <em>rest</em>.</p>`},
		{"Open <style>.\n\nThen </style>.", `<p>Open &lt;style&gt;.</p><p>Then &lt;/style&gt;.</p>`},
		{"A\n\n<textarea> is wide.\n\n*B*", `<p>A</p><p>&lt;textarea&gt; is wide.</p><p><em>B</em></p>`},
		{"A\n\n<!-- starts one.\n\n*B*", `<p>A</p><p>&lt;!-- starts one.</p><p><em>B</em></p>`},
		{"A List<String> in a <table>, <b>bold</b>", `<p>A List&lt;String&gt; in a &lt;table&gt;, <b>bold</b></p>`},
		{"A\n\n<script>\nrun()\n\n</script>\n\nB", `<p>A</p><p>B</p>`},
		{"<img src=/a.png>\n**Dawn**\n\n## Tides", `<p><img src="/a.png" alt=""><strong>Dawn</strong></p><h2>Tides</h2>`},
		{"<figure>\nA\n</figure>\n## Tides", `<figure>A</figure><h2>Tides</h2>`},
		{"<!-- Checked -->\n*Calm*", `<p><em>Calm</em></p>`},
		{"<b>Note:</b> it is *calm*", `<p><b>Note:</b> it is <em>calm</em></p>`},
		{"<p>\n2 * 3 * 4\n\n# 5</p>", `<p>2 * 3 * 4# 5</p>`},
	} {
		html, problems := written(t, (*markup.Writer).Body, c[0])
		assert.Equal(t, c[1], html)
		assert.Empty(t, problems, c[0])
	}
	html, problems := written(t, (*markup.Writer).Body, "Between <script> and </script> it runs.")
	assert.Equal(t, "<p>Between  it runs.</p>", html)
	assert.Len(t, problems, 1)
}

func TestOnlyWholeEntitiesAreDecodedInPlainText(t *testing.T) {
	t.Parallel()
	const want = "R&D – Éire’s ?a=1&copy=2 &notes; &lt;"
	assert.Equal(t, want, markup.Unescape("R&amp;D &ndash; &Eacute;ire&#x2019;s ?a=1&copy=2 &notes; &amp;lt;"))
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
		strings.Repeat("- ", 150) + "a" + strings.Repeat("\n", 40_000),
		"[a]: /" + strings.Repeat("x", 500_000) + strings.Repeat("\n\n[a]", 5000),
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
