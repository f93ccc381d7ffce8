package ops

import (
	"context"
	"io"
	"net/http"
	"slices"

	"post-publication-combiner/internal/content"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
)

var errNoStore = web.Errorf(http.StatusNotFound, "documents are kept in an outside store; CONTENT_STORE=builtin keeps them here")

// Publish stores a request's documents in the built-in store, all or none.
func (o *Ops) Publish(ctx context.Context, body io.Reader, request content.Request) (content.Receipt, error) {
	if err := o.awaitContent(ctx); err != nil {
		return content.Receipt{}, err
	}
	return o.Content.Put(ctx, body, request)
}

// Stored gives a document of the built-in store as it was sent.
func (o *Ops) Stored(ctx context.Context, name string) (content.Revision, error) {
	id, err := o.resolveStored(ctx, name)
	if err != nil {
		return content.Revision{}, err
	}
	return o.Content.Get(ctx, id)
}

// Delete removes a document from the built-in store, and so from everything else.
func (o *Ops) Delete(ctx context.Context, name string, request content.Request) error {
	id, err := o.resolveStored(ctx, name)
	if err != nil {
		return err
	}
	return o.Content.Delete(ctx, id, request)
}

// Annotate replaces the annotations of a document in the built-in store.
func (o *Ops) Annotate(ctx context.Context, name string, annotations []byte, request content.Request) error {
	id, err := o.resolveStored(ctx, name)
	if err != nil {
		return err
	}
	return o.Content.Annotate(ctx, id, annotations, request)
}

func (o *Ops) resolveStored(ctx context.Context, name string) (model.UUID, error) {
	if err := o.awaitContent(ctx); err != nil {
		return "", err
	}
	return o.ResolveOne(ctx, name)
}

// awaitContent fails without a built-in store, and while that is catching up after a restore.
func (o *Ops) awaitContent(ctx context.Context) error {
	if o.Content == nil {
		return errNoStore
	}
	return Await(ctx, func() error { return o.Content.CheckCaughtUp(ctx) })
}

// storedAt is the document that has a name as its path in the built-in store, which knows that before any look does. It may be "".
func (o *Ops) storedAt(ctx context.Context, name string) (model.UUID, error) {
	if _, isUUID := model.ParseUUID(name); isUUID || o.Content == nil {
		return "", nil
	}
	var paths []string
	for _, address := range addresses(name) {
		paths = slices.Concat(paths, model.Spellings(address))
	}
	return o.Content.HolderOf(ctx, paths)
}

// explainStored is for a document that has been written, and not looked at yet.
func (o *Ops) explainStored(ctx context.Context, e *Explanation) {
	if o.Content == nil || e.State != "never received" {
		return
	}
	if _, err := o.Content.Get(ctx, e.UUID); err == nil {
		e.State = "waiting"
		e.Summary += " The content store has it, and its announcement is on its way."
	}
}
