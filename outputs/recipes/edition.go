package recipes

import (
	"context"
	"slices"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/wait"
)

// changeKind is a recipe whose entry may have to change. The key is its UID, or everyRecipe. A removal's is urgent.
const changeKind queue.Kind = "recipe"

const (
	everyRecipe = ""
	changeBatch = 1000
	// editionGap is the precision of Last-Modified: editions that are closer could not be told apart.
	editionGap = time.Second
	// Each edition is written whole, which takes about a second of CPU for 500,000 entries. So the editions of a very large index are
	// spaced out by gapPerEntry, and by bulkGapPerEntry while more than bulkChanges wait, as in a reindex.
	gapPerEntry, bulkGapPerEntry = editionGap / 300_000, editionGap / 50_000
	bulkChanges                  = 100
)

// queueChange queues a recipe for the next edition. The job merges with no other, so that articles which share a
// recipe do not wait for each other.
func queueChange(tx sqldb.Querier, uid string, priority queue.Priority) {
	tx.Defer(queue.Add(queue.Job{Kind: changeKind, Key: uid, Priority: priority, Distinct: true})...)
}

// updateIndex makes the next edition, if anything has changed.
func (f *Feed) updateIndex(ctx context.Context) (more bool, err error) {
	state, err := readState(f.env.DB.Read(ctx))
	if err != nil {
		return false, err
	}
	changed, err := f.hasChanges(ctx)
	if !changed && state.edition > 0 {
		return false, err
	}
	if state.edition == 0 { // An app drops every recipe that its index lacks.
		if filled, err := f.env.Filled(ctx, name); !filled {
			return false, err
		}
	}
	if err := f.awaitGap(ctx, state.modified); err != nil {
		return false, err
	}
	// An edition from a restored database would take the apps back, and might repeat the Last-Modified of the edition before the restore.
	if catchingUp, err := f.env.Store.IsCatchingUp(ctx); catchingUp || err != nil {
		return false, err
	}
	state.modified = time.UnixMilli(max(time.Now().UnixMilli(), state.modified.Add(editionGap).UnixMilli()))
	return false, f.env.DB.WriteMany(ctx, func(tx sqldb.Querier) error {
		locked, err := lockEdition(tx, state.edition)
		if !locked {
			return err // Another replica has made it.
		}
		return f.makeEdition(tx, state)
	})
}

func (f *Feed) hasChanges(ctx context.Context) (bool, error) {
	changed, err := f.env.Queue.Any(ctx, changeKind)
	if changed || err != nil {
		return changed, err
	}
	return f.env.Queue.Any(ctx, contributorKind)
}

// awaitGap waits for as long after the last edition as the size of the index and the number of changes call for.
func (f *Feed) awaitGap(ctx context.Context, last time.Time) error {
	entries := time.Duration(f.index.entries.Load())
	if err := f.awaitTurn(ctx, last, max(editionGap, entries*gapPerEntry)); err != nil || entries*bulkGapPerEntry <= editionGap {
		return err
	}
	waiting, err := f.env.Queue.Total(ctx, changeKind)
	if err != nil || waiting.Count <= bulkChanges {
		return err
	}
	return f.awaitTurn(ctx, last, entries*bulkGapPerEntry)
}

// awaitTurn waits until a gap has passed since the last edition. A removal cuts the wait short, and its edition is then dated up to a
// second ahead. A clock that is behind the last edition's time costs one gap, and no more.
func (f *Feed) awaitTurn(ctx context.Context, last time.Time, gap time.Duration) error {
	start, ahead := time.Now(), time.Until(last)
	for {
		pause := min(ahead, 0) + gap
		urgent, err := f.env.Queue.AnyUrgent(ctx, changeKind)
		if urgent {
			pause = min(ahead, editionGap)
		}
		left := pause - time.Since(start)
		if left <= 0 || err != nil {
			return err
		}
		wait.Sleep(ctx, min(left, queue.Poll))
	}
}

// entryChanges is what an edition does to the entries. removed has recipeUIDs.
type entryChanges struct {
	written []writtenEntry
	removed []string
}

// writtenEntry is an entry that is new, or that differs.
type writtenEntry struct {
	uid                              string
	added, wasSponsored, isSponsored bool
}

// moves lists the recipes that enter some view of the index, and the recipes that leave one. A sponsor keeps a recipe out of the v1 index.
func (c entryChanges) moves() (entering, leaving []string) {
	leaving = slices.Clone(c.removed)
	for _, entry := range c.written {
		switch {
		case entry.added || entry.wasSponsored && !entry.isSponsored:
			entering = append(entering, entry.uid)
		case entry.isSponsored && !entry.wasSponsored:
			leaving = append(leaving, entry.uid)
		}
	}
	return entering, leaving
}

// makeEdition applies the queued changes. It makes a new edition only if an entry differs.
func (f *Feed) makeEdition(tx sqldb.Querier, state indexState) error {
	changes, err := f.takeChanges(tx, state.edition+1)
	if err != nil {
		return err
	}
	differs := state.edition == 0 || len(changes.written)+len(changes.removed) > 0
	if differs {
		state.edition++
	}
	if _, err := unlistContent(tx, state.edition, dropped); err != nil {
		return err
	}
	withdrawals, err := unlistContent(tx, state.edition, withdrawn)
	if err != nil {
		return err
	}
	priority := queue.Normal
	if withdrawals > 0 {
		priority = queue.Urgent
	}
	if err := f.updateContributors(tx, priority); err != nil || !differs {
		return err
	}
	if err := f.updateCurations(tx, changes, state.edition, priority); err != nil {
		return err
	}
	if len(changes.removed) > 0 || withdrawals > 0 {
		state.removal = state.edition
	}
	f.markEdition(tx, state.edition)
	return saveEdition(tx, state)
}

func (f *Feed) takeChanges(tx sqldb.Querier, edition int64) (changes entryChanges, err error) {
	for {
		uids, err := f.env.Queue.Take(tx, changeKind, changeBatch)
		if err == nil {
			err = updateEntries(f.env.DB, tx, uids, edition, &changes)
		}
		if err != nil || len(uids) < changeBatch {
			return changes, err
		}
	}
}

// updateCurations takes a recipe out of the bucket's curations at once, but puts a recipe in only once the bucket's index has it.
func (f *Feed) updateCurations(tx sqldb.Querier, changes entryChanges, edition int64, priority queue.Priority) error {
	entering, leaving := changes.moves()
	for uids := range slices.Chunk(entering, changeBatch) {
		if err := awaitEdition(f.env.DB, tx, uids, edition); err != nil {
			return err
		}
	}
	for uids := range slices.Chunk(leaving, changeBatch) {
		ids, err := curationsNaming(f.env.DB, tx, uids)
		if err != nil {
			return err
		}
		f.markCurations(tx, priority, ids...)
	}
	return nil
}
