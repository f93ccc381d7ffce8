package search

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/s2"

	"post-publication-combiner/internal/buffers"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/model/story/markup"
)

const (
	// maxSearches leaves database connections for pages and messages, however many people search at once.
	maxSearches   = 3
	searchTimeout = 30 * time.Second
)

// answer is one page of results, and the total number of matches.
type answer struct {
	total   int
	results []result
}

// result is a story on a page of results.
type result struct {
	Story
	Excerpt excerpt
	// Part is the part of a guide that has the words, if the guide's first page does not show that part.
	Part Part
	// LacksWords is set for a story that has only some of the words.
	LacksWords bool
	topics     []story.Topic
}

// details is a row of search_texts.
type details struct {
	topics string
	text   []byte
	// image is read from the story's row. It may be a dependency's picture, so it is read again after Hidden has been asked.
	image string
}

// maxTopics bounds the names that are kept with a document.
const maxTopics = 200

func detailsOf(topics []story.Topic, text []byte) (details, error) {
	var kept []story.Topic
	for _, topic := range topics {
		if topic.Tag != "" && len(kept) < maxTopics {
			kept = append(kept, story.Topic{Title: line(topic.Title), Tag: line(topic.Tag)})
		}
	}
	encoded, err := json.Marshal(kept, jsontext.AllowInvalidUTF8(true))
	return details{topics: string(encoded), text: buffers.Compress(text)}, err
}

// search gives up on a search that waits or runs for too long.
func (x *Index) search(ctx context.Context, r request) (found answer, err error) {
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	err = x.searches.Acquire(ctx, 1)
	if err == nil {
		defer x.searches.Release(1)
		found, err = x.results(ctx, r)
	}
	if err != nil && ctx.Err() != nil {
		err = web.Errorf(http.StatusServiceUnavailable, "the search took more than %v; try again", searchTimeout)
	}
	return found, err
}

// results leaves out what has been removed, also where its message has yet to reach the index.
func (x *Index) results(ctx context.Context, r request) (answer, error) {
	page, err := x.page(ctx, r)
	if len(page.results) == 0 {
		return page, err
	}
	ids := make([]model.UUID, len(page.results))
	for i, s := range page.results {
		ids[i] = s.UUID
	}
	hidden, err := x.Hidden(ctx, ids...)
	if err != nil {
		return answer{}, err
	}
	stored, err := loadDetails(ctx, x.db, ids)
	if err != nil {
		return answer{}, err
	}
	shown := answer{total: page.total}
	cutter := newExcerpter(r.wording)
	for _, found := range page.results {
		row, indexed := stored[found.UUID]
		if !indexed || hidden[found.UUID] { // The index may have applied a removal since the page was read.
			shown.total--
			continue
		}
		// A document that the first release indexed has neither.
		text, _ := s2.Decode(nil, row.text)
		_ = json.Unmarshal([]byte(row.topics), &found.topics)
		found.Image = row.image
		if found.PaidText && !x.env.WholePaidContent { // It was indexed under another setting.
			text = nil
		}
		found.quote(cutter, string(text))
		shown.results = append(shown.results, found)
	}
	return shown, nil
}

// quote gives a result its excerpt, and the part that it leads to. A title that has every word comes before a text.
func (r *result) quote(cutter excerpter, text string) {
	const ownTexts = 2
	texts := append([]string{r.Standfirst}, strings.Split(text, partBreak)...)
	var best int
	if cutter.hasAll(r.Title) {
		r.Excerpt, _ = cutter.cut(texts...)
		return
	}
	titled := slices.IndexFunc(r.Parts, func(part Part) bool { return cutter.hasAll(part.Title) })
	if titled >= 0 && ownTexts+titled < len(texts) {
		best = ownTexts + titled
		r.Excerpt, _ = cutter.cut(texts[best])
	} else {
		r.Excerpt, best = cutter.cut(texts...)
	}
	if part := best - ownTexts; part > 0 && part < len(r.Parts) && r.Parts[part].Slug != "" {
		r.Part = r.Parts[part]
	}
}

// Hidden returns the documents among ids that the index holds and that may not be shown now: see output.Env.Hidden.
func (x *Index) Hidden(ctx context.Context, ids ...model.UUID) (map[model.UUID]bool, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	hidings, err := x.env.Hidden(ctx, Name, ids...)
	hidden := make(map[model.UUID]bool, len(hidings))
	for id := range hidings {
		hidden[id] = true
	}
	return hidden, err
}

// topicName returns a tag's name, from the first result that has one. Otherwise it returns the tag itself, unless that is a UUID.
func topicName(tag string, results []result) string {
	wanted := label(tagged, tag)
	for _, r := range results {
		for _, topic := range r.topics {
			if label(tagged, topic.Tag) == wanted {
				return topic.Title
			}
		}
	}
	if _, isUUID := model.ParseUUID(tag); isUUID {
		return "Stories on this topic"
	}
	return line(markup.Line(tag))
}
