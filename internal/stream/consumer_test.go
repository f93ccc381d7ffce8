package stream_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"post-publication-combiner/internal/stream"
	"post-publication-combiner/test/testbed"
)

func TestACommitNeverPassesAnUnfinishedRecord(t *testing.T) {
	b, release := anyBroker(t, 1), make(chan struct{})
	b.write(records("a", "slow", "c", "d")...)
	m := b.consume(holding("slow", release))
	m.await("a", "c", "d")
	b.awaitCommitted(1)
	close(release)
	b.awaitCommitted(4)
}

func TestRecordsOfOneKeyRunInTurnThroughFailures(t *testing.T) {
	b := anyBroker(t, 1)
	var list []*kgo.Record
	for i := range 300 {
		list = append(list, kgo.KeyStringRecord(fmt.Sprint(i%7), fmt.Sprint(i%7, " ", i)))
	}
	b.write(list...)
	var failed sync.Map
	m := b.consume(func(_ context.Context, record *stream.Record) error {
		time.Sleep(rand.N(100 * time.Microsecond))
		if _, again := failed.LoadOrStore(record.Offset, true); !again && record.Offset%40 == 0 {
			return errors.New("not yet")
		}
		return nil
	})
	b.awaitCommitted(300)
	next := map[int]int{}
	for _, value := range m.finished() {
		var key, i int
		_, err := fmt.Sscan(value, &key, &i)
		require.NoError(t, err)
		require.Equal(t, key+7*next[key], i)
		next[key]++
	}
}

func TestTheWindowBoundsRecordsAndBytes(t *testing.T) {
	for size, most := range map[int]int64{10: 100, 300_000: 3} {
		t.Run(fmt.Sprint(size, " bytes"), func(t *testing.T) {
			b, release := anyBroker(t, 1), make(chan struct{})
			for i := range 2 * most {
				b.write(kgo.KeyStringRecord(fmt.Sprint(i), strings.Repeat("x", size)))
			}
			var running atomic.Int64
			b.consume(func(context.Context, *stream.Record) error {
				defer running.Add(-1)
				if now := running.Add(1); assert.LessOrEqual(t, now, most) && now == most {
					time.AfterFunc(100*time.Millisecond, func() { release <- struct{}{} })
					<-release
				}
				time.Sleep(300 * time.Millisecond)
				return nil
			})
			b.awaitCommitted(2 * most)
		})
	}
}

func TestLargeRecordsThatAreLeftInKafkaHoldUpNoOther(t *testing.T) {
	b, release := fakeBroker(t, 1, map[string]*string{"max.message.bytes": new("9000000")}), make(chan struct{})
	b.writer = b.client(kgo.ProducerBatchMaxBytes(9_000_000))
	large := strings.Repeat("x", 2<<20)
	for _, key := range []string{"kept", "lost", "also kept"} {
		b.write(kgo.KeyStringRecord(key, large+key))
	}
	b.write(records("small")...)
	m := b.consume(func(ctx context.Context, record *stream.Record) error {
		if record.OmittedBytes == 0 {
			return nil
		}
		assert.Nil(t, record.Value)
		<-release
		if string(record.Key) == "lost" {
			record.Offset += 100
		}
		whole, err := b.Whole(ctx, record)
		if whole != nil {
			record.Value = whole.Value[len(large):]
		}
		return err
	}, func(c *stream.Consumer) { c.LeaveLarge = true })
	m.await("small")
	close(release)
	m.await("small", "kept", "", "also kept")
}

func TestAStopParksWhatIsUnfinishedAndCommitsPastIt(t *testing.T) {
	b := anyBroker(t, 1)
	b.write(records("a", "hung", "c")...)
	var parked []string
	m := b.consume(holding("hung", nil), func(c *stream.Consumer) {
		c.Park = func(ctx context.Context, batch []*stream.Record) error {
			parked = append(parked, values(batch)...)
			return ctx.Err()
		}
	})
	m.await("a", "c")
	m.stop()
	assert.Equal(t, []string{"hung"}, parked)
	assert.EqualValues(t, 3, b.committed())
	members, err := b.Members(t.Context(), b.group)
	require.NoError(t, err)
	assert.Zero(t, members, "it has left the group")
}

func TestARebalanceRepeatsAndLosesNothing(t *testing.T) {
	b := anyBroker(t, 4)
	var want []string
	slowly := func(context.Context, *stream.Record) error {
		time.Sleep(20 * time.Millisecond)
		return nil
	}
	members := []*member{b.consume(slowly)}
	for i := 0; len(members) < 2 || len(members[1].finished()) < 20; i++ {
		if len(members) == 1 && len(members[0].finished()) > 20 {
			members = append(members, b.consume(slowly))
		}
		want = append(want, fmt.Sprint(i))
		b.write(&kgo.Record{Key: []byte(want[i]), Value: []byte(want[i]), Partition: int32(i % 4)})
	}
	members[0].stop()
	testbed.Eventually(t, "every record", func() bool { return len(members[0].finished())+len(members[1].finished()) >= len(want) })
	assert.ElementsMatch(t, want, append(members[0].finished(), members[1].finished()...))
}

func TestAbortedRecordsAndMarkersAreSteppedOver(t *testing.T) {
	b := anyBroker(t, 1)
	writer := b.client(kgo.TransactionalID(b.group))
	for _, value := range []string{"aborted 1", "kept 1", "aborted 2", "kept 2", "aborted 3"} {
		require.NoError(t, writer.BeginTransaction())
		require.NoError(t, writer.ProduceSync(t.Context(), records(value)...).FirstErr())
		require.NoError(t, writer.EndTransaction(t.Context(), kgo.TransactionEndTry(strings.HasPrefix(value, "kept"))))
	}
	m := b.consume(nil)
	b.awaitCommitted(10)
	m.await("kept 1", "kept 2")
}

func TestReadingStartsInTheMiddleOfACompressedBatch(t *testing.T) {
	b := anyBroker(t, 1)
	var want []string
	for i, codec := range []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(),
		kgo.ZstdCompression()} {
		values := []string{strings.Repeat(fmt.Sprint("a", i), 200), strings.Repeat(fmt.Sprint("b", i), 200)}
		require.NoError(t, b.client(kgo.ProducerBatchCompression(codec)).ProduceSync(t.Context(), records(values...)...).FirstErr())
		want = append(want, values...)
	}
	var offsets kadm.Offsets
	offsets.AddOffset(b.topic, 0, 1, -1)
	require.NoError(t, b.admin.CommitAllOffsets(t.Context(), b.group, offsets))
	b.consume(nil).await(want[1:]...)
}

func TestGapsInACompactedTopicAreSteppedOver(t *testing.T) {
	b := fakeBroker(t, 1, map[string]*string{"cleanup.policy": new("compact")})
	b.write(records("a", "b", "c", "b")...)
	b.write(records("c")...)
	b.write(records("b", "c")...)
	b.write(records("d")...)
	b.fake.Compact()
	m := b.consume(nil)
	b.awaitCommitted(8)
	m.await("a", "b", "c", "d")
}

func TestAGroupThatRetentionHasOvertakenGoesOnFromTheOldestRecord(t *testing.T) {
	b := anyBroker(t, 1)
	for _, value := range []string{"a", "b", "c", "d"} {
		b.write(records(value)...)
	}
	var stale, cut kadm.Offsets
	stale.AddOffset(b.topic, 0, 1, -1)
	cut.AddOffset(b.topic, 0, 2, -1)
	require.NoError(t, b.admin.CommitAllOffsets(t.Context(), b.group, stale))
	_, err := b.admin.DeleteRecords(t.Context(), cut)
	require.NoError(t, err)
	b.consume(nil).await("c", "d")
}

func TestAMissingTopicHoldsUpNoOtherAndNewPartitionsAreRead(t *testing.T) {
	b := anyBroker(t, 1)
	b.write(records("a")...)
	m := b.consume(nil, func(c *stream.Consumer) { c.Topics = append(c.Topics, b.other) })
	m.await("a")
	_, err := b.admin.CreateTopic(t.Context(), 1, 1, nil, b.other)
	require.NoError(t, err)
	_, err = b.admin.CreatePartitions(t.Context(), 1, b.topic)
	require.NoError(t, err)
	testbed.Eventually(t, "the new partition", func() bool {
		return b.client().ProduceSync(t.Context(), &kgo.Record{Partition: 1, Value: []byte("new partition")}).FirstErr() == nil
	})
	b.write(&kgo.Record{Topic: b.other, Value: []byte("new topic")})
	m.await("a", "new partition", "new topic")
}

func TestTheGroupCanBeSharedWithAnotherClientThatOffersRange(t *testing.T) {
	b := anyBroker(t, 2)
	other := func() *kgo.Client {
		return b.client(kgo.ConsumerGroup(b.group), kgo.ConsumeTopics(b.topic), kgo.Balancers(kgo.RangeBalancer()),
			kgo.HeartbeatInterval(200*time.Millisecond))
	}
	leader := other()
	b.awaitMembers(1)
	b.consume(nil)
	b.awaitMembers(2)
	leader.Close()
	b.awaitMembers(1)
	other()
	b.awaitMembers(2)
}

// awaitMembers waits until so many share two partitions evenly. Each subscription must have all that its version promises.
func (b *broker) awaitMembers(count int) {
	b.t.Helper()
	testbed.Eventually(b.t, "a share for each", func() bool {
		groups, _ := b.admin.DescribeGroups(b.t.Context(), b.group)
		group := groups[b.group]
		return group.State == "Stable" && len(group.Members) == count &&
			!slices.ContainsFunc(group.Members, func(m kadm.DescribedGroupMember) bool {
				_, whole := m.Join.AsConsumer()
				share, ok := m.Assigned.AsConsumer()
				return !whole || !ok || len(share.Topics) != 1 || len(share.Topics[0].Partitions) != 2/count
			})
	})
}

func TestACommitThatFailsIsTriedAgainAndReadingFollowsALeader(t *testing.T) {
	b := fakeBroker(t, 1, nil)
	b.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.CoordinatorLoadInProgress, Count: 3})
	b.write(records("a")...)
	m := b.consume(nil)
	b.awaitCommitted(1)
	require.NoError(t, b.fake.MoveTopicPartition(b.topic, 0, (b.fake.LeaderFor(b.topic, 0)+1)%3))
	require.NoError(t, b.client().ProduceSync(t.Context(), records("b")...).FirstErr())
	m.await("a", "b")
}

func TestAStopDoesNotWaitForAJoinThatHangs(t *testing.T) {
	b := fakeBroker(t, 1, nil)
	joining := hangOnce(b.fake, kmsg.JoinGroup)
	m := b.consume(nil)
	<-joining
	m.stop()
	assert.Empty(t, m.finished())
}

func TestHealthDoesNotAnswerFromACache(t *testing.T) {
	b := fakeBroker(t, 1, nil)
	b.write(records("a", "b")...)
	spans, err := b.Uncommitted(t.Context(), "a group that does not exist", b.topic)
	require.NoError(t, err)
	assert.Equal(t, []stream.Span{{End: 2}}, spans)
	b.fake.Close()
	require.Error(t, b.Check(t.Context(), b.topic))
}

func TestLagAsksEachLeaderForAllItsPartitionsAtOnce(t *testing.T) {
	const partitions, leaders = 60, 3
	b, want := fakeBroker(t, partitions, nil), make([]stream.Span, partitions)
	for _, partition := range []int32{7, 7, 59} {
		b.write(&kgo.Record{Partition: partition})
		want[partition].End++
	}
	var requests atomic.Int64
	b.fake.ControlKey(int16(kmsg.ListOffsets), func(kmsg.Request) (kmsg.Response, error, bool) {
		requests.Add(1)
		return nil, nil, false
	})
	spans, err := b.Uncommitted(t.Context(), b.group, b.topic)
	require.NoError(t, err)
	assert.Equal(t, want, spans)
	assert.LessOrEqual(t, requests.Load(), int64(2*leaders), "for the first offsets, and for the last")
}

func TestAConsumerFindsASessionTimeoutThatTheBrokerTakes(t *testing.T) {
	for _, limits := range [][2]time.Duration{{11, 1800}, {30, 30}, {100, 300}, {6, 8}} {
		t.Run(fmt.Sprint(int(limits[0]), " to ", int(limits[1])), func(t *testing.T) {
			b := fakeBroker(t, 1, nil, kfake.GroupMinSessionTimeout(limits[0]*time.Second),
				kfake.GroupMaxSessionTimeout(limits[1]*time.Second))
			b.write(records("a")...)
			b.consume(nil).await("a")
			assert.NoError(t, b.Check(t.Context(), b.topic))
			assert.True(t, b.logged("session timeout"))
		})
	}
}

func TestTheCheckNamesARefusalToJoinUntilItEnds(t *testing.T) {
	for _, refusal := range []*kerr.Error{
		kerr.GroupAuthorizationFailed, kerr.InconsistentGroupProtocol, kerr.GroupMaxSizeReached, kerr.InvalidSessionTimeout,
	} {
		t.Run(refusal.Message, func(t *testing.T) {
			b := fakeBroker(t, 1, nil)
			var mended atomic.Bool
			b.fake.ControlKey(int16(kmsg.JoinGroup), func(request kmsg.Request) (kmsg.Response, error, bool) {
				b.fake.KeepControl()
				answer := request.ResponseKind().(*kmsg.JoinGroupResponse)
				answer.ErrorCode = refusal.Code
				return answer, nil, !mended.Load()
			})
			b.consume(nil)
			testbed.Eventually(t, "the refusal", func() bool { return b.Check(t.Context(), b.topic) != nil })
			assert.Regexp(t, fmt.Sprintf(`cannot join.*%s: \[%d\]`, b.group, refusal.Code), b.Check(t.Context(), b.topic))
			mended.Store(true)
			testbed.Eventually(t, "the join", func() bool { return b.Check(t.Context(), b.topic) == nil })
		})
	}
}
