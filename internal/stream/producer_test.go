package stream_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"post-publication-combiner/internal/stream"
	"post-publication-combiner/test/testbed"
)

func (b *broker) produce(producer *stream.Producer, key string, size int) (stray bool, err error) {
	record := &stream.Record{Key: []byte(key), Value: make([]byte, size)}
	receipt, err := producer.Produce(b.t.Context(), record)
	return receipt.Unconfirmed, errors.Join(err, receipt.Refused[record])
}

func (b *broker) read(partition int, visit func(*stream.Record)) {
	spans, err := b.Spans(b.t.Context(), b.topic)
	require.NoError(b.t, err)
	require.NoError(b.t, b.Read(b.t.Context(), b.topic, partition, spans[partition], visit))
}

func (b *broker) keys(partition int) (keys []string) {
	b.read(partition, func(r *stream.Record) { keys = append(keys, string(r.Key)) })
	return keys
}

func TestKeysArePartitionedAsJavaDoes(t *testing.T) {
	const partitions = 7
	b, java := anyBroker(t, partitions), kgo.StickyKeyPartitioner(nil).ForTopic("")
	producer, want := b.Producer(b.topic), map[int][]string{}
	for n := range 60 {
		key := string(testbed.ID(n))[:1+n%36]
		_, err := b.produce(producer, key, 1)
		require.NoError(t, err)
		partition := java.Partition(&kgo.Record{Key: []byte(key)}, partitions)
		want[partition] = append(want[partition], key)
	}
	for partition := range partitions {
		assert.Equal(t, want[partition], b.keys(partition))
	}
}

func TestARecordThatIsTooLargeFailsAlone(t *testing.T) {
	t.Parallel()
	b := newBroker(t, testbed.Brokers(t), 1, map[string]*string{"max.message.bytes": new("5000")})
	producer := b.Producer(b.topic)
	var callers sync.WaitGroup
	for n := range 30 {
		callers.Go(func() {
			if n == 15 {
				_, err := b.produce(producer, "large", 6000)
				assert.ErrorIs(t, err, stream.ErrRefused)
			} else {
				_, err := b.produce(producer, fmt.Sprint(n), 1000)
				assert.NoError(t, err)
			}
		})
	}
	callers.Wait()
	assert.Len(t, b.keys(0), 29)
}

func TestSeveralRecordsKeepTheOrderOfEachKeyAroundOneThatIsRefused(t *testing.T) {
	t.Parallel()
	const partitions = 3
	b := newBroker(t, testbed.Brokers(t), partitions, map[string]*string{"max.message.bytes": new("600000")})
	var list []*stream.Record
	want := map[string][]string{}
	for n := range 60 {
		key, value := fmt.Sprint("key", n%5), fmt.Sprintf("%-60000d", n)
		list = append(list, &stream.Record{Key: []byte(key), Value: []byte(value)})
		want[key] = append(want[key], value[:2])
	}
	large := &stream.Record{Key: []byte("key0"), Value: make([]byte, 700_000)}
	receipt, err := b.Producer(b.topic).Produce(t.Context(), slices.Insert(list, 30, large)...)
	require.NoError(t, err)
	assert.Len(t, receipt.Refused, 1)
	assert.ErrorIs(t, receipt.Refused[large], stream.ErrRefused)

	got := map[string][]string{}
	for partition := range partitions {
		b.read(partition, func(r *stream.Record) { got[string(r.Key)] = append(got[string(r.Key)], string(r.Value[:2])) })
	}
	assert.Equal(t, want, got)
}

func TestAWriteAsksEveryReplicaAndOutlastsRefusalsAndAMove(t *testing.T) {
	b := fakeBroker(t, 1, nil)
	producer := b.Producer(b.topic)
	for _, refusal := range []*kerr.Error{kerr.LeaderNotAvailable, kerr.NotEnoughReplicas, kerr.TopicAuthorizationFailed} {
		b.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: refusal, When: func(request kmsg.Request) bool {
			return assert.EqualValues(t, -1, request.(*kmsg.ProduceRequest).Acks)
		}})
	}
	require.NoError(t, b.fake.MoveTopicPartition(b.topic, 0, (b.fake.LeaderFor(b.topic, 0)+1)%3))
	stray, err := b.produce(producer, "a", 1)
	require.NoError(t, err)
	assert.False(t, stray)
	assert.Equal(t, []string{"a"}, b.keys(0))
}

func TestATryThatGoesUnansweredIsReportedAsStray(t *testing.T) {
	b := fakeBroker(t, 1, nil)
	b.fake.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) { return nil, errors.New("hang up"), true })
	stray, err := b.produce(b.Producer(b.topic), "a", 1)
	require.NoError(t, err)
	assert.True(t, stray)
}

func TestACancelledRecordThatHasNotLeftIsNeverSent(t *testing.T) {
	b, arrived, release := fakeBroker(t, 1, nil), make(chan struct{}), make(chan struct{})
	var once sync.Once
	b.fake.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) {
		once.Do(func() {
			close(arrived)
			b.fake.SleepControl(func() { <-release })
		})
		return nil, nil, false
	})
	producer := b.Producer(b.topic)
	var first sync.WaitGroup
	first.Go(func() {
		_, err := b.produce(producer, "first", 1)
		assert.NoError(t, err)
	})
	<-arrived
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	receipt, err := producer.Produce(ctx, &stream.Record{Key: []byte("cancelled")})
	require.ErrorIs(t, err, context.DeadlineExceeded)
	assert.False(t, receipt.Unconfirmed)
	close(release)
	first.Wait()
	_, err = b.produce(producer, "last", 1)
	require.NoError(t, err)
	assert.Equal(t, []string{"first", "last"}, b.keys(0))
}

func TestACancelledWriteWaitsOnceHoweverManyPartitionsAreSilent(t *testing.T) {
	const leaders, grace = 3, time.Second
	b, arrived := fakeBroker(t, leaders, nil), make(chan struct{}, leaders)
	for partition := range int32(leaders) {
		require.NoError(t, b.fake.MoveTopicPartition(b.topic, partition, partition))
	}
	b.fake.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) {
		b.fake.KeepControl()
		arrived <- struct{}{}
		return nil, nil, true
	})
	var list []*stream.Record
	for n := range 30 {
		list = append(list, &stream.Record{Key: fmt.Append(nil, n)})
	}
	cluster, _ := connect(t, stream.Connection{Brokers: b.addresses})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var writing sync.WaitGroup
	writing.Go(func() {
		receipt, err := cluster.Producer(b.topic).Produce(ctx, list...)
		assert.ErrorIs(t, err, context.Canceled)
		assert.True(t, receipt.Unconfirmed)
	})
	for range leaders {
		<-arrived
	}
	cancelled := time.Now()
	cancel()
	writing.Wait()
	assert.Less(t, time.Since(cancelled), leaders*grace)
}
