package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
)

// pictured is how many neighbours fit on each side of the picture. The rest are listed below them.
const pictured = 8

// node is a document in a list or in the picture.
type node struct {
	UUID  model.UUID
	Label string
	// Group and Status are a dependency's, as the last message has them.
	Group, Status string
}

type foundPage struct {
	Query string
	Nodes []node
}

// find takes a name or a transaction id, and goes straight to the document where there is just one.
func (c *console) find(w http.ResponseWriter, r *http.Request) error {
	query := strings.TrimSpace(model.OneLine(strings.ToValidUTF8(r.URL.Query().Get("q"), "")))
	if query == "" {
		return redirect(w, r, "")
	}
	ids, err := c.lookUp(r.Context(), query)
	if err != nil {
		return err
	} else if len(ids) == 1 {
		return redirect(w, r, "/documents/"+string(ids[0]))
	}
	data, status := foundPage{Query: query}, http.StatusOK
	if data.Nodes, err = c.nodes(r.Context(), ids); err != nil {
		return err
	} else if len(ids) == 0 {
		status = http.StatusNotFound
	}
	return c.render(w, r, status, page{Template: "found", Title: "Look-up", Data: data})
}

func (c *console) lookUp(ctx context.Context, query string) ([]model.UUID, error) {
	id, err := c.DB.Resolve(ctx, query)
	if errors.Is(err, store.ErrUnknownName) {
		return c.DB.ByTransaction(ctx, query, listLimit)
	} else if err != nil {
		return nil, err
	}
	if rows, err := c.DB.Load(ctx, id); err != nil || rows[0].Revision != 0 {
		return []model.UUID{id}, err
	}
	// Any UUID resolves, and some publishers' transaction ids are one or end in one.
	ids, err := c.DB.ByTransaction(ctx, query, listLimit)
	if len(ids) == 0 {
		ids = append(ids, id)
	}
	return ids, err
}

func (c *console) nodes(ctx context.Context, ids []model.UUID) ([]node, error) {
	nodes := make([]node, len(ids))
	for i, id := range ids {
		names, err := c.DB.Names(ctx, id)
		if err != nil {
			return nil, err
		}
		nodes[i] = node{UUID: id, Label: label(id, names)}
	}
	return nodes, nil
}

// label is the name that says most to a person: a path, and any other before one that only repeats the UUID.
func label(id model.UUID, names []string) string {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return strings.Contains(name, string(id)) })
	if i := slices.IndexFunc(names, func(name string) bool { return strings.Contains(name, "/") }); i >= 0 {
		return names[i]
	}
	return cmp.Or(append(names, string(id))...)
}

// side is one half of the picture.
type side struct {
	Nodes []node
	// Rest is the first of the More that are not pictured.
	Rest []model.UUID
	More int
}

func (c *console) side(ctx context.Context, neighbours store.Neighbours) (s side, err error) {
	shown := min(len(neighbours.UUIDs), pictured)
	s.Rest, s.More = neighbours.UUIDs[shown:], neighbours.Total-shown
	s.Nodes, err = c.nodes(ctx, neighbours.UUIDs[:shown])
	return s, err
}

// describeTargets takes groups, statuses and titles from a message's dependencies, at every level.
func describeTargets(nodes []node, groups gjson.Result) {
	for group, entries := range groups.ForEach {
		for _, entry := range entries.ForEach {
			id := model.UUID(entry.Get("uuid").Str)
			if i := slices.IndexFunc(nodes, func(n node) bool { return n.UUID == id && n.Group == "" }); i >= 0 {
				nodes[i] = node{id, cmp.Or(clip(entry.Get("content.title").Str), nodes[i].Label), clip(group.Str), entry.Get("status").Str}
			}
			describeTargets(nodes, entry.Get("dependencies"))
		}
	}
}

type documentPage struct {
	*Explanation
	Title, Type  string
	Uses, UsedBy side
	// Message is nil where there is none to show.
	Message *messageView
	// Snapshots is nil where that output does not run.
	Snapshots                    *snapshotList
	MessageError, SnapshotsError error
}

// Down reports whether there is a takedown with a scope.
func (p documentPage) Down(scope string) bool {
	return slices.ContainsFunc(p.Takedowns, func(t store.TakedownEntry) bool { return scopeName(t.Scope) == scope })
}

func documentID(r *http.Request) (model.UUID, error) {
	id, ok := model.ParseUUID(web.Param(r, "uuid"))
	if !ok {
		return "", web.Errorf(http.StatusNotFound, "%.80q is not a UUID; the look-up box takes any other name", web.Param(r, "uuid"))
	}
	return id, nil
}

func (c *console) document(w http.ResponseWriter, r *http.Request) error {
	id, err := documentID(r)
	if err != nil {
		return err
	}
	var data documentPage
	if data.Explanation, err = c.explain(r.Context(), id); err != nil {
		return err
	}
	if data.Uses, err = c.side(r.Context(), data.Dependencies); err != nil {
		return err
	}
	if data.UsedBy, err = c.side(r.Context(), data.Dependants); err != nil {
		return err
	}
	data.Title = label(id, data.Names)
	data.Snapshots, data.SnapshotsError = c.snapshots(r, id)

	// The rest of the page is worth showing while Kafka is away.
	ctx, cancel := context.WithTimeout(r.Context(), 2*statusTimeout)
	defer cancel()
	var message *model.Message
	if message, data.MessageError = c.Processor.LastMessage(ctx, id); message != nil {
		data.Message = viewOf(message)
		describeTargets(data.Uses.Nodes, gjson.ParseBytes(message.Dependencies))
		if message.Content != nil {
			data.Title, data.Type = cmp.Or(clip(message.Content.Text("title")), data.Title), clip(message.Content.Type())
		}
	}
	return c.render(w, r, http.StatusOK, page{Template: "document", Title: data.Title, Data: data})
}

func (c *console) rawMessage(w http.ResponseWriter, r *http.Request) error {
	id, err := documentID(r)
	if err != nil {
		return err
	}
	message, err := c.Processor.LastMessage(r.Context(), id)
	if err != nil {
		return err
	} else if message == nil {
		return web.Errorf(http.StatusNotFound, "the topics hold no message about this document")
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(message.Body) // A failure means that the caller has gone.
	return nil
}
