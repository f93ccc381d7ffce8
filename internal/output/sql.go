package output

import (
	"context"
	"fmt"
	"strings"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

// advance notes that an output has applied a message, unless it has applied that version or a later one.
// Either way the document's row stays locked until the transaction ends.
func advance(tx sqldb.Querier, output string, message *model.Message, problem, shows string) (newer bool, err error) {
	changed, err := tx.Exec(`INSERT INTO applied (output, uuid, version, problem, shows) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (output, uuid) DO UPDATE SET version = excluded.version, problem = excluded.problem,
		shows = CASE WHEN excluded.problem = '' THEN excluded.shows ELSE applied.shows END WHERE applied.version < excluded.version`,
		output, string(message.UUID), message.Version, brief(problem), shows)
	return changed > 0, err
}

// Report sets what /admin/documents/{name} and the problems metric say is wrong with a document in an output,
// where that is not a Rejection. "" clears it, and so does the document's next message.
func Report(tx sqldb.Querier, output string, id model.UUID, problem string) error {
	_, err := tx.Exec(`UPDATE applied SET problem = $3 WHERE output = $1 AND uuid = $2`, output, string(id), brief(problem))
	return err
}

func brief(problem string) string { return fmt.Sprintf("%.1000s", strings.TrimSpace(problem)) }

// lastApplied has the version 0 where the output has had no message about the document.
func lastApplied(q sqldb.Querier, output string, id model.UUID) (version int64, problem string, err error) {
	_, err = q.Row(`SELECT version, problem FROM applied WHERE output = $1 AND uuid = $2`, output, string(id)).Scan(&version, &problem)
	return version, problem, err
}

func countProblems(q sqldb.Querier, output string) (count int, err error) {
	_, err = q.Row(`SELECT count(*) FROM applied WHERE output = $1 AND problem <> ''`, output).Scan(&count)
	return count, err
}

// isRemoved is a condition on a row of documents. Its state counts only where the first release has not written the row since.
const isRemoved = `(takedown & 1 <> 0 OR stated = revision AND state IN ('deleted', 'withdrawn', 'taken down'))`

// listHoldings leaves out the documents of which the output has had no message.
func listHoldings(ctx context.Context, db *sqldb.DB, output string, ids []model.UUID) ([]holding, error) {
	oneOf, list := sqldb.OneOf(db, 2, ids)
	return sqldb.All(db.Read(ctx), func(h *holding) []any {
		return []any{&h.id, &h.version, &h.latest, &h.shows, &h.removed, &h.recipesRemoved}
	},
		`SELECT uuid, applied.version, documents.version, shows, `+isRemoved+` AND applied.version < removed_at, takedown & 2 <> 0 AND applied.version < removed_at
		FROM applied JOIN documents USING (uuid) WHERE output = $1 AND uuid `+oneOf, output, list)
}

func listRemoved(ctx context.Context, db *sqldb.DB, ids []model.UUID) ([]model.UUID, error) {
	oneOf, list := sqldb.OneOf(db, 1, ids)
	return sqldb.All(db.Read(ctx), sqldb.Column[model.UUID], `SELECT uuid FROM documents WHERE `+isRemoved+` AND uuid `+oneOf, list)
}
