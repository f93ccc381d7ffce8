package fronts

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/site"
)

var errOvertaken = errors.New("the config has been read by someone else meanwhile")

// readConfig brings the fronts table up to date with the config file, and queues the fronts whose part has changed.
// A file that is gone or cannot be parsed changes nothing but the problem that the status route reports.
func (o *Output) readConfig(ctx context.Context) error {
	err := errOvertaken
	for errors.Is(err, errOvertaken) {
		err = o.tryReadConfig(ctx)
	}
	return err
}

func (o *Output) tryReadConfig(ctx context.Context) error {
	state, err := readConfigState(o.db.Read(ctx))
	if err != nil {
		return err
	}
	file, err := o.read(ctx, configKey)
	if err != nil || file.body == nil && state.generation == 0 {
		return err
	}
	digest := int64(model.DigestOf(file.body))
	var rows map[string]frontRow
	if file.body == nil {
		state.problem = "the file is gone"
	} else if digest != state.digest {
		state.problem = ""
		rows, err = frontRows(file.body)
	}
	if err != nil {
		state.problem = err.Error()
		o.env.Log.WithError(err).Warn("The fronts' config cannot be read, so the last good one stays")
	}
	state.digest = digest
	return o.db.Write(ctx, func(tx sqldb.Querier) error {
		// An unchanged file takes a generation too: it may have changed and changed back around another replica's reading.
		first, err := advanceConfigState(tx, state)
		if !first {
			return cmp.Or(err, errOvertaken)
		} else if rows == nil {
			return nil
		}
		return o.saveFronts(tx, rows)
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
	rows := map[string]frontRow{}
	size := 0
	for path, d := range definitions {
		encoded, err := json.Marshal(d, json.Deterministic(true), lenient)
		if err != nil {
			return nil, err
		}
		size += len(encoded)
		if size > maxDefinitionBytes {
			return nil, fmt.Errorf("/fronts: with their collections' config, they come to more than %d bytes", maxDefinitionBytes)
		}
		rows[path] = frontRow{path, cmp.Or(d.Front.WebTitle, d.Front.Title, path), string(encoded), d.Front.IsHidden, int64(model.DigestOf(encoded))}
	}
	return rows, nil
}

func (o *Output) saveFronts(tx sqldb.Querier, rows map[string]frontRow) error {
	stored, err := listFronts(tx)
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
		if err := deleteFront(tx, old.path); err != nil {
			return err
		}
		current, stays := rows[old.path]
		unlisted = unlisted || !stays || current.hidden
		changed = append(changed, target{old.path, live}, target{old.path, draft})
	}
	for _, r := range rows {
		if err := insertFront(tx, r); err != nil {
			return err
		}
		changed = append(changed, target{r.path, live}, target{r.path, draft})
	}
	if err := queue.AddIn(tx, pressingsOf(queue.Normal, changed...)...); err != nil || changed == nil {
		return err
	}
	return o.frame.Purge(tx, o.env.CDN, site.FrontsURL, unlisted) // It may be the list of fronts.
}
