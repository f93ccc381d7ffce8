package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/fetch"
)

const (
	readCommitted = 1
	fetchWaitMs   = 500
	// fetchBytes bounds an answer, except that the broker always sends one whole batch.
	fetchBytes = 1 << 20
)

// cursor is the next offset to fetch from a partition.
type cursor struct {
	partition int
	next      int64
}

// fetch asks one leader for its partitions' records, and moves each cursor past what deliver took,
// and past markers, aborted transactions and compacted gaps.
func (c *Cluster) fetch(ctx context.Context, topic string, cursors []*cursor, deliver func(*cursor, *Record) error) error {
	wanted := fetch.RequestTopic{Topic: topic}
	for _, at := range cursors {
		wanted.Partitions = append(wanted.Partitions, fetch.RequestPartition{
			Partition: int32(at.partition), FetchOffset: at.next, CurrentLeaderEpoch: -1, LogStartOffset: -1, PartitionMaxBytes: fetchBytes / 4,
		})
	}
	response, err := c.roundTrip(ctx, rawFetch{&fetch.Request{
		ReplicaID: -1, MaxWaitTime: fetchWaitMs, MinBytes: 1, MaxBytes: fetchBytes, IsolationLevel: readCommitted, SessionEpoch: -1,
		Topics: []fetch.RequestTopic{wanted},
	}})
	if err != nil {
		return err
	}
	frame := response.(*fetchFrame)
	defer frames.Put(frame)
	partitions, failures := frame.partitions()
	for _, partition := range partitions {
		at := cursors[slices.IndexFunc(cursors, func(at *cursor) bool { return at.partition == partition.number })]
		switch partition.code {
		case 0:
			err = partition.read(topic, at, deliver)
		case kafka.OffsetOutOfRange:
			err = c.rewind(ctx, topic, at)
		default:
			err = partition.code
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("topic %s, partition %d: %w", topic, at.partition, err))
		}
	}
	return failures
}

// rewind goes to the oldest record, since repeating is safe and skipping is not.
func (c *Cluster) rewind(ctx context.Context, topic string, at *cursor) error {
	first, err := c.offset(ctx, topic, at.partition, kafka.FirstOffset)
	if err == nil {
		if at.next > 0 {
			c.log.Errorf("Offset %d is no longer in partition %d of %s; reading on from the oldest record, %d", at.next, at.partition, topic, first)
		}
		at.next = first
	}
	return err
}
