package recipes

import (
	"context"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/wait"
)

// changeKind is a recipe whose entry may have to change. The key is its UID, or everyRecipe.
const changeKind queue.Kind = "recipe"

const (
	everyRecipe = ""
	changeBatch = 5000
	// editionGap is the precision of Last-Modified: editions that are closer could not be told apart.
	editionGap = time.Second
)

// queueChange merges with no other job, so that articles which share a recipe do not wait for each other.
func queueChange(tx sqldb.Querier, uid string) error {
	return queue.AddIn(tx, queue.Job{Kind: changeKind, Key: uid, Distinct: true})
}

// updateIndex makes the next edition, if recipes have changed, no sooner than editionGap after the last.
func (f *Feed) updateIndex(ctx context.Context) (more bool, err error) {
	state, err := readState(f.env.DB.Read(ctx))
	if err != nil {
		return false, err
	}
	changed, err := f.env.Queue.Any(ctx, changeKind)
	if !changed && state.edition > 0 {
		return false, err
	}
	// A clock that is behind the last edition's costs a second's wait, and no more.
	earliest := state.modified.Add(editionGap)
	wait.Sleep(ctx, min(time.Until(earliest), editionGap))
	state.modified = time.UnixMilli(max(time.Now().UnixMilli(), earliest.UnixMilli()))
	return false, f.env.DB.Write(ctx, func(tx sqldb.Querier) error {
		locked, err := lockEdition(tx, state.edition)
		if !locked {
			return err // Another replica has made it.
		}
		return f.makeEdition(tx, state)
	})
}

// makeEdition leaves the edition as it is where no entry differs.
func (f *Feed) makeEdition(tx sqldb.Querier, state indexState) error {
	differs := state.edition == 0
	removes := false
	for more := true; more; {
		uids, err := f.env.Queue.Take(tx, changeKind, changeBatch)
		if err != nil {
			return err
		}
		removed, changed, err := updateEntries(f.env.DB, tx, uids)
		if err != nil {
			return err
		}
		differs = differs || removed+changed > 0
		removes = removes || removed > 0
		more = len(uids) == changeBatch
	}
	if differs {
		state.edition++
	}
	if _, err := unlistContent(tx, state.edition, dropped); err != nil {
		return err
	}
	withdrawals, err := unlistContent(tx, state.edition, withdrawn)
	if err != nil || !differs {
		return err
	}
	if removes || withdrawals > 0 {
		state.removal = state.edition
	}
	return saveEdition(tx, state)
}
