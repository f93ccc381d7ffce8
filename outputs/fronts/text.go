package fronts

import (
	"fmt"
	"html"
	"regexp"
	"strings"

	"post-publication-combiner/model/story"
	"post-publication-combiner/model/story/markup"
)

// maxTextRunes keeps a front's size bounded by its number of cards.
const maxTextRunes = 1000

// text is the first of the choices that is not blank, as one line.
func text(choices ...string) string {
	for _, choice := range choices {
		line := markup.Line(choice)
		if len(line) > maxTextRunes {
			return fmt.Sprintf("%.*s", maxTextRunes, line)
		} else if line != "" {
			return line
		}
	}
	return ""
}

var (
	emphasisTags = regexp.MustCompile(`(?i)</?(a|abbr|b|cite|em|font|i|mark|s|small|span|strong|sub|sup|u)(\s[^<>]*)?>`)
	breakTags    = regexp.MustCompile(`(?i)</?(br|div|h[1-6]|p)(\s[^<>]*|/)?>`)
	entities     = regexp.MustCompile(`&#?[0-9A-Za-z]+;`)
)

// unformatted reads a headline or a name as the Fronts tool stores it: with entities, and with tags that format a line. Any other tag is
// kept as text, since a headline may be about a tag.
func unformatted(source string) string {
	if !strings.ContainsAny(source, "<&") {
		return source
	}
	if markup.HasHTML(strings.ToLower(source)) {
		source = breakTags.ReplaceAllString(emphasisTags.ReplaceAllString(source, ""), " ")
	}
	return entities.ReplaceAllStringFunc(source, html.UnescapeString)
}

// formatted reads a text that may be HTML. It gives safe HTML only where there is some formatting to keep.
func formatted(source string) (plain, safe string) {
	if !markup.HasHTML(source) {
		return source, ""
	}
	teaser := story.Teaser(source)
	plain = markup.PlainText(teaser)
	if plain == "" || !strings.Contains(string(teaser), "<") {
		return plain, ""
	}
	return plain, string(teaser)
}
