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

// memoryMirror holds the positions of one group in one topic.
type memoryMirror struct {
	mu        sync.Mutex
	positions map[int]stream.Position
	// trouble, where set, comes before each write.
	trouble func(context.Context) error
}

func (m *memoryMirror) Positions(context.Context, string, string) (map[int]stream.Position, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.positions), nil
}

func (m *memoryMirror) SetPositions(ctx context.Context, _, _ string, from, to map[int]stream.Position) (all bool, err error) {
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

func newMirror() *memoryMirror { return &memoryMirror{positions: map[int]stream.Position{}} }

func (m *memoryMirror) attach(c *stream.Consumer) { c.Mirror = m }

func (m *memoryMirror) change(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

func (m *memoryMirror) rewind(offset int64) {
	m.change(func() { m.positions[0] = stream.Position{Offset: offset, TopicID: m.positions[0].TopicID} })
}

func (m *memoryMirror) await(t *testing.T, offset int64) {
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
	b, mirror, release := anyBroker(t, 1), newMirror(), make(chan struct{})
	b.write(records("a", "b", "c", "d")...)
	first := b.consume(nil, mirror.attach)
	b.awaitCommitted(4)
	first.stop()

	mirror.rewind(1)
	b.write(records("new")...)
	m := b.consume(func(ctx context.Context, record *stream.Record) error {
		assert.Equal(t, string(record.Value) != "new", record.Replayed)
		return holding("d", release)(ctx, record)
	}, mirror.attach)
	mirror.await(t, 3)
	mirrored, err := b.Mirrored(t.Context(), b.group, b.topic)
	require.NoError(t, err)
	assert.EqualValues(t, 4, mirrored[0].Offset)
	close(release)
	m.await("b", "c", "d", "new")
	b.awaitCommitted(5)
}

func TestARunningConsumerFollowsItsMirrorBack(t *testing.T) {
	b, mirror := anyBroker(t, 1), newMirror()
	b.write(records("a", "b")...)
	m := b.consume(nil, mirror.attach)
	b.awaitCommitted(2)
	mirror.rewind(1)
	m.await("a", "b", "b")
	mirror.await(t, 2)

	mirror.change(func() { clear(mirror.positions) })
	m.await("a", "b", "b", "a", "b")
}

func TestACommitWithoutTheMarkIsBelieved(t *testing.T) {
	b, mirror := anyBroker(t, 1), newMirror()
	b.write(records("a", "b", "c")...)
	mirror.rewind(0)
	b.commitAsOperator(2, -1)
	mirrored, err := b.Mirrored(t.Context(), b.group, b.topic)
	require.NoError(t, err)
	assert.Empty(t, mirrored)

	release := make(chan struct{})
	m := b.consume(holding("c", release), mirror.attach)
	mirror.await(t, 2)
	close(release)
	m.await("c")
}

func TestWhatWasHandledJustBeforeTheMirrorFailedIsHandledAgain(t *testing.T) {
	b, mirror := anyBroker(t, 1), newMirror()
	b.write(records("a")...)
	m := b.consume(nil, mirror.attach)
	b.awaitCommitted(1)
	mirror.change(func() {
		mirror.trouble = func(context.Context) error {
			mirror.trouble = nil
			return errors.New("a failover")
		}
	})
	b.write(records("b")...)
	m.await("a", "b", "b")
}

func TestNothingIsReadWhileTheMirrorTakesNoWrites(t *testing.T) {
	b, mirror := anyBroker(t, 1), newMirror()
	b.write(records("a")...)
	first := b.consume(nil, mirror.attach)
	b.awaitCommitted(1)
	first.stop()

	refusals := 3
	mirror.trouble = func(context.Context) error {
		if refusals == 0 {
			return nil
		}
		refusals--
		return errors.New("read-only")
	}
	b.write(records("b")...)
	m := b.consume(nil, mirror.attach)
	b.awaitCommitted(2)
	m.await("b")
}

func TestAStopDoesNotWaitForAMirrorThatHangsAndCommitsNothingPastIt(t *testing.T) {
	b, mirror := anyBroker(t, 1), newMirror()
	b.write(records("a")...)
	m := b.consume(nil, mirror.attach)
	b.awaitCommitted(1)
	mirror.change(func() {
		mirror.trouble = func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		}
	})
	b.write(records("b")...)
	m.await("a", "b")
	m.stop()
	assert.EqualValues(t, 1, b.committed())
}
