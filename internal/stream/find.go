package stream

import (
	"bytes"
	"context"
	"time"

	"post-publication-combiner/internal/murmur"
)

const (
	findStep = 200
	// findLimit is how many records Find reads before it gives up.
	findLimit = 50_000
)

// Find returns the first record of a key, written at or after a time, that match accepts. It is nil where there is none.
func (c *Cluster) Find(
	ctx context.Context, topic string, key []byte, since time.Time, match func(*Record) bool,
) (found *Record, err error) {
	spans, err := c.SpansSince(ctx, topic, since)
	if err != nil {
		return nil, err
	}
	partition := int(murmur.Hash(key) % int64(len(spans)))
	first := spans[partition].First
	end := min(spans[partition].End, first+findLimit)
	for ; first < end && found == nil; first += findStep {
		err := c.Read(ctx, topic, partition, Span{first, min(first+findStep, end)}, func(record *Record) {
			if found == nil && bytes.Equal(record.Key, key) && match(record) {
				found = record
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// Find is Cluster.Find in the producer's topic.
func (p *Producer) Find(ctx context.Context, key []byte, since time.Time, match func(*Record) bool) (*Record, error) {
	return p.cluster.Find(ctx, p.topic, key, since, match)
}
