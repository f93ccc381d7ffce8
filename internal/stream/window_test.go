package stream_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kgo"

	"post-publication-combiner/internal/stream"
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
