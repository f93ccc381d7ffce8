package processor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"post-publication-combiner/internal/buffers"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/model"
)

const (
	intakeRecords = 1024
	intakeBytes   = 4 << 20
	pausePoll     = 250 * time.Millisecond

	// A work record is the event as FTMSG, keyed by its UUID, with these record headers. The time is in milliseconds since 1970.
	headerKind    = "Event-Kind"
	headerWritten = "Event-Written"
)

// runIntake re-keys events by their document, which gives each document one owner. While intake is paused
// the replica stays out of the group, so that another program can take the partitions.
func (p *Processor) runIntake(ctx context.Context) error {
	kafka := &p.config.Kafka
	consumer := &stream.Consumer{
		Cluster: p.cluster, Group: kafka.Group, Topics: []string{kafka.ContentTopic, kafka.MetadataTopic},
		WindowRecords: intakeRecords, WindowBytes: intakeBytes, Plan: p.planIntake,
	}
	for p.awaitPaused(ctx, false) {
		running, pause := context.WithCancel(ctx)
		var watcher sync.WaitGroup
		watcher.Go(func() {
			defer pause()
			if p.awaitPaused(running, true) {
				p.log.Info("Intake is paused")
			}
		})
		err := consumer.Run(running)
		pause()
		if watcher.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// awaitPaused reports false if ctx ended first.
func (p *Processor) awaitPaused(ctx context.Context, wanted bool) bool {
	for ; ctx.Err() == nil; wait.Sleep(ctx, pausePoll) {
		if since, err := p.db.PausedSince(ctx); err == nil && since.IsZero() != wanted {
			return true
		}
	}
	return false
}

func (p *Processor) planIntake(record *stream.Record) stream.Job {
	work, err := p.workRecord(record)
	if err != nil {
		return p.planDeadLetter(record, err)
	}
	return stream.Job{Key: string(work.Key), Run: func(ctx context.Context) error {
		stray, err := p.work.Produce(ctx, work)
		if errors.Is(err, stream.ErrRefused) {
			return p.deadLetter(ctx, record, err)
		} else if err == nil && !stray {
			buffers.Put(record.Value)
		}
		return err
	}}
}

// workRecord fails for a record that can never be read.
func (p *Processor) workRecord(record *stream.Record) (*stream.Record, error) {
	if len(record.Value) > model.MaxRecordBytes {
		return nil, fmt.Errorf("the record has %d bytes, and the limit is %d MiB", len(record.Value), model.MaxRecordBytes>>20)
	}
	kind := model.TriggerAnnotations
	if record.Topic == p.config.Kafka.ContentTopic {
		kind = model.TriggerContent
	}
	event, err := parseEvent(record, kind, record.Time)
	if err != nil {
		return nil, err
	}
	value := record.Value
	if event.Headers.Get(model.HeaderRequestID) == "" {
		event.Headers = event.Headers.With(model.HeaderRequestID, model.NewTransactionID())
		value = event.Encode()
	} else if !bytes.HasPrefix(value, []byte("FTMSG")) {
		value = event.Encode()
	}
	return &stream.Record{Key: []byte(event.UUID), Value: value, Headers: []stream.Header{
		{Key: headerKind, Value: []byte(event.Kind)}, {Key: headerWritten, Value: strconv.AppendInt(nil, event.Written.UnixMilli(), 10)},
	}}, nil
}

func parseEvent(record *stream.Record, kind model.TriggerKind, written time.Time) (*model.Event, error) {
	headers := make(model.Headers, len(record.Headers))
	for i, header := range record.Headers {
		headers[i] = model.Header{Name: header.Key, Value: string(header.Value)}
	}
	envelope, err := model.ParseEnvelope(record.Value, headers)
	if err != nil {
		return nil, err
	}
	return model.ParseEvent(envelope, kind, written)
}

func parseWorkRecord(record *stream.Record) (*model.Event, error) {
	kind := model.TriggerKind(record.Header(headerKind))
	written, err := strconv.ParseInt(record.Header(headerWritten), 10, 64)
	if err != nil || kind != model.TriggerContent && kind != model.TriggerAnnotations {
		return nil, errors.New("the record is in the work topic, but intake did not write it")
	}
	return parseEvent(record, kind, time.UnixMilli(written))
}
