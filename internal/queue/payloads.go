package queue

import (
	"context"
	"slices"

	"post-publication-combiner/internal/sqldb"
)

// SQLite copies a whole row several times over, in memory, whenever any of it changes, and each lease changes a job's.
// So a payload over inlineBytes is kept beside the row, in parts.
const inlineBytes, partBytes = 64 << 10, 1 << 20

// splitPayload takes a large payload from the job, and returns the statements that store it once the job has been added.
func (j *Job) splitPayload() []sqldb.Statement {
	payload := j.Payload
	if len(payload) <= inlineBytes {
		return nil
	}
	j.Payload = nil
	j.Size = int64(len(payload))
	statements := []sqldb.Statement{j.partsDeletion()}
	for i, part := range slices.Collect(slices.Chunk(payload, partBytes)) {
		statements = append(statements, j.partInsertion(i, part))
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
