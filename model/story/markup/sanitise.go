package markup

import (
	"bytes"
	"cmp"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// maxDepth is far deeper than people nest. Past it, elements lose their tags.
const maxDepth = 100

// sanitiser copies what the policy allows of one body, in one pass. It drops stray end tags and closes what is left open,
// so that a body cannot spill into the page around it.
type sanitiser struct {
	*Writer
	outer *sanitiser
	open  []openTag
	// dropped counts the open elements that are left out with their content.
	dropped       int
	abbreviations *abbreviations
}

type openTag struct {
	Tag
	// content is where that starts in the output.
	content int
}

// HTML writes a body that is HTML.
func (w *Writer) HTML(source string) { w.sanitise(source, nil) }

func (w *Writer) sanitise(source string, abbreviations *abbreviations) {
	s := &sanitiser{Writer: w, outer: w.body, abbreviations: abbreviations}
	w.body = s
	w.out = slices.Grow(w.out, min(len(source), MaxBytes)+len(source)/16)
	tokens := html.NewTokenizer(strings.NewReader(strings.TrimPrefix(source, "\uFEFF")))
	for token := tokens.Next(); token != html.ErrorToken && !w.Stopped(); token = tokens.Next() {
		switch token {
		case html.TextToken:
			s.text(tokens.Raw())
		case html.EndTagToken:
			name, _ := tokens.TagName()
			s.end(atom.String(name))
		case html.StartTagToken, html.SelfClosingTagToken:
			tag := readTag(tokens)
			s.begin(&tag)
			if token == html.SelfClosingTagToken || kinds[tag.written] == void {
				s.end(tag.written)
			}
			// The tokenizer would read on as text after <script/>, and within a <title> that a format has given a meaning.
			if token == html.SelfClosingTagToken || !tag.Drop {
				tokens.NextIsNotRawText()
			}
		default: // Comments and declarations.
		}
	}
	s.closeFrom(0, true)
	w.body = s.outer
}

// within takes a nil sanitiser, which is outside any body.
func (s *sanitiser) within(name string) bool {
	return s != nil && (slices.ContainsFunc(s.open, func(tag openTag) bool { return tag.Name == name }) || s.outer.within(name))
}

func (s *sanitiser) endParagraph() {
	if s != nil && len(s.open) > 0 && s.open[len(s.open)-1].Name == "p" {
		s.closeFrom(len(s.open)-1, true)
	}
}

func (s *sanitiser) begin(tag *Tag) {
	if s.dropped == 0 && s.Element != nil && s.outer == nil { // A caption that a hook writes gets no hook, so nothing can include itself.
		s.Element(tag)
	}
	if s.dropped == 0 && !tag.Drop {
		s.applyPolicy(tag)
	}
	// A browser ends a paragraph, an item or a cell at the next, and so must the count of what is open.
	if impliedEnd[tag.Name] && len(s.open) > 0 && s.open[len(s.open)-1].Name == tag.Name {
		s.closeFrom(len(s.open)-1, false)
	}
	needsEnd := tag.Name != "" || tag.Drop || tag.IfEmpty != "" || tag.Last != nil
	if !needsEnd || len(s.open) >= maxDepth && !tag.Drop || len(s.open) >= 2*maxDepth {
		return
	}
	if tag.Drop {
		s.dropped++
	}
	if s.dropped > 0 {
		tag.Name = ""
	}
	if tag.Name != "" {
		s.start(tag.Name, s.keptAttributes(tag)...)
	}
	s.open = append(s.open, openTag{*tag, len(s.out)})
}

func (s *sanitiser) applyPolicy(tag *Tag) {
	switch kind := kinds[tag.Name]; {
	case tag.Name == "iframe":
		s.linkToFrame(tag)
	case kind == unsupported:
		s.Report("a body's <%s> cannot be shown", tag.Name)
		tag.Drop = true
	case kind == unseen, tag.Name == "a" && tag.Get("aria-hidden") == "true":
		tag.Drop = true
	case tag.Name == "a" && Href(tag.Get("href")) == "" && tag.Get("id") == "", tag.Name == "a" && s.within("a"), tag.Name == "img" && Source(tag.Get("src")) == "":
		tag.Name = ""
	case plainBlocks[tag.Name], kind == 0 && strings.Contains(tag.Name, "-"):
		tag.Name = "div"
	case kind == 0:
		tag.Name = ""
	}
}

// linkToFrame stands in for another site's player or chart, which the site's policy would block.
func (s *sanitiser) linkToFrame(tag *Tag) {
	tag.Drop = true
	address, err := url.Parse(Source(tag.Get("src")))
	if err != nil || address.Host == "" {
		s.Report("a body's <iframe> has no address to link to")
		return
	}
	s.In("span.embed", func() { s.Link(address.String(), cmp.Or(tag.Get("title"), "View this on "+address.Host)) })
}

func (s *sanitiser) keptAttributes(tag *Tag) (kept []string) {
	class := tag.Class
	for _, attribute := range tag.Attributes {
		switch key := attribute.Key; {
		case key == "href" && tag.Name == "a":
			kept = append(kept, key, Href(attribute.Val))
		case key == "src" && (tag.Name == "img" || tag.Name == "source" || tag.Name == "video" || tag.Name == "audio"), key == "poster" && tag.Name == "video":
			kept = append(kept, key, Source(attribute.Val))
		case key == "class" && tag.Class == "":
			for name := range strings.FieldsSeq(attribute.Val) {
				class = cmp.Or(classes[name], class)
			}
		case attributes["*."+key] || attributes[tag.Name+"."+key]:
			kept = append(kept, key, attribute.Val)
		}
	}
	if tag.Name == "video" || tag.Name == "audio" {
		kept = append(kept, "controls", "controls", "preload", "none")
	}
	if tag.Name == "table" { // A wide one scrolls, which a keyboard can do only with the focus on it.
		kept = append(kept, "tabindex", "0")
	}
	if tag.Name == "img" && !slices.Contains(kept, "alt") { // A screen reader would otherwise read its address out.
		kept = append(kept, "alt", "")
	}
	if class != "" {
		kept = append(kept, "class", class)
	}
	return kept
}

// end closes the innermost element that the source gave a name.
func (s *sanitiser) end(written string) {
	for i := len(s.open) - 1; i >= 0; i-- {
		if s.open[i].written == written {
			s.closeFrom(i, true)
			return
		}
	}
}

// closeFrom closes the open elements from one on. Those that a browser ends by itself get an end tag only if asked, and then only the outermost.
func (s *sanitiser) closeFrom(first int, explicit bool) {
	for len(s.open) > first {
		tag := s.open[len(s.open)-1]
		s.open = s.open[:len(s.open)-1]
		if tag.Drop {
			s.dropped--
		}
		if tag.IfEmpty != "" && s.dropped == 0 && len(bytes.TrimSpace(s.out[tag.content:])) == 0 {
			s.Text(tag.IfEmpty)
		}
		if tag.Last != nil {
			tag.Last()
		}
		if tag.Name != "" && kinds[tag.Name] != void && (!impliedEnd[tag.Name] || explicit && len(s.open) == first) {
			s.write("</", tag.Name, ">")
		}
	}
}
