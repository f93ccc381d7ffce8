package stream

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/segmentio/kafka-go/compress"
)

const (
	// maxInflatedRecord is where a compressed record is cut off. It is well above the largest event.
	maxInflatedRecord = 20 << 20
	// maxInflatedBlock bounds what a codec must hold at once: a block of snappy, or the window of zstd.
	maxInflatedBlock = 32 << 20

	// Java's client frames snappy in blocks, after a header that starts like this.
	xerialMagic       = "\x82SNAPPY\x00"
	xerialHeaderBytes = 16
)

var zstdDecoders = sync.Pool{New: func() any {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxInflatedBlock)) // The options are valid.
	return decoder
}}

// eachBody visits the bytes of a batch's records. It inflates one at a time, so that memory does not grow with the batch.
func (f *fetcher) eachBody(b *recordBatch, visit func(body []byte, cut bool) error) error {
	if b.attributes.Compression() == compress.None {
		s := scanner{rest: b.records}
		for range b.count {
			body := s.take(s.varint())
			if s.short {
				return errMalformed
			}
			if err := visit(body, false); err != nil {
				return err
			}
		}
		return nil
	}

	if b.attributes.Compression() == compress.Snappy && !bytes.HasPrefix(b.records, []byte(xerialMagic)) {
		size, _ := snappy.DecodedLen(b.records) // Reading reports a malformed block.
		if size > largeBytes {
			if err := f.reserve(size); err != nil {
				return err
			}
		}
	}
	inflated, release, err := inflate(b.attributes.Compression(), b.records)
	defer release()
	if err != nil {
		return fmt.Errorf("%w: %w", errMalformed, err)
	}
	scratch := frames.Get().(*[]byte)
	defer frames.Put(scratch)
	in := bufio.NewReaderSize(inflated, 64)
	for range b.count {
		length, err := binary.ReadVarint(in)
		if err != nil {
			return fmt.Errorf("%w: %w", errMalformed, err)
		}
		body, err := f.buffer(int(min(max(length, 0), maxInflatedRecord)), scratch)
		if err != nil {
			return err
		}
		beyond := length - int64(len(body))
		_, err = io.ReadFull(in, body)
		if err == nil && beyond > 0 {
			_, err = io.CopyN(io.Discard, in, beyond)
		}
		if err != nil {
			return fmt.Errorf("%w: %w", errMalformed, err)
		}
		if err := visit(body, beyond > 0); err != nil {
			return err
		}
	}
	return nil
}

// inflate returns a reader of the decompressed data. It avoids kafka-go's readers of snappy and zstd, which take whatever memory the
// data asks for.
func inflate(compression compress.Compression, data []byte) (inflated io.Reader, release func(), err error) {
	switch compression {
	case compress.Gzip, compress.Lz4:
		reader := compression.Codec().NewReader(bytes.NewReader(data))
		return reader, func() { _ = reader.Close() }, nil
	case compress.Snappy:
		blocks := &snappyBlocks{scanner: scanner{rest: data}, framed: bytes.HasPrefix(data, []byte(xerialMagic))}
		if blocks.framed {
			blocks.take(xerialHeaderBytes)
		}
		return blocks, func() {}, nil
	case compress.Zstd:
		decoder := zstdDecoders.Get().(*zstd.Decoder)
		release = func() {
			_ = decoder.Reset(nil) // It lets go of the data.
			zstdDecoders.Put(decoder)
		}
		return decoder, release, decoder.Reset(limitWindow(data))
	}
	return nil, func() {}, fmt.Errorf("compression %d is unknown", compression)
}

// limitWindow lowers the window that a zstd frame declares to maxInflatedBlock. The highest levels declare 128 MiB,
// however little they compress, and a frame fails only if it really refers back so far.
func limitWindow(frame []byte) io.Reader {
	const windowAt, window32MiB = 5, (25 - 10) << 3
	var header zstd.Header
	if header.Decode(frame) != nil || header.WindowSize <= maxInflatedBlock {
		return bytes.NewReader(frame)
	}
	return io.MultiReader(bytes.NewReader(frame[:windowAt]), bytes.NewReader([]byte{window32MiB}), bytes.NewReader(frame[windowAt+1:]))
}

// snappyBlocks reads either framed blocks, or one bare block.
type snappyBlocks struct {
	scanner
	framed        bool
	block, unread []byte
}

func (s *snappyBlocks) Read(into []byte) (int, error) {
	for len(s.unread) == 0 {
		length := int64(len(s.rest))
		if length == 0 {
			return 0, io.EOF
		}
		if s.framed {
			length = s.int(4)
		}
		compressed := s.take(length)
		size, err := snappy.DecodedLen(compressed)
		if err == nil && size > maxInflatedBlock {
			err = fmt.Errorf("a block of snappy inflates to %d MiB, and the limit is %d", size>>20, maxInflatedBlock>>20)
		}
		if err == nil {
			s.block, err = snappy.Decode(s.block, compressed)
		}
		if err != nil {
			return 0, err
		}
		s.unread = s.block
	}
	n := copy(into, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}
