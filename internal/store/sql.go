package store

import (
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
)

// Documents.
const (
	documentColumns = `stated, state, takedown, version, combined_version, removed_at, sent_digest,
		newest_time, payload_digest, presence, dispute, lag_since, announced, content_uri, packages,
		allowed_time, content_digest, origin, content_type, implied_origin, last_modified, title, type, published,
		checked, has_edges, names_digest, history, public, contested, delete_claimed`
	documentValues = `$2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23, $24, $25, $26, $27, $28, $29, $30, $31, $32`

	loadDocuments  = `SELECT uuid, revision, ` + documentColumns + ` FROM documents WHERE uuid `
	insertDocument = `INSERT INTO documents (uuid, revision, ` + documentColumns + `) VALUES ($1, $2, ` + documentValues + `) ON CONFLICT (uuid) DO NOTHING`
	updateDocument = `UPDATE documents SET revision = $2, (` + documentColumns + `) = (` + documentValues + `) WHERE uuid = $1 AND revision = $33`
	settleDocument = `UPDATE documents SET revision = $2, stated = CASE WHEN stated = revision THEN $2 ELSE stated END, sent_digest = $4, public = $5, has_edges = $6
		WHERE uuid = $1 AND version = $3`
	noteLag        = `UPDATE documents SET lag_since = $3 WHERE uuid = $1 AND revision = $2`
	listRemovals   = `SELECT uuid, removed_at FROM documents WHERE removed_at <> 0 AND uuid `
	documentsAfter = `SELECT uuid FROM documents WHERE uuid > $1 ORDER BY uuid LIMIT $2`
	countDocuments = `SELECT count(*) FROM documents`

	// stillAt makes a statement count only where the write of document $1 to revision $2 went through.
	stillAt    = `EXISTS (SELECT 1 FROM documents WHERE uuid = $1 AND revision = $2)`
	dependedOn = `SELECT 1 FROM edges WHERE target = $1 LIMIT 1`
)

var (
	ifStillAt    = queue.If(stillAt)
	ifDependedOn = queue.If(`EXISTS (` + dependedOn + `)`)
	ifOvertaken  = queue.If(`EXISTS (SELECT 1 FROM documents WHERE uuid = $1 AND combined_version <> $2)`)
)

// Names.
const (
	keepFormerNames = `INSERT INTO former_names (name, uuid) SELECT name, uuid FROM names WHERE uuid = $1 AND ` + stillAt + ` ON CONFLICT DO NOTHING`
	deleteNames     = `DELETE FROM names WHERE uuid = $1 AND ` + stillAt
	addName         = `INSERT INTO names (uuid, name) SELECT $1, $3 WHERE ` + stillAt + ` ON CONFLICT DO NOTHING`
	listNames       = `SELECT name FROM names WHERE uuid = $1 ORDER BY name`
)

// listClaims takes a condition on the name. The presence 2 is rules.Gone.
func listClaims(oneOf string) string {
	return `SELECT name, uuid, former, presence = 2 FROM (SELECT name, uuid, FALSE AS former FROM names WHERE name ` + oneOf + `
		UNION ALL SELECT name, uuid, TRUE FROM former_names WHERE name ` + oneOf + `) AS claims JOIN documents USING (uuid)
		ORDER BY former, presence = 2, newest_time DESC, uuid`
}

// The index of transaction ids. It has only the start of each, since PostgreSQL limits the size of a key.
const (
	addTransaction    = `INSERT INTO transactions (uuid, id) SELECT $1, substr($3, 1, 200) WHERE ` + stillAt + ` ON CONFLICT DO NOTHING`
	deleteTransaction = `DELETE FROM transactions WHERE uuid = $1 AND id = substr($3, 1, 200) AND ` + stillAt
	byTransaction     = `SELECT uuid FROM transactions WHERE id = substr($1, 1, 200) ORDER BY uuid LIMIT $2`
)

// Edges.
const (
	addEdge          = `INSERT INTO edges (target, dependant, view_id, view_json) VALUES ($1, $2, $3, $4) ON CONFLICT (target, dependant, view_id) DO UPDATE SET seen = 0`
	confirmEdge      = `UPDATE edges SET seen = $5, confirmed = $2 WHERE target = $3 AND dependant = $1 AND view_id = $4 AND ` + stillAt
	deleteOtherEdges = `DELETE FROM edges WHERE dependant = $1 AND confirmed <> $2 AND ` + stillAt
	selectEdges      = `SELECT target, dependant, view_id, seen, view_json FROM edges `
	edgesAfter       = selectEdges + `WHERE target = $1 AND (dependant, view_id) > ($2, $3) ORDER BY dependant, view_id LIMIT $4`
	edgesOf          = selectEdges + `WHERE dependant = $1`
	countTargets     = `SELECT count(DISTINCT target) FROM edges WHERE dependant = $1`
	listTargets      = `SELECT DISTINCT target FROM edges WHERE dependant = $1 ORDER BY 1 LIMIT $2`
	countDependants  = `SELECT count(DISTINCT dependant) FROM edges WHERE target = $1`
	listDependants   = `SELECT DISTINCT dependant FROM edges WHERE target = $1 ORDER BY 1 LIMIT $2`
	countRetracting  = `SELECT count(*) FROM queue WHERE kind = 'retract' AND EXISTS (SELECT 1 FROM edges WHERE target = $1 AND dependant = queue.key)`
)

// Takedowns.
const (
	takedownFields = `uuid, scope, taken_at, name, taken_by, reason, undone_at, undone_by`
	allTakedowns   = `SELECT ` + takedownFields + ` FROM takedown_history ORDER BY taken_at DESC, uuid`
	takedownsOf    = `SELECT ` + takedownFields + ` FROM takedown_history WHERE uuid = $1 ORDER BY taken_at DESC`
	recordTakedown = `INSERT INTO takedown_history (` + takedownFields + `) SELECT $1, $3, $4, $5, $6, $7, $8, $9 WHERE ` + stillAt + `
		ON CONFLICT (uuid, scope, taken_at) DO UPDATE SET undone_at = excluded.undone_at, undone_by = excluded.undone_by WHERE takedown_history.undone_at = 0`
	clearTakedown = `DELETE FROM takedowns WHERE uuid = $1 AND scope = $3 AND ` + stillAt
	listTakedown  = `INSERT INTO takedowns (uuid, scope, name, taken_by, taken_at) SELECT uuid, scope, name, taken_by, taken_at FROM takedown_history
		WHERE uuid = $1 AND scope = $3 AND undone_at = 0 AND ` + stillAt + ` ORDER BY taken_at LIMIT 1`
	hastenWaiting       = `UPDATE queue SET due = 1, latest = 1 WHERE key = $1 AND kind IN ('parked', 'recheck')`
	unrecordedTakedowns = `SELECT uuid, scope, taken_at, name, taken_by, '', CAST(0 AS BIGINT), '' FROM takedowns AS t
		WHERE NOT EXISTS (SELECT 1 FROM takedown_history WHERE uuid = t.uuid AND scope = t.scope AND taken_at = t.taken_at)
		UNION ALL SELECT uuid, scope, taken_at, name, taken_by, reason, CAST($1 AS BIGINT), '' FROM takedown_history AS h
		WHERE undone_at = 0 AND NOT EXISTS (SELECT 1 FROM takedowns WHERE uuid = h.uuid AND scope = h.scope)`
	digestTakedowns = `SELECT (SELECT CAST(coalesce(sum(1 + (taken_at + undone_at) % 1000003), 0) AS BIGINT) FROM takedown_history),
		(SELECT CAST(coalesce(sum(1 + taken_at % 1000003), 0) AS BIGINT) FROM takedowns)`
)

// Doubts.
const (
	addDoubt   = `INSERT INTO doubts (uuid, since, renewed) VALUES ($1, $2, $2) ON CONFLICT (uuid) DO UPDATE SET renewed = $2`
	listDoubts = `SELECT uuid, since, highest FROM doubts`
	raiseDoubt = `UPDATE doubts SET highest = $2 WHERE uuid = $1`
)

func expireDoubts(db *sqldb.DB) string {
	return `DELETE FROM doubts WHERE uuid IN (SELECT uuid FROM doubts WHERE renewed < $1` + db.SkipLocked() + `)`
}

// Settings and tallies.
const (
	getSetting     = `SELECT value FROM settings WHERE name = $1`
	proposeSetting = `INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT (name) DO NOTHING`
	setSetting     = `INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value`
	deleteSetting  = `DELETE FROM settings WHERE name = $1`

	addToTally    = `INSERT INTO tallies (name, count) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET count = tallies.count + excluded.count`
	setTally      = `INSERT INTO tallies (name, count) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET count = excluded.count`
	listTallies   = `SELECT name, count FROM tallies WHERE name LIKE $1`
	deleteTallies = `DELETE FROM tallies WHERE name LIKE $1`
)

// The reindex.
const (
	isQueued = `EXISTS (SELECT 1 FROM queue WHERE queue.key = reindexed.uuid AND kind = 'reindex')`
	// forgetReindexed starts the count again where $1 is set, or no reindex is running.
	forgetReindexed = `DELETE FROM reindexed WHERE ($1 OR NOT EXISTS (SELECT 1 FROM queue WHERE kind IN ('reindex', 'listing'))) AND NOT ` + isQueued
	addReindexed    = `INSERT INTO reindexed (uuid) SELECT key FROM queue WHERE key = $1 AND kind = 'reindex' ON CONFLICT (uuid) DO UPDATE SET outcome = ''`
	noteSkipped     = `UPDATE reindexed SET outcome = 'skipped' WHERE uuid = $1`
	noteUnselected  = `UPDATE reindexed SET outcome = 'unselected' WHERE uuid = $1`
	noteDropped     = `UPDATE reindexed SET outcome = 'dropped' WHERE outcome = '' AND ` + isQueued
	reindexProgress = `SELECT count(*) FILTER (WHERE outcome <> 'unselected'), count(*) FILTER (WHERE outcome = 'skipped'), count(*) FILTER (WHERE outcome = 'dropped'),
		(SELECT count(*) FROM queue WHERE kind = 'reindex'), (SELECT count(*) FROM queue WHERE kind = 'reindex' AND error <> ''),
		EXISTS (SELECT 1 FROM queue WHERE kind = 'listing'), EXISTS (SELECT 1 FROM settings WHERE name = $1 AND value <> ''),
		coalesce((SELECT error FROM queue WHERE kind = 'listing'), (SELECT value FROM settings WHERE name = $2), ''),
		coalesce((SELECT count FROM tallies WHERE name = $3), 0) FROM reindexed`
)

var ifListingAndNew = queue.If(queue.HeldBy(Listing) + ` AND NOT EXISTS (SELECT 1 FROM reindexed WHERE uuid = $1)`)

// The audit and the brake.
const (
	// lastCheck takes a row of the first release as checked when its last message was sent.
	lastCheck = `CASE WHEN checked <> 0 THEN checked ELSE version / 1000 END`
	// leastChecked leaves out the rows that only ignored events have made.
	leastChecked = `SELECT uuid FROM documents WHERE ` + lastCheck + ` < $1 AND (checked <> 0 OR version <> 0 OR announced OR payload_digest <> 0)
		AND uuid NOT IN (SELECT key FROM queue WHERE kind IN ('patrol', 'held')) ORDER BY ` + lastCheck + ` LIMIT $2`
	oldestCheck    = `SELECT coalesce(min(` + lastCheck + `), 0) FROM documents WHERE checked <> 0 OR version <> 0`
	addFinding     = `INSERT INTO findings (uuid, found, verdict, detail) VALUES ($1, $2, $3, $4) ON CONFLICT (uuid) DO UPDATE SET found = $2, verdict = $3, detail = $4`
	listFindings   = `SELECT uuid, found, verdict, detail FROM findings WHERE uuid > $1 ORDER BY uuid LIMIT $2`
	deleteFindings = `DELETE FROM findings`

	listHoldings = `SELECT cause, count(*), min(since), max(since) FROM queue WHERE kind = 'held' GROUP BY cause ORDER BY cause`
	listHeld     = `SELECT key, since, 'held', error FROM queue WHERE kind = 'held' AND key > $1 ORDER BY key LIMIT $2`
	hastenHeld   = `UPDATE queue SET due = $1, latest = $1 WHERE kind = 'held' AND holder = 0`
	heldSince    = `kind = 'held' AND ($1 = '' OR cause = $1) AND since <= $2`
	releaseHeld  = `INSERT INTO queue (key, kind, key_hash, transaction_id, cause) SELECT key, 'released', key_hash, transaction_id, cause FROM queue
		WHERE ` + heldSince + ` ON CONFLICT DO NOTHING`
	deleteHeld = `DELETE FROM queue WHERE ` + heldSince
)

var ifSurveying = queue.If(queue.HeldBy(Survey))

func unknownOf(values string) string {
	return `SELECT value FROM ` + values + ` WHERE NOT EXISTS (SELECT 1 FROM documents WHERE uuid = value)`
}

// Dead letters.
const (
	addLetterNote     = `INSERT INTO dead_letter_notes (part, record, uuid, transaction_id, written, reason) VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`
	nextLetter        = `SELECT coalesce(max(record) + 1, 0) FROM dead_letter_notes WHERE part = $1`
	deleteLetterNotes = `DELETE FROM dead_letter_notes WHERE part = $1`
	lettersAbout      = `SELECT part, record, uuid, transaction_id, written, reason FROM dead_letter_notes WHERE uuid = $1 OR transaction_id = $1 ORDER BY written DESC, record DESC LIMIT $2`
)

// Positions.
const (
	listPositions = `SELECT part, next_offset, topic_id FROM positions WHERE consumer = $1 AND topic = $2`
	setPosition   = `INSERT INTO positions (consumer, topic, part, next_offset, topic_id) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (consumer, topic, part) DO UPDATE SET next_offset = $4, topic_id = $5`
	advancePosition = `UPDATE positions SET next_offset = $4, topic_id = $5 WHERE consumer = $1 AND topic = $2 AND part = $3 AND next_offset >= $6`
)

// A restore. A database is in use once it has a position.
var (
	beforeRestore = []string{
		`CREATE TEMPORARY TABLE kept_documents AS SELECT * FROM documents WHERE takedown <> 0 OR state IN ('deleted', 'withdrawn')`,
		`CREATE TEMPORARY TABLE kept_takedowns AS SELECT * FROM takedown_history WHERE undone_at = 0`,
		`CREATE TEMPORARY TABLE kept_settings AS SELECT * FROM settings WHERE name IN ('identity', 'BUCKET_URL', 'PUBLIC_BUCKET_URL') AND EXISTS (SELECT 1 FROM positions)`,
		`CREATE TEMPORARY TABLE kept_jobs AS SELECT * FROM queue WHERE kind IN ('takedown', 'amend', 'removal', 'retract')`,
	}
	afterRestore = []string{
		`DELETE FROM kept_documents WHERE EXISTS (SELECT 1 FROM documents WHERE uuid = kept_documents.uuid
			AND (removed_at >= kept_documents.removed_at OR version >= kept_documents.removed_at AND takedown = kept_documents.takedown))`,
		`UPDATE kept_documents SET takedown = takedown | coalesce((SELECT takedown FROM documents WHERE uuid = kept_documents.uuid), 0)`,
		`DELETE FROM documents WHERE uuid IN (SELECT uuid FROM kept_documents)`,
		`INSERT INTO documents SELECT * FROM kept_documents`,
		`INSERT INTO queue (kind, key) SELECT 'hide', uuid FROM kept_documents WHERE TRUE ON CONFLICT DO NOTHING`,
		`INSERT INTO queue SELECT * FROM kept_jobs WHERE TRUE ON CONFLICT DO NOTHING`,
		`INSERT INTO takedown_history SELECT * FROM kept_takedowns WHERE uuid IN (SELECT uuid FROM kept_documents) ON CONFLICT DO NOTHING`,
		`INSERT INTO takedowns (uuid, scope, name, taken_by, taken_at) SELECT uuid, scope, name, taken_by, taken_at FROM kept_takedowns
			WHERE uuid IN (SELECT uuid FROM kept_documents) ON CONFLICT DO NOTHING`,
		`INSERT INTO settings SELECT * FROM kept_settings WHERE TRUE ON CONFLICT (name) DO UPDATE SET value = excluded.value`,
		`DROP TABLE kept_documents`, `DROP TABLE kept_takedowns`, `DROP TABLE kept_settings`, `DROP TABLE kept_jobs`,
	}
)
