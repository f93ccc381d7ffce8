package markup_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"post-publication-combiner/model/story/markup"
)

func TestGovspeak(t *testing.T) {
	t.Parallel()
	const note, warning, box, end = `<div class="callout">`, `<div class="callout warning">`, `<div class="box">`, `</div>`
	const button = `<p><span class="button"><a href="/pages/b">Go</a></span></p>`
	const table = `<table tabindex="0"><thead><tr><th>A</th><th>B</th></tr></thead><tbody><tr><td>1</td><td>2</td></tr></tbody></table>`
	for _, c := range [][2]string{
		{"^Mind the *gap*^", note + `<p>Mind the <em>gap</em></p>` + end},
		{"^\r\nFog\r\n\r\n- at sea\r\n^\r\nAfter", note + `<p>Fog</p><ul><li>at sea</li></ul>` + end + `<p>After</p>`},
		{"^One\n^Two^", note + `<p>One</p>` + end + note + `<p>Two</p>` + end},
		{"- a\n^\n- b", `<ul><li>a</li></ul><ul><li>b</li></ul>`},
		{"%No\r\nswimming%", warning + `<p>Noswimming</p>` + end},
		{"%Pay now\nIt rises 5%", warning + `<p>Pay now</p>` + end + `<p>It rises 5%</p>`},
		{"@ Act now @\n\n@office replies", note + `<p>Act now</p>` + end + `<p>@office replies</p>`},
		{"$!In short$!", note + `<p>In short</p>` + end},
		{"$CTABook.$CTA", box + `<p>Book.</p>` + end},
		{"$E\n^Fog^\n$E\nAfter", note + note + `<p>Fog</p>` + end + end + `<p>After</p>`},
		{"$A\r\nOffice\r\n1 Quay\r\n$\r\nAfter", box + `<p>Office<br>1 Quay</p>` + end + `<p>After</p>`},
		{"$CTA\n|A|B|\n|-|-|\n|1|2|$CTA\nAfter", box + table + end + `<p>After</p>`},
		{"See {stat-headline}*3* tugs{/stat-headline}", `<p>See</p><div class="big-number"><p><em>3</em> tugs</p>` + end},
		{"So :wales: Pay :wales:", `<p>So</p>` + note + `<p><strong>This section applies to Wales</strong></p><p>Pay</p>` + end},
		{"s1. Look.\ns2. Row.\n\nDone", `<div class="steps"><ol><li>Look.</li><li>Row.</li></ol></div><p>Done</p>`},
		{`[a](/b){:rel="external"}`, `<p><a href="/pages/b">a</a></p>`},
		{"{button start}[Go](/b){/button}", button},
		{"{button start}\r\n\r\n[Go](/b)\r\n{/button}", button},
		{"The PA, not PAY\n\n*[PA]: Port <", `<p>The <abbr title="Port &lt;">PA</abbr>, not PAY</p>`},
		{"A | B\n- | -\n1 | 2", table},
		{"$AUD 5 is 50% of it, says @office", `<p>$AUD 5 is 50% of it, says @office</p>`},
		{"$LegislativeList\n* 1. One\n$EndLegislativeList", `<div class="unmarked"><ul><li>1. One</li></ul></div>`},
		{"$PriorityList:1\n* One", `<ul><li>One</li></ul>`},
		{"{::comment}\r\n^Secret^\r\n\r\nMore\r\n{:/comment}\r\nA{::comment}secret{:/}B{::options a=\"b\" /}", `<p>AB</p>`},
		{"{::nomarkdown}*as is*{:/nomarkdown}", `<p>*as is*</p>`},
		{"<div markdown=\"1\">\r\n**Check** it.\r\n</div>\r\n*Go*", `<div><p><strong>Check</strong> it.</p></div><p><em>Go</em></p>`},
		{"<table>\n\n    <tr><td>1</td></tr>\n</table>", `<table tabindex="0"><tr><td>1</td></tr></table>`},
		{"**Phone:**0300", `<p><strong>Phone:</strong>0300</p>`},
	} {
		html, problems := written(t, (*markup.Writer).Govspeak, c[0])
		assert.Equal(t, c[1], html, c[0])
		assert.Empty(t, problems, c[0])
	}
}

func TestGovspeakHasKramdownsIDs(t *testing.T) {
	t.Parallel()
	ids := regexp.MustCompile(` id="([^"]*)"`)
	for source, want := range map[string]string{
		"##Tides##\n\n## Tides\n\nTides\n---":       "tides tides-1 tides-2",
		"## 2. Who can moor – and snake_case?":      "who-can-moor--and-snakecase",
		"## 2026\n\n## Ångström’s *tide*\n\n## 潮":   "section ngstrms-tide section-1",
		"## Costs {#fees}\n\n## Costs":              "fees costs",
		"## Costs\r\n{:#fees}\n\n{: #b .c}\n## Why": "fees b",
		"Some\nwords\n{:id='note'}\n\n*a*{:#span}":  "note span",
		"$CTA\n## Book {now}\n$CTA":                 "book-now",
	} {
		html, _ := written(t, (*markup.Writer).Govspeak, source)
		var found []string
		for _, match := range ids.FindAllStringSubmatch(html, -1) {
			found = append(found, match[1])
		}
		assert.Equal(t, want, strings.Join(found, " "), source)
		assert.NotContains(t, html, "{#")
	}
}

// longLines repeat each marker, after a start that leaves something open.
var longLines = map[string][2]string{
	"boxes": {"$A ", "$E "}, "callouts": {"", "^"}, "devolved": {"", ":wales:"}, "buttons": {"{/button}", "{button}["},
	"comments": {"", "{::comment}"}, "attributes": {"# ", "{a={:"}, "links": {"", "x[a]("}, "addresses": {"[a](/", "a "},
	"cells": {"", "|a"}, "bold": {"", " **a:"}, "mentions": {"a ", "<script>"}, "markdown": {"", `<p markdown="1">`},
	"embeds": {"", "[a:"}, "items": {"<div>", "<li><div>"}, "cdata": {"<p>", "<![CDATA[</b>"}, "words": {"*[a]: b\n", "a "},
}

func BenchmarkLineOf1MB(b *testing.B) {
	for name, line := range longLines {
		source := line[0] + strings.Repeat(line[1], 1<<20/len(line[1]))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				written(b, (*markup.Writer).Govspeak, source)
				written(b, (*markup.Writer).Body, source)
			}
		})
	}
}

func TestALineOfMarkersIsSearchedOnlySoOften(t *testing.T) {
	t.Parallel()
	html, _ := written(t, (*markup.Writer).Govspeak, "$A "+strings.Repeat("$E ", 10_000)+"end")
	assert.Less(t, strings.Count(html, "<div"), 20)
	assert.Contains(t, html, "$E end")
}
