package search

import (
	"context"
	"html/template"
	"slices"
	"strings"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/model/story/markup"
)

const (
	// For excerpts, maxTextBytes of a story's text are kept, and as much of each part's up to maxProseBytes in all.
	maxTextBytes, maxProseBytes = 32 << 10, 256 << 10
	// partBreak comes before the text of each part.
	partBreak = "\f"
	// A piece of longPiece bytes may have been cut out of a longer paragraph, so a phrase may run on into the next.
	longPiece = 8 << 10
)

// analysis is what a story is found by.
type analysis struct {
	// terms are separated by spaces.
	terms string
	// sequence is for phrases, and prose for excerpts.
	sequence, prose []byte
}

// reading is one pass over a story's page.
type reading struct {
	*vocabulary
	text []byte
	// textEnd is the length at which the text of the story, or of its present part, is cut off.
	textEnd int
}

// prose counts the words of texts that an excerpt may quote.
func (r *reading) prose(texts ...string) {
	for _, text := range texts {
		if len(text) < longPiece {
			r.read(1, text)
		} else {
			r.readOn(1, text)
		}
		room := r.textEnd - len(r.text)
		if room > 0 && text != "" {
			r.text = append(append(r.text, strings.ReplaceAll(text[:min(len(text), room)], partBreak, " ")...), '\n')
		}
	}
}

// bodies stops early when ctx ends.
func (r *reading) bodies(ctx context.Context, bodies ...template.HTML) {
	for _, body := range bodies {
		for piece := range markup.Pieces(body) {
			if ctx.Err() != nil {
				return
			}
			r.prose(piece)
		}
	}
}

// analyse also gives the kept story its parts. It fails only when ctx ends.
func (x *Index) analyse(ctx context.Context, kept *Story, s *story.Story) (analysis, error) {
	page, err := s.Page(ctx)
	if err != nil {
		return analysis{}, err
	}
	r := reading{text: make([]byte, 0, min(len(page.Body), maxTextBytes)), textEnd: maxTextBytes}
	r.vocabulary, err = x.vocabularies.borrow(ctx)
	if err != nil {
		return analysis{}, err
	}
	defer x.vocabularies.giveBack(r.vocabulary)
	r.read(prominentAfter, kept.Title)
	titleTerms := len(r.used)
	r.names(s, page)
	for _, fact := range page.Facts {
		r.read(1, fact.Value)
	}
	r.recipes(page.Recipes)
	if !s.IsKeptBack() { // The body is then only a notice about subscribing.
		r.bodies(ctx, page.Body)
	}
	r.bodies(ctx, page.Details, page.Lead)
	r.bodies(ctx, page.Notices...)
	kept.Parts = r.parts(ctx, kept.BasePath, page.Parts)
	terms := r.terms(slices.Concat(kept.Labels, shownLabels(s, page)), titleTerms, !kept.WithdrawalNotice)
	return analysis{terms, slices.Clone(r.sequence), r.text}, ctx.Err()
}

// terms joins some labels and every term that has been read, the first titleTerms of which came from the title. A story that is not ranked
// gets no terms for ranking, and so comes after the others.
func (r *reading) terms(labels []string, titleTerms int, ranked bool) string {
	const labelBytes = 16
	var out strings.Builder
	out.Grow(r.bytes + labelBytes*(len(labels)+titleTerms))
	out.WriteString(strings.Join(labels, " "))
	for i := 0; i < titleTerms && ranked; i++ {
		out.WriteString(" " + inTitle)
		out.WriteString(r.used[i].text)
	}
	r.list(&out, ranked)
	return out.String()
}

// shownLabels are the terms of the names that a page shows for its tags and its section.
func shownLabels(s *story.Story, page *story.Page) (labels []string) {
	for _, topic := range s.Topics()[:min(len(s.Topics()), maxTopics)] {
		labels = append(labels, label(shownAs+tagged, topic.Title))
	}
	if page.Kicker != s.Section {
		labels = append(labels, label(shownAs+inSection, page.Kicker))
	}
	return labels
}

// parts keeps the text of each part by itself, so that a result can lead to the part that has its words.
func (r *reading) parts(ctx context.Context, basePath string, parts []story.Part) (kept []Part) {
	for _, part := range parts {
		if len(kept) < maxParts {
			kept = append(kept, Part{Slug: slugOf(basePath, part.Slug), Title: line(part.Title)})
			r.text = append(r.text, partBreak...)
			r.textEnd = len(r.text) + min(maxTextBytes, maxProseBytes/min(len(parts), maxParts))
		} else {
			r.textEnd = 0
		}
		r.bodies(ctx, part.Body)
	}
	return kept
}

// slugOf is "" for a slug that gives its part no path below the story's.
func slugOf(basePath, written string) string {
	whole, _ := model.CleanPath(basePath + "/" + written) // What is no path is not below.
	slug, below := strings.CutPrefix(whole, strings.TrimSuffix(basePath, "/")+"/")
	if !below {
		return ""
	}
	return slug
}

// names reads the words that say what a story is about, as prominent terms however seldom its text uses them.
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
	return slices.Concat(s.Group("organisations"), s.Group("people"), s.Group("taxons"), s.Group("topical_events"),
		s.Group("world_locations"))
}
