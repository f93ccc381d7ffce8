package shadow

import (
	"context"
	"fmt"
	"time"

	"post-publication-combiner/internal/stream"
	"post-publication-combiner/internal/wait"
)

// kafkaPatience is how long Kafka may be away before the run fails.
const kafkaPatience = 15 * time.Second

// reader follows a topic outside any group.
type reader struct {
	cluster *stream.Cluster
	topic   string
	next    map[int]int64
}

func (r *reader) patiently(ctx context.Context, try func(context.Context) error) error {
	var end time.Time
	for pause := wait.NewBackoff(); ; {
		err := try(ctx)
		if err == nil {
			return nil
		}
		if end.IsZero() {
			end = time.Now().Add(kafkaPatience)
		}
		if time.Now().After(end) || !pause.Sleep(ctx) {
			return fmt.Errorf("reading %s: %w", r.topic, err)
		}
	}
}

func (r *reader) seek(ctx context.Context, since time.Time) error {
	return r.patiently(ctx, func(ctx context.Context) error {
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
	err := r.patiently(ctx, func(ctx context.Context) (err error) {
		spans, err = r.cluster.Spans(ctx, r.topic)
		return err
	})
	for more := true; more && err == nil; {
		more = false
		for partition := 0; partition < len(spans) && err == nil; partition++ {
			end := min(spans[partition].End, max(r.next[partition], spans[partition].First)+readStep)
			err = r.patiently(ctx, func(ctx context.Context) error {
				return r.cluster.Read(ctx, r.topic, partition, stream.Span{First: r.next[partition], End: end}, func(record *stream.Record) {
					r.next[partition] = record.Offset + 1
					visit(record)
				})
			})
			r.next[partition] = end
			more = more || end < spans[partition].End
		}
	}
	return err
}
