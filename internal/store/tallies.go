package store

import (
	"context"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
)

// Tally is something that a pass counts, over all replicas. A pass is known by the kind of its jobs.
type Tally string

// The tallies.
const (
	Checked  Tally = "checked"
	Repaired Tally = "repaired"
	Failed   Tally = "failed"
	// CheckedBefore is the part of Checked that the brake no longer counts.
	CheckedBefore Tally = "checked before"

	// Unseen counts the documents in the document store's list that have no row. Unreadable counts the list's lines that name no document.
	Unseen     Tally = "unseen"
	Unreadable Tally = "unreadable"
	// Listed counts the lines of that list that do name a document.
	Listed Tally = "listed"
)

func tallyName(pass queue.Kind, tally Tally) string { return string(pass) + " " + string(tally) }

// Count adds to a pass's tally.
func (s *Store) Count(ctx context.Context, pass queue.Kind, tally Tally, more int) error {
	return s.exec(ctx, tallyName(pass, tally), addToTally, tallyName(pass, tally), more)
}

// SetTally replaces a pass's tally.
func (s *Store) SetTally(ctx context.Context, pass queue.Kind, tally Tally, count int) error {
	return s.exec(ctx, tallyName(pass, tally), setTally, tallyName(pass, tally), count)
}

// Tallies returns all of a pass's tallies.
func (s *Store) Tallies(ctx context.Context, pass queue.Kind) (map[Tally]int, error) {
	type row struct {
		name  string
		count int
	}
	prefix := tallyName(pass, "")
	rows, err := sqldb.All(s.db.Read(ctx), func(r *row) []any { return []any{&r.name, &r.count} }, listTallies, prefix+"%")
	tallies := map[Tally]int{}
	for _, r := range rows {
		tallies[Tally(r.name[len(prefix):])] = r.count
	}
	return tallies, err
}

func resetTallies(q sqldb.Querier, pass queue.Kind) error {
	_, err := q.Exec(deleteTallies, tallyName(pass, "%"))
	return err
}
