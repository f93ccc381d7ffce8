package output

import (
	"fmt"
	"strings"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

// advance notes that an output has applied a message, unless it has applied that version or a later one.
// Either way the document's row stays locked until the transaction ends.
func advance(tx sqldb.Querier, output string, message *model.Message, problem string) (newer bool, err error) {
	changed, err := tx.Exec(`INSERT INTO applied (output, uuid, version, problem) VALUES ($1, $2, $3, $4)
		ON CONFLICT (output, uuid) DO UPDATE SET version = excluded.version, problem = excluded.problem WHERE applied.version < excluded.version`,
		output, string(message.UUID), message.Version, brief(problem))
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
