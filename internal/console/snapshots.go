package console

import (
	"context"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"post-publication-combiner/internal/ops"
	"post-publication-combiner/internal/output"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
)

type snapshotRow struct {
	output.Snapshot
	// Previous is the timestamp of the one to compare it with, or "".
	Previous string
}

type snapshotList struct {
	Rows []snapshotRow
	// Older is where the next page starts, or "".
	Older string
}

// snapshots is nil where that output does not run.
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
	if more { // The last is left for the next page, which also has the one to compare it with.
		list.Rows = list.Rows[:len(list.Rows)-1]
		list.Older = list.Rows[len(list.Rows)-1].Timestamp
	}
	return list, nil
}

type changesPage struct {
	UUID            model.UUID
	Title, From, To string
	Changes         []change
	// More counts those that only the whole patch shows.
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
	data.Changes, data.More = changesOf(r.Context(), gjson.ParseBytes(old), gjson.ParseBytes(patch))
	return c.render(w, r, http.StatusOK, page{Template: "changes", Title: "What changed", Data: data})
}

// changesOf puts the old values, which a JSON Patch lacks, beside its new ones.
func changesOf(ctx context.Context, old, patch gjson.Result) (changes []change, more int) {
	removals := map[string]int{}
	for _, operation := range patch.ForEach {
		if len(changes) == ops.ListLimit || ctx.Err() != nil {
			more++
			continue
		}
		path := operation.Get("path").Str
		before, after := plain(lookUpPointer(old, path, removals[path])), plain(operation.Get("value"))
		switch operation.Get("op").Str {
		case "add":
			before = ""
		case "remove":
			removals[path]++
		}
		changes = append(changes, change{path, passagesOf(before, after)})
	}
	return changes, more
}

// lookUpPointer skips the elements that earlier removals at the same index have taken.
func lookUpPointer(document gjson.Result, pointer string, removed int) gjson.Result {
	var path []string
	for token := range jsontext.Pointer(pointer).Tokens() {
		path = append(path, gjson.Escape(token))
	}
	if index, err := strconv.Atoi(jsontext.Pointer(pointer).LastToken()); err == nil && removed > 0 {
		path[len(path)-1] = strconv.Itoa(index + removed)
	}
	return document.Get(strings.Join(path, "."))
}

func plain(value gjson.Result) string {
	if value.Str != "" {
		return value.Str
	}
	return value.Raw
}
