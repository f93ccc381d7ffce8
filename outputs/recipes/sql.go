package recipes

import (
	"context"
	"slices"
	"time"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

func exec(tx sqldb.Querier, query string, args ...any) error {
	_, err := tx.Exec(query, args...)
	return err
}

func isTakenDown(q sqldb.Querier, id model.UUID) (bool, error) {
	return q.Exists(`SELECT 1 FROM documents WHERE uuid = $1 AND takedown <> 0`, string(id))
}

// recipesBefore lists the article's recipes that neither this message nor a later one has carried.
func recipesBefore(q sqldb.Querier, message *model.Message) ([]storedRecipe, error) {
	return sqldb.All(q, func(r *storedRecipe) []any { return []any{&r.uid, &r.checksum, &r.modified, &r.version} },
		`SELECT uid, checksum, modified, version FROM recipe_claims WHERE uuid = $1 AND version < $2 ORDER BY uid`, string(message.UUID), message.Version)
}

func saveRecipe(tx sqldb.Querier, message *model.Message, r recipe, modified int64) error {
	return exec(tx, `INSERT INTO recipe_claims (uid, uuid, checksum, entry, modified, version) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (uid, uuid) DO UPDATE SET checksum = $3, entry = $4, modified = $5, version = $6`,
		r.UID, string(message.UUID), r.Checksum, r.entry, modified, message.Version)
}

func deleteRecipe(tx sqldb.Querier, id model.UUID, uid string) error {
	return exec(tx, `DELETE FROM recipe_claims WHERE uid = $1 AND uuid = $2`, uid, string(id))
}

// countRecipes counts an article's recipes, and those of them that the index lists.
func countRecipes(q sqldb.Querier, id model.UUID) (all, listed int, err error) {
	_, err = q.Row(`SELECT count(*), count(e.uid) FROM recipe_claims c
		LEFT JOIN recipe_entries e ON e.uid = c.uid AND e.checksum = c.checksum WHERE c.uuid = $1`, string(id)).Scan(&all, &listed)
	return all, listed, err
}

func saveContent(tx sqldb.Querier, id model.UUID, r recipe) error {
	return exec(tx, `INSERT INTO recipe_contents (checksum, uid, uuid, body) VALUES ($1, $2, $3, $4)
		ON CONFLICT (checksum) DO UPDATE SET uuid = $3, fate = 0, unlisted = 0, expires = 0`, r.Checksum, r.UID, string(id), []byte(r.JSON))
}

func dropContent(tx sqldb.Querier, id model.UUID, r storedRecipe) error {
	return exec(tx, `UPDATE recipe_contents SET uuid = $2, fate = $3, version = $4 WHERE checksum = $1`, r.checksum, string(id), dropped, r.version)
}

// withdrawContent cuts short the grace period of all that the article had dropped before a message.
func withdrawContent(tx sqldb.Querier, message *model.Message) error {
	return exec(tx, `UPDATE recipe_contents SET fate = $3, expires = 0 WHERE uuid = $1 AND fate > 0 AND fate <> $3 AND version < $2`,
		string(message.UUID), message.Version, withdrawn)
}

// contentOf has no body for an unknown checksum. hidden is content that is withdrawn, and that the index no longer lists.
func contentOf(q sqldb.Querier, checksum string) (body []byte, hidden bool, err error) {
	_, err = q.Row(`SELECT body, fate = $2 AND unlisted > 0 FROM recipe_contents WHERE checksum = $1`, checksum, withdrawn).Scan(&body, &hidden)
	return body, hidden, err
}

func allChecksums(q sqldb.Querier) ([]string, error) {
	return sqldb.All(q, sqldb.Column[string], `SELECT checksum FROM recipe_contents`)
}

// unlistContent notes the first edition without some content. Two documents with one id can have the same content,
// so it stays while either has it.
func unlistContent(tx sqldb.Querier, edition int64, fate int) (int64, error) {
	return tx.Exec(`UPDATE recipe_contents SET unlisted = $1 WHERE fate > 0 AND expires = 0 AND unlisted = 0 AND fate = $2
		AND NOT EXISTS (SELECT 1 FROM recipe_claims c WHERE c.uid = recipe_contents.uid AND c.checksum = recipe_contents.checksum)
		AND NOT EXISTS (SELECT 1 FROM recipe_entries e WHERE e.uid = recipe_contents.uid AND e.checksum = recipe_contents.checksum)`, edition, fate)
}

const (
	unlisted         = `fate > 0 AND expires = 0 AND unlisted > 0`
	unlistedInBucket = unlisted + ` AND unlisted <= (SELECT uploaded FROM recipe_index)`
	expired          = `expires > 0 AND expires <= $1`
)

func hasContentToSweep(q sqldb.Querier, now time.Time) (bool, error) {
	return q.Exists(`SELECT 1 WHERE EXISTS (SELECT 1 FROM recipe_contents WHERE `+unlistedInBucket+`)
		OR EXISTS (SELECT 1 FROM recipe_contents WHERE `+expired+`)`, now.UnixMilli())
}

// setExpiry starts the grace period of content that the bucket's index no longer lists.
func setExpiry(tx sqldb.Querier, graceEnds time.Time) error {
	return exec(tx, `UPDATE recipe_contents SET expires = CASE fate WHEN $1 THEN CAST($2 AS BIGINT) ELSE $3 END WHERE `+unlistedInBucket,
		withdrawn, withdrawnExpiry, graceEnds.UnixMilli())
}

func deleteExpired(tx sqldb.Querier, until int64, limit int) (checksums []string, err error) {
	return sqldb.All(tx, sqldb.Column[string], `DELETE FROM recipe_contents WHERE `+expired+` AND checksum IN (
		SELECT checksum FROM recipe_contents WHERE `+expired+` ORDER BY expires LIMIT $2) RETURNING checksum`, until, limit)
}

// countWaiting counts an index that is still to be made or uploaded, and content that is still to be swept.
func countWaiting(q sqldb.Querier, now time.Time) (count int, err error) {
	_, err = q.Row(`SELECT (SELECT count(*) FROM recipe_index WHERE uploaded < edition OR edition = 0)
		+ (SELECT count(*) FROM recipe_contents WHERE `+unlisted+`) + (SELECT count(*) FROM recipe_contents WHERE `+expired+`)`, now.UnixMilli()).Scan(&count)
	return count, err
}

// updateEntries lists each of some recipes as the article that was modified last has it.
func updateEntries(db *sqldb.DB, tx sqldb.Querier, uids []string) (removed, changed int64, err error) {
	oneOf, list := sqldb.OneOf(db, 1, uids)
	chosen, args := `uid `+oneOf, []any{list}
	if slices.Contains(uids, everyRecipe) {
		chosen, args = `TRUE`, nil
	}
	removed, err = tx.Exec(`DELETE FROM recipe_entries WHERE `+chosen+` AND NOT EXISTS (SELECT 1 FROM recipe_claims c WHERE c.uid = recipe_entries.uid)`, args...)
	if err != nil {
		return 0, 0, err
	}
	changed, err = tx.Exec(`INSERT INTO recipe_entries (uid, checksum, entry) SELECT uid, checksum, entry FROM (
			SELECT uid, checksum, entry, row_number() OVER (PARTITION BY uid ORDER BY modified DESC, uuid) AS place FROM recipe_claims WHERE `+chosen+`
		) AS ranked WHERE place = 1
		ON CONFLICT (uid) DO UPDATE SET checksum = excluded.checksum, entry = excluded.entry WHERE recipe_entries.entry <> excluded.entry`, args...)
	return removed, changed, err
}

type storedEntry struct{ uid, checksum, json string }

// entriesOf reads in one statement, so that all are of one edition.
func entriesOf(ctx context.Context, db *sqldb.DB, uids ...string) ([]storedEntry, error) {
	oneOf, list := sqldb.OneOf(db, 1, uids)
	return sqldb.All(db.Read(ctx), func(e *storedEntry) []any { return []any{&e.uid, &e.checksum, &e.json} },
		`SELECT uid, checksum, entry FROM recipe_entries WHERE uid `+oneOf, list)
}

// readEdition reads in one statement, so that the entries are those of the edition.
func readEdition(q sqldb.Querier, entries *entryList) (state indexState, err error) {
	columns := []any{&state.edition, sqldb.Time(&state.modified), entries}
	_, err = sqldb.All(q, func(*struct{}) []any { return columns },
		`SELECT edition, modified, entry FROM recipe_index LEFT JOIN recipe_entries ON TRUE WHERE id = 1 ORDER BY uid`)
	return state, err
}

// indexState is the current edition and its time, the last edition that removed something, and the one in the bucket.
type indexState struct {
	edition, removal, uploaded int64
	modified                   time.Time
}

func readState(q sqldb.Querier) (s indexState, err error) {
	_, err = q.Row(`SELECT edition, modified, removal, uploaded FROM recipe_index`).Scan(&s.edition, sqldb.Time(&s.modified), &s.removal, &s.uploaded)
	return s, err
}

// lockEdition reports false where the index has moved on from that edition.
func lockEdition(tx sqldb.Querier, edition int64) (bool, error) {
	return tx.Exists(`UPDATE recipe_index SET edition = $1 WHERE edition = $1 RETURNING 1`, edition)
}

func saveEdition(tx sqldb.Querier, s indexState) error {
	return exec(tx, `UPDATE recipe_index SET edition = $1, modified = $2, removal = $3`, s.edition, s.modified.UnixMilli(), s.removal)
}

func setUploaded(tx sqldb.Querier, edition int64) error {
	return exec(tx, `UPDATE recipe_index SET uploaded = $1`, edition)
}
