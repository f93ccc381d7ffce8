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

// lead writes the main elements. It skips a lone picture, which the page shows as the story's picture, unless the caption has a
// link that plain text would lose.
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

// body writes the richest form of the body that the Content API was asked for.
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

// placeholder fills in an empty element of a body's HTML that the Guardian's own site would fill, such as an atom or an embed.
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

// blocks lists the body's blocks, each once, although the Content API may have been asked for a block in several ways.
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

// post writes one entry of a live blog.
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

// block writes a block's elements. bodyHtml is usually made from the elements, so it is written only if it plainly has other text.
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
