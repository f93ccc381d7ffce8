package stream_test

import (
	"context"
	"errors"
	"maps"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"post-publication-combiner/internal/stream"
	"post-publication-combiner/test/testbed"
)

// memoryOffsets holds the positions of one group in one topic.
type memoryOffsets struct {
	mu        sync.Mutex
	positions map[int]stream.Position
	// trouble, where set, comes before each write.
	trouble func(context.Context) error
}

func (m *memoryOffsets) Positions(context.Context, string, string) (map[int]stream.Position, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.positions), nil
}

func (m *memoryOffsets) SetPositions(ctx context.Context, _, _ string, from, to map[int]stream.Position) (all bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.trouble != nil {
		if err := m.trouble(ctx); err != nil {
			return false, err
		}
	}
	all = true
	for partition, position := range to {
		stored, found := m.positions[partition]
		if least, guarded := from[partition]; guarded && (!found || stored.TopicID != least.TopicID || stored.Offset < least.Offset) {
			all = false
		} else {
			m.positions[partition] = position
		}
	}
	return all, nil
}

func newOffsets() *memoryOffsets { return &memoryOffsets{positions: map[int]stream.Position{}} }

func (m *memoryOffsets) attach(c *stream.Consumer) { c.OffsetStore = m }

func (m *memoryOffsets) change(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

func (m *memoryOffsets) rewind(offset int64) {
	m.change(func() { m.positions[0] = stream.Position{Offset: offset, TopicID: m.positions[0].TopicID} })
}

func (m *memoryOffsets) await(t *testing.T, offset int64) {
	t.Helper()
	testbed.Eventually(t, "the stored position", func() bool {
		positions, _ := m.Positions(t.Context(), "", "")
		return len(positions) > 0 && positions[0].Offset == offset
	})
}

func (b *broker) commitAsOperator(offset int64, epoch int32) {
	var offsets kadm.Offsets
	offsets.AddOffset(b.topic, 0, offset, epoch)
	require.NoError(b.t, b.admin.CommitAllOffsets(b.t.Context(), b.group, offsets))
}

func TestARestoredDatabaseCatchesUpWhileKafkasCommitStands(t *testing.T) {
	b, offsets, release := anyBroker(t, 1), newOffsets(), make(chan struct{})
	b.write(records("a", "b", "c", "d")...)
	first := b.consume(nil, offsets.attach)
	b.awaitCommitted(4)
	first.stop()

	offsets.rewind(1)
	b.write(records("new")...)
	m := b.consume(func(ctx context.Context, record *stream.Record) error {
		assert.Equal(t, string(record.Value) != "new", record.Replayed)
		return holding("d", release)(ctx, record)
	}, offsets.attach)
	offsets.await(t, 3)
	committed, err := b.StoredCommits(t.Context(), b.group, b.topic)
	require.NoError(t, err)
	assert.EqualValues(t, 4, committed[0].Offset)
	close(release)
	m.await("b", "c", "d", "new")
	b.awaitCommitted(5)
}

func TestARunningConsumerFollowsItsOffsetStoreBack(t *testing.T) {
	b, offsets := anyBroker(t, 1), newOffsets()
	b.write(records("a", "b")...)
	m := b.consume(nil, offsets.attach)
	b.awaitCommitted(2)
	offsets.rewind(1)
	m.await("a", "b", "b")
	offsets.await(t, 2)

	offsets.change(func() { clear(offsets.positions) })
	m.await("a", "b", "b", "a", "b")
}

func TestACommitWithoutTheMarkIsBelieved(t *testing.T) {
	b, offsets := anyBroker(t, 1), newOffsets()
	b.write(records("a", "b", "c")...)
	offsets.rewind(0)
	b.commitAsOperator(2, -1)
	committed, err := b.StoredCommits(t.Context(), b.group, b.topic)
	require.NoError(t, err)
	assert.Empty(t, committed)

	release := make(chan struct{})
	m := b.consume(holding("c", release), offsets.attach)
	offsets.await(t, 2)
	close(release)
	m.await("c")
}

func TestWhatWasHandledJustBeforeTheOffsetStoreFailedIsHandledAgain(t *testing.T) {
	b, offsets := anyBroker(t, 1), newOffsets()
	b.write(records("a")...)
	m := b.consume(nil, offsets.attach)
	b.awaitCommitted(1)
	offsets.change(func() {
		offsets.trouble = func(context.Context) error {
			offsets.trouble = nil
			return errors.New("a failover")
		}
	})
	b.write(records("b")...)
	m.await("a", "b", "b")
}

func TestNothingIsReadWhileTheOffsetStoreTakesNoWrites(t *testing.T) {
	b, offsets := anyBroker(t, 1), newOffsets()
	b.write(records("a")...)
	first := b.consume(nil, offsets.attach)
	b.awaitCommitted(1)
	first.stop()

	refusals := 3
	offsets.trouble = func(context.Context) error {
		if refusals == 0 {
			return nil
		}
		refusals--
		return errors.New("read-only")
	}
	b.write(records("b")...)
	m := b.consume(nil, offsets.attach)
	b.awaitCommitted(2)
	m.await("b")
}

func TestAStopDoesNotWaitForAOffsetStoreThatHangsAndCommitsNothingPastIt(t *testing.T) {
	b, offsets := anyBroker(t, 1), newOffsets()
	b.write(records("a")...)
	m := b.consume(nil, offsets.attach)
	b.awaitCommitted(1)
	offsets.change(func() {
		offsets.trouble = func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		}
	})
	b.write(records("b")...)
	m.await("a", "b")
	m.stop()
	assert.EqualValues(t, 1, b.committed())
}
