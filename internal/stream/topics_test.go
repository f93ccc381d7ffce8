package stream_test

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"post-publication-combiner/internal/stream"
	"post-publication-combiner/test/testbed"
)

func TestOwnTopicsAreCreatedOnceAndKeepANote(t *testing.T) {
	b := anyBroker(t, 1)
	for _, partitions := range []int{3, 5} {
		testbed.Eventually(t, "the topic", func() bool {
			return b.Ensure(t.Context(), b.topic, stream.Topic{Name: b.other, Partitions: partitions, MaxRecordBytes: 17 << 20}) == nil &&
				b.Check(t.Context(), b.other) == nil
		})
	}
	spans, err := b.Spans(t.Context(), b.other)
	require.NoError(t, err)
	assert.Len(t, spans, 3)
	testbed.Eventually(t, "the note", func() bool { return b.SetNote(t.Context(), b.group, b.other, "hello") == nil })
	note, err := b.Note(t.Context(), b.group, b.other)
	require.NoError(t, err)
	assert.Equal(t, "hello", note)
}

func TestOwnTopicsNeedAsManyReplicasInSyncAsTheirModel(t *testing.T) {
	t.Parallel()
	b := newBroker(t, testbed.Brokers(t), 1, map[string]*string{"min.insync.replicas": new("2")})
	require.NoError(t, b.Ensure(t.Context(), b.topic, stream.Topic{Name: b.other, Partitions: 1, MaxRecordBytes: 1 << 20}))
	described, err := b.admin.DescribeTopicConfigs(t.Context(), b.other)
	require.NoError(t, err)
	i := slices.IndexFunc(described[0].Configs, func(c kadm.Config) bool { return c.Key == "min.insync.replicas" })
	assert.Equal(t, "2", described[0].Configs[i].MaybeValue())
}

func TestARefusalToCreateIsToldFromAnOutage(t *testing.T) {
	b := fakeBroker(t, 1, nil)
	own := stream.Topic{Name: b.other, Partitions: 1, MaxRecordBytes: 1 << 20}
	for refusal, lasting := range map[*kerr.Error]bool{kerr.TopicAuthorizationFailed: true, kerr.PolicyViolation: true,
		kerr.NotController: false} {
		b.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Err: refusal})
		err := b.Ensure(t.Context(), b.topic, own)
		require.ErrorContains(t, err, b.other)
		assert.Equal(t, lasting, errors.Is(err, stream.ErrNotAllowed))
	}
	b.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeConfigs}, Err: kerr.TopicAuthorizationFailed})
	require.NoError(t, b.Ensure(t.Context(), b.topic, own))
	assert.True(t, b.logged("DescribeConfigs"))
}

func TestATopicThatVanishesIsMadeAgainAndItsLossIsTold(t *testing.T) {
	b := fakeBroker(t, 1, nil)
	own := stream.Topic{Name: b.other, Partitions: 1, MaxRecordBytes: 1 << 20}
	require.NoError(t, b.Ensure(t.Context(), b.topic, own))
	b.write(&kgo.Record{Topic: b.other}, &kgo.Record{Topic: b.other})
	var counts atomic.Int64
	b.fake.ControlKey(int16(kmsg.OffsetFetch), func(kmsg.Request) (kmsg.Response, error, bool) {
		counts.Add(1)
		return nil, nil, false
	})
	var keeping sync.WaitGroup
	t.Cleanup(keeping.Wait)
	keeping.Go(func() { b.Keep(t.Context(), b.topic, own) })
	testbed.Eventually(t, "a finished count", func() bool { return counts.Load() > 1 })

	require.NoError(t, b.fake.DeleteTopic(b.other))
	testbed.Eventually(t, "the loss in the log", func() bool { return b.logged("the 2 records that were not committed") })
	assert.NoError(t, b.Check(t.Context(), b.other))
}

func TestATopicIsCreatedOnBrokersThatHaveNoDefaultReplication(t *testing.T) {
	b := fakeBroker(t, 1, nil, kfake.MaxVersions(kversion.V2_3_0()))
	b.fake.ControlKey(int16(kmsg.CreateTopics), func(request kmsg.Request) (kmsg.Response, error, bool) {
		b.fake.KeepControl()
		wanted := request.(*kmsg.CreateTopicsRequest).Topics[0]
		refusal := request.ResponseKind().(*kmsg.CreateTopicsResponse)
		refusal.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: wanted.Topic, ErrorCode: kerr.InvalidReplicationFactor.Code}}
		return refusal, nil, wanted.ReplicationFactor < 1
	})
	require.NoError(t, b.Ensure(t.Context(), stream.BrokersDefault, stream.Topic{Name: b.other, Partitions: 1, MaxRecordBytes: 1 << 20}))
	topics, err := b.admin.ListTopics(t.Context(), b.other)
	require.NoError(t, err)
	assert.Len(t, topics[b.other].Partitions[0].Replicas, 3)
}
