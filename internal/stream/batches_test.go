package stream

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/segmentio/kafka-go/compress"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/sirupsen/logrus/hooks/test"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"
)

func encodeRecord(record kmsg.Record) []byte {
	body := record.AppendTo(nil)[1:]
	return append(binary.AppendVarint(nil, int64(len(body))), body...)
}

func encodeBatch(attributes int16, count int, records []byte) []byte {
	b := kmsg.RecordBatch{Magic: 2, Attributes: attributes, FirstTimestamp: 1000, MaxTimestamp: 9000, NumRecords: int32(count),
		LastOffsetDelta: int32(count - 1), Records: records}
	raw := b.AppendTo(nil)
	b.Length = int32(len(raw) - lengthEnd)
	b.CRC = int32(crc32.Checksum(raw[attributesAt:], crc32.MakeTable(crc32.Castagnoli)))
	return b.AppendTo(raw[:0])
}

func compressed(t require.TestingT, compression compress.Compression, parts ...[]byte) []byte {
	if compression == compress.None {
		return bytes.Join(parts, nil)
	}
	var out bytes.Buffer
	writer := compression.Codec().NewWriter(&out)
	for _, part := range parts {
		_, err := writer.Write(part)
		require.NoError(t, err)
	}
	require.NoError(t, writer.Close())
	return out.Bytes()
}

func decodeAll(t require.TestingT, batches []byte) (records []*Record) {
	log, _ := test.NewNullLogger()
	f := &fetcher{cluster: &Cluster{log: log}, reserve: func(int) error { return nil }, deliver: func(record *Record, _ place) error {
		records = append(records, record)
		return nil
	}}
	require.NoError(t, f.read(fetchedPartition{batches: batches}, &cursor{}))
	return records
}

func TestRecordsComeOutAsTheyWentInWithEveryCodec(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nullable := rapid.OneOf(rapid.Just([]byte(nil)), rapid.SliceOf(rapid.Byte()))
		appended := rapid.Bool().Draw(t, "LogAppendTime")
		var want []*Record
		var parts [][]byte
		for i := range rapid.IntRange(1, 5).Draw(t, "records") {
			record := &Record{Offset: int64(i), Time: time.UnixMilli(int64(1000 + i)), Key: nullable.Draw(t, "key"),
				Value: nullable.Draw(t, "value")}
			encoded := kmsg.Record{OffsetDelta: int32(i), TimestampDelta64: int64(i), Key: record.Key, Value: record.Value}
			for range rapid.IntRange(0, 3).Draw(t, "headers") {
				header := Header{Key: rapid.String().Draw(t, "name"), Value: nullable.Draw(t, "text")}
				record.Headers = append(record.Headers, header)
				encoded.Headers = append(encoded.Headers, kmsg.Header(header))
			}
			if appended {
				record.Time = time.UnixMilli(9000)
			}
			want = append(want, record)
			parts = append(parts, encodeRecord(encoded))
		}
		attributes := int16(rapid.IntRange(0, 4).Draw(t, "codec"))
		records := compressed(t, compress.Compression(attributes), parts...)
		if appended {
			attributes |= logAppendTime
		}
		raw := encodeBatch(attributes, len(want), records)
		got := decodeAll(t, raw)
		clear(raw)
		require.Equal(t, want, got)
	})
}

func TestNoBatchWithARightChecksumStopsTheReader(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		records := rapid.SliceOf(rapid.Byte()).Draw(t, "records")
		assert.NotEmpty(t,
			decodeAll(t, encodeBatch(rapid.Int16Range(0, 7).Draw(t, "codec"), rapid.IntRange(1, 3).Draw(t, "count"), records)))
	})
}

func TestARecordThatInflatesHugelyIsCutOffInLittleMemory(t *testing.T) {
	huge, next := encodeRecord(kmsg.Record{Key: []byte("huge"), Value: make([]byte, 100<<20)}),
		encodeRecord(kmsg.Record{OffsetDelta: 1, Value: []byte("next")})
	for _, compression := range []compress.Compression{compress.Gzip, compress.Snappy, compress.Lz4, compress.Zstd} {
		var parts [][]byte
		for part := range slices.Chunk(huge, 32<<10) {
			parts = append(parts, part)
		}
		raw := encodeBatch(int16(compression), 2, compressed(t, compression, append(parts, next)...))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := decodeAll(t, raw)
		runtime.ReadMemStats(&after)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(48<<20), compression)
		require.Len(t, got, 2)
		assert.True(t, got[0].Truncated)
		assert.Greater(t, len(got[0].Value), 17<<20)
		assert.Equal(t, "next", string(got[1].Value))
	}

	raw := encodeBatch(int16(compress.Snappy), 1, snappy.Encode(nil, huge))
	got := decodeAll(t, raw)
	require.Len(t, got, 1)
	assert.True(t, got[0].Truncated && bytes.Equal(raw, got[0].Value),
		"a bare block cannot be inflated in parts, so the batch is handed over")
}

func TestAWideZstdWindowIsNoObstacle(t *testing.T) {
	value := bytes.Repeat([]byte("tide "), 100_000)
	var out bytes.Buffer
	writer, err := zstd.NewWriter(&out, zstd.WithWindowSize(128<<20), zstd.WithEncoderConcurrency(1))
	require.NoError(t, err)
	_, err = io.Copy(writer, bytes.NewReader(encodeRecord(kmsg.Record{Value: value})))
	require.NoError(t, errors.Join(err, writer.Close()))
	assert.Equal(t, value, decodeAll(t, encodeBatch(int16(compress.Zstd), 1, out.Bytes()))[0].Value)
}

func TestTheOldFormatIsRead(t *testing.T) {
	var out bytes.Buffer
	set := protocol.RecordSet{Version: 1, Records: protocol.NewRecordReader(protocol.Record{Value: protocol.NewBytes([]byte("old"))})}
	_, err := set.WriteTo(&out)
	require.NoError(t, err)
	assert.Equal(t, "old", string(decodeAll(t, out.Bytes()[4:])[0].Value))
}
