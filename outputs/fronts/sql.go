package fronts

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"post-publication-combiner/internal/sqldb"
)

// configState is the config file as it was last read. problem is why that file is not in use.
type configState struct {
	generation, digest int64
	problem            string
}

func readConfigState(q sqldb.Querier) (c configState, err error) {
	_, err = q.Row(`SELECT generation, digest, problem FROM front_config`).Scan(&c.generation, &c.digest, &c.problem)
	return c, err
}

// advanceConfigState stores the next generation. It reports false where another replica has done so first.
func advanceConfigState(tx sqldb.Querier, c configState) (bool, error) {
	return tx.Exists(`UPDATE front_config SET generation = $1 + 1, digest = $2, problem = $3 WHERE generation = $1 RETURNING 1`,
		c.generation, c.digest, c.problem)
}

func countChanges(q sqldb.Querier) (changes int64, err error) {
	_, err = q.Row(`SELECT changes FROM front_config`).Scan(&changes)
	return changes, err
}

// noteChange raises the count of changes. Call it before looking for the fronts that the change affects.
func noteChange(ctx context.Context, db *sqldb.DB) error {
	return db.CommitOnce(ctx, sqldb.Statement{Query: `UPDATE front_config SET changes = changes + 1`})
}

// listFronts lists the fronts, without their definitions.
func listFronts(q sqldb.Querier) ([]frontRow, error) {
	return sqldb.All(q, func(r *frontRow) []any { return []any{&r.path, &r.title, &r.hidden, &r.digest} },
		`SELECT path, title, hidden, digest FROM fronts ORDER BY path`)
}

func frontExists(q sqldb.Querier, path string) (exists, hidden bool, err error) {
	exists, err = q.Row(`SELECT hidden FROM fronts WHERE path = $1`, path).Scan(&hidden)
	return exists, hidden, err
}

// definitionOf returns a front's encoded definition, or "" if the config does not have the front.
func definitionOf(q sqldb.Querier, path string) (encoded string, err error) {
	_, err = q.Row(`SELECT definition FROM fronts WHERE path = $1`, path).Scan(&encoded)
	return encoded, err
}

func deleteFront(tx sqldb.Querier, path string) error {
	_, err := tx.Exec(`DELETE FROM fronts WHERE path = $1`, path)
	return err
}

func insertFront(tx sqldb.Querier, r frontRow) error {
	_, err := tx.Exec(`INSERT INTO fronts (path, title, hidden, digest, definition) VALUES ($1, $2, $3, $4, $5)`,
		r.path, r.title, r.hidden, r.digest, r.definition)
	return err
}

// readCollectionStates has no entry for a collection of which nothing has been stored.
func readCollectionStates(ctx context.Context, db *sqldb.DB, ids ...string) (map[string]collectionState, error) {
	oneOf, list := sqldb.OneOf(db, 1, ids)
	states := make(map[string]collectionState, len(ids))
	var id, stories string
	var revision, draftBase int64
	err := db.Read(ctx).Each([]any{&id, &revision, &stories, &draftBase}, func() {
		state := collectionState{revision: revision, draftBase: draftBase}
		_ = json.Unmarshal([]byte(stories), &state.stories) // saveCollectionState wrote it.
		states[id] = state
	}, `SELECT id, revision, stories, draft_base FROM front_collections WHERE id `+oneOf, list)
	return states, err
}

// saveCollectionState stores the state that follows a revision. It reports false if someone else has stored a different state since.
func saveCollectionState(tx sqldb.Querier, id string, revision int64, stories string, draftBase int64) (bool, error) {
	saved, err := tx.Exec(`INSERT INTO front_collections AS c (id, revision, stories, draft_base) VALUES ($1, 1, $3, $4)
		ON CONFLICT (id) DO UPDATE SET revision = c.revision + 1, stories = $3, draft_base = $4
		WHERE c.revision = $2 OR c.stories = $3 AND c.draft_base = $4`, id, revision, stories, draftBase)
	return saved > 0, err
}

// pressState is what the last pressing has left. free is the earliest start of the next, and problems is JSON.
type pressState struct {
	pressedAt, free time.Time
	problems        string
	writing         bool
}

func readPressState(q sqldb.Querier, t target) (pressState, error) {
	s := pressState{problems: "[]"}
	_, err := q.Row(`SELECT pressed_at, free, problems, writing FROM front_pressings WHERE path = $1 AND stage = $2`,
		t.path, string(t.stage)).Scan(sqldb.Time(&s.pressedAt), sqldb.Time(&s.free), &s.problems, &s.writing)
	return s, err
}

// takeToken stops any earlier pressing from beginning a write, and learns whether one has begun already.
func (p *pressing) takeToken(tx sqldb.Querier) error {
	_, err := tx.Row(`INSERT INTO front_pressings (path, stage, claim, free) VALUES ($1, $2, $3, $4) ON CONFLICT (path, stage)
		DO UPDATE SET claim = $3, free = $4, contested = front_pressings.contested OR front_pressings.writing RETURNING writing, contested`,
		p.path, string(p.stage), p.token, p.started.Add(spacing).UnixMilli()).Scan(&p.writeUnconfirmed, &p.everUnconfirmed)
	return err
}

const whileLatest = `WHERE path = $1 AND stage = $2 AND claim = $3`

// setWriting reports false where a later pressing has the token.
func (p *pressing) setWriting(tx sqldb.Querier, writing bool) (bool, error) {
	return tx.Exists(`UPDATE front_pressings SET writing = $4 `+whileLatest+` RETURNING 1`, p.path, string(p.stage), p.token, writing)
}

// saveOutcome drops the rows of a removed front, whose watches have gone already, unless a late write may still come.
func (p *pressing) saveOutcome(tx sqldb.Querier, problems []byte) error {
	if p.front != nil || p.everUnconfirmed {
		_, err := tx.Exec(`UPDATE front_pressings SET writing = FALSE, pressed_at = $4, problems = $5 `+whileLatest,
			p.path, string(p.stage), p.token, time.Now().UnixMilli(), string(problems))
		return err
	}
	gone, err := tx.Exec(`DELETE FROM front_pressings `+whileLatest, p.path, string(p.stage), p.token)
	if gone > 0 {
		_, err = tx.Exec(`DELETE FROM front_sources WHERE path = $1 AND stage = $2`, p.path, string(p.stage))
	}
	return err
}

// storedSources is a row of front_sources, and its watches.
type storedSources struct {
	target
	queries, trails string
	watches         []int64
}

func readSources(q sqldb.Querier, t target) (s storedSources, err error) {
	var id int64
	found, err := q.Row(`SELECT id, queries, trails FROM front_sources WHERE path = $1 AND stage = $2`,
		t.path, string(t.stage)).Scan(&id, &s.queries, &s.trails)
	if found && err == nil {
		s.watches, err = sqldb.All(q, sqldb.Column[int64], `SELECT watch FROM front_watches WHERE source = $1`, id)
	}
	return s, err
}

// listQueries gives only the target and the queries of the pressings that have any.
func listQueries(q sqldb.Querier) ([]storedSources, error) {
	return sqldb.All(q, func(s *storedSources) []any { return []any{&s.path, &s.stage, &s.queries} },
		`SELECT path, stage, queries FROM front_sources WHERE queries <> '{}'`)
}

func saveSources(db *sqldb.DB, tx sqldb.Querier, t target, c sourcesChange) error {
	var id int64
	if _, err := tx.Row(`INSERT INTO front_sources (path, stage, queries, trails) VALUES ($1, $2, $3, $4)
		ON CONFLICT (path, stage) DO UPDATE SET queries = excluded.queries, trails = excluded.trails RETURNING id`,
		t.path, string(t.stage), c.queries, c.trails).Scan(&id); err != nil {
		return err
	}
	oneOf, lost := sqldb.OneOf(db, 2, c.lost)
	if _, err := tx.Exec(`DELETE FROM front_watches WHERE source = $1 AND watch `+oneOf, id, lost); err != nil {
		return err
	}
	values, gained := sqldb.Values(db, 2, c.gained)
	_, err := tx.Exec(`INSERT INTO front_watches (source, watch) SELECT $1, value FROM `+values+` WHERE TRUE ON CONFLICT DO NOTHING`,
		id, gained)
	return err
}

func watchers(ctx context.Context, db *sqldb.DB, watches ...int64) ([]target, error) {
	oneOf, list := sqldb.OneOf(db, 1, watches)
	return sqldb.All(db.Read(ctx), func(t *target) []any { return []any{&t.path, &t.stage} },
		`SELECT path, stage FROM front_sources WHERE id IN (SELECT source FROM front_watches WHERE watch `+oneOf+`)`, list)
}
