package stream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/fetch"
)

const (
	readCommitted = 1
	// fetchBytes bounds an answer, except that the broker always sends one whole batch.
	fetchBytes = 1 << 20
	// largeBytes is the size above which memory is reserved first, and never pooled.
	largeBytes = fetchBytes + 64<<10
)

// frames has reusable buffers for answers of up to largeBytes.
var frames = sync.Pool{New: func() any { return new([]byte) }}

// cursor is the place in a partition from which to fetch.
type cursor struct {
	partition int
	place
	// leaderEpoch makes the broker refuse the fetch once the partition has had another leader.
	leaderEpoch int32
	// highWatermark is the end of the log at the last fetch, and negative before it.
	highWatermark int64
}

// fetcher reads some partitions of a topic from their leader.
type fetcher struct {
	cluster *Cluster
	topic   string
	leader  string
	// reserve waits until more than largeBytes may be held in memory.
	reserve func(size int) error
	// deliver takes a record, with the place after it.
	deliver func(record *Record, after place) error
}

// fetch moves each cursor past what deliver took, and past markers, aborted transactions and compacted gaps.
// It waits for records up to maxWait. A throttled answer may leave out records that are there.
func (f *fetcher) fetch(ctx context.Context, cursors []*cursor, maxWait time.Duration) (throttled bool, err error) {
	pooled := frames.Get().(*[]byte)
	defer frames.Put(pooled)
	answer, failures := f.request(ctx, cursors, maxWait, pooled)
	for _, partition := range answer.partitions {
		i := slices.IndexFunc(cursors, func(at *cursor) bool { return at.partition == partition.number })
		if i < 0 {
			continue
		}
		err := failure(partition.code)
		if err == nil {
			cursors[i].highWatermark = partition.highWatermark
			err = f.read(partition, cursors[i])
		} else if errors.Is(err, kafka.OffsetOutOfRange) {
			err = f.rewind(ctx, cursors[i])
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("topic %s, partition %d: %w", f.topic, partition.number, err))
		}
	}
	if failures != nil && ctx.Err() == nil {
		f.cluster.refreshSoon()
	}
	return answer.throttleMs > 0, failures
}

func (f *fetcher) request(ctx context.Context, cursors []*cursor, maxWait time.Duration, pooled *[]byte) (fetchAnswer, error) {
	wanted := fetch.RequestTopic{Topic: f.topic}
	for _, at := range cursors {
		wanted.Partitions = append(wanted.Partitions, fetch.RequestPartition{
			Partition: int32(at.partition), FetchOffset: at.Offset, CurrentLeaderEpoch: at.leaderEpoch, LogStartOffset: -1,
			PartitionMaxBytes: fetchBytes / 4,
		})
	}
	request := &fetch.Request{
		ReplicaID: -1, MaxWaitTime: int32(maxWait.Milliseconds()), MinBytes: 1, MaxBytes: fetchBytes, IsolationLevel: readCommitted,
		SessionEpoch: -1,
		Topics:       []fetch.RequestTopic{wanted},
	}
	to := route{f.leader, reads}
	f.cluster.pool.awaitQuota(ctx, to)
	var frame []byte
	err := f.cluster.pool.use(ctx, to, maxWait+requestTimeout, func(c *conn) error {
		_, size, err := c.send(request)
		if err == nil {
			frame, err = f.buffer(4+size, pooled)
		}
		if err == nil {
			_, err = io.ReadFull(c.in, frame)
		}
		return err
	})
	if err != nil {
		return fetchAnswer{}, fmt.Errorf("topic %s: %w", f.topic, err)
	}
	answer, err := parseFetch(frame)
	f.cluster.pool.throttle(to, answer.throttleMs)
	return answer, err
}

// buffer returns a slice of size bytes. Up to largeBytes, the slice is the memory of reused. A larger slice is reserved and newly
// allocated, so records may keep pointing into it.
func (f *fetcher) buffer(size int, reused *[]byte) ([]byte, error) {
	if size <= largeBytes {
		*reused = slices.Grow((*reused)[:0], size)
		return (*reused)[:size], nil
	}
	if err := f.reserve(size); err != nil {
		return nil, err
	}
	return make([]byte, size), nil
}

// rewind moves a cursor whose offset is out of range to the oldest record, since repeating records is safe and skipping them is not.
func (f *fetcher) rewind(ctx context.Context, at *cursor) error {
	if at.Offset > 0 {
		now, err := f.cluster.freshLayout(ctx, f.topic)
		if err != nil {
			return err
		}
		if !at.in(now.id) {
			return errors.New("the topic has been made anew")
		}
	}
	first, err := f.cluster.askLeader(ctx, f.leader, f.topic, kafka.FirstOffset, at.partition)
	if err != nil {
		return err
	}
	if at.Offset > 0 {
		f.cluster.log.Errorf("Offset %d is no longer in partition %d of %s; reading on from the oldest record, %d", at.Offset, at.partition,
			f.topic, first[at.partition])
	}
	at.Offset = first[at.partition]
	at.epoch = noEpoch
	return nil
}

// Read visits the records in a span of one partition, outside any group.
func (c *Cluster) Read(ctx context.Context, topic string, partition int, span Span, visit func(*Record)) error {
	_, err := c.read(ctx, topic, partition, span, visit)
	return err
}

// read is Read that also returns the offset that it reached. It stops before the span's end where the leader has no more records.
func (c *Cluster) read(ctx context.Context, topic string, partition int, span Span, visit func(*Record)) (reached int64, err error) {
	known, err := c.layout(ctx, topic)
	if err != nil {
		return 0, err
	}
	f := &fetcher{cluster: c, topic: topic, leader: known.leaderOf(partition).address, reserve: func(int) error { return nil }}
	f.deliver = func(record *Record, _ place) error {
		if record.Offset < span.End {
			visit(record)
		}
		return ctx.Err()
	}
	at := &cursor{partition: partition, place: place{Position{span.First, known.id}, noEpoch}, leaderEpoch: noEpoch}
	for at.Offset < span.End {
		before := at.Offset
		throttled, err := f.fetch(ctx, []*cursor{at}, shortWait)
		if err != nil || at.Offset == before && !throttled {
			return at.Offset, err
		}
	}
	return at.Offset, nil
}
