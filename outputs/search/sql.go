package search

import "post-publication-combiner/internal/sqldb"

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

// first lists the positions of the newest matches, or the oldest.
func (e engine) first(q sqldb.Querier, c condition, order Order, limit int) ([]int64, error) {
	direction, text := "", c.in(e.syntax)
	if order == Oldest {
		direction = " DESC"
	}
	list := func(from, by string, args ...any) ([]int64, error) {
		return sqldb.All(q, sqldb.Column[int64], `SELECT rowid FROM `+from+` WHERE `+e.matches+` ORDER BY `+by+direction+` LIMIT $2`, args...)
	}
	if e.ordered {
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
