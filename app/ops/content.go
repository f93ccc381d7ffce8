package ops

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/clients/content"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
)

var errNoStore = web.Errorf(http.StatusNotFound, "documents are kept in an outside store; CONTENT_STORE=builtin keeps them here")

// Publish stores a request's documents in the built-in store, all or none.
func (o *Ops) Publish(ctx context.Context, body io.Reader, request content.Request) (content.Receipt, error) {
	if err := o.awaitContent(ctx); err != nil {
		return content.Receipt{}, err
	}
	return o.Content.Put(ctx, body, request)
}

// Stored returns one edition of a document in the built-in store, as its publisher sent it.
func (o *Ops) Stored(ctx context.Context, name string, edition content.Edition) (content.Revision, error) {
	id, err := o.resolveStored(ctx, name, edition)
	if err != nil {
		return content.Revision{}, err
	}
	return o.Content.GetEdition(ctx, id, edition, nil)
}

// Editions lists a document's editions in the built-in store. It is empty with an outside store.
func (o *Ops) Editions(ctx context.Context, id model.UUID) ([]content.Revision, error) {
	if o.Content == nil {
		return nil, nil
	}
	if err := o.Content.CheckCaughtUp(ctx); err != nil {
		return nil, err
	}
	return o.Content.Editions(ctx, id)
}

// StoredPage lists documents of the built-in store: see content.Store.Page.
func (o *Ops) StoredPage(ctx context.Context, after model.UUID, limit int, only content.Edition) ([]content.Placed, model.UUID, error) {
	if err := o.awaitContent(ctx); err != nil {
		return nil, "", err
	}
	return o.Content.Page(ctx, after, limit, only)
}

// Export writes every document of the built-in store, in a form that Publish accepts.
func (o *Ops) Export(ctx context.Context, out io.Writer) error {
	if err := o.awaitContent(ctx); err != nil {
		return err
	}
	return o.Content.Export(ctx, out)
}

// Delete removes one edition of a document from the built-in store, or all of them.
func (o *Ops) Delete(ctx context.Context, name string, edition content.Edition, request content.Request) error {
	id, err := o.resolveStored(ctx, name, edition)
	if err != nil {
		return err
	}
	return o.Content.Delete(ctx, id, edition, request)
}

// Annotate replaces the annotations of a document in the built-in store, and returns its new ETag.
func (o *Ops) Annotate(ctx context.Context, name string, annotations []byte, request content.Request) (etag string, err error) {
	id, err := o.resolveStored(ctx, name, content.AnyEdition)
	if err != nil {
		return "", err
	}
	return o.Content.Annotate(ctx, id, annotations, request)
}

// Annotations returns the annotations of a document in the built-in store as a JSON list, and the ETag for a conditional change of them.
func (o *Ops) Annotations(ctx context.Context, name string) (list jsontext.Value, etag string, err error) {
	// The ETag is read first, so that it is never later than the list.
	stored, err := o.Stored(ctx, name, content.AnyEdition)
	if err != nil {
		return nil, "", err
	}
	list, err = o.Content.Annotations(ctx, stored.UUID)
	return rawjson.Array(rawjson.Elements(list)), stored.ETag(), err
}

func (o *Ops) resolveStored(ctx context.Context, name string, edition content.Edition) (model.UUID, error) {
	if err := o.awaitContent(ctx); err != nil {
		return "", err
	}
	if id, err := o.storedEditionAt(ctx, name, edition); id != "" || err != nil {
		return id, err
	}
	return o.ResolveOne(ctx, name)
}

// awaitContent fails if there is no built-in store, or if the store is still catching up after a restore.
func (o *Ops) awaitContent(ctx context.Context) error {
	if o.Content == nil {
		return errNoStore
	}
	return Await(ctx, func() error { return o.Content.CheckCaughtUp(ctx) })
}

// storedAt returns the document that has a name in the built-in store, or "" unless exactly one has. The store knows a name as soon as it
// is written, before the processor does.
func (o *Ops) storedAt(ctx context.Context, name string) (model.UUID, error) {
	return o.storedEditionAt(ctx, name, content.AnyEdition)
}

func (o *Ops) storedEditionAt(ctx context.Context, name string, edition content.Edition) (model.UUID, error) {
	if _, isUUID := model.ParseUUID(name); isUUID || o.Content == nil {
		return "", nil
	}
	var spellings []string
	for _, address := range addresses(name) {
		spellings = slices.Concat(spellings, model.Spellings(address))
	}
	ids, err := o.Content.Find(ctx, spellings, edition)
	if len(ids) != 1 {
		return "", err
	}
	return ids[0], nil
}

// explainStored adds what only the built-in store knows: a write that has not been looked at yet, and the editions that wait.
func (o *Ops) explainStored(ctx context.Context, e *Explanation) {
	editions, err := o.Editions(ctx, e.UUID)
	if err != nil || len(editions) == 0 { // The rest of the explanation stands without the store's part.
		return
	}
	first := editions[0]
	if first.Edition() != content.LiveEdition {
		e.Title = cmp.Or(e.Title, first.Title)
	}
	isProcessed := e.State != "never received" && e.State != "unknown"
	switch {
	case isProcessed:
	case first.Edition() == content.LiveEdition:
		e.State = "waiting"
		e.Summary += " The content store has it, and its announcement is on its way."
	default:
		e.State, e.Summary = string(first.State), "It has not been published."
	}
	for _, edition := range editions {
		switch edition.Edition() {
		case content.DraftEdition:
			e.Summary += " The content store has a draft of it."
		case content.ScheduledEdition:
			e.Summary += " An edition of it is " + edition.Summary().Status() + "."
		}
	}
}
