package story

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story/markup"
)

// maxOutlineDepth is deeper than any schema nests.
const maxOutlineDepth = 16

// outline is the general rule for JSON that holds text for readers. It goes by the shape of each value, and by the few
// names of outline_names.go: an object is a section with a title, which may be a link, and a list of links is a list.
// What looks like a machine's value is left out, and reported unless its name says so too.
type outline struct {
	*composer
	// page is nil outside GOV.UK's format, where nothing is linked or attached.
	page *govukPage
	// top turns labelled values into facts, quiet suppresses reports, and counts shows every number.
	top, quiet, counts bool
	// title is a title that has been shown already, and is not repeated.
	title string
	depth int
}

// members writes an object's members, with headings of a level.
func (o outline) members(m members, level int) {
	sorted := slices.Clone(m.Object[:min(len(m.Object), maxElements)])
	slices.SortStableFunc(sorted, func(a, b rawjson.Member) int { return ranks[rawjson.Text(a.Name)] - ranks[rawjson.Text(b.Name)] })
	for _, member := range sorted {
		name := rawjson.Text(member.Name)
		switch {
		case name == "youtube_video_id" && scalarOf(member.Value) != "":
			o.In("span.embed", func() {
				o.Link(youTube(scalarOf(member.Value)), cmp.Or(m.line("youtube_video_alt_text"), "View this video"))
			})
		case o.Stopped() || isForMachines(name, member.Value) || !isGiven(member.Value):
		case startLinks[name]:
			o.In("p", func() {
				o.In("span.button", func() { o.Link(m.line(name), cmp.Or(m.line("start_button_text"), "Start now")) })
				if m.has("will_continue_on") {
					o.Text(" on " + m.line("will_continue_on"))
				}
			})
		default:
			o.member(name, member.Value, level)
		}
	}
}

// isGiven reports whether a value is a text, number, list or object that is not empty. A flag does not count, since it has no words.
func isGiven(value jsontext.Value) bool {
	hasWords := strings.IndexByte(`"0[{`, byte(value.Kind())) >= 0
	return hasWords && len(bytes.Trim(value, "[]{}\" \t\r\n")) > 0 && string(value) != `"\n"`
}

func (o outline) member(name string, value jsontext.Value, level int) {
	content, _ := rendition(value)
	switch {
	case value.Kind() == '"':
		o.text(name, value, level)
	case value.Kind() == '0' && (o.counts || isQuantity(name)):
		o.labelled(labelOf(name), string(value), "")
	case value.Kind() == '0':
		o.leaveOut(name)
	case content != nil:
		o.under(name, level, func(outline, int) { o.body(value) })
	case attachmentLists[name] && o.page != nil:
		o.under(name, level, func(outline, int) { o.page.attachments(value) })
	case value.Kind() == '[':
		o.under(name, level, func(inner outline, level int) { inner.list(name, listOf(value), level) })
	case isPictureName(name):
		o.image(name, membersOf(value))
	case name == "youtube_video" && membersOf(value).has("id"):
		video := membersOf(value)
		o.In("span.embed", func() { o.Link(youTube(video.line("id")), cmp.Or(video.line("alt_text"), "View this video")) })
	case strings.HasSuffix(name, "_availability") && membersOf(value).line("type") == "unavailable":
		o.labelled(labelOf(name), "Not available", "")
	case newEntry(membersOf(value)).hasBody():
		o.inner().object(name, value, level)
	default:
		o.under(name, level, func(inner outline, level int) { inner.object(name, value, level) })
	}
}

// image writes a picture. That may be a landing page's picture, whose source is govspeak's code for one of the item's images.
func (o outline) image(name string, m members) {
	picture := describedPicture(m)
	picture.URL = cmp.Or(picture.URL, bestAsset(m.objects("assets")).line("file"))
	source := m.line("url", "source", "sources.desktop")
	code, isEmbed := strings.CutPrefix(strings.Trim(source, "[]"), "Image:")
	if isEmbed && o.page != nil {
		picture = describedPicture(o.page.named("images", strings.TrimSpace(code)))
		picture.Alt = cmp.Or(m.line("alt"), picture.Alt)
		picture.Caption = cmp.Or(m.line("caption"), picture.Caption)
	}
	namesAddress := source != "" && !isEmbed
	if !o.picture(picture) && namesAddress && !o.quiet {
		o.Report("%.60s is not shown, since %.80q is neither a URL nor a path from the root", name, source)
	}
}

func (o outline) inner() outline {
	o.top = false
	o.depth++
	return o
}

// under gives a member its heading, unless its name says nothing to a reader.
func (o outline) under(name string, level int, write func(inner outline, level int)) {
	o.counts = strings.HasSuffix(name, "_counts")
	if labelOf(name) == "" {
		write(o.inner(), level)
	} else {
		o.Under(level, labelOf(name), func() { write(o.inner(), level+1) })
	}
}

func (o outline) leaveOut(name string) {
	if !o.quiet {
		o.Report("%.60s is not shown, since its value looks like a code", name)
	}
}

func (o outline) labelled(label, value, address string) {
	if o.top && label != "" {
		o.fact(label, value, address)
		return
	}
	o.In("p", func() {
		if label != "" {
			o.Put("strong", label+":")
			o.Text(" ")
		}
		o.Link(address, value)
	})
}

// body writes a text that is HTML or govspeak, or a list of one text in both.
func (o outline) body(value jsontext.Value) {
	content, isHTML := rendition(value)
	source := bodyOf(value)
	if isHTML || content == nil && markup.IsAllHTML(source) {
		o.HTML(source)
	} else {
		o.Govspeak(source)
	}
}

func (o outline) text(name string, value jsontext.Value, level int) {
	text := strings.TrimSpace(bodyOf(value))
	at, isTime := timeIn(text)
	id, isUUID := model.ParseUUID(text)
	isWord := !strings.ContainsAny(text, " \n")
	switch label := labelOf(name); {
	case text == "":
	case isUUID:
		o.In("div", func() { o.document(id) })
	case isTime && label == "":
		o.In("p.meta", func() { o.Time(at, dayLayout) })
	case isTime && deadlines[name]:
		o.labelled(label, at.Format(minuteLayout), "")
	case isTime:
		o.labelled(label, at.Format(dayLayout), "")
	case isWord && markup.IsAddress(text) && isPictureName(name):
		o.picture(Picture{URL: text})
	case isWord && markup.IsAddress(text):
		o.In("p", func() { o.Link(text, cmp.Or(label, text)) })
	case isWord && strings.Contains(text, "@"):
		o.labelled(label, text, mailTo(text))
	case isPhone(name, text):
		o.labelled(cmp.Or(label, "Telephone"), text, dial(text))
	case isCode(text) && codesToSpell[name]:
		o.labelled(label, humanised(text), "")
	case isCode(text) && !isProseName(name):
		o.leaveOut(name)
	case markup.IsHTML(text) || name == "body" || looksLikeMarkdown(text):
		o.under(name, level, func(outline, int) { o.body(value) })
	case label != "" && isShortPlainLine(text):
		o.labelled(label, text, "")
	default:
		o.under(name, level, func(outline, int) { o.prose(text) })
	}
}

func isShortPlainLine(text string) bool {
	return len(text) <= 100 && !strings.Contains(text, "\n") && !markup.HasHTML(text)
}

// document links to a document that is named by its content_id.
func (o outline) document(id model.UUID) {
	if o.page == nil {
		return
	}
	target := o.page.linked(id)
	if target != nil {
		o.page.placed[string(target.UUID)] = true
		o.Link(target.URL, target.Title)
		o.Put("p", target.Standfirst)
	}
}

// list writes sections one after another, and anything smaller as items.
func (o outline) list(name string, values []jsontext.Value, level int) {
	isSection := func(value jsontext.Value) bool {
		content, _ := rendition(value)
		return content != nil || markup.IsHTML(textOf(value, 100)) || value.Kind() == '{' && newEntry(membersOf(value)).isSection()
	}
	list, item := "ul.entries", "li"
	switch {
	case name == "steps":
		list = "ol.sequence"
	case !historyLists[name] && slices.ContainsFunc(values, isSection):
		list, item = "div", "div"
	case name == "allowed_values" || name == "facet_choices":
		list = "ul.choices"
	}
	o.In(list, func() {
		for _, value := range values {
			o.In(item, func() { o.item(name, value, level) })
		}
	})
}

func (o outline) item(name string, value jsontext.Value, level int) {
	text := scalarOf(value)
	id, isUUID := model.ParseUUID(text)
	switch {
	case isUUID:
		o.document(id)
	case isCode(text) && codesToSpell[name]:
		o.Text(humanised(text))
	case isCode(text) && !isProseName(name):
		o.leaveOut(name)
	case value.Kind() == '{':
		o.object("", value, level)
	case o.depth < maxOutlineDepth && isGiven(value):
		o.member("text", value, level)
	}
}
