package search

import (
	"cmp"
	"fmt"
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
	Published  time.Time  `json:"published,omitzero"`
	// Updated, FirstPublished and NewspaperEdition are the other dates that use-date can choose.
	Updated          time.Time `json:"updated,omitzero"`
	FirstPublished   time.Time `json:"firstPublished,omitzero"`
	NewspaperEdition time.Time `json:"newspaperEdition,omitzero"`
	// TrailText is the publisher's text for a card, which may be HTML. Sponsor is a label for readers.
	TrailText string `json:"trailText,omitempty"`
	Sponsor   string `json:"sponsor,omitempty"`
	// Modified decides between documents that share a name.
	Modified string `json:"modified,omitempty"`
	// Names is what story.Names gives.
	Names []string `json:"names,omitempty"`
	// Labels are the terms of its tags, section and type.
	Labels []string `json:"labels,omitempty"`

	position int64
	// sharesPath is set where another document in the index claims one of its paths.
	sharesPath bool
}

// What a story keeps of a document is bounded, so that a page of them is too.
const (
	maxLineRunes    = 1000
	maxAddressBytes = 2048
	maxTags         = 2000
)

// StoryOf takes a story that has content, public or not.
func StoryOf(s *story.Story) Story {
	address := func(text string) string {
		if len(text) > maxAddressBytes {
			return ""
		}
		return text
	}
	kept := Story{
		UUID: s.Message.UUID, Type: line(s.Type), Title: line(s.Title), Standfirst: line(s.Standfirst), Byline: line(s.Byline),
		BasePath: cmp.Or(s.Path, "/content/"+string(s.Message.UUID)), WebURL: address(s.WebURL), Image: address(s.Picture().URL),
		Published: storable(s.Published), Updated: storable(s.Modified), FirstPublished: storable(s.FirstPublished()), NewspaperEdition: storable(s.NewspaperEdition()),
		TrailText: line(s.TrailText()), Sponsor: line(s.Sponsor()), Modified: line(s.Content.LastModified()),
		Names: s.Names(), Labels: []string{everyDocument, label(ofType, s.Type), label(inSection, s.Section)},
	}
	for _, tag := range s.Tags()[:min(len(s.Tags()), maxTags)] {
		kept.Labels = append(kept.Labels, label(tagged, tag))
	}
	return kept
}

func line(text string) string {
	if len(text) <= maxLineRunes {
		return text
	}
	return fmt.Sprintf("%.*s", maxLineRunes, text)
}

// storable is zero for a time that JSON cannot spell.
func storable(t time.Time) time.Time {
	if year := t.UTC().Year(); year < 1 || year > 9999 {
		return time.Time{}
	}
	return t.UTC()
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
