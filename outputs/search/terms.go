package search

import (
	"context"
	"html/template"
	"slices"
	"strings"

	"post-publication-combiner/model/story"
	"post-publication-combiner/model/story/markup"
)

// maxTextBytes is how much of a document's text is kept, for excerpts.
const maxTextBytes = 32 << 10

// reading is one pass over a story's page.
type reading struct {
	*vocabulary
	text []byte
}

// prose counts the words of texts that an excerpt may quote.
func (r *reading) prose(texts ...string) {
	r.read(1, texts...)
	for _, text := range texts {
		room := maxTextBytes - len(r.text)
		if room > 0 && text != "" {
			r.text = append(append(r.text, text[:min(len(text), room)]...), '\n')
		}
	}
}

// analyse gives all the terms that a story is found by, between spaces, and the start of its text. It fails only when ctx ends.
func (x *Index) analyse(ctx context.Context, kept Story, s *story.Story) (terms string, text []byte, err error) {
	page, err := s.Page(ctx)
	if err != nil {
		return "", nil, err
	}
	r := reading{text: make([]byte, 0, min(len(page.Body), maxTextBytes))}
	select {
	case r.vocabulary = <-x.vocabularies:
	case <-ctx.Done():
		return "", nil, ctx.Err()
	}
	defer func() {
		r.reset()
		x.vocabularies <- r.vocabulary
	}()
	r.read(prominentAfter, kept.Title)
	var out strings.Builder
	out.WriteString(strings.Join(kept.Labels, " "))
	for _, t := range r.used {
		out.WriteString(" " + inTitle + t.text)
	}
	r.names(s, page)
	for _, fact := range page.Facts {
		r.read(1, fact.Value)
	}
	r.recipes(page.Recipes)
	bodies := []template.HTML{page.Body}
	for _, part := range page.Parts {
		bodies = append(bodies, part.Body)
	}
	for _, body := range slices.Concat(bodies, []template.HTML{page.Details, page.Lead}, page.Notices) {
		for piece := range markup.Pieces(body) {
			if ctx.Err() != nil {
				return "", nil, ctx.Err()
			}
			r.prose(piece)
		}
	}
	out.Grow(r.bytes)
	r.list(&out)
	return out.String(), r.text, nil
}

// names counts what a story is about however seldom its text says so.
func (r *reading) names(s *story.Story, page *story.Page) {
	r.read(prominentAfter, s.Standfirst, s.Byline)
	for _, topic := range s.Topics() {
		r.read(prominentAfter, topic.Title)
	}
	for _, link := range page.Organisations {
		r.read(prominentAfter, link.Title)
	}
	for _, target := range namingTargets(s, page) {
		r.read(prominentAfter, target.Title, target.Acronym)
	}
	for _, part := range page.Parts {
		r.read(prominentAfter, part.Title)
	}
}

func (r *reading) recipes(recipes []story.Recipe) {
	for _, recipe := range recipes {
		r.read(prominentAfter, recipe.Title)
		r.prose(recipe.Description)
		r.prose(recipe.Steps...)
		for _, group := range recipe.Ingredients {
			r.prose(strings.Join(group.Items, "; "))
		}
	}
}

// namingTargets are the dependencies by whose names a story is found. A page that lists its links is not about all of them.
func namingTargets(s *story.Story, page *story.Page) []*story.Target {
	if page.Key == "" || s.Content.Get("dependencies") != nil {
		return s.Targets()
	}
	return slices.Concat(s.Group("organisations"), s.Group("people"), s.Group("taxons"), s.Group("topical_events"), s.Group("world_locations"))
}
