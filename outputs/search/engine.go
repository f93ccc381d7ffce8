package search

import "post-publication-combiner/store"

// engine is the SQL that differs between FTS5 and tsvector.
type engine struct {
	syntax
	// matches tests a row of search_terms against $1, and terms makes that column's value from $2.
	matches, terms string
	// order sorts by position.
	order string
}

func engineOf(db *store.DB) engine {
	if db.Postgres() {
		// The subquery and the sum leave the planner only the index. For a common word it would read every row's terms.
		return engine{syntax{"'", " & ", " | ", " & !"}, `terms @@ (SELECT $1::text::tsquery)`, `array_to_tsvector(string_to_array($2, ' '))`, `rowid + 0`}
	}
	return engine{syntax{`"`, " AND ", " OR ", " NOT "}, `search_terms MATCH $1`, `$2`, `rowid`}
}
