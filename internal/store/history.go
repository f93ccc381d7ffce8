package store

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

const (
	// historyLength is how many entries a document keeps. With ordinary entries, its row stays within a quarter of a database page.
	historyLength  = 8
	maxEntryDetail = 1000
)

// Entry is what became of one event or other trigger.
type Entry struct {
	Time          time.Time         `json:"time"`
	TransactionID string            `json:"transactionId"`
	Trigger       model.TriggerKind `json:"trigger"`
	Outcome       string            `json:"outcome"`
	Reason        string            `json:"reason,omitempty"`
	Version       int64             `json:"version,omitzero"`
	// FoundBy names the pass or other look that came upon a change which nobody had announced.
	FoundBy string `json:"foundBy,omitempty"`
}

// Note adds an entry to the document's history, which keeps the last historyLength entries as JSON lines.
func (d *Document) Note(entry Entry) {
	entry.Time = entry.Time.UTC().Truncate(time.Millisecond)
	entry.TransactionID, entry.Reason = shorten(entry.TransactionID), shorten(entry.Reason)
	line, _ := json.Marshal(entry, jsontext.AllowInvalidUTF8(true)) // Nothing in an Entry can fail.
	if strings.Count(d.history, "\n") >= historyLength {
		_, d.history, _ = strings.Cut(d.history, "\n")
	}
	d.history += string(line) + "\n"
}

// History lists the entries, oldest first.
func (d *Document) History() ([]Entry, error) {
	entries := []Entry{}
	for line := range strings.Lines(d.history) {
		var entry Entry
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// transactionIDs returns the transaction ids in a history, each once, as JSON strings. Cutting the text is safe, since a JSON string
// cannot hold the unescaped quotes of the members' names.
func transactionIDs(history string) (ids []string) {
	for line := range strings.Lines(history) {
		_, rest, _ := strings.Cut(line, `"transactionId":`)
		id, _, found := strings.Cut(rest, `,"trigger":`)
		if found && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// indexHistory appends the statements that bring the index of transaction ids in line with the history.
func (d *Document) indexHistory(statements []sqldb.Statement, revision int64) []sqldb.Statement {
	before, after := transactionIDs(d.savedHistory), transactionIDs(d.history)
	change := func(statement sqldb.Statement, ids, except []string) {
		for _, id := range ids {
			if !slices.Contains(except, id) {
				statement.Key = string(d.UUID)
				statement.Args = []any{statement.Key, revision, id}
				statements = append(statements, statement)
			}
		}
	}
	change(sqldb.Statement{Query: deleteTransaction}, before, after)
	change(sqldb.Statement{Query: addTransaction, Merged: addTransactionMerged}, after, before)
	return statements
}

// ByTransaction finds up to limit documents whose recent history has a transaction id.
func (s *Store) ByTransaction(ctx context.Context, transactionID string, limit int) ([]model.UUID, error) {
	quoted, err := json.Marshal(shorten(transactionID), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	return sqldb.All(s.db.Read(ctx), sqldb.Column[model.UUID], byTransaction, string(quoted), limit)
}

func shorten(text string) string {
	if len(text) > maxEntryDetail {
		return text[:maxEntryDetail] + "…"
	}
	return text
}
