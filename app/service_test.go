package app_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"post-publication-combiner/app"
	"post-publication-combiner/app/backup"
	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/test/testbed"
)

func TestMain(m *testing.M) { testbed.RunMostlyIdle(m) }

func lastLogLine(r *testbed.Replica) gjson.Result {
	lines := strings.Split(strings.TrimSpace(r.Log()), "\n")
	return gjson.Parse(lines[len(lines)-1])
}

func TestAReplicaCombinesAnEventAndStopsCleanly(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	r := b.Start(nil)
	assert.Equal(t, testbed.Title(1), b.Await(b.Publish(testbed.Article(1, 1))).Text("content.title"))
	require.NoError(t, r.Stop())
	assert.Equal(t, "Stopped", lastLogLine(r).Get("msg").Str)
	assert.Zero(t, r.Get("/__ready").Status, "the port is closed")
}

func TestHealthChecksOnlyThePartsThatAreConfigured(t *testing.T) {
	t.Parallel()
	checksOf := func(r *testbed.Replica) string {
		return r.Admin(http.MethodGet, "/admin/status", "").Get("health.checks.#.id").Raw
	}
	outside := testbed.New(t)
	outside.UsePolicy()
	withUpstream, builtIn := checksOf(outside.Start(nil)), checksOf(testbed.New(t).Start(testbed.Env{"CONTENT_STORE": "builtin"}))
	for _, id := range []string{"document-store", "internal-content", "policy-agent"} {
		assert.Contains(t, withUpstream, id)
		assert.NotContains(t, builtIn, id)
	}
	assert.Contains(t, builtIn, "database")
}

func TestAFaultThatWaitingCannotMendEndsTheStartAndIsLogged(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	occupied, err := url.Parse(b.Store.URL)
	require.NoError(t, err)
	for setting, value := range map[string]string{"LOG_LEVEL": "loud", "PORT": occupied.Port(), "PUBLIC_PORT": occupied.Port()} {
		r := b.Launch(testbed.Env{setting: value})
		require.ErrorContains(t, r.Exit(), setting)
		assert.Equal(t, "error", lastLogLine(r).Get("level").Str)
		assert.Contains(t, lastLogLine(r).Get("error").Str, setting)
	}
}

func TestADatabaseOfALaterReleaseEndsTheStart(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	require.NoError(t, b.Start(nil).Stop())
	require.Positive(t, b.Exec(`INSERT INTO migrations_core (version_id, is_applied) VALUES (9999, TRUE)`))
	require.ErrorIs(t, b.Launch(nil).Exit(), sqldb.ErrNewerSchema)
}

func TestABackupNeedsADatabaseAndARestoreMayCreateOne(t *testing.T) {
	t.Parallel()
	env := testbed.Env{"DATA_DIR": t.TempDir()}
	settings := config.Environment(func(name string) string { return env[name] })
	opened := 0
	use := func(*backup.Backups) error {
		opened++
		return nil
	}
	require.ErrorContains(t, app.New(nil).WithBackups(settings, false, use), "DATA_DIR has no database")
	require.NoError(t, app.New(nil).WithBackups(settings, true, use))
	require.NoError(t, app.New(nil).WithBackups(settings, false, use))
	assert.Equal(t, 2, opened)
}
