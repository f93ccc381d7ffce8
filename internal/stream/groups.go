package stream

import (
	"context"
	"errors"
	"fmt"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/describegroups"
)

// Lag is how many records a group has yet to commit, in each partition of a topic.
func (c *Cluster) Lag(ctx context.Context, group, topic string) ([]int64, error) {
	leaders, err := c.layout(ctx, topic)
	if err != nil {
		return nil, err
	}
	committed, err := c.committed(ctx, group, topic, len(leaders))
	if err != nil {
		return nil, err
	}
	spans, err := c.Spans(ctx, topic)
	if err != nil {
		return nil, err
	}
	lags := make([]int64, len(spans))
	for partition, span := range spans {
		lags[partition] = max(span.End-max(span.First, committed[partition].CommittedOffset), 0)
	}
	return lags, nil
}

func (c *Cluster) committed(ctx context.Context, group, topic string, partitions int) (map[int]kafka.OffsetFetchPartition, error) {
	numbers := make([]int, partitions)
	for i := range numbers {
		numbers[i] = i
	}
	response, err := c.client.OffsetFetch(ctx, &kafka.OffsetFetchRequest{GroupID: group, Topics: map[string][]int{topic: numbers}})
	committed := map[int]kafka.OffsetFetchPartition{}
	if err == nil {
		err = response.Error
		for _, partition := range response.Topics[topic] {
			if err = errors.Join(err, partition.Error); partition.CommittedOffset >= 0 {
				committed[partition.Partition] = partition
			}
		}
	}
	if err != nil && !errors.Is(err, kafka.GroupIdNotFound) {
		return nil, fmt.Errorf("offsets of group %s: %w", group, err)
	}
	return committed, nil
}

func (c *Cluster) commit(ctx context.Context, request *kafka.OffsetCommitRequest) error {
	response, err := c.client.OffsetCommit(ctx, request)
	if err != nil {
		return err
	}
	for _, partitions := range response.Topics {
		for _, partition := range partitions {
			if partition.Error != nil {
				return partition.Error
			}
		}
	}
	return nil
}

// Note returns the text that SetNote left with a group, or "".
func (c *Cluster) Note(ctx context.Context, group, topic string) (string, error) {
	committed, err := c.committed(ctx, group, topic, 1)
	return committed[0].Metadata, err
}

// SetNote keeps a short text in Kafka, as the commit metadata of a group that has no members.
// Kafka forgets it after offsets.retention.minutes, unless it is set again.
func (c *Cluster) SetNote(ctx context.Context, group, topic, text string) error {
	return c.commit(ctx, &kafka.OffsetCommitRequest{GroupID: group, GenerationID: -1, Topics: map[string][]kafka.OffsetCommit{topic: {{Metadata: text}}}})
}

// Members counts this service's replicas in a group. Other programs in it do not count.
func (c *Cluster) Members(ctx context.Context, group string) (int, error) {
	response, err := c.roundTrip(ctx, &describegroups.Request{Groups: []string{group}})
	if err != nil {
		return 0, err
	}
	count := 0
	for _, described := range response.(*describegroups.Response).Groups {
		if code := kafka.Error(described.ErrorCode); code != 0 && code != kafka.GroupIdNotFound {
			return 0, fmt.Errorf("group %s: %w", group, code)
		}
		for _, member := range described.Members {
			if member.ClientID == clientID {
				count++
			}
		}
	}
	return count, nil
}
