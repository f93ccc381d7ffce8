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

// tryReadConfig is one try of readConfig. It returns errOvertaken if another reading of the config has been stored since this try began.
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
	var relisted []int64
	err = o.db.Write(ctx, func(tx sqldb.Querier) error {
		// An unchanged file takes a generation too: it may have changed and changed back around another replica's reading.
		first, err := advanceConfigState(tx, state)
		if !first {
			return cmp.Or(err, errOvertaken)
		} else if rows == nil {
			return nil
		}
		relisted, err = o.saveFronts(tx, rows)
		return err
	})
	if err != nil || relisted == nil {
		return err
	}
	return o.pressWatchers(ctx, append(relisted, watchEveryFront)...)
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
		title := text(unformatted(d.Front.WebTitle), unformatted(d.Front.Title), path)
		rows[path] = frontRow{path, title, string(encoded), d.Front.IsHidden, int64(model.DigestOf(encoded))}
	}
	return rows, nil
}

// saveFronts stores the config's fronts, and queues the fronts that have changed. It returns the watches of the fronts that have come,
// gone, or changed their title or visibility.
func (o *Output) saveFronts(tx sqldb.Querier, rows map[string]frontRow) (relisted []int64, err error) {
	stored, err := listFronts(tx)
	if err != nil {
		return nil, err
	}
	var changed []target
	before := make(map[string]frontRow, len(stored))
	unlisted, mirror := false, site.MirrorOf(o.env)
	for _, old := range stored {
		before[old.path] = old
		current, stays := rows[old.path]
		if current.digest == old.digest {
			continue
		}
		if err := deleteFront(tx, old.path); err != nil {
			return nil, err
		}
		unlisted = unlisted || !stays || current.hidden
		if !stays {
			changed = append(changed, target{old.path, live}, target{old.path, draft})
			relisted = append(relisted, watchFront(old.path))
		}
	}
	for path, r := range rows {
		old := before[path]
		if old.digest == r.digest {
			continue
		}
		if err := insertFront(tx, r); err != nil {
			return nil, err
		}
		changed = append(changed, target{path, live}, target{path, draft})
		if old.title != r.title || old.hidden != r.hidden {
			relisted = append(relisted, watchFront(path))
			mirror.MarkFront(tx, path, r.hidden && old.path != "")
		}
	}
	if changed == nil {
		return nil, nil
	}
	o.mark(tx, queue.Normal, changed...)
	o.frame.Purge(tx, o.env.CDN, site.FrontsURL, unlisted) // It may be the list of fronts.
	mirror.MarkSections(tx, unlisted)
	return relisted, nil
}
