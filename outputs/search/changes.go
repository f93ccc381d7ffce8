package search

import (
	"cmp"
	"context"
	"math"
	"slices"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

// Changes are documents that have changed in the index, on any replica. They are given again until they are
// acknowledged, so there can be only one kind of follower.
type Changes struct {
	// Stories is their state, no older than the changes.
	Stories []Story

	index  *Index
	stamps []stamp
}

type stamp struct {
	id    model.UUID
	value int64
}

// Changes returns the oldest that have not been acknowledged.
func (x *Index) Changes(ctx context.Context, limit int) (Changes, error) {
	stamps, err := sqldb.All(x.db.Read(ctx), func(s *stamp) []any { return []any{&s.id, &s.value} }, `SELECT uuid, stamp FROM search_changes ORDER BY stamp LIMIT $1`, limit)
	if err != nil {
		return Changes{}, err
	}
	slices.SortFunc(stamps, func(a, b stamp) int { return cmp.Compare(a.id, b.id) }) // Every replica then locks them in one order.
	ids := make([]model.UUID, len(stamps))
	for i, s := range stamps {
		ids[i] = s.id
	}
	stories, err := load(ctx, x.db, "uuid", ids)
	return Changes{stories, x, stamps}, err
}

// Unacknowledged counts the changes that wait.
func (x *Index) Unacknowledged(ctx context.Context) (count int, err error) {
	_, err = x.db.Read(ctx).Row(`SELECT count(*) FROM search_changes`).Scan(&count)
	return count, err
}

// Acknowledge belongs in the transaction that records what follows from the changes. A document that has changed again stays.
func (c Changes) Acknowledge(q sqldb.Querier) error {
	for _, s := range c.stamps {
		if _, err := q.Exec(`DELETE FROM search_changes WHERE uuid = $1 AND stamp = $2`, string(s.id), s.value); err != nil {
			return err
		}
	}
	return nil
}

// Reach is how far back a query's results go. An older story cannot get in among them.
type Reach int64

// Unbounded takes in every story.
const Unbounded Reach = math.MaxInt64

// ReachOf takes what Find has returned for a limit.
func (q Query) ReachOf(found []Story, limit int) Reach {
	if q.Order != Newest || len(found) < max(limit, 1) {
		return Unbounded
	}
	return Reach(found[len(found)-1].position)
}

// Interest is a query whose results someone shows.
type Interest struct {
	Query
	Reach Reach
}

// Match reports whether any of the queries finds one of the stories within its reach. Only one with words asks the database.
func (c Changes) Match(ctx context.Context, queries []Interest) (bool, error) {
	for _, query := range queries {
		if found, err := c.match(ctx, query); found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// maxProbes is where looking each story up starts to cost more than reading the matches until one of them comes.
const maxProbes = 16

func (c Changes) match(ctx context.Context, query Interest) (found bool, err error) {
	var positions []int64
	for _, story := range c.Stories {
		if story.Absence == "" && Reach(story.position) <= query.Reach &&
			!slices.ContainsFunc(query.filters, func(filter condition) bool { return !filter.holds(story.Labels) }) {
			positions = append(positions, story.position)
		}
	}
	if positions == nil || query.stems == nil {
		return positions != nil, nil
	}
	x, column := c.index, "rowid"
	if len(positions) > maxProbes {
		column = "rowid + 0"
	}
	oneOf, list := sqldb.OneOf(x.db, 2, positions)
	return x.db.Read(ctx).Row(`SELECT 1 FROM search_terms WHERE `+x.engine.matches+` AND `+column+` `+oneOf+` LIMIT 1`, query.condition().in(x.engine.syntax), list).Scan(new(int))
}
