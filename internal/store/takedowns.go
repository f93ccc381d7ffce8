package store

import (
	"context"
	"time"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

// Scope is what is taken down of a document: a set of these bits, which are stored.
type Scope int

// The scopes.
const (
	WholeDocument Scope = 1
	RecipesOnly   Scope = 2
)

// MarshalText names a single scope.
func (s Scope) MarshalText() ([]byte, error) {
	if s == RecipesOnly {
		return []byte("recipes"), nil
	}
	return []byte("document"), nil
}

// UnmarshalText is the reverse of MarshalText.
func (s *Scope) UnmarshalText(text []byte) error {
	if *s = WholeDocument; string(text) == "recipes" {
		*s = RecipesOnly
	}
	return nil
}

// TakedownEntry says who took down what, and when. Name is what they called the document.
type TakedownEntry struct {
	UUID  model.UUID `json:"uuid"`
	Scope Scope      `json:"scope"`
	Name  string     `json:"name"`
	By    string     `json:"by"`
	At    time.Time  `json:"at"`
}

// SetTakedown makes or undoes a takedown, and with it queues the message that shows that.
// Undoing one that is not there does nothing.
func (db *Store) SetTakedown(ctx context.Context, t TakedownEntry, down bool, transactionID string) error {
	id, scope, revision := string(t.UUID), int(t.Scope), sqldb.Token()
	statements := []sqldb.Statement{
		{Key: id, Args: []any{id, revision, scope},
			Query: `UPDATE documents SET revision = $2, takedown = takedown - $3 WHERE uuid = $1 AND takedown & $3 <> 0`},
		{Key: id, Args: []any{id, scope}, Query: `DELETE FROM takedowns WHERE uuid = $1 AND scope = $2`},
	}
	if down {
		statements = []sqldb.Statement{
			{Key: id, Args: []any{id, revision, scope}, Query: `INSERT INTO documents (uuid, revision, takedown) VALUES ($1, $2, $3)
				ON CONFLICT (uuid) DO UPDATE SET revision = $2, takedown = documents.takedown | $3`},
			{Key: id, Args: []any{id, scope, shorten(t.Name), t.By, sqldb.Millis(t.At)},
				Query: `INSERT INTO takedowns (uuid, scope, name, taken_by, taken_at) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`},
		}
	}
	work := Work{UUID: t.UUID, Kind: Amend, Due: time.Now(), TransactionID: transactionID}
	if down && t.Scope == WholeDocument {
		work.Kind = Takedown
	}
	return db.Commit(ctx, append(statements, work.queue(queueIfStillAt, revision))...)
}

// Takedowns lists those in force, newest first: of one document, or of all where id is "".
func (db *Store) Takedowns(ctx context.Context, id model.UUID) ([]TakedownEntry, error) {
	return sqldb.All(db.Read(ctx), func(t *TakedownEntry) []any { return []any{&t.UUID, &t.Scope, &t.Name, &t.By, sqldb.Time(&t.At)} },
		`SELECT uuid, scope, name, taken_by, taken_at FROM takedowns WHERE $1 = '' OR uuid = $1 ORDER BY taken_at DESC, uuid`, id)
}
