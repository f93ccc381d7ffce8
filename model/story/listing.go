package story

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story/markup"
)

// IsStory reports whether the document belongs in search results, feeds, backfill and the sitemap:
// it has a page, and is no picture, contact or other component of other pages.
func (s *Story) IsStory() bool { return s.IsPage() && !s.format.isComponent(s.members) }

// componentTypes, in lower case, exist to be shown within other documents' pages.
var componentTypes = markup.Set(`contact image imageset graphic clip clipset mediaresource dynamiccontent customcodecomponent
	contentcollection`)

// IsComponentType reports whether a document of some type, in this service's own format, is a component of other pages.
func IsComponentType(contentType string) bool { return componentTypes[strings.ToLower(contentType)] }

// Heading is the title, or else what kind of component the document is. It is "Untitled" for a story without a title.
func (s *Story) Heading() string {
	switch {
	case s.Title != "":
		return s.Title
	case isCollection(s.members) || strings.EqualFold(s.Type, model.CollectionType):
		return "Collection"
	case s.format.isComponent(s.members) && s.Type != "":
		return humanised(snakeCase(s.Type))
	}
	return "Untitled"
}

// Updated is when the story last changed, and never before Published.
func (s *Story) Updated() time.Time {
	if s.Modified.After(s.Published) {
		return s.Modified
	}
	return s.Published
}

// IsWithdrawn reports whether the story has a withdrawal notice: its page stays, and says that it is no longer current.
func (s *Story) IsWithdrawn() bool { return withdrawalOf(s.members).Object != nil }

// NoIndex reports whether the publisher asks search engines to leave the page out.
func (s *Story) NoIndex() bool {
	return s.members.is("details.no_index", true) || s.members.is("no_index", true)
}

// Organisation is a body that a story comes from.
type Organisation struct {
	// ID is its content_id or its UUID, and Slug the last segment of its path. Slug, Name and Acronym may be "".
	ID, Slug, Name, Acronym string
}

// organisationGroups are the groups of links, or of dependencies, that name a story's organisations.
var organisationGroups = []string{"organisations", "primary_publishing_organisation", "worldwide_organisations"}

// Organisations lists the story's organisations, each once. A removed organisation is left out, and an
// unknown organisation has only its ID.
func (s *Story) Organisations() (found []Organisation) {
	seen := map[string]bool{"": true}
	add := func(id string, target *Target) {
		if !seen[id] {
			seen[id] = true
			found = append(found, organisationOf(id, target))
		}
	}
	for _, link := range s.links().own {
		if !slices.Contains(organisationGroups, link.group) {
			continue
		}
		target := s.targets().ofLink(link)
		if target != nil || !slices.ContainsFunc(link.ids, s.targets().hides) {
			add(string(link.contentID), target)
		}
		for _, id := range link.ids {
			seen[string(id)] = true
		}
	}
	for _, group := range organisationGroups {
		for _, target := range s.Group(group) {
			add(string(target.UUID), target)
		}
	}
	return found
}

func organisationOf(id string, target *Target) Organisation {
	if target == nil {
		return Organisation{ID: id}
	}
	organisation := Organisation{ID: id, Name: target.Title, Acronym: target.Acronym}
	if written := strings.Trim(writtenPath(target.members), "/"); written != "" {
		// A translation's path ends in its locale.
		organisation.Slug = strings.TrimSuffix(path.Base(written), "."+cmp.Or(target.members.line("locale"), "en"))
	}
	return organisation
}
