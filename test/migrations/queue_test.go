package migrations

import (
	"io/fs"
	"os"
	"path"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/test/testbed"
)

type database struct {
	*sqldb.DB
	t *testing.T
}

// released has the first release's tables of some outputs.
func released(t *testing.T, outputs ...string) database {
	t.Parallel()
	db := database{testbed.Database(t), t}
	for _, name := range outputs {
		first := path.Join("migrations", "001_"+name+".sql")
		text, err := fs.ReadFile(folderOf(name), first)
		require.NoError(t, err)
		require.NoError(t, db.Migrate(t.Context(), name, fstest.MapFS{first: {Data: text}}))
	}
	return db
}

func folderOf(output string) fs.FS { return os.DirFS(path.Join("../../outputs", output)) }

func (db database) upgrade(outputs ...string) {
	for _, name := range outputs {
		require.NoError(db.t, db.Migrate(db.t.Context(), name, folderOf(name)))
	}
}

func (db database) exec(statements ...string) {
	for _, statement := range statements {
		require.NoError(db.t, db.Commit(db.t.Context(), sqldb.Statement{Query: statement}))
	}
}

// jobs gives each as its kind, key and priority.
func (db database) jobs() []string {
	jobs, err := sqldb.All(db.Read(db.t.Context()), sqldb.Column[string], `SELECT kind || ' ' || key || ' ' || priority FROM queue`)
	require.NoError(db.t, err)
	return jobs
}

var (
	all    = []string{"recipes", "snapshots", "pages", "search", "fronts"}
	queued = []string{
		`INSERT INTO recipe_changes (uid) VALUES ('soup'), ('soup')`,
		`INSERT INTO snapshot_drafts (uuid, stamp) VALUES ('a', 1)`,
		`INSERT INTO page_rivals VALUES ('b'), ('b')`,
		`INSERT INTO search_changes VALUES ('c', 1)`,
		`INSERT INTO front_edits VALUES (1, 'file', 5)`,
		`INSERT INTO front_pressings (path, stage, due, touched) VALUES ('uk', 'live', 5, TRUE)`,
	}
	moved = []string{"recipe soup 0", "draft-list  1", "draft a 0", "page-report b 0", "indexed c 0", "front-edit file 1",
		"press:live uk 0"}
)

func TestStoredWorkMovesToTheQueue(t *testing.T) {
	db := released(t, all...)
	db.exec(queued...)
	db.exec(`INSERT INTO front_pressings (path, stage, due) VALUES ('uk', 'draft', 5)`)
	db.upgrade(all...)
	assert.ElementsMatch(t, append([]string{"press:draft uk 1"}, moved...), db.jobs())
}

func TestChangesToTheIndexAreKeptOnlyWhereFrontsHaveRun(t *testing.T) {
	db := released(t, "search")
	db.exec(`INSERT INTO search_changes VALUES ('c', 1)`)
	db.upgrade("search", "fronts")
	assert.Empty(t, db.jobs())
}

func TestChangesToTheIndexWaitForFrontsThatAreSwitchedOff(t *testing.T) {
	db := released(t, "search", "fronts")
	db.exec(`INSERT INTO search_changes VALUES ('c', 1)`)
	db.upgrade("search")
	followed, err := db.Read(t.Context()).Exists(`SELECT 1 FROM search_followers`)
	require.NoError(t, err)
	assert.True(t, followed)
	db.upgrade("fronts")
	assert.Equal(t, []string{"indexed c 0"}, db.jobs())
}
