package recipes

import (
	"context"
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

// renderer keeps the current edition in memory.
type renderer struct {
	db *sqldb.DB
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
		size := 0
		if r.latest != nil {
			size = len(r.latest.Body) + len(r.latest.Body)/16
		}
		latest, err := render(q, size)
		if err != nil {
			return nil, err
		}
		r.latest = latest
	}
	r.checked = began
	return r.latest, nil
}

// render reads in one statement, so that the entries are those of the edition. size is a guess at the body's.
func render(q sqldb.Querier, size int) (*rendered, error) {
	var edition, modified int64
	entries := entryList{body: append(make([]byte, 0, size), `{"schemaVersion":1,"recipes":[`...)}
	columns := []any{&edition, &modified, &entries}
	_, err := sqldb.All(q, func(*struct{}) []any { return columns },
		`SELECT edition, modified, entry FROM recipe_index LEFT JOIN recipe_entries ON TRUE WHERE id = 1 ORDER BY uid`)
	if err != nil {
		return nil, err
	}
	at := time.UnixMilli(modified).UTC()
	body := at.AppendFormat(entries.body, `],"lastUpdated":"2006-01-02T15:04:05.000Z"}`)
	return &rendered{edition, web.Resource{ContentType: "application/json", CacheControl: indexCaching, Modified: at, Body: body}.Prepared()}, nil
}

// entryList takes each row straight into the body, so that neither the database nor the driver holds a second copy.
type entryList struct {
	body      []byte
	separator string
}

func (l *entryList) Scan(value any) error {
	if entry, ok := value.(string); ok { // An empty index has one row, with NULL.
		l.body, l.separator = append(append(l.body, l.separator...), entry...), ","
	}
	return nil
}
