package fronts

import (
	"context"
	"slices"
	"strings"
	"time"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/outputs/search"
)

// walkOf returns the walk that presses a stage's fronts again after a restore, which leaves the old pressed files or none.
func (o *Output) walkOf(s stage) *bucket.Walk {
	step := func(ctx context.Context, _ string) (string, error) { return "", o.markEveryFront(ctx, s) }
	return &bucket.Walk{Step: step, CaughtUp: o.caughtUp}
}

// caughtUp reports whether the index has caught up. It also rereads the config, whose file has not gone back in time and
// may have hidden a front since.
func (o *Output) caughtUp(ctx context.Context, since time.Time) (bool, error) {
	if indexed, err := o.env.CaughtUp(ctx, search.Name, since); !indexed {
		return false, err
	}
	err := o.readConfig(ctx)
	return err == nil, err
}

// markEveryFront marks the config's fronts, and the fronts that have only a pressed file, which their pressing then removes.
func (o *Output) markEveryFront(ctx context.Context, s stage) error {
	fronts, err := listFronts(o.db.Read(ctx))
	if err != nil {
		return err
	}
	var paths []string
	for _, front := range fronts {
		paths = append(paths, front.path)
	}
	config, err := readConfigState(o.db.Read(ctx))
	if err != nil {
		return err
	}
	if isConfigInUse := config.generation > 0 && config.problem == ""; isConfigInUse {
		pressed, err := o.pressedPaths(ctx, s)
		if err != nil {
			return err
		}
		paths = append(paths, pressed...)
	}
	slices.Sort(paths)
	return o.files[s].MarkAll(ctx, slices.Compact(paths)...)
}

// isPressedFile keeps a backup's pressed files out of the bucket, since they may show what has been removed since.
func isPressedFile(_ sqldb.Querier, key string) (bool, error) {
	return strings.HasPrefix(key, pressedFolder), nil
}
