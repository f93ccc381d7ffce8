package search

import (
	"context"
	"database/sql"

	"github.com/go-json-experiment/json"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

// engine is what differs between FTS5 and tsvector.
type engine struct {
	syntax
	// matches tests a row of search_terms against $1, and terms makes that column's value from $2.
	matches, terms string
	// ordered is set where the index lists matches by position.
	ordered bool
}

func engineOf(db *sqldb.DB) engine {
	if db.Postgres() {
		// The subquery hides the terms from the planner, which for a common one would read every row's and not the index.
		return engine{syntax{"'", " & ", " | ", " & !"}, `terms @@ (SELECT $1::text::tsquery)`, `array_to_tsvector(string_to_array($2, ' '))`, false}
	}
	return engine{syntax{`"`, " AND ", " OR ", " NOT "}, `search_terms MATCH $1`, `$2`, true}
}

// Sorting costs every match. Where there are many, they are also dense, so a short walk in order finds enough.
const walkPerResult, maxWalk = 6, 1500

// firstMatches lists the positions of the newest matches, or the oldest.
func (x *Index) firstMatches(ctx context.Context, c condition, order Order, limit int) ([]int64, error) {
	text := c.in(x.engine.syntax)
	direction := ""
	if order == Oldest {
		direction = " DESC"
	}
	list := func(from, by string, args ...any) ([]int64, error) {
		return sqldb.All(x.db.Read(ctx), sqldb.Column[int64], `SELECT rowid FROM `+from+` WHERE `+x.engine.matches+` ORDER BY `+by+direction+` LIMIT $2`, args...)
	}
	if x.engine.ordered {
		return list("search_terms", "rowid", text, limit)
	}
	if limit <= maxWalk {
		found, err := list(`(SELECT rowid, terms FROM search_terms ORDER BY rowid`+direction+` LIMIT $3) AS walked`, "rowid", text, limit, min(walkPerResult*limit, maxWalk))
		if len(found) == limit || err != nil {
			return found, err
		}
	}
	return list("search_terms", "rowid + 0", text, limit) // The sum keeps the planner from walking on.
}

func (x *Index) countMatches(ctx context.Context, c condition) (count int, err error) {
	_, err = x.db.Read(ctx).Row(`SELECT count(*) FROM search_terms WHERE `+x.engine.matches, c.in(x.engine.syntax)).Scan(&count)
	return count, err
}

// maxProbes is where looking each position up starts to cost more than reading the matches until one of them comes.
const maxProbes = 16

func (x *Index) anyMatch(ctx context.Context, c condition, positions []int64) (bool, error) {
	column := "rowid"
	if len(positions) > maxProbes {
		column = "rowid + 0"
	}
	oneOf, list := sqldb.OneOf(x.db, 2, positions)
	return x.db.Read(ctx).Exists(`SELECT 1 FROM search_terms WHERE `+x.engine.matches+` AND `+column+` `+oneOf+` LIMIT 1`, c.in(x.engine.syntax), list)
}

// loadStories takes the column uuid or position.
func loadStories[T ~string | ~int64](ctx context.Context, db *sqldb.DB, column string, values []T) ([]Story, error) {
	if len(values) == 0 {
		return nil, nil
	}
	oneOf, list := sqldb.OneOf(db, 1, values)
	return sqldb.All(db.Read(ctx), func(story *Story) []any { return []any{storyIn{story}, &story.position} },
		`SELECT story, coalesce(position, 0) FROM search_documents WHERE `+column+` `+oneOf, list)
}

// storyIn scans the story column.
type storyIn struct{ into *Story }

func (s storyIn) Scan(value any) error {
	text, _ := value.(string)
	return json.Unmarshal([]byte(text), s.into)
}

// storedEntry has no digest for a document that the index has never had, and no position for one that is absent.
func storedEntry(q sqldb.Querier, id model.UUID) (position, digest int64, err error) {
	_, err = q.Row(`SELECT coalesce(position, 0), digest FROM search_documents WHERE uuid = $1`, string(id)).Scan(&position, &digest)
	return position, digest, err
}

func deleteEntry(tx sqldb.Querier, id model.UUID, position int64) error {
	_, err := tx.Exec(`DELETE FROM search_documents WHERE uuid = $1`, string(id))
	if err == nil {
		_, err = tx.Exec(`DELETE FROM search_terms WHERE rowid = $1`, position)
	}
	return err
}

// insertEntry reports false where the position is another's. An entry that is absent takes none.
func (x *Index) insertEntry(tx sqldb.Querier, e entry, position int64) (bool, error) {
	inserted, err := tx.Exec(`INSERT INTO search_documents (uuid, position, digest, story) VALUES ($1, $2, $3, $4) ON CONFLICT (position) DO NOTHING`,
		string(e.UUID), sql.Null[int64]{V: position, Valid: e.Absence == ""}, e.digest, e.encoded)
	if inserted > 0 && e.Absence == "" {
		_, err = tx.Exec(`INSERT INTO search_terms (rowid, terms) VALUES ($1, `+x.engine.terms+`)`, position, e.terms)
	}
	return inserted > 0, err
}

func queueChange(tx sqldb.Querier, id model.UUID) error {
	followed, err := tx.Exists(`SELECT 1 FROM search_followers`)
	if !followed {
		return err
	}
	return queue.AddIn(tx, queue.Job{Kind: ChangeKind, Key: string(id)})
}
