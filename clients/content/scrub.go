package content

import (
	"context"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
)

// scrubKind clears the traces of deleted text from SQLite's files.
const scrubKind queue.Kind = "content-scrub"

const (
	// scrubAfter lets the outputs drop their own copies first.
	scrubAfter = 5 * time.Second
	// scrubRest is the pause after a scrub, as a multiple of the scrub's duration. Each scrub reads the whole database file.
	scrubRest = 20
)

func scrubSoon() queue.Job {
	return queue.Job{Kind: scrubKind, Key: store.Singleton, Priority: queue.Routine, Due: time.Now().Add(scrubAfter)}
}

func (s *Store) scrub(ctx context.Context, job *queue.Job) error {
	start := time.Now()
	if start.Before(s.nextScrub) {
		job.Again(s.nextScrub, queue.Routine)
		return nil
	}
	err := s.db.Scrub(ctx)
	s.nextScrub = time.Now().Add(scrubRest * time.Since(start))
	return err
}
