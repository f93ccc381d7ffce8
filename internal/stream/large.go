package stream

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/segmentio/kafka-go"
)

// stub returns a stand-in for a large record, without its value and headers. The stub shares no memory with the record.
func (r *Record) stub() *Record {
	return &Record{Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, Time: r.Time, Key: bytes.Clone(r.Key),
		OmittedBytes: len(r.Value)}
}

// Whole fetches the full record for a stub that Consumer.LeaveLarge has made, and returns any other record as it is. It returns nil
// where the log has lost the record since.
func (c *Cluster) Whole(ctx context.Context, stub *Record) (whole *Record, err error) {
	if stub.OmittedBytes == 0 {
		return stub, nil
	}
	defer func() {
		if whole == nil && err == nil {
			c.log.WithField("key", string(stub.Key)).Errorf("Offset %d has gone from partition %d of %s before it was handled", stub.Offset,
				stub.Partition, stub.Topic)
		}
	}()
	if held, err := c.holds(ctx, stub); !held {
		return nil, err
	}
	reached, err := c.read(ctx, stub.Topic, stub.Partition, Span{stub.Offset, stub.Offset + 1}, func(record *Record) {
		if bytes.Equal(record.Key, stub.Key) {
			whole = record
		}
	})
	if err == nil && reached <= stub.Offset {
		err = fmt.Errorf("topic %s, partition %d, offset %d: %w", stub.Topic, stub.Partition, stub.Offset, io.ErrNoProgress)
	}
	return whole, err
}

// holds reports whether a record's offset is within its partition's log. It asks no other partition's leader.
func (c *Cluster) holds(ctx context.Context, record *Record) (bool, error) {
	known, err := c.layout(ctx, record.Topic)
	if err != nil || record.Partition >= len(known.leaders) {
		return false, err
	}
	leader := known.leaderOf(record.Partition).address
	first, err := c.askLeader(ctx, leader, record.Topic, kafka.FirstOffset, record.Partition)
	if err != nil {
		return false, err
	}
	end, err := c.askLeader(ctx, leader, record.Topic, kafka.LastOffset, record.Partition)
	return err == nil && first[record.Partition] <= record.Offset && record.Offset < end[record.Partition], err
}
