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
		checked, has_edges, names_digest, history, marks, marked`
	// documentValues sets the column "stated" to the revision. The previous release trusts a row's state only if the two are equal.
	documentValues = `$2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23, $24, $25,
		$26, $27, $28, $29, $30, $26`

	loadDocuments  = `SELECT uuid, revision, ` + documentColumns + ` FROM documents WHERE uuid `
	insertDocument = `INSERT INTO documents (uuid, revision, ` + documentColumns + `) VALUES ($1, $2, ` + documentValues +
		`) ON CONFLICT (uuid) DO NOTHING`
	setDocument    = `UPDATE documents SET revision = $2, (` + documentColumns + `) = (` + documentValues + `)`
	updateDocument = setDocument + ` WHERE uuid = $1 AND revision = $31`
	setSettled     = `UPDATE documents SET revision = $2, stated = $2, sent_digest = $4, has_edges = $5`
	settleDocument = setSettled + ` WHERE uuid = $1 AND version = $3`
	// settleAlone passes over a document that others depend on. OFFSET keeps PostgreSQL to one search of the index.
	settleAlone     = settleDocument + ` AND ` + hasNoDependants
	hasNoDependants = `NOT EXISTS (` + dependedOn + ` OFFSET 0)`
	noteLag         = `UPDATE documents SET lag_since = $3 WHERE uuid = $1 AND revision = $2`
	listRemovals    = `SELECT uuid, removed_at FROM documents WHERE removed_at <> 0 AND uuid `
	// listRemoved uses the last message's version for a removal by the first release, which did not set removed_at.
	listRemoved = `SELECT uuid, CASE WHEN removed_at = 0 THEN version ELSE removed_at END, state, takedown FROM documents
		WHERE (removed_at <> 0 OR takedown <> 0 OR state IN ('deleted', 'withdrawn', 'taken down')) AND uuid `
	listVersions   = `SELECT uuid, version FROM documents WHERE version <> 0 AND uuid `
	listSentAfter  = `SELECT uuid, version, state FROM documents WHERE uuid > $1 ORDER BY uuid LIMIT $2`
	documentsAfter = `SELECT uuid FROM documents WHERE uuid > $1 ORDER BY uuid LIMIT $2`
	newestVersion  = `SELECT coalesce(max(version), 0) FROM documents`
	countDocuments = `SELECT count(*) FROM documents`

	// stillAt makes a statement count only where the write of document $1 to revision $2 went through.
	stillAt    = `EXISTS (SELECT 1 FROM documents WHERE uuid = $1 AND revision = $2)`
	dependedOn = `SELECT 1 FROM edges WHERE target = $1 LIMIT 1`
)

// These statements let PostgreSQL run the same statement of many looks as one.
var (
	loadMerged   = sqldb.Merge(loadDocuments+`= ANY($keys)`, "")
	insertMerged = sqldb.Merge(`INSERT INTO documents (uuid, revision, `+documentColumns+`) SELECT $1, $2, `+documentValues+` FROM given
		ON CONFLICT (uuid) DO NOTHING RETURNING uuid`, new(Document).values(0, 0)...)
	updateMerged = sqldb.Merge(setDocument+` FROM given WHERE `+isGiven+` AND revision = $31 RETURNING uuid`,
		append(new(Document).values(0, 0), int64(0))...)
	settleAloneMerged = sqldb.Merge(setSettled+` FROM given WHERE `+isGiven+` AND version = $3 AND `+hasNoDependants+` RETURNING uuid`,
		"", int64(0), int64(0), int64(0), false)
	addTransactionMerged = sqldb.Merge(`INSERT INTO transactions (uuid, id) SELECT $1, substr($3, 1, 200) FROM given, documents
		WHERE `+isGiven+` AND revision = $2 ON CONFLICT DO NOTHING`, "", int64(0), "")
	addNameMerged = sqldb.Merge(`INSERT INTO names (uuid, name) SELECT $1, $3 FROM given, documents
		WHERE `+isGiven+` AND revision = $2 ON CONFLICT DO NOTHING`, "", int64(0), "")
)

const isGiven = `uuid = $1 AND uuid = ANY($keys)`

var (
	ifStillAt    = queue.If(stillAt)
	ifDependedOn = queue.If(`EXISTS (` + dependedOn + `)`)
	ifOvertaken  = queue.If(`EXISTS (SELECT 1 FROM documents WHERE uuid = $1 AND combined_version <> $2)`)
)

// Names.
const (
	keepFormerNames = `INSERT INTO former_names (name, uuid) SELECT name, uuid FROM names WHERE uuid = $1 AND ` + stillAt +
		` ON CONFLICT DO NOTHING`
	deleteNames = `DELETE FROM names WHERE uuid = $1 AND ` + stillAt
	addName     = `INSERT INTO names (uuid, name) SELECT $1, $3 WHERE ` + stillAt + ` ON CONFLICT DO NOTHING`
	listNames   = `SELECT name FROM names WHERE uuid = $1 ORDER BY name`
)

// listClaims returns the query for the claims whose name meets a condition. The presence 2 is rules.Gone.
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
	addEdge = `INSERT INTO edges (target, dependant, view_id, view_json) VALUES ($1, $2, $3, $4)
		ON CONFLICT (target, dependant, view_id) DO UPDATE SET seen = 0`
	confirmEdge      = `UPDATE edges SET seen = $5, confirmed = $2 WHERE target = $3 AND dependant = $1 AND view_id = $4 AND ` + stillAt
	deleteOtherEdges = `DELETE FROM edges WHERE dependant = $1 AND confirmed <> $2 AND ` + stillAt
	selectEdges      = `SELECT target, dependant, view_id, seen, view_json FROM edges `
	edgesAfter       = selectEdges + `WHERE target = $1 AND (dependant, view_id) > ($2, $3) ORDER BY dependant, view_id LIMIT $4`
	edgesOf          = selectEdges + `WHERE dependant = $1`
	countTargets     = `SELECT count(DISTINCT target) FROM edges WHERE dependant = $1`
	listTargets      = `SELECT DISTINCT target FROM edges WHERE dependant = $1 ORDER BY 1 LIMIT $2`
	countDependants  = `SELECT count(DISTINCT dependant) FROM edges WHERE target = $1`
	listDependants   = `SELECT DISTINCT dependant FROM edges WHERE target = $1 ORDER BY 1 LIMIT $2`
	countRetracting  = `SELECT count(*) FROM queue
		WHERE kind = 'retract' AND EXISTS (SELECT 1 FROM edges WHERE target = $1 AND dependant = queue.key)`
)

// Takedowns.
const (
	takedownFields = `uuid, scope, taken_at, name, taken_by, reason, undone_at, undone_by`
	allTakedowns   = `SELECT ` + takedownFields + ` FROM takedown_history ORDER BY taken_at DESC, uuid`
	takedownsOf    = `SELECT ` + takedownFields + ` FROM takedown_history WHERE uuid = $1 ORDER BY taken_at DESC`
	recordTakedown = `INSERT INTO takedown_history (` + takedownFields + `) SELECT $1, $3, $4, $5, $6, $7, $8, $9 WHERE ` + stillAt + `
		ON CONFLICT (uuid, scope, taken_at) DO UPDATE SET undone_at = excluded.undone_at, undone_by = excluded.undone_by
		WHERE takedown_history.undone_at = 0`
	// The table "takedowns" lists the takedowns in force for the previous release, which would undo any that it did not find there.
	clearTakedown = `DELETE FROM takedowns WHERE uuid = $1 AND scope = $3 AND ` + stillAt
	listTakedown  = `INSERT INTO takedowns (uuid, scope, name, taken_by, taken_at)
		SELECT uuid, scope, name, taken_by, taken_at FROM takedown_history
		WHERE uuid = $1 AND scope = $3 AND undone_at = 0 AND ` + stillAt + ` ORDER BY taken_at LIMIT 1`
	hastenWaiting   = `UPDATE queue SET due = 1, latest = 1 WHERE key = $1 AND kind IN ('parked', 'recheck')`
	digestTakedowns = `SELECT CAST(coalesce(sum(1 + (taken_at + undone_at) % 1000003), 0) AS BIGINT) FROM takedown_history`
)

// Unconfirmed writes.
const (
	addUnconfirmed   = `INSERT INTO doubts (uuid, since, renewed) VALUES ($1, $2, $2) ON CONFLICT (uuid) DO UPDATE SET renewed = $2`
	listUnconfirmed  = `SELECT uuid, since, highest FROM doubts`
	raiseUnconfirmed = `UPDATE doubts SET highest = $2 WHERE uuid = $1`
)

func expireUnconfirmed(db *sqldb.DB) string {
	return `DELETE FROM doubts WHERE uuid IN (SELECT uuid FROM doubts WHERE renewed < $1` + db.SkipLocked() + `)`
}

// Settings and tallies.
const (
	getSetting     = `SELECT value FROM settings WHERE name = $1`
	proposeSetting = `INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT (name) DO NOTHING`
	setSetting     = `INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value`
	deleteSetting  = `DELETE FROM settings WHERE name = $1`

	addToTally = `INSERT INTO tallies (name, count) VALUES ($1, $2)
		ON CONFLICT (name) DO UPDATE SET count = tallies.count + excluded.count`
	setTally      = `INSERT INTO tallies (name, count) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET count = excluded.count`
	listTallies   = `SELECT name, count FROM tallies WHERE name LIKE $1`
	deleteTallies = `DELETE FROM tallies WHERE name LIKE $1`
)

// The reindex.
const (
	isQueued = `EXISTS (SELECT 1 FROM queue WHERE queue.key = reindexed.uuid AND kind = 'reindex')`
	// forgetReindexed starts the count again where $1 is set, or no reindex is running.
	forgetReindexed = `DELETE FROM reindexed
		WHERE ($1 OR NOT EXISTS (SELECT 1 FROM queue WHERE kind IN ('reindex', 'listing'))) AND NOT ` + isQueued
	isRebuilding = `SELECT 1 FROM settings WHERE name = $1 AND EXISTS (SELECT 1 FROM queue WHERE kind IN ('reindex', 'listing'))`
	addReindexed = `INSERT INTO reindexed (uuid) SELECT key FROM queue WHERE key = $1 AND kind = 'reindex'
		ON CONFLICT (uuid) DO UPDATE SET outcome = ''`
	noteReindexed   = `UPDATE reindexed SET outcome = $2 WHERE uuid = $1`
	noteHeldSent    = `UPDATE reindexed SET outcome = 'sent' WHERE uuid = $1 AND outcome = 'held'`
	noteDropped     = `UPDATE reindexed SET outcome = 'dropped' WHERE outcome = '' AND ` + isQueued
	reindexProgress = `SELECT count(*) FILTER (WHERE outcome <> 'unselected'), count(*) FILTER (WHERE outcome IN ('skipped', 'held')),
		count(*) FILTER (WHERE outcome = 'held'), count(*) FILTER (WHERE outcome = 'dropped'),
		count(*) FILTER (WHERE outcome = 'unselected'),
		(SELECT count(*) FROM queue WHERE kind = 'reindex'), (SELECT count(*) FROM queue WHERE kind = 'reindex' AND error <> ''),
		EXISTS (SELECT 1 FROM queue WHERE kind = 'listing'), EXISTS (SELECT 1 FROM settings WHERE name = $1 AND value <> ''),
		coalesce((SELECT error FROM queue WHERE kind = 'listing'), (SELECT value FROM settings WHERE name = $2), ''),
		coalesce((SELECT count FROM tallies WHERE name = $3), 0), coalesce((SELECT count FROM tallies WHERE name = $4), 0) FROM reindexed`
)

var ifListingAndNew = queue.If(queue.HeldBy(ListForReindex) + ` AND NOT EXISTS (SELECT 1 FROM reindexed WHERE uuid = $1)`)

// The audit.
const (
	// lastCheck takes a row of the first release as checked when its last message was sent.
	lastCheck = `CASE WHEN checked <> 0 THEN checked ELSE version / 1000 END`
	// leastChecked leaves out the rows that only ignored events have made.
	leastChecked = `SELECT uuid FROM documents
		WHERE ` + lastCheck + ` < $1 AND (checked <> 0 OR version <> 0 OR announced OR payload_digest <> 0)
		AND uuid NOT IN (SELECT key FROM queue WHERE kind = 'patrol') ORDER BY ` + lastCheck + ` LIMIT $2`
	oldestCheck = `SELECT coalesce(min(` + lastCheck + `), 0) FROM documents WHERE checked <> 0 OR version <> 0`
	addFinding  = `INSERT INTO findings (uuid, found, verdict, detail) VALUES ($1, $2, $3, $4)
		ON CONFLICT (uuid) DO UPDATE SET found = $2, verdict = $3, detail = $4`
	listFindings   = `SELECT uuid, found, verdict, detail FROM findings WHERE uuid > $1 ORDER BY uuid LIMIT $2`
	deleteFindings = `DELETE FROM findings`
)

// Holds.
const (
	selectHolds = `SELECT uuid, harm, change, detail, found_by, asked, transaction_id, since, not_before, due, status, why, list
		FROM holds `
	holdOf     = selectHolds + `WHERE uuid = $1`
	listHolds  = selectHolds + `WHERE uuid > $1 AND status <> 'dismissed' ORDER BY uuid LIMIT $2`
	groupHolds = `SELECT g.*, (SELECT why FROM holds
			WHERE list = g.newest_list AND (harm, found_by, asked, status) = (g.harm, g.found_by, g.asked, g.status) LIMIT 1)
		FROM (SELECT harm, found_by, asked, status, count(*) AS found, min(since) AS oldest, max(since) AS newest,
			count(*) FILTER (WHERE list > 0) AS listed, max(list) AS newest_list FROM holds GROUP BY harm, found_by, asked, status) AS g
		ORDER BY harm, found_by, asked, status`

	endHold      = `DELETE FROM holds WHERE uuid = $1 AND ` + stillAt
	endOtherHold = endHold + ` AND (change NOT IN ($3, 0) OR harm <> $4 OR $5)`
	addHold      = `INSERT INTO holds (uuid, key_hash, harm, change, detail, found_by, asked, transaction_id, since, not_before, due)
		SELECT $1, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12 WHERE ` + stillAt + `
		ON CONFLICT (uuid) DO UPDATE SET change = excluded.change, detail = excluded.detail`

	anyUnlistedHold = `SELECT 1 FROM holds WHERE list = 0 LIMIT 1`
	listNewHolds    = `UPDATE holds SET list = $1 WHERE list = 0`

	inGroup    = `harm = $1 AND found_by = $2 AND asked = $3 AND status = $4 AND list > 0 AND list <= $5`
	dueInGroup = inGroup + ` AND since <= $6 AND not_before <= $7`
	onList     = `status <> 'dismissed' AND (list > 0 AND list <= $1 OR $1 = -1)`

	setHoldStatus      = `UPDATE holds SET status = $6, why = $7 WHERE ` + inGroup
	cancelWaitingHolds = `UPDATE holds SET status = 'cancelled', why = $2 WHERE found_by = $1 AND status IN ('waiting', 'held')`
	dismissHolds       = `UPDATE holds SET status = 'dismissed' WHERE ` + onList
	markReleased       = `UPDATE holds SET status = 'released' WHERE `
	deleteReleased     = `DELETE FROM holds WHERE status = 'released'`
	queueReleased      = `INSERT INTO queue (key, kind, key_hash, transaction_id, cause, stamp)
		SELECT uuid, 'released', key_hash, transaction_id, found_by || ' ' || harm, change FROM holds WHERE status = 'released'
		ON CONFLICT (key, kind, seq) DO UPDATE SET cause = excluded.cause, stamp = excluded.stamp`

	holdsDue = `SELECT uuid FROM holds WHERE due <= $1
		AND NOT EXISTS (SELECT 1 FROM queue WHERE kind = 'patrol' AND cause <> '' AND error = '' AND due <= $1) ORDER BY due LIMIT $2`
	postponeHold = `UPDATE holds SET due = CASE WHEN status = 'dismissed' THEN CAST($3 AS BIGINT) ELSE $2 END WHERE uuid = $1`
	addMark      = `UPDATE documents SET marks = marks | $2 WHERE uuid = $1 AND marks & $2 = 0`
	hastenHolds  = `UPDATE holds SET due = 1 WHERE $1 = '' AND status <> 'dismissed' OR uuid = $1`
	countOut     = `SELECT count(*) FROM (SELECT 1 FROM documents WHERE state IN ('annotated', 'published', 'kept') LIMIT $1) AS found`

	anyHoldOfEitherRelease = `SELECT 1 WHERE EXISTS (SELECT 1 FROM holds) OR EXISTS (SELECT 1 FROM queue WHERE kind = 'held')`
	// copyEarlierHolds gives each hold the change 0, which stands for whatever removal the next look finds.
	copyEarlierHolds = `INSERT INTO holds
			(uuid, key_hash, harm, change, detail, found_by, asked, transaction_id, since, not_before, due, status, why)
		SELECT key, key_hash, 'remove', 0, error, cause, FALSE, transaction_id, since, 0, 1, $1, $2 FROM queue WHERE kind = 'held'
		ON CONFLICT DO NOTHING`
)

var ifListingForAudit = queue.If(queue.HeldBy(ListForAudit))

func unknownOf(values string) string {
	return `SELECT value FROM ` + values + ` WHERE NOT EXISTS (SELECT 1 FROM documents WHERE uuid = value)`
}

// Dead letters.
const (
	addLetterNote = `INSERT INTO dead_letter_notes (part, record, uuid, transaction_id, written, reason)
		VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`
	nextLetter        = `SELECT coalesce(max(record) + 1, 0) FROM dead_letter_notes WHERE part = $1`
	deleteLetterNotes = `DELETE FROM dead_letter_notes WHERE part = $1`
	addLetterName     = `INSERT INTO dead_letter_names (name, part, record) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`
	deleteLetterNames = `DELETE FROM dead_letter_names WHERE part = $1`
	noteReplay        = `UPDATE dead_letter_notes SET replayed = $3 WHERE part = $1 AND record = $2`
	selectLetters     = `SELECT part, record, uuid, transaction_id, written, reason, replayed FROM dead_letter_notes `
	replayedLetters   = selectLetters + `WHERE record >= $1 AND record <= $2 AND replayed <> 0`
)

// lettersAbout returns the query for the notes whose name, UUID or transaction id meets a condition.
func lettersAbout(oneOf string) string {
	return selectLetters + `WHERE (part, record) IN (SELECT part, record FROM dead_letter_names WHERE name ` + oneOf + `
		UNION SELECT part, record FROM dead_letter_notes WHERE uuid ` + oneOf + `
		UNION SELECT part, record FROM dead_letter_notes WHERE transaction_id ` + oneOf + `) ORDER BY written DESC, record DESC LIMIT $2`
}

// Positions.
const (
	listPositions = `SELECT part, next_offset, topic_id FROM positions WHERE consumer = $1 AND topic = $2`
	setPosition   = `INSERT INTO positions (consumer, topic, part, next_offset, topic_id) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (consumer, topic, part) DO UPDATE SET next_offset = $4, topic_id = $5`
	advancePosition = `UPDATE positions SET next_offset = $4, topic_id = $5 WHERE consumer = $1 AND topic = $2 AND part = $3
		AND next_offset >= $6`
)

// A restore. A database is in use once it has a position.
var (
	beforeRestore = []string{
		`CREATE TEMPORARY TABLE kept_documents AS SELECT * FROM documents WHERE takedown <> 0 OR state IN ('deleted', 'withdrawn')`,
		`CREATE TEMPORARY TABLE kept_takedowns AS SELECT * FROM takedown_history WHERE undone_at = 0`,
		`CREATE TEMPORARY TABLE kept_settings AS SELECT * FROM settings WHERE name IN ('identity', 'BUCKET_URL', 'PUBLIC_BUCKET_URL')
			AND EXISTS (SELECT 1 FROM positions)`,
		`CREATE TEMPORARY TABLE kept_jobs AS SELECT * FROM queue WHERE kind IN ('takedown', 'amend', 'removal', 'retract')`,
	}
	afterRestore = []string{
		`DELETE FROM kept_documents WHERE EXISTS (SELECT 1 FROM documents WHERE uuid = kept_documents.uuid
			AND (removed_at >= kept_documents.removed_at OR version >= kept_documents.removed_at AND takedown = kept_documents.takedown))`,
		`UPDATE kept_documents SET takedown = takedown | coalesce((SELECT takedown FROM documents WHERE uuid = kept_documents.uuid), 0)`,
		`DELETE FROM documents WHERE uuid IN (SELECT uuid FROM kept_documents)`,
		`INSERT INTO documents SELECT * FROM kept_documents`,
		`INSERT INTO queue (kind, key) SELECT 'removal', uuid FROM kept_documents WHERE TRUE ON CONFLICT DO NOTHING`,
		// The dependants' rows are from before the removal, and would take a target that comes back for one that consumers still have.
		`INSERT INTO queue (kind, key) SELECT DISTINCT 'resend', dependant FROM edges WHERE target IN (SELECT uuid FROM kept_documents)
			ON CONFLICT DO NOTHING`,
		`INSERT INTO queue SELECT * FROM kept_jobs WHERE TRUE ON CONFLICT DO NOTHING`,
		`INSERT INTO takedown_history SELECT * FROM kept_takedowns WHERE uuid IN (SELECT uuid FROM kept_documents) ON CONFLICT DO NOTHING`,
		`INSERT INTO takedowns (uuid, scope, name, taken_by, taken_at) SELECT uuid, scope, name, taken_by, taken_at FROM kept_takedowns
			WHERE uuid IN (SELECT uuid FROM kept_documents) ON CONFLICT DO NOTHING`,
		`INSERT INTO settings SELECT * FROM kept_settings WHERE TRUE ON CONFLICT (name) DO UPDATE SET value = excluded.value`,
		`DROP TABLE kept_documents`, `DROP TABLE kept_takedowns`, `DROP TABLE kept_settings`, `DROP TABLE kept_jobs`,
	}
)
