package markup

import (
	"bytes"
	"slices"
	"strings"
)

// A browser ends some elements by itself, such as a list item at the next one. An end tag that was written for such an
// element would then close one of the page's own. So the sanitiser ends those elements first, gives each item or cell its
// list or table, and writes every end tag: a browser builds just the tree that was written.

// maxDepth is far deeper than people nest. Past it, elements lose their tags.
const maxDepth = 100

type openTag struct {
	Tag
	// content is the offset in the output at which the element's content starts.
	content int
	// silent is set if the element's tags are not written, and implied if the source has no tag for it.
	silent, implied bool
}

// parents maps an element to the elements that it may stand in. The first of them is supplied if none is open.
var parents = map[string][]string{
	"li": {"ul", "ol"}, "dt": {"dl"}, "dd": {"dl"}, "rt": {"ruby"}, "rp": {"ruby"},
	"td": {"tr"}, "th": {"tr"}, "tr": {"table", "tbody", "thead", "tfoot"}, "col": {"table", "colgroup"},
	"tbody": {"table"}, "thead": {"table"}, "tfoot": {"table"}, "caption": {"table"}, "colgroup": {"table"},
}

// makeRoom closes and opens elements so that the named element may come next. A name of "" means text.
func (s *sanitiser) makeRoom(name string) {
	if allowed := parents[name]; allowed != nil {
		s.enter(allowed)
		return
	}
	for s.current().implied && s.current().Name != "td" {
		s.closeFrom(s.currentPlace())
	}
	switch s.current().Name {
	case "table", "tbody", "thead", "tfoot", "tr", "colgroup":
		s.supply("td")
	}
	if kinds[name] == block || name == "hr" {
		s.endParagraph()
	}
	if isHeading(name) && isHeading(s.current().Name) {
		s.closeFrom(s.currentPlace())
	}
}

// enter makes the innermost open element with one of some names the current element, and opens one if there is none. It does not look past
// a table, or past an element that is being dropped.
func (s *sanitiser) enter(allowed []string) {
	for i, tag := range slices.Backward(s.open) {
		if slices.Contains(allowed, tag.Name) {
			if s.groupsItems(i) {
				i++
			}
			s.closeFrom(i + 1)
			return
		}
		isBarrier := tag.Name == "table" || tag.Drop && !impliedEnd[tag.Name]
		if isBarrier || allowed[0] == "ruby" && kinds[tag.Name] == block {
			break
		}
	}
	s.supply(allowed[0])
}

// groupsItems reports whether the open element at a place is a list whose items are within a div.
func (s *sanitiser) groupsItems(list int) bool {
	return list+1 < len(s.open) && s.open[list+1].Name == "div" && s.open[list].Name != "ruby"
}

func (s *sanitiser) supply(name string) {
	s.makeRoom(name)
	s.push(openTag{Tag: Tag{Name: name}, implied: true})
}

// currentPlace returns the index in open of the innermost element that has a name or is dropped, or -1.
func (s *sanitiser) currentPlace() int {
	place := len(s.open) - 1
	for place >= 0 && s.open[place].Name == "" && !s.open[place].Drop {
		place--
	}
	return place
}

var noTag openTag

func (s *sanitiser) current() *openTag {
	if place := s.currentPlace(); place >= 0 {
		return &s.open[place]
	}
	return &noTag
}

// openInLine returns the index in open of an element within which no block has been opened, or -1.
func (s *sanitiser) openInLine(name string) int {
	for i := len(s.open) - 1; i >= 0; i-- {
		switch tag := &s.open[i]; {
		case tag.Name == name:
			return i
		case tag.Drop || kinds[tag.Name] == block:
			return -1
		}
	}
	return -1
}

// endParagraph closes the open paragraph, if any. The sanitiser may be nil, as it is outside any body.
func (s *sanitiser) endParagraph() {
	if s == nil {
		return
	}
	if paragraph := s.openInLine("p"); paragraph >= 0 {
		s.closeFrom(paragraph)
	}
}

// within reports whether an element with a name is open. The sanitiser may be nil.
func (s *sanitiser) within(name string) bool {
	return s != nil && (slices.ContainsFunc(s.open, func(tag openTag) bool { return tag.Name == name }) || s.outer.within(name))
}

func isHeading(name string) bool {
	return len(name) == 2 && name[0] == 'h' && name[1] >= '1' && name[1] <= '6'
}

func (s *sanitiser) push(tag openTag) {
	if tag.Drop {
		s.dropped++
	}
	tag.silent = s.dropped > 0 || tag.Name == ""
	if !tag.silent {
		s.start(tag.Name, keptAttributes(&tag.Tag)...)
	}
	tag.content = len(s.out)
	s.open = append(s.open, tag)
}

// end closes the innermost element that the source gave a name. As in a browser, it looks past no table.
func (s *sanitiser) end(written string) {
	for i := len(s.open) - 1; i >= 0; i-- {
		tag := &s.open[i]
		if tag.written == written || isHeading(written) && isHeading(tag.written) {
			s.closeFrom(i)
			return
		}
		if tag.written == "table" {
			return
		}
	}
}

// closeFrom closes the open elements from a place on.
func (s *sanitiser) closeFrom(first int) {
	for len(s.open) > first {
		tag := s.open[len(s.open)-1]
		s.open = s.open[:len(s.open)-1]
		if tag.IfEmpty != "" && s.dropped == 0 && len(bytes.TrimSpace(s.out[tag.content:])) == 0 {
			s.Text(tag.IfEmpty)
		}
		if tag.Last != nil && s.dropped == 0 {
			tag.Last()
		}
		if tag.Drop {
			s.dropped--
		}
		if !tag.silent && !voids[tag.Name] {
			s.write("</", tag.Name, ">")
		}
	}
}

// endTags tells whether a source closes an element, and reads the source at most once.
type endTags struct {
	source string
	// last has the offset of each name's last end tag.
	last map[string]int
}

// follows reports whether an end tag with a name, in lower case, comes at or after an offset.
func (e *endTags) follows(name string, offset int) bool {
	if e.last == nil {
		e.index()
	}
	last, found := e.last[name]
	return found && last >= offset
}

func (e *endTags) index() {
	const maxNames, maxNameBytes = 1000, 40
	e.last = map[string]int{}
	for offset := 0; len(e.last) < maxNames; offset += len("</") {
		distance := strings.Index(e.source[offset:], "</")
		if distance < 0 {
			return
		}
		offset += distance
		name := e.source[offset+len("</") : min(offset+maxNameBytes, len(e.source))]
		if end := strings.IndexAny(name, "> \t\r\n/"); end > 0 {
			e.last[strings.ToLower(name[:end])] = offset
		}
	}
}
