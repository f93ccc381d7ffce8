package pages

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"html/template"
	"iter"
	"net/url"
	"regexp"
	"time"

	"github.com/microcosm-cc/bluemonday"

	"post-publication-combiner/model"
	"post-publication-combiner/outputs/site"
)

// View is what a presenter is given, once for each of a document's pages. docs/presenters.md describes it to users.
type View struct {
	UUID                      model.UUID
	Version                   int64
	Type, Section             string
	Title, Standfirst, Byline string
	// BasePath and URL are the main page's.
	BasePath, URL       string
	Published, Modified time.Time
	Image               site.Image
	// Body is sanitised, and has its embeds filled in.
	Body    template.HTML
	Contact Contact
	Tags    []string
	Recipes []Recipe

	Topics, Breadcrumbs, Organisations []Link

	Parts []Part
	// Part is the one that this page shows. A main page with no body shows the first.
	Part, Previous, Next *Part

	*source
}

// Link has no URL where there is nowhere to go.
type Link struct{ Title, URL string }

// Part is a chapter with a page of its own.
type Part struct {
	Link
	Slug string
	Body template.HTML

	path string
}

// source is the message behind a View, for what a presenter asks for by name.
type source struct {
	content      site.Content
	raw          []byte
	metadata     []byte
	dependencies model.Dependencies
	embeds       map[model.UUID]*Dependency
	sanitiser    *bluemonday.Policy

	decoded map[string]any
	// written counts the markup made so far, since embeds can multiply it.
	written int
	// flaws are what is wrong with the document, but does not cost it its pages.
	flaws []string
}

func (r *renderer) view(message *model.Message) (*View, error) {
	content := site.Content{Object: message.Content.Object}
	basePath, err := content.BasePath(message.UUID)
	if err != nil {
		return nil, err
	}
	parts := content.Parts()
	if len(parts) > maxParts {
		return nil, fmt.Errorf("the document has more than %d parts", maxParts)
	}
	s := &source{content: content, raw: message.Content.Raw, metadata: message.Metadata, dependencies: model.ParseDependencies(message.Dependencies), sanitiser: r.sanitiser}
	s.embeds = embedsOf(s.dependencies)
	v := &View{
		source: s, UUID: message.UUID, Version: message.Version, Type: content.Type(), Section: content.Section(),
		Title: cmp.Or(content.Title(), "Untitled"), Standfirst: content.Standfirst(), Byline: content.Byline(),
		BasePath: basePath, URL: site.PageURL(basePath), Published: content.Published(), Modified: content.Modified(),
		Image: cmp.Or(content.Image(), mainImage(s.dependencies)), Contact: contactOf(content), Tags: content.Tags(message.Metadata),
		Breadcrumbs: breadcrumbs(s.dependencies, message.UUID), Organisations: links(s.Group("organisations")),
	}
	for _, topic := range site.Topics(message.Metadata) {
		link := Link{Title: topic.Label}
		if r.frame.Search && topic.UUID != "" {
			link.URL = site.SearchURL + "?tag=" + url.QueryEscape(string(topic.UUID))
		}
		if link.Title != "" {
			v.Topics = append(v.Topics, link)
		}
	}
	for _, recipe := range message.Recipes {
		v.Recipes = append(v.Recipes, recipeOf(recipe, v))
	}
	v.addParts(parts)
	v.Body = s.markup(content.Body())
	if s.written > maxBytes {
		return nil, errTooLarge
	}
	return v, nil
}

// addParts leaves out a part that cannot have a path of its own below the document's.
func (v *View) addParts(parts []site.Part) {
	taken := map[string]bool{v.BasePath: true}
	for i, part := range parts {
		path, err := model.CleanPath(v.BasePath + "/" + part.Slug)
		slug, below := within(path, v.BasePath)
		if err != nil || !below || taken[path] {
			v.flaws = append(v.flaws, fmt.Sprintf("parts.%d is left out, since its slug %.60q is empty, repeated or not a path", i, part.Slug))
			continue
		}
		taken[path] = true
		v.Parts = append(v.Parts, Part{Link{cmp.Or(part.Title, slug), site.PageURL(path)}, slug, v.markup(part.Body), path})
	}
}

var languageTag = regexp.MustCompile(`^[a-zA-Z]{2,3}(-[a-zA-Z0-9]{2,8}){0,3}$`)

// pages yields each page, still without its HTML, and its view.
func (v *View) pages() iter.Seq2[page, *View] {
	return func(yield func(page, *View) bool) {
		main := page{
			BasePath: v.BasePath, UUID: v.UUID, Type: v.Type, Title: v.Title, Version: v.Version,
			description: fmt.Sprintf("%.300s", v.Standfirst), language: languageTag.FindString(v.content.Line("locale", "language")),
		}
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

// Content is the whole of the message's content. It is decoded only for a presenter that asks.
func (s *source) Content() map[string]any {
	if s.decoded == nil {
		decode(s.raw, &s.decoded)
	}
	return s.decoded
}

// Metadata is the message's annotations.
func (s *source) Metadata() (annotations []any) {
	decode(s.metadata, &annotations)
	return annotations
}

// Group lists the resolved dependencies of one group, in their declared order.
func (s *source) Group(name string) []*Dependency { return group(s.dependencies, name) }

// Markup treats any text of the content as a body. Anything but text gives nothing.
func (s *source) Markup(body any) template.HTML {
	text, _ := body.(string)
	return s.markup(text)
}

// decode keeps every digit of a number, and leaves its destination empty where the JSON is of another kind.
func decode(data []byte, into any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	_ = decoder.Decode(into)
}
