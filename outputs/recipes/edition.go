package recipes

import (
	"context"
	"time"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/wait"
)

// editionGap is the precision of Last-Modified: editions that are closer could not be told apart.
const editionGap = time.Second

// edit makes the next edition, if claims have changed and it is time.
func (f *Feed) edit(ctx context.Context) (more bool, err error) {
	var seen, modified int64
	due, err := f.env.DB.Read(ctx).Row(`SELECT edition, modified FROM recipe_index WHERE edition = 0 OR EXISTS (SELECT 1 FROM recipe_changes)`).Scan(&seen, &modified)
	if !due {
		return false, err
	}
	// A clock that is behind the last edition's costs a second's wait, and no more.
	earliest := time.UnixMilli(modified).Add(editionGap)
	if !wait.Sleep(ctx, min(time.Until(earliest), editionGap)) {
		return false, nil
	}
	return false, f.env.DB.Write(ctx, func(q sqldb.Querier) error {
		if locked, err := q.Exec(`UPDATE recipe_index SET edition = $1 WHERE edition = $1`, seen); locked == 0 {
			return err // Another replica has been quicker.
		}
		return makeEdition(q, seen, max(time.Now().UnixMilli(), earliest.UnixMilli()))
	})
}

// makeEdition needs the index's row locked. Claims that change meanwhile leave changes for the next.
func makeEdition(q sqldb.Querier, edition, modified int64) (err error) {
	exec := func(query string, args ...any) (rows int64) {
		if err == nil {
			rows, err = q.Exec(query, args...)
		}
		return rows
	}
	exec(`UPDATE recipe_changes SET taken = TRUE`)
	removed := exec(`DELETE FROM recipe_entries WHERE uid IN (SELECT uid FROM recipe_changes WHERE taken)
		AND NOT EXISTS (SELECT 1 FROM recipe_claims c WHERE c.uid = recipe_entries.uid)`)
	changed := exec(`INSERT INTO recipe_entries (uid, checksum, entry) SELECT uid, checksum, entry FROM (
			SELECT uid, checksum, entry, row_number() OVER (PARTITION BY uid ORDER BY modified DESC, uuid) AS place
			FROM recipe_claims WHERE uid IN (SELECT uid FROM recipe_changes WHERE taken)
		) AS ranked WHERE place = 1
		ON CONFLICT (uid) DO UPDATE SET checksum = excluded.checksum, entry = excluded.entry WHERE recipe_entries.entry <> excluded.entry`)
	exec(`DELETE FROM recipe_changes WHERE taken`)

	differs := removed+changed > 0 || edition == 0
	if differs {
		edition++
		exec(`UPDATE recipe_index SET edition = $1, modified = $2`, edition, modified)
	}
	// Two documents with one id can claim the same content, so a fate alone does not end it.
	const unlist = `UPDATE recipe_contents SET unlisted = $1 WHERE fate > 0 AND expires = 0 AND unlisted = 0 AND fate = $2
		AND NOT EXISTS (SELECT 1 FROM recipe_claims c WHERE c.uid = recipe_contents.uid AND c.checksum = recipe_contents.checksum)
		AND NOT EXISTS (SELECT 1 FROM recipe_entries e WHERE e.uid = recipe_contents.uid AND e.checksum = recipe_contents.checksum)`
	exec(unlist, edition, int(dropped))
	if removed += exec(unlist, edition, int(withdrawn)); removed > 0 && differs {
		exec(`UPDATE recipe_index SET removal = edition`)
	}
	return err
}
