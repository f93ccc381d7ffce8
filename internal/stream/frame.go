package stream

import (
	"bytes"
	"encoding/binary"
	"io"
	"sync"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"
)

// fetchVersion is the first that carries zstd batches (Kafka 2.1).
const fetchVersion = 10

// rawFetch leaves the answer as bytes. kafka-go would decode all its batches at once into a 64 KiB page each,
// and drop the last offset of each, which a compacted topic needs.
type rawFetch struct{ *fetch.Request }

// fetchFrame is the answer to a rawFetch for one topic.
type fetchFrame struct {
	bytes.Buffer
	short bool
}

var frames = sync.Pool{New: func() any { return new(fetchFrame) }}

func (*fetchFrame) ApiKey() protocol.ApiKey { return protocol.Fetch } //nolint:revive // kafka-go's spelling.

func (rawFetch) Required(map[protocol.ApiKey]int16) bool { return true }

func (r rawFetch) RawExchange(conn io.ReadWriter) (protocol.Message, error) {
	if err := protocol.WriteRequest(conn, fetchVersion, 0, clientID, r.Request); err != nil {
		return nil, err
	}
	var size int32
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	frame := frames.Get().(*fetchFrame)
	frame.Reset()
	frame.Grow(int(max(size, 0)) + bytes.MinRead)
	_, err := io.CopyN(frame, conn, int64(size))
	return frame, err
}

// fetchedPartition points into its frame.
type fetchedPartition struct {
	number  int
	code    kafka.Error
	aborted []fetch.ResponseTransaction
	batches []byte
}

func (f *fetchFrame) partitions() (partitions []fetchedPartition, err error) {
	f.short = false
	f.take(8) // The correlation id and the throttle time.
	if code := kafka.Error(f.int(2)); code != 0 {
		return nil, code
	}
	f.take(4) // The session id.
	for topics := f.int(4); topics > 0 && !f.short; topics-- {
		f.take(f.int(2)) // Its name.
		for count := f.int(4); count > 0 && !f.short; count-- {
			p := fetchedPartition{number: int(f.int(4)), code: kafka.Error(f.int(2))}
			f.take(24) // The high watermark, the last stable offset and the log's start.
			for aborted := f.int(4); aborted > 0 && !f.short; aborted-- {
				p.aborted = append(p.aborted, fetch.ResponseTransaction{ProducerID: f.int(8), FirstOffset: f.int(8)})
			}
			p.batches = f.take(f.int(4))
			partitions = append(partitions, p)
		}
	}
	if f.short {
		return nil, io.ErrUnexpectedEOF
	}
	return partitions, nil
}

// take reads nothing for the length -1, which stands for null.
func (f *fetchFrame) take(length int64) []byte {
	f.short = f.short || length > int64(f.Len())
	return f.Next(int(max(length, 0)))
}

// int reads a signed number of so many bytes.
func (f *fetchFrame) int(length int64) int64 {
	var word [8]byte
	copy(word[:], f.take(length))
	return int64(binary.BigEndian.Uint64(word[:])) >> (64 - 8*length)
}
