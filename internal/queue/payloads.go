package queue

import (
	"context"
	"slices"

	"post-publication-combiner/internal/sqldb"
)

// A payload of more than inlineBytes is stored beside its job's row, in parts of partBytes. Each lease changes the row, and SQLite
// copies a whole row several times in memory whenever any column changes.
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

// Payloads loads the payload of each job. An element is nil where the job has no payload, or has left the queue.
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

// ifAdded holds where the job $1, $2, $3 has just been given the stamp $4.
const ifAdded = `EXISTS (SELECT 1 FROM queue WHERE key = $1 AND kind = $2 AND seq = $3 AND stamp = $4)`

func (j *Job) partsDeletion() sqldb.Statement {
	return sqldb.Statement{Key: j.Key, Query: `DELETE FROM queue_parts WHERE key = $1 AND kind = $2 AND seq = $3 AND ` + ifAdded,
		Args: []any{j.Key, string(j.Kind), j.seq, j.stamp}}
}

func (j *Job) partInsertion(number int, part []byte) sqldb.Statement {
	return sqldb.Statement{
		Key: j.Key, Query: `INSERT INTO queue_parts (key, kind, seq, part, bytes) SELECT $1, $2, $3, $5, $6 WHERE ` + ifAdded,
		Args: []any{j.Key, string(j.Kind), j.seq, j.stamp, number, part},
	}
}

// payloadReading returns the statement that reads a job's payload. A payload in the row is later than any parts, so the parts are then
// ignored.
func (j *Job) payloadReading(payload *[]byte) sqldb.Statement {
	const query = `SELECT coalesce(payload, bytes) FROM queue q LEFT JOIN queue_parts p ON payload IS NULL AND p.key = q.key
		AND p.kind = q.kind AND p.seq = q.seq
		WHERE q.key = $1 AND q.kind = $2 AND q.seq = $3 ORDER BY part`
	return sqldb.Statement{Key: j.Key, Query: query, Args: []any{j.Key, string(j.Kind), j.seq}, Read: func(rows sqldb.Rows) error {
		for *payload = nil; rows.Next(); {
			var part []byte
			if err := rows.Scan(&part); err != nil {
				return err
			}
			if *payload == nil && len(part) == partBytes {
				*payload = make([]byte, 0, j.Size)
			}
			*payload = append(*payload, part...)
		}
		return nil
	}}
}

// DropPayloads returns the statements that erase the payloads of a key's jobs of one kind. The jobs stay.
func DropPayloads(key string, kind Kind) []sqldb.Statement {
	return []sqldb.Statement{
		{Key: key, Query: `UPDATE queue SET payload = NULL WHERE key = $1 AND kind = $2`, Args: []any{key, string(kind)}},
		{Key: key, Query: `DELETE FROM queue_parts WHERE key = $1 AND kind = $2`, Args: []any{key, string(kind)}},
	}
}
