package queue

import (
	"cmp"
	"fmt"
	"time"

	"post-publication-combiner/internal/murmur"
	"post-publication-combiner/internal/sqldb"
)

// maxErrorRunes keeps a failure that quotes a document from filling the table.
const maxErrorRunes = 1000

// Condition is a statement that adds a job only if something holds.
type Condition struct{ query, merged string }

// If makes a Condition from SQL in which $1 is the job's key, and $2 a number that is given with the job.
func If(sql string) Condition {
	// The subquery makes PostgreSQL test the merged jobs one by one and in their order, where it would otherwise join whole tables.
	where := ` WHERE CAST($2 AS BIGINT) = $2 AND (SELECT ` + sql + `)`
	return Condition{
		query:  insertJob + where + mergeWithWaiting,
		merged: sqldb.Merge(insertJob+` FROM given`+where+mergeWithWaiting, new(Job).values(0)...),
	}
}

const (
	insertJob = `INSERT INTO queue
		(key, kind, seq, key_hash, stamp, priority, since, due, latest, attempts, transaction_id, cause, error, written, size, payload)
		SELECT $1, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17`
	mergeWithWaiting = ` ON CONFLICT (key, kind, seq) DO UPDATE SET
		stamp = excluded.stamp, attempts = excluded.attempts, cause = excluded.cause, written = excluded.written,
		payload = CASE WHEN excluded.size = 0 THEN queue.payload ELSE excluded.payload END,
		size = CASE WHEN excluded.size = 0 THEN queue.size ELSE excluded.size END,
		priority = CASE WHEN excluded.priority < queue.priority THEN excluded.priority ELSE queue.priority END,
		due = CASE WHEN excluded.due < queue.latest THEN excluded.due ELSE queue.latest END,
		latest = CASE WHEN excluded.latest < queue.latest THEN excluded.latest ELSE queue.latest END,
		transaction_id = CASE WHEN excluded.transaction_id = '' THEN queue.transaction_id ELSE excluded.transaction_id END`
)

// Always adds a job whatever else holds.
var Always = If(`TRUE`)

// Add returns the statements that add jobs, for sqldb.DB.Commit or sqldb.Querier.Defer.
func Add(jobs ...Job) []sqldb.Statement { return Always.Add(0, jobs...) }

// Add returns the statements that add jobs where the condition holds. number is the condition's $2.
func (c Condition) Add(number int64, jobs ...Job) []sqldb.Statement {
	statements := make([]sqldb.Statement, 0, len(jobs))
	for _, job := range jobs {
		job.identify()
		parts := job.splitPayload()
		statements = append(append(statements, job.insertion(c, number)), parts...)
	}
	return statements
}

func (j *Job) identify() {
	j.stamp = sqldb.Token()
	if j.Distinct {
		j.seq = sqldb.Token()
	}
}

func (j *Job) insertion(condition Condition, number int64) sqldb.Statement {
	return sqldb.Statement{Key: j.Key, Query: condition.query, Merged: condition.merged, KeepsPlace: true, Args: j.values(number)}
}

// values are the arguments of insertJob.
func (j *Job) values(number int64) []any {
	now := time.Now().UnixMilli()
	due := cmp.Or(sqldb.Millis(j.Due), now)
	return []any{
		j.Key, number, string(j.Kind), j.seq, murmur.Hash([]byte(j.Key)), j.stamp, int64(j.Priority), now, due,
		max(due, sqldb.Millis(j.Latest)),
		int64(j.Attempts), j.TransactionID, j.Cause, j.shortError(), sqldb.Millis(j.Written), max(j.Size, int64(len(j.Payload))), j.Payload,
	}
}

func (j *Job) shortError() string { return fmt.Sprintf("%.*s", maxErrorRunes, j.Error) }
