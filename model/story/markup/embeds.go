package markup

import (
	"bytes"
	"html"
	"regexp"
	"strings"
)

// embedCode matches [Kind:id] and {{embed:kind:id}} at the start of a text.
var embedCode = regexp.MustCompile(`(?i)^(?:\[(?:[\s\pZ]|&nbsp;)*((?:embed:)?[a-z]+(?::inline|:image)?)[\s\pZ]*:([^\[\]]+)\]|` +
	`\{\{embed:([a-z_]+):([^{}]+)\}\})`)

// maxCodeBytes is more than any code with a file's name.
const maxCodeBytes = 300

// numberedAttachment is Whitehall's code for an attachment, where it has reached a body of HTML.
var numberedAttachment = regexp.MustCompile(`^\s*!@(\d{1,4})\b`)

// fillEmbeds writes a text as far as its last embed, and returns the rest.
func (s *sanitiser) fillEmbeds(raw []byte) []byte {
	if start := raw[:min(len(raw), 20)]; bytes.Contains(start, []byte("!@")) {
		if match := numberedAttachment.FindSubmatch(start); match != nil && s.Embed("attachment", "#"+string(match[1])) {
			raw = raw[len(match[0]):]
		}
	}
	mayEmbed := bytes.IndexByte(raw, '[') >= 0 || bytes.IndexByte(raw, '{') >= 0 // This is far quicker than IndexAny.
	for mayEmbed && !s.Stopped() {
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
	return raw
}

// embed returns the length of the code that starts a text, if it has filled that in.
func (s *sanitiser) embed(text []byte) int {
	next := bytes.IndexAny(text[1:], "[]}")
	if next < 0 || text[1+next] == '[' || bytes.IndexByte(text[:1+next], ':') < 0 {
		return 0 // This spares most brackets the pattern.
	}
	s.Charge(10 * len(text))
	match := embedCode.FindSubmatch(text)
	if match == nil {
		return 0
	}
	kind, name := string(match[1])+string(match[3]), string(match[2])+string(match[4])
	if !s.Embed(strings.ToLower(kind), strings.TrimSpace(html.UnescapeString(name))) {
		return 0
	}
	return len(match[0])
}
