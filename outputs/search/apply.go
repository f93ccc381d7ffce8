package search

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/internal/output"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

// entry is a document as it is about to be stored. One that is absent has no terms.
type entry struct {
	Story
	encoded, terms string
	digest         int64
}

// Apply implements output.Applier.
func (x *Index) Apply(_ context.Context, message *model.Message) (output.Change, error) {
	e, err := entryOf(message)
	if err != nil {
		return nil, output.Reject(err)
	}
	return func(q sqldb.Querier) error { return x.save(q, e) }, nil
}

func entryOf(message *model.Message) (entry, error) {
	e := entry{Story: Story{UUID: message.UUID, Absence: Deleted}}
	if !message.Deleted && message.Content != nil {
		e.Story = StoryOf(message.UUID, message.Content, message.Metadata)
		e.terms = strings.Join(termsOf(e.Story, message), " ")
	} else if message.Trigger.Kind == model.TriggerWithdrawn {
		e.Absence = Withdrawn
	}
	encoded, err := json.Marshal(e.Story, jsontext.AllowInvalidUTF8(true))
	e.encoded, e.digest = string(encoded), int64(model.DigestOf(encoded, []byte(e.terms)))
	return e, err
}

// ApplyLate implements output.LateApplier: a withdrawal counts also where a forced message, which looks like a delete, came first.
func (x *Index) ApplyLate(q sqldb.Querier, message *model.Message) error {
	if !message.Deleted || message.Trigger.Kind != model.TriggerWithdrawn {
		return nil
	}
	absent, err := q.Row(`SELECT 1 FROM search_documents WHERE uuid = $1 AND position IS NULL`, string(message.UUID)).Scan(new(int))
	if !absent {
		return err
	}
	e, err := entryOf(message)
	if err != nil {
		return err
	}
	return x.save(q, e)
}

func (x *Index) save(q sqldb.Querier, e entry) error {
	var old sql.Null[int64]
	var digest int64
	known, err := q.Row(`SELECT position, digest FROM search_documents WHERE uuid = $1`, string(e.UUID)).Scan(&old, &digest)
	// A forced message about a withdrawn document looks like a delete, and must not lift the withdrawal.
	if err != nil || digest == e.digest || known && !old.Valid && e.Absence == Deleted {
		return err
	}
	if known {
		if _, err := q.Exec(`DELETE FROM search_documents WHERE uuid = $1`, string(e.UUID)); err != nil {
			return err
		}
		if _, err := q.Exec(`DELETE FROM search_terms WHERE rowid = $1`, old.V); err != nil {
			return err
		}
	}
	if err := x.insert(q, e); err != nil {
		return err
	}
	_, err = q.Exec(`INSERT INTO search_changes (uuid, stamp) VALUES ($1, $2)
		ON CONFLICT (uuid) DO UPDATE SET stamp = search_changes.stamp + 1`, string(e.UUID), time.Now().UnixNano())
	return err
}

func (x *Index) insert(q sqldb.Querier, e entry) error {
	for attempt := 0; ; attempt++ {
		position := sql.Null[int64]{V: positionOf(e.Story, attempt), Valid: e.Absence == ""}
		inserted, err := q.Exec(`INSERT INTO search_documents (uuid, position, digest, story) VALUES ($1, $2, $3, $4) ON CONFLICT (position) DO NOTHING`,
			string(e.UUID), position, e.digest, e.encoded)
		if err != nil || !position.Valid {
			return err
		}
		if inserted > 0 {
			_, err = q.Exec(`INSERT INTO search_terms (rowid, terms) VALUES ($1, `+x.engine.terms+`)`, position.V, e.terms)
			return err
		}
	}
}

// A position is the milliseconds from a story's date until the year 2239, followed by some bits of a hash.
// FTS5 lists matches by rising position, so it gives the newest without looking at the rest. Dates before 1691 tie.
const (
	tieBits                  = 19
	earliestDate, latestDate = -1 << 43, 8_500_000_000_000
)

// positionOf gives another position at each attempt, and spills into the next milliseconds where one is full. None is 0.
func positionOf(story Story, attempt int) int64 {
	age := latestDate - min(max(story.Published.UnixMilli(), earliestDate), latestDate) + 1
	tie := xxhash.Sum64(fmt.Append(nil, story.UUID, attempt)) % (1 << min(tieBits+attempt/8, 40))
	return age<<tieBits + int64(tie)
}
