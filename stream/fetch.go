package stream

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"
)

const (
	readCommitted = 1
	// fetchVersion is the first that carries zstd batches (Kafka 2.1).
	fetchVersion = 10
	fetchWaitMs  = 500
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
	answer := response.(*fetchAnswer)
	if answer.ErrorCode != 0 {
		return kafka.Error(answer.ErrorCode)
	}
	var failures error
	for _, answered := range answer.Topics {
		for _, partition := range answered.Partitions {
			at := cursors[slices.IndexFunc(cursors, func(at *cursor) bool { return at.partition == int(partition.Partition) })]
			switch code := kafka.Error(partition.ErrorCode); code {
			case 0:
				err = partition.read(topic, at, deliver)
			case kafka.OffsetOutOfRange:
				err = c.rewind(ctx, topic, at)
			default:
				err = code
			}
			if err != nil {
				failures = errors.Join(failures, fmt.Errorf("topic %s, partition %d: %w", topic, at.partition, err))
			}
		}
	}
	return failures
}

// rewind goes to the oldest record, since repeating is safe and skipping is not.
func (c *Cluster) rewind(ctx context.Context, topic string, at *cursor) error {
	first, err := c.offset(ctx, topic, at.partition, kafka.FirstOffset)
	if err == nil {
		c.log.Errorf("Offset %d is no longer in partition %d of %s; reading on from the oldest record, %d", at.next, at.partition, topic, first)
		at.next = first
	}
	return err
}

// rawFetch leaves the answer's batches as bytes. kafka-go would decode them all at once into a 64 KiB page each,
// and drop the last offset of each, which a compacted topic needs.
type rawFetch struct{ *fetch.Request }

type fetchAnswer struct {
	CorrelationID  int32 `kafka:"min=v10,max=v10"`
	ThrottleTimeMs int32 `kafka:"min=v10,max=v10"`
	ErrorCode      int16 `kafka:"min=v10,max=v10"`
	SessionID      int32 `kafka:"min=v10,max=v10"`
	Topics         []struct {
		Topic      string             `kafka:"min=v10,max=v10"`
		Partitions []fetchedPartition `kafka:"min=v10,max=v10"`
	} `kafka:"min=v10,max=v10"`
}

type fetchedPartition struct {
	Partition        int32                       `kafka:"min=v10,max=v10"`
	ErrorCode        int16                       `kafka:"min=v10,max=v10"`
	HighWatermark    int64                       `kafka:"min=v10,max=v10"`
	LastStableOffset int64                       `kafka:"min=v10,max=v10"`
	LogStartOffset   int64                       `kafka:"min=v10,max=v10"`
	Aborted          []fetch.ResponseTransaction `kafka:"min=v10,max=v10"`
	Batches          []byte                      `kafka:"min=v10,max=v10"`
}

func (*fetchAnswer) ApiKey() protocol.ApiKey { return protocol.Fetch } //nolint:revive // kafka-go's spelling.

func (rawFetch) Required(map[protocol.ApiKey]int16) bool { return true }

var frames = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (r rawFetch) RawExchange(conn io.ReadWriter) (protocol.Message, error) {
	if err := protocol.WriteRequest(conn, fetchVersion, 0, clientID, r.Request); err != nil {
		return nil, err
	}
	var size int32
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	frame := frames.Get().(*bytes.Buffer)
	defer frames.Put(frame)
	frame.Reset()
	frame.Grow(int(max(size, 0)) + bytes.MinRead)
	if _, err := io.CopyN(frame, conn, int64(size)); err != nil {
		return nil, err
	}
	answer := new(fetchAnswer)
	return answer, protocol.Unmarshal(frame.Bytes(), fetchVersion, answer)
}

// Positions in a batch's header. Those after the magic byte hold for format 2.
const (
	lengthAt          = 8
	lengthEnd         = 12
	magicAt           = 16
	attributesAt      = 21
	lastOffsetDeltaAt = 23
	producerIDAt      = 43
	batchHeaderBytes  = 61
)

func (p *fetchedPartition) read(topic string, at *cursor, deliver func(*cursor, *Record) error) error {
	slices.SortFunc(p.Aborted, func(a, b fetch.ResponseTransaction) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) })
	aborting := map[int64]bool{}
	for rest := p.Batches; len(rest) > magicAt; {
		size := lengthEnd + int(binary.BigEndian.Uint32(rest[lengthAt:]))
		if size > len(rest) {
			break // The broker cuts its answer off at the byte limit.
		}
		batch := rest[:size]
		rest = rest[size:]

		last, skip := int64(binary.BigEndian.Uint64(batch)), false
		if size >= batchHeaderBytes && batch[magicAt] >= 2 {
			last += int64(binary.BigEndian.Uint32(batch[lastOffsetDeltaAt:]))
			for ; len(p.Aborted) > 0 && p.Aborted[0].FirstOffset <= last; p.Aborted = p.Aborted[1:] {
				aborting[p.Aborted[0].ProducerID] = true
			}
			attributes, producer := protocol.Attributes(binary.BigEndian.Uint16(batch[attributesAt:])), int64(binary.BigEndian.Uint64(batch[producerIDAt:]))
			if skip = attributes.Control() || attributes.Transactional() && aborting[producer]; attributes.Control() {
				delete(aborting, producer)
			}
		}
		if !skip {
			if err := readBatch(batch, topic, at, deliver); err != nil {
				return err
			}
		}
		at.next = max(at.next, last+1)
	}
	return nil
}

func readBatch(batch []byte, topic string, at *cursor, deliver func(*cursor, *Record) error) error {
	var set protocol.RecordSet
	length := binary.BigEndian.AppendUint32(nil, uint32(len(batch)))
	if _, err := set.ReadFrom(io.MultiReader(bytes.NewReader(length), bytes.NewReader(batch))); err != nil {
		return err
	}
	for set.Records != nil {
		record, err := set.Records.ReadRecord()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		key, value := take(record.Key), take(record.Value)
		if record.Offset < at.next {
			continue // A batch comes whole, also when the cursor is in its middle.
		}
		if err := deliver(at, &Record{topic, at.partition, record.Offset, record.Time, key, value, record.Headers}); err != nil {
			return err
		}
		at.next = record.Offset + 1
	}
	return nil
}

// take copies bytes out of kafka-go's pooled pages, and gives those back.
func take(pooled protocol.Bytes) []byte {
	if pooled == nil {
		return nil
	}
	defer pooled.Close()
	data, _ := protocol.ReadAll(pooled) // They are in memory, and of known length.
	return data
}
