package output

import (
	"context"
	"sync/atomic"

	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/singleflight"

	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/sqldb"
)

// entryBytes is about how much memory an entry takes beside its key and value.
const entryBytes = 1 << 10

// Answers is the memory that all of a replica's Caches share.
type Answers = otter.Cache[answerKey, cached]

type answerKey struct {
	// owner identifies the Cache that the entry belongs to.
	owner *singleflight.Group
	key   string
}

type cached struct {
	// value has the type of its Cache's values.
	value      any
	size       int
	generation uint64
}

// NewAnswers returns an empty Answers of the size that the memory budget allows.
func NewAnswers() *Answers {
	weigh := func(key answerKey, entry cached) uint32 { return uint32(entryBytes + len(key.key) + entry.size) }
	return otter.Must(&otter.Options[answerKey, cached]{MaximumWeight: budget.CacheBytes, Weigher: weigh})
}

// Cache keeps what routes make from the database, and is never stale: it gives a value again only while nothing has
// been committed since, by any replica. Requests share the query that tells: see sqldb.DB.Generation.
type Cache[V any] struct {
	db      *sqldb.DB
	entries *Answers
	sizeOf  func(V) int
	loads   singleflight.Group
	// seen is the database's generation as the latest request found it.
	seen atomic.Uint64
}

// NewCache returns an empty cache. sizeOf gives a value's size in bytes.
func NewCache[V any](env *Env, sizeOf func(V) int) *Cache[V] {
	return &Cache[V]{db: env.DB, entries: env.Answers, sizeOf: sizeOf}
}

// Get returns a key's value. Where the database may have changed since the value was made, Get calls load, for one caller of the key
// at a time. load is given the earlier value, or the zero value, and may return it if it is still right. Errors are not kept.
func (c *Cache[V]) Get(ctx context.Context, key string, load func(ctx context.Context, earlier V) (V, error)) (value V, err error) {
	wanted, err := c.db.Generation(ctx)
	if err != nil {
		return value, err
	}
	entry, _ := c.entries.GetIfPresent(answerKey{&c.loads, key})
	for entry.generation < wanted {
		c.seen.Store(wanted)
		loaded, err, _ := c.loads.Do(key, func() (any, error) { return c.refresh(ctx, key, max(wanted, c.seen.Load()), load) })
		if err != nil {
			return value, err
		}
		if ctx.Err() != nil {
			return value, ctx.Err()
		}
		entry = loaded.(cached)
	}
	return entry.value.(V), nil
}

// refresh loads a key's value and keeps it. It returns the zero entry where its caller has gone, so that a waiting caller loads
// instead.
func (c *Cache[V]) refresh(ctx context.Context, key string, generation uint64, load func(context.Context, V) (V, error)) (cached, error) {
	earlier, _ := c.entries.GetIfPresent(answerKey{&c.loads, key})
	if earlier.generation >= generation {
		return earlier, nil
	}
	earlierValue, _ := earlier.value.(V)
	value, err := load(ctx, earlierValue)
	if ctx.Err() != nil {
		return cached{}, nil
	}
	if err != nil {
		return cached{}, err
	}
	entry := cached{value, c.sizeOf(value), generation}
	c.entries.Set(answerKey{&c.loads, key}, entry)
	return entry, nil
}
