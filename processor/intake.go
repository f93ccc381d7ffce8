package processor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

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
		WindowRecords: intakeRecords, WindowBytes: intakeBytes, Lane: p.intakeLane, Handle: each(p.takeIn),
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

func (p *Processor) intakeLane(record *stream.Record) string {
	work, err := p.workRecord(record)
	if err != nil {
		return strconv.FormatInt(record.Offset, 10)
	}
	return string(work.Key)
}

func (p *Processor) takeIn(ctx context.Context, record *stream.Record) error {
	work, err := p.workRecord(record)
	if err != nil {
		return p.deadLetter(ctx, record, err)
	}
	_, err = produceOne(ctx, p.work, work)
	if errors.Is(err, stream.ErrRefused) {
		return p.deadLetter(ctx, record, err)
	}
	return err
}

// each handles a lane's records one by one. A call that follows a failure leaves out those that were finished.
func each(handle func(context.Context, *stream.Record) error) func(context.Context, []*stream.Record) error {
	return func(ctx context.Context, records []*stream.Record) error {
		for _, record := range records {
			if record.Topic == "" {
				continue
			}
			if err := handle(ctx, record); err != nil {
				return err
			}
			record.Topic = ""
		}
		return nil
	}
}

func produceOne(ctx context.Context, topic *stream.Producer, record *stream.Record) (stray bool, err error) {
	receipt, err := topic.Produce(ctx, record)
	return receipt.Stray, errors.Join(err, receipt.Refused[record])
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
