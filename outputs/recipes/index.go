package recipes

import (
	"context"
	"database/sql"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"post-publication-combiner/internal/sqldb"
)

const renderTimeout = 20 * time.Second

// rendered is an edition of the index in each of its views. It is the same on every replica, byte for byte.
type rendered struct {
	edition  int64
	modified time.Time
	// partial is set where version 2 of some recipe is not known yet, as in the first moments after an upgrade.
	partial bool
	plain   [len(views)]*indexWriter
	users   atomic.Int32

	compressing sync.Mutex
	compressed  [len(views)]*spool
}

// release ends one use of the edition. The last release closes its files.
func (r *rendered) release() {
	if r == nil || r.users.Add(-1) > 0 {
		return
	}
	for i, file := range r.plain {
		if file != nil {
			file.close()
		}
		r.compressed[i].close()
	}
}

// gzipped compresses a view when it is first asked for.
func (r *rendered) gzipped(view int) (_ io.ReadSeeker, err error) {
	r.compressing.Lock()
	defer r.compressing.Unlock()
	if r.compressed[view] == nil {
		r.compressed[view], err = r.plain[view].gzipped()
	}
	if err != nil {
		return nil, err
	}
	return r.compressed[view].reader(), nil
}

// indexCache keeps the current edition ready.
type indexCache struct {
	db *sqldb.DB
	// entries is the number of entries in the last edition.
	entries atomic.Int64

	mu      sync.Mutex
	latest  *rendered
	checked time.Time
}

// current returns the current edition, which the caller must release. The edition is never older than the database was at the call, so no
// replica gives a false 304 or lists content that has gone. One query serves all the callers that were waiting when it began.
func (c *indexCache) current(ctx context.Context) (*rendered, error) {
	asked := time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if !c.checked.After(asked) || c.latest == nil {
		ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), asked.Add(renderTimeout))
		defer cancel()
		if err := c.refresh(ctx); err != nil {
			return nil, err
		}
	}
	c.latest.users.Add(1)
	return c.latest, nil
}

func (c *indexCache) refresh(ctx context.Context) error {
	began := time.Now()
	state, err := readState(c.db.Read(ctx))
	if err != nil {
		return err
	}
	if c.latest == nil || c.latest.edition != state.edition || !c.latest.modified.Equal(state.modified) {
		next := new(rendered)
		next.users.Store(1)
		if err := next.render(c.db.Read(ctx)); err != nil {
			next.release()
			return err
		}
		c.latest.release()
		c.latest = next
		c.entries.Store(int64(next.plain[0].entries))
	}
	c.checked = began
	return nil
}

func (c *indexCache) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.latest.release()
	c.latest = nil
}

func (r *rendered) render(q sqldb.Querier) (err error) {
	for i := range views {
		r.plain[i], err = newIndexWriter()
		if err != nil {
			return err
		}
	}
	var line []byte
	r.edition, r.modified, err = readEdition(q, func(entry []byte, v2 sql.Null[string]) {
		r.partial = r.partial || !v2.Valid
		for i, v := range views {
			if v.lists(entry) && (v2.Valid || v.version != 2) {
				line = appendEntry(line[:0], entry, v2.V, v.version)
				r.plain[i].add(line)
			}
		}
	})
	if err != nil {
		return err
	}
	for i := range views {
		if err := r.plain[i].end(r.modified); err != nil {
			return err
		}
	}
	return nil
}
