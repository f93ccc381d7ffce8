package recipes

import (
	"context"

	"post-publication-combiner/internal/sqldb"
)

// This file is for release 8666825, which makes editions without marking them. It can go once no such replica or database is left.

// markUnmarkedEdition marks the current edition, where the bucket lacks it and no edition is marked.
func (f *Feed) markUnmarkedEdition(ctx context.Context) (more bool, err error) {
	state, err := readState(f.env.DB.Read(ctx))
	if err != nil || state.bucketHas(state.edition) {
		return false, err
	}
	marked, err := f.env.Queue.Any(ctx, indexKind)
	if err != nil || marked {
		return false, err
	}
	return false, f.env.DB.Write(ctx, func(tx sqldb.Querier) error {
		f.markEdition(tx, state.edition)
		return nil
	})
}
