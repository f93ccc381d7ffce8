package stream

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/listoffsets"
	"github.com/segmentio/kafka-go/protocol/metadata"
)

// layout is a topic's leader for each partition, by partition number.
type layout []int32

// describe answers from kafka-go's cache, also after the brokers have gone.
func (c *Cluster) describe(ctx context.Context, topic string) (*metadata.ResponseTopic, error) {
	response, err := c.roundTrip(ctx, &metadata.Request{TopicNames: []string{topic}})
	if err != nil {
		return nil, err
	}
	described := &response.(*metadata.Response).Topics[0]
	if described.ErrorCode != 0 {
		return nil, fmt.Errorf("topic %s: %w", topic, kafka.Error(described.ErrorCode))
	}
	if len(described.Partitions) == 0 {
		return nil, fmt.Errorf("topic %s: %w", topic, kafka.LeaderNotAvailable)
	}
	return described, nil
}

func (c *Cluster) layout(ctx context.Context, topic string) (layout, error) {
	described, err := c.describe(ctx, topic)
	if err != nil {
		return nil, err
	}
	leaders := make(layout, len(described.Partitions))
	for i, partition := range described.Partitions {
		leaders[i] = partition.LeaderID
	}
	return leaders, nil
}

// Topic is one that the service creates for itself.
type Topic struct {
	Name           string
	Partitions     int
	MaxRecordBytes int
	// Retention is 0 to keep records for ever.
	Retention time.Duration
}

// Ensure creates those topics that are missing, with the replication of another. One that exists is left as it is.
func (c *Cluster) Ensure(ctx context.Context, replicatedLike string, topics ...Topic) error {
	var missing []kafka.TopicConfig
	for _, topic := range topics {
		if _, err := c.describe(ctx, topic.Name); err == nil {
			continue
		} else if !errors.Is(err, kafka.UnknownTopicOrPartition) {
			return err
		}
		like, err := c.describe(ctx, replicatedLike)
		if err != nil {
			return err
		}
		missing = append(missing, topic.config(len(like.Partitions[0].ReplicaNodes)))
	}
	if len(missing) == 0 {
		return nil
	}
	response, err := c.client.CreateTopics(ctx, &kafka.CreateTopicsRequest{Topics: missing})
	if err != nil {
		return fmt.Errorf("creating topics: %w", err)
	}
	for _, topic := range missing {
		if err := response.Errors[topic.Topic]; err != nil && !errors.Is(err, kafka.TopicAlreadyExists) {
			return fmt.Errorf("creating topic %s: %w", topic.Topic, err)
		}
		if _, err := c.describe(ctx, topic.Topic); err != nil {
			return err
		}
	}
	return nil
}

func (t Topic) config(replication int) kafka.TopicConfig {
	retention := int64(-1)
	if t.Retention > 0 {
		retention = t.Retention.Milliseconds()
	}
	return kafka.TopicConfig{Topic: t.Name, NumPartitions: t.Partitions, ReplicationFactor: replication, ConfigEntries: []kafka.ConfigEntry{
		{ConfigName: "cleanup.policy", ConfigValue: "delete"},
		{ConfigName: "max.message.bytes", ConfigValue: strconv.Itoa(t.MaxRecordBytes)},
		{ConfigName: "retention.ms", ConfigValue: strconv.FormatInt(retention, 10)},
		{ConfigName: "retention.bytes", ConfigValue: "-1"},
	}}
}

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
	offsets := make([]int64, len(leaders))
	for partition := range leaders {
		if offsets[partition], err = c.offset(ctx, topic, partition, which); err != nil {
			return nil, err
		}
	}
	return offsets, nil
}

func (c *Cluster) offset(ctx context.Context, topic string, partition int, which int64) (int64, error) {
	response, err := c.roundTrip(ctx, &listoffsets.Request{ReplicaID: -1, IsolationLevel: readCommitted, Topics: []listoffsets.RequestTopic{{
		Topic: topic, Partitions: []listoffsets.RequestPartition{{Partition: int32(partition), CurrentLeaderEpoch: -1, Timestamp: which}},
	}}})
	if err != nil {
		return 0, fmt.Errorf("topic %s, partition %d: %w", topic, partition, err)
	}
	code := kafka.UnknownTopicOrPartition
	if topics := response.(*listoffsets.Response).Topics; len(topics) == 1 && len(topics[0].Partitions) == 1 {
		if code = kafka.Error(topics[0].Partitions[0].ErrorCode); code == 0 {
			return topics[0].Partitions[0].Offset, nil
		}
	}
	return 0, fmt.Errorf("topic %s, partition %d: %w", topic, partition, code)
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
