// Package latewrites keeps a write that reaches the combined topic late from staying its document's last.
//
// Kafka can apply a request long after its sender has given up on it, and a frozen replica can wake, write and die.
// Neither can be told from the sender's side. But each leaves a write whose outcome nobody learned, which the
// processor notes as a doubt before it sends anything later. While there are doubts, one replica reads the topic,
// and has a document sent again wherever one of its versions follows a higher one.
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
	// doubtLife is how long a write may take to land.
	doubtLife = 24 * time.Hour
	rest      = time.Second
	// clockRoom is for the difference between the replicas' clocks and the brokers'.
	clockRoom = time.Minute
	// longestRead is how many records of a partition are read before the position is stored.
	longestRead = 10_000
)

// Store is the part of store.Store that is needed here.
type Store interface {
	Doubts(ctx context.Context, after time.Time) ([]store.Doubt, store.Watched, error)
	NoteWatched(ctx context.Context, watched store.Watched, risen []store.Doubt, repairs []queue.Job) error
}

// Log is the part of stream.Cluster that is needed here.
type Log interface {
	Spans(ctx context.Context, topic string) ([]stream.Span, error)
	SpansSince(ctx context.Context, topic string, since time.Time) ([]stream.Span, error)
	Read(ctx context.Context, topic string, partition int, span stream.Span, visit func(*stream.Record)) error
}

// Watcher reads the combined topic.
type Watcher struct {
	Store Store
	Log   Log
	Topic string
	Now   func() time.Time
}

// Worker does the one job that there is while there are doubts.
func (w *Watcher) Worker() queue.Worker {
	return queue.Worker{Kind: store.Watch, Slots: 1, Do: queue.Each(w.watch), LongestBackoff: 5 * time.Second}
}

// watch takes the topic's end before the doubts, so it knows of every doubt that a record before that end has caused.
func (w *Watcher) watch(ctx context.Context, job *queue.Job) error {
	ends, err := w.Log.Spans(ctx, w.Topic)
	if err != nil {
		return err
	}
	doubts, watched, err := w.Store.Doubts(ctx, w.Now().Add(-doubtLife))
	if err != nil || len(doubts) == 0 {
		return err
	}
	r := newReading(doubts)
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
	doubts []store.Doubt
	since  time.Time
	// highest has an entry for each doubt. stale is set where the last record seen has a lower version.
	highest map[model.UUID]int64
	stale   map[model.UUID]bool
}

func newReading(doubts []store.Doubt) *reading {
	r := &reading{doubts: doubts, since: doubts[0].Since, highest: map[model.UUID]int64{}, stale: map[model.UUID]bool{}}
	for _, doubt := range doubts {
		r.highest[doubt.UUID] = doubt.Highest
		if doubt.Since.Before(r.since) {
			r.since = doubt.Since
		}
	}
	return r
}

func (r *reading) visit(record *stream.Record) {
	highest, doubted := r.highest[model.UUID(record.Key)]
	if !doubted {
		return
	}
	// A message without a version is another service's.
	if message, err := model.ParseMessage(record.Value); err == nil && message.Version != 0 {
		r.highest[message.UUID] = max(highest, message.Version)
		r.stale[message.UUID] = message.Version < highest
	}
}

func (r *reading) findings() (risen []store.Doubt, repairs []queue.Job) {
	for _, doubt := range r.doubts {
		if r.stale[doubt.UUID] {
			repairs = append(repairs, queue.Job{Kind: store.Resend, Key: string(doubt.UUID), TransactionID: "tid_late_write_" + string(doubt.UUID[:8])})
		}
		if r.highest[doubt.UUID] > doubt.Highest {
			risen = append(risen, store.Doubt{UUID: doubt.UUID, Highest: r.highest[doubt.UUID]})
		}
	}
	return risen, repairs
}
