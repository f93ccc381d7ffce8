package pages_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/urfave/cli/v3"

	"post-publication-combiner/model"
	"post-publication-combiner/outputs/pages"
	"post-publication-combiner/test/testbed"
)

// render runs the command, and returns all that it prints.
func render(t testing.TB, input string, flags ...string) (string, error) {
	var out strings.Builder
	root := &cli.Command{Commands: []*cli.Command{pages.RenderCommand()}, Reader: strings.NewReader(input), Writer: &out, ErrWriter: &out}
	err := root.Run(t.Context(), append(append([]string{"combiner", "render"}, flags...), "-"))
	return out.String(), err
}

func encoded(m *model.Combination) string {
	m.Recipes, m.RecipeErrors = m.Content.Recipes(m.UUID)
	return string(m.Append(nil, nil))
}

func fragment(t testing.TB, m *model.Combination, flags ...string) string {
	out, err := render(t, encoded(m), append(flags, "--json")...)
	require.NoError(t, err)
	return gjson.Get(out, "html").Str
}

func resolved(n int, content string, parents ...string) string {
	return fmt.Sprintf(`{"uuid":%q,"status":"ok","content":{%s},"dependencies":{"parent":[%s]}}`, testbed.ID(n), content,
		strings.Join(parents, ","))
}

func TestBodiesAreSanitisedAndEmbedsFilledIn(t *testing.T) {
	t.Parallel()
	presenters := "--presentersDir=" + folder(t, "default.html", "({{.Body}})")
	ids := strings.NewReplacer("DESK", string(testbed.ID(2)), "LOUD", strings.ToUpper(string(testbed.ID(2))), "HELD", string(testbed.ID(3)),
		"NONE", string(testbed.ID(4)))
	for _, test := range []struct{ body, want string }{
		{"Some **bold** <i onclick=x>text</i>", `<p>Some <strong>bold</strong> <i>text</i></p>`},
		{"\r\n <body><p>**plain**</p><script>x</script>", `<p>**plain**</p>`},
		{"<https://example.com> is *no* tag", `<p><a href="https://example.com">https://example.com</a> is <em>no</em> tag</p>`},
		{"[x](javascript:alert(1))", `<p>x</p>`},
		{"</div></article><table><tr><td><b>open", `<table tabindex="0"><tr><td><b>open</b></td></tr></table>`},
		{"See [embed:link:DESK]", `<p>See <a href="/pages/a%20desk">R&amp;D &lt;desk&gt;</a></p>`},
		{"<p>[Contact:HELD][embed:link:NONE]!</p>", `<p>!</p>`},
		{`<a href="#x" title="[Contact:DESK]">[embed:link:DESK]</a>`, `<a href="#x" title="[Contact:DESK]">R&amp;D &lt;desk&gt;</a>`},
		{"<p>[embed:link:&nbsp;DESK\r\n]", `<p><a href="/pages/a%20desk">R&amp;D &lt;desk&gt;</a></p>`},
		{
			"[contact: LOUD]",
			`<p><span class="contact"><strong>R&amp;D &lt;desk&gt;</strong> <a href="tel:+441">+44 1</a> ` +
				`<a href="mailto:desk@example.com">desk@example.com</a></span></p>`,
		},
	} {
		m := message(1, 1, fmt.Sprintf(`"body":%q`, ids.Replace(test.body)))
		m.Dependencies = fmt.Appendf(nil, `{"a":[%s,{"uuid":%q,"status":"withheld"}],"b":[%s]}`,
			resolved(2, `"title":"R&D <desk>","phone":"+44 1"`), testbed.ID(3),
			resolved(2, `"base_path":"/a desk","email":"desk@example.com"`))
		assert.Equal(t, "("+ids.Replace(test.want)+")", fragment(t, m, presenters), test.body)
	}
}

func TestALinkFromTheRootLeadsToThatBasePath(t *testing.T) {
	t.Parallel()
	for address, prefix := range map[string]string{
		"/theory-test?a=1&amp;b=2#fees": "/pages", "/": "/pages", "/finding": "/pages", "/tax.cy": "/pages",
		"/pages/a": "", "/fronts/uk": "", "/find?q=a": "", "/media/Form.PDF": "", "//example.com/a": "", "https://example.com/a": "",
		"next": "",
	} {
		assert.Contains(t, fragment(t, message(1, 1, `"body":"<a href='`+address+`'>go</a>"`)), `<a href="`+prefix+address+`">go</a>`)
	}
}

func TestAPageShowsTheDayAndTheYieldAsTheyWereWritten(t *testing.T) {
	t.Parallel()
	html := fragment(t, message(1, 1,
		`"publishedDate":"2013-05-23T00:00:00+01:00","recipes":[{"id":"r","serves":[{"amount":{"min":12},"text":"Makes 12 buns"}]}]`))
	assert.Contains(t, html, `<time datetime="2013-05-22T23:00:00.000Z">23 May 2013</time>`)
	assert.Contains(t, html, `Makes</dt><dd>12 buns</dd>`)
}

func TestBreadcrumbsStartAtTheRootAndEndOnACycle(t *testing.T) {
	t.Parallel()
	m := message(1, 1)
	m.Dependencies = fmt.Appendf(nil, `{"parent":[%s]}`,
		resolved(2, `"title":"Near","basePath":"/near"`, resolved(3, `"title":"Root","basePath":"/"`, resolved(1, `"title":"Itself"`))))
	assert.Contains(t, fragment(t, m), `<ol><li><a href="/pages/">Root</a></li><li><a href="/pages/near">Near</a></li></ol>`)
}

func TestARecipeHasItsStructuredData(t *testing.T) {
	t.Parallel()
	html := fragment(t,
		message(1, 1, `"recipes":[{"id":"soup","title":"Soup </script>","contributors":[{"type":"freetext","text":"Food desk"}],
		"ingredients":[{"ingredientsList":[{"text":"1 leek"},{"name":"stock","unit":"l","amount":{"min":1,"max":1.5}}]}],`+
			`"instructions":[{"description":"Simmer."}],
		"timings":[{"qualifier":"cook-time","durationInMins":{"min":20,"max":25}}],"serves":[{"amount":{"min":4,"max":4}}]}]`))
	assert.Contains(t, html, "20–25 min")
	assert.JSONEq(t,
		`{"@context":"https://schema.org","@type":"Recipe","name":"Soup </script>","author":[{"@type":"Person","name":"Food desk"}],
		"datePublished":"`+testbed.Stamp(1)+`","cookTime":"PT25M","recipeYield":"4","recipeIngredient":["1 leek","1–1.5 l stock"],
		"recipeInstructions":[{"@type":"HowToStep","text":"Simmer."}]}`,
		regexp.MustCompile(`ld\+json">(.*?)</script>`).FindStringSubmatch(html)[1])
}

func TestAPartWithNoPathOfItsOwnIsLeftOutAndNamed(t *testing.T) {
	t.Parallel()
	input := encoded(message(1, 1, at("/g"),
		`"parts":[{"slug":"a","title":"A","body":"first"},{"slug":"a/"},{"slug":"../up"},{},{"slug":"b","body":"second"}]`))
	out, err := render(t, input, "--part", "b")
	require.NoError(t, err)
	assert.Regexp(t, `parts\.1 is left out.*parts\.2 is left out.*parts\.3 is left out`, out)
	assert.Contains(t, out, "<p>second</p>")
	assert.NotContains(t, out, "<p>first</p>")
	_, err = render(t, input, "--part", "c")
	assert.ErrorContains(t, err, `its parts are ["a" "b" "print"]`)
}

func TestAPresenterCanReachAllOfTheContentAndReplaceABlock(t *testing.T) {
	t.Parallel()
	presenters := "--presentersDir=" + folder(t, "_mine.html", `{{define "header"}}<h1>Mine</h1>{{end}}`, "notes.txt", "{{",
		"video.html",
		`<!doctype html>{{.Content.length}} {{.Content.no.such}}{{.Markup .Content.notes}} {{range .Group "crew"}}{{.Content.role}}{{end}}`)
	assert.Contains(t, fragment(t, message(1, 1), presenters), "<h1>Mine</h1>")

	video := message(1, 1, `"type":"Video","length":12345678901234567890,"notes":"*new*"`)
	video.Dependencies = fmt.Appendf(nil, `{"crew":[%s]}`, resolved(2, `"role":"<camera>"`))
	out, err := render(t, encoded(video), presenters)
	require.NoError(t, err)
	assert.Equal(t, "<!doctype html>12345678901234567890 <p><em>new</em></p> &lt;camera&gt;", out)
}

func TestATemplatesFaultIsFoundBeforeItIsUsed(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"\n{{end}}", "\n{{shout .Title}}", "\n{{.Headline}}", "\n{{range .Topics}}{{.Label}}{{end}}",
		"\n{{template \"absent\" .}}", "\n<a href=\"{{if .Title}}\"{{end}}>"} {
		_, err := render(t, encoded(message(1, 1)), "--presentersDir", folder(t, "video.html", text))
		assert.ErrorContains(t, err, "video.html:2", text)
	}
}

func TestWhatCannotBeRenderedSaysWhy(t *testing.T) {
	t.Parallel()
	multiplied := message(1, 1, fmt.Sprintf(`"body":"<p>%s"`, strings.Repeat("[Contact:"+string(testbed.ID(2))+"]", 5000)))
	multiplied.Dependencies = fmt.Appendf(nil, `{"a":[%s]}`, resolved(2, `"title":"`+strings.Repeat("x", 100_000)+`"`))
	for cause, input := range map[string]string{
		"nor a combined message": "[]",
		"has no content":         `{"uuid":"` + string(testbed.ID(1)) + `","content":null}`,
		"since it has expired":   `{"response":{"content":{"id":"a","webTitle":"A","isExpired":true}}}`,
		"/a answers 404":         `{"base_path":"/a","schema_name":"vanish"}`,
		"is a delete":            string(deletion(1, 1).Append(nil, nil)),
		"longer than 1024 bytes": encoded(message(1, 1, at(strings.Repeat("a", 1100)))),
		"more than 200 parts":    encoded(message(1, 1, `"parts":[`+strings.Repeat("{},", 200)+"{}]")),
		"larger than 8 MiB":      encoded(multiplied),
	} {
		_, err := render(t, input)
		assert.ErrorContains(t, err, cause)
	}
}
