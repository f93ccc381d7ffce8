package markup

import (
	"bytes"
	"html"
	"regexp"
	"strings"
)

// embedCode matches [Kind:id] and {{embed:kind:id}} at the start of a text.
var embedCode = regexp.MustCompile(`(?i)^(?:\[(?:[\s\pZ]|&nbsp;)*((?:embed:)?[a-z]+(?::inline|:image)?)[\s\pZ]*:([^\[\]]+)\]|\{\{embed:([a-z_]+):([^{}]+)\}\})`)

// maxCodeBytes is more than any code with a file's name.
const maxCodeBytes = 300

// text writes character data, whose entities a browser reads as it would have, with its embeds filled in.
func (s *sanitiser) text(raw []byte) {
	if s.dropped > 0 {
		return
	}
	for s.Embed != nil && s.outer == nil && !s.Stopped() {
		at := bytes.IndexAny(raw, "[{")
		if at < 0 {
			break
		}
		s.characters(raw[:at])
		length := s.embed(raw[at:min(len(raw), at+maxCodeBytes)])
		if length == 0 {
			s.characters(raw[at : at+1])
		}
		raw = raw[at+max(length, 1):]
	}
	s.characters(raw)
}

// embed returns the length of the code that starts a text, if it has filled that in.
func (s *sanitiser) embed(text []byte) int {
	next := bytes.IndexAny(text[1:], "[]}")
	if next < 0 || text[1+next] == '[' || bytes.IndexByte(text[:1+next], ':') < 0 {
		return 0 // This spares most brackets the pattern.
	}
	s.Charge(10 * len(text))
	match := embedCode.FindSubmatch(text)
	if match == nil || !s.Embed(strings.ToLower(string(match[1])+string(match[3])), strings.TrimSpace(html.UnescapeString(string(match[2])+string(match[4])))) {
		return 0
	}
	return len(match[0])
}

func (s *sanitiser) characters(raw []byte) {
	if bytes.IndexByte(raw, '<') >= 0 {
		raw = bytes.ReplaceAll(raw, []byte("<"), []byte("&lt;"))
	}
	if s.abbreviations != nil && !s.within("abbr") {
		raw = s.abbreviations.mark(s.Writer, raw)
	}
	s.out = append(s.out, raw...)
}
