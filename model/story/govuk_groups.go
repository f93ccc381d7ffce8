package story

import (
	"cmp"
	"slices"
	"strings"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story/markup"
)

// Relation is a link that its target lists in return. Kind is GOV.UK's name for that list.
type Relation struct {
	Kind   string
	Target model.UUID
}

// Translations is the relation between a page and its own key, which all of its translations share.
const Translations = "available_translations"

// Relations lists the other kinds of relation, in the order of their sections.
var Relations = []string{"children", "documents", "document_collections", "part_of_step_navs"}

// relationOf has the kind of relation that each group of links makes.
var relationOf = markup.Index(map[string]string{
	"children": "parent parent_taxons root_taxon manual active_top_level_browse_page",
	"documents": `organisations primary_publishing_organisation worldwide_organisations document_collections taxons topics
		mainstream_browse_pages finder topical_events world_locations people speaker roles policy_areas field_of_operation
		service_manual_topics`,
	"document_collections": "documents",
	"part_of_step_navs":    "pages_part_of_step_nav",
})

var groupTitles = map[string]string{
	"children": "In this section", "child_taxons": "Subtopics", "document_collections": "Part of these collections",
	"part_of_step_navs": "Part of", "related_to_step_navs": "Related guides", "secondary_to_step_navs": "Related guides",
	"related": "Related", "ordered_related_items": "Related content", "ordered_related_items_overrides": "Related content",
	"suggested_ordered_related_items": "You may also want", "taxons": "Topics", "parent_taxons": "Wider topics",
	"mainstream_browse_pages": "Explore the topic", "primary_publishing_organisation": "Published by",
	"original_primary_publishing_organisation": "First published by", "finder": "More like this", "linked_items": "Documents",
	"related_mainstream_content": "Related content", "email_alert_signup": "Email alerts",
	"ordered_foi_contacts": "Freedom of information", "role_appointments": "Appointments", "parent": "Part of",
	"content_owners": "Maintained by",
}

// GroupTitle is the heading of a group of links.
func GroupTitle(name string) string {
	return cmp.Or(groupTitles[name], humanised(strings.TrimPrefix(name, "ordered_")))
}

// unlistedGroups are the groups of links that a page shows in another way, or not at all.
var unlistedGroups = markup.Set("available_translations organisations embed meets_user_needs")

func (t *Target) title() string {
	if t == nil {
		return ""
	}
	return t.Title
}

// ofLink returns a link's target, or nil if there is nothing to show.
func (t *targets) ofLink(link govukLink) *Target {
	if len(link.ids) == 0 && link.copied.Object != nil {
		return t.targetOf("", link.copied, true)
	}
	for _, id := range link.ids {
		target := t.find(id, link.copied)
		if target != nil {
			return target
		}
	}
	return nil
}

// linked finds a document that details name by its content_id.
func (p *govukPage) linked(id model.UUID) *Target {
	link, known := p.links.byID[id]
	if !known {
		link.ids = []model.UUID{inLocale(id, localeOf(p.doc)), id}
	}
	p.Charge(len(link.copied.Get("details")))
	return p.targets.ofLink(link)
}

func (p *govukPage) shown(group string) (targets []*Target) {
	for _, link := range p.links.own {
		if link.group == group {
			targets = appendSome(targets, p.targets.ofLink(link))
		}
	}
	return targets
}

func (p *govukPage) linkGroups() {
	page := p.page
	page.Breadcrumbs = p.targets.breadcrumbs(p.story.Message.UUID, firstOf(p.shown("parent")), p.links.copies)
	if page.Breadcrumbs == nil {
		for _, crumb := range p.details.objects("breadcrumbs") {
			address := markup.Href(crumb.line("href", "base_path", "link"))
			page.Breadcrumbs = append(page.Breadcrumbs, Link{Title: crumb.line("title", "section_id"), URL: address})
		}
	}
	page.Organisations = linksTo(p.shown("organisations"))
	page.Translations = linksTo(p.shown(Translations))
	for _, target := range slices.Concat(p.shown("organisations"), p.shown("parent")) {
		p.placed[string(target.UUID)] = true
	}
	for _, link := range p.links.own {
		p.list(link)
	}
	if p.links.leftOut > 0 {
		p.Report("%d links are left out, since only the first %d count", p.links.leftOut, maxImplied)
	}
	p.relations()
}

// list adds a link to its group, unless the page has it already.
func (p *govukPage) list(link govukLink) {
	target := p.targets.ofLink(link)
	if target.title() == "" || unlistedGroups[link.group] {
		return
	}
	if p.placed[string(target.UUID)] && !detailedGroups[link.group] {
		return
	}
	p.placed[string(target.UUID)] = target.UUID != "" && strings.HasSuffix(link.group, "publishing_organisation")
	shown := target.Link
	shown.Details = p.html(func() { p.describe(link, target) })
	groups := p.page.Links
	if len(groups) == 0 || groups[len(groups)-1].Name != link.group {
		groups = append(groups, LinkGroup{Name: link.group, Title: GroupTitle(link.group)})
	}
	last := &groups[len(groups)-1]
	if !slices.Contains(last.Links, shown) {
		last.Links = append(last.Links, shown)
	}
	p.page.Links = groups
}

// describe writes what GOV.UK shows of a target beside its title: a portrait, a person's roles, a contact's numbers.
func (p *govukPage) describe(link govukLink, target *Target) {
	if target.members.line("schema_name") == "person" {
		portrait := describedPicture(target.members.object("details.image"))
		p.Image(portrait.URL, portrait.Alt)
	}
	p.targetDetails(link.group, target)
	links := link.copied.object("links")
	for _, group := range nestedGroups {
		for _, copied := range links.objects(group) {
			id := linkedID(copied)
			nested := p.targets.find(id, p.links.copies[id])
			if nested != nil && !copied.is("details.current", false) {
				p.In("p", func() { p.Link(nested.URL, nested.Title) })
				p.targetDetails(group, nested)
			}
		}
	}
}

func (p *govukPage) targetDetails(group string, target *Target) {
	if !detailedGroups[group] || group == "finder" {
		return
	}
	details := target.members.object("details")
	if details.plain("description") == target.Standfirst {
		details.Object = details.Without("description")
	}
	p.Charge(target.size)
	outline{composer: p.composer, page: p, quiet: true, title: target.Title}.members(members{Object: details.Without("title")}, 4)
}

// relations records which pages should list this page in return. As on GOV.UK, a withdrawn page is listed by none.
func (p *govukPage) relations() {
	key, ok := model.ParseUUID(p.doc.Text("content_id"))
	if !ok {
		key = p.story.Message.UUID
	}
	p.page.Key = key
	relations := []Relation{{Translations, key}}
	for _, link := range p.links.own {
		if relationOf[link.group] != "" && link.contentID != "" && !p.story.IsWithdrawn() {
			relations = append(relations, Relation{relationOf[link.group], link.contentID})
		}
	}
	p.page.LinksTo = distinct(relations)
}
