package recipes

import (
	"context"
	"slices"
	"time"

	"post-publication-combiner/internal/web"
	"post-publication-combiner/store"
)

const renderTimeout = 20 * time.Second

// rendered is an edition of the index. It is the same on every replica, byte for byte.
type rendered struct {
	edition int64
	web.Resource
}

// renderer keeps the current edition in memory.
type renderer struct {
	db *store.DB
	// turn guards the rest.
	turn    chan struct{}
	latest  *rendered
	checked time.Time
}

// current is never older than the database was when it was called, so no replica gives a false 304 or lists
// content that has gone. One query answers for all the callers that were waiting when it began.
func (r *renderer) current(ctx context.Context) (*rendered, error) {
	asked := time.Now()
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if r.checked.After(asked) {
		return r.latest, nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renderTimeout)
	defer cancel()
	began, q := time.Now(), r.db.Read(ctx)
	var edition, modified int64
	if _, err := q.Row(`SELECT edition, modified FROM recipe_index`).Scan(&edition, &modified); err != nil {
		return nil, err
	}
	if r.latest == nil || r.latest.edition != edition || r.latest.Modified.UnixMilli() != modified {
		latest, err := render(q)
		if err != nil {
			return nil, err
		}
		r.latest = latest
	}
	r.checked = began
	return r.latest, nil
}

// render reads in one statement, so that the entries are those of the edition.
func render(q store.Querier) (*rendered, error) {
	var edition, modified int64
	var entries []byte
	_, err := q.Row(`SELECT edition, modified, (SELECT string_agg(entry, ',' ORDER BY uid) FROM recipe_entries) FROM recipe_index`).Scan(&edition, &modified, &entries)
	if err != nil {
		return nil, err
	}
	at := time.UnixMilli(modified).UTC()
	body := slices.Concat([]byte(`{"schemaVersion":1,"recipes":[`), entries, []byte(at.Format(`],"lastUpdated":"2006-01-02T15:04:05.000Z"}`)))
	return &rendered{edition, web.Resource{ContentType: "application/json", CacheControl: indexCaching, Modified: at, Body: body}.Prepared()}, nil
}
