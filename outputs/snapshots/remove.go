package snapshots

import (
	"context"
	"net/http"
	"strings"
	"time"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
)

// eraseTimeout is how long the caller waits for the bucket. The files still go after that.
const eraseTimeout = 20 * time.Second

// remove deletes a batch of some snapshots, and marks their files. It reports whether there were any, and not whether
// it deleted any, since another replica may delete the same batch first.
func (a *Archive) remove(ctx context.Context, priority queue.Priority, snapshots selection) (found bool, err error) {
	found, err = snapshots.exists(a.env.DB.Read(ctx))
	if !found {
		return false, err
	}
	return true, a.env.DB.WriteMany(ctx, func(tx sqldb.Querier) error {
		gone, err := snapshots.deleteOldest(tx, a.removeBatch)
		if err != nil {
			return err
		}
		for _, snapshot := range gone {
			if err := a.files.Mark(tx, snapshot.String(), priority, 0); err != nil {
				return err
			}
		}
		return nil
	})
}

// expire deletes no faster than the bucket follows, so that new snapshots do not queue behind years of old ones.
func (a *Archive) expire(ctx context.Context) (more bool, err error) {
	more, err = a.remove(ctx, queue.Routine, supersededBefore(time.Now().Add(-a.retention)))
	if !more || err != nil {
		return false, err
	}
	return true, a.files.Await(ctx, "")
}

// erase answers once the files have gone too.
func (a *Archive) erase(w http.ResponseWriter, r *http.Request) error {
	id, err := a.resolve(r.Context(), web.Param(r, "*"))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.Context(), eraseTimeout)
	defer cancel()
	for more := true; more; {
		more, err = a.remove(ctx, queue.Urgent, ofDocument(id))
		if err != nil {
			return web.Errorf(http.StatusServiceUnavailable, "not all the snapshots are erased yet; ask again: %v", err)
		}
	}
	err = a.files.Await(ctx, string(id)+"/")
	if err == nil {
		err = a.removeStrays(ctx, id)
	}
	if err != nil {
		return web.Errorf(http.StatusServiceUnavailable,
			"the snapshots are erased from the list, and their files are still being removed; ask again to confirm: %v", err)
	}
	return web.NoContent(w, nil)
}

// removeStrays removes what the database knows nothing of: files from before it was replaced, and halves left by a crash.
func (a *Archive) removeStrays(ctx context.Context, id model.UUID) error {
	keys, err := bucket.Keys(ctx, a.env.Private, folder+string(id)+"/")
	if err != nil {
		return err
	}
	for _, key := range keys {
		stem, _, _ := strings.Cut(strings.TrimPrefix(key, folder), "Z.")
		_, known, err := loadSnapshot(a.env.DB.Read(ctx), parseAddress(stem))
		if err != nil {
			return err
		} else if known {
			continue
		}
		if err := bucket.Remove(ctx, a.env.Private, key); err != nil {
			return err
		}
	}
	return nil
}
