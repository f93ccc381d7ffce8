package simulation

import (
	"context"
	"fmt"
	"slices"
	"time"

	"post-publication-combiner/internal/stream"
	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/processor"
	"post-publication-combiner/processor/intake"
	"post-publication-combiner/processor/rules"
)

// latestWrite is how long a request that nobody waits for may take to reach the log.
const latestWrite = 40 * time.Second

// kafka stands in for the work topic and the two combined ones. Each has one partition.
type kafka struct {
	*world
	combined, forced topic
	// work has the records of all lanes, for the catch-up after a restore.
	work       topic
	lanes      map[model.UUID]*lane
	deliveries int
}

type topic struct {
	*world
	name    string
	records []*stream.Record
}

func (t *topic) append(records []*stream.Record) {
	for _, record := range records {
		t.records = append(t.records, &stream.Record{Key: record.Key, Value: record.Value, Offset: int64(len(t.records)), Time: time.Now()})
		t.note("%s gets %s", t.name, tracedMessage(record.Value))
	}
}

func (t *topic) Produce(ctx context.Context, given ...*stream.Record) (receipt stream.Receipt, err error) {
	a := actorOf(ctx)
	var records []*stream.Record
	t.Lock()
	for _, record := range given {
		records = append(records, &stream.Record{Key: record.Key, Value: slices.Clone(record.Value)})
		t.judge.sent(a, records[len(records)-1].Value)
	}
	receipt.Unconfirmed = t.faulty(t.traits.strayWrites, 6, a.name)
	if receipt.Unconfirmed {
		t.after(between(t.dice(a.name, "stray"), 0, latestWrite), func() { t.append(records) })
	}
	t.Unlock()
	return receipt, t.request(ctx, "produce", func() { t.append(records) })
}

func (t *topic) Find(ctx context.Context, key []byte, _ time.Time, match func(*stream.Record) bool) (found *stream.Record, err error) {
	err = t.request(ctx, "find", func() {
		for _, record := range t.records {
			retained := !t.traits.shortLog || time.Since(record.Time) < 3*time.Second
			if found == nil && retained && string(record.Key) == string(key) && match(record) {
				found = record
			}
		}
	})
	return found, err
}

func (t *topic) Spans(ctx context.Context, name string) ([]stream.Span, error) {
	return t.SpansSince(ctx, name, time.Time{})
}

func (t *topic) SpansSince(ctx context.Context, _ string, since time.Time) (spans []stream.Span, err error) {
	err = t.request(ctx, "spans", func() {
		first, _ := slices.BinarySearchFunc(t.records, since, func(r *stream.Record, at time.Time) int { return r.Time.Compare(at) })
		spans = []stream.Span{{First: int64(first), End: int64(len(t.records))}}
	})
	return spans, err
}

func (t *topic) Read(ctx context.Context, _ string, _ int, span stream.Span, visit func(*stream.Record)) error {
	return t.request(ctx, "read", func() {
		for offset := span.First; offset < span.End; offset++ {
			visit(t.records[offset])
		}
	})
}

// lane is one document's part of the work topic.
type lane struct {
	events []processor.Event
	// next is the first that has not been handled. delivery is 0 while none is with a replica.
	next, delivery int
}

// take is intake's part.
func (k *kafka) take(record []byte, kind model.TriggerKind, written time.Time) {
	parsed, err := model.ParseRecord(record, nil, kind, written, story.Identify)
	if err != nil {
		panic(err)
	}
	event := processor.Event{Event: parsed, Record: record}
	if k.lanes[event.UUID] == nil {
		k.lanes[event.UUID] = new(lane)
	}
	k.lanes[event.UUID].events = append(k.lanes[event.UUID].events, event)
	k.work.records = append(k.work.records, &stream.Record{
		Topic: topicNames.WorkTopic(), Value: record, Time: time.Now(),
		Headers: []stream.Header{{Key: "Event-Kind", Value: []byte(kind)},
			{Key: "Event-Written", Value: fmt.Append(nil, written.UnixMilli())}},
	})
	k.judge.unanswered[event.Headers.Get(model.HeaderRequestID)] = true
	if event.IsDelete() && time.Since(written) < rules.TrustWindow {
		k.queue.add(intake.DeleteCopy(event, time.Now()))
	}
	k.note("intake takes %s, written %v ago", event.Headers.Get(model.HeaderRequestID), time.Since(written))
	k.deliver(event.UUID)
}

// rewind has a lane's events read again from a position. The service takes those that it had committed for old records.
func (k *kafka) rewind(id model.UUID, position int) {
	l := k.lanes[id]
	if l == nil {
		return
	}
	for i := range l.next {
		replayed := *l.events[i].Event
		replayed.Written = replayed.Written.Add(-2 * rules.TrustWindow)
		l.events[i].Event = &replayed
	}
	l.next = min(l.next, position)
	l.delivery = 0
	k.deliver(id)
}

// deliver gives a lane's waiting events to its owner. After a loss, the next owner also gets some that had been handled.
func (k *kafka) deliver(id model.UUID) {
	l := k.lanes[id]
	if l.delivery != 0 || l.next == len(l.events) {
		return
	}
	k.deliveries++
	delivery, owner, end := k.deliveries, k.owner(string(id)), len(l.events)
	l.delivery = delivery
	name := fmt.Sprintf("events#%d", delivery)
	handle := owner.processor.Handle
	if k.faulty(k.traits.crashes, 10, name) {
		handle = owner.processor.Park
	}
	// Each replica parses for itself, since a document caches its digest.
	events := slices.Clone(l.events[l.next:end])
	for i, event := range events {
		events[i].Event, _ = model.ParseRecord(event.Record, nil, event.Kind, event.Written, story.Identify)
	}
	resume := func(next int) {
		if l.delivery == delivery {
			l.next, l.delivery = next, 0
			k.deliver(id)
		}
	}
	k.assign(owner, eventsTask, delivery, func(ctx context.Context) {
		if handle(ctx, events) == nil {
			_ = k.request(ctx, "commit", func() { resume(end) }) // After a crash, the partition moves.
		}
	}, func() { resume(max(l.next-k.dice(name).IntN(3), 0)) })
}
