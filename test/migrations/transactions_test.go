package migrations

import (
	"io/fs"
	"os"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/test/testbed"
)

func TestStoredHistoriesAreFoundByTheirTransactions(t *testing.T) {
	t.Parallel()
	empty, err := sqldb.Open(testbed.DatabaseOn(t, os.Getenv("TEST_POSTGRES")), t.TempDir(), testbed.QuietLog())
	require.NoError(t, err)
	defer empty.Close()
	const first = "migrations/001_core.sql"
	text, err := fs.ReadFile(store.Schema().Files, first)
	require.NoError(t, err)
	require.NoError(t, empty.Migrate(t.Context(), store.Schema().Owner, fstest.MapFS{first: {Data: text}}))

	db, core := database{empty, t}, store.New(empty, nil)
	entry := func(id string) string {
		return `{"time":"2026-01-01T00:00:00Z","transactionId":"` + id + `","trigger":"content","outcome":"sent"}` + "\n"
	}
	db.exec(`INSERT INTO documents (uuid, revision, history) VALUES ('a', 1, '` + entry("tid_1") + entry(`é\"\n\u0000`) + entry("tid_1") +
		`'),
		('b', 1, '` + entry("tid_2") + entry("tid_1") + `'), ('c', 1, '')`)
	require.NoError(t, core.Migrate(t.Context()))
	for id, want := range map[string][]model.UUID{"tid_1": {"a", "b"}, "tid_2": {"b"}, "é\"\n\x00": {"a"}, "tid_": {}} {
		found, err := core.ByTransaction(t.Context(), id, 10)
		require.NoError(t, err)
		assert.Equal(t, want, found, id)
	}
}
