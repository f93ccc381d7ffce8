package stream

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go"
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
	// Compacted keeps only the last record of each key.
	Compacted bool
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
	cleanup := "delete"
	if t.Compacted {
		cleanup = "compact"
	}
	return kafka.TopicConfig{Topic: t.Name, NumPartitions: t.Partitions, ReplicationFactor: replication, ConfigEntries: []kafka.ConfigEntry{
		{ConfigName: "cleanup.policy", ConfigValue: cleanup},
		{ConfigName: "max.message.bytes", ConfigValue: strconv.Itoa(t.MaxRecordBytes)},
		{ConfigName: "retention.ms", ConfigValue: strconv.FormatInt(retention, 10)},
		{ConfigName: "retention.bytes", ConfigValue: "-1"},
	}}
}
