package stream

import (
	"bytes"
	"context"
	"fmt"
	"io"
)

// stub stands for a large record, and keeps none of the bytes that it was fetched in.
func (r *Record) stub() *Record {
	return &Record{Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, Time: r.Time, Key: bytes.Clone(r.Key), Left: len(r.Value)}
}

// Whole fetches a record again that a consumer has left in Kafka, and returns any other as it is.
// It is nil where the log has lost the record since.
func (c *Cluster) Whole(ctx context.Context, stub *Record) (whole *Record, err error) {
	if stub.Left == 0 {
		return stub, nil
	}
	spans, err := c.Spans(ctx, stub.Topic)
	if err != nil || stub.Partition >= len(spans) || stub.Offset < spans[stub.Partition].First || stub.Offset >= spans[stub.Partition].End {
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
