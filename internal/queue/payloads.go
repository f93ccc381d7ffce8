package queue

import (
	"context"
	"slices"

	"post-publication-combiner/internal/sqldb"
)

// SQLite copies a whole row several times over, in memory, whenever any of it changes, and each lease changes a job's.
// So there a payload over inlineBytes is kept beside the row, in parts.
const inlineBytes, partBytes = 64 << 10, 1 << 20

// Adding is Job.AddIf for a job that may have a large payload.
func (q *Queue) Adding(job Job, condition Condition, number int64) []sqldb.Statement {
	if len(job.Payload) <= inlineBytes || q.db.Postgres() {
		return []sqldb.Statement{job.AddIf(condition, number)}
	}
	payload := job.Payload
	job.Payload, job.Size = nil, int64(len(payload))
	job.identify()
	statements := []sqldb.Statement{job.insertion(condition, number), job.partsDeletion()}
	for i, part := range slices.Collect(slices.Chunk(payload, partBytes)) {
		statements = append(statements, job.partInsertion(i, part))
	}
	return statements
}

// Payloads loads that of each job. It is nil where the job has none, or has gone.
func (q *Queue) Payloads(ctx context.Context, jobs ...*Job) ([][]byte, error) {
	payloads := make([][]byte, len(jobs))
	var statements []sqldb.Statement
	for i, job := range jobs {
		if job.Size > 0 {
			statements = append(statements, job.payloadReading(&payloads[i]))
		}
	}
	if err := q.db.Commit(ctx, statements...); err != nil {
		return nil, err
	}
	return payloads, nil
}
