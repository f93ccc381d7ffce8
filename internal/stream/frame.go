package stream

import (
	"encoding/binary"
	"io"

	"github.com/segmentio/kafka-go/protocol/fetch"
)

// scanner reads Kafka's numbers and strings from a byte slice. A read past the end sets short, and returns the bytes that are left.
type scanner struct {
	rest  []byte
	short bool
}

// take returns the next length bytes, or nil for the length -1, which stands for null.
func (s *scanner) take(length int64) []byte {
	if length < 0 {
		return nil
	}
	if length > int64(len(s.rest)) {
		s.short = true
		length = int64(len(s.rest))
	}
	taken := s.rest[:length:length]
	s.rest = s.rest[length:]
	return taken
}

// int reads a signed number of so many bytes.
func (s *scanner) int(length int64) int64 {
	var word [8]byte
	copy(word[:], s.take(length))
	return int64(binary.BigEndian.Uint64(word[:])) >> (64 - 8*length)
}

func (s *scanner) varint() int64 {
	number, length := binary.Varint(s.rest)
	s.short = s.short || length <= 0
	s.take(int64(length))
	return number
}

// fetchAnswer is an answer for one topic, and points into the bytes that it came in. kafka-go would decode
// all its batches at once into a 64 KiB page each, and drop the last offset of each, which a compacted topic needs.
type fetchAnswer struct {
	throttleMs int32
	partitions []fetchedPartition
}

type fetchedPartition struct {
	number        int
	code          int16
	highWatermark int64
	aborted       []fetch.ResponseTransaction
	batches       []byte
}

func parseFetch(frame []byte) (answer fetchAnswer, err error) {
	s := scanner{rest: frame}
	s.take(8) // The size and the correlation id.
	answer.throttleMs = int32(s.int(4))
	if err := failure(int16(s.int(2))); err != nil {
		return answer, err
	}
	s.take(4) // The session id.
	for topics := s.int(4); topics > 0 && !s.short; topics-- {
		s.take(s.int(2)) // Its name.
		for count := s.int(4); count > 0 && !s.short; count-- {
			p := fetchedPartition{number: int(s.int(4)), code: int16(s.int(2)), highWatermark: s.int(8)}
			s.take(16) // The last stable offset and the log's start.
			for aborted := s.int(4); aborted > 0 && !s.short; aborted-- {
				p.aborted = append(p.aborted, fetch.ResponseTransaction{ProducerID: s.int(8), FirstOffset: s.int(8)})
			}
			p.batches = s.take(s.int(4))
			answer.partitions = append(answer.partitions, p)
		}
	}
	if s.short {
		return fetchAnswer{}, io.ErrUnexpectedEOF
	}
	return answer, nil
}
