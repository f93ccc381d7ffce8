package stream

import (
	"context"
	"errors"
	"strings"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/offsetcommit"
	"github.com/segmentio/kafka-go/protocol/offsetfetch"
)

const (
	noEpoch = -1
	// A commit's metadata is idPrefix, the topic's ID and, where the position was stored in an OffsetStore first, storedSuffix.
	idPrefix     = "topic-id="
	storedSuffix = ";mirrored"
)

// Position is where a group stands in a partition. TopicID is "" on a broker that has no topic IDs.
type Position struct {
	Offset  int64
	TopicID string
}

// in reports whether the position belongs to the topic with the given ID. Where either ID is unknown, it reports true.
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
	// inStore is set where the position was written to an OffsetStore before it was committed.
	inStore bool
}

func (c commit) encode(partition int) offsetcommit.RequestPartition {
	metadata := idPrefix + c.TopicID
	if c.inStore {
		metadata += storedSuffix
	}
	return offsetcommit.RequestPartition{PartitionIndex: int32(partition), CommittedOffset: c.Offset, CommittedLeaderEpoch: c.epoch,
		CommittedMetadata: metadata}
}

// decodeCommit believes only the epochs that this package wrote, since some clients commit 0 for any epoch.
func decodeCommit(fetched offsetfetch.ResponsePartition) commit {
	metadata, own := strings.CutPrefix(fetched.Metadata, idPrefix)
	if !own {
		return commit{place: place{Position{Offset: fetched.CommittedOffset}, noEpoch}}
	}
	id, inStore := strings.CutSuffix(metadata, storedSuffix)
	return commit{place{Position{fetched.CommittedOffset, id}, fetched.ComittedLeaderEpoch}, inStore}
}

// committed returns a group's commits by partition. It leaves out commits that were made in an earlier topic of the same name.
func (c *Cluster) committed(ctx context.Context, group, topic string) (commits map[int]commit, topicID string, err error) {
	known, err := c.layout(ctx, topic)
	if err != nil {
		return nil, "", err
	}
	fetched, err := c.fetchOffsets(ctx, group, topic, len(known.leaders))
	commits = map[int]commit{}
	for _, partition := range fetched {
		found := decodeCommit(partition)
		if found.Offset >= 0 && found.in(known.id) {
			found.TopicID = known.id
			commits[int(partition.PartitionIndex)] = found
		}
	}
	return commits, known.id, err
}

func (c *Cluster) fetchOffsets(
	ctx context.Context, group, topic string, partitions int,
) (fetched []offsetfetch.ResponsePartition, err error) {
	wanted := offsetfetch.RequestTopic{Name: topic}
	for partition := range int32(partitions) {
		wanted.PartitionIndexes = append(wanted.PartitionIndexes, partition)
	}
	response, err := c.askCoordinator(ctx, group, requestTimeout,
		&offsetfetch.Request{GroupID: group, Topics: []offsetfetch.RequestTopic{wanted}})
	if errors.Is(err, kafka.GroupIdNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, answered := range response.(*offsetfetch.Response).Topics {
		fetched = append(fetched, answered.Partitions...)
	}
	return fetched, nil
}
