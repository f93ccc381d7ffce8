package story

import (
	"slices"
	"strings"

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
		e.title = joined(" ", humanised(m.line("logic")), m.line("name_prefix", "section_id"), e.title)
	}
	e.rest.Object = slices.DeleteFunc(slices.Clone(m.Object), func(member rawjson.Member) bool {
		name := rawjson.Text(member.Name)
		isUsed := name == titleName && e.title != "" || member.Value.Kind() == '"' && slices.Contains(addressNames, name)
		return isUsed || !isGiven(member.Value) || name == "value" && m.has("label") || isMachineName(name) && !startLinkParts[name]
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
	return strings.HasPrefix(e.line("type"), "hidden") || e.is("show", false) || e.is("filterable", false) || e.line("status") == "live"
}
