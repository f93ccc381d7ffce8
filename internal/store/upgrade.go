package store

import (
	"context"
	"slices"
	"strings"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/processor/rules"
)

// This file reads what release 8666825 has stored, or stores while it runs beside this release. The file can go once that release's
// databases no longer have to open.

// guessMarks returns the marks of a row that an earlier release has written last. stale is the row's outdated marks column.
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

// Release 8666825 keeps each held removal as a job, and the reason for holding them as a setting.
const (
	earlierHold         = queue.Kind("held")
	earlierBrakeSetting = "brake"
)

// AdoptEarlierHolds queues the brake's job if either release holds a change. Release 8666825 ends that job once it has no holds of its own.
func (s *Store) AdoptEarlierHolds(ctx context.Context) error {
	if found, err := s.db.Read(ctx).Exists(anyHoldOfEitherRelease); !found {
		return err
	}
	return s.Add(ctx, queue.Job{Kind: Brake, Key: Singleton})
}

// moveEarlierHolds moves release 8666825's held removals into the table of holds. Only the brake's job may call it. While a replica of that
// release runs the job, it must count all of its holds, or it would take the remainder for few and release them.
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
