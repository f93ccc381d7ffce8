package stream

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/sirupsen/logrus"

	"post-publication-combiner/internal/wait"
)

const (
	sessionTimeout = 10 * time.Second
	// heartbeatInterval is also how long a rebalance takes to be noticed.
	heartbeatInterval = 500 * time.Millisecond
	// rebalanceTimeout leaves room for a full drain, and bounds the wait for a member that froze during one.
	rebalanceTimeout = 12 * time.Second
	// leaveTimeout is how long Close may take before its connection is cut; during a join it would block.
	leaveTimeout = 2 * time.Second
)

// Consumer is the one consumer loop. It runs records of different lanes side by side, within a window,
// and commits each partition only up to its first unfinished record.
type Consumer struct {
	Cluster *Cluster
	Group   string
	Topics  []string
	// WindowRecords and WindowBytes bound what is in flight, for each topic. A larger record runs alone.
	WindowRecords, WindowBytes int64
	// Lane puts records in turn: those of one lane are handled in the order in which they were read.
	Lane func(*Record) string
	// Handle is given the records of a lane that are waiting, and returns nil once what they caused is durable.
	// After an error it is called again.
	Handle func(context.Context, []*Record) error
	// Park, where set, puts records somewhere safe: when a drain ends before they are handled, or when their lane
	// crowds the others out. Without it they stay uncommitted, and so does everything behind them.
	Park func(context.Context, []*Record) error
	// Assigned, where set, runs for as long as this member has its share. It must return within the drain's grace.
	Assigned func(context.Context, Share)
	// Mirror, where set, has each position before Kafka does. Reading follows it back, and waits while it fails.
	Mirror Mirror
}

func (c *Consumer) log() logrus.FieldLogger { return c.Cluster.log.WithField("group", c.Group) }

// ByKey is the Lane of a consumer that keeps the order of each key.
func ByKey(record *Record) string { return string(record.Key) }

// Share is the partitions that a member owns of the consumer's first topic.
type Share struct {
	Partitions []int
	Of         int
}

// Run consumes until ctx ends, then drains, commits and leaves the group. It waits out every failure.
func (c *Consumer) Run(ctx context.Context) error {
	for pause := wait.NewBackoff(); ctx.Err() == nil; {
		// A missing topic would empty the assignment of all of them, so only those that exist are asked for.
		if counts := c.partitionCounts(ctx); len(counts) > 0 {
			c.member(ctx, counts)
		}
		pause.Sleep(ctx)
	}
	return nil
}

func (c *Consumer) partitionCounts(ctx context.Context) map[string]int {
	counts := map[string]int{}
	for _, topic := range c.Topics {
		if leaders, err := c.Cluster.layout(ctx, topic); err == nil {
			counts[topic] = len(leaders)
		}
	}
	return counts
}

// member stays in the group until ctx ends, or until topics or partitions come or go.
func (c *Consumer) member(ctx context.Context, counts map[string]int) {
	ctx, leave := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer leave()
	watcher.Go(func() {
		defer leave()
		for wait.Sleep(ctx, time.Second) && maps.Equal(counts, c.partitionCounts(ctx)) { //nolint:revive // The condition is the work.
		}
	})

	connections, cut := context.WithCancel(context.WithoutCancel(ctx))
	defer cut()
	log := c.log()
	group, err := kafka.NewConsumerGroup(kafka.ConsumerGroupConfig{
		ID: c.Group, Brokers: c.Cluster.brokers, Topics: slices.Sorted(maps.Keys(counts)),
		Dialer: &kafka.Dialer{ClientID: clientID, Timeout: dialTimeout, TLS: c.Cluster.transport.TLS, SASLMechanism: c.Cluster.transport.SASL, DialFunc: dialWithin(connections)},
		// The original service offers range, so the two can share a group during an upgrade.
		GroupBalancers: []kafka.GroupBalancer{kafka.RangeGroupBalancer{}},
		SessionTimeout: sessionTimeout, HeartbeatInterval: heartbeatInterval, RebalanceTimeout: rebalanceTimeout,
		JoinGroupBackoff: 500 * time.Millisecond, StartOffset: kafka.FirstOffset,
	})
	if err != nil {
		log.WithError(err).Error("Cannot set up the consumer group")
		return
	}
	for ctx.Err() == nil {
		joined, err := group.Next(ctx)
		if err == nil {
			drained := make(chan struct{})
			joined.Start(func(assigned context.Context) {
				defer close(drained)
				lasting, end := context.WithCancel(ctx)
				defer end()
				defer context.AfterFunc(assigned, end)()
				g := generation{joined.ID, joined.MemberID, map[string][]int{}, counts[c.Topics[0]]}
				for topic, assignments := range joined.Assignments {
					for _, assignment := range assignments {
						g.assigned[topic] = append(g.assigned[topic], assignment.ID)
					}
				}
				c.serve(ctx, lasting, g)
			})
			<-drained
		} else if ctx.Err() == nil {
			log.WithError(err).Warn("Cannot join the consumer group yet")
		}
	}
	defer time.AfterFunc(leaveTimeout, cut).Stop()
	_ = group.Close() // It returns no error.
}
