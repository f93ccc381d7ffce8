package search

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"post-publication-combiner/model"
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
	// Names is what model.Document.Names gives.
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
	// maxTermBytes is half of what a tsvector can hold.
	maxTermBytes = 500_000
	// prominentAfter is how often the text must use a word to be about it.
	prominentAfter = 3
)

// StoryOf reads a document or a draft, with a message's metadata.
func StoryOf(id model.UUID, document *model.Document, metadata []byte) Story {
	content := site.Content{Object: document.Object}
	line := func(text string) string { return fmt.Sprintf("%.*s", maxLineRunes, text) }
	address := func(text string) string {
		if len(text) > maxAddressBytes {
			return ""
		}
		return text
	}
	date := content.Time("publishedDate", "lastModified")
	if date.IsZero() {
		date = content.Published()
	}
	story := Story{
		UUID: id, Type: line(content.Type()), Title: line(content.Title()), Standfirst: line(content.Standfirst()), Byline: line(content.Byline()),
		WebURL: address(content.Line("webUrl")), Image: address(content.Image().URL), Published: date.UTC(), Modified: line(document.LastModified()),
		Names: document.Names(id), Labels: []string{everyDocument, label(ofType, content.Type()), label(inSection, content.Section())},
	}
	if story.Published.Year() < 1 || story.Published.Year() > 9999 { // JSON cannot spell it.
		story.Published = time.Time{}
	}
	path, _ := content.BasePath(id) // The pages report one that cannot be used.
	story.BasePath = cmp.Or(path, "/content/"+string(id))
	tags := content.Tags(metadata)
	for _, tag := range tags[:min(len(tags), maxTags)] {
		story.Labels = append(story.Labels, label(tagged, tag))
	}
	return story
}

// URL is where a reader finds the story: among this service's pages, unless those are not served and it has an address of its own.
func (s Story) URL(frame site.Frame) string {
	lower := strings.ToLower(s.WebURL)
	if !frame.Pages && (strings.HasPrefix(lower, "https://") || strings.HasPrefix(lower, "http://")) {
		return s.WebURL
	}
	return site.PageURL(s.BasePath)
}

// termsOf lists, sorted, all that a message is found by.
func termsOf(story Story, message *model.Message) []string {
	content := site.Content{Object: message.Content.Object}
	index := termSet{uses: map[string]int{}, terms: map[string]bool{}}
	for _, term := range story.Labels {
		index.add(term)
	}
	for word := range words(story.Title) {
		index.add(inTitle + stem(word))
	}
	index.read(prominentAfter, story.Title, content.Standfirst(), content.Byline())
	for _, topic := range site.Topics(message.Metadata) {
		index.read(prominentAfter, topic.Label)
	}
	for _, dependency := range model.ParseDependencies(message.Dependencies).All() {
		target := site.ContentOf(dependency.Content)
		index.read(prominentAfter, target.Title(), target.Line("acronym", "details.acronym"))
	}
	for _, recipe := range message.Recipes {
		index.read(prominentAfter, gjson.GetBytes(recipe.JSON, "title").Str)
		for _, ingredient := range gjson.GetBytes(recipe.JSON, "ingredients.#.ingredientsList|@flatten").Array() {
			index.read(1, ingredient.Str, ingredient.Get("name").Str, ingredient.Get("text").Str)
		}
	}
	index.read(1, site.PlainText(content.Body()))
	for _, part := range content.Parts() {
		index.read(prominentAfter, part.Title)
		index.read(1, site.PlainText(part.Body))
	}
	return slices.Sorted(maps.Keys(index.terms))
}

type termSet struct {
	uses  map[string]int
	terms map[string]bool
	bytes int
}

func (t *termSet) add(term string) {
	if !t.terms[term] && t.bytes < maxTermBytes {
		t.terms[term] = true
		t.bytes += len(term) + 1
	}
}

// read counts each word as so many uses.
func (t *termSet) read(uses int, texts ...string) {
	for _, text := range texts {
		for word := range words(text) {
			if t.bytes >= maxTermBytes {
				return
			}
			s := stem(word)
			before := t.uses[s]
			t.uses[s] += uses
			if before == 0 {
				t.add(s)
			}
			if before < prominentAfter && before+uses >= prominentAfter {
				t.add(prominent + s)
			}
		}
	}
}
