package store

import (
	"context"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
)

// TakedownEntry says who took down what, when and why. Name is what the operator called the document. UUID, Scope and At together identify
// an entry. An entry changes only once, when it is undone.
type TakedownEntry struct {
	UUID     model.UUID  `json:"uuid"`
	Scope    rules.Scope `json:"scope"`
	Name     string      `json:"name"`
	By       string      `json:"by"`
	At       time.Time   `json:"at"`
	Reason   string      `json:"reason,omitempty"`
	UndoneBy string      `json:"undoneBy,omitempty"`
	UndoneAt time.Time   `json:"undoneAt,omitzero"`
}

// InForce reports whether the takedown has not been undone.
func (t TakedownEntry) InForce() bool { return t.UndoneAt.IsZero() }

func takedownColumns(t *TakedownEntry) []any {
	return []any{&t.UUID, &t.Scope, sqldb.Time(&t.At), &t.Name, &t.By, &t.Reason, sqldb.Time(&t.UndoneAt), &t.UndoneBy}
}

// TakedownHistory lists every takedown of a document, newest first. An id of "" means all documents.
func (s *Store) TakedownHistory(ctx context.Context, id model.UUID) ([]TakedownEntry, error) {
	if id == "" {
		return sqldb.All(s.db.Read(ctx), takedownColumns, allTakedowns)
	}
	return sqldb.All(s.db.Read(ctx), takedownColumns, takedownsOf, id)
}

// Takedowns lists a document's takedowns that are in force.
func (s *Store) Takedowns(ctx context.Context, id model.UUID) ([]TakedownEntry, error) {
	history, err := s.TakedownHistory(ctx, id)
	inForce := []TakedownEntry{}
	for _, entry := range history {
		if entry.InForce() {
			inForce = append(inForce, entry)
		}
	}
	return inForce, err
}

// RecordTakedown adds an entry to the history, or marks it as undone, and brings the document into line with that.
// A scope is down while any of its entries is in force, so entries may come in any order, and more than once.
func (s *Store) RecordTakedown(ctx context.Context, entry TakedownEntry, transactionID string) error {
	for {
		rows, err := s.Load(ctx, entry.UUID)
		if err != nil {
			return err
		}
		history, err := list(ctx, s, takedownColumns, takedownsOf, string(entry.UUID))
		if err != nil {
			return err
		}
		saved, err := s.saveTakedown(ctx, &rows[0], entry, isDownWith(entry, history), transactionID)
		if saved || err != nil {
			return err
		}
	}
}

// isDownWith reports whether an entry's scope is taken down once the entry has been merged into the document's history.
func isDownWith(entry TakedownEntry, history []TakedownEntry) bool {
	down := entry.InForce()
	for _, stored := range history {
		switch {
		case stored.Scope != entry.Scope:
		case stored.At.Equal(entry.At): // An entry that has been undone stays undone.
			down = down && stored.InForce()
		case stored.InForce():
			return true
		}
	}
	return down
}

func (s *Store) saveTakedown(ctx context.Context, row *Document, t TakedownEntry, down bool, transactionID string) (saved bool, err error) {
	id, revision := string(t.UUID), sqldb.Token()
	statements := []sqldb.Statement{
		{Key: id, Query: recordTakedown, Args: []any{id, revision, int64(t.Scope), sqldb.Millis(t.At), shorten(t.Name), t.By,
			shorten(t.Reason), sqldb.Millis(t.UndoneAt), t.UndoneBy}},
		{Key: id, Query: clearTakedown, Args: []any{id, revision, int64(t.Scope)}},
		{Key: id, Query: listTakedown, Args: []any{id, revision, int64(t.Scope)}},
	}
	if down && t.Scope == rules.WholeDocument {
		// The document's parked events are finished at once, and a recheck no longer carries its event.
		statements = append(statements, sqldb.Statement{Key: id, Query: hastenWaiting, Args: []any{id}})
		statements = append(statements, queue.DropPayloads(id, Recheck)...)
	}
	var follow FollowUps
	if down || row.Takedown.Has(t.Scope) {
		follow = row.SetTakedown(t.Scope, down, transactionID, time.Now())
	}
	return s.save(ctx, row, revision, follow, statements)
}

// SetTakedown changes the row as it is in memory, and returns the jobs that then send the change.
func (d *Document) SetTakedown(scope rules.Scope, down bool, transactionID string, now time.Time) FollowUps {
	d.Memory = d.WithTakedown(scope, down, now)
	kind := Amend
	if down && scope == rules.WholeDocument {
		kind = Takedown
	}
	jobs := []queue.Job{{Kind: kind, Key: string(d.UUID), TransactionID: transactionID}}
	if down {
		jobs = append(jobs, queue.Job{Kind: Removal, Key: string(d.UUID), TransactionID: transactionID})
	}
	return FollowUps{Jobs: jobs}
}

// TakedownsDigest returns a number that changes whenever a takedown is made or undone.
func (s *Store) TakedownsDigest(ctx context.Context) (digest int64, err error) {
	_, err = s.db.Read(ctx).Row(digestTakedowns).Scan(&digest)
	return digest, err
}
