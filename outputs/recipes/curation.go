package recipes

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/web"
)

// turnoverKind is due when a curation's day begins. The key is that curation's file.
const turnoverKind queue.Kind = "recipe-turnover"

// turnoverMargin is how far behind another replica's clock may be when that replica renders today's file.
const turnoverMargin = time.Minute

// curationID names a curation. front is <region>/<variant>, and day is a date, or "" for the current curation.
type curationID struct{ front, day string }

// curationFile is one of the two files of a curation.
type curationFile string

const (
	wholeCuration curationFile = "curation.json"
	// v1Curation names only the recipes of the v1 index, which have no sponsor.
	v1Curation curationFile = "curation.v1.json"
)

var curationFiles = []curationFile{wholeCuration, v1Curation}

func (id curationID) keyOf(file curationFile) string {
	return path.Join("recipes", id.front, id.day, string(file))
}

// key stands for both files in the queue.
func (id curationID) key() string { return id.keyOf(wholeCuration) }

func curationAt(key string) curationID {
	parts := strings.Split(path.Dir(key), "/")
	return curationID{path.Join(parts[1:3]...), path.Join(parts[3:]...)}
}

// anyEdition takes every recipe that the index lists now.
const anyEdition = math.MaxInt64

// renderCuration returns a curation's file, with only the recipes that the index has listed since an edition or earlier. It returns
// nil if there is no such curation.
func (f *Feed) renderCuration(q sqldb.Querier, id curationID, file curationFile, edition int64) ([]byte, error) {
	today := f.now().UTC().Format(time.DateOnly)
	day, stored, err := latestCuration(q, id.front, id.day, cmp.Or(id.day, today))
	if stored == nil {
		return nil, err
	}
	uids, err := listedPicks(q, curationID{id.front, day}, file, edition)
	listed := make(map[string]bool, len(uids))
	for _, uid := range uids {
		listed[uid] = true
	}
	return stored.only(listed), err
}

// markCurations asks for the files of some curations to be written, and the files of their fronts' current curations.
func (f *Feed) markCurations(tx sqldb.Querier, priority queue.Priority, ids ...curationID) {
	for _, key := range keysOf(ids) {
		f.lists.Mark(tx, key, priority, 0)
	}
}

// keysOf lists the keys of some curations, and of their fronts' current curations.
func keysOf(ids []curationID) (keys []string) {
	for _, id := range ids {
		keys = append(keys, id.key(), curationID{front: id.front}.key())
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

var errCurationChanged = web.Errorf(http.StatusPreconditionFailed,
	"the curation has changed since it was read; get it again, and repeat the edit")

// saveCuration stores a curation, or deletes it if body is nil. It locks the index's state, and so waits for an edition that is being made,
// which could not see the curation's picks. The same lock keeps other edits out while the request's If-Match is tested.
func (f *Feed) saveCuration(r *http.Request, id curationID, body containers, picks []string) error {
	return f.env.DB.Write(r.Context(), func(tx sqldb.Querier) error {
		state, err := lockState(tx)
		if err != nil {
			return err
		}
		_, stored, err := latestCuration(tx, id.front, id.day, id.day)
		if err != nil {
			return err
		} else if !web.PreconditionsHold(r, stored) {
			return errCurationChanged
		}
		if err := deleteCuration(tx, id); err != nil {
			return err
		}
		if body != nil {
			if err := insertCuration(f.env.DB, tx, id, body, picks, state); err != nil {
				return err
			}
		}
		untilItsDay := id.start().Sub(f.now())
		if body != nil && untilItsDay > -turnoverMargin {
			turnover := queue.Job{Kind: turnoverKind, Key: id.key(), Priority: queue.Routine, Due: time.Now().Add(untilItsDay)}
			tx.Defer(queue.Add(turnover)...)
		}
		f.markCurations(tx, queue.Normal, id)
		return nil
	})
}

func (id curationID) start() time.Time {
	midnight, _ := time.Parse(time.DateOnly, id.day) // The route has checked it.
	return midnight
}

// turnOver has the current file written at midnight, and once more when every replica's day has begun.
func (f *Feed) turnOver(ctx context.Context, job *queue.Job) error {
	id := curationAt(job.Key)
	err := f.env.DB.Write(ctx, func(tx sqldb.Querier) error {
		f.lists.Mark(tx, curationID{front: id.front}.key(), queue.Normal, 0)
		return nil
	})
	untilItsDay := id.start().Sub(f.now())
	switch {
	case err != nil:
	case untilItsDay > 0:
		job.Again(time.Now().Add(untilItsDay), queue.Routine)
	case untilItsDay > -turnoverMargin:
		job.Again(time.Now().Add(turnoverMargin), queue.Routine)
	}
	return err
}
