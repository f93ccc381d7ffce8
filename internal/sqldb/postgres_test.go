package sqldb_test

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/test/testbed"
)

// eachWay runs a test on an empty database: directly, and through PgBouncer in both modes. They mostly wait, so all run at once.
func eachWay(t *testing.T, test func(t *testing.T, address url.URL)) {
	t.Parallel()
	server := os.Getenv("TEST_POSTGRES")
	if server == "" {
		t.Skip("needs TEST_POSTGRES")
	}
	var running sync.WaitGroup
	defer running.Wait()
	for _, mode := range []string{"direct", "session", "transaction"} {
		running.Go(func() {
			t.Run(mode, func(t *testing.T) {
				address, err := url.Parse(testbed.DatabaseOn(t, server))
				require.NoError(t, err)
				if mode != "direct" {
					address.Host = testbed.StartPgBouncer(t, address.Port(), mode)
				}
				test(t, *address)
			})
		})
	}
}

func TestReplicasWorkTogetherBehindAPooler(t *testing.T) {
	eachWay(t, func(t *testing.T, address url.URL) {
		replicasWorkTogether(t, address.String())
	})
}

func TestEveryTransactionHasItsTimeLimits(t *testing.T) {
	eachWay(t, func(t *testing.T, address url.URL) {
		const limits = `SELECT current_setting('lock_timeout') || current_setting('idle_in_transaction_session_timeout')`
		db := open(t, address.String(), "")
		var grouped, written []string
		require.NoError(t, db.Commit(t.Context(), sqldb.Statement{Query: limits, Read: sqldb.Collect(&grouped, sqldb.Column)}))
		require.NoError(t, db.Write(t.Context(), func(tx sqldb.Querier) (err error) {
			written, err = sqldb.All(tx, sqldb.Column[string], limits)
			return err
		}))
		assert.Equal(t, []string{"6s5s", "6s5s"}, append(grouped, written...))
	})
}

func TestWritesResumeAfterAFailoverThatLeavesSessionsReadOnly(t *testing.T) {
	eachWay(t, func(t *testing.T, address url.URL) {
		db, server := open(t, address.String(), ""), open(t, os.Getenv("TEST_POSTGRES"), "")
		require.NoError(t, db.Migrate(t.Context(), "notes", migrations()))
		name := address.Path[1:]
		require.NoError(t, write(t, server, `ALTER DATABASE `+name+` SET default_transaction_read_only = on`))
		require.NoError(t, write(t, server, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1`, name))
		var committing sync.WaitGroup
		committing.Go(func() { assert.NoError(t, db.Commit(t.Context(), sqldb.Statement{Query: addNote, Args: []any{1, ""}})) })
		testbed.Eventually(t, "the cause", func() bool { return strings.Contains(fmt.Sprint(db.Check(t.Context())), "read-only") })
		require.Error(t, write(t, db, addNote, 2, ""))

		require.NoError(t, write(t, server, `ALTER DATABASE `+name+` RESET default_transaction_read_only`))
		committing.Wait()
		testbed.Eventually(t, "a write", func() bool { return write(t, db, addNote, 2, "") == nil })
		testbed.Eventually(t, "the check to pass", func() bool { return db.Check(t.Context()) == nil })
	})
}

func TestEveryPathResumesAfterItsConnectionFallsSilent(t *testing.T) {
	eachWay(t, func(t *testing.T, address url.URL) {
		proxy := testbed.StartProxy(t, address.Host)
		address.Host = proxy.Address
		paths := []func(*sqldb.DB) error{
			func(db *sqldb.DB) error { return db.Migrate(t.Context(), "notes", migrations()) },
			func(db *sqldb.DB) error {
				return db.Commit(t.Context(), sqldb.Statement{Query: addNote, Args: []any{1, ""}})
			},
			func(db *sqldb.DB) error { return write(t, db, addNote, 2, "") },
			func(db *sqldb.DB) error {
				_, err := count(t, db)
				return err
			},
		}
		var replicas []*sqldb.DB
		for i, path := range paths {
			replicas = append(replicas, open(t, address.String(), ""))
			require.NoError(t, path(replicas[i]))
		}
		checked := open(t, address.String(), "")
		require.NoError(t, checked.Check(t.Context()))

		proxy.Silence()
		var running sync.WaitGroup
		defer running.Wait()
		for i, path := range paths {
			running.Go(func() {
				if path(replicas[i]) != nil {
					assert.NoError(t, path(replicas[i]), "the second try of path %d", i)
				}
			})
		}
		brief, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.ErrorContains(t, checked.Check(brief), "does not answer")
		testbed.Eventually(t, "the check to pass", func() bool { return checked.Check(t.Context()) == nil })
	})
}

func TestALongStatementIsNotTakenForSilence(t *testing.T) {
	eachWay(t, func(t *testing.T, address url.URL) {
		assert.NoError(t, write(t, open(t, address.String(), ""), `SELECT pg_sleep(11)`))
	})
}
