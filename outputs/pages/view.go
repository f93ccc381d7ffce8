package pages

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"html/template"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/model/story/markup"
	"post-publication-combiner/outputs/site"
)

// View is what a presenter is given, once for each of a document's pages. docs/presenters.md describes it to users.
// It embeds nothing, since a template finds a promoted field by a slow search.
type View struct {
	UUID                      model.UUID
	Version                   int64
	Type, Section, Kicker     string
	Title, Standfirst, Byline string
	Language                  string
	Labels                    site.Labels
	// BasePath and URL are the main page's.
	BasePath, URL             string
	Published, Modified, Date time.Time
	Image                     story.Picture

	StandfirstHTML, Lead, Body, Details template.HTML
	Notices                             []template.HTML
	Facts                               []story.Fact
	Contact                             story.Contact
	Tags                                []string
	Recipes                             []Recipe

	Topics, Breadcrumbs, Organisations, Translations []story.Link
	Links                                            []LinkGroup
	// MoreTranslations and LinksHere are filled in when the page is served.
	MoreTranslations, LinksHere template.HTML

	Parts []Part
	// Part is the part that this page shows. A main page without a body shows the first part.
	Part, Previous, Next *Part
	// PrintURL leads to the page with all the parts. On that page Print is set, and Part is all of them in one.
	PrintURL string
	Print    bool

	story  *story.Story
	markup func(string) template.HTML
	// content is decoded only for a presenter that asks.
	content func() map[string]any
	// warnings are the document's problems that do not stop its pages from being made.
	warnings []string
}

// Part is a chapter with a page of its own.
type Part struct {
	Title, URL, Slug string
	Body             template.HTML

	path string
}

// LinkGroup is a section of links. More is filled in when the page is served, with the pages that link here.
type LinkGroup struct {
	Name, Title string
	Links       []story.Link
	More        template.HTML
}

// Dependency is a dependency that may be shown, with the fields that the document declared.
type Dependency struct{ *story.Target }

// Content returns the dependency's content, as far as the message has it.
func (d Dependency) Content() map[string]any { return decoded[map[string]any](d.JSON()) }

func (r *renderer) view(ctx context.Context, s *story.Story, page *story.Page) *View {
	v := &View{
		UUID: s.Message.UUID, Version: s.Message.Version, Type: s.Type, Section: s.Section, Kicker: page.Kicker,
		Title: s.Heading(), Standfirst: s.Standfirst, Byline: s.Byline, Language: s.Language,
		BasePath: s.Path, URL: markup.PageURL(s.Path), Published: s.Published, Modified: s.Modified, Date: s.Published, Image: s.Picture(),
		StandfirstHTML: page.StandfirstHTML, Lead: page.Lead, Body: page.Body, Details: page.Details, Notices: page.Notices,
		Facts: page.Facts, Contact: page.Contact, Tags: s.Tags(), Labels: r.frame.Labels(s.Language),
		Breadcrumbs: page.Breadcrumbs, Organisations: page.Organisations, Translations: page.Translations,

		story: s, markup: s.Markup(ctx), warnings: slices.Clone(page.Problems),
		content: sync.OnceValue(func() map[string]any { return decoded[map[string]any](s.Content.Raw) }),
	}
	v.Facts = v.translated(v.Facts)
	if notice := s.PaidNotice(); notice != "" {
		translated := strings.Replace(string(v.Body), notice, template.HTMLEscapeString(v.Labels.Of(notice)), 1)
		v.Body = template.HTML(translated) //nolint:gosec // One escaped text has replaced another.
	}
	for _, topic := range s.Topics() {
		link := story.Link{Title: topic.Title}
		if r.frame.Search && topic.Tag != "" {
			link.URL = site.TopicURL(topic.Tag)
		}
		v.Topics = append(v.Topics, link)
	}
	for _, recipe := range page.Recipes {
		recipe.Facts = v.translated(recipe.Facts)
		v.Recipes = append(v.Recipes, Recipe{recipe, recipeSchemaOf(recipe, v), v.Labels})
	}
	v.addParts(page.Parts)
	v.addLinks(page)
	return v
}

// translated returns a copy of some facts, with their labels in the page's language.
func (v *View) translated(facts []story.Fact) []story.Fact {
	facts = slices.Clone(facts)
	for i := range facts {
		facts[i].Label = v.Labels.Of(facts[i].Label)
	}
	return facts
}

// addParts leaves out a part that cannot have a path of its own below the document's.
func (v *View) addParts(parts []story.Part) {
	taken := map[string]bool{v.BasePath: true}
	for i, part := range parts {
		path, err := model.CleanPath(v.BasePath + "/" + part.Slug)
		slug, below := within(path, v.BasePath)
		if err != nil || !below || taken[path] {
			warning := fmt.Sprintf("parts.%d is left out, since its slug %.60q is empty, repeated or not a path", i, part.Slug)
			v.warnings = append(v.warnings, warning)
			continue
		}
		taken[path] = true
		v.Parts = append(v.Parts, Part{cmp.Or(part.Title, slug), markup.PageURL(path), slug, part.Body, path})
	}
}

// mainPage returns the main page, without its HTML.
func (v *View) mainPage() (page, error) {
	described := analytics{v.Type, v.Section, v.Tags, site.ISODate(v.Published), site.ISODate(v.Modified)}
	figures, err := jsonv2.Marshal(described, jsontext.AllowInvalidUTF8(true))
	return page{
		BasePath: v.BasePath, UUID: v.UUID, Type: v.Type, Title: v.Title, Analytics: figures, Version: v.Version,
		description: short(v.Standfirst), language: v.Language, card: cardOf(v),
		unlisted: !v.story.IsStory() || v.story.NoIndex(), withdrawn: v.story.IsWithdrawn(),
	}, err
}

// bytes estimates the size of all the document's pages, with a presenter that shows everything.
func (v *View) bytes() int {
	repeated := len(v.Details) + len(v.Lead) + len(v.StandfirstHTML)
	for _, group := range v.Links {
		for _, link := range group.Links {
			repeated += len(link.Title) + len(link.URL) + len(link.Standfirst) + len(link.Details)
		}
	}
	total := len(v.Body)
	for _, part := range v.Parts {
		repeated += len(part.Title) + len(part.URL)
		total += 2 * len(part.Body)
	}
	return min(total+repeated*(1+len(v.Parts)), 2*maxBytes)
}

// pages yields each page, still without its HTML, and its view.
func (v *View) pages(main page) iter.Seq2[page, *View] {
	return func(yield func(page, *View) bool) {
		first := v
		if v.Body == "" && len(v.Parts) > 0 {
			first = v.at(0)
		}
		more := yield(main, first)
		for i := 0; more && i < len(v.Parts); i++ {
			p := main
			p.BasePath, p.slug = v.Parts[i].path, v.Parts[i].Slug
			p.Title += ": " + v.Parts[i].Title
			more = yield(p, v.at(i))
		}
	}
}

func (v *View) at(i int) *View {
	view := *v
	view.Part = &v.Parts[i]
	if i > 0 {
		view.Previous = &v.Parts[i-1]
	}
	if i+1 < len(v.Parts) {
		view.Next = &v.Parts[i+1]
	}
	return &view
}

// Content is the public part of the message's content.
func (v *View) Content() map[string]any { return v.content() }

// Metadata is the message's annotations.
func (v *View) Metadata() []any { return decoded[[]any](v.story.Message.Metadata) }

// Group lists the dependencies of one group that may be shown, in their declared order.
func (v *View) Group(name string) (group []Dependency) {
	for _, target := range v.story.Group(name) {
		group = append(group, Dependency{target})
	}
	return group
}

// Markup treats any text of the content as a body. Anything but text gives nothing.
func (v *View) Markup(body any) template.HTML {
	text, _ := body.(string)
	return v.markup(text)
}

// decoded keeps every digit of a number, and is empty where the JSON is of another kind.
func decoded[T any](data []byte) (value T) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}
