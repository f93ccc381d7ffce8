package store

import (
	"context"
	"slices"
	"strings"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/processor/rules"
)

// This file reads what release 8666825 has stored, or stores while it runs beside this one. It can go once that need not open.

// guessMarks returns the marks of a row that an earlier release has looked at last. stale is what the row has.
func (d *Document) guessMarks(stale marks) marks {
	guessed := stale & (markUnrecorded | markHeld)
	if d.State != rules.Withdrawn && d.State != rules.Unsent && d.State != rules.Kept {
		return guessed
	}
	history, _ := d.History() // A history that cannot be read tells nothing.
	for _, entry := range slices.Backward(history) {
		switch {
		case strings.HasPrefix(entry.Reason, "the policy skips it"):
			return guessed | markKeptBackByPolicy
		case strings.HasPrefix(entry.Reason, "the type "):
			return guessed | markKeptBackByType
		case strings.HasPrefix(entry.Reason, "the document is not public"), entry.Outcome == "sent" && entry.Reason == "":
			return guessed
		}
	}
	return guessed | markIf(d.State == rules.Withdrawn, markKeptBackByPolicy)
}

// AdoptEarlierHolds has the documents whose removal that release holds looked at again, so that this brake comes to hold them.
// It also wakes this brake, whose job that release ends.
func (s *Store) AdoptEarlierHolds(ctx context.Context) error {
	if found, err := s.db.Read(ctx).Exists(anyHoldOfEitherRelease); !found {
		return err
	}
	return s.db.WriteMany(ctx, func(tx sqldb.Querier) error {
		if _, err := tx.Exec(patrolEarlierHolds); err != nil {
			return err
		}
		if _, err := queue.Drop(tx, "held"); err != nil {
			return err
		}
		return queue.AddIn(tx, queue.Job{Kind: Brake, Key: Singleton})
	})
}
