package recipes

import (
	"context"
	"sync"
	"time"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/web"
)

const renderTimeout = 20 * time.Second

// rendered is an edition of the index. It is the same on every replica, byte for byte.
type rendered struct {
	edition int64
	web.Resource
}

// indexCache keeps the current edition in memory.
type indexCache struct {
	db *sqldb.DB

	mu      sync.Mutex
	latest  rendered
	checked time.Time
}

// current is never older than the database was when it was called, so no replica gives a false 304 or lists
// content that has gone. One query answers for all the callers that were waiting when it began.
func (c *indexCache) current(ctx context.Context) (rendered, error) {
	asked := time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.checked.After(asked) || ctx.Err() != nil {
		return c.latest, ctx.Err()
	}
	ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), asked.Add(renderTimeout))
	defer cancel()
	began := time.Now()
	state, err := readState(c.db.Read(ctx))
	if err == nil && (c.latest.edition != state.edition || !c.latest.Modified.Equal(state.modified)) {
		err = c.render(ctx)
	}
	if err == nil {
		c.checked = began
	}
	return c.latest, err
}

func (c *indexCache) render(ctx context.Context) error {
	likelySize := len(c.latest.Body) * 17 / 16
	entries := entryList{body: append(make([]byte, 0, likelySize), `{"schemaVersion":1,"recipes":[`...)}
	state, err := readEdition(c.db.Read(ctx), &entries)
	if err != nil {
		return err
	}
	body := state.modified.AppendFormat(entries.body, `],"lastUpdated":"2006-01-02T15:04:05.000Z"}`)
	c.latest = rendered{state.edition, web.Resource{ContentType: "application/json", CacheControl: indexCaching, Modified: state.modified, Body: body}.Prepared()}
	return nil
}

// entryList takes each row straight into the body, so that neither the database nor the driver holds a second copy.
type entryList struct {
	body      []byte
	separator string
}

func (l *entryList) Scan(value any) error {
	if entry, ok := value.(string); ok { // An empty index has one row, with NULL.
		l.body = append(append(l.body, l.separator...), entry...)
		l.separator = ","
	}
	return nil
}
