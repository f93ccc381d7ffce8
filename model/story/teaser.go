package story

import (
	"cmp"
	"context"
	"html/template"
	"slices"
	"strings"
	"time"

	"post-publication-combiner/model/story/markup"
)

// teaserElements are the elements that a text on a card may keep.
var teaserElements = markup.Set("a b strong i em u s sub sup br")

// Teaser is a short text, which may be HTML, as it stands on a card: with its emphasis and links, and no other markup.
func Teaser(source string) template.HTML {
	w := markup.NewWriter(context.Background())
	source = source[:min(len(source), maxLineBytes)]
	if !markup.HasHTML(source) {
		w.Text(source)
		return w.Take()
	}
	w.Element = func(tag *markup.Tag) {
		switch address := tag.Get("href"); {
		case tag.Name == "a":
			tag.LinkTo(address)
		case teaserElements[tag.Name]:
			tag.Attributes = nil
		case markup.IsUnseen(tag.Name):
			tag.Drop = true
		case markup.IsInline(tag.Name):
			tag.Name = ""
		default:
			tag.Name = ""
			tag.Last = func() { w.Text(" ") }
		}
	}
	w.HTML(source)
	return w.Take()
}

// TrailText is what the publisher has written for a card, which may be HTML, or "".
func (s *Story) TrailText() string { return s.members.source("fields.trailText") }

// FirstPublished is zero where the document does not say.
func (s *Story) FirstPublished() time.Time {
	return s.members.time("fields.firstPublicationDate", "firstPublishedDate", "first_published_at")
}

// NewspaperEdition is the day on which the story was in print, or zero.
func (s *Story) NewspaperEdition() time.Time { return s.members.time("fields.newspaperEditionDate") }

// sponsorship is a label for readers. All but label may be "".
type sponsorship struct{ label, name, link, logo string }

// sponsorLabels are the Guardian's own words.
var sponsorLabels = map[string]string{
	"paid-content": "Paid content. Paid for by", "sponsored": "Supported by", "foundation": "Supported by",
}

func (s *Story) sponsorships() (found []sponsorship) {
	seen := map[string]bool{}
	for _, owner := range append(s.members.objects("tags"), s.members.object("section")) {
		for _, given := range owner.objects("activeSponsorships") {
			kind := strings.ReplaceAll(strings.ToLower(given.line("sponsorshipType", "sponsorshipTypeName")), "_", "-")
			name := given.line("sponsorName")
			if !seen[kind+name] && !s.Published.Before(given.time("targeting.publishedSince")) {
				seen[kind+name] = true
				label := cmp.Or(sponsorLabels[kind], "Sponsored by")
				found = append(found, sponsorship{label, name, given.line("sponsorLink"), given.line("sponsorLogo")})
			}
		}
	}
	if found == nil && (s.members.is("isHosted", true) || slices.Contains(s.Tags(), "tone/advertisement-features")) {
		return []sponsorship{{label: "Paid content"}}
	}
	return found
}

// Sponsor is the label of a story that someone has paid for, such as "Supported by The Mill", and "" for any other.
func (s *Story) Sponsor() string {
	var labels []string
	for _, found := range s.sponsorships() {
		labels = append(labels, joined(" ", found.label, found.name))
	}
	return strings.Join(labels, ". ")
}
