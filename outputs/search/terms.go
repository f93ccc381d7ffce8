package search

import (
	"context"
	"html/template"
	"slices"
	"strings"

	"post-publication-combiner/model/story"
	"post-publication-combiner/model/story/markup"
)

const (
	// maxTermBytes is half of what a tsvector can hold.
	maxTermBytes = 500_000
	// prominentAfter is how often the text must use a word to be about it.
	prominentAfter = 3
)

// termsOf lists, sorted, all that a story is found by. It fails only when ctx ends.
func termsOf(ctx context.Context, kept Story, s *story.Story) ([]string, error) {
	page, err := s.Page(ctx)
	if err != nil {
		return nil, err
	}
	counts := wordCounts{places: map[string]int{}}
	counts.read(prominentAfter, kept.Title, s.Standfirst, s.Byline)
	for _, topic := range s.Topics {
		counts.read(prominentAfter, topic.Title)
	}
	for _, link := range page.Organisations {
		counts.read(prominentAfter, link.Title)
	}
	for _, target := range namingTargets(s, page) {
		counts.read(prominentAfter, target.Title, target.Acronym)
	}
	for _, recipe := range page.Recipes {
		counts.read(prominentAfter, recipe.Title)
		counts.read(1, recipe.Description)
		counts.read(1, recipe.Steps...)
		for _, group := range recipe.Ingredients {
			counts.read(1, group.Items...)
		}
	}
	for _, fact := range page.Facts {
		counts.read(1, fact.Value)
	}
	texts := slices.Concat([]template.HTML{page.Lead, page.Body, page.Details}, page.Notices)
	for _, part := range page.Parts {
		counts.read(prominentAfter, part.Title)
		texts = append(texts, part.Body)
	}
	for _, text := range texts {
		for piece := range markup.Pieces(text) {
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			counts.read(1, piece)
		}
	}
	return counts.terms(kept), nil
}

// namingTargets are the dependencies by whose names a story is found. A page that lists its links is not about all of them.
func namingTargets(s *story.Story, page *story.Page) []*story.Target {
	if page.Key == "" || s.Content.Get("dependencies") != nil {
		return s.Targets()
	}
	return slices.Concat(s.Group("organisations"), s.Group("people"), s.Group("taxons"), s.Group("topical_events"), s.Group("world_locations"))
}

// wordCounts has each word in the order of its first use, so that each is stemmed once.
type wordCounts struct {
	words  []countedWord
	places map[string]int
	bytes  int
}

type countedWord struct {
	word string
	uses int
}

// read counts each word as so many uses.
func (c *wordCounts) read(uses int, texts ...string) {
	for i := 0; i < len(texts) && c.bytes < maxTermBytes; i++ {
		for word := range words(texts[i]) {
			at, known := c.places[word]
			if !known {
				at = len(c.words)
				c.words = append(c.words, countedWord{word: strings.Clone(word)}) // It would keep its whole text in memory.
				c.places[c.words[at].word] = at
				c.bytes += len(word) + 1
			}
			c.words[at].uses += uses
		}
	}
}

func (c *wordCounts) terms(kept Story) []string {
	terms := slices.Clone(kept.Labels)
	for word := range words(kept.Title) {
		terms = append(terms, inTitle+stem(word))
	}
	uses := make(map[string]int, len(c.words))
	for i, size := 0, 0; i < len(c.words) && size < maxTermBytes; i++ {
		s := stem(c.words[i].word)
		before := uses[s]
		uses[s] += c.words[i].uses
		if before == 0 {
			terms = append(terms, s)
			size += len(s) + 1
		}
		if before < prominentAfter && uses[s] >= prominentAfter {
			terms = append(terms, prominent+s)
			size += len(prominent+s) + 1
		}
	}
	slices.Sort(terms)
	return slices.Compact(terms)
}
