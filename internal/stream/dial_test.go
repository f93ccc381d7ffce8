package stream_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"post-publication-combiner/internal/stream"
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
	assert.ErrorContains(t, <-failure, "closed network connection")
}

func TestASASLHandshakeThatHangsIsTriedAgain(t *testing.T) {
	t.Parallel()
	fake, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "topic"), kfake.EnableSASL(), kfake.Superuser("PLAIN", "user", "secret"))
	require.NoError(t, err)
	t.Cleanup(fake.Close)
	hangOnce(fake, kmsg.SASLHandshake)
	cluster := connect(t, stream.Connection{Brokers: fake.ListenAddrs(), Mechanism: "PLAIN", Username: "user", Password: "secret"}, "topic")
	testbed.Eventually(t, "a second handshake", func() bool { return cluster.Check(t.Context(), "topic") == nil })
}
