package stream_test

import (
	"bytes"
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kgo"

	"post-publication-combiner/internal/stream"
	"post-publication-combiner/test/testbed"
)

func keyed(key string, values ...string) (list []*kgo.Record) {
	for _, value := range values {
		list = append(list, kgo.KeyStringRecord(key, value))
	}
	return list
}

// batchesBehind lists the sizes of the batches in which a lane's records come, where they queue behind one that is being handled.
func batchesBehind(t *testing.T, queued ...string) (sizes []int) {
	b, started, release := anyBroker(t, 1), make(chan struct{}), make(chan struct{})
	b.write(keyed("hot", "first")...)
	b.consume(nil, func(c *stream.Consumer) {
		c.WindowBytes = 16 << 20
		c.Handle = func(_ context.Context, batch []*stream.Record) error {
			switch string(batch[0].Value) {
			case "first":
				close(started)
				<-release
			case "last":
				close(release)
			default:
				sizes = append(sizes, len(batch))
				assert.Equal(t, queued[:len(batch)], values(batch))
				queued = queued[len(batch):]
			}
			return nil
		}
	})
	list := append(keyed("hot", queued...), records("last")...)
	<-started
	b.write(list...)
	b.awaitCommitted(int64(1 + len(list)))
	return sizes
}

func TestTheWaitingRecordsOfALaneAreHandledTogether(t *testing.T) {
	assert.Equal(t, []int{3}, batchesBehind(t, "a", "b", "c"))
}

func TestABatchHoldsAtMostFourMebibytes(t *testing.T) {
	large := strings.Repeat("x", 900_000)
	assert.Equal(t, []int{4, 2}, batchesBehind(t, large, large, large, large, large, large))
}

func TestALaneThatCrowdsTheOthersOutIsParked(t *testing.T) {
	const crowd = 300
	b := anyBroker(t, 1)
	for range crowd {
		b.write(records("hung")...)
	}
	b.write(records("other")...)
	var parked atomic.Int64
	m := b.consume(holding("hung", nil), func(c *stream.Consumer) {
		c.Park = func(_ context.Context, batch []*stream.Record) error {
			parked.Add(int64(len(batch)))
			return nil
		}
	})
	m.await("other")
	b.awaitCommitted(crowd + 1)
	assert.EqualValues(t, crowd, parked.Load())
}

func TestLargeRecordsPassOneAtATimeBesideOneThatHangs(t *testing.T) {
	t.Parallel()
	const size = 3 << 20
	b := newBroker(t, testbed.Brokers(t), 3, map[string]*string{"max.message.bytes": new("4000000")})
	b.writer = b.client(kgo.ProducerBatchMaxBytes(4_000_000), kgo.ProducerBatchCompression(kgo.NoCompression()))
	b.write(records("hung")...)
	for i := range byte(6) {
		b.write(&kgo.Record{Partition: int32(i % 3), Key: []byte{i}, Value: bytes.Repeat([]byte{i}, size)})
	}
	var running atomic.Int64
	m := b.consume(func(ctx context.Context, record *stream.Record) error {
		if len(record.Value) == size {
			defer running.Add(-1)
			assert.EqualValues(t, 1, running.Add(1))
			assert.Equal(t, size, bytes.Count(record.Value, record.Key))
		}
		return holding("hung", nil)(ctx, record)
	})
	testbed.Eventually(t, "the large records", func() bool { return len(m.finished()) == 6 })
}
