package story

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"post-publication-combiner/model/story/markup"
)

// guardianBody writes blocks and their elements.
type guardianBody struct {
	*composer
	// depth counts the lists and timelines that an element is in.
	depth int
}

// lead leaves a main element that is only a picture to the story's own.
func (b guardianBody) lead() {
	elements := mainElements(b.doc)
	if len(elements) == 1 && elements[0].kind == "image" && elements[0].picture().URL != "" {
		return
	}
	b.elements(elements)
	if b.Len() == 0 {
		b.HTML(b.doc.text("blocks.main.bodyHtml", "fields.main"))
	}
}

// body takes the richest of the forms that the Content API was asked for.
func (b guardianBody) body() {
	blocks := b.blocks()
	isLive := len(blocks) > 1 || strings.EqualFold(b.story.Type, "liveblog") || slices.Contains(b.story.Tags, "tone/minutebyminute")
	for _, block := range blocks {
		if isLive {
			b.In("section.post", func() { b.post(block) })
		} else {
			b.Put("h2", block.line("title", "attributes.title"))
			b.block(block)
		}
	}
	if b.Len() == 0 {
		b.Body(b.doc.text("fields.body"))
	}
	if b.Len() == 0 {
		b.prose(b.doc.text("fields.bodyText"))
		b.elements(listedElements(b.doc, "body"))
		b.looseAtoms()
	}
	if len(blocks) == 0 {
		b.elements(listedElements(b.doc, "gallery"))
	}
}

// blocks lists each once, though it may have been asked for in several ways.
func (b guardianBody) blocks() []members {
	blocks := slices.Concat(b.doc.objects("blocks.body"), b.doc.object("blocks.requestedBodyBlocks").allObjects())
	seen := map[string]bool{}
	return slices.DeleteFunc(blocks, func(block members) bool {
		id := block.line("id")
		repeated := id != "" && seen[id]
		seen[id] = true
		return repeated
	})
}

// post is one entry of a live blog.
func (b guardianBody) post(block members) {
	if block.has("id") {
		b.Anchor("block-" + block.line("id"))
	}
	b.In("p.meta", func() {
		at := block.time("firstPublishedDate", "publishedDate", "createdDate")
		if !at.IsZero() {
			b.Time(at, minuteLayout)
		}
		for _, flag := range [][2]string{{"pinned", "Pinned"}, {"keyEvent", "Key event"}, {"summary", "Summary"}} {
			if block.is("attributes."+flag[0], true) {
				b.Text(" ")
				b.Put("span.kicker", flag[1])
			}
		}
	})
	b.Put("h2", block.line("title", "attributes.title"))
	for _, contributor := range block.lines("contributors") {
		at := slices.IndexFunc(b.story.Topics, func(t Topic) bool {
			return strings.TrimPrefix(t.Tag, "profile/") == strings.TrimPrefix(contributor, "profile/")
		})
		b.Charge(len(b.story.Topics))
		if at >= 0 {
			b.Put("p.meta", b.story.Topics[at].Title)
		}
	}
	b.block(block)
}

// block writes the elements. bodyHtml is as a rule made from those, so it is written only where it plainly is not.
func (b guardianBody) block(block members) {
	elements := elementsOf(block.objects("elements"))
	whole := block.text("bodyHtml")
	firstText := slices.IndexFunc(elements, func(e element) bool { return e.kind == "text" })
	if firstText >= 0 && !repeats(whole, elements[firstText].text("html")) {
		b.HTML(whole)
	}
	before := b.Len()
	b.elements(elements)
	if b.Len() == before {
		b.HTML(whole)
	}
	if b.Len() == before && whole == "" {
		b.prose(block.text("bodyTextSummary"))
	}
}

// repeats reports whether some HTML has the start of another's text.
func repeats(whole, part string) bool {
	part = strings.TrimSpace(part)
	if strings.Contains(whole, part[:min(len(part), 60)]) {
		return true
	}
	words := plain(part)
	return strings.Contains(plain(whole), words[:min(len(words), 30)])
}

// atoms lists all that the story carries, of whatever kind.
func (b guardianBody) atoms() []members {
	b.Charge(len(b.doc.Get("atoms")))
	return b.doc.object("atoms").allObjects()
}

// looseAtoms are those of a story that has no body to place them, but for any in its main block.
func (b guardianBody) looseAtoms() {
	main := mainElements(b.doc)
	for _, atom := range b.atoms() {
		if !slices.ContainsFunc(main, func(e element) bool { return e.line("atomId") == atom.line("id") }) {
			b.atom(atom)
		}
	}
}

func (b guardianBody) atomElement(e element) {
	atoms := b.atoms()
	at := slices.IndexFunc(atoms, func(atom members) bool { return atom.line("id") == e.line("atomId") })
	if at < 0 {
		b.Report("the %.40s atom %.60s is not among atoms; ask for it with show-atoms", e.line("atomType"), e.line("atomId"))
		return
	}
	b.atom(atoms[at])
}

func (b guardianBody) atom(atom members) {
	var data members
	for _, only := range atom.object("data").Object {
		data = membersOf(only.Value)
	}
	title := cmp.Or(data.line("title"), atom.line("title"))
	shown := b.In("aside.box", func() {
		switch strings.ToLower(atom.line("atomType")) {
		case "media", "audio":
			b.mediaAtom(title, data)
		case "interactive", "chart":
			b.HTML(cmp.Or(data.text("html"), atom.text("defaultHtml")))
		default:
			if !data.has("title") {
				b.Put("h3", title)
			}
			outline{composer: b.composer, quiet: true}.object("", data.Append(nil), 3)
		}
	})
	if !shown {
		b.Report("the %.40s atom %.60s has nothing that can be shown", atom.line("atomType"), atom.line("id"))
	}
}

func (b guardianBody) mediaAtom(title string, data members) {
	var asset members
	for _, candidate := range data.objects("assets") {
		if asset.Object == nil || candidate.code("version") == data.code("activeVersion") && asset.code("version") != data.code("activeVersion") {
			asset = candidate
		}
	}
	poster := cmp.Or(bestAsset(data.objects("posterImage.assets")).line("file"), data.line("posterUrl", "coverUrl"))
	address := ""
	switch {
	case data.has("trackUrl"):
		b.Player("audio", data.line("trackUrl"), "")
	case strings.EqualFold(asset.line("platform"), "youtube"):
		address = "https://www.youtube.com/watch?v=" + url.QueryEscape(asset.line("id"))
		b.Image(poster, "")
	case markup.IsAddress(asset.line("id")):
		b.Player("video", asset.line("id"), poster)
	}
	b.In("p", func() { b.Link(address, title) })
	b.prose(data.text("description"))
}
