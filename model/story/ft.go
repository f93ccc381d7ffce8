package story

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story/markup"
)

// ft reads this service's own format, which is the Financial Times's with Markdown and parts added.
type ft struct{ common }

func (ft) recognises(members) bool { return true }

func (f ft) contentType(m members) string {
	written := f.common.contentType(m)
	for _, listed := range m.lines("types") {
		written = cmp.Or(written, listed)
	}
	return ontologyName(written)
}

func (f ft) isComponent(m members) bool { return IsComponentType(f.contentType(m)) || isCollection(m) }

// isCollection recognises the FT's bare list of stories, which has no type and no words of its own.
func isCollection(m members) bool {
	return m.Get("items").Kind() == '[' && titleOf(m) == "" && !m.has("body") && !m.has("bodyXML")
}

// ontologyName makes "Article" of "http://www.ft.com/ontology/content/Article".
func ontologyName(written string) string {
	if strings.Contains(written, "/ontology/") {
		return written[strings.LastIndexByte(written, '/')+1:]
	}
	return written
}

// A picture is two hops away: an image set has members, which have addresses.
var (
	mediaFields = strings.Fields(`type title displayTitle description caption source members binaryUrl externalBinaryUrl copyright
		dataSource poster accessibility.transcript accessibility.captions blocks basePath accessLevel`)
	mediaView  = model.View{Fields: mediaFields, Follow: "members"}
	teaserView = model.View{Fields: strings.Fields("title standfirst basePath")}
)

// maxImplied keeps a document's implied dependencies well within model.MaxTargets.
const maxImplied = 1500

func (ft) implied(m members, shown bool) []model.Group {
	if !shown {
		return nil
	}
	// An embedded copy of an image set is not followed, so its members are listed here, in case one of them is removed.
	tree := bodyTreeOf(m)
	embedded, copies := embeddedIn(m, tree), copiesIn(m, tree)
	for _, copied := range copies {
		embedded = append(embedded, referencesAt(copied, "members")...)
	}
	hasCopies := len(copies) > 0
	group := func(name string, view model.View, ids []model.UUID) model.Group {
		view.Copied = hasCopies && view.Follow != ""
		g := model.Group{Name: name}
		for _, id := range distinct(ids[:min(len(ids), maxImplied/3)]) {
			g.References = append(g.References, model.Reference{UUID: id, View: view})
		}
		return g
	}
	return []model.Group{
		group("mainImage", mediaView, appendSome(referencesAt(m, "mainImage"), referenceOf(leadImage(m).Get("id")))),
		group(embedsGroup, mediaView, embedded),
		group("members", mediaView, referencesAt(m, "members")),
		group("items", teaserView, referencesAt(m, "items", "contains")),
		group("related", teaserView, referencesAt(m, "curatedRelatedContent")),
	}
}

func referencesAt(m members, paths ...string) (ids []model.UUID) {
	for _, path := range paths {
		for _, value := range m.list(path) {
			ids = appendSome(ids, referenceOf(value))
		}
	}
	return ids
}

// copiesIn lists what the FT's own API has expanded within a document.
func copiesIn(m members, tree *ftTree) []members {
	copies := append(m.objects("embeds"), tree.copies...)
	if m.has("mainImage.members") {
		copies = append(copies, m.object("mainImage"))
	}
	if leadImage(m).has("image") {
		copies = append(copies, leadImage(m).object("image"))
	}
	return copies
}

// embeddedIn lists what a body shows of other content: all that is embedded, and the titles of links that have no text.
func embeddedIn(m members, tree *ftTree) (ids []model.UUID) {
	bodies := []string{tree.xml.String()}
	for _, name := range []string{"body", "bodyXML"} {
		if bytes.Contains(m.Get(name), []byte("ontology")) || bytes.Contains(m.Get(name), []byte("data-embedded")) {
			bodies = append(bodies, m.text(name))
		}
	}
	for _, body := range slices.DeleteFunc(bodies, func(body string) bool { return body == "" }) {
		for tag := range markup.Tags(body) {
			if isContentTag(tag) && (isEmbedded(tag) || tag.Empty) {
				ids = appendSome(ids, targetOfTag(tag))
			}
		}
	}
	return ids
}

func isContentTag(tag *markup.Tag) bool { return tag.Name == "content" || tag.Name == "ft-content" }

var embeddedTypes = markup.Set("ImageSet Image Graphic MediaResource ClipSet")

func isEmbedded(tag *markup.Tag) bool {
	return tag.Get("data-embedded") == "true" || embeddedTypes[ontologyName(tag.Get("type"))]
}

func targetOfTag(tag *markup.Tag) model.UUID {
	id, _ := model.TrailingUUID(cmp.Or(tag.Get("id"), tag.Get("url")))
	return id
}

func (ft) read(s *Story) {
	description := s.members.source("description", "descriptionXML")
	isMarkup := strings.HasPrefix(description, "<p>") || strings.HasPrefix(description, "<body>") // A package's description is markup.
	if isMarkup && !s.members.has("standfirst") {
		s.Standfirst = plain(description)
	}
	s.Standfirst = cmp.Or(s.Standfirst, s.members.line("topper.standfirst", "alternativeStandfirsts.promotionalStandfirst"),
		s.members.plain("fields.standfirst", "fields.trailText"))
}

func (ft) compose(c *composer) {
	b := ftBody{composer: c, copies: map[model.UUID]members{}}
	tree := bodyTreeOf(c.doc)
	for _, copied := range copiesIn(c.doc, tree) {
		id, _ := model.TrailingUUID(copied.line("uuid", "id"))
		b.copies[id] = copied
	}
	c.Element = b.element
	c.page.Lead = c.html(func() { b.recording(c.doc, c.story.Picture().URL) })
	c.notice(b.topper)
	c.notice(func() {
		c.HTML(c.doc.text("summary.bodyXML"))
		if c.Len() == 0 {
			b.textOrTree(c.doc, "summary.bodyTree")
		}
	})
	c.page.Body = c.html(func() {
		b.tree(tree)
		if c.Len() == 0 {
			c.Body(c.doc.text("body", "bodyXML", "details.body", "openingXML"))
		}
		b.blocks(c.doc)
		if c.Len() == 0 {
			guardianBody{composer: c}.body()
		}
		if c.Len() == 0 {
			b.withoutBody()
		}
	})
	if c.page.Body == "" && c.doc.has("bodyTree") && c.doc.at("bodyTree").Kind() != '{' {
		c.Report("bodyTree is not shown, since it is not a JSON object")
	}
	c.page.Details = c.html(func() {
		c.Under(2, "Transcript", func() { b.textOrTree(c.doc, "accessibility.transcript", "transcript") })
		c.Under(2, "Coming next", func() { c.prose(c.doc.text("unpublishedContentDescription")) })
		if !c.doc.has("binaryUrl") {
			c.Put("p.meta", c.doc.line("copyright.notice"))
		}
	})
}
