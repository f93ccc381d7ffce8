package pages

import (
	"context"
	"net/http"

	"post-publication-combiner/internal/output"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

// document is a document's rows within a transaction that has locked them.
//
// Transactions cannot deadlock, since each locks in one order: its own document's report, that document, paths,
// and purges by path. None locks anything of another document's.
type document struct {
	env *output.Env
	tx  sqldb.Querier

	id model.UUID
	// version is the highest that a message or an outside presenter has brought, and sourceVersion the stored message's.
	version, sourceVersion int64
	deleted                bool
	problem                string
	// shows names the dependencies and recipes that its pages show, joined by spaces.
	shows string
	// links is the digest of its backlinks.
	links model.Digest
	// claims are as they were when it was locked.
	claims []claim
}

// changeOf locks a document, changes it and reports on it. The transaction must have locked and emptied the report, as a message's has.
func (o *Output) changeOf(id model.UUID, change func(*document) error) output.Change {
	return func(tx sqldb.Querier) error {
		d := &document{env: o.env, tx: tx, id: id}
		err := d.lockRow()
		if err == nil && d.version > 0 {
			d.claims, err = claimsOf(tx, id)
		}
		if err != nil {
			return err
		}
		if err := change(d); err != nil {
			return err
		}
		return d.report()
	}
}

// update changes a document where no message is the cause.
func (o *Output) update(ctx context.Context, id model.UUID, change func(*document) error) error {
	return o.env.DB.Write(ctx, func(tx sqldb.Querier) error {
		if err := output.Report(tx, name, id, ""); err != nil {
			return err
		}
		return o.changeOf(id, change)(tx)
	})
}

// replace writes a revision.
func (d *document) replace(r revision) error {
	edits := r.edits(d.claims)
	var takenOrFreed []string
	for _, e := range edits {
		if e.before.live() != e.after.live() {
			takenOrFreed = append(takenOrFreed, e.after.path)
		}
	}
	if err := d.lockPaths(takenOrFreed); err != nil {
		return err
	}
	for _, e := range edits {
		if err := d.write(e, r.withdraws); err != nil {
			return err
		}
	}
	if err := d.queueReports(takenOrFreed); err != nil || r.outside {
		return err
	}
	return d.replaceBacklinks(r.backlinks, takenOrFreed != nil)
}

func (d *document) write(e edit, withdraws bool) error {
	c := e.after
	if err := d.saveClaim(c); err != nil {
		return err
	}
	removed := withdraws || c.status == http.StatusGone || c.status == http.StatusNotFound || e.before.live() && !c.live()
	err := d.env.CDN.Purge(d.tx, "/api/pages"+c.path, removed)
	if err != nil || c.live() && e.before.live() && c.digest == e.before.digest {
		return err // Only the JSON has the version.
	}
	return d.env.CDN.Purge(d.tx, "/pages"+c.path, removed)
}
