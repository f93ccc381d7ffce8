package store

import (
	"context"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

const watchedSetting = "watched_offsets"

// Doubt is a write to the combined topic whose outcome nobody learned. It may yet land, behind a later message about its document.
type Doubt struct {
	UUID  model.UUID
	Since time.Time
	// Highest is the highest version that has been seen on the topic since.
	Highest int64
}

// Watched is the next offset to read of each partition of the combined topic.
type Watched map[int]int64

// Doubts lists the writes that were last noted after a time, and forgets the others. It also returns how far the topic has been read.
func (s *Store) Doubts(ctx context.Context, after time.Time) (doubts []Doubt, watched Watched, err error) {
	err = s.db.Commit(ctx, sqldb.Statement{Query: expireDoubts(s.db), Args: []any{sqldb.Millis(after)}},
		sqldb.Statement{Query: listDoubts, Read: sqldb.Collect(&doubts, func(d *Doubt) []any { return []any{&d.UUID, sqldb.Time(&d.Since), &d.Highest} })})
	if err != nil {
		return nil, nil, err
	}
	watched, err = decoded[Watched](s.db.Read(ctx), watchedSetting)
	return doubts, watched, err
}

// NoteWatched stores how far the topic has been read, each risen Highest, and the jobs that repair the topic.
func (s *Store) NoteWatched(ctx context.Context, watched Watched, risen []Doubt, repairs []queue.Job) error {
	statements := []sqldb.Statement{{Key: Singleton, Query: setSetting, Args: []any{watchedSetting, encode(watched)}}}
	for _, doubt := range risen {
		statements = append(statements, sqldb.Statement{Key: string(doubt.UUID), Query: raiseDoubt, Args: []any{string(doubt.UUID), doubt.Highest}})
	}
	for _, job := range repairs {
		statements = append(statements, queue.Add(job)...)
	}
	return s.db.Commit(ctx, statements...)
}
