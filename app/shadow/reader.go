package shadow

import (
	"context"
	"fmt"
	"time"

	"post-publication-combiner/internal/stream"
	"post-publication-combiner/internal/wait"
)

// kafkaTimeout is how long Kafka may be away before the run fails.
const kafkaTimeout = 15 * time.Second

// reader follows a topic outside any group.
type reader struct {
	cluster *stream.Cluster
	topic   string
	next    map[int]int64
}

func (r *reader) retry(ctx context.Context, try func(context.Context) error) error {
	var end time.Time
	for pause := wait.NewBackoff(); ; {
		err := try(ctx)
		if err == nil {
			return nil
		}
		if end.IsZero() {
			end = time.Now().Add(kafkaTimeout)
		}
		if time.Now().After(end) || !pause.Sleep(ctx) {
			return fmt.Errorf("reading %s: %w", r.topic, err)
		}
	}
}

func (r *reader) seek(ctx context.Context, since time.Time) error {
	return r.retry(ctx, func(ctx context.Context) error {
		spans, err := r.cluster.SpansSince(ctx, r.topic, since)
		r.next = map[int]int64{}
		for partition, span := range spans {
			r.next[partition] = span.First
		}
		return err
	})
}

// catchUp visits the records that the topic has now.
func (r *reader) catchUp(ctx context.Context, visit func(*stream.Record)) error {
	var spans []stream.Span
	err := r.retry(ctx, func(ctx context.Context) (err error) {
		spans, err = r.cluster.Spans(ctx, r.topic)
		return err
	})
	if err != nil {
		return err
	}
	// The partitions take turns, so that records are visited roughly in the order of their time.
	for more := true; more; {
		more = false
		for partition, span := range spans {
			end := min(span.End, max(r.next[partition], span.First)+readStep)
			if err := r.readUntil(ctx, partition, end, visit); err != nil {
				return err
			}
			more = more || end < span.End
		}
	}
	return nil
}

// readUntil visits a partition's unread records before the offset end.
func (r *reader) readUntil(ctx context.Context, partition int, end int64, visit func(*stream.Record)) error {
	err := r.retry(ctx, func(ctx context.Context) error {
		return r.cluster.Read(ctx, r.topic, partition, stream.Span{First: r.next[partition], End: end}, func(record *stream.Record) {
			r.next[partition] = record.Offset + 1
			visit(record)
		})
	})
	r.next[partition] = end
	return err
}
