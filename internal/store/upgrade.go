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

// That release keeps each held removal as a job, and the reason for holding them as a setting.
const (
	earlierHold         = queue.Kind("held")
	earlierBrakeSetting = "brake"
)

// AdoptEarlierHolds wakes the brake where either release holds a change. That release ends the brake's job once it has
// no holds of its own.
func (s *Store) AdoptEarlierHolds(ctx context.Context) error {
	if found, err := s.db.Read(ctx).Exists(anyHoldOfEitherRelease); !found {
		return err
	}
	return s.Add(ctx, queue.Job{Kind: Brake, Key: Singleton})
}

// moveEarlierHolds takes over that release's held removals. Only the brake's job may do so: while a replica of that release
// has the job, it must count all of its holds, or it would take those that are left for few and let them through.
func (s *Store) moveEarlierHolds(ctx context.Context) error {
	if found, err := s.Any(ctx, earlierHold); !found {
		return err
	}
	return s.db.WriteMany(ctx, func(tx sqldb.Querier) error {
		why, err := setting(tx, earlierBrakeSetting)
		if err != nil {
			return err
		}
		status := Waiting
		if why != "" {
			status = Held
		}
		if _, err := tx.Exec(copyEarlierHolds, string(status), why); err != nil {
			return err
		}
		_, err = queue.Drop(tx, earlierHold)
		return err
	})
}
