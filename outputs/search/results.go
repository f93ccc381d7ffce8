package search

import (
	"context"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/s2"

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

// result is a story on a page of results.
type result struct {
	Story
	Excerpt excerpt
	topics  []story.Topic
}

// details is a row of search_texts.
type details struct {
	topics string
	text   []byte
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
	return details{string(encoded), s2.Encode(nil, text)}, err
}

// answer gives up on a search that waits or runs for too long.
func (x *Index) answer(ctx context.Context, r request) (total int, results []result, err error) {
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	err = x.searches.Acquire(ctx, 1)
	if err == nil {
		defer x.searches.Release(1)
		total, results, err = x.results(ctx, r)
	}
	if err != nil && ctx.Err() != nil {
		err = web.Errorf(http.StatusServiceUnavailable, "the search took more than %v; try again", searchTimeout)
	}
	return total, results, err
}

// results leaves out what has been removed, also where its message has yet to reach the index.
func (x *Index) results(ctx context.Context, r request) (total int, results []result, err error) {
	total, stories, err := x.page(ctx, r)
	if len(stories) == 0 {
		return total, nil, err
	}
	ids := make([]model.UUID, len(stories))
	for i, s := range stories {
		ids[i] = s.UUID
	}
	hidden, err := x.Hidden(ctx, ids...)
	if err != nil {
		return 0, nil, err
	}
	stored, err := loadDetails(ctx, x.db, ids)
	if err != nil {
		return 0, nil, err
	}
	cutter := excerpter{r.stems, map[string]uint32{}}
	for _, s := range stories {
		if _, indexed := stored[s.UUID]; !indexed || hidden[s.UUID] { // The index may have applied a removal since the page was read.
			total--
			continue
		}
		found := result{Story: s}
		// A document that the first release indexed has neither.
		text, _ := s2.Decode(nil, stored[s.UUID].text)
		_ = json.Unmarshal([]byte(stored[s.UUID].topics), &found.topics)
		if r.stems == nil {
			text = text[:min(len(text), 2*excerptBytes)]
		}
		found.Excerpt = cutter.cut(s.Standfirst, string(text))
		results = append(results, found)
	}
	return total, results, nil
}

// Hidden has those of some documents that the index holds and that may not be shown now: see output.Env.Hidden.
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

// topicName is what the first of some results that has a name for a tag calls it. An id that says nothing to a reader is not one.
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
