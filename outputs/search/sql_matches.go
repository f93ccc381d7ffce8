package search

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"post-publication-combiner/internal/sqldb"
)

// engine is what differs between FTS5 and tsvector.
type engine struct {
	syntax
	// matches tests a row of search_terms against $1, and terms makes that column's value from $2.
	matches, terms string
	// hasPhrase tests the column words against the parameter that takes the place of %s.
	hasPhrase string
	// ordered is set where the index lists matches by position, and stages where it gains by taking terms in batches.
	ordered, stages bool
}

func engineOf(db *sqldb.DB) engine {
	if db.Postgres() {
		return engine{
			syntax: syntax{"'", " & ", " | ", " & !"},
			// The subquery hides the terms from the planner, which for a common one would read every row's and not the index.
			matches:   `terms @@ (SELECT $1::text::tsquery)`,
			terms:     `array_to_tsvector(string_to_array($2, ' '))`,
			hasPhrase: `position(%s::bytea IN words) > 0`,
		}
	}
	return engine{
		syntax:  syntax{`"`, " AND ", " OR ", " NOT "},
		matches: `search_terms MATCH $1`, terms: `$2`, hasPhrase: `instr(words, %s) > 0`, ordered: true, stages: true,
	}
}

// selection is a condition on a row of search_terms, with its arguments.
type selection struct {
	where string
	args  []any
}

// parameter adds an argument, and gives its place in the SQL.
func (s *selection) parameter(arg any) string {
	s.args = append(s.args, arg)
	return "$" + strconv.Itoa(len(s.args))
}

// selectRows has the rows that meet a condition, and a query's period and phrases.
func (x *Index) selectRows(query Query, c condition) *selection {
	s := &selection{where: x.engine.matches, args: []any{c.in(x.engine.syntax)}}
	if query.among != nil {
		s.keepTo(x.db, "rowid + 0", query.among) // The sum keeps the database from looking each one up.
		return s
	}
	s.keepWithin(query.period)
	if query.phrases == nil {
		return s
	}
	tests := make([]string, len(query.phrases))
	for i, phrase := range query.phrases {
		tests[i] = fmt.Sprintf(x.engine.hasPhrase, s.parameter(phrase))
	}
	// A story that an earlier release indexed has no sequence, and is found by the phrase's words.
	s.where += ` AND coalesce((SELECT ` + strings.Join(tests, " AND ") +
		` FROM search_sequences WHERE position = search_terms.rowid), TRUE)`
	return s
}

func (s *selection) keepTo(db *sqldb.DB, column string, positions []int64) {
	oneOf, list := sqldb.OneOf(db, len(s.args)+1, positions)
	s.parameter(list)
	s.where += " AND " + column + " " + oneOf
}

// dateColumns gives the dates of a row of search_terms, other than the published time, which is in its position.
var dateColumns = map[dateKind]string{
	firstPublication: `(SELECT first_published FROM search_documents WHERE position = search_terms.rowid)`,
	lastModified:     `(SELECT modified FROM search_documents WHERE position = search_terms.rowid)`,
	newspaperEdition: `(SELECT newspaper_edition FROM search_documents WHERE position = search_terms.rowid)`,
}

// wallClockPosition is the position that a row would have if its page's date and time were in UTC.
var wallClockPosition = fmt.Sprintf(
	`rowid - (SELECT coalesce(utc_offset, 0) FROM search_documents WHERE position = search_terms.rowid) * %d`, 1<<tieBits)

// keepWithin reads a story's offset only where that can decide, which is within a bound's slack.
func (s *selection) keepWithin(p period) {
	if p.kind == "" {
		return
	} else if p.kind != published {
		s.where += ` AND ` + dateColumns[p.kind] + ` BETWEEN ` + s.parameter(p.from.at) + ` AND ` + s.parameter(p.to.at)
		return
	}
	// Positions fall as dates rise, and those of stories without a date come after all others.
	lowest := func(slack int64) string { return s.parameter(firstPosition(p.to.at + slack)) }
	highest := func(slack int64) string {
		return s.parameter(firstPosition(max(p.from.at-slack, earliestDate+1)-1) - 1)
	}
	s.where += ` AND rowid BETWEEN ` + lowest(p.to.slack()) + ` AND ` + highest(p.from.slack())
	s.where += ` AND (rowid + 0 >= ` + lowest(-p.to.slack()) + ` OR ` + wallClockPosition + ` >= ` + lowest(0) + `)`
	s.where += ` AND (rowid + 0 <= ` + highest(-p.from.slack()) + ` OR ` + wallClockPosition + ` <= ` + highest(0) + `)`
}

// Sorting costs every match. Where there are many, they are also dense, so a short walk in order finds enough.
const walkPerResult, maxWalk = 6, 1500

// firstMatches lists the positions of the newest matches of one of a query's tiers, or the oldest.
func (x *Index) firstMatches(ctx context.Context, query Query, tier condition, limit int) ([]int64, error) {
	direction, newest := "", " DESC"
	if query.Order == Oldest {
		direction, newest = " DESC", ""
	}
	s := x.selectRows(query, tier)
	last := ` LIMIT ` + s.parameter(limit)
	list := func(from, by string, args ...any) ([]int64, error) {
		statement := `SELECT rowid FROM ` + from + ` WHERE ` + s.where + ` ORDER BY ` + by + direction + last
		return sqldb.All(x.db.Read(ctx), sqldb.Column[int64], statement, args...)
	}
	switch {
	case query.orderBy != published:
		return list("search_terms", dateColumns[query.orderBy]+newest+" NULLS LAST, rowid", s.args...)
	case x.engine.ordered:
		return list("search_terms", "rowid", s.args...)
	case limit <= maxWalk && query.period.kind == "":
		walked := fmt.Sprintf(`(SELECT rowid, terms FROM search_terms ORDER BY rowid%s LIMIT $%d) AS search_terms`,
			direction, len(s.args)+1)
		found, err := list(walked, "rowid", append(s.args, min(walkPerResult*limit, maxWalk))...)
		if len(found) == limit || err != nil {
			return found, err
		}
	}
	return list("search_terms", "rowid + 0", s.args...) // The sum keeps the planner from walking on.
}

func (x *Index) countMatches(ctx context.Context, query Query) (count int, err error) {
	s := x.selectRows(query, query.condition())
	_, err = x.db.Read(ctx).Row(`SELECT count(*) FROM search_terms WHERE `+s.where, s.args...).Scan(&count)
	return count, err
}

// allMatches lists positions in no order.
func (x *Index) allMatches(ctx context.Context, query Query, c condition) ([]int64, error) {
	s := x.selectRows(query, c)
	return sqldb.All(x.db.Read(ctx), sqldb.Column[int64], `SELECT rowid FROM search_terms WHERE `+s.where, s.args...)
}

// maxProbes is the number of positions above which reading the matches is cheaper than looking each position up.
const maxProbes = 16

// anyMatch reports whether a query matches the story at any of some positions. It ignores the query's period, which the caller checks.
func (x *Index) anyMatch(ctx context.Context, query Query, positions []int64) (bool, error) {
	column := "rowid"
	if len(positions) > maxProbes {
		column = "rowid + 0"
	}
	query.period = period{}
	s := x.selectRows(query, query.condition())
	s.keepTo(x.db, column, positions)
	return x.db.Read(ctx).Exists(`SELECT 1 FROM search_terms WHERE `+s.where+` LIMIT 1`, s.args...)
}
