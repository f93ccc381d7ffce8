package output_test

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/outputs/output"
	"post-publication-combiner/test/testbed"
)

// counter is one number in a database, which one replica raises and another reads through a cache.
type counter struct {
	t              *testing.T
	writer, reader *sqldb.DB
	cache          *output.Cache[int64]
	loads          atomic.Int64
}

func newCounter(t *testing.T, server string) *counter {
	url, dir := testbed.DatabaseOn(t, server), t.TempDir()
	open := func() *sqldb.DB {
		db, err := sqldb.Open(url, dir, testbed.QuietLog())
		require.NoError(t, err)
		t.Cleanup(func() { _ = db.Close() })
		return db
	}
	c := &counter{t: t, writer: open(), reader: open()}
	c.cache = output.NewCache(&output.Env{DB: c.reader, Answers: output.NewAnswers()}, func(int64) int { return 8 })
	c.write(`CREATE TABLE counter AS SELECT 0 AS n`)
	return c
}

func (c *counter) write(statement string) {
	require.NoError(c.t, c.writer.Write(c.t.Context(), func(tx sqldb.Querier) error {
		_, err := tx.Exec(statement)
		return err
	}))
}

func (c *counter) read() int64 {
	value, err := c.cache.Get(c.t.Context(), "n", func(ctx context.Context, _ int64) (n int64, err error) {
		c.loads.Add(1)
		_, err = c.reader.Read(ctx).Row(`SELECT n FROM counter`).Scan(&n)
		return n, err
	})
	assert.NoError(c.t, err)
	return value
}

func TestACacheShowsEveryCommitThatCameBeforeTheRequest(t *testing.T) {
	t.Parallel()
	c := newCounter(t, os.Getenv("TEST_POSTGRES"))
	const commits = 50
	var committed atomic.Int64
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			for least := int64(0); least < commits && t.Context().Err() == nil; {
				least = committed.Load()
				assert.GreaterOrEqual(t, c.read(), least)
			}
		})
	}
	for range commits {
		c.write(`UPDATE counter SET n = n + 1`)
		committed.Add(1)
	}
	readers.Wait()
}

// It runs on SQLite alone, since other tests' databases share the PostgreSQL server, and their commits count there.
func TestACacheLoadsOnceWhileNothingChangesAndKeepsNoError(t *testing.T) {
	t.Parallel()
	c := newCounter(t, "")
	_, err := c.cache.Get(t.Context(), "n", func(context.Context, int64) (int64, error) { return 7, errors.New("away") })
	require.EqualError(t, err, "away")
	for range 10 {
		assert.Zero(t, c.read())
	}
	assert.EqualValues(t, 1, c.loads.Load())
}
