package queue

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"post-publication-combiner/internal/murmur"
	"post-publication-combiner/internal/sqldb"
)

// maxErrorRunes keeps a failure that quotes a document from filling the table.
const maxErrorRunes = 1000

// Condition is a statement that adds a job only if something holds.
type Condition string

// If makes a Condition from SQL in which $1 is the job's key, and $2 a number that is given with the job.
func If(sql string) Condition {
	return Condition(`INSERT INTO queue (key, kind, seq, key_hash, stamp, priority, since, due, latest, attempts, transaction_id, cause, error, written, size, payload)
		SELECT $1, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17 WHERE CAST($2 AS BIGINT) = $2 AND ` + sql + `
		ON CONFLICT (key, kind, seq) DO UPDATE SET stamp = excluded.stamp, attempts = excluded.attempts, cause = excluded.cause, written = excluded.written,
		payload = CASE WHEN excluded.size = 0 THEN queue.payload ELSE excluded.payload END, size = CASE WHEN excluded.size = 0 THEN queue.size ELSE excluded.size END,
		priority = CASE WHEN excluded.priority < queue.priority THEN excluded.priority ELSE queue.priority END,
		due = CASE WHEN excluded.due < queue.latest THEN excluded.due ELSE queue.latest END,
		latest = CASE WHEN excluded.latest < queue.latest THEN excluded.latest ELSE queue.latest END,
		transaction_id = CASE WHEN excluded.transaction_id = '' THEN queue.transaction_id ELSE excluded.transaction_id END`)
}

// Always adds a job whatever else holds.
var Always = If(`TRUE`)

// Add returns the statements that add jobs, for sqldb.DB.Commit or sqldb.Querier.Defer.
func Add(jobs ...Job) []sqldb.Statement { return Always.Add(0, jobs...) }

// Add is the function Add, on the condition. number is the condition's $2.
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
	now := time.Now().UnixMilli()
	due := cmp.Or(sqldb.Millis(j.Due), now)
	return sqldb.Statement{Key: j.Key, Query: string(condition), Args: []any{
		j.Key, number, string(j.Kind), j.seq, murmur.Hash([]byte(j.Key)), j.stamp, int64(j.Priority), now, due, max(due, sqldb.Millis(j.Latest)),
		int64(j.Attempts), j.TransactionID, j.Cause, j.shortError(), sqldb.Millis(j.Written), max(j.Size, int64(len(j.Payload))), j.Payload,
	}}
}

func (j *Job) shortError() string { return fmt.Sprintf("%.*s", maxErrorRunes, j.Error) }

// AddIn adds jobs within a transaction.
func AddIn(tx sqldb.Querier, jobs ...Job) error {
	tx.Defer(Add(jobs...)...)
	return nil
}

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
		WHERE (SELECT 1 FROM queue WHERE kind = value AND holder = 0 AND priority = level AND due <= $4 AND `+inShare+` LIMIT 1) = 1 ORDER BY level`,
		share.args(list, time.Now().UnixMilli())...)
}

// picked is a condition for some jobs that no other transaction has locked.
func (q *Queue) picked(where string) string {
	return `(key, kind, seq) IN (SELECT key, kind, seq FROM queue WHERE ` + where + q.db.SkipLocked() + `)`
}

// lease takes the jobs that have been due longest. It clears their limit on being put off (Latest),
// so that one which is added again while it runs gets its new due time.
func (q *Queue) lease(ctx context.Context, share Share, c class, holder int64, limit int) (jobs []Job, err error) {
	now := time.Now()
	err = q.db.Write(ctx, func(tx sqldb.Querier) (err error) {
		jobs, err = sqldb.All(tx, columnsOf, `UPDATE queue SET holder = $7, leased_until = $8, latest = $9
			WHERE `+q.picked(`kind = $3 AND holder = 0 AND priority = $4 AND due <= $5 AND `+inShare+` ORDER BY due LIMIT $6`)+` RETURNING `+jobColumns,
			share.args(string(c.kind), int64(c.priority), now.UnixMilli(), limit, holder, now.Add(leaseLength).UnixMilli(), int64(math.MaxInt64))...)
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
		_, err := tx.Exec(`UPDATE queue SET leased_until = $4 WHERE `+q.picked(ending+` AND holder `+ofHolders), kindList, aged, holderList, now.Add(leaseLength).UnixMilli())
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

// ending is the statement that deletes a finished job or puts one back that stays, with a condition on its row.
func (j *Job) ending(where string) (query string, args []any) {
	if !j.stays {
		return `DELETE FROM queue WHERE ` + where, j.args(j.stamp)
	}
	return `UPDATE queue SET holder = 0, due = $6, latest = $6, priority = $7, attempts = $8, error = $9, cause = $10 WHERE ` + where,
		j.args(j.stamp, sqldb.Millis(j.Due), int64(j.Priority), j.Attempts, j.shortError(), j.Cause)
}

// endUnchanged ends jobs in the group commit. It returns those that have been added again, or are locked by another transaction.
func (q *Queue) endUnchanged(ctx context.Context, jobs []*Job) (left []*Job, err error) {
	where := unchanged
	if q.db.Postgres() {
		where = q.picked(unchanged)
	}
	statements, ended := make([]sqldb.Statement, len(jobs)), make([]int64, len(jobs))
	for i, job := range jobs {
		query, args := job.ending(where)
		statements[i] = sqldb.Statement{Key: job.Key, Query: query, Args: args, Changed: &ended[i]}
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

// release ends the job's lease, and reports whether that still held. A job that was added again meanwhile stays as it was added.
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

// ifAdded holds where the job $1, $2, $3 has just been given the stamp $4.
const ifAdded = `EXISTS (SELECT 1 FROM queue WHERE key = $1 AND kind = $2 AND seq = $3 AND stamp = $4)`

func (j *Job) partsDeletion() sqldb.Statement {
	return sqldb.Statement{Key: j.Key, Query: `DELETE FROM queue_parts WHERE key = $1 AND kind = $2 AND seq = $3 AND ` + ifAdded, Args: []any{j.Key, string(j.Kind), j.seq, j.stamp}}
}

func (j *Job) partInsertion(number int, part []byte) sqldb.Statement {
	return sqldb.Statement{
		Key: j.Key, Query: `INSERT INTO queue_parts (key, kind, seq, part, bytes) SELECT $1, $2, $3, $5, $6 WHERE ` + ifAdded,
		Args: []any{j.Key, string(j.Kind), j.seq, j.stamp, number, part},
	}
}

// payloadReading passes over the parts of an earlier payload, where the row has a later one.
func (j *Job) payloadReading(payload *[]byte) sqldb.Statement {
	const query = `SELECT coalesce(payload, bytes) FROM queue q LEFT JOIN queue_parts p ON payload IS NULL AND p.key = q.key AND p.kind = q.kind AND p.seq = q.seq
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

// DropPayloads are the statements that leave a key's jobs of a kind without theirs.
func DropPayloads(key string, kind Kind) []sqldb.Statement {
	return []sqldb.Statement{
		{Key: key, Query: `UPDATE queue SET payload = NULL WHERE key = $1 AND kind = $2`, Args: []any{key, string(kind)}},
		{Key: key, Query: `DELETE FROM queue_parts WHERE key = $1 AND kind = $2`, Args: []any{key, string(kind)}},
	}
}

// Take deletes up to limit jobs of a kind that has no Worker, and returns their keys. It is for work that is done
// wholly within the same transaction, and so needs no lease.
func (q *Queue) Take(tx sqldb.Querier, kind Kind, limit int) ([]string, error) {
	return sqldb.All(tx, sqldb.Column[string], `DELETE FROM queue WHERE `+q.picked(`kind = $1 LIMIT $2`)+` RETURNING key`, string(kind), limit)
}

// Drop deletes all jobs of a kind, also those that are running, and counts them.
func Drop(tx sqldb.Querier, kind Kind) (int64, error) {
	return tx.Exec(`DELETE FROM queue WHERE kind = $1`, string(kind))
}

// withPrefix is a condition on $1, $2 and $3: the kind, and the bounds of the keys. Without a prefix it
// only mentions the bounds, so that the database uses the index by kind.
func withPrefix(kind Kind, prefix string, more ...any) (string, []any) {
	condition := `kind = $1 AND key >= $2 AND key < $3`
	if prefix == "" {
		condition = `kind = $1 AND CAST($2 AS TEXT) <> CAST($3 AS TEXT)`
	}
	return condition, append([]any{string(kind), prefix, prefix + "\U0010FFFF"}, more...)
}

func (q *Queue) newest(ctx context.Context, kind Kind, prefix string) (since int64, found bool, err error) {
	condition, args := withPrefix(kind, prefix)
	_, err = q.db.Read(ctx).Row(`SELECT coalesce(max(since), -1) FROM queue WHERE `+condition, args...).Scan(&since)
	return since, since >= 0, err
}

func (q *Queue) anySince(ctx context.Context, kind Kind, prefix string, since int64) (bool, error) {
	condition, args := withPrefix(kind, prefix, since)
	return q.db.Read(ctx).Exists(`SELECT 1 FROM queue WHERE `+condition+` AND since <= $4 LIMIT 1`, args...)
}

// Backlog sums up one kind of job. Count includes those that are not due yet.
type Backlog struct {
	Kind   Kind      `json:"kind"`
	Count  int       `json:"count"`
	Oldest time.Time `json:"oldest"`
	// Due counts those whose time has come, and Failing those whose last try failed.
	Due     int `json:"-"`
	Failing int `json:"-"`
	// Timers counts the routine ones that only wait for their time.
	Timers int `json:"-"`
	// First is the earliest time at which one is, or was, due.
	First time.Time `json:"-"`
}

// Backlogs lists those of some kinds that have any jobs.
func (q *Queue) Backlogs(ctx context.Context, kinds ...Kind) ([]Backlog, error) {
	ofKinds, list := sqldb.OneOf(q.db, 1, kinds)
	return sqldb.All(q.db.Read(ctx), func(b *Backlog) []any {
		return []any{&b.Kind, &b.Count, sqldb.Time(&b.Oldest), &b.Due, &b.Failing, &b.Timers, sqldb.Time(&b.First)}
	},
		`SELECT kind, count(*), min(since), count(*) FILTER (WHERE due <= $2), count(*) FILTER (WHERE error <> ''),
		count(*) FILTER (WHERE priority > 0 AND due > $2 AND error = ''), min(due)
		FROM queue WHERE kind `+ofKinds+` GROUP BY kind ORDER BY kind`, list, time.Now().UnixMilli())
}

// Total adds up the backlogs of some kinds.
func (q *Queue) Total(ctx context.Context, kinds ...Kind) (total Backlog, err error) {
	backlogs, err := q.Backlogs(ctx, kinds...)
	for _, b := range backlogs {
		total.Count += b.Count
		total.Due += b.Due
		total.Failing += b.Failing
		total.Timers += b.Timers
	}
	return total, err
}

// CountFresh counts, up to a limit, the jobs of a kind that are due or running and have not failed.
func (q *Queue) CountFresh(ctx context.Context, kind Kind, limit int) (count int, err error) {
	_, err = q.db.Read(ctx).Row(`SELECT count(*) FROM (SELECT 1 FROM queue WHERE kind = $1 AND due <= $2 AND error = '' LIMIT $3) AS fresh`,
		string(kind), time.Now().UnixMilli(), limit).Scan(&count)
	return count, err
}

// Summary covers the jobs of a kind, but for its timers.
type Summary struct {
	Waiting, Failing int
	Oldest           time.Time
	// LastError is that of the failing job which is next due last.
	LastError string
}

// Summary sums up a kind.
func (q *Queue) Summary(ctx context.Context, kind Kind) (s Summary, err error) {
	_, err = q.db.Read(ctx).Row(`SELECT count(*), count(*) FILTER (WHERE error <> ''), coalesce(min(CASE WHEN error = '' AND due > since THEN due ELSE since END), 0),
		coalesce((SELECT error FROM queue WHERE kind = $1 AND error <> '' ORDER BY due DESC LIMIT 1), '')
		FROM queue WHERE kind = $1 AND (priority <= 0 OR due <= $2 OR error <> '')`,
		string(kind), time.Now().UnixMilli()).Scan(&s.Waiting, &s.Failing, sqldb.Time(&s.Oldest), &s.LastError)
	return s, err
}

// Any reports whether a kind has a job.
func (q *Queue) Any(ctx context.Context, kind Kind) (bool, error) {
	return q.db.Read(ctx).Exists(`SELECT 1 FROM queue WHERE kind = $1 LIMIT 1`, string(kind))
}

// AnyUrgent reports whether some kinds have an urgent job.
func (q *Queue) AnyUrgent(ctx context.Context, kinds ...Kind) (bool, error) {
	ofKinds, list := sqldb.OneOf(q.db, 1, kinds)
	return q.db.Read(ctx).Exists(`SELECT 1 FROM queue WHERE kind `+ofKinds+` AND priority < 0 LIMIT 1`, list)
}

// Failing lists the jobs of some kinds whose last try failed, oldest first.
func (q *Queue) Failing(ctx context.Context, limit int, kinds ...Kind) ([]Job, error) {
	ofKinds, list := sqldb.OneOf(q.db, 1, kinds)
	return sqldb.All(q.db.Read(ctx), columnsOf, `SELECT `+jobColumns+` FROM queue WHERE kind `+ofKinds+` AND error <> '' ORDER BY since, key LIMIT $2`, list, limit)
}

// Of lists a key's jobs of some kinds, oldest first.
func (q *Queue) Of(ctx context.Context, key string, limit int, kinds ...Kind) ([]Job, error) {
	ofKinds, list := sqldb.OneOf(q.db, 2, kinds)
	return sqldb.All(q.db.Read(ctx), columnsOf, `SELECT `+jobColumns+` FROM queue WHERE key = $1 AND kind || '' `+ofKinds+` ORDER BY since, kind LIMIT $3`, key, list, limit)
}

// RetryNow makes the failed jobs of some kinds due at once: those of one key, or all where that is "". It counts them.
func (q *Queue) RetryNow(ctx context.Context, key string, kinds ...Kind) (count int64, err error) {
	ofKinds, list := sqldb.OneOf(q.db, 2, kinds)
	failed := `kind ` + ofKinds + ` AND error <> '' AND ($1 = '' OR key = $1)`
	if _, err := q.db.Read(ctx).Row(`SELECT count(*) FROM queue WHERE `+failed, key, list).Scan(&count); err != nil {
		return 0, err
	}
	// Every rebalance comes here, so it locks no job that is due anyway, and waits for none that another replica has locked.
	err = q.db.Write(ctx, func(tx sqldb.Querier) error {
		_, err := tx.Exec(`UPDATE queue SET due = $3, latest = $3 WHERE `+q.picked(failed+` AND due > $3`), key, list, time.Now().UnixMilli())
		return err
	})
	return count, err
}
