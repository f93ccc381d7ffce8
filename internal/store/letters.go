package store

import (
	"context"
	"time"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

// LetterNote is an index entry that finds a dead letter by its subject. UUID and TransactionID may be empty.
type LetterNote struct {
	Partition     int        `json:"partition"`
	Offset        int64      `json:"offset"`
	UUID          model.UUID `json:"uuid,omitempty"`
	TransactionID string     `json:"transactionId,omitempty"`
	Time          time.Time  `json:"time"`
	Reason        string     `json:"reason"`
	// Replayed is when the letter last went through intake, or zero.
	Replayed time.Time `json:"replayed,omitzero"`
	// Names are stored for searching, and are not read back.
	Names []string `json:"-"`
}

func (n *LetterNote) columns() []any {
	return []any{&n.Partition, &n.Offset, &n.UUID, &n.TransactionID, sqldb.Time(&n.Time), &n.Reason, sqldb.Time(&n.Replayed)}
}

// lettersKey is the key of every statement about notes, so that replicas write them in turn.
const lettersKey = "letters"

// NoteLetters stores notes. A note that is there already stays.
func (s *Store) NoteLetters(ctx context.Context, notes ...LetterNote) error {
	var statements []sqldb.Statement
	for _, n := range notes {
		args := []any{n.Partition, n.Offset, string(n.UUID), shorten(n.TransactionID), sqldb.Millis(n.Time), shorten(n.Reason)}
		statements = append(statements, sqldb.Statement{Key: lettersKey, Query: addLetterNote, Args: args})
		for _, name := range n.Names {
			statements = append(statements, sqldb.Statement{Key: lettersKey, Query: addLetterName,
				Args: []any{name, n.Partition, n.Offset}})
		}
	}
	return s.db.Commit(ctx, statements...)
}

// NoteReplay records in a dead letter's note that the letter has been replayed through intake. It does nothing for a letter without a note.
func (s *Store) NoteReplay(ctx context.Context, partition int, offset int64) error {
	return s.exec(ctx, lettersKey, noteReplay, partition, offset, time.Now().UnixMilli())
}

// NextLetter returns the offset after a partition's last note. Where that is beyond the partition's end, the topic has been made anew,
// and NextLetter drops the partition's notes.
func (s *Store) NextLetter(ctx context.Context, partition int, end int64) (next int64, err error) {
	if _, err := s.db.Read(ctx).Row(nextLetter, partition).Scan(&next); err != nil || next <= end {
		return next, err
	}
	return 0, s.db.Commit(ctx,
		sqldb.Statement{Key: lettersKey, Query: deleteLetterNotes, Args: []any{partition}},
		sqldb.Statement{Key: lettersKey, Query: deleteLetterNames, Args: []any{partition}})
}

// LettersAbout lists the notes that have any of some UUIDs, transaction ids or names, newest first.
func (s *Store) LettersAbout(ctx context.Context, subjects []string, limit int) ([]LetterNote, error) {
	asked := make([]string, 0, 2*len(subjects))
	for _, subject := range subjects {
		asked = append(asked, subject, shorten(subject))
	}
	oneOf, list := sqldb.OneOf(s.db, 1, asked)
	return sqldb.All(s.db.Read(ctx), (*LetterNote).columns, lettersAbout(oneOf), list, limit)
}

// ReplayedLetters lists the notes of the letters between two offsets, inclusively, that have been replayed.
func (s *Store) ReplayedLetters(ctx context.Context, first, last int64) ([]LetterNote, error) {
	return sqldb.All(s.db.Read(ctx), (*LetterNote).columns, replayedLetters, first, last)
}
