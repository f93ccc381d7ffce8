package sqldb_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/test/testbed"
)

const addNote = `INSERT INTO notes (id, body) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET body = $2`

func migrations(more ...string) fstest.MapFS {
	files := fstest.MapFS{}
	for i, script := range append([]string{`CREATE TABLE notes (id BIGINT PRIMARY KEY, body TEXT NOT NULL)`}, more...) {
		files[fmt.Sprintf("migrations/%03d_notes.sql", i+1)] = &fstest.MapFile{Data: []byte(script)}
	}
	return files
}

func open(t *testing.T, url, dir string) *sqldb.DB {
	db, err := sqldb.Open(url, dir, testbed.QuietLog())
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func write(t *testing.T, db *sqldb.DB, query string, args ...any) error {
	return db.Write(t.Context(), func(tx sqldb.Querier) error {
		_, err := tx.Exec(query, args...)
		return err
	})
}

func count(t *testing.T, db *sqldb.DB) (notes int, err error) {
	_, err = db.Read(t.Context()).Row(`SELECT count(*) FROM notes WHERE id >= $1`, 0).Scan(&notes)
	return notes, err
}

// replicasWorkTogether has three replicas migrate, commit, write and read, all at once.
func replicasWorkTogether(t *testing.T, url string) {
	const replicas, callers = 3, 20
	dir, files := t.TempDir(), migrations(`INSERT INTO notes VALUES (-1, 'once'); CREATE INDEX by_body ON notes (body)`)
	var running sync.WaitGroup
	var db *sqldb.DB
	for replica := range replicas {
		db = open(t, url, dir)
		for caller := range callers {
			db, id := db, 2*(replica*callers+caller)
			running.Go(func() {
				assert.NoError(t, db.Migrate(t.Context(), "notes", files))
				assert.NoError(t, db.Commit(t.Context(), sqldb.Statement{Query: addNote, Args: []any{id, "grouped"}}))
				assert.NoError(t, write(t, db, addNote, id+1, "written"))
				_, err := count(t, db)
				assert.NoError(t, errors.Join(err, db.Check(t.Context())))
			})
		}
	}
	running.Wait()
	notes, err := count(t, db)
	require.NoError(t, err)
	assert.Equal(t, 2*replicas*callers, notes)
	assert.ErrorIs(t, db.Migrate(t.Context(), "notes", migrations()), sqldb.ErrNewerSchema)
}

func TestReplicasWorkTogether(t *testing.T) {
	t.Parallel()
	replicasWorkTogether(t, testbed.DatabaseOn(t, os.Getenv("TEST_POSTGRES")))
}

func TestErasedTextLeavesNoBytesInSQLitesFiles(t *testing.T) {
	t.Parallel()
	for seed := range uint64(8) {
		eraseAndSearch(t, rand.New(rand.NewPCG(seed, 0)))
	}
}

func eraseAndSearch(t *testing.T, random *rand.Rand) {
	const notes = 2000
	dir := t.TempDir()
	db := open(t, "", dir)
	require.NoError(t, db.Migrate(t.Context(), "notes", migrations(`CREATE INDEX by_body ON notes (body)`)))
	// Rows that grow and shrink make their neighbours move between pages.
	require.NoError(t, db.Write(t.Context(), func(tx sqldb.Querier) (err error) {
		for range 5 * notes {
			id, word := random.IntN(notes), "public "
			if id%10 == 0 {
				word = "secret "
			}
			if _, err := tx.Exec(addNote, id, strings.Repeat(word, 1+random.IntN(1<<random.IntN(12)))); err != nil {
				return err
			}
		}
		return err
	}))
	require.NoError(t, write(t, db, `DELETE FROM notes WHERE id % 10 = 0`))
	contents := func() []string {
		bodies, err := sqldb.All(db.Read(t.Context()), sqldb.Column[string],
			`SELECT body FROM notes UNION ALL SELECT * FROM pragma_integrity_check`)
		require.NoError(t, err)
		return bodies
	}
	before := contents()
	require.NoError(t, db.Scrub(t.Context()))
	assert.Equal(t, before, contents())
	assert.Equal(t, "ok", before[len(before)-1])

	files, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	var all []byte
	for _, file := range files {
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		all = append(all, data...)
	}
	assert.Positive(t, bytes.Count(all, []byte("public")))
	assert.Zero(t, bytes.Count(all, []byte("secret")))
}

func TestTheCheckFailsWhileSQLiteIsFull(t *testing.T) {
	t.Parallel()
	db := open(t, "", t.TempDir())
	require.NoError(t, db.Migrate(t.Context(), "notes", migrations()))
	require.NoError(t, write(t, db, `PRAGMA max_page_count = 10`))
	var committing sync.WaitGroup
	committing.Go(func() {
		assert.NoError(t, db.Commit(t.Context(), sqldb.Statement{Query: addNote, Args: []any{1, strings.Repeat("x", 100_000)}}))
	})
	testbed.Eventually(t, "the cause", func() bool { return strings.Contains(fmt.Sprint(db.Check(t.Context())), "full") })
	require.NoError(t, write(t, db, `PRAGMA max_page_count = 1000`))
	committing.Wait()
	testbed.Eventually(t, "the check to pass", func() bool { return db.Check(t.Context()) == nil })
}
