package search

import (
	"context"
	"fmt"
	"net/http"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/outputs/output"
)

// entry is a document as it is about to be stored. An absent document, or a component, has no terms.
type entry struct {
	Story
	details
	analysis
	encoded string
	digest  int64
	// removes is set where readers may no longer see what the entry replaces.
	removes bool
}

// Apply implements output.Applier.
func (x *Index) Apply(ctx context.Context, message *output.Message, _ *budget.Lease) (change output.Change, err error) {
	s := message.Story()
	e := entry{Story: Story{UUID: message.UUID, Absence: absenceOf(s, message.Removed)}}
	e.removes = !s.IsPage() || message.Row.Edited || losesTarget(message.Message.Message)
	if s.IsPage() {
		e.Story = StoryOf(s)
	}
	if s.IsStory() {
		e.analysis, err = x.analyse(ctx, &e.Story, s)
		if err != nil {
			return nil, err
		}
	}
	if err := e.encode(s.Topics()); err != nil {
		return nil, output.Reject(err)
	}
	w := &write{Index: x, entry: &e}
	return output.Change{w.readStored, w.takePosition, w.finish}, nil
}

// losesTarget reports whether a message was sent because a document that it showed, such as its picture, has gone.
func losesTarget(message *model.Message) bool {
	if message.Trigger.Kind != model.TriggerDependency {
		return false
	}
	for _, dependency := range model.ParseDependencies(message.Dependencies).All() {
		if dependency.UUID == message.Trigger.UUID && dependency.Content == nil {
			return true
		}
	}
	return false
}

// absenceOf returns why a story that is not a page is absent from the index.
func absenceOf(s *story.Story, removed store.Removed) Absence {
	switch {
	case s.Hold.Reason != "":
		return Unpublished
	case s.Content == nil && (s.Message.Trigger.Kind == model.TriggerWithdrawn || removed.Withdrawn()):
		return Withdrawn
	case s.OffSite:
		return OffSite
	case s.Status == http.StatusMovedPermanently:
		return Redirect
	}
	return Deleted
}

func (e *entry) encode(topics []story.Topic) error {
	encoded, err := json.Marshal(&e.Story, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	e.encoded = string(encoded)
	e.details, err = detailsOf(topics, e.prose)
	e.digest = int64(model.DigestOf(encoded, []byte(e.topics), e.prose, e.sequence)) ^ int64(xxhash.Sum64String(e.terms)<<1)
	return err
}

// A position is the milliseconds from a story's date until the year 2239, followed by some bits of a hash.
// FTS5 lists matches by rising position, so it gives the newest without looking at the rest. Dates before 1691 tie.
const (
	tieBits                  = 19
	earliestDate, latestDate = -1 << 43, 8_500_000_000_000
)

// positionOf returns a story's position, which is never 0. Each attempt gives another, and later attempts spill into the next milliseconds
// in case one millisecond is full.
func positionOf(kept Story, attempt int) int64 {
	tie := xxhash.Sum64(fmt.Append(nil, kept.UUID, attempt)) % (1 << min(tieBits+attempt/8, 40))
	return firstPosition(kept.Published.UnixMilli()) + int64(tie)
}

// firstPosition is the lowest that a story of a millisecond can have.
func firstPosition(date int64) int64 {
	return (latestDate - min(max(date, earliestDate), latestDate) + 1) << tieBits
}
