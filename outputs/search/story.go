package search

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/model/story/markup"
	"post-publication-combiner/outputs/site"
)

// Absence says why a story is not in the index.
type Absence string

// A story that is in the index has no absence.
const (
	Unpublished Absence = "not published"
	Deleted     Absence = "deleted"
	Withdrawn   Absence = "withdrawn"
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
	// Modified decides between documents that share a name.
	Modified string `json:"modified,omitempty"`
	// Names is what story.Names gives.
	Names []string `json:"names,omitempty"`
	// Labels are the terms of its tags, section and type.
	Labels []string `json:"labels,omitempty"`

	position int64
}

// What a story keeps of a document is bounded, so that a page of them is too.
const (
	maxLineRunes    = 1000
	maxAddressBytes = 2048
	maxTags         = 2000
)

// StoryOf takes a story that has content, public or not.
func StoryOf(s *story.Story) Story {
	line := func(text string) string { return fmt.Sprintf("%.*s", maxLineRunes, text) }
	address := func(text string) string {
		if len(text) > maxAddressBytes {
			return ""
		}
		return text
	}
	kept := Story{
		UUID: s.Message.UUID, Type: line(s.Type), Title: line(s.Title), Standfirst: line(s.Standfirst), Byline: line(s.Byline),
		BasePath: cmp.Or(s.Path, "/content/"+string(s.Message.UUID)), WebURL: address(s.WebURL), Image: address(s.Picture().URL),
		Published: s.Published.UTC(), Modified: line(s.Content.LastModified()),
		Names: s.Names(), Labels: []string{everyDocument, label(ofType, s.Type), label(inSection, s.Section)},
	}
	if kept.Published.Year() < 1 || kept.Published.Year() > 9999 { // JSON cannot spell it.
		kept.Published = time.Time{}
	}
	for _, tag := range s.Tags[:min(len(s.Tags), maxTags)] {
		kept.Labels = append(kept.Labels, label(tagged, tag))
	}
	return kept
}

// URL is where a reader finds the story: among this service's pages, unless those are not served and it has an address of its own.
func (s Story) URL(frame site.Frame) string {
	lower := strings.ToLower(s.WebURL)
	if !frame.Pages && (strings.HasPrefix(lower, "https://") || strings.HasPrefix(lower, "http://")) {
		return s.WebURL
	}
	return markup.PageURL(s.BasePath)
}
