package faults

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"post-publication-combiner/test/newsroom"
	"post-publication-combiner/test/testbed"
)

// until repeats a try until it works. Each has a new client, which believes nothing that a fault has outdated.
func (s *site) until(what string, try func(context.Context, *kgo.Client) error) {
	s.bed.T.Helper()
	for end := time.Now().Add(healingTime()); ; time.Sleep(300 * time.Millisecond) {
		client, err := s.bed.Client()
		require.NoError(s.bed.T, err)
		ctx, cancel := context.WithTimeout(s.bed.T.Context(), 5*time.Second)
		err = try(ctx, client)
		cancel()
		client.Close()
		if err == nil {
			return
		} else if time.Now().After(end) {
			s.bed.T.Fatalf("waited %v for %s: %v", healingTime(), what, err)
		}
	}
}

// awaitInSync returns the topics once every partition has all its replicas in sync.
func (s *site) awaitInSync() (topics kadm.TopicDetails) {
	s.until("every replica to be in sync", func(ctx context.Context, client *kgo.Client) (err error) {
		topics, err = kadm.NewClient(client).ListTopicsWithInternal(ctx)
		topics.EachPartition(func(p kadm.PartitionDetail) {
			if p.Leader < 0 || len(p.ISR) < len(s.brokers) {
				err = errors.New(p.Topic + " is not")
			}
		})
		return err
	})
	return topics
}

// awaitCommitted waits until a group has no lag in some topics. What Kafka then loses of them is no longer needed.
func (s *site) awaitCommitted(group string, topics ...string) {
	s.until("the commits of "+group, func(ctx context.Context, client *kgo.Client) error {
		admin := kadm.NewClient(client)
		ends, listing := admin.ListEndOffsets(ctx, topics...)
		commits, fetching := admin.FetchOffsets(ctx, group)
		err := errors.Join(listing, fetching, ends.Error())
		ends.Each(func(end kadm.ListedOffset) {
			// A commit past the end was made in a log that has since been cut back or deleted.
			if at := commits[end.Topic][end.Partition].At; at != end.Offset {
				err = fmt.Errorf("it is at offset %d of %d in %s", at, end.Offset, end.Topic)
			}
		})
		return err
	})
}

// leader picks that of a partition of the combined topic.
func (s *site) leader() *testbed.Server {
	id := s.awaitInSync()[s.bed.CombinedTopic].Partitions[s.random.Int32N(newsroom.Partitions)].Leader
	return s.brokers[int(id)%len(s.brokers)] // A lone broker has the ID 1.
}

func (s *site) killLeader() {
	s.restart(s.leader())
	s.awaitInSync()
}

// freezeLeader outlasts the service's wait for an answer, so that writes lie in the broker's sockets while they are tried again.
func (s *site) freezeLeader() {
	leader := s.leader()
	leader.Signal(syscall.SIGSTOP)
	time.Sleep(12 * time.Second)
	leader.Signal(syscall.SIGCONT)
	s.awaitInSync()
}

// throttle sets quotas that grow with the load. The same for any load would have the brokers ask for minutes of silence.
func (s *site) throttle() {
	quota := float64(max(20_000, s.eventsPerFault*s.eventsPerFault/10))
	alter := func(remove bool) {
		s.until("the quota", func(ctx context.Context, client *kgo.Client) error {
			altered, err := kadm.NewClient(client).AlterClientQuotas(ctx, []kadm.AlterClientQuotaEntry{{
				Entity: kadm.ClientQuotaEntity{{Type: "client-id", Name: new("post-publication-combiner")}},
				Ops: []kadm.AlterClientQuotaOp{{Key: "producer_byte_rate", Value: quota, Remove: remove},
					{Key: "consumer_byte_rate", Value: 3 * quota, Remove: remove}},
			}})
			for _, entry := range altered {
				err = errors.Join(err, entry.Err)
			}
			return err
		})
	}
	alter(false)
	s.pause(6)
	alter(true)
}

// behindTheirBacks freezes every replica meanwhile, so that none sees a log while it is shorter than its offset.
func (s *site) behindTheirBacks(change func()) {
	s.mu.Lock()
	frozen := slices.Clone(s.serving)
	s.mu.Unlock()
	for _, replica := range frozen {
		replica.Signal(syscall.SIGSTOP)
		defer replica.Signal(syscall.SIGCONT)
	}
	change()
}

// deleteTopic waits until every broker has heard of it. One that has not takes writes, and those are Kafka's to lose.
func (s *site) deleteTopic(name string) {
	deleted := s.awaitInSync()[name].ID
	s.until("the deletion of "+name, func(ctx context.Context, client *kgo.Client) error {
		_, err := kadm.NewClient(client).DeleteTopic(ctx, name)
		return err
	})
	s.until("the brokers to forget "+name, func(ctx context.Context, client *kgo.Client) error {
		for _, broker := range client.SeedBrokers() {
			known, err := new(kmsg.MetadataRequest).RequestWith(ctx, broker)
			if err != nil {
				return err
			} else if slices.ContainsFunc(known.Topics, func(topic kmsg.MetadataResponseTopic) bool { return topic.TopicID == deleted }) {
				return errors.New("one has not")
			}
		}
		return nil
	})
}

func (s *site) remakeContentTopic() {
	s.world.publishing.Lock()
	defer s.world.publishing.Unlock()
	s.awaitCommitted(s.bed.Group, s.bed.ContentTopic)
	s.behindTheirBacks(func() {
		s.deleteTopic(s.bed.ContentTopic)
		s.until("the new topic", func(ctx context.Context, client *kgo.Client) error {
			_, err := kadm.NewClient(client).CreateTopic(ctx, newsroom.Partitions, -1, nil, s.bed.ContentTopic)
			return err
		})
		s.world.publisher.PurgeTopicsFromProducing(s.bed.ContentTopic)
		s.refill()
	})
}

// refill writes more to the content topic than it has lost, and sees that Kafka keeps it.
func (s *site) refill() {
	events := s.world.burst(200)
	s.awaitInSync()
	s.world.confirm(events)
}

func (s *site) deleteWorkTopic() {
	s.world.publishing.Lock()
	defer s.world.publishing.Unlock()
	s.awaitCommitted(s.bed.Group, s.bed.ContentTopic, s.bed.AnnotationsTopic)
	s.awaitCommitted(s.bed.WorkTopic(), s.bed.WorkTopic())
	s.deleteTopic(s.bed.WorkTopic())
	time.Sleep(2 * time.Second) // A broker's partitions follow its metadata.
	s.world.burst(200)
	s.awaitCommitted(s.bed.Group, s.bed.ContentTopic)
}

// electUncleanly cuts the content topic back past events that the service has read, and writes others over them.
// The other topics wait for their leaders to return, and lose nothing.
func (s *site) electUncleanly() {
	s.world.publishing.Lock()
	defer s.world.publishing.Unlock()
	s.awaitInSync()
	id := s.random.IntN(len(s.brokers))
	behind, others := s.brokers[id], slices.Delete(slices.Clone(s.brokers), id, id+1)
	behind.Stop()
	s.world.burst(40)
	s.awaitCommitted(s.bed.Group, s.bed.ContentTopic)
	noticed := s.logged("has been cut back")
	s.behindTheirBacks(func() {
		for _, broker := range others {
			broker.Signal(syscall.SIGSTOP)
		}
		behind.Start()
		s.elect(behind, int32(id))
		for _, broker := range others {
			broker.Signal(syscall.SIGCONT)
		}
		s.refill()
	})
	s.until("a replica to notice the cut", func(context.Context, *kgo.Client) error {
		if s.logged("has been cut back") == noticed {
			return errors.New("none has")
		}
		return nil
	})
}

// elect asks only the broker that is to lead the content topic, since the others are frozen.
func (s *site) elect(broker *testbed.Server, id int32) {
	client, err := kgo.NewClient(kgo.SeedBrokers(broker.Address))
	require.NoError(s.bed.T, err)
	defer client.Close()
	election := &kmsg.ElectLeadersRequest{ElectionType: int8(kadm.ElectLiveReplica), TimeoutMillis: 3000,
		Topics: []kmsg.ElectLeadersRequestTopic{{Topic: s.bed.ContentTopic}}}
	for partition := range int32(newsroom.Partitions) {
		election.Topics[0].Partitions = append(election.Topics[0].Partitions, partition)
	}
	s.until("the election", func(ctx context.Context, _ *kgo.Client) error {
		_, _ = election.RequestWith(ctx, client.SeedBrokers()[0]) // The metadata shows whether it worked.
		described, err := (&kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &s.bed.ContentTopic}}}).RequestWith(ctx,
			client.SeedBrokers()[0])
		if err == nil && slices.ContainsFunc(described.Topics[0].Partitions,
			func(p kmsg.MetadataResponseTopicPartition) bool { return p.Leader != id }) {
			err = errors.New("a partition has another leader, or none")
		}
		return err
	})
}

// logged counts a text in the logs of the replicas that are serving.
func (s *site) logged(text string) (count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, replica := range s.serving {
		count += strings.Count(replica.Log(), text)
	}
	return count
}
