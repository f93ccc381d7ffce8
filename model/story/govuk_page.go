package story

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story/markup"
)

// govukPage writes one item.
type govukPage struct {
	*composer
	details members
	links   govukLinks
	// placed are the attachments, by id, and the linked documents that the text has shown already.
	placed map[string]bool
}

func (govuk) compose(c *composer) {
	p := &govukPage{composer: c, details: c.doc.object("details"), links: c.story.links(), placed: map[string]bool{}}
	c.Embed = p.embed
	if markup.HasHTML(c.doc.text("description")) && !c.doc.has("standfirst") {
		c.page.StandfirstHTML = c.html(func() { c.HTML(c.doc.text("description")) })
	}
	p.masthead()
	p.notices()
	p.updated()
	p.applicability()
	p.metadata()

	o := outline{composer: c, page: p, top: true}
	rest := members{Object: slices.Clone(p.details.Object[:min(len(p.details.Object), maxElements)])}
	rest.Object = slices.DeleteFunc(rest.Object, func(m rawjson.Member) bool { return shownElsewhere[rawjson.Text(m.Name)] })
	main := mainTextOf(rest)
	if main != "" && !c.doc.has("body") {
		c.page.Body = c.html(func() { o.body(rest.Get(main)) })
		rest.Object = rest.Without(main)
	}
	c.parts(func(part members) { o.body(part.Get("body")) })
	c.page.Details = c.html(func() {
		p.otherImages()
		o.members(rest, 2)
	})
	p.linkGroups()
}

// shownElsewhere are the members of details that have a place of their own in a page.
var shownElsewhere = markup.Set(`parts image images logo government national_applicability metadata withdrawn_notice
	alert_status downtime_message beta_message breadcrumbs first_public_at`)

// otherImages writes the images that GOV.UK shows in a place that this page lacks, such as a sidebar.
func (p *govukPage) otherImages() {
	for _, image := range p.details.objects("images") {
		picture := describedPicture(image)
		isPlaced := !image.has("type") || imagesWithAPlace[strings.ToLower(image.line("type"))]
		if !isPlaced && picture.URL != p.story.picture.URL {
			p.picture(picture)
		}
		if image.has("type") && picture.URL == "" {
			p.Report("the %.40s image of details.images is not shown, since it has no address", image.line("type"))
		}
	}
}

// imagesWithAPlace are the types of the images that the masthead or a body shows, or that are for other pages.
var imagesWithAPlace = markup.Set("logo govspeak_embed default_news_image")

// mainTextOf names the member that is the story's body.
func mainTextOf(details members) string {
	for _, name := range []string{"body", "introductory_paragraph", "introduction", "summary", "explanation"} {
		if details.text(name) != "" {
			return name
		}
	}
	return ""
}

// masthead says what kind of paper it is, or gives an organisation's name as its logo has it.
func (p *govukPage) masthead() {
	if p.details.Get("political") != nil {
		p.page.Kicker = humanised(p.doc.line("document_type"))
	}
	name := p.details.plain("logo.formatted_title")
	if !strings.Contains(p.story.Title, name) {
		p.page.Kicker = name
	}
	logo := describedPicture(p.details.object("logo.image"))
	for _, image := range p.details.objects("images") {
		if image.line("type") == "logo" {
			logo = cmp.Or(logo, describedPicture(image))
		}
	}
	p.notice(func() { p.In("p.logo", func() { p.Image(logo.URL, logo.Alt) }) })
}

// travelAlerts are the warnings of travel advice.
var travelAlerts = map[string]string{
	"avoid_all_travel_to_parts":                       "The advice is against all travel to parts of the country.",
	"avoid_all_travel_to_whole_country":               "The advice is against all travel to the whole country.",
	"avoid_all_but_essential_travel_to_parts":         "The advice is against all but essential travel to parts of the country.",
	"avoid_all_but_essential_travel_to_whole_country": "The advice is against all but essential travel to the whole country.",
}

func (p *govukPage) notices() {
	if p.story.IsWithdrawn() {
		p.notice(func() { p.In("div.withdrawn", func() { p.withdrawal(withdrawalOf(p.doc)) }) })
	}
	government := p.details.object("government")
	for _, linked := range p.shown("government") {
		government = members{Object: slices.Concat(linked.members.Object, linked.members.object("details").Object)}
	}
	if p.details.is("political", true) && government.is("current", false) {
		p.notice(func() { p.Put("p.callout", "This was published under the "+government.line("title")) })
	}
	for _, alert := range p.details.lines("alert_status") {
		p.notice(func() { p.Put("p.callout warning", cmp.Or(travelAlerts[alert], humanised(alert))) })
	}
	for _, name := range []string{"downtime_message", "beta_message"} {
		p.notice(func() { p.In("div.callout", func() { p.prose(p.details.text(name)) }) })
	}
}

// withdrawalOf returns an item's withdrawal notice. It is empty if the item is not withdrawn, in which case the
// notice may be an empty object.
func withdrawalOf(m members) members {
	for _, path := range []string{"withdrawn_notice", "details.withdrawn_notice"} {
		notice := m.object(path)
		if notice.has("explanation") || notice.has("withdrawn_at") {
			return notice
		}
	}
	return members{}
}

func (p *govukPage) withdrawal(notice members) {
	p.In("h2", func() {
		p.Text("This page was withdrawn")
		at := notice.time("withdrawn_at")
		if !at.IsZero() {
			p.Text(" on ")
			p.Time(at, dayLayout)
		}
	})
	outline{composer: p.composer, page: p}.body(notice.Get("explanation"))
}

// updated adds the day of the last change as a fact, if the change history has more than the first publication.
func (p *govukPage) updated() {
	history := p.details.objects("change_history")
	if len(history) > 1 && p.story.Modified.Sub(p.story.Published) >= 24*time.Hour {
		p.fact("Last updated", p.story.Modified.Format(dayLayout), "")
	}
}

// applicability names the nations that the page applies to, and links to the pages for the other nations.
func (p *govukPage) applicability() {
	var applies []string
	var others []members
	for _, member := range p.details.object("national_applicability").Object {
		nation := membersOf(member.Value)
		if nation.is("applicable", true) {
			applies = appendSome(applies, nation.line("label"))
		} else if nation.has("alternative_url") {
			others = append(others, nation)
		}
	}
	p.fact("Applies to", strings.Join(applies, ", "), "")
	for _, nation := range others {
		p.fact("Elsewhere", "Guidance for "+nation.line("label"), nation.line("alternative_url"))
	}
}

// metadata gives a specialist document's facets, with the names and labels that its finder has for them.
func (p *govukPage) metadata() {
	facets := map[string]members{}
	for _, finder := range p.shown("finder") {
		for _, facet := range finder.members.objects("details.facets") {
			facets[facet.line("key")] = facet
		}
	}
	for _, member := range p.details.object("metadata").Object {
		name := rawjson.Text(member.Name)
		if strings.HasPrefix(name, "hidden_") || p.Stopped() {
			continue
		}
		facet := facets[name]
		p.Charge(len(facet.Get("allowed_values")))
		labels := map[string]string{}
		for _, allowed := range facet.objects("allowed_values") {
			labels[allowed.code("value")] = allowed.line("label")
		}
		var values []string
		address := ""
		for _, value := range listOf(member.Value) {
			text := cmp.Or(scalarOf(value), membersOf(value).line("label", "title", "name", "value"))
			if text == "" && value.Kind() == '{' && isGiven(value) {
				p.Report("metadata.%.60s is not shown, since it has no label", name)
			}
			if markup.IsAddress(text) {
				address = text
			}
			values = appendSome(values, cmp.Or(labels[text], p.spelledOut(text)))
		}
		p.fact(cmp.Or(facet.line("name"), humanised(name)), strings.Join(values, ", "), address)
	}
}

// spelledOut makes words of a value that may be a date, a code or a linked document.
func (p *govukPage) spelledOut(text string) string {
	if at, ok := timeIn(text); ok {
		return at.Format(dayLayout)
	} else if id, ok := model.ParseUUID(text); ok {
		return p.linked(id).title()
	} else if isCode(text) {
		return humanised(text)
	}
	return plain(text)
}
