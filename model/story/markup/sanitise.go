package markup

import (
	"bytes"
	"cmp"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// sanitiser copies what the policy allows of one body, in one pass. nesting.go keeps its output within the page's wrapper.
type sanitiser struct {
	*Writer
	// outer is set where a hook writes this body within another.
	outer *sanitiser
	open  []openTag
	// dropped counts the open elements that are left out with their content.
	dropped       int
	abbreviations *abbreviations
	source        source
}

// source is the text that is being read: a body, or HTML that a body has wrapped in CDATA.
type source struct {
	endTags
	// offset is how much of it has been read.
	offset  int
	isCDATA bool
}

// HTML writes a body that is HTML.
func (w *Writer) HTML(source string) { w.sanitise(source, nil) }

func (w *Writer) sanitise(body string, abbreviations *abbreviations) {
	s := &sanitiser{Writer: w, outer: w.body, abbreviations: abbreviations}
	w.body = s
	w.out = slices.Grow(w.out, min(len(body), MaxBytes)+len(body)/16)
	s.read(strings.TrimPrefix(body, "\uFEFF"), false)
	if at := slices.IndexFunc(s.open, func(tag openTag) bool { return tag.Drop && !impliedEnd[tag.Name] }); at >= 0 {
		s.Report("a body's <%.40s> is never closed, so all that follows it is hidden", s.open[at].written)
	}
	s.closeFrom(0)
	w.body = s.outer
}

func (s *sanitiser) read(text string, isCDATA bool) {
	around := s.source
	s.source = source{endTags: endTags{source: text}, isCDATA: isCDATA}
	tokens := html.NewTokenizer(strings.NewReader(text))
	tokens.AllowCDATA(true)
	for token := html.TextToken; token != html.ErrorToken && !s.Stopped(); {
		token = tokens.Next()
		start := s.source.offset
		s.source.offset += len(tokens.Raw())
		s.token(tokens, token, text[start:s.source.offset])
	}
	s.source = around
}

// token handles one token. raw is its text in the source.
func (s *sanitiser) token(tokens *html.Tokenizer, token html.TokenType, raw string) {
	switch token {
	case html.TextToken:
		if content, isCDATA := strings.CutPrefix(raw, "<![CDATA["); isCDATA {
			s.cdata(strings.TrimSuffix(content, "]]>"))
		} else {
			s.text(tokens.Raw())
		}
	case html.EndTagToken:
		s.end(nameOf(tokens, raw))
	case html.StartTagToken, html.SelfClosingTagToken:
		s.startTag(tokens, token == html.SelfClosingTagToken, raw)
	case html.CommentToken:
		if !strings.HasSuffix(raw, ">") || strings.HasPrefix(raw, "<!--") && !strings.HasSuffix(raw, "-->") {
			s.Report("a body's comment is never closed, so all that follows it is hidden")
		}
	case html.ErrorToken: // What is left is a "<" that starts no whole tag.
		s.literal(raw)
	case html.DoctypeToken:
	}
}

func (s *sanitiser) startTag(tokens *html.Tokenizer, selfClosing bool, raw string) {
	tag := readTag(tokens, raw)
	isEmpty := selfClosing || voids[tag.Name]
	isUnclosed := !isEmpty && IsUnseen(tag.Name) && !s.source.follows(tag.written, s.source.offset)
	if isUnclosed && tag.Get("src") == "" { // The writer mentions the tag. As an element, it would hide the rest of the body.
		s.literal(raw)
		tokens.NextIsNotRawText()
		return
	}
	depth := s.begin(&tag)
	if isEmpty || isUnclosed {
		s.closeFrom(depth)
	}
	// The tokenizer would read on as text after <script/>, and within a <title> that a format has given a meaning.
	if isEmpty || isUnclosed || !tag.Drop {
		tokens.NextIsNotRawText()
	}
}

// literal writes some of the source as text.
func (s *sanitiser) literal(text string) {
	if s.dropped == 0 && text != "" {
		s.makeRoom("")
		s.Text(text)
	}
}

// cdata is text by XML's rules, but publishers also wrap whole bodies of HTML in it.
func (s *sanitiser) cdata(content string) {
	if hasElement(content) && !s.source.isCDATA {
		s.read(content, true)
	} else {
		s.literal(content)
	}
}

// begin opens an element, and returns its place among those that are open.
func (s *sanitiser) begin(tag *Tag) (depth int) {
	tag.Drop = isHidden(tag)
	isShown := s.dropped == 0 && !tag.Drop
	if isShown && len(s.open) > 0 && parents[tag.Name] == nil && kinds[tag.Name] != unseen {
		s.makeRoom("") // A hook or the policy may write something.
	}
	if isShown && s.Element != nil && s.outer == nil { // What a hook writes gets no hook, so nothing can include itself.
		s.Element(tag)
	}
	s.applyPolicy(tag, isShown && !tag.Drop)
	if len(s.open) >= maxDepth && !impliedEnd[tag.Name] {
		tag.Name = ""
	}
	if tag.Name != "" {
		s.makeRoom(tag.Name)
	}
	depth = len(s.open)
	needsEnd := tag.Name != "" || tag.Drop || tag.IfEmpty != "" || tag.Last != nil
	if needsEnd && depth < 2*maxDepth {
		s.push(openTag{Tag: *tag})
	}
	return depth
}

// applyPolicy renames an element, strips its tags or drops it. It writes and reports only for an element that is shown.
func (s *sanitiser) applyPolicy(tag *Tag, isShown bool) {
	switch kind := kinds[tag.Name]; {
	case kind == unseen, kind == unsupported, tag.Name == "iframe", tag.Name == "embed":
		if isShown {
			s.standIn(tag)
		}
		tag.Name, tag.Drop = "", true
	case tag.Name == "a":
		s.link(tag)
	case tag.Name == "img" && imageSource(tag) == "":
		if isShown && tag.Get("src") != "" {
			s.Report("a body's <img> is not shown, since %.40q is neither http, https nor a path", tag.Get("src"))
		}
		tag.Name = ""
	case kind == 0 && (plainBlocks[tag.Name] || strings.Contains(tag.Name, "-")):
		tag.Name = "div"
	case kind == 0:
		tag.Name = ""
	}
}

// link handles <a>. It strips the tags of a link that leads nowhere. As in a browser, a link ends an earlier link that was left open.
func (s *sanitiser) link(tag *Tag) {
	tag.Drop = tag.Drop || tag.Get("aria-hidden") == "true"
	if tag.Drop {
		tag.Name = ""
		return
	}
	if earlier := s.openInLine("a"); earlier >= 0 {
		s.closeFrom(earlier)
	}
	leadsNowhere := Href(tag.Get("href")) == "" && tag.Get("id") == "" && tag.Get("name") == ""
	if leadsNowhere || s.within("a") {
		tag.Name = ""
	}
}

// standIn links to another site's player or chart, which the site's policy would block, and reports what else readers miss.
func (s *sanitiser) standIn(tag *Tag) {
	if kinds[tag.Name] == unsupported || tag.Name == "svg" && tag.Get("role") == "img" {
		s.Report("a body's <%s> cannot be shown", tag.Name)
	}
	if tag.Name != "iframe" && tag.Name != "embed" {
		return
	}
	address, err := url.Parse(Source(cmp.Or(tag.Get("src"), tag.Get("data-src"))))
	if err != nil || address.Host == "" {
		s.Report("a body's <%s> has no address to link to", tag.Name)
		return
	}
	s.In("span.embed", func() { s.Link(address.String(), cmp.Or(tag.Get("title"), "View this on "+address.Host)) })
}

// text writes character data, whose entities a browser reads as it would have.
func (s *sanitiser) text(raw []byte) {
	if s.dropped > 0 {
		return
	}
	if len(bytes.TrimLeft(raw, " \t\r\n")) > 0 {
		s.makeRoom("")
	}
	if s.Embed != nil && s.outer == nil {
		raw = s.fillEmbeds(raw)
	}
	s.characters(raw)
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
