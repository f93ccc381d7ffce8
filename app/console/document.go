package console

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"post-publication-combiner/app/ops"
	"post-publication-combiner/clients/content"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story"
	"post-publication-combiner/model/story/markup"
)

// pictured is how many neighbours fit on each side of the dependency diagram. The rest are listed below it.
const pictured = 8

type foundPage struct {
	Query string
	ops.Found
}

// find takes a name or a transaction id, and goes straight to the document where there is just one.
func (c *Console) find(w http.ResponseWriter, r *http.Request) (err error) {
	data := foundPage{Query: strings.TrimSpace(r.URL.Query().Get("q"))}
	if data.Query == "" {
		return redirect(w, r, "")
	}
	data.Found, err = c.ops.Find(r.Context(), data.Query)
	if err != nil {
		return err
	}
	if len(data.Documents) == 1 {
		return redirect(w, r, "/documents/"+string(data.Documents[0].UUID))
	}
	status := http.StatusOK
	switch {
	case len(data.Documents)+len(data.DeadLetters) > 0:
	case data.KafkaError != "":
		status = http.StatusServiceUnavailable
	default:
		status = http.StatusNotFound
	}
	return c.render(w, r, status, page{Template: "found", Title: "Look-up", Data: data})
}

// node is a document in the dependency diagram.
type node struct {
	UUID  model.UUID
	Label string
	// Group and Status are set for a dependency, from the last message.
	Group, Status string
}

// side is one half of the dependency diagram: a document's targets, or its dependants.
type side struct {
	Nodes []node
	// More counts the neighbours that do not fit in the diagram, and Rest lists the first of them.
	Rest []node
	More int
}

func sideOf(neighbours store.Neighbours, named titles) side {
	nodes := make([]node, len(neighbours.UUIDs))
	for i, id := range neighbours.UUIDs {
		nodes[i] = node{UUID: id, Label: named.Of(id)}
	}
	shown := min(len(nodes), pictured)
	return side{nodes[:shown], nodes[shown:], neighbours.Total - shown}
}

// describeTargets takes groups, statuses and titles from a message's dependencies.
func describeTargets(nodes []node, message *model.Message) {
	for group, entry := range model.ParseDependencies(message.Dependencies).All() {
		i := slices.IndexFunc(nodes, func(n node) bool { return n.UUID == entry.UUID && n.Group == "" })
		if i < 0 {
			continue
		}
		nodes[i].Group, nodes[i].Status = clip(group), string(entry.Status)
		if title := rawjson.ObjectOf(entry.Content).Text("title"); title != "" {
			nodes[i].Label = clip(title)
		}
	}
}

type documentPage struct {
	*ops.Explanation
	Title, Type  string
	Removal      ops.Removal
	Uses, UsedBy side
	// Message is nil where there is none to show.
	Message *messageView
	// Snapshots is nil where that output does not run.
	Snapshots                    *snapshotList
	MessageError, SnapshotsError error
	// Editions are the document's editions in the built-in store. HasPages is set if the pages output can show them.
	Editions []content.Revision
	HasPages bool
}

// Down reports whether there is a takedown with a scope.
func (p documentPage) Down(scope string) bool {
	return slices.ContainsFunc(p.Takedowns, func(t store.TakedownEntry) bool { return t.Scope.String() == scope })
}

// PageOf is the address of an edition's page, or of its preview.
func (p documentPage) PageOf(edition content.Revision) string {
	if edition.Edition() == content.LiveEdition {
		return markup.PageURL(edition.Path)
	}
	return "/preview" + markup.PageURL(edition.Path) + "?edition=" + string(edition.Edition())
}

func documentID(r *http.Request) (model.UUID, error) {
	id, ok := model.ParseUUID(web.Param(r, "uuid"))
	if !ok {
		return "", web.Errorf(http.StatusNotFound, "%.80q is not a UUID; the look-up box takes any other name", web.Param(r, "uuid"))
	}
	return id, nil
}

func (c *Console) document(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	id, err := documentID(r)
	if err != nil {
		return err
	}
	var data documentPage
	data.Explanation, err = c.ops.Explain(ctx, id, true)
	if err != nil {
		return err
	}
	data.Removal, err = c.ops.Removal(ctx, id)
	if err != nil {
		return err
	}
	data.Title = titlesOf(ctx, c.ops, []model.UUID{id}, func(id model.UUID) model.UUID { return id }).Of(id)
	data.Editions, _ = c.ops.Editions(ctx, id) // The rest of the page is worth showing while the store catches up.
	data.HasPages = c.ops.Outputs.Inspector() != nil
	if len(data.Editions) > 0 && data.Title == string(id) {
		data.Title = cmp.Or(data.Editions[0].Title, data.Editions[0].Path)
	}
	data.Uses, data.UsedBy = sideOf(data.Dependencies, titles(data.Titles)), sideOf(data.Dependants, titles(data.Titles))
	data.Snapshots, data.SnapshotsError = c.snapshots(ctx, id, r.URL.Query().Get("before"))

	// The rest of the page is worth showing while Kafka is away.
	ctx, cancel := context.WithTimeout(ctx, ops.PartTimeout)
	defer cancel()
	var message *model.Message
	message, data.MessageError = c.ops.LastMessage(ctx, id)
	if message != nil {
		data.Message, data.Type = viewOf(message), clip(story.Type(message.Content))
		describeTargets(data.Uses.Nodes, message)
	}
	return c.render(w, r, http.StatusOK, page{Template: "document", Title: data.Title, Data: data})
}

func (c *Console) rawMessage(w http.ResponseWriter, r *http.Request) error {
	id, err := documentID(r)
	if err != nil {
		return err
	}
	message, err := c.ops.LastMessage(r.Context(), id)
	if err != nil {
		return err
	}
	if message == nil {
		return web.Errorf(http.StatusNotFound, "the topics hold no message about this document")
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(message.Body) // A failure means that the caller has gone.
	return nil
}
