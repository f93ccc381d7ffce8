package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/describegroups"
	"github.com/segmentio/kafka-go/protocol/findcoordinator"
	"github.com/segmentio/kafka-go/protocol/heartbeat"
	"github.com/segmentio/kafka-go/protocol/joingroup"
	"github.com/segmentio/kafka-go/protocol/leavegroup"
	"github.com/segmentio/kafka-go/protocol/offsetcommit"
	"github.com/segmentio/kafka-go/protocol/offsetfetch"
	"github.com/segmentio/kafka-go/protocol/syncgroup"
)

// Uncommitted returns, for each partition of a topic, the offsets that a group has yet to commit.
func (c *Cluster) Uncommitted(ctx context.Context, group, topic string) ([]Span, error) {
	committed, _, err := c.committed(ctx, group, topic)
	if err != nil {
		return nil, err
	}
	spans, err := c.Spans(ctx, topic)
	for partition, span := range spans {
		spans[partition].First = min(max(span.First, committed[partition].Offset), span.End)
	}
	return spans, err
}

// CommittedPartitions lists the partitions of a topic on which a group has a committed offset.
func (c *Cluster) CommittedPartitions(ctx context.Context, group, topic string) ([]int, error) {
	committed, _, err := c.committed(ctx, group, topic)
	return slices.Sorted(maps.Keys(committed)), err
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
	note := offsetcommit.RequestTopic{Name: topic,
		Partitions: []offsetcommit.RequestPartition{{CommittedLeaderEpoch: noEpoch, CommittedMetadata: text}}}
	_, err := c.askCoordinator(ctx, group, requestTimeout, &offsetcommit.Request{GroupID: group, GenerationID: -1,
		Topics: []offsetcommit.RequestTopic{note}})
	return err
}

// Members counts this service's replicas in a group. Other programs in it do not count.
func (c *Cluster) Members(ctx context.Context, group string) (count int, err error) {
	response, err := c.askCoordinator(ctx, group, requestTimeout, &describegroups.Request{Groups: []string{group}})
	if errors.Is(err, kafka.GroupIdNotFound) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	for _, described := range response.(*describegroups.Response).Groups {
		for _, member := range described.Members {
			if member.ClientID == clientID {
				count++
			}
		}
	}
	return count, nil
}

// askCoordinator sends a request to a group's coordinator, and tries once more where the coordinator has moved. Where the answer has
// an error code, it returns both the answer and the error.
func (c *Cluster) askCoordinator(
	ctx context.Context, group string, timeout time.Duration, request protocol.Message,
) (response protocol.Message, err error) {
	for range 2 {
		var coordinator string
		coordinator, err = c.coordinator(ctx, group)
		if err != nil {
			break
		}
		response, err = c.pool.call(ctx, route{coordinator, control}, timeout, request)
		unanswered := err != nil && !errors.Is(err, context.Canceled)
		if err == nil {
			err = failure(groupErrorCode(response))
		}
		moved := errors.Is(err, kafka.NotCoordinatorForGroup) || errors.Is(err, kafka.GroupCoordinatorNotAvailable) ||
			errors.Is(err, errNotSent)
		if moved || unanswered {
			c.setCoordinator(group, "")
		}
		if !moved {
			break
		}
	}
	if err != nil {
		err = fmt.Errorf("group %s: %w", group, err)
	}
	return response, err
}

func (c *Cluster) coordinator(ctx context.Context, group string) (string, error) {
	c.mu.Lock()
	known := c.coordinators[group]
	c.mu.Unlock()
	if known != "" {
		return known, nil
	}
	response, err := c.askAny(ctx, &findcoordinator.Request{Key: group})
	if err != nil {
		return "", err
	}
	found := response.(*findcoordinator.Response)
	if found.ErrorCode != 0 {
		return "", kafka.Error(found.ErrorCode)
	}
	known = address(found.Host, found.Port)
	c.setCoordinator(group, known)
	return known, nil
}

func (c *Cluster) setCoordinator(group, address string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.coordinators[group] = address
}

// groupErrorCode is the first error code in a coordinator's answer, or 0.
func groupErrorCode(response protocol.Message) (code int16) {
	switch r := response.(type) {
	case *joingroup.Response:
		code = r.ErrorCode
	case *syncgroup.Response:
		code = r.ErrorCode
	case *heartbeat.Response:
		code = r.ErrorCode
	case *leavegroup.Response:
		code = r.ErrorCode
	case *describegroups.Response:
		for _, group := range r.Groups {
			code = cmp.Or(code, group.ErrorCode)
		}
	case *offsetcommit.Response:
		for _, topic := range r.Topics {
			for _, partition := range topic.Partitions {
				code = cmp.Or(code, partition.ErrorCode)
			}
		}
	case *offsetfetch.Response:
		code = r.ErrorCode
		for _, topic := range r.Topics {
			for _, partition := range topic.Partitions {
				code = cmp.Or(code, partition.ErrorCode)
			}
		}
	}
	return code
}
