package queue

import (
	"context"
	"time"

	"post-publication-combiner/internal/sqldb"
)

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
	// Due counts the jobs whose time has come, and Failing the jobs whose last try failed.
	Due     int `json:"-"`
	Failing int `json:"-"`
	// Timers counts the routine jobs that only wait for their time.
	Timers int `json:"-"`
	// First is the earliest due time of any of the jobs.
	First time.Time `json:"-"`
}

// Backlogs returns the backlog of each of the kinds that has any jobs.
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

// Summary counts the jobs of a kind, without the routine jobs that only wait for their time.
type Summary struct {
	Waiting, Failing int
	Oldest           time.Time
	// LastError is the error of the failing job whose next try is furthest away.
	LastError string
}

// Summary returns the summary of one kind of job.
func (q *Queue) Summary(ctx context.Context, kind Kind) (s Summary, err error) {
	_, err = q.db.Read(ctx).
		Row(`SELECT count(*), count(*) FILTER (WHERE error <> ''),
			coalesce(min(CASE WHEN error = '' AND due > since THEN due ELSE since END), 0),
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
	return sqldb.All(q.db.Read(ctx), columnsOf, `SELECT `+jobColumns+` FROM queue WHERE kind `+ofKinds+
		` AND error <> '' ORDER BY since, key LIMIT $2`, list, limit)
}

// Of lists a key's jobs of some kinds, oldest first.
func (q *Queue) Of(ctx context.Context, key string, limit int, kinds ...Kind) ([]Job, error) {
	ofKinds, list := sqldb.OneOf(q.db, 2, kinds)
	return sqldb.All(q.db.Read(ctx), columnsOf, `SELECT `+jobColumns+` FROM queue WHERE key = $1 AND kind || '' `+ofKinds+
		` ORDER BY since, kind LIMIT $3`, key, list, limit)
}

// RetryNow makes failed jobs of some kinds due at once, and counts them. It takes the jobs of one key, or of every key where key is
// "".
func (q *Queue) RetryNow(ctx context.Context, key string, kinds ...Kind) (count int64, err error) {
	ofKinds, list := sqldb.OneOf(q.db, 2, kinds)
	failed := `kind ` + ofKinds + ` AND error <> '' AND ($1 = '' OR key = $1)`
	if _, err := q.db.Read(ctx).Row(`SELECT count(*) FROM queue WHERE `+failed, key, list).Scan(&count); err != nil {
		return 0, err
	}
	// Every rebalance calls RetryNow. So it locks no job that is due anyway, and waits for no job that another replica has locked.
	err = q.db.Write(ctx, func(tx sqldb.Querier) error {
		_, err := tx.Exec(`UPDATE queue SET due = $3, latest = $3 WHERE `+q.picked(failed+` AND due > $3`), key, list,
			time.Now().UnixMilli())
		return err
	})
	return count, err
}
