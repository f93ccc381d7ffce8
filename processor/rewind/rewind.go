// Package rewind gives a database that has gone back in time the memory of the messages that were sent since.
//
// Events are read again by themselves, but an audit, a refresh or a confirmed change leaves no event. Without the memory
// of their messages, a row would claim that consumers hold something else than they do, and no look would mend that.
package rewind

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/intake"
	"post-publication-combiner/processor/rules"
)

const (
	// A page of messages is stored together, so that its documents share commits.
	pageMessages, pageBytes = 256, 4 << 20
)

// Store is the part of store.Store that is needed here.
type Store interface {
	Load(ctx context.Context, ids ...model.UUID) ([]store.Document, error)
	Save(ctx context.Context, row *store.Document, follow store.FollowUps) (saved bool, err error)
	AddEdges(ctx context.Context, edges []store.Edge) error
}

// Log is the part of stream.Cluster that is needed here.
type Log interface {
	SpansSince(ctx context.Context, topic string, since time.Time) ([]stream.Span, error)
	Read(ctx context.Context, topic string, partition int, span stream.Span, visit func(*stream.Record)) error
}

// Reader restores rows from the work topic, the combined topic and the forced topic.
type Reader struct {
	Store Store
	Log   Log
	Kafka *config.Kafka
	Now   func() time.Time
}

// RegainMessages updates each document's row with the messages since a time that the row does not know of. It first records which
// documents have had a content event.
func (r *Reader) RegainMessages(ctx context.Context, since time.Time) error {
	if err := r.regainFirstEvents(ctx, since); err != nil {
		return err
	}
	if err := r.regainTopic(ctx, r.Kafka.CombinedTopic, rules.Combined, since); err != nil {
		return err
	}
	return r.regainTopic(ctx, r.Kafka.ForcedTopic, rules.Forced, since)
}

func (r *Reader) regainTopic(ctx context.Context, name string, topic rules.Topic, since time.Time) error {
	return EachPage(ctx, r.Log, name, since, func(records []*stream.Record) error {
		newest := map[model.UUID]*model.Message{}
		for _, record := range records {
			message, err := model.ParseMessage(record.Value)
			if err != nil || message.Version == 0 { // Another service has written it.
				continue
			}
			if known := newest[message.UUID]; known == nil || known.Version < message.Version {
				newest[message.UUID] = message
			}
		}
		group, ctx := errgroup.WithContext(ctx)
		for _, message := range newest {
			group.Go(func() error { return r.regain(ctx, message, topic) })
		}
		return group.Wait()
	})
}

// regainFirstEvents marks the documents that have had a content event, so that the content rule applies to them at once. Otherwise a look
// that ran before a document's events were read again could send a revision which only that rule skips.
func (r *Reader) regainFirstEvents(ctx context.Context, since time.Time) error {
	return EachPage(ctx, r.Log, r.Kafka.WorkTopic(), since, func(records []*stream.Record) error {
		contentURIs := map[model.UUID]string{}
		for _, record := range records {
			if event, err := intake.ReadAny(r.Kafka, record); err == nil && event.Kind == model.TriggerContent {
				contentURIs[event.UUID] = event.ContentURI
			}
		}
		group, ctx := errgroup.WithContext(ctx)
		for id, contentURI := range contentURIs {
			group.Go(func() error { return r.regainFirstEvent(ctx, id, contentURI) })
		}
		return group.Wait()
	})
}

func (r *Reader) regainFirstEvent(ctx context.Context, id model.UUID, contentURI string) error {
	for {
		rows, err := r.Store.Load(ctx, id)
		if err != nil {
			return err
		}
		if isNews := rows[0].Newest.NoteFirstEvent(contentURI); !isNews {
			return nil
		}
		if saved, err := r.Store.Save(ctx, &rows[0], store.FollowUps{}); saved || err != nil {
			return err
		}
	}
}

func (r *Reader) regain(ctx context.Context, message *model.Message, topic rules.Topic) error {
	for {
		rows, err := r.Store.Load(ctx, message.UUID)
		if err != nil {
			return err
		}
		row := &rows[0]
		if !row.HasForgotten(message, topic) {
			return nil
		}
		edges := edgesOf(message)
		if len(edges) > 0 {
			if err := r.Store.AddEdges(ctx, edges); err != nil {
				return err
			}
		}
		follow := row.Regain(message, topic, r.Now())
		if topic == rules.Combined { // A reindex's messages would otherwise have the whole archive looked at again.
			follow.Jobs = lostJobs(message, edges)
		}
		if saved, err := r.Store.Save(ctx, row, follow); saved || err != nil {
			return err
		}
	}
}

// edgesOf returns an edge to each target that a message shows, so that a target's removal reaches the message even if its
// document cannot be built again. A message does not carry its views, so each edge has the whole target.
func edgesOf(message *model.Message) (edges []store.Edge) {
	for _, entry := range model.ParseDependencies(message.Dependencies).All() {
		if entry.Content != nil {
			edges = append(edges, store.NewEdge(message.UUID, entry.UUID, model.View{}))
		}
	}
	return edges
}

// lostJobs returns the jobs that replace those lost in the rewind: a recheck of the document, and the retraction of any
// target that has been removed since.
func lostJobs(message *model.Message, edges []store.Edge) []queue.Job {
	id, transactionID := string(message.UUID), message.Headers.Get(model.HeaderRequestID)
	jobs := []queue.Job{{Kind: store.Recheck, Key: id, Written: time.UnixMicro(message.Version), TransactionID: transactionID}}
	if len(edges) == 0 {
		return jobs
	}
	return append(jobs, queue.Job{Kind: store.Retract, Key: id, Cause: string(edges[0].Target), TransactionID: transactionID})
}

// EachPage gives visit a topic's records since a time, a page at a time.
func EachPage(ctx context.Context, log Log, topic string, since time.Time, visit func([]*stream.Record) error) error {
	spans, err := log.SpansSince(ctx, topic, since)
	if err != nil {
		return err
	}
	for partition, span := range spans {
		if err := readPages(ctx, log, topic, partition, span, visit); err != nil {
			return err
		}
	}
	return nil
}

func readPages(ctx context.Context, log Log, topic string, partition int, span stream.Span, visit func([]*stream.Record) error) error {
	reading, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var page []*stream.Record
	size := 0
	err := log.Read(reading, topic, partition, span, func(record *stream.Record) {
		page = append(page, record)
		size += len(record.Value)
		if len(page) < pageMessages && size < pageBytes {
			return
		}
		if err := visit(page); err != nil {
			fail(err)
		}
		page, size = nil, 0
	})
	if err := errors.Join(context.Cause(reading), err); err != nil {
		return err
	}
	return visit(page)
}
