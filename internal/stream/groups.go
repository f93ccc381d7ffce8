package stream

import (
	"context"
	"fmt"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/describegroups"
	"github.com/segmentio/kafka-go/protocol/offsetcommit"
)

// Lag is how many records a group has yet to commit, in each partition of a topic.
func (c *Cluster) Lag(ctx context.Context, group, topic string) ([]int64, error) {
	committed, _, err := c.committed(ctx, group, topic)
	if err != nil {
		return nil, err
	}
	spans, err := c.Spans(ctx, topic)
	if err != nil {
		return nil, err
	}
	lags := make([]int64, len(spans))
	for partition, span := range spans {
		lags[partition] = max(span.End-max(span.First, committed[partition].Offset), 0)
	}
	return lags, nil
}

// Note returns the text that SetNote left with a group, or "".
func (c *Cluster) Note(ctx context.Context, group, topic string) (string, error) {
	fetched, err := c.fetchOffsets(ctx, group, topic, 1)
	if len(fetched) == 0 {
		return "", err
	}
	return fetched[0].Metadata, nil
}

// SetNote keeps a short text in Kafka, as the commit metadata of a group that has no members.
// Kafka forgets it after offsets.retention.minutes, unless it is set again.
func (c *Cluster) SetNote(ctx context.Context, group, topic, text string) error {
	note := offsetcommit.RequestTopic{Name: topic, Partitions: []offsetcommit.RequestPartition{{CommittedLeaderEpoch: noEpoch, CommittedMetadata: text}}}
	return c.commit(ctx, &offsetcommit.Request{GroupID: group, GenerationID: -1, Topics: []offsetcommit.RequestTopic{note}})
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
