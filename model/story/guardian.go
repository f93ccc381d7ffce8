package story

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story/markup"
)

// guardian reads a story of the Guardian's Content API.
type guardian struct{ common }

func (guardian) recognises(m members) bool { return m.Get("webTitle").Kind() == '"' }

func (guardian) identify(m members) (model.UUID, error) {
	code := m.code("fields.internalComposerCode")
	id := model.CleanName(strings.Trim(m.Text("id"), "/ "))
	switch {
	case code != "":
		return derivedUUID("internalComposerCode", strings.ToLower(code)), nil
	case id != "":
		return derivedUUID("id", id), nil
	}
	return "", errors.New("id is missing, and so are uuid and fields.internalComposerCode")
}

var internalCodes = map[string]string{
	"fields.internalPageCode": "internal-code/page/", "fields.internalContentCode": "internal-code/content/",
}

// otherPaths returns a story's other addresses. When its address changes, its id stays: webUrl then has the present address, and
// aliasPaths the former addresses.
func otherPaths(m members) (paths []string) {
	var written []string
	if !strings.HasSuffix(m.Text("webUrl"), "/"+m.Text("id")) || m.has("basePath") {
		written = append(written, m.Text("webUrl"))
	}
	for _, alias := range m.list("aliasPaths") {
		written = append(written, cmp.Or(scalarOf(alias), membersOf(alias).Text("path")))
	}
	for _, text := range written[:min(len(written), maxAliases)] {
		if path, err := model.ParsePath(text); err == nil && path != "/" {
			paths = append(paths, path)
		}
	}
	return distinct(paths)
}

const maxAliases = 100

func (guardian) names(m members) []string {
	names := []string{m.Text("apiUrl")}
	for _, path := range otherPaths(m) {
		names = append(names, path[1:])
	}
	for member, prefix := range internalCodes {
		if m.code(member) != "" {
			names = append(names, prefix+m.code(member))
		}
	}
	return names
}

func (guardian) path(m members) string { return strings.TrimSpace(m.Text("id")) }

func (g guardian) contentType(m members) string {
	return cmp.Or(g.common.contentType(m), m.Text("typeName"))
}

func (g guardian) published(m members) time.Time {
	if m.has("webPublicationDate") {
		return cmp.Or(m.time("webPublicationDate"), g.common.published(m))
	}
	return cmp.Or(m.time("fields.firstPublicationDate"), g.common.published(m))
}

func (guardian) hold(m members, now time.Time) Hold {
	m = m.split("fields")
	switch {
	case endOf(m).Kind != NotHeld:
		return endOf(m)
	case m.is("fields.isLive", false):
		return notLiveHold
	}
	return scheduled(now, markAt(m, "fields.scheduledPublicationDate"))
}

// endOf returns the hold of a story that has expired or gone, and the zero Hold for any other story.
func endOf(m members) Hold {
	switch {
	case m.is("isExpired", true):
		return Hold{Kind: Withdrawn, Reason: "it has expired"}
	case m.is("isGone", true):
		return Hold{Kind: Withdrawn, Reason: "it has gone"}
	}
	return Hold{}
}

// isOffSite reports whether a story lists its channels, and is not available on "open", which is the website.
// It goes by the shape of a channel too, since a dependant's view of a story may lack what the format is known by.
func isOffSite(m members) bool {
	channels := m.objects("channels")
	if len(channels) == 0 || !(guardian{}).recognises(m) && !channels[0].has("fields.isAvailable") {
		return false
	}
	return !slices.ContainsFunc(channels, func(channel members) bool {
		return strings.EqualFold(channel.line("channelId"), "open") && !channel.is("fields.isAvailable", false)
	})
}

// The Content API's own tags, which no reader sees.
var unseenTags = markup.Set("tracking campaign")

func (guardian) read(s *Story) {
	m := s.members
	s.Standfirst = cmp.Or(s.Standfirst, m.plain("fields.standfirst", "fields.trailText"))
	s.Byline = m.plain("byline", "fields.byline", "fields.bylineHtml")
	for _, path := range otherPaths(m) {
		s.Routes = append(s.Routes, Route{Path: strings.ReplaceAll(path, "%", "%25")})
	}
	var contributors []string
	for _, tag := range m.objects("tags") {
		kind := strings.ToLower(tag.line("type", "typeName"))
		if !unseenTags[kind] {
			s.ownTopics = append(s.ownTopics, Topic{tag.line("webTitle"), tag.line("id")})
		}
		if kind == "contributor" {
			contributors = appendSome(contributors, tag.line("webTitle"))
		}
	}
	s.Byline = cmp.Or(s.Byline, strings.Join(contributors, ", "))
	for _, element := range mainElements(m) {
		if element.kind == "image" {
			s.picture = cmp.Or(element.picture(), s.picture)
			break
		}
	}
}

// mainElements returns the elements of the main block, or else the main elements of the older list "elements".
func mainElements(m members) []element {
	elements := elementsOf(m.objects("blocks.main.elements"))
	if len(elements) == 0 {
		return listedElements(m, "main")
	}
	return elements
}

func (guardian) compose(c *composer) {
	m := c.doc.split("fields", "blocks")
	c.doc = m
	b := guardianBody{composer: c}
	c.Element = b.placeholder
	c.page.Kicker = m.line("sectionName", "section.webTitle")
	c.page.StandfirstHTML = c.html(func() {
		trail, standfirst := m.text("fields.trailText"), m.text("fields.standfirst")
		if !strings.Contains(plain(standfirst), plain(trail)) {
			c.In("div", func() { c.HTML(trail) })
		}
		c.In("div", func() { c.HTML(standfirst) })
	})
	b.sponsors()
	if m.has("fields.starRating") {
		c.fact("Rating", m.code("fields.starRating")+" out of 5 stars", "")
	}
	c.page.Lead = c.html(b.lead)
	if !m.has("body") && !m.has("bodyXML") {
		c.page.Body = c.html(b.body)
	}
	c.page.Details = c.html(func() {
		b.crossword(m.object("crossword"))
		c.In("div.meta", func() { c.prose(m.text("fields.contributorBio")) })
	})
}

func (b guardianBody) sponsors() {
	for _, found := range b.story.sponsorships() {
		b.notice(func() {
			b.In("p.sponsor", func() {
				b.Text(found.label)
				if found.name != "" {
					b.Text(" ")
					b.Link(found.link, found.name)
				}
				b.Image(found.logo, "")
			})
		})
	}
}

// crossword gives the clues, and keeps the solutions back.
func (b guardianBody) crossword(m members) {
	b.prose(m.text("instructions"))
	if m.has("creator.name") {
		b.Put("p", "Set by "+m.line("creator.name"))
	}
	for _, direction := range []string{"across", "down"} {
		b.Under(2, humanised(direction), func() {
			b.In("ul.unmarked", func() {
				for _, entry := range m.objects("entries") {
					if strings.EqualFold(entry.line("direction"), direction) {
						b.In("li", func() { b.rich(joined(" ", entry.code("humanNumber"), entry.text("clue"))) })
					}
				}
			})
		})
	}
	if m.has("pdf") {
		b.In("p", func() { b.Link(m.line("pdf"), "The grid, to print") })
	}
}
