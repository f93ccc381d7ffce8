package site

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/net/html"
)

var (
	// Embed matches [Contact:<uuid>] and [embed:link:<uuid>]. Its groups are the kind and the UUID.
	Embed = regexp.MustCompile(`(?i)\[[\s\pZ]*(contact|embed:link)[\s\pZ]*:[\s\pZ]*([0-9a-f-]{36})[\s\pZ]*\]`)

	startsWithTag = regexp.MustCompile(`^[\s\x{FEFF}]*<([!?]|[a-zA-Z][a-zA-Z0-9-]*[\s/>])`)
)

// Line makes each run of white space and control characters one space, and trims the ends.
func Line(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

// IsHTML reports whether a body starts with a tag. Any other is Markdown.
func IsHTML(body string) bool { return startsWithTag.MatchString(body) }

// UnsafeHTML converts a body that is Markdown. The result has not been sanitised.
// With ErrIntricate comes the body as plain paragraphs.
func UnsafeHTML(body string) (string, error) {
	if IsHTML(body) {
		return body, nil
	}
	return convert(body)
}

// PlainText is the words that a reader of an HTML or Markdown body sees, as one line, without its embeds.
func PlainText(body string) string {
	text, _ := UnsafeHTML(body) // The words are there either way.
	text = htmlText(text)
	if strings.Contains(text, "[") {
		text = Line(Embed.ReplaceAllString(text, ""))
	}
	return text
}

func htmlText(source string) string {
	var out strings.Builder
	tokens, hidden := html.NewTokenizer(strings.NewReader(source)), false
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		if kind == html.TextToken {
			if !hidden {
				out.Write(tokens.Text())
			}
			continue
		}
		switch name, _ := tokens.TagName(); string(name) {
		case "script", "style", "iframe", "noscript":
			hidden = kind == html.StartTagToken
		case "a", "abbr", "b", "code", "em", "i", "mark", "s", "small", "span", "strong", "sub", "sup", "u":
			// These may begin or end inside a word.
		default:
			out.WriteByte(' ')
		}
	}
	return Line(out.String())
}
