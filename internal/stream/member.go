package stream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/consumer"
	"github.com/segmentio/kafka-go/protocol/heartbeat"
	"github.com/segmentio/kafka-go/protocol/joingroup"
	"github.com/segmentio/kafka-go/protocol/leavegroup"
	"github.com/segmentio/kafka-go/protocol/syncgroup"

	"post-publication-combiner/internal/wait"
)

const (
	// heartbeatTimeout is half of the usual session timeout.
	heartbeatTimeout = 5 * time.Second
	// heartbeatInterval is also how long a rebalance takes to be noticed.
	heartbeatInterval = 250 * time.Millisecond
	// rebalanceTimeout leaves room for a full drain, and bounds the wait for a member that froze during one.
	rebalanceTimeout = 12 * time.Second
	leaveTimeout     = 2 * time.Second
)

// member is a consumer's membership of its group. It has no id before its first join.
type member struct {
	*Consumer
	id string
	// sessionTimeout is the value that the broker has last accepted, or the next value to try.
	sessionTimeout time.Duration
}

// generation is a member's share of a group, from one rebalance to the next.
type generation struct {
	id       int32
	memberID string
	assigned map[string][]int
	// counts has the number of partitions of each topic that the member subscribed to.
	counts map[string]int
}

// partitionCounts leaves out the topics that are missing, since a subscription to one makes some clients, as group leader, assign nothing.
func (c *Cluster) partitionCounts(ctx context.Context, topics []string) (counts map[string]int, missing error) {
	counts = map[string]int{}
	for _, topic := range topics {
		known, err := c.layout(ctx, topic)
		if err == nil {
			counts[topic] = len(known.leaders)
		}
		missing = errors.Join(missing, err)
	}
	return counts, missing
}

func (m *member) join(ctx context.Context) (g generation, err error) {
	g.counts, err = m.Cluster.partitionCounts(ctx, m.Topics)
	if len(g.counts) == 0 {
		return g, err
	}
	// Every client reads version 0 of a subscription, and every client has range, which the original service offers.
	subscription, err := protocol.Marshal(0, consumer.Subscription{Topics: slices.Sorted(maps.Keys(g.counts))})
	if err != nil {
		return g, err
	}
	response, err := m.askToJoin(ctx, subscription)
	if err != nil && !errors.Is(err, kafka.MemberIDRequired) {
		return g, err
	}
	joined := response.(*joingroup.Response)
	m.id = joined.MemberID
	if err != nil {
		return g, err
	}
	g.id = joined.GenerationID
	g.memberID = joined.MemberID
	g.assigned, err = m.sync(ctx, joined, g.counts)
	return g, err
}

// askToJoin tries each session timeout that the broker may take, from the present one on.
func (m *member) askToJoin(ctx context.Context, subscription []byte) (response protocol.Message, err error) {
	for try := range sessionTimeouts {
		response, err = m.ask(ctx, rebalanceTimeout+requestTimeout/2, &joingroup.Request{
			GroupID: m.Group, MemberID: m.id,
			SessionTimeoutMS: int32(m.sessionTimeout.Milliseconds()), RebalanceTimeoutMS: int32(rebalanceTimeout.Milliseconds()),
			ProtocolType: "consumer", Protocols: []joingroup.RequestProtocol{{Name: "range", Metadata: subscription}},
		})
		if !errors.Is(err, kafka.InvalidSessionTimeout) {
			if try > 0 {
				m.log().Warnf("The broker's limits make the session timeout %v, so a crashed replica keeps its partitions for that long",
					m.sessionTimeout)
			}
			return response, err
		}
		m.sessionTimeout = sessionTimeouts[(slices.Index(sessionTimeouts, m.sessionTimeout)+1)%len(sessionTimeouts)]
	}
	return response, fmt.Errorf("the broker's group.min.session.timeout.ms and group.max.session.timeout.ms allow no usual value: %w", err)
}

func (m *member) sync(ctx context.Context, joined *joingroup.Response, counts map[string]int) (assigned map[string][]int, err error) {
	request := &syncgroup.Request{GroupID: m.Group, GenerationID: joined.GenerationID, MemberID: m.id}
	if joined.LeaderID == m.id {
		request.Assignments, err = m.assign(ctx, joined.Members, counts)
		if err != nil {
			return nil, err
		}
	}
	response, err := m.ask(ctx, rebalanceTimeout, request)
	if err != nil {
		return nil, err
	}
	var assignment consumer.Assignment
	if encoded := response.(*syncgroup.Response).Assignments; len(encoded) > 0 {
		if err := protocol.Unmarshal(encoded, 0, &assignment); err != nil {
			return nil, fmt.Errorf("the leader's assignment: %w", err)
		}
	}
	assigned = map[string][]int{}
	for _, topic := range assignment.AssignedPartitions {
		for _, partition := range slices.Sorted(slices.Values(topic.Partitions)) {
			assigned[topic.Topic] = append(assigned[topic.Topic], int(partition))
		}
	}
	return assigned, nil
}

// assign shares the partitions out among the members, as the group's leader must. For this member's own topics it uses the partition
// counts in own, which hold later compares with the current ones, so that no added partition is missed.
func (m *member) assign(
	ctx context.Context, joined []joingroup.ResponseMember, own map[string]int,
) (assignments []syncgroup.RequestAssignment, err error) {
	var members []kafka.GroupMember
	var topics []string
	for _, other := range joined {
		var subscription consumer.Subscription
		if err := protocol.Unmarshal(other.Metadata, 0, &subscription); err != nil {
			return nil, fmt.Errorf("the subscription of member %s: %w", other.MemberID, err)
		}
		members = append(members, kafka.GroupMember{ID: other.MemberID, Topics: subscription.Topics})
		topics = append(topics, subscription.Topics...)
	}
	counts, _ := m.Cluster.partitionCounts(ctx, topics) // A topic that is missing has nothing to assign.
	maps.Copy(counts, own)
	var partitions []kafka.Partition
	for topic, count := range counts {
		for partition := range count {
			partitions = append(partitions, kafka.Partition{Topic: topic, ID: partition})
		}
	}
	shares := kafka.RangeGroupBalancer{}.AssignGroups(members, partitions)
	for _, other := range members {
		var assignment consumer.Assignment
		for topic, numbers := range shares[other.ID] {
			share := consumer.TopicPartition{Topic: topic}
			for _, partition := range numbers {
				share.Partitions = append(share.Partitions, int32(partition))
			}
			assignment.AssignedPartitions = append(assignment.AssignedPartitions, share)
		}
		encoded, err := protocol.Marshal(0, assignment)
		if err != nil {
			return nil, err
		}
		assignments = append(assignments, syncgroup.RequestAssignment{MemberID: other.ID, Assignment: encoded})
	}
	return assignments, nil
}

// hold consumes a generation's partitions until ctx ends, the group rebalances, or topics or partitions come or go. Heartbeats go on
// until the last records have been handled.
func (m *member) hold(ctx context.Context, g generation) {
	generationCtx, end := context.WithCancel(ctx)
	defer end()
	var watchers sync.WaitGroup
	defer watchers.Wait()
	beating, stopBeating := context.WithCancel(context.WithoutCancel(ctx))
	defer stopBeating()
	watchers.Go(func() { m.beat(beating, g, end) })
	watchers.Go(func() {
		for wait.Sleep(generationCtx, metadataTTL/4) {
			if counts, _ := m.Cluster.partitionCounts(generationCtx, m.Topics); !maps.Equal(counts, g.counts) {
				end()
			}
		}
	})
	m.serve(ctx, generationCtx, g)
}

// beat sends heartbeats, and calls end when the member must join again. It tolerates other failures for the session timeout.
func (m *member) beat(ctx context.Context, g generation, end func()) {
	heard := time.Now()
	for wait.Sleep(ctx, heartbeatInterval) {
		bounded, cancel := context.WithTimeout(ctx, heartbeatTimeout)
		request := &heartbeat.Request{GroupID: m.Group, GenerationID: g.id, MemberID: g.memberID}
		_, err := m.Cluster.askCoordinator(bounded, m.Group, requestTimeout, request)
		cancel()
		if err == nil {
			heard = time.Now()
		} else if mustRejoin(err) || time.Since(heard) > m.sessionTimeout {
			end()
		}
	}
}

// mustRejoin reports whether an error only asks the member to join again.
func mustRejoin(err error) bool {
	return errors.Is(err, kafka.RebalanceInProgress) || errors.Is(err, kafka.IllegalGeneration) ||
		errors.Is(err, kafka.UnknownMemberId) || errors.Is(err, kafka.MemberIDRequired)
}

// leave tells the coordinator that this member is going, so that the other members need not wait for its session to time out.
func (m *member) leave(ctx context.Context) {
	if m.id == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, leaveTimeout)
	defer cancel()
	if _, err := m.ask(ctx, leaveTimeout, &leavegroup.Request{GroupID: m.Group, MemberID: m.id}); err != nil {
		m.log().WithError(err).Debug("Cannot leave the consumer group")
	}
}

func (m *member) ask(ctx context.Context, timeout time.Duration, request protocol.Message) (protocol.Message, error) {
	response, err := m.Cluster.askCoordinator(ctx, m.Group, timeout, request)
	if errors.Is(err, kafka.UnknownMemberId) {
		m.id = ""
	}
	return response, err
}
