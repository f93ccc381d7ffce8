package backup_test

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/app/backup"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/processor/rules"
	"post-publication-combiner/test/testbed"
)

// deployment is a database and a data folder with two buckets. Of the bucket "public", only one file belongs in a backup.
type deployment struct {
	*backup.Backups
	t     *testing.T
	store *store.Store
}

func newDeployment(t *testing.T) deployment {
	t.Helper()
	db, log := testbed.Database(t), testbed.QuietLog()
	return deployment{t: t, store: store.New(db, queue.New(db, log)), Backups: &backup.Backups{
		DB: db, Schemas: []sqldb.Schema{store.Schema()}, DataDir: t.TempDir(), Log: log,
		Folders: []backup.Folder{{Name: "private"}, {Name: "public", Only: "owner"}},
	}}
}

func (d deployment) backUp() (whole []byte) {
	d.t.Helper()
	require.NoError(d.t, d.Write(d.t.Context(), func(file *os.File, size int64) (err error) {
		whole, err = io.ReadAll(file)
		assert.Len(d.t, whole, int(size))
		return err
	}))
	return whole
}

func (d deployment) restore(whole []byte) (backup.Restored, error) {
	return d.Restore(d.t.Context(), bytes.NewReader(whole))
}

// remember stores a value under a name unless the name has one, and returns the value that the database has.
func (d deployment) remember(name, value string) string {
	d.t.Helper()
	stored, err := d.store.Agree(d.t.Context(), name, value)
	require.NoError(d.t, err)
	return stored
}

func (d deployment) writeFiles(files map[string]string) {
	d.t.Helper()
	for name, text := range files {
		path := filepath.Join(d.DataDir, name)
		require.NoError(d.t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(d.t, os.WriteFile(path, []byte(text), 0o600))
	}
}

func (d deployment) files() map[string]string {
	d.t.Helper()
	files, folder := map[string]string{}, os.DirFS(d.DataDir)
	require.NoError(d.t, fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(folder, name)
		files[name] = string(text)
		return err
	}))
	return files
}

func TestARestoreReplacesTheTablesButKeepsLaterTakedowns(t *testing.T) {
	t.Parallel()
	d := newDeployment(t)
	d.remember("earlier", "backed up")
	whole := d.backUp()
	d.remember("later", "not backed up")
	takedown := store.TakedownEntry{UUID: testbed.ID(1), Scope: rules.WholeDocument, By: "editor", At: time.Now()}
	require.NoError(t, d.store.RecordTakedown(t.Context(), takedown, "tid_takedown"))

	restored, err := d.restore(whole)
	require.NoError(t, err)
	assert.Positive(t, restored.Rows)
	assert.Equal(t, "backed up", d.remember("earlier", "gone"))
	assert.Equal(t, "gone", d.remember("later", "gone"))
	rows, err := d.store.Load(t.Context(), testbed.ID(1))
	require.NoError(t, err)
	assert.True(t, rows[0].Takedown.Has(rules.WholeDocument))
}

func TestARestoreAddsOnlyTheMissingFilesThatAreWanted(t *testing.T) {
	t.Parallel()
	from, to := newDeployment(t), newDeployment(t)
	from.writeFiles(map[string]string{
		"private/a/missing": "old", "private/present": "old", "private/unwanted": "old", "private/half-written.tmp": "old",
		"public/owner": "old", "public/page.html": "old", "elsewhere/file": "old",
	})
	to.writeFiles(map[string]string{"private/present": "new"})
	to.Unwanted = map[string]func(sqldb.Querier, string) (bool, error){
		store.Schema().Owner: func(_ sqldb.Querier, key string) (bool, error) { return key == "unwanted", nil },
	}

	restored, err := to.restore(from.backUp())
	require.NoError(t, err)
	assert.Equal(t, 2, restored.Files)
	assert.Equal(t, map[string]string{"private/a/missing": "old", "private/present": "new", "public/owner": "old"}, to.files())
}

func TestAFileThatIsNoWholeBackupChangesNothing(t *testing.T) {
	t.Parallel()
	d := newDeployment(t)
	whole := d.backUp()
	d.remember("later", "kept")

	for kind, content := range map[string][]byte{"empty": nil, "text": []byte("SELECT 1;\n"), "cut off": whole[:len(whole)/2]} {
		_, err := d.restore(content)
		require.ErrorIs(t, err, backup.ErrUnusable, kind)
		assert.NotContains(t, err.Error(), "%!", kind)
	}
	assert.Equal(t, "kept", d.remember("later", "gone"))
	assert.Empty(t, d.files())
}

func TestAnAbandonedCopyIsRemovedAndACopyInUseIsNot(t *testing.T) {
	t.Parallel()
	d := newDeployment(t)
	d.writeFiles(map[string]string{".combiner-scratch-1/combiner.db": "text", "private/.combiner-scratch-2/0": "text"})

	require.NoError(t, d.Write(t.Context(), func(file *os.File, _ int64) error {
		d.backUp()
		assert.FileExists(t, file.Name())
		return nil
	}))
	assert.Empty(t, d.files())
}
