package story

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story/markup"
)

// govukLink is one entry of links: a bare UUID, or an expanded copy of its target.
type govukLink struct {
	group     string
	contentID model.UUID
	// ids are the documents that the link may mean, the translation first.
	ids    []model.UUID
	copied members
}

// govukLinks holds an item's links, up to maxImplied of them.
type govukLinks struct {
	own []govukLink
	// nested are the links of copies that the page shows too, such as a parent's parent.
	nested  []govukLink
	copies  map[model.UUID]members
	byID    map[model.UUID]govukLink
	leftOut int
}

var (
	nestedGroups = []string{"role_appointments", "role", "person", "contact"}
	// detailedGroups are shown with their targets' details.
	detailedGroups = markup.Set(`contact contacts ordered_contacts ordered_foi_contacts main_office home_page_offices role
		part_of_step_navs embed finder`)

	linkFields = strings.Fields(`title description base_path locale schema_name document_type basePath standfirst webTitle id
		details.acronym details.current details.image details.url channels.channelId channels.fields.isAvailable`)
	detailFields = append(slices.Clip(linkFields), "details", "phone", "email", "accessLevel")
)

// linkedID is "" for a copy that cannot be identified.
func linkedID(copied members) model.UUID {
	id, _ := govuk{}.identify(copied)
	return id
}

// linkGroupsOf reads expanded_links, where the Publishing API puts its copies, and links, where the content store does.
// A group that both have is taken from expanded_links.
func linkGroupsOf(m members) rawjson.Object {
	groups := m.object("expanded_links").Object
	if groups == nil {
		return m.object("links").Object
	}
	expanded := map[string]bool{}
	for _, group := range groups {
		expanded[rawjson.Text(group.Name)] = true
	}
	return append(groups, slices.DeleteFunc(m.object("links").Object, func(group rawjson.Member) bool {
		return expanded[rawjson.Text(group.Name)]
	})...)
}

func linksOf(m members) govukLinks {
	links := govukLinks{copies: map[model.UUID]members{}, byID: map[model.UUID]govukLink{}}
	locale := localeOf(m)
	self := linkedID(m)
	for _, member := range linkGroupsOf(m) {
		group := rawjson.Text(member.Name)
		for _, value := range listOf(member.Value) {
			link := govukLink{group: group, copied: membersOf(value)}
			link.contentID, _ = model.ParseUUID(cmp.Or(textOf(value, 100), link.copied.Text("content_id")))
			if link.copied.Object != nil {
				link.ids = appendSome(nil, linkedID(link.copied))
			} else if link.contentID != "" {
				link.ids = distinct([]model.UUID{inLocale(link.contentID, locale), link.contentID})
			}
			if !slices.Contains(link.ids, self) && links.add(&links.own, link) {
				links.byID[link.contentID] = link
			}
		}
	}
	for _, link := range links.own {
		links.addNested(link, 0)
	}
	return links
}

func (l *govukLinks) add(list *[]govukLink, link govukLink) bool {
	if len(l.own)+len(l.nested) >= maxImplied {
		l.leftOut++
		return false
	}
	*list = append(*list, link)
	for _, id := range link.ids {
		if len(link.copied.Object) > len(l.copies[id].Object) {
			l.copies[id] = link.copied
		}
	}
	return true
}

func (l *govukLinks) addNested(link govukLink, depth int) {
	groups := nestedGroups
	if link.group == "parent" && depth < model.MaxFollowDepth {
		groups = []string{"parent"}
	} else if depth > 0 {
		return
	}
	links := link.copied.object("links")
	for _, group := range groups {
		for _, copied := range links.objects(group) {
			next := govukLink{group: group, ids: appendSome(nil, linkedID(copied)), copied: copied}
			if !copied.is("details.current", false) && l.add(&l.nested, next) {
				l.addNested(next, depth+1)
			}
		}
	}
}

func (link govukLink) view() model.View {
	view := model.View{Fields: linkFields, Copied: link.copied.Object != nil}
	if detailedGroups[link.group] {
		view.Fields = detailFields
	}
	if link.group == "parent" {
		view.Follow = "parent"
	}
	return view
}

func (govuk) implied(m members, _ bool) (groups []model.Group) {
	add := func(name string, view model.View, ids ...model.UUID) {
		if len(groups) == 0 || groups[len(groups)-1].Name != name {
			groups = append(groups, model.Group{Name: name})
		}
		for _, id := range ids {
			groups[len(groups)-1].References = append(groups[len(groups)-1].References, model.Reference{UUID: id, View: view})
		}
	}
	links := linksOf(m)
	for _, link := range links.own {
		add(link.group, link.view(), link.ids...)
	}
	for _, link := range links.nested {
		add(embedsGroup, link.view(), link.ids...)
	}
	for _, id := range embeddedInGovspeak(m.Get("details")) {
		view := model.View{Fields: detailFields, Copied: links.copies[id].Object != nil}
		add(embedsGroup, view, distinct([]model.UUID{inLocale(id, localeOf(m)), id})...)
	}
	return groups
}

// embeddedUUID matches the start of an embed.
var embeddedUUID = regexp.MustCompile(`(?i)^(?:\[ *contact *|\[ *embed:link *|\{\{embed:[a-z_]+): *([0-9a-f-]{36})`)

// mayEmbed is a quick test that spares most items the search for embeds. It looks only at the word before each colon.
func mayEmbed(details []byte) bool {
	for {
		before, after, found := bytes.Cut(details, []byte(":"))
		word := bytes.TrimRight(before, " ")
		word = word[max(len(word)-len("ntact"), 0):]
		if !found || bytes.EqualFold(word, []byte("ntact")) || bytes.EqualFold(word, []byte("embed")) {
			return found
		}
		details = after
	}
}

func embeddedInGovspeak(details []byte) (ids []model.UUID) {
	if !mayEmbed(details) {
		return nil
	}
	for len(ids) < maxImplied/3 {
		at := bytes.IndexAny(details, "[{")
		if at < 0 {
			break
		}
		match := embeddedUUID.FindSubmatch(details[at:min(at+100, len(details))])
		if match != nil {
			id, _ := model.ParseUUID(string(match[1]))
			ids = appendSome(ids, id)
		}
		details = details[at+1:]
	}
	return distinct(ids)
}
