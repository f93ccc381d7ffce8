package story

import (
	"cmp"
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

// lead leaves a main element that is only a picture to the story's own, unless its caption has a link, which plain text would lose.
func (b guardianBody) lead() {
	elements := mainElements(b.doc)
	isPicture := len(elements) == 1 && elements[0].kind == "image" && elements[0].picture().URL != ""
	if isPicture && !strings.Contains(elements[0].text("caption"), "<a ") {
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
	isLive := len(blocks) > 1 || strings.EqualFold(b.story.Type, "liveblog") || slices.Contains(b.story.Tags(), "tone/minutebyminute")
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
	} else {
		b.reportStrayAtoms()
	}
	if len(blocks) == 0 {
		b.elements(listedElements(b.doc, "gallery"))
	}
}

// placeholder fills in an element of a body's HTML that the Guardian's own site would, unless it turns out to have content.
func (b guardianBody) placeholder(tag *markup.Tag) {
	before := b.Len()
	id, kind := tag.Get("data-atom-id"), tag.Get("data-atom-type")
	address, title := tag.Get("data-canonical-url"), cmp.Or(tag.Get("data-alt"), "View this embed")
	if id == "" && address == "" {
		return
	}
	if atom := b.atomCalled(id); id != "" && b.hasExpired(atom) { // The element may hold a player of its own.
		tag.Drop = true
		b.expired(atom)
		return
	}
	tag.Last = func() {
		switch {
		case b.ShowsSince(before):
		case id != "":
			b.embeddedAtom(id, kind)
		default:
			b.In("span.embed", func() { b.Link(address, title) })
		}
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
		at := slices.IndexFunc(b.story.Topics(), func(t Topic) bool {
			return strings.TrimPrefix(t.Tag, "profile/") == strings.TrimPrefix(contributor, "profile/")
		})
		b.Charge(len(b.story.Topics()))
		if at >= 0 {
			b.Put("p.meta", b.story.Topics()[at].Title)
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
