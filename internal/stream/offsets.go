package stream

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/listoffsets"
)

// Check asks the leader of every partition for an offset, since metadata alone would come from a cache.
func (c *Cluster) Check(ctx context.Context, topics ...string) error {
	for _, topic := range topics {
		if _, err := c.offsets(ctx, topic, kafka.LastOffset); err != nil {
			return err
		}
	}
	return nil
}

// offsets gives each partition's kafka.FirstOffset or kafka.LastOffset. The last is that of committed transactions.
func (c *Cluster) offsets(ctx context.Context, topic string, which int64) ([]int64, error) {
	leaders, err := c.layout(ctx, topic)
	if err != nil {
		return nil, err
	}
	byLeader := map[int32][]int{}
	for partition, leader := range leaders {
		byLeader[leader] = append(byLeader[leader], partition)
	}
	offsets := make([]int64, len(leaders))
	for _, led := range byLeader {
		found, err := c.askLeader(ctx, topic, which, led...)
		if err != nil {
			return nil, err
		}
		for _, partition := range led {
			offsets[partition] = found[partition]
		}
	}
	return offsets, nil
}

// offset also takes a time, in milliseconds since 1970.
func (c *Cluster) offset(ctx context.Context, topic string, partition int, which int64) (int64, error) {
	found, err := c.askLeader(ctx, topic, which, partition)
	return found[partition], err
}

// askLeader takes partitions that have one leader.
func (c *Cluster) askLeader(ctx context.Context, topic string, which int64, partitions ...int) (map[int]int64, error) {
	wanted := listoffsets.RequestTopic{Topic: topic}
	for _, partition := range partitions {
		wanted.Partitions = append(wanted.Partitions, listoffsets.RequestPartition{Partition: int32(partition), CurrentLeaderEpoch: -1, Timestamp: which})
	}
	response, err := c.roundTrip(ctx, unsplit{&listoffsets.Request{ReplicaID: -1, IsolationLevel: readCommitted, Topics: []listoffsets.RequestTopic{wanted}}})
	if err != nil {
		return nil, fmt.Errorf("topic %s: %w", topic, err)
	}
	found := map[int]int64{}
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

// listOffsetsVersion is that of Kafka 2.1, like fetchVersion.
const listOffsetsVersion = 4

// unsplit goes as one request, where kafka-go would make one for each partition, each on its own connection.
type unsplit struct{ request *listoffsets.Request }

func (unsplit) ApiKey() protocol.ApiKey { return protocol.ListOffsets } //nolint:revive // kafka-go's spelling.

func (unsplit) Required(map[protocol.ApiKey]int16) bool { return true }

func (u unsplit) Broker(cluster protocol.Cluster) (protocol.Broker, error) {
	return u.request.Broker(cluster)
}

func (u unsplit) RawExchange(conn io.ReadWriter) (protocol.Message, error) {
	return protocol.RoundTrip(conn, listOffsetsVersion, 0, clientID, u.request)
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

// Read visits the records in a span of one partition, outside any group.
func (c *Cluster) Read(ctx context.Context, topic string, partition int, span Span, visit func(*Record)) error {
	at := &cursor{partition: partition, next: span.First}
	for at.next < span.End {
		before := at.next
		err := c.fetch(ctx, topic, []*cursor{at}, func(_ *cursor, record *Record) error {
			if record.Offset < span.End {
				visit(record)
			}
			return nil
		})
		if err != nil || at.next == before {
			return err
		}
	}
	return nil
}
