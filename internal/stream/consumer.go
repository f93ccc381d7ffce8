package stream

import (
	"context"
	"errors"
	"strconv"

	"github.com/segmentio/kafka-go"
	"github.com/sirupsen/logrus"

	"post-publication-combiner/internal/wait"
)

// Consumer reads topics as a member of a group. It sorts records into lanes, and handles different lanes side by side. A window bounds
// the records in flight. Each partition is committed only up to its first unfinished record.
type Consumer struct {
	Cluster *Cluster
	Group   string
	Topics  []string
	// WindowRecords and WindowBytes bound what is in flight, for each topic. A larger record runs beside few others.
	WindowRecords, WindowBytes int64
	// Lane names a record's lane. The records of one lane are handled in the order in which they were read.
	Lane func(*Record) string
	// Handle is given the waiting records of one lane, and returns nil once their effects are durable. After an error it is called
	// again with the same records.
	Handle func(context.Context, []*Record) error
	// Park, where set, stores records that cannot be handled now: because the consumer is stopping, or because their lane crowds the
	// others out. Without Park such records stay uncommitted, and so does everything behind them.
	Park func(context.Context, []*Record) error
	// LeaveLarge keeps large values out of the window, so that they hold neither memory nor other records up while they wait.
	// Handle gets them with Cluster.Whole.
	LeaveLarge bool
	// Assigned, where set, runs for as long as this member owns the given partitions. It must return soon after its context ends.
	Assigned func(context.Context, Share)
	// Predecessors are the groups whose work this group has taken over. In a partition where this group has no commit yet, it starts
	// at the lowest of the predecessors' commits.
	Predecessors []string
	// OffsetStore, where set, stores each position before it is committed to Kafka.
	// Reading goes back when the OffsetStore does, and waits while the OffsetStore fails.
	OffsetStore OffsetStore
}

func (c *Consumer) log() logrus.FieldLogger { return c.Cluster.log.WithField("group", c.Group) }

// ByKey is the Lane of a consumer that keeps the order of each key.
func ByKey(record *Record) string { return string(record.Key) }

// ByPartition is the Lane of a consumer that keeps the order of each partition.
func ByPartition(record *Record) string { return strconv.Itoa(record.Partition) }

// Share is the partitions that a member owns of the consumer's first topic.
type Share struct {
	Partitions []int
	Of         int
}

// Run consumes until ctx ends, then drains, commits and leaves the group. It waits out every failure.
func (c *Consumer) Run(ctx context.Context) error {
	m := &member{Consumer: c, sessionTimeout: sessionTimeouts[0]}
	defer c.Cluster.noteJoin(c.Group, nil)
	defer m.leave(context.WithoutCancel(ctx))
	for pause := wait.NewBackoff(); ctx.Err() == nil; {
		g, err := m.join(ctx)
		c.Cluster.noteJoin(c.Group, err)
		switch {
		case err == nil:
			pause.Reset()
			m.hold(ctx, g)
		case errors.Is(err, kafka.MemberIDRequired):
		case mustRejoin(err):
			pause.Sleep(ctx)
		case ctx.Err() == nil:
			c.log().WithError(err).Warn("Cannot join the consumer group yet")
			pause.Sleep(ctx)
		}
	}
	return nil
}
