package story

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story/markup"
)

// entry is an object, split into its title, its address and the rest.
type entry struct {
	members
	title, address string
	rest           members
}

func newEntry(m members) entry {
	e := entry{members: m, address: m.line(addressNames...)}
	if m.has("next_node") {
		e.address = "#" + m.line("next_node")
	}
	names := titleNames
	if e.address != "" || m.has("links") || m.line("type") == "heading" {
		names = linkTextNames
	}
	titleName := ""
	for _, name := range names {
		if e.title == "" && !markup.IsHTML(m.code(name)) {
			e.title = plain(m.code(name))
			titleName = name
		}
	}
	if isCode(e.title) && strings.ContainsAny(e.title, "-_") {
		e.title = humanised(e.title)
	}
	if e.title != "" {
		e.title = joined(": ", humanised(m.line("logic")), joined(" ", m.line("name_prefix", "section_id"), e.title))
	}
	e.rest.Object = slices.DeleteFunc(slices.Clone(m.Object), func(member rawjson.Member) bool {
		name := rawjson.Text(member.Name)
		isUsed := name == titleName && e.title != "" || member.Value.Kind() == '"' && slices.Contains(addressNames, name)
		isLabelledValue := name == "value" && m.has("label")
		if isUsed || isLabelledValue || !isGiven(member.Value) {
			return true
		}
		return isForMachines(name, member.Value) && !startLinkParts[name]
	})
	return e
}

// hasBody reports whether an entry has a title, and something to put under it.
func (e entry) hasBody() bool { return e.title != "" && len(e.rest.Object) > 0 }

// isSection tells an entry that has paragraphs or lists of its own from a link with a few words.
func (e entry) isSection() bool {
	if e.address == "" {
		return len(e.rest.Object) > 0
	}
	return slices.ContainsFunc(e.rest.Object, func(member rawjson.Member) bool { return member.Value.Kind() == '[' })
}

func (e entry) isHidden() bool {
	isMarkedHidden := strings.HasPrefix(e.line("type"), "hidden") || e.is("show", false) || e.is("filterable", false)
	return isMarkedHidden || e.line("status") == "live" && e.title == ""
}

// object writes an entry's title, as a heading where there is something to head, and then the rest.
func (o outline) object(name string, value jsontext.Value, level int) {
	e := newEntry(membersOf(value))
	o.Charge(len(value))
	if o.depth >= maxOutlineDepth {
		o.Report("what is nested more than %d deep is left out", maxOutlineDepth)
		return
	} else if e.isHidden() || !o.resolve(&e) {
		return
	}
	if e.has("options") && e.has("kind") || e.line("kind") == "outcome" { // A smart answer's options lead to its questions and outcomes.
		o.Anchor(e.line("slug"))
	}
	isRepeat := e.title == cmp.Or(o.title, o.story.Title) && name != ""
	title := func() { o.Link(e.address, cmp.Or(e.title, wordsFor(e.address))) }
	switch {
	case isRepeat || e.title+e.address == "":
	case e.title != "" && (e.isSection() || e.line("type") == "heading"):
		o.In(markup.Heading(level), title)
		level++
	default:
		o.In("p", title)
	}
	o.inner().members(e.rest, level)
}

// resolve fills in the address, and any missing title, of an entry that names a document. It reports false if
// the document has been removed.
func (o outline) resolve(e *entry) bool {
	id, named := model.ParseUUID(e.line("content_id", "id"))
	if !named || o.page == nil {
		return true
	}
	target := o.page.linked(id)
	if target != nil {
		o.page.placed[string(target.UUID)] = true
		e.address = cmp.Or(target.URL, e.address)
		e.title = cmp.Or(e.title, target.Title)
	}
	return target != nil || !o.targets.hides(id)
}

// wordsFor is the text of a link that has none. Another site's address says something to a reader, and a path does not.
func wordsFor(address string) string {
	if strings.HasPrefix(address, "/") {
		return "Find out more"
	}
	return address
}
