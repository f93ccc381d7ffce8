package console

import (
	"context"
	"net/http"

	"post-publication-combiner/app/ops"
	"post-publication-combiner/clients/content"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/output"
)

type snapshotRow struct {
	output.Snapshot
	// Previous is the timestamp of the next older snapshot, or "".
	Previous string
}

type snapshotList struct {
	Rows []snapshotRow
	// Older is where the next page starts, or "".
	Older string
}

// snapshots returns a page of a document's snapshots, or nil if the snapshots output is off.
func (c *Console) snapshots(ctx context.Context, id model.UUID, before string) (*snapshotList, error) {
	keeper := c.ops.Outputs.SnapshotKeeper()
	if keeper == nil {
		return nil, nil
	}
	snapshots, more, err := keeper.Snapshots(ctx, id, before)
	if err != nil {
		return nil, err
	}
	list := new(snapshotList)
	for i, snapshot := range snapshots {
		if i > 0 {
			list.Rows[i-1].Previous = snapshot.Timestamp
		}
		list.Rows = append(list.Rows, snapshotRow{Snapshot: snapshot})
	}
	if more { // The last snapshot moves to the next page, which also has its predecessor to compare it with.
		list.Rows = list.Rows[:len(list.Rows)-1]
		list.Older = list.Rows[len(list.Rows)-1].Timestamp
	}
	return list, nil
}

type changesPage struct {
	UUID            model.UUID
	Title, From, To string
	Changes         []change
	// More counts the changes that are not listed.
	More int
}

// change is one operation of a patch.
type change struct {
	Path     string
	Passages []passage
}

func (c *Console) changes(w http.ResponseWriter, r *http.Request) error {
	id, err := documentID(r)
	if err != nil {
		return err
	}
	keeper := c.ops.Outputs.SnapshotKeeper()
	if keeper == nil {
		return web.Errorf(http.StatusNotFound, "snapshots is not among the OUTPUTS")
	}
	data := changesPage{UUID: id, From: r.URL.Query().Get("from"), To: r.URL.Query().Get("to")}
	old, patch, err := keeper.Compare(r.Context(), id, data.From, data.To)
	if err != nil {
		return err
	}
	data.Title = titlesOf(r.Context(), c.ops, []model.UUID{id}, func(id model.UUID) model.UUID { return id }).Of(id)
	data.Changes, data.More = marked(r.Context(), ops.ChangesOf(old, patch))
	return c.render(w, r, http.StatusOK, page{Template: "changes", Title: "What changed", Data: data})
}

// marked compares each change's texts word by word.
func marked(ctx context.Context, changes ops.Changes) (list []change, more int) {
	for _, c := range changes.List {
		if ctx.Err() == nil {
			list = append(list, change{c.Path, passagesOf(c.Before, c.After)})
		}
	}
	return list, changes.More + len(changes.List) - len(list)
}

type restorePage struct {
	*ops.Restoration
	Marked []change
	More   int
}

// restoration shows what restoring a snapshot would change, or with "download" hands its document over.
func (c *Console) restoration(w http.ResponseWriter, r *http.Request) error {
	id, err := documentID(r)
	if err != nil {
		return err
	}
	plan, err := c.ops.PlanRestore(r.Context(), string(id), r.URL.Query().Get("snapshot"))
	if err != nil {
		return err
	}
	if r.URL.Query().Has("download") {
		w.Header().Set("Content-Disposition", `attachment; filename="`+string(id)+`.json"`)
		return web.Resource{ContentType: "application/json", CacheControl: web.CacheNever, Body: plan.Document}.Serve(w, r)
	}
	data := restorePage{Restoration: plan}
	data.Marked, data.More = marked(r.Context(), plan.Changes)
	return c.render(w, r, http.StatusOK, page{Template: "restore", Title: "Restore a snapshot", Data: data})
}

func (c *Console) restoreSnapshot(p press) error {
	_, err := c.ops.Restore(p.Context(), string(p.uuid), p.Form.Get("snapshot"),
		content.Request{TransactionID: p.transactionID}.IfStill(p.Form.Get("etag")))
	return err
}
