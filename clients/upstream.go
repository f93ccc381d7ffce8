package clients

import (
	"context"
	"errors"

	"github.com/sirupsen/logrus"

	"post-publication-combiner/internal/wait"
	"post-publication-combiner/model"
)

// Upstream is the publisher's three services that documents are read from.
type Upstream struct {
	Store, InternalContent, Collections *Documents
	// confirmed is closed once the base URLs have proved to lead to services.
	confirmed chan struct{}
}

// NewUpstream joins the three clients. No document is read until Confirm has succeeded.
func NewUpstream(store, internal, collections *Documents) *Upstream {
	return &Upstream{store, internal, collections, make(chan struct{})}
}

// Confirm returns once the base URLs of the document store and of internal content lead to services, or ctx has ended. A wrong base
// URL answers 404 to everything, which would otherwise pass for deleted documents.
func (u *Upstream) Confirm(ctx context.Context, log logrus.FieldLogger) {
	for _, service := range []*Documents{u.Store, u.InternalContent} {
		err := wait.Until(ctx, func() error { return service.Confirm(ctx) }, func(err error) {
			log.WithError(err).Warn("Nothing is combined until this service answers")
		})
		if err != nil {
			return
		}
	}
	close(u.confirmed)
}

var errUnconfirmed = errors.New("the document store or internal-content-api has not answered since the start")

func (u *Upstream) awaitConfirmed(ctx context.Context) error {
	select {
	case <-u.confirmed:
		return nil
	case <-ctx.Done():
		return errUnconfirmed
	}
}

// Stored returns the document store's document, or else the collection with that UUID, or else nil. It fails as Documents.Get does.
func (u *Upstream) Stored(ctx context.Context, caller Caller, id model.UUID) (*model.Document, error) {
	if err := u.awaitConfirmed(ctx); err != nil {
		return nil, err
	}
	content, err := u.Store.Get(ctx, caller, id)
	if content != nil || err != nil {
		return content, err
	}
	content, err = u.Collections.Get(ctx, caller, id)
	if content == nil || err != nil {
		return nil, err
	}
	return content.AsCollection(), nil
}

// Internal returns internal-content-api's answer, or nil for a 404.
func (u *Upstream) Internal(ctx context.Context, caller Caller, id model.UUID) (*model.Document, error) {
	if err := u.awaitConfirmed(ctx); err != nil {
		return nil, err
	}
	return u.InternalContent.Get(ctx, caller, id)
}

// List visits every UUID in the document store, as Documents.List does.
func (u *Upstream) List(ctx context.Context, transactionID string, visit func(model.UUID) error) (unreadable int, err error) {
	if err := u.awaitConfirmed(ctx); err != nil {
		return 0, err
	}
	return u.Store.List(ctx, transactionID, visit)
}
