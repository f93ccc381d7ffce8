package snapshots

import (
	"context"
	"net/http"
	"strings"
	"time"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
)

// erasePatience is how long the caller waits for the bucket. The files still go after that.
const erasePatience = 20 * time.Second

// remove deletes a batch of the snapshots that a condition on $1 selects, and marks their files. It reports whether it
// found any: a batch that another replica deletes first is empty, so its size does not tell whether more are left.
func (a *Archive) remove(ctx context.Context, priority queue.Priority, condition string, arg any) (found bool, err error) {
	if found, err = a.env.DB.Read(ctx).Row(`SELECT 1 FROM snapshots WHERE `+condition+` LIMIT 1`, arg).Scan(new(int)); !found {
		return false, err
	}
	return true, a.env.DB.Write(ctx, func(q sqldb.Querier) error {
		gone, err := sqldb.All(q, func(s *address) []any { return []any{&s.id, &s.taken} },
			`DELETE FROM snapshots WHERE (uuid, taken) IN (SELECT uuid, taken FROM snapshots WHERE `+condition+` ORDER BY taken LIMIT $2) RETURNING uuid, taken`,
			arg, a.removeBatch)
		for i := 0; i < len(gone) && err == nil; i++ {
			err = a.files.Mark(q, gone[i].String(), priority, 0)
		}
		return err
	})
}

// expire deletes no faster than the bucket follows, so that new snapshots do not queue behind years of old ones.
func (a *Archive) expire(ctx context.Context) (more bool, err error) {
	now := time.Now()
	if more, err = a.remove(ctx, queue.Routine, `superseded AND taken < $1`, now.Add(-a.retention).UnixMilli()); !more || err != nil {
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
	ctx, cancel := context.WithTimeout(r.Context(), erasePatience)
	defer cancel()
	for more := true; more; {
		// PostgreSQL may pick this as the loser of a deadlock with the writer of the same snapshots.
		err := wait.Until(ctx, func() (err error) {
			more, err = a.remove(ctx, queue.Urgent, `uuid = $1`, string(id))
			return err
		}, func(error) {})
		if err != nil {
			return web.Errorf(http.StatusServiceUnavailable, "not all the snapshots are erased yet; ask again: %v", err)
		}
	}
	if err = a.files.Await(ctx, string(id)+"/"); err == nil {
		err = a.removeStrays(ctx, id)
	}
	if err != nil {
		return web.Errorf(http.StatusServiceUnavailable, "the snapshots are erased from the list, and their files are still being removed; ask again to confirm: %v", err)
	}
	return web.NoContent(w, nil)
}

// removeStrays removes what the database knows nothing of: files from before it was replaced, and halves left by a crash.
func (a *Archive) removeStrays(ctx context.Context, id model.UUID) error {
	keys, err := bucket.Keys(ctx, a.env.Private, folder+string(id)+"/")
	for i := 0; i < len(keys) && err == nil; i++ {
		stem, _, _ := strings.Cut(strings.TrimPrefix(keys[i], folder), "Z.")
		var known bool
		if _, _, known, err = stored(a.env.DB.Read(ctx), parseAddress(stem)); err == nil && !known {
			err = bucket.Remove(ctx, a.env.Private, keys[i])
		}
	}
	return err
}
