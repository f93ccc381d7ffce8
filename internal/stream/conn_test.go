package stream_test

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"post-publication-combiner/internal/stream"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/test/testbed"
)

// hangOnce leaves the next request of a kind unanswered. The channel is closed when it has come.
func hangOnce(fake *kfake.Cluster, key kmsg.Key) <-chan struct{} {
	arrived := make(chan struct{})
	fake.ControlKey(int16(key), func(kmsg.Request) (kmsg.Response, error, bool) {
		close(arrived)
		return nil, nil, true
	})
	return arrived
}

func TestClosingCutsARequestThatWaitsForItsAnswer(t *testing.T) {
	b := fakeBroker(t, 1, nil)
	arrived, failure := hangOnce(b.fake, kmsg.ListOffsets), make(chan error)
	go func() { failure <- b.Check(t.Context(), b.topic) }()
	<-arrived
	b.Close()
	assert.ErrorIs(t, <-failure, context.Canceled)
}

func TestASASLHandshakeThatHangsIsTriedAgain(t *testing.T) {
	t.Parallel()
	fake, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "topic"), kfake.EnableSASL(),
		kfake.Superuser("PLAIN", "user", "secret"))
	require.NoError(t, err)
	t.Cleanup(fake.Close)
	hangOnce(fake, kmsg.SASLHandshake)
	cluster, _ := connect(t, stream.Connection{Brokers: fake.ListenAddrs(), Mechanism: "PLAIN", Username: "user", Password: "secret"})
	testbed.Eventually(t, "a second handshake", func() bool { return cluster.Check(t.Context(), "topic") == nil })
}

func TestAFrozenAddressAndRetiredOnesDoNotMatter(t *testing.T) {
	b := fakeBroker(t, 3, nil)
	frozen, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer frozen.Close()
	b.Cluster, _ = connect(t, stream.Connection{Brokers: []string{frozen.Addr().String(), b.addresses[0]}})
	b.write(records("a")...)
	m := b.consume(nil)
	b.awaitCommitted(1)

	require.NoError(t, b.fake.RemoveNode(0))
	b.fake.RehashCoordinators()
	_, err = b.Producer(b.topic).Produce(t.Context(), &stream.Record{Value: []byte("b")})
	require.NoError(t, err)
	m.await("a", "b")
	assert.NoError(t, b.Ensure(t.Context(), b.topic, stream.Topic{Name: b.other, Partitions: 1, MaxRecordBytes: 1 << 20}))
}

func TestSlowMetadataIsNoOutage(t *testing.T) {
	b := fakeBroker(t, 1, nil, kfake.SleepOutOfOrder())
	b.write(records("a")...)
	b.fake.ControlKey(int16(kmsg.Metadata), func(kmsg.Request) (kmsg.Response, error, bool) {
		b.fake.SleepControl(func() { wait.Sleep(t.Context(), 3*time.Second) })
		return nil, nil, false
	})
	b.Cluster, _ = connect(t, stream.Connection{Brokers: b.addresses})
	require.NoError(t, b.Check(t.Context(), b.topic))
	b.consume(nil).await("a")
}

func TestNothingIsAskedOfABrokerWhileItThrottles(t *testing.T) {
	const pause = 500 * time.Millisecond
	b, arrivals := fakeBroker(t, 1, nil), map[kmsg.Key]chan time.Time{kmsg.Produce: make(chan time.Time, 99),
		kmsg.Fetch: make(chan time.Time, 99)}
	for key, arrived := range arrivals {
		b.fake.ControlKey(int16(key), func(request kmsg.Request) (kmsg.Response, error, bool) {
			b.fake.KeepControl()
			arrived <- time.Now()
			response := request.ResponseKind()
			response.(kmsg.SetThrottleResponse).SetThrottle(int32(pause.Milliseconds()))
			return response, nil, len(arrived) == 1
		})
	}
	_, err := b.produce(b.Producer(b.topic), "a", 1)
	require.NoError(t, err)
	assert.Equal(t, []string{"a"}, b.keys(0))
	for _, arrived := range arrivals {
		first := <-arrived
		assert.GreaterOrEqual(t, (<-arrived).Sub(first), pause)
	}
}

func TestTheOldestBrokerThatIsSupportedWorks(t *testing.T) {
	b := fakeBroker(t, 1, nil, kfake.MaxVersions(kversion.V2_1_0()))
	require.NoError(t, b.Ensure(t.Context(), b.topic, stream.Topic{Name: b.other, Partitions: 1, MaxRecordBytes: 1 << 20}))
	m, producer := b.consume(nil), b.Producer(b.topic)
	for i, value := range []string{"a", "b"} {
		_, err := producer.Produce(t.Context(), &stream.Record{Value: []byte(value)})
		require.NoError(t, err)
		b.awaitCommitted(int64(i + 1))
		b.moveLeader()
	}
	m.await("a", "b")
}
