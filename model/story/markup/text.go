package markup

import (
	"cmp"
	"html"
	"html/template"
	"iter"
	"regexp"
	"strings"
	"unicode"
)

// Line makes each run of white space and control characters one space, and trims the ends.
func Line(text string) string {
	var line strings.Builder
	line.Grow(len(text))
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) {
		if line.Len() > 0 {
			line.WriteByte(' ')
		}
		line.WriteString(word)
	}
	return line.String()
}

var (
	startsWithTag = regexp.MustCompile(`^[\s\x{FEFF}]*<([!?]|[a-zA-Z][a-zA-Z0-9:-]*[\s>]|[a-zA-Z][a-zA-Z0-9-]*/)`)
	element       = regexp.MustCompile(`</[a-zA-Z][a-zA-Z0-9]*>|<(br|p|img)[\s/>]`)
	entity        = regexp.MustCompile(`&(#\d+|#[xX][0-9a-fA-F]+|[a-zA-Z][a-zA-Z0-9]{1,30});`)
)

// IsHTML reports whether a body starts with a tag.
func IsHTML(body string) bool { return startsWithTag.MatchString(body[:min(len(body), 1024)]) }

// HasHTML reports whether a text has an element or an entity anywhere.
func HasHTML(text string) bool {
	return hasElement(text) || strings.Contains(text, "&") && entity.MatchString(text)
}

func hasElement(text string) bool { return strings.Contains(text, "<") && element.MatchString(text) }

// Unescape decodes the entities of a text that is otherwise plain. It takes only whole ones, so "?a=1&copy=2" stays as it is.
func Unescape(text string) string {
	if !strings.Contains(text, "&") {
		return text
	}
	return entity.ReplaceAllStringFunc(text, func(written string) string {
		decoded := html.UnescapeString(written)
		if len(decoded) > 1 && strings.HasSuffix(decoded, ";") { // Only its start is an entity's name, as in "&notes;".
			return written
		}
		return decoded
	})
}

// pieceBytes is about the longest piece that Pieces yields.
const pieceBytes = 16 << 10

// Pieces yields the text of what a Writer has written, a block at a time, and splits no word of a usual length.
// It needs no tokenizer: there, "<" always starts a tag, and the next ">" ends it.
func Pieces(safe template.HTML) iter.Seq[string] {
	return func(yield func(string) bool) {
		var piece []byte
		for rest := string(safe); rest != ""; {
			window := rest[:min(len(rest), pieceBytes)]
			end := strings.IndexByte(window, '<')
			if end < 0 {
				end = len(window)
				if end < len(rest) {
					end = cmp.Or(strings.LastIndexAny(window, " \n")+1, end)
				}
			}
			piece = append(piece, rest[:end]...)
			rest = rest[end:]
			joined := false
			if strings.HasPrefix(rest, "<") {
				var tag string
				tag, rest, _ = strings.Cut(rest[1:], ">")
				name, _, _ := strings.Cut(strings.TrimPrefix(tag, "/"), " ")
				joined = kinds[name] == inline && rest != "" && len(piece) < pieceBytes
			}
			if !joined && len(piece) > 0 {
				if !yield(html.UnescapeString(string(piece))) {
					return
				}
				piece = piece[:0]
			}
		}
	}
}

// PlainText is the words of what a Writer has written, as one line.
func PlainText(safe template.HTML) string {
	var text strings.Builder
	for piece := range Pieces(safe) {
		text.WriteString(piece + " ")
	}
	return Line(text.String())
}
