package search

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/outputs/site"
)

// Absence says why a story is not in the index.
type Absence string

// A story that is in the index has no absence.
const (
	Unpublished Absence = "not published"
	Deleted     Absence = "deleted"
	Withdrawn   Absence = "withdrawn"
	Redirect    Absence = "a redirect"
	OffSite     Absence = "not on the channel open"
)

// Story is what the index keeps of a document, which is enough to list it anywhere.
type Story struct {
	UUID       model.UUID `json:"uuid"`
	Absence    Absence    `json:"absence,omitempty"`
	Type       string     `json:"type,omitempty"`
	Title      string     `json:"title,omitempty"`
	Standfirst string     `json:"standfirst,omitempty"`
	Byline     string     `json:"byline,omitempty"`
	BasePath   string     `json:"basePath,omitempty"`
	WebURL     string     `json:"webUrl,omitempty"`
	Image      string     `json:"image,omitempty"`
	// Published has the publisher's offset, at which its page prints the day.
	Published time.Time `json:"published,omitzero"`
	// Updated, FirstPublished and NewspaperEdition are the other dates that use-date can choose.
	Updated          time.Time `json:"updated,omitzero"`
	FirstPublished   time.Time `json:"firstPublished,omitzero"`
	NewspaperEdition time.Time `json:"newspaperEdition,omitzero"`
	// TrailText is the publisher's text for a card, which may be HTML. Sponsor is a label for readers.
	TrailText string `json:"trailText,omitempty"`
	Sponsor   string `json:"sponsor,omitempty"`
	// Component is set for a picture or the like, which an editor can put on a front and which no query finds.
	Component bool `json:"component,omitzero"`
	// WithdrawalNotice is set where its page stays, and says that it is no longer current.
	WithdrawalNotice bool `json:"withdrawalNotice,omitzero"`
	// PaidText is set where the index has text that is for subscribers.
	PaidText bool `json:"paidText,omitzero"`
	// Parts are a guide's chapters.
	Parts []Part `json:"parts,omitempty"`
	// Names is what story.Names gives.
	Names []string `json:"names,omitempty"`
	// Labels are the terms of its tags, section, type, language and organisations.
	Labels []string `json:"labels,omitempty"`

	position int64
	// sharesPath is set where another document in the index claims its path.
	sharesPath bool
}

// Part is a chapter. Its Slug is "" where it has no page of its own.
type Part struct {
	Slug  string `json:"slug"`
	Title string `json:"title"`
}

// These limits bound what a Story keeps of a document, and so the size of a page of results.
const (
	maxLineRunes               = 1000
	maxAddressBytes            = 2048
	maxTags                    = 2000
	maxOrganisations, maxParts = 200, 100
)

// StoryOf converts a story that has content, public or not. It leaves out the parts.
func StoryOf(s *story.Story) Story {
	if s.OffSite {
		return Story{UUID: s.Message.UUID, Absence: OffSite}
	}
	address := func(text string) string {
		if len(text) > maxAddressBytes {
			return ""
		}
		return text
	}
	return Story{
		UUID: s.Message.UUID, Type: line(s.Type), Title: line(s.Title), Standfirst: line(s.Standfirst), Byline: line(s.Byline),
		BasePath: cmp.Or(s.Path, "/content/"+string(s.Message.UUID)), WebURL: address(s.WebURL), Image: address(s.Picture().URL),
		Published: storable(s.Published), Updated: storable(s.Modified).UTC(),
		FirstPublished: storable(s.FirstPublished()).UTC(), NewspaperEdition: storable(s.NewspaperEdition()).UTC(),
		TrailText: line(s.TrailText()), Sponsor: line(s.Sponsor()),
		Component: s.IsPage() && !s.IsStory(), WithdrawalNotice: s.IsWithdrawn(), PaidText: s.Paid && !s.IsKeptBack(),
		Names: s.Names(), Labels: labelsOf(s),
	}
}

func labelsOf(s *story.Story) []string {
	labels := []string{everyDocument, label(ofType, s.Type), label(inSection, s.Section)}
	for _, tag := range s.Tags()[:min(len(s.Tags()), maxTags)] {
		labels = append(labels, label(tagged, tag))
	}
	primary, _, regional := strings.Cut(strings.ToLower(s.Language), "-")
	if regional {
		labels = append(labels, label(inLanguage, s.Language))
	}
	if primary != "" && primary != "en" {
		labels = append(labels, notEnglish, label(inLanguage, primary), label(inLanguage, story.LanguageName(s.Language)))
	}
	organisations := s.Organisations()
	for _, o := range organisations[:min(len(organisations), maxOrganisations)] {
		for _, name := range []string{o.ID, o.Slug, o.Name, o.Acronym} {
			if name != "" {
				labels = append(labels, label(fromOrganisation, name))
			}
		}
	}
	return labels
}

func line(text string) string {
	if len(text) <= maxLineRunes {
		return text
	}
	return fmt.Sprintf("%.*s", maxLineRunes, text)
}

// storable returns the zero time for a time that JSON cannot hold. It converts a time with an impossible offset to UTC.
func storable(t time.Time) time.Time {
	if year := t.UTC().Year(); year < 1 || max(year, t.Year()) > 9999 {
		return time.Time{}
	}
	if offset := offsetOf(t); max(offset, -offset) > maxOffset {
		return t.UTC()
	}
	return t
}

// path leads to the story's own page. Which of two documents answers at a path that both claim is for the pages to decide.
func (s Story) path() string {
	if s.sharesPath {
		return "/content/" + string(s.UUID)
	}
	return s.BasePath
}

// URL is where a reader finds the story: among this service's pages, unless those are not served and it has an address of its own.
func (s Story) URL(frame site.Frame) string {
	lower := strings.ToLower(s.WebURL)
	if !frame.Pages && (strings.HasPrefix(lower, "https://") || strings.HasPrefix(lower, "http://")) {
		return s.WebURL
	}
	return site.DocumentURL(s.path())
}

// PartURL is URL for the part with a slug, and for the story itself where it has no such part.
func (s Story) PartURL(frame site.Frame, slug string) string {
	own := s.URL(frame)
	if !s.HasPart(slug) || own != site.DocumentURL(s.BasePath) {
		return own
	}
	return site.DocumentURL(path.Join(s.BasePath, slug))
}

// HasPart reports whether a part has a page at a slug.
func (s Story) HasPart(slug string) bool {
	return slug != "" && slices.ContainsFunc(s.Parts, func(part Part) bool { return part.Slug == slug })
}

// WithdrawnLabel marks a story that has a withdrawal notice, wherever it is listed.
const WithdrawnLabel = "Withdrawn"
