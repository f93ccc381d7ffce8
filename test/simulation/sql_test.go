package simulation

import (
	"io"
	"path/filepath"
	"testing"

	"github.com/sirupsen/logrus"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
)

// sqlTables is the real store on SQLite. Its statements add jobs to the real table, from which the stand-in queue takes them.
type sqlTables struct {
	*store.Store
	t  *testing.T
	db *sqldb.DB
}

// openSQLTables migrates the database in a folder, and closes it when the history ends.
func openSQLTables(t *testing.T, folder string) *sqlTables {
	log := &logrus.Logger{Out: io.Discard}
	db := must(sqldb.Open("", folder, log))
	t.Cleanup(func() { check(db.Close()) })
	s := &sqlTables{store.New(db, queue.New(db, log)), t, db}
	check(s.Migrate(instantly))
	return s
}

func (s *sqlTables) copy() tables {
	folder := s.t.TempDir()
	check(s.db.CopyTo(instantly, filepath.Join(folder, sqldb.SQLiteFile)))
	return openSQLTables(s.t, folder)
}

func (s *sqlTables) takeJobs() []queue.Job {
	type row struct {
		queue.Job
		seq int64
	}
	rows := must(sqldb.All(s.db.Read(instantly), func(r *row) []any {
		return []any{
			&r.Key, &r.Kind, &r.seq, sqldb.Time(&r.Due), sqldb.Time(&r.Latest), &r.Attempts, &r.TransactionID, &r.Cause, &r.Error,
			sqldb.Time(&r.Written), &r.Payload,
		}
	}, `SELECT key, kind, seq, due, latest, attempts, transaction_id, cause, error, written, payload FROM queue ORDER BY rowid`))
	if len(rows) == 0 {
		return nil
	}
	check(s.db.Commit(instantly, sqldb.Statement{Query: `DELETE FROM queue`}))
	jobs := make([]queue.Job, len(rows))
	for i, r := range rows {
		jobs[i] = r.Job
		jobs[i].Distinct = r.seq != 0
	}
	return jobs
}
