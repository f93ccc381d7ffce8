package output

import (
	"context"
	"sync/atomic"

	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/singleflight"

	"post-publication-combiner/internal/sqldb"
)

// entryBytes is about what an entry costs beside its key and value.
const entryBytes = 1 << 10

// Cache keeps what routes make from the database, and is never stale: it gives a value again only while nothing has
// been committed since, by any replica. Requests share the query that tells: see sqldb.DB.Generation.
type Cache[V any] struct {
	db      *sqldb.DB
	entries *otter.Cache[string, cached[V]]
	loads   singleflight.Group
	// seen is a generation that a request has lately been given.
	seen atomic.Uint64
}

type cached[V any] struct {
	value      V
	generation uint64
}

// NewCache holds values of so many bytes in all.
func NewCache[V any](db *sqldb.DB, bytes uint64, sizeOf func(V) int) *Cache[V] {
	weigh := func(key string, entry cached[V]) uint32 { return uint32(entryBytes + len(key) + sizeOf(entry.value)) }
	return &Cache[V]{db: db, entries: otter.Must(&otter.Options[string, cached[V]]{MaximumWeight: bytes, Weigher: weigh})}
}

// Get calls load where something may have changed, for one caller of a key at a time. load is given the earlier
// value, or the zero one, and can return that once it has checked it. Errors are not kept.
func (c *Cache[V]) Get(ctx context.Context, key string, load func(ctx context.Context, earlier V) (V, error)) (value V, err error) {
	wanted, err := c.db.Generation(ctx)
	if err != nil {
		return value, err
	}
	entry, _ := c.entries.GetIfPresent(key)
	for entry.generation < wanted {
		c.seen.Store(wanted)
		loaded, err, _ := c.loads.Do(key, func() (any, error) { return c.refresh(ctx, key, max(wanted, c.seen.Load()), load) })
		if err != nil {
			return value, err
		}
		if ctx.Err() != nil {
			return value, ctx.Err()
		}
		entry = loaded.(cached[V])
	}
	return entry.value, nil
}

// refresh gives the zero entry where its caller has left, so that one of those who wait for it loads instead.
func (c *Cache[V]) refresh(ctx context.Context, key string, generation uint64, load func(context.Context, V) (V, error)) (cached[V], error) {
	earlier, _ := c.entries.GetIfPresent(key)
	if earlier.generation >= generation {
		return earlier, nil
	}
	value, err := load(ctx, earlier.value)
	if ctx.Err() != nil {
		return cached[V]{}, nil
	}
	entry := cached[V]{value, generation}
	if err == nil {
		c.entries.Set(key, entry)
	}
	return entry, err
}
