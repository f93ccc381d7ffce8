package stream

import (
	"context"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/listoffsets"
)

// Check asks the leader of every partition for an offset, since metadata alone would come from a cache.
// It also fails while the broker refuses to let a consumer join its group.
func (c *Cluster) Check(ctx context.Context, topics ...string) error {
	for _, topic := range topics {
		if _, err := c.offsets(ctx, topic, kafka.LastOffset); err != nil {
			return err
		}
	}
	return c.checkJoins()
}

// offsets returns an offset for each partition. which is kafka.FirstOffset, kafka.LastOffset (the end of the committed transactions),
// or a time in milliseconds since 1970.
func (c *Cluster) offsets(ctx context.Context, topic string, which int64) ([]int64, error) {
	known, err := c.layout(ctx, topic)
	if err != nil {
		return nil, err
	}
	byLeader := map[string][]int{}
	for partition, leader := range known.leaders {
		byLeader[leader.address] = append(byLeader[leader.address], partition)
	}
	offsets := make([]int64, len(known.leaders))
	for leader, led := range byLeader {
		found, err := c.askLeader(ctx, leader, topic, which, led...)
		if err != nil {
			return nil, err
		}
		for _, partition := range led {
			offsets[partition] = found[partition]
		}
	}
	return offsets, nil
}

func (c *Cluster) askLeader(ctx context.Context, leader, topic string, which int64, partitions ...int) (found map[int]int64, err error) {
	defer func() {
		if err != nil {
			c.refreshSoon()
		}
	}()
	wanted := listoffsets.RequestTopic{Topic: topic}
	for _, partition := range partitions {
		wanted.Partitions = append(wanted.Partitions, listoffsets.RequestPartition{Partition: int32(partition), CurrentLeaderEpoch: -1,
			Timestamp: which})
	}
	request := &listoffsets.Request{ReplicaID: -1, IsolationLevel: readCommitted, Topics: []listoffsets.RequestTopic{wanted}}
	response, err := c.pool.call(ctx, route{leader, control}, requestTimeout, request)
	if err != nil {
		return nil, fmt.Errorf("topic %s: %w", topic, err)
	}
	found = map[int]int64{}
	for _, answered := range response.(*listoffsets.Response).Topics {
		for _, result := range answered.Partitions {
			if result.ErrorCode != 0 {
				return nil, fmt.Errorf("topic %s, partition %d: %w", topic, result.Partition, kafka.Error(result.ErrorCode))
			}
			found[int(result.Partition)] = result.Offset
		}
	}
	if len(found) != len(partitions) {
		return nil, fmt.Errorf("topic %s: %w", topic, kafka.UnknownTopicOrPartition)
	}
	return found, nil
}

// Span is the offsets that a partition holds: from First up to, but not including, End.
type Span struct{ First, End int64 }

// Spans lists a topic's partitions.
func (c *Cluster) Spans(ctx context.Context, topic string) ([]Span, error) {
	first, err := c.offsets(ctx, topic, kafka.FirstOffset)
	if err != nil {
		return nil, err
	}
	end, err := c.offsets(ctx, topic, kafka.LastOffset)
	if err != nil {
		return nil, err
	}
	spans := make([]Span, min(len(first), len(end)))
	for partition := range spans {
		spans[partition] = Span{first[partition], end[partition]}
	}
	return spans, nil
}

// SpansSince is Spans for the records that were written at or after a time.
func (c *Cluster) SpansSince(ctx context.Context, topic string, since time.Time) ([]Span, error) {
	spans, err := c.Spans(ctx, topic)
	if err != nil {
		return nil, err
	}
	first, err := c.offsets(ctx, topic, since.UnixMilli())
	if err != nil {
		return nil, err
	}
	for partition := range min(len(spans), len(first)) {
		span := &spans[partition]
		span.First = min(first[partition], span.End)
		if span.First < 0 {
			span.First = span.End
		}
	}
	return spans, nil
}
