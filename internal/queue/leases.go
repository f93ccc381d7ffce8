package queue

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"post-publication-combiner/internal/sqldb"
)

const jobColumns = `key, kind, seq, stamp, holder, priority, since, due, attempts, transaction_id, cause, error, written, size`

func columnsOf(j *Job) []any {
	return []any{&j.Key, &j.Kind, &j.seq, &j.stamp, &j.holder, &j.Priority, sqldb.Time(&j.Since), sqldb.Time(&j.Due), &j.Attempts,
		&j.TransactionID, &j.Cause, &j.Error, sqldb.Time(&j.Written), &j.Size}
}

// inShare holds for a job of a share. $1 is the number of partitions, and $2 lists the share's, as in ",0,3,".
const inShare = `$2 LIKE '%,' || CAST(key_hash % $1 AS TEXT) || ',%'`

func (s Share) args(more ...any) []any {
	return append([]any{s.Of, strings.NewReplacer("[", ",", " ", ",", "]", ",").Replace(fmt.Sprint(s.Partitions))}, more...)
}

// class is the jobs of one kind and priority, which the index lists by their due times.
type class struct {
	kind     Kind
	priority Priority
}

// ready lists the classes that have a job to start, the most pressing first.
func (q *Queue) ready(ctx context.Context, share Share, kinds []Kind) ([]class, error) {
	table, list := sqldb.Values(q.db, 3, kinds)
	return sqldb.All(q.db.Read(ctx), func(c *class) []any { return []any{&c.kind, &c.priority} },
		`SELECT value, level FROM `+table+`, (SELECT -1 AS level UNION ALL SELECT 0 UNION ALL SELECT 1) AS levels
		WHERE (SELECT 1 FROM queue WHERE kind = value AND holder = 0 AND priority = level AND due <= $4 AND `+inShare+
			` LIMIT 1) = 1 ORDER BY level`,
		share.args(list, time.Now().UnixMilli())...)
}

// picked returns SQL that selects and locks the jobs that match where, and skips jobs that another transaction has locked.
func (q *Queue) picked(where string) string {
	return `(key, kind, seq) IN (SELECT key, kind, seq FROM queue WHERE ` + where + q.db.SkipLocked() + `)`
}

// lease takes the jobs of a class that have been due longest. It lifts their Latest, so that a job which is added again while it runs
// gets its new due time.
func (q *Queue) lease(ctx context.Context, share Share, c class, holder int64, limit int) (jobs []Job, err error) {
	now := time.Now()
	err = q.db.Write(ctx, func(tx sqldb.Querier) (err error) {
		jobs, err = sqldb.All(tx, columnsOf, `UPDATE queue SET holder = $7, leased_until = $8, latest = $9
			WHERE `+q.picked(`kind = $3 AND holder = 0 AND priority = $4 AND due <= $5 AND `+inShare+` ORDER BY due LIMIT $6`)+
			` RETURNING `+jobColumns,
			share.args(string(c.kind), int64(c.priority), now.UnixMilli(), limit, holder, now.Add(leaseLength).UnixMilli(),
				int64(math.MaxInt64))...)
		return err
	})
	slices.SortStableFunc(jobs, func(a, b Job) int { return a.Due.Compare(b.Due) })
	return jobs, err
}

func (q *Queue) hasLease(ctx context.Context, kind Kind, holder int64) (bool, error) {
	return q.db.Read(ctx).Exists(`SELECT 1 FROM queue WHERE kind = $1 AND holder = $2 LIMIT 1`, string(kind), holder)
}

// renewAndRescue extends the leases of holders, and frees the jobs whose lease has run out. It writes only if a lease is due for either.
func (q *Queue) renewAndRescue(ctx context.Context, kinds []Kind, holders []int64) error {
	ofKinds, kindList := sqldb.OneOf(q.db, 1, kinds)
	ofHolders, holderList := sqldb.OneOf(q.db, 3, holders)
	ending := `kind ` + ofKinds + ` AND holder > 0 AND leased_until < $2`
	now := time.Now()
	aged := now.Add(leaseLength - leaseRenewal).UnixMilli()
	if found, err := q.db.Read(ctx).Exists(`SELECT 1 FROM queue WHERE `+ending+` LIMIT 1`, kindList, aged); !found {
		return err
	}
	return q.db.Write(ctx, func(tx sqldb.Querier) error {
		_, err := tx.Exec(`UPDATE queue SET leased_until = $4 WHERE `+q.picked(ending+` AND holder `+ofHolders), kindList, aged, holderList,
			now.Add(leaseLength).UnixMilli())
		if err == nil {
			_, err = tx.Exec(`UPDATE queue SET holder = 0, latest = due WHERE `+q.picked(ending), kindList, now.UnixMilli())
		}
		return err
	})
}

const (
	whileHeld = `key = $1 AND kind = $2 AND seq = $3 AND holder = $4`
	unchanged = whileHeld + ` AND stamp = $5`
)

func (j *Job) args(more ...any) []any {
	return append([]any{j.Key, string(j.Kind), j.seq, j.holder}, more...)
}

// ending returns the statement that ends a job's lease: it deletes a finished job, and puts a job that stays back into the queue.
// where is the condition on the job's row.
func (j *Job) ending(where string) (query string, args []any) {
	if !j.stays {
		return `DELETE FROM queue WHERE ` + where, j.args(j.stamp)
	}
	return `UPDATE queue SET holder = 0, due = $6, latest = $6, priority = $7, attempts = $8, error = $9, cause = $10 WHERE ` + where,
		j.args(j.stamp, sqldb.Millis(j.Due), int64(j.Priority), j.Attempts, j.shortError(), j.Cause)
}

// deleteMerged deletes many finished jobs as one statement, and skips those that another transaction has locked.
var deleteMerged = sqldb.Merge(`DELETE FROM queue WHERE ctid = ANY(ARRAY(
	SELECT (SELECT ctid FROM queue WHERE `+unchanged+` FOR UPDATE SKIP LOCKED) FROM given)) RETURNING key`, new(Job).args(int64(0))...)

// endUnchanged ends jobs in the group commit. It returns the jobs that it could not end, because they have been added again or are
// locked by another transaction.
func (q *Queue) endUnchanged(ctx context.Context, jobs []*Job) (left []*Job, err error) {
	where := unchanged
	if q.db.Postgres() {
		where = q.picked(unchanged)
	}
	statements, ended := make([]sqldb.Statement, len(jobs)), make([]int64, len(jobs))
	for i, job := range jobs {
		query, args := job.ending(where)
		statements[i] = sqldb.Statement{Key: job.Key, Query: query, Args: args, Changed: &ended[i], KeepsPlace: true}
		if !job.stays {
			statements[i].Merged = deleteMerged
		}
	}
	if err := q.db.Commit(ctx, statements...); err != nil {
		return nil, err
	}
	for i, job := range jobs {
		if ended[i] == 0 {
			left = append(left, job)
		}
	}
	return left, nil
}

// release ends the job's lease, and reports whether the lease was still held. A job that was added again meanwhile stays as it was
// added.
func (j *Job) release(tx sqldb.Querier) (held bool, err error) {
	query, args := j.ending(unchanged)
	changed, err := tx.Exec(query, args...)
	if err != nil || changed > 0 {
		return changed > 0, err
	}
	since := time.Now()
	if j.stays && j.Error != "" { // Its earlier cause is still waiting.
		since = j.Since
	}
	changed, err = tx.Exec(`UPDATE queue SET holder = 0, since = $5 WHERE `+whileHeld, j.args(sqldb.Millis(since))...)
	return changed > 0, err
}

// Hold is a statement that locks a leased job. It changes a row unless the job has been dropped or added again.
func (j *Job) Hold() sqldb.Statement {
	return sqldb.Statement{Key: j.Key, Query: `UPDATE queue SET stamp = $5 WHERE ` + unchanged, Args: j.args(j.stamp), Changed: new(int64)}
}

// HoldIn is Hold within a transaction.
func (j *Job) HoldIn(tx sqldb.Querier) (held bool, err error) {
	statement := j.Hold()
	changed, err := tx.Exec(statement.Query, statement.Args...)
	return changed > 0, err
}

// Holder is the number of the job's lease, for a condition made with HeldBy.
func (j *Job) Holder() int64 { return j.holder }

// HeldBy is SQL for If that holds while a job of a kind has the lease $2.
func HeldBy(kind Kind) string {
	return `EXISTS (SELECT 1 FROM queue WHERE kind = '` + string(kind) + `' AND holder = $2)`
}

// Take deletes up to limit jobs of a kind that has no Worker, and returns their keys. It is for work that is done
// wholly within the same transaction, and so needs no lease.
func (q *Queue) Take(tx sqldb.Querier, kind Kind, limit int) ([]string, error) {
	return sqldb.All(tx, sqldb.Column[string], `DELETE FROM queue WHERE `+q.picked(`kind = $1 LIMIT $2`)+` RETURNING key`, string(kind),
		limit)
}

// Drop deletes all jobs of a kind, even running ones, and counts them.
func Drop(tx sqldb.Querier, kind Kind) (int64, error) {
	return tx.Exec(`DELETE FROM queue WHERE kind = $1`, string(kind))
}
