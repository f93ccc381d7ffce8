package stream

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"

	"post-publication-combiner/internal/buffers"
)

const (
	// These are byte positions in a batch's header. The first two are the same in every message format.
	lengthEnd    = 12
	magicAt      = 16
	attributesAt = 21
	// logAppendTime is the attribute that gives all records of a batch the time at which the broker took it.
	logAppendTime = 1 << 3
	// maxHeaders limits a record's headers, since a header takes far more memory than the two bytes that can encode it.
	maxHeaders = 10_000
)

var errMalformed = errors.New("the batch is malformed")

// recordBatch is a batch in Kafka's message format 2.
type recordBatch struct {
	first, last         int64
	epoch               int32
	checksum            uint32
	attributes          protocol.Attributes
	firstTime, lastTime int64
	producer, count     int64
	records             []byte
}

func parseBatch(raw []byte) (b recordBatch) {
	s := scanner{rest: raw}
	b.first = s.int(8)
	s.take(4) // The length.
	b.epoch = int32(s.int(4))
	s.take(1) // The format.
	b.checksum = uint32(s.int(4))
	b.attributes = protocol.Attributes(s.int(2))
	b.last = b.first + s.int(4)
	b.firstTime = s.int(8)
	b.lastTime = s.int(8)
	b.producer = s.int(8)
	s.take(6) // The producer's epoch and sequence number.
	b.count = s.int(4)
	b.records = s.rest
	return b
}

func (f *fetcher) read(p fetchedPartition, at *cursor) error {
	slices.SortFunc(p.aborted, func(a, b fetch.ResponseTransaction) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) })
	aborting := map[int64]bool{}
	for rest := p.batches; len(rest) > attributesAt; {
		size := lengthEnd + int(binary.BigEndian.Uint32(rest[lengthEnd-4:]))
		if size > len(rest) {
			break // The broker cuts its answer off at the byte limit.
		}
		if size <= attributesAt {
			return errMalformed
		}
		raw := rest[:size]
		rest = rest[size:]
		if raw[magicAt] < 2 {
			if err := f.readMessageSet(raw, at); err != nil {
				return err
			}
			continue
		}

		b := parseBatch(raw)
		if crc32.Checksum(raw[attributesAt:], crc32.MakeTable(crc32.Castagnoli)) != b.checksum {
			return errors.New("a batch fails its checksum")
		}
		for len(p.aborted) > 0 && p.aborted[0].FirstOffset <= b.last {
			aborting[p.aborted[0].ProducerID] = true
			p.aborted = p.aborted[1:]
		}
		aborted := b.attributes.Transactional() && aborting[b.producer]
		if b.attributes.Control() {
			delete(aborting, b.producer)
		} else if !aborted {
			if err := f.readBatch(&b, raw, at); err != nil {
				return err
			}
		}
		if at.Offset <= b.last {
			at.place = place{Position{b.last + 1, at.TopicID}, b.epoch}
		}
	}
	return nil
}

// readBatch delivers a batch's records. A batch that cannot be decoded is delivered as one truncated record,
// since it has passed its checksum, and so another fetch would not help.
func (f *fetcher) readBatch(b *recordBatch, raw []byte, at *cursor) error {
	err := f.eachBody(b, func(body []byte, cut bool) error {
		record, err := b.decode(body, cut)
		if err != nil {
			return err
		}
		return f.pass(record, b.epoch, at)
	})
	if !errors.Is(err, errMalformed) {
		return err
	}
	f.cluster.log.WithError(err).Errorf("Offsets %d to %d in partition %d of %s cannot be read as records", at.Offset, b.last, at.partition,
		f.topic)
	return f.pass(&Record{Offset: b.last, Time: time.UnixMilli(b.lastTime), Value: copyIfPooled(raw, len(raw)), Truncated: true}, b.epoch,
		at)
}

// pass delivers a record and moves the cursor past it. It skips records before the cursor, since the broker sends whole batches.
func (f *fetcher) pass(record *Record, epoch int32, at *cursor) error {
	if record.Offset < at.Offset {
		return nil
	}
	record.Topic = f.topic
	record.Partition = at.partition
	after := place{Position{record.Offset + 1, at.TopicID}, epoch}
	if err := f.deliver(record, after); err != nil {
		return err
	}
	at.place = after
	return nil
}

func (b *recordBatch) decode(body []byte, cut bool) (*Record, error) {
	s := scanner{rest: body}
	s.take(1) // Attributes, which are unused.
	written := b.firstTime + s.varint()
	if b.attributes&logAppendTime != 0 {
		written = b.lastTime
	}
	record := &Record{Time: time.UnixMilli(written), Offset: b.first + s.varint()}
	record.Key = copyIfPooled(s.take(s.varint()), len(body))
	record.Value = copyIfPooled(s.take(s.varint()), len(body))
	count := s.varint()
	if count > 0 {
		s.rest = copyIfPooled(s.rest, len(body))
		record.Headers = make([]Header, min(count, maxHeaders))
		for i := range record.Headers {
			record.Headers[i] = Header{Key: string(s.take(s.varint())), Value: s.take(s.varint())}
		}
	}
	if s.short && !cut {
		return nil, errMalformed
	}
	record.Truncated = cut || count > maxHeaders
	return record, nil
}

// copyIfPooled copies part out of a buffer of whole bytes, so that the buffer can be reused. A buffer of more than largeBytes is never
// reused, so part is then returned as it is.
func copyIfPooled(part []byte, whole int) []byte {
	if part == nil || whole > largeBytes {
		return part
	}
	return append(buffers.Get(len(part)), part...)
}

// readMessageSet leaves the formats from before Kafka 0.11 to kafka-go.
func (f *fetcher) readMessageSet(raw []byte, at *cursor) error {
	var set protocol.RecordSet
	length := binary.BigEndian.AppendUint32(nil, uint32(len(raw)))
	if _, err := set.ReadFrom(io.MultiReader(bytes.NewReader(length), bytes.NewReader(raw))); err != nil {
		return err
	}
	for set.Records != nil {
		message, err := set.Records.ReadRecord()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		key, _ := protocol.ReadAll(message.Key) // Both are in memory.
		value, _ := protocol.ReadAll(message.Value)
		if err := f.pass(&Record{Offset: message.Offset, Time: message.Time, Key: key, Value: value}, noEpoch, at); err != nil {
			return err
		}
	}
	at.Offset = max(at.Offset, int64(binary.BigEndian.Uint64(raw))+1)
	return nil
}
