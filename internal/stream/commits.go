package stream

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/offsetcommit"
	"github.com/segmentio/kafka-go/protocol/offsetfetch"
)

const (
	noEpoch = -1
	// A commit's metadata is idPrefix, the topic's ID and, where the position was stored in a Mirror first, mirroredSuffix.
	idPrefix       = "topic-id="
	mirroredSuffix = ";mirrored"
)

// Position is where a group stands in a partition. TopicID is "" on a broker that has no topic IDs.
type Position struct {
	Offset  int64
	TopicID string
}

// in reports whether the position is one in the topic that has the given ID now, as far as can be told.
func (p Position) in(topicID string) bool {
	return p.TopicID == topicID || p.TopicID == "" || topicID == ""
}

// place is a position with the leader epoch of the record before it, by which a log that was cut back is noticed.
type place struct {
	Position
	epoch int32
}

// origin is the place before a topic's first record.
func origin(topicID string) place { return place{Position{0, topicID}, noEpoch} }

// commit is a group's committed place in a partition.
type commit struct {
	place
	mirrored bool
}

func (c commit) encode(partition int) offsetcommit.RequestPartition {
	metadata := idPrefix + c.TopicID
	if c.mirrored {
		metadata += mirroredSuffix
	}
	return offsetcommit.RequestPartition{PartitionIndex: int32(partition), CommittedOffset: c.Offset, CommittedLeaderEpoch: c.epoch, CommittedMetadata: metadata}
}

// decodeCommit believes only the epochs that this package wrote, since some clients commit 0 for any epoch.
func decodeCommit(fetched offsetfetch.ResponsePartition) commit {
	metadata, own := strings.CutPrefix(fetched.Metadata, idPrefix)
	if !own {
		return commit{place: place{Position{Offset: fetched.CommittedOffset}, noEpoch}}
	}
	id, mirrored := strings.CutSuffix(metadata, mirroredSuffix)
	return commit{place{Position{fetched.CommittedOffset, id}, fetched.ComittedLeaderEpoch}, mirrored}
}

// committed leaves out the commits that were made in an earlier topic of the same name.
func (c *Cluster) committed(ctx context.Context, group, topic string) (commits map[int]commit, topicID string, err error) { //nolint:unparam // No broker is asked for IDs yet.
	leaders, err := c.layout(ctx, topic)
	if err != nil {
		return nil, "", err
	}
	fetched, err := c.fetchOffsets(ctx, group, topic, len(leaders))
	commits = map[int]commit{}
	for _, partition := range fetched {
		if found := decodeCommit(partition); found.Offset >= 0 && found.in(topicID) {
			found.TopicID = topicID
			commits[int(partition.PartitionIndex)] = found
		}
	}
	return commits, topicID, err
}

func (c *Cluster) fetchOffsets(ctx context.Context, group, topic string, partitions int) (fetched []offsetfetch.ResponsePartition, err error) {
	wanted := offsetfetch.RequestTopic{Name: topic}
	for partition := range int32(partitions) {
		wanted.PartitionIndexes = append(wanted.PartitionIndexes, partition)
	}
	answer, err := c.roundTrip(ctx, &offsetfetch.Request{GroupID: group, Topics: []offsetfetch.RequestTopic{wanted}})
	if err == nil {
		response := answer.(*offsetfetch.Response)
		err = failure(response.ErrorCode)
		for _, answered := range response.Topics {
			fetched = answered.Partitions
			for _, partition := range fetched {
				err = errors.Join(err, failure(partition.ErrorCode))
			}
		}
	}
	if errors.Is(err, kafka.GroupIdNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("offsets of group %s: %w", group, err)
	}
	return fetched, nil
}

func (c *Cluster) commit(ctx context.Context, request *offsetcommit.Request) error {
	response, err := c.roundTrip(ctx, request)
	if err != nil {
		return err
	}
	for _, topic := range response.(*offsetcommit.Response).Topics {
		for _, partition := range topic.Partitions {
			if partition.ErrorCode != 0 {
				return kafka.Error(partition.ErrorCode)
			}
		}
	}
	return nil
}

// failure is the error that a code in a broker's answer stands for, or nil.
func failure(code int16) error {
	if code == 0 {
		return nil
	}
	return kafka.Error(code)
}
