package sqldb_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/test/testbed"
)

func openMigrated(t *testing.T, more ...string) *sqldb.DB {
	t.Parallel()
	db := open(t, testbed.DatabaseOn(t, os.Getenv("TEST_POSTGRES")), t.TempDir())
	require.NoError(t, db.Migrate(t.Context(), "notes", migrations(more...)))
	return db
}

func TestSentStatementsComeBeforeWhateverFollowsThem(t *testing.T) {
	db := openMigrated(t)
	note := func(id int) sqldb.Statement { return sqldb.Statement{Query: addNote, Args: []any{id, "sent"}} }
	require.NoError(t, db.Write(t.Context(), func(tx sqldb.Querier) error {
		assert.NoError(t, tx.Send(note(1)))
		found, err := tx.Exists(`SELECT 1 FROM notes WHERE id = 1`)
		assert.NoError(t, err)
		assert.True(t, found, "a query")

		assert.NoError(t, tx.Send(note(2)))
		changed, err := tx.Exec(`UPDATE notes SET body = 'changed'`)
		assert.NoError(t, err)
		assert.EqualValues(t, 2, changed, "a change")
		return tx.Send(note(3))
	}))
	notes, err := count(t, db)
	require.NoError(t, err)
	assert.Equal(t, 3, notes, "the commit")
}

func TestASentStatementThatFailsUndoesItsTransaction(t *testing.T) {
	db := openMigrated(t)
	err := db.Write(t.Context(), func(tx sqldb.Querier) error {
		return tx.Send(sqldb.Statement{Query: addNote, Args: []any{1, "good"}}, sqldb.Statement{Query: addNote, Args: []any{2, nil}})
	})
	require.Error(t, err)
	assert.True(t, db.Permanent(err))
	notes, err := count(t, db)
	require.NoError(t, err)
	assert.Zero(t, notes)
}

func TestMergedStatementsHaveTheResultsThatTheyWouldHaveInTurn(t *testing.T) {
	db := openMigrated(t, `CREATE TABLE scores (name {{.Key}} PRIMARY KEY, best BIGINT NOT NULL)`)
	const (
		insert    = `INSERT INTO scores (name, best) SELECT $1, $2`
		ifHigher  = ` WHERE TRUE ON CONFLICT (name) DO UPDATE SET best = excluded.best WHERE scores.best < excluded.best`
		readScore = `SELECT name, best FROM scores WHERE name = `
	)
	raiseMerged := sqldb.Merge(insert+` FROM given`+ifHigher+` RETURNING name`, "", int64(0))
	readMerged := sqldb.Merge(readScore+`ANY($keys)`, "")

	random, best := rand.New(rand.NewPCG(2, 2)), map[string]int64{}
	for round := range 30 {
		const length = 40
		statements, want, got := make([]sqldb.Statement, length), make([]int64, length), make([]int64, length)
		for i := range statements {
			// Two of the endings are one name once the text has been cleaned.
			name := fmt.Sprint(random.IntN(8), []string{"", "\x00", "\xff"}[random.IntN(3)])
			stored, score := sqldb.CleanText(name), 1+random.Int64N(int64(10+round*5))
			if random.IntN(4) == 0 {
				want[i] = best[stored]
				statements[i] = sqldb.Statement{Query: readScore + `$1`, Merged: readMerged, Args: []any{name}, Read: scanScore(&got[i])}
				continue
			}
			if score > best[stored] {
				best[stored], want[i] = score, 1
			}
			statements[i] = sqldb.Statement{Query: insert + ifHigher, Merged: raiseMerged, Args: []any{name, score}, Changed: &got[i]}
		}
		if round%2 == 0 {
			require.NoError(t, db.Write(t.Context(), func(tx sqldb.Querier) error { return tx.Run(statements...) }))
		} else {
			require.NoError(t, db.Commit(t.Context(), statements...))
		}
		require.Equal(t, want, got, "round %d", round)
	}
}

func scanScore(score *int64) func(sqldb.Rows) error {
	return func(rows sqldb.Rows) error {
		if !rows.Next() {
			return nil
		}
		return rows.Scan(new(string), score)
	}
}
