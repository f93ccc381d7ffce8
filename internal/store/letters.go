package store

import (
	"context"
	"time"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

// LetterNote finds a dead letter by what it seems to be about. UUID and TransactionID may be empty.
type LetterNote struct {
	Partition     int        `json:"partition"`
	Offset        int64      `json:"offset"`
	UUID          model.UUID `json:"uuid,omitempty"`
	TransactionID string     `json:"transactionId,omitempty"`
	Time          time.Time  `json:"time"`
	Reason        string     `json:"reason"`
}

// NoteLetters stores notes. One that is there already stays.
func (s *Store) NoteLetters(ctx context.Context, notes ...LetterNote) error {
	statements := make([]sqldb.Statement, len(notes))
	for i, n := range notes {
		statements[i] = sqldb.Statement{Key: "letters", Query: addLetterNote,
			Args: []any{n.Partition, n.Offset, string(n.UUID), shorten(n.TransactionID), sqldb.Millis(n.Time), shorten(n.Reason)}}
	}
	return s.db.Commit(ctx, statements...)
}

// NextLetter is the offset after the last of a partition that has a note. Notes from end on, which a topic that was made anew lacks, are dropped.
func (s *Store) NextLetter(ctx context.Context, partition int, end int64) (next int64, err error) {
	if _, err := s.db.Read(ctx).Row(nextLetter, partition).Scan(&next); err != nil || next <= end {
		return next, err
	}
	return 0, s.exec(ctx, "letters", deleteLetterNotes, partition)
}

// LettersAbout lists the notes that have a UUID or a transaction id, newest first.
func (s *Store) LettersAbout(ctx context.Context, subject string, limit int) ([]LetterNote, error) {
	return sqldb.All(s.db.Read(ctx), func(n *LetterNote) []any {
		return []any{&n.Partition, &n.Offset, &n.UUID, &n.TransactionID, sqldb.Time(&n.Time), &n.Reason}
	}, lettersAbout, shorten(subject), limit)
}
