package stream

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"

	"post-publication-combiner/internal/buffers"
)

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
	slices.SortFunc(p.aborted, func(a, b fetch.ResponseTransaction) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) })
	aborting := map[int64]bool{}
	for rest := p.batches; len(rest) > magicAt; {
		size := lengthEnd + int(binary.BigEndian.Uint32(rest[lengthAt:]))
		if size > len(rest) {
			break // The broker cuts its answer off at the byte limit.
		}
		batch := rest[:size]
		rest = rest[size:]

		last, skip := int64(binary.BigEndian.Uint64(batch)), false
		if size >= batchHeaderBytes && batch[magicAt] >= 2 {
			last += int64(binary.BigEndian.Uint32(batch[lastOffsetDeltaAt:]))
			for ; len(p.aborted) > 0 && p.aborted[0].FirstOffset <= last; p.aborted = p.aborted[1:] {
				aborting[p.aborted[0].ProducerID] = true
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
		if err := deliver(at, &Record{topic, at.partition, record.Offset, record.Time, key, value, record.Headers, false}); err != nil {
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
	data := buffers.Get(pooled.Len())[:pooled.Len()]
	_, _ = io.ReadFull(pooled, data) // They are in memory.
	return data
}
