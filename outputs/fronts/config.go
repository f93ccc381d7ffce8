package fronts

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/site"
)

var errOvertaken = errors.New("the config has been read by someone else meanwhile")

// readConfig brings the fronts table up to date with the config file, and queues the fronts whose part has changed.
// A file that is gone or cannot be parsed changes nothing but the problem that the status route reports.
func (o *Output) readConfig(ctx context.Context) error {
	for {
		if err := o.tryReadConfig(ctx); !errors.Is(err, errOvertaken) {
			return err
		}
	}
}

func (o *Output) tryReadConfig(ctx context.Context) error {
	var generation, known int64
	if _, err := o.db.Read(ctx).Row(`SELECT generation, digest FROM front_config`).Scan(&generation, &known); err != nil {
		return err
	}
	file, err := o.read(ctx, configKey)
	if err != nil || file.body == nil && generation == 0 {
		return err
	}
	digest, problem := int64(model.DigestOf(file.body)), ""
	var rows map[string]frontRow
	if file.body == nil {
		problem = "the file is gone"
	} else if digest != known {
		if rows, err = frontRows(file.body); err != nil {
			problem = err.Error()
			o.env.Log.WithError(err).Warn("The fronts' config cannot be read, so the last good one stays")
		}
	}
	return o.db.Write(ctx, func(q sqldb.Querier) error {
		// An unchanged file takes a generation too: it may have changed and changed back around another replica's reading.
		first, err := q.Exec(`UPDATE front_config SET generation = $1 + 1, digest = $2, problem = CASE digest WHEN $2 THEN problem ELSE $3 END
			WHERE generation = $1`, generation, digest, problem)
		switch {
		case err != nil:
			return err
		case first == 0:
			return errOvertaken
		case rows == nil:
			return nil
		}
		return o.saveFronts(q, rows)
	})
}

type frontRow struct {
	path, title, definition string
	hidden                  bool
	digest                  int64
}

// maxDefinitionBytes bounds a config in which many fronts share very large collections.
const maxDefinitionBytes = 2 * maxFileBytes

func frontRows(config []byte) (map[string]frontRow, error) {
	definitions, err := parseConfig(config)
	if err != nil {
		return nil, err
	}
	rows, size := make(map[string]frontRow, len(definitions)), 0
	for path, d := range definitions {
		encoded, err := json.Marshal(d, json.Deterministic(true), lenient)
		if err != nil {
			return nil, err
		}
		if size += len(encoded); size > maxDefinitionBytes {
			return nil, fmt.Errorf("/fronts: with their collections' config, they come to more than %d bytes", maxDefinitionBytes)
		}
		rows[path] = frontRow{path, cmp.Or(d.Front.WebTitle, d.Front.Title, path), string(encoded), d.Front.IsHidden, int64(model.DigestOf(encoded))}
	}
	return rows, nil
}

func (o *Output) saveFronts(q sqldb.Querier, rows map[string]frontRow) error {
	stored, err := sqldb.All(q, func(r *frontRow) []any { return []any{&r.path, &r.digest} }, `SELECT path, digest FROM fronts`)
	if err != nil {
		return err
	}
	var changed []target
	unlisted := false
	for _, old := range stored {
		if rows[old.path].digest == old.digest {
			delete(rows, old.path)
			continue
		}
		if _, err := q.Exec(`DELETE FROM fronts WHERE path = $1`, old.path); err != nil {
			return err
		}
		current, stays := rows[old.path]
		unlisted = unlisted || !stays || current.hidden
		changed = append(changed, target{old.path, live}, target{old.path, draft})
	}
	for _, r := range rows {
		if _, err := q.Exec(`INSERT INTO fronts (path, title, hidden, digest, definition) VALUES ($1, $2, $3, $4, $5)`, r.path, r.title, r.hidden, r.digest, r.definition); err != nil {
			return err
		}
		changed = append(changed, target{r.path, live}, target{r.path, draft})
	}
	if err := touch(q, changed); err != nil || changed == nil {
		return err
	}
	return o.env.CDN.Purge(q, site.HomeURL, unlisted) // It may be the list of fronts.
}

// definition is nil for a front that has been removed.
func (o *Output) definition(ctx context.Context, path string) (d *definition, err error) {
	var encoded string
	found, err := o.db.Read(ctx).Row(`SELECT definition FROM fronts WHERE path = $1`, path).Scan(&encoded)
	if found && err == nil {
		err = json.Unmarshal([]byte(encoded), &d)
	}
	return d, err
}
