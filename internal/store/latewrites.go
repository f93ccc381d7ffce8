package store

import (
	"context"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

const watchedSetting = "watched_offsets"

// UnconfirmedWrite is a write to the combined topic whose outcome is unknown. It may still reach the topic, after a later
// message about the same document.
type UnconfirmedWrite struct {
	UUID  model.UUID
	Since time.Time
	// Highest is the highest version that has been seen on the topic since.
	Highest int64
}

// Watched is the next offset to read of each partition of the combined topic.
type Watched map[int]int64

// UnconfirmedWrites lists the writes that were last noted after a time, and deletes the older ones. It also returns how far
// the combined topic has been read.
func (s *Store) UnconfirmedWrites(ctx context.Context, after time.Time) (writes []UnconfirmedWrite, watched Watched, err error) {
	err = s.db.Commit(ctx, sqldb.Statement{Query: expireUnconfirmed(s.db), Args: []any{sqldb.Millis(after)}},
		sqldb.Statement{Query: listUnconfirmed, Read: sqldb.Collect(&writes, func(d *UnconfirmedWrite) []any {
			return []any{&d.UUID, sqldb.Time(&d.Since), &d.Highest}
		})})
	if err != nil {
		return nil, nil, err
	}
	watched, err = decoded[Watched](s.db.Read(ctx), watchedSetting)
	return writes, watched, err
}

// NoteWatched stores how far the combined topic has been read, the writes whose Highest has risen, and the jobs that repair the topic.
func (s *Store) NoteWatched(ctx context.Context, watched Watched, risen []UnconfirmedWrite, repairs []queue.Job) error {
	statements := []sqldb.Statement{{Key: Singleton, Query: setSetting, Args: []any{watchedSetting, encode(watched)}}}
	for _, write := range risen {
		statements = append(statements, sqldb.Statement{Key: string(write.UUID), Query: raiseUnconfirmed,
			Args: []any{string(write.UUID), write.Highest}})
	}
	for _, job := range repairs {
		statements = append(statements, queue.Add(job)...)
	}
	return s.db.Commit(ctx, statements...)
}
