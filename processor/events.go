package processor

import (
	"context"
	"errors"
	"time"

	"post-publication-combiner/internal/buffers"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/model"
)

// handleEvent combines a live event, or parks it, so that one document never holds up its partition.
func (p *Processor) handleEvent(ctx context.Context, record *stream.Record) error {
	event, err := parseWorkRecord(record)
	if err != nil {
		return p.deadLetter(ctx, record, err)
	}
	_, err = p.combineInTurn(ctx, eventTask(event))
	if err == nil {
		buffers.Put(record.Value)
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	reason := reasonFailure
	if errors.Is(err, errLagging) {
		reason = reasonLag
	}
	return p.park(ctx, event, record.Value, Outcome{Reason: reason, Detail: err.Error()}, retryDelay(1, err))
}

func (p *Processor) parkEvent(ctx context.Context, record *stream.Record) error {
	event, err := parseWorkRecord(record)
	if err != nil {
		return p.deadLetter(ctx, record, err)
	}
	return p.park(ctx, event, record.Value, Outcome{Reason: reasonStop, Detail: "its replica stopped, or gave up the partition"}, 0)
}

// park still remembers the event's time and tells dependants, so that neither waits for the event's own message.
func (p *Processor) park(ctx context.Context, event *model.Event, record []byte, why Outcome, delay time.Duration) error {
	t := eventTask(event)
	why.parked = true
	work := store.Work{
		UUID: t.id, Kind: store.Parked, Due: time.Now().Add(delay), Attempts: 1, Error: why.Detail,
		TransactionID: t.caller.TransactionID, Cause: string(event.Kind), Written: event.Written, Record: record,
	}
	for {
		rows, err := p.db.Load(ctx, t.id)
		if err != nil {
			return err
		}
		row := &rows[0]
		if t.contentEvent() != nil {
			observe(row, event, time.Now())
		}
		row.Note(why.entry(t))
		if saved, err := p.db.Save(ctx, row, work); err != nil {
			return err
		} else if saved {
			p.report(t, why)
			// The event is safe now. Should this fail, its retry tells the dependants.
			_ = p.db.Settle(ctx, row, store.Settlement{IfDependedOn: []store.Work{fanOut(t.id, t.caller.TransactionID)}})
			return nil
		}
	}
}

// retryParked succeeds where another replica has finished the event.
func (p *Processor) retryParked(ctx context.Context, work *store.Work) error {
	memory := p.parkedRecords.Lease()
	defer memory.Release()
	if err := memory.Grow(ctx, work.Size); err != nil {
		return err
	}
	record, err := p.db.ParkedRecord(ctx, work)
	if err != nil || record == nil {
		return err
	}
	event, err := parseEvent(&stream.Record{Value: record}, model.TriggerKind(work.Cause), work.Written)
	if err != nil {
		return err
	}
	t := eventTask(event)
	t.kind, t.caller.Background = store.Parked, true
	_, err = p.combineInTurn(ctx, t)
	return err
}
