package stream_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"post-publication-combiner/internal/stream"
	"post-publication-combiner/test/testbed"
)

func (b *broker) moveLeader() {
	require.NoError(b.t, b.fake.MoveTopicPartition(b.topic, 0, (b.fake.LeaderFor(b.topic, 0)+1)%3))
}

// refill makes the topic anew, with the given records.
func (b *broker) refill(values ...string) {
	_, err := b.admin.DeleteTopic(b.t.Context(), b.topic)
	require.NoError(b.t, err)
	testbed.Eventually(b.t, "the new topic", func() bool {
		_, err := b.admin.CreateTopic(b.t.Context(), 1, 1, nil, b.topic)
		return err == nil
	})
	b.writer = b.client()
	b.write(records(values...)...)
}

// cutBack elects a leader which says that the epoch so far ends at an offset, as one does that was not in sync.
func (b *broker) cutBack(end int64) {
	b.fake.ControlKey(int16(kmsg.OffsetForLeaderEpoch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		asked := request.(*kmsg.OffsetForLeaderEpochRequest).Topics[0].Partitions[0]
		response := request.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
		response.Topics = []kmsg.OffsetForLeaderEpochResponseTopic{{
			Topic: b.topic, Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{{LeaderEpoch: asked.LeaderEpoch, EndOffset: end}},
		}}
		return response, nil, true
	})
	b.moveLeader()
}

func TestATopicThatIsMadeAnewIsReadFromItsStart(t *testing.T) {
	b, offsets := anyBroker(t, 1), newOffsets()
	b.write(records("old 1", "old 2")...)
	m := b.consume(holding("old 2", nil), offsets.attach)
	b.awaitCommitted(1)
	b.refill("a", "b", "c")
	b.awaitCommitted(3)
	offsets.await(t, 3)
	assert.Subset(t, m.finished(), []string{"a", "b", "c"})
}

func TestACommitInAnEarlierTopicOfTheSameNameIsNotBelieved(t *testing.T) {
	b := fakeBroker(t, 1, nil)
	b.write(records("old 1", "old 2")...)
	m := b.consume(nil)
	b.awaitCommitted(2)
	m.stop()
	commits, err := b.admin.FetchOffsets(t.Context(), b.group)
	require.NoError(t, err)
	b.refill("a", "b", "c")
	var survivor kadm.Offsets
	survivor.Add(kadm.Offset{Topic: b.topic, At: 2, Metadata: commits[b.topic][0].Metadata})
	require.NoError(t, kadm.NewClient(b.writer).CommitAllOffsets(t.Context(), b.group, survivor))

	testbed.Eventually(t, "the lag in the new topic", func() bool {
		spans, err := b.Uncommitted(t.Context(), b.group, b.topic)
		return err == nil && spans[0] == stream.Span{End: 3}
	})
	b.consume(nil).await("a", "b", "c")
}

func TestALogThatIsCutBackIsReadAgainFromThere(t *testing.T) {
	b := fakeBroker(t, 1, nil)
	b.write(records("a", "b", "c")...)
	m := b.consume(nil)
	b.awaitCommitted(3)
	b.cutBack(2)
	m.await("a", "b", "c", "c")
	m.stop()

	b.cutBack(1)
	b.consume(nil).await("b", "c")
}

func TestTheCommitHasTheEpochOfTheLastRecordAndAStrangersEpochIsNotBelieved(t *testing.T) {
	b := fakeBroker(t, 1, nil)
	b.write(records("a")...)
	b.moveLeader()

	b.write(records("b", "c")...)
	b.moveLeader()
	b.commitAsOperator(2, 0)
	m := b.consume(nil)
	b.awaitCommitted(3)
	m.await("c")
	commits, err := b.admin.FetchOffsets(t.Context(), b.group)
	require.NoError(t, err)
	assert.EqualValues(t, 1, commits[b.topic][0].LeaderEpoch)
}
