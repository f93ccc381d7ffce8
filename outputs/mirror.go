package outputs

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"gocloud.dev/blob"
	"golang.org/x/sync/semaphore"

	"post-publication-combiner/internal/wait"
	"post-publication-combiner/store"
)

const (
	mirrorBatch = 128
	// Writers share mirrorBytes. Each takes at least a sixteenth, and a larger file goes alone.
	mirrorBytes   = 8 << 20
	mirrorWriters = 16
	// A batch gives up well before its hold ends, so that no request is under way when another replica takes over.
	mirrorTimeout = 8 * time.Second
	mirrorHold    = 10 * time.Second
	mirrorRetry   = 2 * time.Second
)

// Mirror keeps files of a bucket as an output's tables say they should be. The output marks a name in the transaction
// that changes what it stands for, and any replica renders and writes its files. A mark stays until they are durable.
type Mirror struct {
	// Output tells its marks from other mirrors'.
	Output string
	Env    *Env
	Bucket *blob.Bucket
	// Render gives a name's files as they should be now. One without a body is removed.
	Render func(q store.Querier, name string) ([]File, error)
	// Written runs in a transaction, once the bucket shows what Render gave.
	Written func(q store.Querier, name string, removed bool) error
}

// Mark asks for a name's files, of about size bytes, to be written. Lower turns go first, and a name keeps its lowest.
// One that fails goes behind those that have failed less often, until it is marked again.
func (m *Mirror) Mark(q store.Querier, name string, turn int64, size int) error {
	_, err := q.Exec(`INSERT INTO marks (mirror, name, turn, size, stamp) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (mirror, name) DO UPDATE SET size = excluded.size, stamp = excluded.stamp, failures = 0,
		turn = CASE WHEN marks.turn < excluded.turn THEN marks.turn ELSE excluded.turn END`, m.Output, name, turn, size, rand.Int64())
	return err
}

// Backlog counts the marks.
func (m *Mirror) Backlog(ctx context.Context) (count int, err error) {
	_, err = m.Env.DB.Read(ctx).Row(`SELECT count(*) FROM marks WHERE mirror = $1`, m.Output).Scan(&count)
	return count, err
}

// Await returns once no mark is left of a turn or an earlier one.
func (m *Mirror) Await(ctx context.Context, turn int64) error {
	for {
		found, err := m.Env.DB.Read(ctx).Row(`SELECT 1 FROM marks WHERE mirror = $1 AND turn <= $2 LIMIT 1`, m.Output, turn).Scan(new(int))
		if !found {
			return err
		}
		if !wait.Sleep(ctx, poll/4) {
			return ctx.Err()
		}
	}
}

// Run writes until ctx ends.
func (m *Mirror) Run(ctx context.Context) { Repeat(ctx, m.Env.Log, "write to the bucket", m.step) }

type mark struct {
	name        string
	size, stamp int64
	removed     bool
	failure     error
}

func (m *Mirror) step(ctx context.Context) (more bool, err error) {
	writing, cancel := context.WithTimeout(ctx, mirrorTimeout)
	defer cancel()
	holder := rand.Int64() | 1
	batch, err := m.hold(writing, holder)
	if err != nil || len(batch) == 0 {
		return false, err
	}
	var writers sync.WaitGroup
	room := semaphore.NewWeighted(mirrorBytes)
	for i := range batch {
		k := &batch[i]
		weight := min(max(k.size, mirrorBytes/mirrorWriters), mirrorBytes)
		if k.failure = room.Acquire(writing, weight); k.failure == nil {
			writers.Go(func() {
				defer room.Release(weight)
				k.removed, k.failure = m.write(writing, k.name)
			})
		}
	}
	writers.Wait()

	// This must commit even after a freeze has used up the step's time, since it is what undoes a late write.
	settling, stop := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer stop()
	err = wait.Until(settling, func() error {
		return m.Env.DB.Write(settling, func(q store.Querier) error { return m.settle(q, holder, batch) })
	}, func(error) {})
	for _, k := range batch {
		err = cmp.Or(err, k.failure)
	}
	return true, err
}

func (m *Mirror) hold(ctx context.Context, holder int64) (batch []mark, err error) {
	now := time.Now()
	if found, err := m.Env.DB.Read(ctx).Row(`SELECT 1 FROM marks WHERE mirror = $1 AND held_until <= $2 LIMIT 1`, m.Output, now.UnixMilli()).Scan(new(int)); !found {
		return nil, err
	}
	err = m.Env.DB.Write(ctx, func(q store.Querier) error {
		batch, err = store.All(q, func(k *mark) []any { return []any{&k.name, &k.size, &k.stamp} },
			`WITH batch AS (SELECT name FROM marks WHERE mirror = $1 AND held_until <= $2 ORDER BY failures, turn LIMIT $5`+skipLocked(m.Env.DB)+`)
			UPDATE marks SET holder = $3, held_until = $4 WHERE mirror = $1 AND name IN (SELECT name FROM batch) RETURNING name, size, stamp`,
			m.Output, now.UnixMilli(), holder, now.Add(mirrorHold).UnixMilli(), mirrorBatch)
		return err
	})
	slices.SortFunc(batch, func(a, b mark) int { return cmp.Compare(a.name, b.name) })
	return batch, err
}

func (m *Mirror) write(ctx context.Context, name string) (removed bool, err error) {
	files, err := m.Render(m.Env.DB.Read(ctx), name)
	for _, file := range files {
		if err == nil {
			removed, err = removed || file.Body == nil, Put(ctx, m.Bucket, file)
		}
	}
	return removed, err
}

func (m *Mirror) settle(q store.Querier, holder int64, batch []mark) error {
	for _, k := range batch {
		retry, failed := int64(0), 0
		if k.failure != nil {
			retry, failed = time.Now().Add(mirrorRetry).UnixMilli(), 1
		} else if err := m.Written(q, k.name, k.removed); err != nil {
			return err
		} else if cleared, err := q.Exec(`DELETE FROM marks WHERE mirror = $1 AND name = $2 AND holder = $3 AND stamp = $4`, m.Output, k.name, holder, k.stamp); err != nil {
			return err
		} else if cleared > 0 {
			continue
		}
		held, err := q.Exec(`UPDATE marks SET holder = 0, held_until = $4, failures = failures + $5 WHERE mirror = $1 AND name = $2 AND holder = $3`,
			m.Output, k.name, holder, retry, failed)
		if err == nil && held == 0 {
			// Another replica has taken over, and what this one sent may have landed on top of its work.
			err = m.Mark(q, k.name, 0, int(k.size))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
