package intake

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/internal/tracing"
	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/processor"
	"post-publication-combiner/processor/rules"
)

const (
	// workRecords is how many events may be in flight. It is enough to keep every upstream service at its default limit while other
	// events wait for commits.
	workRecords = 512
	workBytes   = 16 << 20

	// A work record is the event as FTMSG, keyed by its UUID, with these record headers. The time is in milliseconds since 1970.
	headerKind    = "Event-Kind"
	headerWritten = "Event-Written"
)

// Read reads an event from a publisher's record. An error means that the record can never be read.
func Read(kafka *config.Kafka, record *stream.Record) (processor.Event, error) {
	if len(record.Value) > model.MaxRecordBytes {
		return processor.Event{}, fmt.Errorf("the record has %d bytes, and the limit is %d MiB", len(record.Value),
			model.MaxRecordBytes>>20)
	}
	kind := model.TriggerAnnotations
	if record.Topic == kafka.ContentTopic {
		kind = model.TriggerContent
	}
	value := record.Value
	if value == nil {
		body, err := bodyOfTombstone(record.Key, kind)
		if err != nil {
			return processor.Event{}, err
		}
		value = body
	}
	event, err := model.ParseRecord(value, headersOf(record), kind, record.Time, story.Identify)
	switch {
	case err != nil:
		return processor.Event{}, err
	case event.Headers.Get(model.HeaderRequestID) == "":
		event.Headers = event.Headers.With(model.HeaderRequestID, model.NewTransactionID())
		return processor.Event{Event: event, Record: event.Encode(), Unnamed: true}, nil
	case bytes.HasPrefix(record.Value, []byte("FTMSG")):
		return processor.Event{Event: event, Record: record.Value}, nil
	}
	return processor.Event{Event: event, Record: event.Encode()}, nil
}

// ReadAny is Read for a record that may also be the work topic's.
func ReadAny(kafka *config.Kafka, record *stream.Record) (processor.Event, error) {
	if record.Topic == kafka.WorkTopic() {
		return readWork(record)
	}
	return Read(kafka, record)
}

func (in *Intake) read(record *stream.Record) (processor.Event, error) { return Read(in.kafka, record) }

// traced begins the event's trace, or continues its publisher's. It writes the span into the event's headers, so that the work topic
// carries it on.
func (in *Intake) traced(event *processor.Event, source *stream.Record) tracing.Span {
	if in.Tracer == nil {
		return tracing.Span{}
	}
	parent := cmp.Or(event.Headers.Get(tracing.Header), source.Header(tracing.Header))
	span := in.Tracer.Start("intake", tracing.Subject{Parent: parent, UUID: string(event.UUID),
		TransactionID: event.Headers.Get(model.HeaderRequestID)})
	event.Headers = event.Headers.With(tracing.Header, span.Traceparent())
	event.Record = event.Encode()
	return span
}

func headersOf(record *stream.Record) model.Headers {
	headers := make(model.Headers, len(record.Headers))
	for i, header := range record.Headers {
		headers[i] = model.Header{Name: header.Key, Value: string(header.Value)}
	}
	return headers
}

func workRecord(event processor.Event) *stream.Record {
	return &stream.Record{Key: []byte(event.UUID), Value: event.Record, Headers: []stream.Header{
		{Key: headerKind, Value: []byte(event.Kind)}, {Key: headerWritten, Value: strconv.AppendInt(nil, event.Written.UnixMilli(), 10)},
	}}
}

func readWork(record *stream.Record) (processor.Event, error) {
	kind := model.TriggerKind(record.Header(headerKind))
	millis, err := strconv.ParseInt(record.Header(headerWritten), 10, 64)
	if err != nil || kind != model.TriggerContent && kind != model.TriggerAnnotations {
		return processor.Event{}, errors.New("the record is in the work topic, but intake did not write it")
	}
	written := time.UnixMilli(millis)
	if record.Replayed { // Later events have been answered, although the database no longer knows of them.
		written = written.Add(-2 * rules.TrustWindow)
	}
	event, err := model.ParseRecord(record.Value, nil, kind, written, story.Identify)
	return processor.Event{Event: event, Record: record.Value}, err
}

// DeleteCopy returns a job with a copy of a delete event, which lets the delete overtake any backlog in the work topic.
func DeleteCopy(event processor.Event, now time.Time) queue.Job {
	return queue.Job{
		Kind: store.Delete, Key: string(event.UUID), Distinct: true, Due: now.Add(deleteHeadStart),
		TransactionID: event.Headers.Get(model.HeaderRequestID), Cause: string(event.Kind), Written: event.Written, Payload: event.Record,
	}
}

// Work reads the work topic until ctx ends, and runs the jobs of the partitions that this replica is given.
func (in *Intake) Work(ctx context.Context, p *processor.Processor, workers []queue.Worker) error {
	consumer := &stream.Consumer{
		Cluster: in.cluster, Group: in.kafka.WorkTopic(), Topics: []string{in.kafka.WorkTopic()}, OffsetStore: in.store,
		WindowRecords: workRecords, WindowBytes: workBytes, Lane: stream.ByKey, Handle: in.giveTo(p.Handle), Park: in.giveTo(p.Park),
		Assigned: func(ctx context.Context, share stream.Share) {
			// An operator who has mended the cause of failures restarts the service, so the jobs that failed are tried at once.
			if _, err := in.store.RetryNow(ctx, "", store.Pending...); err != nil && ctx.Err() == nil {
				in.log.WithError(err).Warn("Parked events keep their times for the next try")
			}
			if err := in.store.AdoptEarlierHolds(ctx); err != nil && ctx.Err() == nil {
				in.log.WithError(err).Warn("Removals that an earlier release has held stay as they are until the next rebalance")
			}
			in.store.Run(ctx, queue.Share(share), workers...)
		},
	}
	return consumer.Run(ctx)
}

func (in *Intake) giveTo(handle func(context.Context, []processor.Event) error) func(context.Context, []*stream.Record) error {
	return func(ctx context.Context, records []*stream.Record) error {
		var events []processor.Event
		problems := map[*stream.Record]error{}
		for _, record := range records {
			event, err := readWork(record)
			if err == nil && string(event.UUID) != string(record.Key) {
				err = errors.New("the record is in the work topic under another document's key")
			}
			if err != nil {
				problems[record] = err
				continue
			}
			if in.Regain != nil {
				if err := in.Regain(ctx, event.Event); err != nil {
					return err
				}
			}
			events = append(events, event)
		}
		if len(events) > 0 {
			if err := handle(ctx, events); err != nil {
				return err
			}
		}
		if len(problems) > 0 {
			return in.keepDeadLetters(ctx, records, problems)
		}
		recycle(records)
		return nil
	}
}
