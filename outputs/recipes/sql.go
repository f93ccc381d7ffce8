package recipes

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

// readingRecipesBefore returns the statement that lists the recipes which an article last carried before a version.
func readingRecipesBefore(id model.UUID, version int64, into *[]storedRecipe) sqldb.Statement {
	return sqldb.Statement{
		Query: `SELECT uid, checksum, modified, version FROM recipe_claims WHERE uuid = $1 AND version < $2 ORDER BY uid`,
		Args:  []any{string(id), version},
		Read:  sqldb.Collect(into, func(r *storedRecipe) []any { return []any{&r.uid, &r.checksum, &r.modified, &r.version} }),
	}
}

func saveRecipe(tx sqldb.Querier, message *model.Message, r recipe, modified int64) error {
	return tx.SendOne(`INSERT INTO recipe_claims (uid, uuid, checksum, entry, modified, version) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (uid, uuid) DO UPDATE SET checksum = $3, entry = $4, modified = $5, version = $6`,
		r.UID, string(message.UUID), r.Checksum, r.entry, modified, message.Version)
}

func deleteRecipe(tx sqldb.Querier, id model.UUID, uid string) error {
	return tx.SendOne(`DELETE FROM recipe_claims WHERE uid = $1 AND uuid = $2`, uid, string(id))
}

// countRecipes counts an article's recipes, and those of them that the index lists.
func countRecipes(q sqldb.Querier, id model.UUID) (all, listed int, err error) {
	_, err = q.Row(`SELECT count(*), count(e.uid) FROM recipe_claims c
		LEFT JOIN recipe_entries e ON e.uid = c.uid AND e.checksum = c.checksum WHERE c.uuid = $1`, string(id)).Scan(&all, &listed)
	return all, listed, err
}

func saveContent(tx sqldb.Querier, id model.UUID, r recipe) error {
	return tx.SendOne(`INSERT INTO recipe_contents (checksum, uid, uuid, body, v2) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (checksum) DO UPDATE SET uuid = $3, fate = 0, unlisted = 0, expires = 0, v2 = $5`,
		r.Checksum, r.UID, string(id), []byte(r.JSON), r.v2)
}

func dropContent(tx sqldb.Querier, id model.UUID, r storedRecipe) error {
	return tx.SendOne(`UPDATE recipe_contents SET uuid = $2, fate = $3, version = $4 WHERE checksum = $1`,
		r.checksum, string(id), dropped, r.version)
}

// withdrawContent cuts short the grace period of all that the article had dropped before a version, and gives its recipeUIDs.
func withdrawContent(tx sqldb.Querier, id model.UUID, version int64) ([]string, error) {
	return sqldb.All(tx, sqldb.Column[string], `UPDATE recipe_contents SET fate = $3, expires = 0
		WHERE uuid = $1 AND fate > 0 AND fate <> $3 AND version < $2 RETURNING uid`,
		string(id), version, withdrawn)
}

// isHidden is the condition for withdrawn content that the index no longer lists. hiddenInBucket adds that the
// bucket's index may still list it.
const (
	isHidden       = `fate = 2 AND unlisted > 0`
	hiddenInBucket = isHidden + ` AND expires = 0 AND unlisted > (SELECT published FROM recipe_index)`
)

// contentOf returns the content with a checksum of either version. body is nil if the checksum is unknown.
func contentOf(q sqldb.Querier, checksum string) (body []byte, hidden bool, err error) {
	const query = `SELECT body, ` + isHidden + ` FROM recipe_contents WHERE `
	found, err := q.Row(query+`checksum = $1`, checksum).Scan(&body, &hidden)
	if found || err != nil {
		return body, hidden, err
	}
	found, err = q.Row(query+`v2 = $1 AND v2 <> '' ORDER BY 2 LIMIT 1`, checksum).Scan(&body, &hidden)
	if !found {
		return nil, false, err
	}
	return version2(body), hidden, err
}

// contentState is what decides whether stored content may be served. Once the content is dropped, version is that of the
// last message which carried it.
type contentState struct {
	uid, checksum  string
	article        model.UUID
	version, size  int64
	hidden, listed bool
}

// contentStatesOf returns the contents with a checksum of either version. Several contents can have the same version 2.
func contentStatesOf(q sqldb.Querier, checksum string) ([]contentState, error) {
	const query = `SELECT uid, checksum, uuid, version, length(body), ` + isHidden + `,
		EXISTS (SELECT 1 FROM recipe_entries e WHERE e.uid = c.uid AND e.checksum = c.checksum) FROM recipe_contents c`
	columns := func(s *contentState) []any {
		return []any{&s.uid, &s.checksum, &s.article, &s.version, &s.size, &s.hidden, &s.listed}
	}
	return sqldb.All(q, columns, query+` WHERE checksum = $1 UNION ALL `+query+` WHERE v2 = $1 AND v2 <> ''`, checksum)
}

// carriersOf gives the articles whose last messages carry some content, with those messages' versions.
func carriersOf(q sqldb.Querier, content contentState) (map[model.UUID]int64, error) {
	var id model.UUID
	var version int64
	carriers := map[model.UUID]int64{}
	return carriers, q.Each([]any{&id, &version}, func() { carriers[id] = version },
		`SELECT uuid, version FROM recipe_claims WHERE uid = $1 AND checksum = $2`, content.uid, content.checksum)
}

// storedContent is a row of recipe_contents. v2 is "" if version 2 is the same, and also if it is not known yet.
type storedContent struct {
	checksum, v2 string
	fate         int
}

const contentColumns = `checksum, coalesce(v2, ''), fate`

func (c *storedContent) columns() []any { return []any{&c.checksum, &c.v2, &c.fate} }

// listContents gives a page, in the order of the checksums.
func listContents(q sqldb.Querier, after string) ([]storedContent, error) {
	return sqldb.All(q, (*storedContent).columns,
		`SELECT `+contentColumns+` FROM recipe_contents WHERE checksum > $1 ORDER BY checksum LIMIT 5000`, after)
}

// unknownChecksums returns the checksums that no stored content has, in either version.
func unknownChecksums(ctx context.Context, db *sqldb.DB, checksums []string) ([]string, error) {
	table, list := sqldb.Values(db, 1, checksums)
	return sqldb.All(db.Read(ctx), sqldb.Column[string], `SELECT value FROM `+table+`
		WHERE NOT EXISTS (SELECT 1 FROM recipe_contents WHERE checksum = value)
		AND NOT EXISTS (SELECT 1 FROM recipe_contents WHERE v2 = value AND v2 <> '')`, list)
}

func unreadContent(q sqldb.Querier, limit int) (checksums []string, err error) {
	return sqldb.All(q, sqldb.Column[string], `SELECT checksum FROM recipe_contents WHERE v2 IS NULL ORDER BY checksum LIMIT $1`, limit)
}

func setV2(tx sqldb.Querier, checksum, v2 string) (uid string, found bool, err error) {
	found, err = tx.Row(`UPDATE recipe_contents SET v2 = $2 WHERE checksum = $1 RETURNING uid`, checksum, v2).Scan(&uid)
	return uid, found, err
}

func hasWithdrawn(q sqldb.Querier) (bool, error) {
	return q.Exists(`SELECT 1 FROM recipe_contents WHERE ` + isHidden + ` LIMIT 1`)
}

func hasWithdrawnInIndex(q sqldb.Querier) (bool, error) {
	return q.Exists(`SELECT 1 FROM recipe_contents WHERE ` + hiddenInBucket + ` LIMIT 1`)
}

func withdrawnInIndex(q sqldb.Querier) ([]storedContent, error) {
	return sqldb.All(q, (*storedContent).columns, `SELECT `+contentColumns+` FROM recipe_contents WHERE `+hiddenInBucket+` LIMIT 50000`)
}

func expireWithdrawn(db *sqldb.DB, tx sqldb.Querier, contents []storedContent) error {
	checksums := make([]string, len(contents))
	for i, content := range contents {
		checksums[i] = content.checksum
	}
	oneOf, list := sqldb.OneOf(db, 2, checksums)
	return tx.SendOne(`UPDATE recipe_contents SET expires = $1 WHERE `+isHidden+` AND checksum `+oneOf, withdrawnExpiry, list)
}

// unlistContent records the first edition that lacks some dropped or withdrawn content. Two documents with one id can have the same
// content, so it stays listed while either has it.
func unlistContent(tx sqldb.Querier, edition int64, fate int) (int64, error) {
	return tx.Exec(`UPDATE recipe_contents SET unlisted = $1 WHERE fate > 0 AND expires = 0 AND unlisted = 0 AND fate = $2
		AND NOT EXISTS (SELECT 1 FROM recipe_claims c WHERE c.uid = recipe_contents.uid AND c.checksum = recipe_contents.checksum)
		AND NOT EXISTS (SELECT 1 FROM recipe_entries e WHERE e.uid = recipe_contents.uid AND e.checksum = recipe_contents.checksum)`,
		edition, fate)
}

const (
	unlisted         = `fate > 0 AND expires = 0 AND unlisted > 0`
	unlistedInBucket = unlisted + ` AND unlisted <= (SELECT published FROM recipe_index)`
	expired          = `expires > 0 AND expires <= $1`
)

func hasContentToSweep(q sqldb.Querier, now time.Time) (bool, error) {
	return q.Exists(`SELECT 1 WHERE EXISTS (SELECT 1 FROM recipe_contents WHERE `+unlistedInBucket+`)
		OR EXISTS (SELECT 1 FROM recipe_contents WHERE `+expired+`)`, now.UnixMilli())
}

// setExpiry starts the grace period of content that the bucket's index no longer lists.
func setExpiry(tx sqldb.Querier, graceEnds time.Time) error {
	return tx.SendOne(`UPDATE recipe_contents SET expires = CASE fate WHEN $1 THEN CAST($2 AS BIGINT) ELSE $3 END WHERE `+unlistedInBucket,
		withdrawn, withdrawnExpiry, graceEnds.UnixMilli())
}

func deleteExpired(tx sqldb.Querier, until int64, limit int) ([]storedContent, error) {
	return sqldb.All(tx, (*storedContent).columns, `DELETE FROM recipe_contents WHERE `+expired+` AND checksum IN (
		SELECT checksum FROM recipe_contents WHERE `+expired+` ORDER BY expires LIMIT $2) RETURNING `+contentColumns, until, limit)
}

// countWaiting counts an index that is still to be made or uploaded, and content that is still to be read or swept.
func countWaiting(q sqldb.Querier, now time.Time) (count int, err error) {
	_, err = q.Row(`SELECT (SELECT count(*) FROM recipe_index WHERE uploaded < edition OR published < edition OR edition = 0)
		+ (SELECT count(*) FROM recipe_contents WHERE v2 IS NULL)
		+ (SELECT count(*) FROM recipe_contents WHERE `+unlisted+`) + (SELECT count(*) FROM recipe_contents WHERE `+expired+`)`,
		now.UnixMilli()).Scan(&count)
	return count, err
}

// updateEntries sets the index entries of some recipes, each from the article that was modified last, and adds what differs to changes.
func updateEntries(db *sqldb.DB, tx sqldb.Querier, uids []string, edition int64, changes *entryChanges) error {
	oneOf, list := sqldb.OneOf(db, 1, uids)
	chosen := `uid ` + oneOf
	if slices.Contains(uids, everyRecipe) {
		chosen = `(TRUE OR ` + chosen + `)`
	}
	removed, err := sqldb.All(tx, sqldb.Column[string],
		`DELETE FROM recipe_entries WHERE `+chosen+`
		AND NOT EXISTS (SELECT 1 FROM recipe_claims c WHERE c.uid = recipe_entries.uid) RETURNING uid`, list)
	if err != nil {
		return err
	}
	changes.removed = append(changes.removed, removed...)
	rows, err := sqldb.All(tx, func(w *writtenEntry) []any { return []any{&w.uid, &w.added, &w.wasSponsored, &w.isSponsored} },
		`INSERT INTO recipe_entries AS e (uid, checksum, entry, v2, first_edition)
		SELECT uid, checksum, entry, (SELECT v2 FROM recipe_contents WHERE checksum = c.checksum), $2 FROM recipe_claims c WHERE `+chosen+`
		AND NOT EXISTS (SELECT 1 FROM recipe_claims r WHERE r.uid = c.uid
			AND (r.modified > c.modified OR r.modified = c.modified AND r.uuid < c.uuid))
		ON CONFLICT (uid) DO UPDATE SET checksum = excluded.checksum, entry = excluded.entry, v2 = excluded.v2,
			sponsored_until = CASE WHEN e.entry`+unsponsored+` THEN e.sponsored_until ELSE $2 END
		WHERE e.entry <> excluded.entry OR e.v2 IS DISTINCT FROM excluded.v2
		RETURNING uid, first_edition = $2, sponsored_until = $2, entry NOT`+unsponsored, list, edition)
	changes.written = append(changes.written, rows...)
	return err
}

type storedEntry struct {
	uid  string
	json []byte
	v2   sql.Null[string]
}

// entriesOf returns the entries of some recipes. It uses one statement, so that all are of one edition.
func entriesOf(ctx context.Context, db *sqldb.DB, uids ...string) ([]storedEntry, error) {
	oneOf, list := sqldb.OneOf(db, 1, uids)
	return sqldb.All(db.Read(ctx), func(e *storedEntry) []any { return []any{&e.uid, &e.json, &e.v2} },
		`SELECT uid, entry, v2 FROM recipe_entries WHERE uid `+oneOf, list)
}

// readEdition calls use with each entry of the current edition. It uses one statement, so that the entries belong to the edition returned.
func readEdition(q sqldb.Querier, use func(entry []byte, v2 sql.Null[string])) (edition int64, modified time.Time, err error) {
	var entry sql.RawBytes
	var v2 sql.Null[string]
	columns := []any{&edition, sqldb.Time(&modified), &v2, &entry}
	err = q.Each(columns, func() {
		if entry != nil { // An empty index has one row, with NULL.
			use(entry, v2)
		}
	}, `SELECT edition, modified, v2, entry FROM recipe_index LEFT JOIN recipe_entries ON TRUE WHERE id = 1 ORDER BY uid`)
	return edition, modified, err
}

// indexState is the current edition and its time, the last edition that removed something, and the columns that say what the bucket has.
type indexState struct {
	edition, removal, uploaded, published int64
	modified                              time.Time
}

func (s *indexState) bucketHas(edition int64) bool { return min(s.uploaded, s.published) >= edition }

const stateColumns = `edition, modified, removal, uploaded, published`

func scanState(row sqldb.Row) (s indexState, err error) {
	_, err = row.Scan(&s.edition, sqldb.Time(&s.modified), &s.removal, &s.uploaded, &s.published)
	return s, err
}

func readState(q sqldb.Querier) (indexState, error) {
	return scanState(q.Row(`SELECT ` + stateColumns + ` FROM recipe_index`))
}

func lockState(tx sqldb.Querier) (indexState, error) {
	return scanState(tx.Row(`UPDATE recipe_index SET edition = edition RETURNING ` + stateColumns))
}

// lockEdition reports false where the index has moved on from that edition.
func lockEdition(tx sqldb.Querier, edition int64) (bool, error) {
	return tx.Exists(`UPDATE recipe_index SET edition = $1 WHERE edition = $1 RETURNING 1`, edition)
}

func saveEdition(tx sqldb.Querier, s indexState) error {
	return tx.SendOne(`UPDATE recipe_index SET edition = $1, modified = $2, removal = $3`, s.edition, s.modified.UnixMilli(), s.removal)
}

func setPublished(tx sqldb.Querier, edition int64) error {
	return tx.SendOne(`UPDATE recipe_index SET uploaded = $1, published = $1`, edition)
}

// forgetUpload records that the bucket lacks the current edition, and returns that edition.
func forgetUpload(tx sqldb.Querier) (edition int64, err error) {
	_, err = tx.Row(`UPDATE recipe_index SET uploaded = 0 RETURNING edition`).Scan(&edition)
	return edition, err
}

func saveProfile(tx sqldb.Querier, message *model.Message, p profile, modified int64) error {
	return tx.SendOne(`INSERT INTO recipe_profiles (uuid, tag, profile, modified, version) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (uuid, tag) DO UPDATE SET profile = $3, modified = $4, version = $5`,
		string(message.UUID), p.tag, p.json, modified, message.Version)
}

func deleteProfilesBefore(tx sqldb.Querier, id model.UUID, version int64) (tags []string, err error) {
	return sqldb.All(tx, sqldb.Column[string], `DELETE FROM recipe_profiles WHERE uuid = $1 AND version < $2 RETURNING tag`,
		string(id), version)
}

// updateContributor sets a contributor's profile from the article that was modified last, and reports whether that is a change.
func updateContributor(tx sqldb.Querier, tag string) (bool, error) {
	var newest string
	found, err := tx.Row(`SELECT profile FROM recipe_profiles WHERE tag = $1 ORDER BY modified DESC, uuid DESC LIMIT 1`, tag).Scan(&newest)
	if err != nil {
		return false, err
	} else if !found {
		return tx.Exists(`DELETE FROM recipe_contributors WHERE tag = $1 RETURNING 1`, tag)
	}
	return tx.Exists(`INSERT INTO recipe_contributors (tag, profile) VALUES ($1, $2)
		ON CONFLICT (tag) DO UPDATE SET profile = $2 WHERE recipe_contributors.profile <> $2 RETURNING 1`, tag, newest)
}

func allContributors(q sqldb.Querier) ([]profile, error) {
	return sqldb.All(q, func(p *profile) []any { return []any{&p.tag, &p.json} },
		`SELECT tag, profile FROM recipe_contributors ORDER BY tag`)
}

func (id *curationID) columns() []any { return []any{&id.front, &id.day} }

// latestCuration returns a front's latest curation between two days, inclusively. stored is nil if there is none.
func latestCuration(q sqldb.Querier, front, from, to string) (day string, stored containers, err error) {
	_, err = q.Row(`SELECT day, containers FROM recipe_curations WHERE front = $1 AND day >= $2 AND day <= $3 ORDER BY day DESC LIMIT 1`,
		front, from, to).Scan(&day, (*[]byte)(&stored))
	return day, stored, err
}

func curationsSince(q sqldb.Querier, day string) ([]curationID, error) {
	return sqldb.All(q, (*curationID).columns, `SELECT front, day FROM recipe_curations WHERE day >= $1 ORDER BY front, day`, day)
}

func insertCuration(db *sqldb.DB, tx sqldb.Querier, id curationID, body containers, picks []string, state indexState) error {
	var awaits int64
	if state.published < state.edition {
		awaits = state.edition
	}
	if err := tx.SendOne(`INSERT INTO recipe_curations (front, day, awaits, containers) VALUES ($1, $2, $3, $4)`,
		id.front, id.day, awaits, string(body)); err != nil {
		return err
	}
	table, list := sqldb.Values(db, 3, picks)
	return tx.SendOne(`INSERT INTO recipe_picks (front, day, uid) SELECT $1, $2, value FROM `+table, id.front, id.day, list)
}

func deleteCuration(tx sqldb.Querier, id curationID) error {
	if err := tx.SendOne(`DELETE FROM recipe_curations WHERE front = $1 AND day = $2`, id.front, id.day); err != nil {
		return err
	}
	return tx.SendOne(`DELETE FROM recipe_picks WHERE front = $1 AND day = $2`, id.front, id.day)
}

// unsponsored is a condition to put after the column "entry", whose last member is sponsorshipCount.
const unsponsored = ` LIKE '%:0}'`

// listedPicks returns the recipes of a curation that its file's index has listed since an edition or earlier.
func listedPicks(q sqldb.Querier, id curationID, file curationFile, edition int64) ([]string, error) {
	listed := `first_edition <= $3`
	if file == v1Curation {
		listed += ` AND sponsored_until <= $3 AND entry` + unsponsored
	}
	return sqldb.All(q, sqldb.Column[string], `SELECT uid FROM recipe_picks p WHERE front = $1 AND day = $2
		AND (SELECT `+listed+` FROM recipe_entries WHERE uid = p.uid)`, id.front, id.day, edition)
}

func missingPicks(q sqldb.Querier, id curationID) ([]string, error) {
	return sqldb.All(q, sqldb.Column[string], `SELECT uid FROM recipe_picks p WHERE front = $1 AND day = $2
		AND NOT EXISTS (SELECT 1 FROM recipe_entries WHERE uid = p.uid) ORDER BY uid`, id.front, id.day)
}

func curationsNaming(db *sqldb.DB, q sqldb.Querier, uids []string) ([]curationID, error) {
	oneOf, list := sqldb.OneOf(db, 1, uids)
	return sqldb.All(q, (*curationID).columns, `SELECT DISTINCT front, day FROM recipe_picks WHERE uid `+oneOf, list)
}

// awaitEdition notes that the curations which name some recipes are to be written again once the bucket has an edition.
func awaitEdition(db *sqldb.DB, tx sqldb.Querier, uids []string, edition int64) error {
	oneOf, list := sqldb.OneOf(db, 2, uids)
	return tx.SendOne(`UPDATE recipe_curations SET awaits = $1
		WHERE (front, day) IN (SELECT front, day FROM recipe_picks WHERE uid `+oneOf+`)`, edition, list)
}

// takeWaitingCurations lists all curations that wait for an edition, since each may gain a recipe. A curation that waits for a
// later edition goes on waiting.
func takeWaitingCurations(tx sqldb.Querier, edition int64) ([]curationID, error) {
	return sqldb.All(tx, (*curationID).columns,
		`UPDATE recipe_curations SET awaits = CASE WHEN awaits > $1 THEN awaits ELSE 0 END WHERE awaits > 0 RETURNING front, day`, edition)
}
