package story

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story/markup"
)

// ftBody gives the FT's own elements their meaning.
type ftBody struct {
	*composer
	copies map[model.UUID]members
}

// ftElements maps each of the FT's own elements to an HTML element and class. Any other element with a hyphen becomes a plain block.
var ftElements = markup.Index(map[string]string{
	"blockquote.pull-quote": "pull-quote",
	"cite":                  "pull-quote-source",
	"div.big-number":        "big-number",
	"strong":                "big-number-headline",
	"aside.box":             "promo-box info-box recommended recommended-list related ft-related timeline ft-timeline",
	"h3":                    "promo-title recommended-title timeline-header",
	"h4":                    "promo-headline headline timeline-date timeline-title",
	"div":                   "intro media",
	"span":                  "concept ft-concept",
})

func (b ftBody) element(tag *markup.Tag) {
	isBox := tag.Name == "related" || tag.Name == "ft-related"
	if anchor := tag.Get("data-fragment-identifier"); anchor != "" {
		b.Anchor(anchor)
	}
	switch {
	case isContentTag(tag):
		b.content(tag)
	case tag.Name == "title":
		tag.Name = "h3"
	case tag.Name == "section" && tag.Get("data-type") != "" && tag.Get("data-type") != "image-pair":
		tag.Class = "box"
	case tag.Name == "img" && tag.Get("longdesc")+tag.Get("data-copyright") != "":
		tag.Drop = true
		b.picture(Picture{tag.Get("src"), tag.Get("alt"), markup.Line(tag.Get("longdesc")), tag.Get("data-copyright")})
	case tag.Name == "a" && tag.Get("data-asset-type") != "":
		tag.IfEmpty = cmp.Or(tag.Get("title"), "View this "+strings.ReplaceAll(tag.Get("data-asset-type"), "-", " "))
		if isEmbedded(tag) {
			tag.Class = "embed"
		}
	case ftElements[tag.Name] != "":
		tag.Name, tag.Class, _ = strings.Cut(ftElements[tag.Name], ".")
	}
	if id := targetOfTag(tag); isBox && id != "" {
		tag.Last = func() { b.In("p", func() { b.Link(b.addressOf(id), "Read more") }) }
	}
}

// topper writes the words that the FT sets over the lead picture, unless they are the title and the standfirst.
func (b ftBody) topper() {
	headline, standfirst := b.doc.plain("topper.headline"), b.doc.plain("topper.standfirst")
	if headline != b.story.Title {
		b.Put("h2", headline)
	}
	if standfirst != b.story.Standfirst {
		b.Put("p", standfirst)
	}
}

// withoutBody writes what stands in for a missing body: the description of a video or a package, or a placeholder's
// link to its story on another site.
func (b ftBody) withoutBody() {
	description := b.doc.text("description", "descriptionXML")
	if b.doc.has("standfirst") && b.doc.plain("description", "descriptionXML") != b.story.Standfirst && !b.doc.has("binaryUrl") {
		b.prose(description)
	}
	if b.story.Type == "Content" && markup.IsAddress(b.story.WebURL) {
		b.In("p", func() { b.Link(b.story.WebURL, "Read the whole story") })
	}
}

// addressOf returns the address of a document's page. For a document that is not a dependency it uses /content/<uuid>, which redirects.
func (b ftBody) addressOf(id model.UUID) string {
	if b.targets.has(id) {
		return b.targets.resolved[id].URL
	}
	return markup.PageURL("/content/" + string(id))
}

// content handles a <content> element, which links to another document or embeds it.
func (b ftBody) content(tag *markup.Tag) {
	id := targetOfTag(tag)
	switch {
	case tag.Get("data-asset-type") == "flourish":
		chart := tag.Get("id") + tag.Get("url")
		title := cmp.Or(tag.Get("alt"), "View this chart")
		kind := either(tag.Get("data-flourish-type") == "story", "story", "visualisation")
		tag.LinkTo("https://public.flourish.studio/" + kind + "/" + url.PathEscape(chart[strings.LastIndexByte(chart, '/')+1:]) + "/")
		tag.Class, tag.IfEmpty = "embed", title
	case id == "":
		tag.Name = ""
		b.Report("a body's <content> has no UUID in its id or url")
	case isEmbedded(tag):
		tag.Name = ""
		b.embedded(id)
	case b.targets.hides(id): // The title in its attributes is a copy of one that has been removed.
		tag.Name = ""
	default:
		tag.IfEmpty = cmp.Or(tag.Get("datatitle"), tag.Get("title"), "Read more")
		if b.targets.has(id) {
			tag.IfEmpty = cmp.Or(b.targets.resolved[id].Title, tag.IfEmpty)
		}
		tag.LinkTo(b.addressOf(id))
	}
}

func (b ftBody) embedded(id model.UUID) {
	target := b.resolve(id, b.copies[id])
	if target == nil {
		return
	}
	picture := b.targets.picture(id, b.copies[id])
	repeatsMain := picture.URL != "" && !b.ShowsSince(0) && picture.URL == b.story.Picture().URL
	if b.recording(target.members, picture.URL) {
		b.Under(3, "Transcript", func() { b.textOrTree(target.members, "accessibility.transcript") })
		return
	} else if repeatsMain || b.blocks(target.members) || b.picture(picture) {
		return
	}
	if !target.members.has("members") && target.Title != "" {
		b.In("span.embed", func() { b.Link(target.URL, target.Title) })
	} else if !slices.ContainsFunc(referencesAt(target.members, "members"), b.targets.hides) {
		b.Report("%s is embedded, but has no picture, recording or title", id)
	}
}

// blocks writes the blocks of dynamic content, and reports whether there were any.
func (b ftBody) blocks(m members) bool {
	return m.Get("blocks").Kind() == '[' && b.Block("div", func() {
		for _, block := range m.objects("blocks") {
			b.HTML(block.text("valueXML"))
		}
	})
}

// recording writes a video, an audio or the first clip of a set, and reports whether the document is one.
func (b ftBody) recording(m members, poster string) bool {
	clip := m
	if clips := b.targets.membersOf(&Target{members: m}); len(clips) > 0 {
		clip = clips[0]
	}
	var files []recording
	for _, source := range clip.objects("dataSource") {
		files = append(files, recording{source.line("binaryUrl"), source.line("mediaType")})
	}
	for _, captions := range m.objects("accessibility.captions") {
		files = append(files, recording{captions.line("url"), "text/vtt"})
	}
	file, subtitles := bestRecording(files)
	poster = cmp.Or(describedPicture(clip.object("poster")).URL, either(markup.IsAddress(clip.line("poster")), clip.line("poster"), poster))
	return file.address != "" && b.Figure(func() { b.Player(file.element(), file.address, poster, subtitles...) }, func() {
		title := joined(". ", m.line("displayTitle"), m.line("caption", "title"))
		b.caption(func() { b.Text(title) }, m.line("credits", "source", "dataCopyright"))
	})
}
