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

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/model"
)

const (
	// A page of messages is stored together, so that its documents share commits.
	pageMessages, pageBytes = 256, 4 << 20
)

// Store is the part of store.Store that is needed here.
type Store interface {
	Load(ctx context.Context, ids ...model.UUID) ([]store.Document, error)
	Save(ctx context.Context, row *store.Document, follow store.FollowUps) (saved bool, err error)
}

// Log is the part of stream.Cluster that is needed here.
type Log interface {
	SpansSince(ctx context.Context, topic string, since time.Time) ([]stream.Span, error)
	Read(ctx context.Context, topic string, partition int, span stream.Span, visit func(*stream.Record)) error
}

// Reader reads the combined topic.
type Reader struct {
	Store Store
	Log   Log
	Topic string
	Now   func() time.Time
}

// RegainMessages notes each message since a time that its document's row does not know of, and has the document looked at again.
func (r *Reader) RegainMessages(ctx context.Context, since time.Time) error {
	return EachPage(ctx, r.Log, r.Topic, since, func(records []*stream.Record) error {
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
			group.Go(func() error { return r.regain(ctx, message) })
		}
		return group.Wait()
	})
}

func (r *Reader) regain(ctx context.Context, message *model.Message) error {
	for {
		rows, err := r.Store.Load(ctx, message.UUID)
		if err != nil {
			return err
		}
		row := &rows[0]
		if message.Version <= row.Delivery.CombinedVersion {
			return nil
		}
		follow := row.Regain(message, r.Now())
		// The rechecks that the message may have called for were lost with its memory.
		follow.Jobs = []queue.Job{{
			Kind: store.Recheck, Key: string(row.UUID), Written: time.UnixMicro(message.Version), TransactionID: model.NewTransactionID(),
		}}
		if saved, err := r.Store.Save(ctx, row, follow); saved || err != nil {
			return err
		}
	}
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
