package store

import (
	"context"
	"slices"
	"strings"

	"post-publication-combiner/model"
)

// ResolveAll is Resolve for many names in one query. An unknown name gives "".
func (db *DB) ResolveAll(ctx context.Context, names []string) ([]model.UUID, error) {
	ids, spellings := make([]model.UUID, len(names)), make([][]string, len(names))
	for i, name := range names {
		var ok bool
		if ids[i], ok = model.ParseUUID(strings.TrimPrefix(strings.Trim(name, "/ "), "content/")); !ok && name != "" {
			ids[i], _ = model.TrailingUUID(name)
			for _, spelling := range model.Spellings(name) {
				spellings[i] = append(spellings[i], clean([]any{spelling})[0].(string))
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
	oneOf, list := OneOf(db, 1, wanted)
	owners, err := All(db.Read(ctx), func(o *owner) []any { return []any{&o.name, &o.id} },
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
