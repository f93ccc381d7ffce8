package content

import (
	"time"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

// regainAnnotations stores annotations, unless the store has the same or later ones. They may arrive before their document does.
func regainAnnotations(tx sqldb.Querier, id model.UUID, list []byte, at time.Time) error {
	_, err := tx.Exec(insertAnnotations+` WHERE content.annotated < excluded.annotated`, string(id), list, at.UnixMicro())
	return err
}

var regainUpsert = upsert("content", "uuid", editionColumns+", described, first_published")

// regainDocument stores a revision, unless the store has the same write or a later write.
func regainDocument(tx sqldb.Querier, r Revision) error {
	changed, err := tx.Exec(regainUpsert+` WHERE content.modified < excluded.modified`,
		append(r.values(), r.request, microsOf(r.firstPublished))...)
	if err != nil || changed == 0 || !r.exists() {
		return err
	}
	return tx.Run(addBody(r.request, r.ordinal, string(r.UUID), r.Body))
}

func endEdition(tx sqldb.Querier, e editionEnd) (ended bool, err error) {
	changed, err := tx.Exec(`UPDATE content_editions
		SET path = '', size = 0, title = '', due = 0, version = 0, text_digest = 0, modified = $3
		WHERE uuid = $1 AND state = $2 AND size > 0 AND modified < $3`, string(e.UUID), string(e.Edition), e.Before.UnixMicro())
	return changed > 0, err
}

// clearOrphanedAnnotations clears the annotations of the documents among ids that have no edition left.
func clearOrphanedAnnotations(db *sqldb.DB, ids []model.UUID) sqldb.Statement {
	oneOf, list := sqldb.OneOf(db, 1, ids)
	return statement("", `UPDATE content SET annotations = NULL WHERE uuid `+oneOf+` AND size = 0
		AND NOT EXISTS (SELECT 1 FROM content_editions AS e WHERE e.uuid = content.uuid AND e.size > 0)`, list)
}

// keepUnannounced copies what a restore must not take back in time: the deletes, and the waiting editions with their ends.
func keepUnannounced(tx sqldb.Querier) error {
	const ofWaiting = ` WHERE (request, ordinal) IN (SELECT request, ordinal FROM content_editions WHERE size > 0)`
	return tx.ExecAll(
		`CREATE TEMPORARY TABLE kept_deletes AS SELECT * FROM content WHERE size = 0`,
		`CREATE TEMPORARY TABLE kept_editions AS SELECT * FROM content_editions`,
		`CREATE TEMPORARY TABLE kept_bodies AS SELECT * FROM content_bodies`+ofWaiting,
		`CREATE TEMPORARY TABLE kept_names AS SELECT * FROM content_names`+ofWaiting)
}

// applyKept puts back the kept rows that are later than the backup's, and erases the bodies that they replace.
func applyKept(tx sqldb.Querier) error {
	const isKept = `(request, ordinal) IN (SELECT request, ordinal FROM kept_editions WHERE size > 0)`
	const keptKeys = `SELECT uuid FROM kept_deletes UNION ALL SELECT '` + waitingPrefix + `' || uuid FROM kept_editions`
	const keptRequests = ` WHERE request IN (SELECT request FROM content_requests) AND request IN (SELECT request FROM kept_bodies)`
	return tx.ExecAll(
		`DELETE FROM kept_deletes WHERE EXISTS (SELECT 1 FROM content AS c WHERE c.uuid = kept_deletes.uuid
			AND (c.modified, c.annotated) >= (kept_deletes.modified, kept_deletes.annotated))`,
		`UPDATE kept_deletes SET annotated = modified WHERE annotated < modified`,
		`DELETE FROM content WHERE uuid IN (SELECT uuid FROM kept_deletes)`,
		`INSERT INTO content SELECT * FROM kept_deletes`,

		`DELETE FROM kept_editions WHERE modified <= (SELECT modified FROM content_editions AS e
			WHERE e.uuid = kept_editions.uuid AND e.state = kept_editions.state)`,
		`DELETE FROM content_editions WHERE (uuid, state) IN (SELECT uuid, state FROM kept_editions)`,
		`INSERT INTO content_editions SELECT * FROM kept_editions`,
		`INSERT INTO content_bodies SELECT * FROM kept_bodies WHERE `+isKept+` ON CONFLICT DO NOTHING`,
		`INSERT INTO content_names SELECT * FROM kept_names WHERE `+isKept+` ON CONFLICT DO NOTHING`,
		// The backup may have caught a kept edition's request while it was staged. The sweep would then discard its body.
		`DELETE FROM content_changes`+keptRequests,
		`DELETE FROM content_requests`+keptRequests,

		`DELETE FROM content_bodies WHERE uuid IN (`+keptKeys+`) AND NOT `+isEditionsBody,
		`DELETE FROM content_names WHERE `+lacksBody,
		`DROP TABLE kept_deletes`, `DROP TABLE kept_editions`, `DROP TABLE kept_bodies`, `DROP TABLE kept_names`)
}

func listScheduled(tx sqldb.Querier) ([]model.UUID, error) {
	return sqldb.All(tx, sqldb.Column[model.UUID], `SELECT uuid FROM content_editions WHERE state = 'scheduled' AND size > 0`)
}
