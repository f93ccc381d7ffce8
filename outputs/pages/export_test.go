package pages

import (
	"testing"

	"github.com/sirupsen/logrus"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/current"
	"post-publication-combiner/outputs/site"
)

// StoredSource reads the message that a stopped replica has kept of a document.
func StoredSource(t *testing.T, databaseURL, dataDir string, id model.UUID) string {
	db, err := sqldb.Open(databaseURL, dataDir, logrus.New())
	require.NoError(t, err)
	defer db.Close()
	message, err := current.Stored(db.Read(t.Context()), id)
	require.NoError(t, err)
	return string(message.Body)
}

// Applier renders as Apply does, with the built-in presenters and no database.
func Applier(t testing.TB) *Output {
	o := New()
	var err error
	o.renderer, err = newRenderer("", "", site.Frame{})
	require.NoError(t, err)
	return o
}

// SkipClaims makes later claims get ids as if so many had come and gone.
func SkipClaims(t *testing.T, databaseURL, dataDir string, count int) {
	db, err := sqldb.Open(databaseURL, dataDir, logrus.New())
	require.NoError(t, err)
	defer db.Close()
	statement := `INSERT INTO page_claims (id, path, uuid, precedence, status, slug, location, outside, version, digest)
		VALUES ($1, '/skipped', '', 0, 410, '', '', FALSE, 0, 0)`
	if db.Postgres() {
		statement = `SELECT setval(pg_get_serial_sequence('page_claims', 'id'), $1)`
	}
	require.NoError(t, db.Write(t.Context(), func(tx sqldb.Querier) error {
		_, err := tx.Exec(statement, count)
		return err
	}))
}
