package search

import (
	"context"
	"fmt"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/internal/output"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
)

// entry is a document as it is about to be stored. One that is absent has no terms.
type entry struct {
	Story
	encoded, terms string
	digest         int64
}

// Apply implements output.Applier.
func (x *Index) Apply(ctx context.Context, message *model.Message) (output.Change, error) {
	s := story.Of(message)
	kept := Story{UUID: message.UUID, Absence: absenceOf(s)}
	var terms []string
	if s.IsPage() {
		release, err := x.turns.Take(ctx, len(message.Body))
		if err != nil {
			return nil, err
		}
		defer release()
		kept = StoryOf(s)
		terms, err = termsOf(ctx, kept, s)
		if err != nil {
			return nil, err
		}
	}
	e, err := entryOf(kept, terms)
	if err != nil {
		return nil, output.Reject(err)
	}
	return func(tx sqldb.Querier) error { return x.save(tx, e) }, nil
}

// absenceOf is for a story that is not a page.
func absenceOf(s *story.Story) Absence {
	switch {
	case s.Hold.Reason != "":
		return Unpublished
	case s.Content == nil && s.Message.Trigger.Kind == model.TriggerWithdrawn:
		return Withdrawn
	}
	return Deleted
}

func entryOf(kept Story, terms []string) (entry, error) {
	encoded, err := json.Marshal(kept, jsontext.AllowInvalidUTF8(true))
	e := entry{Story: kept, encoded: string(encoded), terms: strings.Join(terms, " ")}
	e.digest = int64(model.DigestOf(encoded, []byte(e.terms)))
	return e, err
}

// ApplyLate implements output.LateApplier: a withdrawal counts also where a forced message, which looks like a delete, came first.
func (x *Index) ApplyLate(tx sqldb.Querier, message *model.Message) error {
	if !message.Deleted || message.Trigger.Kind != model.TriggerWithdrawn {
		return nil
	}
	position, digest, err := storedEntry(tx, message.UUID)
	if digest == 0 || position != 0 {
		return err
	}
	e, err := entryOf(Story{UUID: message.UUID, Absence: Withdrawn}, nil)
	if err != nil {
		return err
	}
	return x.save(tx, e)
}

func (x *Index) save(tx sqldb.Querier, e entry) error {
	position, digest, err := storedEntry(tx, e.UUID)
	// A forced message about a withdrawn document looks like a delete, and must not lift the withdrawal.
	staysAbsent := digest != 0 && position == 0 && e.Absence == Deleted
	if err != nil || digest == e.digest || staysAbsent {
		return err
	}
	if digest != 0 {
		err = deleteEntry(tx, e.UUID, position)
	}
	for attempt := 0; err == nil; attempt++ {
		var inserted bool
		inserted, err = x.insertEntry(tx, e, positionOf(e.Story, attempt))
		if inserted && err == nil {
			return queueChange(tx, e.UUID)
		}
	}
	return err
}

// A position is the milliseconds from a story's date until the year 2239, followed by some bits of a hash.
// FTS5 lists matches by rising position, so it gives the newest without looking at the rest. Dates before 1691 tie.
const (
	tieBits                  = 19
	earliestDate, latestDate = -1 << 43, 8_500_000_000_000
)

// positionOf gives another position at each attempt, and spills into the next milliseconds where one is full. None is 0.
func positionOf(kept Story, attempt int) int64 {
	age := latestDate - min(max(kept.Published.UnixMilli(), earliestDate), latestDate) + 1
	tie := xxhash.Sum64(fmt.Append(nil, kept.UUID, attempt)) % (1 << min(tieBits+attempt/8, 40))
	return age<<tieBits + int64(tie)
}
