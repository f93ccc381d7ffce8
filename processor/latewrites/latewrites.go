// Package latewrites repairs the combined topic where a write lands late, behind a newer message about its document.
//
// Kafka can apply a request long after its sender has given up on it, and a frozen replica can wake, write and die. The sender can
// detect neither. But each leaves an unconfirmed write, whose outcome nobody learned, and the processor stores that fact before it
// sends anything later. While there are unconfirmed writes, one replica reads the topic. It has a document sent again wherever one of
// its versions follows a higher one.
package latewrites

import (
	"context"
	"maps"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/model"
)

const (
	// longestDelay is how long a write may take to land.
	longestDelay = 24 * time.Hour
	rest         = time.Second
	// clockRoom is for the difference between the replicas' clocks and the brokers'.
	clockRoom = time.Minute
	// longestRead is how many records of a partition are read before the position is stored.
	longestRead = 10_000
)

// Store is the part of store.Store that is needed here.
type Store interface {
	UnconfirmedWrites(ctx context.Context, after time.Time) ([]store.UnconfirmedWrite, store.Watched, error)
	NoteWatched(ctx context.Context, watched store.Watched, risen []store.UnconfirmedWrite, repairs []queue.Job) error
}

// Log is the part of stream.Cluster that is needed here.
type Log interface {
	Spans(ctx context.Context, topic string) ([]stream.Span, error)
	SpansSince(ctx context.Context, topic string, since time.Time) ([]stream.Span, error)
	Read(ctx context.Context, topic string, partition int, span stream.Span, visit func(*stream.Record)) error
}

// Watcher reads the combined topic, and queues the repairs.
type Watcher struct {
	Store Store
	Log   Log
	Topic string
	Now   func() time.Time
}

// Worker returns the worker for the one job that exists while there are unconfirmed writes.
func (w *Watcher) Worker() queue.Worker {
	return queue.Worker{Kind: store.WatchLateWrites, Slots: 1, Do: queue.Each(w.watch), LongestBackoff: 5 * time.Second}
}

// watch reads the topic's new records. It notes the topic's end before it loads the unconfirmed writes, so it knows of every such
// write that lies before that end.
func (w *Watcher) watch(ctx context.Context, job *queue.Job) error {
	ends, err := w.Log.Spans(ctx, w.Topic)
	if err != nil {
		return err
	}
	writes, watched, err := w.Store.UnconfirmedWrites(ctx, w.Now().Add(-longestDelay))
	if err != nil || len(writes) == 0 {
		return err
	}
	r := newReading(writes)
	starts, err := w.Log.SpansSince(ctx, w.Topic, r.since.Add(-clockRoom))
	if err != nil {
		return err
	}
	reached, next := store.Watched{}, w.Now().Add(rest)
	for partition := range min(len(starts), len(ends)) {
		span := stream.Span{First: starts[partition].First, End: ends[partition].End}
		if watched[partition] <= span.End { // Otherwise the topic has been made anew.
			span.First = max(span.First, watched[partition])
		}
		if span.End > span.First+longestRead {
			span.End, next = span.First+longestRead, w.Now()
		}
		if err := w.Log.Read(ctx, w.Topic, partition, span, r.visit); err != nil {
			return err
		}
		reached[partition] = span.End
	}
	if risen, repairs := r.findings(); len(risen)+len(repairs) > 0 || !maps.Equal(reached, watched) {
		if err := w.Store.NoteWatched(ctx, reached, risen, repairs); err != nil {
			return err
		}
	}
	job.Again(next, queue.Normal)
	return nil
}

// reading is one pass over new records.
type reading struct {
	writes []store.UnconfirmedWrite
	since  time.Time
	// highest has the highest version seen of each document with an unconfirmed write. stale is set where the document's last record
	// has a lower version.
	highest map[model.UUID]int64
	stale   map[model.UUID]bool
}

func newReading(writes []store.UnconfirmedWrite) *reading {
	r := &reading{writes: writes, since: writes[0].Since, highest: map[model.UUID]int64{}, stale: map[model.UUID]bool{}}
	for _, write := range writes {
		r.highest[write.UUID] = write.Highest
		if write.Since.Before(r.since) {
			r.since = write.Since
		}
	}
	return r
}

func (r *reading) visit(record *stream.Record) {
	highest, unconfirmed := r.highest[model.UUID(record.Key)]
	if !unconfirmed {
		return
	}
	// A message without a version is another service's.
	if message, err := model.ParseMessage(record.Value); err == nil && message.Version != 0 {
		r.highest[message.UUID] = max(highest, message.Version)
		r.stale[message.UUID] = message.Version < highest
	}
}

func (r *reading) findings() (risen []store.UnconfirmedWrite, repairs []queue.Job) {
	for _, write := range r.writes {
		if r.stale[write.UUID] {
			repairs = append(repairs, queue.Job{Kind: store.Resend, Key: string(write.UUID),
				TransactionID: "tid_late_write_" + string(write.UUID[:8])})
		}
		if r.highest[write.UUID] > write.Highest {
			risen = append(risen, store.UnconfirmedWrite{UUID: write.UUID, Highest: r.highest[write.UUID]})
		}
	}
	return risen, repairs
}
