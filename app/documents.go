package app

import (
	"context"

	"post-publication-combiner/clients"
	"post-publication-combiner/clients/content"
	"post-publication-combiner/internal/schemas"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/processor/facts"
	"post-publication-combiner/processor/passes"
)

// documents is where documents are read and listed: the upstream services, or the built-in store.
type documents interface {
	facts.Documents
	passes.Lister
}

func (r *replica) openDocuments() (err error) {
	c := r.config
	r.backend, err = schemas.Load(c.SchemasDir, "backend")
	if err != nil {
		return err
	}
	if c.BuiltinStore {
		r.content = content.New(r.db, r.store.Queue, r.cluster, &c.Kafka, r.backend, r.budget, r.log)
		return nil
	}
	r.upstream = clients.NewUpstream(
		r.clients.Documents("document-store", c.Store.BaseURL, c.Store.Endpoint),
		r.clients.Documents("internal-content", c.Internal.BaseURL, c.Internal.Endpoint),
		r.clients.Documents("collections", c.Collections.BaseURL, c.Collections.Endpoint))
	return nil
}

func (r *replica) documents() documents {
	if r.content != nil {
		return r.content
	}
	return r.upstream
}

func (r *replica) runDocuments(ctx context.Context) {
	if r.content != nil {
		r.content.Run(ctx, r.ops.Processor.Workers())
	} else {
		r.upstream.Confirm(ctx, r.log)
	}
}

// createPublicTopics creates the input and output topics when the built-in store is used, since no other publisher exists to create them.
// The combined topic is created first, because the other topics copy its replication factor.
func (r *replica) createPublicTopics(ctx context.Context) error {
	if r.content == nil {
		return nil
	}
	topics := r.content.Topics()
	return wait.Until(ctx, func() error {
		if err := r.cluster.Ensure(ctx, stream.BrokersDefault, topics[0]); err != nil {
			return err
		}
		return r.cluster.Ensure(ctx, topics[0].Name, topics[1:]...)
	}, func(err error) { r.log.WithError(err).Warn("Waiting for Kafka") })
}
