package story

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story/markup"
)

// element is an element of a block. Its members are those of the data for its kind, such as imageTypeData.
type element struct {
	members
	// kind is in lower case, with no hyphen.
	kind   string
	assets []members
	// whole is the element as it was written.
	whole members
}

var separators = strings.NewReplacer("-", "", "_", "")

func elementsOf(list []members) (elements []element) {
	for _, m := range list {
		e := element{kind: strings.ToLower(separators.Replace(m.line("type", "typeName"))), assets: m.objects("assets"), whole: m}
		for _, member := range m.Object {
			kind, isData := strings.CutSuffix(rawjson.Text(member.Name), "TypeData")
			if isData && member.Value.Kind() == '{' {
				e.members = membersOf(member.Value)
				e.kind = strings.ToLower(kind)
			}
		}
		if e.Object == nil { // The older form describes each asset, and not the element.
			for _, asset := range e.assets {
				e.Object = append(e.Object, asset.object("typeData").Object...)
			}
		}
		elements = append(elements, e)
	}
	return elements
}

// listedElements returns the elements in the story's older list "elements" that have a relation, such as "main".
func listedElements(m members, relation string) []element {
	listed := slices.DeleteFunc(m.objects("elements"), func(e members) bool { return !strings.EqualFold(e.line("relation"), relation) })
	slices.SortStableFunc(listed, func(a, b members) int { return number(a.code("galleryIndex")) - number(b.code("galleryIndex")) })
	return elementsOf(listed)
}

func number(written string) int {
	n, _ := strconv.Atoi(written) // What is no number is 0.
	return n
}

// bestAsset returns the asset whose width is nearest to wantedWidth.
func bestAsset(assets []members) members {
	distance := func(asset members) int {
		return distanceFromWanted(number(cmp.Or(asset.code("typeData.width"), asset.code("dimensions.width"), asset.code("width"))))
	}
	if len(assets) == 0 {
		return members{}
	}
	return slices.MinFunc(assets, func(a, b members) int { return distance(a) - distance(b) })
}

// assetsOf lists the element's assets of a type, such as "image".
func (e element) assetsOf(kind string) []members {
	return slices.DeleteFunc(slices.Clone(e.assets), func(asset members) bool {
		return !strings.HasPrefix(strings.ToLower(asset.line("mimeType", "type", "typeName")), kind)
	})
}

func (e element) recordings() (files []recording) {
	for _, asset := range slices.Concat(e.assetsOf("video"), e.assetsOf("audio"), e.assetsOf("text/vtt")) {
		file := recording{asset.line("typeData.secureFile", "file"), asset.line("mimeType")}
		if file.mediaType == "" && strings.EqualFold(asset.line("type", "typeName"), "audio") {
			file.mediaType = "audio/mpeg"
		}
		files = append(files, file)
	}
	return files
}

func (e element) picture() Picture {
	assets := slices.Concat(e.assetsOf("image"), e.first("variants").objects("images"))
	if len(assets) == 0 && (e.kind == "image" || e.kind == "cartoon") {
		assets = e.assets
	}
	picture := Picture{
		URL: bestAsset(assets).line("typeData.secureFile", "file"), Alt: e.line("alt", "altText"), Caption: e.plain("caption"),
		Credit: e.credit(),
	}
	if !markup.IsAddress(picture.URL) {
		return Picture{}
	}
	return picture
}

func (e element) credit() string {
	if e.is("displayCredit", false) {
		return ""
	}
	return e.line("credit")
}

func (b guardianBody) elements(elements []element) {
	for _, e := range elements {
		before, reported := b.Len(), len(b.Problems())
		if b.Stopped() || e.kind == "recipe" { // A page shows the message's recipes, so that their takedown holds.
			continue
		}
		b.element(e)
		if e.kind != "text" && len(b.Problems()) == reported && !b.ShowsSince(before) {
			b.Report("an element of the type %.40q has nothing that can be shown", e.kind)
		}
	}
}

func (b guardianBody) element(e element) {
	switch e.kind {
	case "text":
		b.HTML(e.text("html"))
	case "pullquote":
		b.In("blockquote.pull-quote", func() {
			b.prose(e.text("html"))
			b.Put("cite", e.plain("attribution"))
		})
	case "code":
		b.In("pre", func() { b.HTML(e.text("html")) })
	case "contentatom":
		b.embeddedAtom(e.line("atomId"), e.line("atomType"))
	case "richlink", "link", "membership", "callout":
		b.In("aside.box", func() { b.promotion(e) })
	case "list":
		for _, item := range e.objects("items") {
			b.item(item, "h2", "elements")
		}
	case "timeline":
		for _, section := range e.objects("sections") {
			b.Put("h2", section.line("title"))
			for _, event := range section.objects("events") {
				b.item(event, "h3", "main", "body")
			}
		}
	case "cartoon":
		b.cartoon(e)
	default:
		before := b.Len()
		b.media(e)
		if b.Len() == before {
			b.In("aside.box", func() { b.byShape(e.members) })
		}
	}
}

// cartoon writes a picture for each panel, and the caption under the last.
func (b guardianBody) cartoon(e element) {
	panels := e.first("variants").objects("images")
	for i := range len(panels) - 1 {
		b.picture(Picture{URL: panels[i].line("file")})
	}
	if len(panels) > 1 {
		e.assets = panels[len(panels)-1:]
		e.Object = e.Without("variants")
	}
	b.media(e)
}

// item writes an item of a list or a timeline. paths are the members that hold the item's elements.
func (b guardianBody) item(item members, heading string, paths ...string) {
	const maxDepth = 4
	b.Put("p.meta", joined(" · ", item.line("date"), item.line("label")))
	b.Put(heading, item.plain("title"))
	b.In("p.meta", func() { b.rich(item.text("bylineHtml", "byline")) })
	b.Image(item.line("contributorImageOverrideUrl"), "")
	b.prose(item.text("bio"))
	b.depth++
	if b.depth > maxDepth {
		b.Report("what is nested in more than %d lists is left out", maxDepth)
		return
	}
	for _, path := range paths {
		b.elements(elementsOf(item.objects(path)))
	}
	b.prose(item.text("endNote"))
}

func (b guardianBody) promotion(e element) {
	b.Image(e.line("image"), "")
	b.In("p", func() {
		if e.has("linkPrefix") {
			b.Text(e.line("linkPrefix") + " ")
		}
		address := e.line("url", "originalUrl")
		b.Link(address, cmp.Or(e.plain("linkText", "label", "title", "overrideTitle"), address))
	})
	if e.has("linkText") && !strings.Contains(e.line("linkText"), e.line("title")) {
		b.Put("p", e.plain("title"))
	}
	when := ""
	if e.has("start") {
		when = e.time("start").Format(minuteLayout)
	}
	b.Put("p.meta", joined(" · ", e.line("overridePrompt"), e.line("venue"), e.line("location"), when, e.line("price")))
	b.prose(e.text("overrideDescription"))
}

// media writes an element's recording, picture or HTML, or else a link, and then its caption. It is also the fallback for unknown kinds.
func (b guardianBody) media(e element) {
	picture := e.picture()
	title := e.plain("title", "youtubeTitle")
	b.Figure(func() {
		before := b.Len()
		if file, subtitles := bestRecording(e.recordings()); file.address != "" {
			b.Player(file.element(), file.address, cmp.Or(e.line("stillImageUrl"), picture.URL), subtitles...)
		}
		if b.Len() > before {
			return
		}
		html := e.text("html", "youtubeHtml")
		if !strings.Contains(html, "<img") {
			b.Image(picture.URL, picture.Alt)
		}
		b.HTML(html)
		address := e.line("originalUrl", "url", "iframeUrl", "commentUrl")
		leadsNowhere := address != "" && e.kind != "image" && !strings.Contains(html, "<a ") && !strings.Contains(html, "<iframe")
		if leadsNowhere || b.Len() == before && address+e.line("alt") != "" {
			b.In("span.embed", func() { b.Link(address, cmp.Or(e.line("alt"), title, "View this "+e.kind)) })
		}
	}, func() {
		b.caption(func() {
			if title != "" && title != picture.Caption && title != e.plain("caption") {
				b.Put("strong", title)
				b.Text(" ")
			}
			b.rich(e.text("caption", "description", "youtubeDescription"))
			isBlurb := (e.kind == "video" || e.kind == "audio") && e.recordings() == nil // Another site's words about its own player.
			if !isBlurb && e.has("caption") && !strings.Contains(e.text("caption"), e.text("description")) {
				b.Text(" ")
				b.rich(e.text("description"))
			}
		}, cmp.Or(e.credit(), e.line("authorName")))
	})
}
