package store

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

// ErrUnknownName means that no document goes by a name. A route that returns it answers 404.
var ErrUnknownName error = unknownName{}

type unknownName struct{}

func (unknownName) Error() string   { return "no document has this name" }
func (unknownName) StatusCode() int { return 404 }

// Resolve finds the document that a name means. A UUID, or /content/<uuid>, stands for itself, known or not.
// Of several documents with one name, it prefers a live one, and then the one modified last.
func (db *Store) Resolve(ctx context.Context, name string) (model.UUID, error) {
	ids, err := db.ResolveAll(ctx, []string{name})
	if err == nil && ids[0] == "" {
		err = fmt.Errorf("%w: %.200q", ErrUnknownName, name)
	}
	return ids[0], err
}

// ResolveAll is Resolve for many names in one query. An unknown name gives "".
func (db *Store) ResolveAll(ctx context.Context, names []string) ([]model.UUID, error) {
	ids, spellings := make([]model.UUID, len(names)), make([][]string, len(names))
	for i, name := range names {
		var ok bool
		if ids[i], ok = model.ParseUUID(strings.TrimPrefix(strings.Trim(name, "/ "), "content/")); !ok && name != "" {
			ids[i], _ = model.TrailingUUID(name)
			for _, spelling := range model.Spellings(name) {
				spellings[i] = append(spellings[i], sqldb.CleanText(spelling))
			}
		}
	}
	wanted := slices.Concat(spellings...)
	if len(wanted) == 0 {
		return ids, nil
	}
	type owner struct {
		name string
		id   model.UUID
	}
	oneOf, list := sqldb.OneOf(db.DB, 1, wanted)
	owners, err := sqldb.All(db.Read(ctx), func(o *owner) []any { return []any{&o.name, &o.id} },
		`SELECT name, uuid FROM names JOIN documents USING (uuid) WHERE name `+oneOf+` ORDER BY presence = $2, newest_time DESC, uuid`, list, model.Deleted)
	best := map[string]model.UUID{}
	for _, o := range slices.Backward(owners) {
		best[o.name] = o.id
	}
	for i := range names {
		if first := slices.IndexFunc(spellings[i], func(spelling string) bool { return best[spelling] != "" }); first >= 0 {
			ids[i] = best[spellings[i][first]]
		}
	}
	return ids, err
}

// Names lists a document's stored names.
func (db *Store) Names(ctx context.Context, id model.UUID) ([]string, error) {
	return sqldb.All(db.Read(ctx), sqldb.Column[string], `SELECT name FROM names WHERE uuid = $1 ORDER BY name`, id)
}

// ByTransaction finds up to limit documents whose recent history has a transaction id.
// It reads every row: an index would cost each event more than this rare search saves.
func (db *Store) ByTransaction(ctx context.Context, transactionID string, limit int) ([]model.UUID, error) {
	quoted, err := json.Marshal(shorten(transactionID), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	contains := "instr"
	if db.Postgres() {
		contains = "strpos"
	}
	return sqldb.All(db.Read(ctx), sqldb.Column[model.UUID], `SELECT uuid FROM documents WHERE `+contains+`(history, $1) > 0 LIMIT $2`,
		`"transactionId":`+string(quoted), limit)
}
