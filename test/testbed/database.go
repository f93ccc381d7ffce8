package testbed

import (
	"context"
	"crypto/rand"
	"io"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/sirupsen/logrus"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
)

// DatabaseOn creates a database on a PostgreSQL server, to be dropped when the test ends, and returns its URL.
// Without a server it returns "", which means SQLite.
func DatabaseOn(t testing.TB, server string) string {
	t.Helper()
	if server == "" {
		return ""
	}
	address, err := url.Parse(server)
	require.NoError(t, err)
	name := "test_" + strings.ToLower(rand.Text()[:12])
	require.NoError(t, execute(t.Context(), server, "CREATE DATABASE "+name))
	t.Cleanup(func() {
		if err := execute(context.Background(), server, "DROP DATABASE "+name+" WITH (FORCE)"); err != nil {
			t.Logf("the database %s stays: %v", name, err)
		}
	})
	address.Path = name
	return address.String()
}

func execute(ctx context.Context, server, statement string) error {
	conn, err := pgx.Connect(ctx, server)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}

// Exec changes the replicas' database behind their backs, and returns the number of rows changed.
func (b *Bed) Exec(statement string) int64 {
	b.T.Helper()
	db, err := sqldb.Open(b.Env["DATABASE_URL"], b.Env["DATA_DIR"], logrus.New())
	require.NoError(b.T, err)
	defer db.Close()
	var changed int64
	require.NoError(b.T, db.Write(b.T.Context(), func(q sqldb.Querier) (err error) {
		changed, err = q.Exec(statement)
		return err
	}))
	return changed
}

// Database opens an empty database with the core's tables: on PostgreSQL where TEST_POSTGRES is set, and otherwise SQLite.
func Database(t testing.TB) *sqldb.DB {
	t.Helper()
	db, err := sqldb.Open(DatabaseOn(t, os.Getenv("TEST_POSTGRES")), t.TempDir(), QuietLog())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	require.NoError(t, store.New(db, queue.New(db, QuietLog())).Migrate(t.Context()))
	return db
}

// QuietLog discards what it is given.
func QuietLog() *logrus.Logger {
	log := logrus.New()
	log.SetOutput(io.Discard)
	return log
}

// BeginCatchUp makes the database look as it does just after a restore, with a catch-up job that no replica runs.
func (b *Bed) BeginCatchUp() {
	b.Exec(`INSERT INTO queue (kind, key, holder, leased_until) VALUES ('catch-up', '', 1, 9000000000000)`)
}

// EndCatchUp deletes the job that BeginCatchUp has queued.
func (b *Bed) EndCatchUp() { b.Exec(`DELETE FROM queue WHERE kind = 'catch-up'`) }
