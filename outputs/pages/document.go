package pages

import (
	"context"
	"net/http"
	"slices"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/output"
)

// document is a document's rows within a transaction of output.Env.Write, so nothing else changes any page meanwhile.
type document struct {
	output *Output
	tx     sqldb.Querier

	id model.UUID
	// version is the highest that a message or an outside presenter has brought. sourceVersion is the last message's
	// version, or 0 after a removal.
	version, sourceVersion int64
	deleted                bool
	problem                string
	// shows names the dependencies and recipes that its pages show, joined by spaces.
	shows string
	// expires is when something that its pages show may no longer be shown, or zero.
	expires time.Time
	// links is the digest of its backlinks.
	links model.Digest
	// claims are as they were when the document was read.
	claims []claim
	// unrivalled is set once it is known that no other document has a page at any path of this document's pages.
	unrivalled bool
}

// changeOf returns the change that reads a document, applies change to it, and reports its problems. The transaction must have cleared the
// document's earlier report, as a message's transaction does.
func (o *Output) changeOf(id model.UUID, change func(*document) error) func(sqldb.Querier) error {
	return func(tx sqldb.Querier) error {
		d := &document{output: o, tx: tx, id: id}
		err := d.readRow()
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
	return o.env.Write(ctx, name, func(tx sqldb.Querier) error {
		if err := output.Report(tx, name, id, ""); err != nil {
			return err
		}
		return o.changeOf(id, change)(tx)
	})
}

// replace writes a revision.
func (d *document) replace(r revision) error {
	edits := r.edits(d.claims)
	var contested []string
	d.unrivalled = len(r.kept) == 0
	for _, e := range edits {
		rivalled, err := d.saveClaim(e.after, e.before.status == 0)
		if err != nil {
			return err
		}
		d.announce(e, r.withdraws)
		d.unrivalled = d.unrivalled && !rivalled
		if rivalled && e.takesOrFrees() {
			contested = append(contested, e.after.path)
		}
	}
	if err := d.queueReports(contested); err != nil || r.outside {
		return err
	}
	return d.replaceBacklinks(r.backlinks, slices.ContainsFunc(edits, edit.takesOrFrees))
}

// announce tells the CDN and the mirror of an edit.
func (d *document) announce(e edit, withdraws bool) {
	o, c := d.output, e.after
	c.owner = d.id
	isGone := c.status == http.StatusGone || c.status == http.StatusNotFound
	removed := withdraws || isGone || e.before.live() && !c.live()
	isSamePage := c.live() && e.before.live() && c.digest == e.before.digest
	if isSamePage && !removed {
		o.env.CDN.Purge(d.tx, apiRoute+c.path, false) // Only the JSON has the version.
		return
	}
	o.changed(d.tx, c.path, removed)
	if e.takesOrFrees() && c.alias() != "" {
		o.mirror.markPage(d.tx, c.alias(), removed)
	}
}

// changed purges every address of a path, and marks its file.
func (o *Output) changed(tx sqldb.Querier, path string, removed bool) {
	o.env.CDN.Purge(tx, apiRoute+path, removed)
	o.renderer.frame.Purge(tx, o.env.CDN, pagesRoute+path, removed)
	o.mirror.markPage(tx, path, removed)
}

func priorityOf(removed bool) queue.Priority {
	if removed {
		return queue.Urgent
	}
	return queue.Normal
}
