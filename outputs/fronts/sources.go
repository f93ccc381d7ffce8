package fronts

import (
	"context"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/search"
)

// A watch is the hash of something that a front was made from. A collision would only press a front for nothing.
func watchStory(id model.UUID) int64 { return watch("story " + string(id)) }
func watchName(name string) int64    { return watch("name " + name) }
func watchFile(key string) int64     { return watch("file " + key) }
func watch(text string) int64        { return int64(xxhash.Sum64String(text)) }

// sources is what a pressing was made from.
type sources struct {
	watches map[int64]bool
	queries map[string]search.Reach
	// trails stands in for a collection's file while that cannot be parsed, so that its stories stay current.
	trails map[string]collectionFile
}

func newSources() sources {
	return sources{map[int64]bool{}, map[string]search.Reach{}, map[string]collectionFile{}}
}

// storedSources is a row of front_sources, and its watches. id is 0 where there is none.
type storedSources struct {
	id              int64
	queries, trails string
	watches         []int64
}

func (o *Output) storedSources(ctx context.Context, t target) (s storedSources, err error) {
	q := o.db.Read(ctx)
	found, err := q.Row(`SELECT id, queries, trails FROM front_sources WHERE path = $1 AND stage = $2`, t.path, string(t.stage)).Scan(&s.id, &s.queries, &s.trails)
	if found && err == nil {
		s.watches, err = sqldb.All(q, sqldb.Column[int64], `SELECT watch FROM front_watches WHERE source = $1`, s.id)
	}
	return s, err
}

// sourcesChange takes the stored sources to the new ones.
type sourcesChange struct {
	old             storedSources
	queries, trails string
	gained, lost    []int64
	// widened is set where the pressing read something that was not being watched, and so may have missed its change.
	widened bool
}

func (s sources) since(old storedSources) (sourcesChange, error) {
	queries, err := json.Marshal(s.queries, json.Deterministic(true))
	if err != nil {
		return sourcesChange{}, err
	}
	trails, err := json.Marshal(s.trails, json.Deterministic(true), lenient)
	change, gained := sourcesChange{old: old, queries: string(queries), trails: string(trails)}, maps.Clone(s.watches)
	for _, watch := range old.watches {
		if delete(gained, watch); !s.watches[watch] {
			change.lost = append(change.lost, watch)
		}
	}
	change.gained = slices.Sorted(maps.Keys(gained))
	change.widened = len(gained) > 0
	var reached map[string]search.Reach
	_ = json.Unmarshal([]byte(old.queries), &reached) // It is empty before the first pressing.
	for query, reach := range s.queries {
		change.widened = change.widened || reach > reached[query]
	}
	return change, err
}

func (c sourcesChange) empty() bool {
	return !c.widened && c.lost == nil && c.queries == c.old.queries && c.trails == c.old.trails
}

func (c sourcesChange) save(db *sqldb.DB, q sqldb.Querier, t target) error {
	var id int64
	if _, err := q.Row(`INSERT INTO front_sources (path, stage, queries, trails) VALUES ($1, $2, $3, $4)
		ON CONFLICT (path, stage) DO UPDATE SET queries = excluded.queries, trails = excluded.trails RETURNING id`, t.path, string(t.stage), c.queries, c.trails).Scan(&id); err != nil {
		return err
	}
	oneOf, lost := sqldb.OneOf(db, 2, c.lost)
	if _, err := q.Exec(`DELETE FROM front_watches WHERE source = $1 AND watch `+oneOf, id, lost); err != nil {
		return err
	}
	values, gained := sqldb.Values(db, 2, c.gained)
	_, err := q.Exec(`INSERT INTO front_watches (source, watch) SELECT $1, value FROM `+values+` WHERE TRUE ON CONFLICT DO NOTHING`, id, gained)
	return err
}

func (o *Output) watchers(ctx context.Context, watches []int64) ([]target, error) {
	oneOf, list := sqldb.OneOf(o.db, 1, watches)
	return sqldb.All(o.db.Read(ctx), func(t *target) []any { return []any{&t.path, &t.stage} },
		`SELECT path, stage FROM front_sources WHERE id IN (SELECT source FROM front_watches WHERE watch `+oneOf+`)`, list)
}
