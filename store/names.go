package store

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model"
)

// ErrUnknownName means that no document goes by a name. A route that returns it answers 404.
var ErrUnknownName error = unknownName{}

type unknownName struct{}

func (unknownName) Error() string   { return "no document has this name" }
func (unknownName) StatusCode() int { return 404 }

// Resolve finds the document that a name means. A UUID, or /content/<uuid>, stands for itself, known or not.
// Of several documents with one name, it prefers a live one, and then the one modified last.
func (db *DB) Resolve(ctx context.Context, name string) (model.UUID, error) {
	if id, ok := model.ParseUUID(strings.TrimPrefix(strings.Trim(name, "/ "), "content/")); ok {
		return id, nil
	}
	for _, spelling := range model.Spellings(name) {
		var id model.UUID
		found, err := db.Read(ctx).Row(`SELECT uuid FROM names JOIN documents USING (uuid) WHERE name = $1
			ORDER BY presence = $2, newest_time DESC, uuid LIMIT 1`, spelling, model.Deleted).Scan(&id)
		if found || err != nil {
			return id, err
		}
	}
	if id, ok := model.TrailingUUID(name); ok {
		return id, nil
	}
	return "", fmt.Errorf("%w: %.200q", ErrUnknownName, name)
}

// Names lists a document's stored names.
func (db *DB) Names(ctx context.Context, id model.UUID) ([]string, error) {
	return All(db.Read(ctx), Column[string], `SELECT name FROM names WHERE uuid = $1 ORDER BY name`, id)
}

// ByTransaction finds up to limit documents whose recent history has a transaction id.
// It reads every row: an index would cost each event more than this rare search saves.
func (db *DB) ByTransaction(ctx context.Context, transactionID string, limit int) ([]model.UUID, error) {
	quoted, err := json.Marshal(shorten(transactionID), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	contains := "instr"
	if db.postgres {
		contains = "strpos"
	}
	return All(db.Read(ctx), Column[model.UUID], `SELECT uuid FROM documents WHERE `+contains+`(history, $1) > 0 LIMIT $2`,
		`"transactionId":`+string(quoted), limit)
}
