package stream_test

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sirupsen/logrus"
	"github.com/sirupsen/logrus/hooks/test"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/goleak"

	"post-publication-combiner/internal/stream"
	"post-publication-combiner/test/testbed"
)

func TestMain(m *testing.M) {
	// testcontainers keeps its clean-up connection until the process ends.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/testcontainers/testcontainers-go.(*Reaper).connect.func1"))
}

// broker is a topic and a group of one test, seen through the cluster under test and through another client.
type broker struct {
	*stream.Cluster
	t   *testing.T
	log *test.Hook
	// fake is nil on real brokers.
	fake                *kfake.Cluster
	addresses           []string
	admin               *kadm.Client
	writer              *kgo.Client
	topic, other, group string
}

// anyBroker is real where TEST_KAFKA says so.
func anyBroker(t *testing.T, partitions int32) *broker {
	t.Parallel()
	return newBroker(t, testbed.Brokers(t), partitions, nil)
}

// fakeBroker has three nodes, and can be told to misbehave.
func fakeBroker(t *testing.T, partitions int32, configs map[string]*string, options ...kfake.Opt) *broker {
	t.Parallel()
	return newBroker(t, nil, partitions, configs, options...)
}

func newBroker(t *testing.T, addresses []string, partitions int32, configs map[string]*string, options ...kfake.Opt) *broker {
	name := rand.Text()
	b := &broker{t: t, addresses: addresses, topic: name, other: name + "-other", group: name}
	var err error
	if addresses == nil {
		b.fake, err = kfake.NewCluster(append(options, kfake.NumBrokers(3))...)
		require.NoError(t, err)
		t.Cleanup(b.fake.Close)
		b.addresses = b.fake.ListenAddrs()
	}
	b.writer = b.client()
	b.admin = kadm.NewClient(b.writer)
	_, err = b.admin.CreateTopic(t.Context(), partitions, 1, configs, b.topic)
	require.NoError(t, err)
	b.Cluster, b.log = connect(t, stream.Connection{Brokers: b.addresses})
	testbed.Eventually(t, "the topic", func() bool { return b.Check(t.Context(), b.topic) == nil })
	return b
}

func connect(t *testing.T, connection stream.Connection) (*stream.Cluster, *test.Hook) {
	log, entries := test.NewNullLogger()
	cluster, err := stream.Connect(connection, nil, log)
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	return cluster, entries
}

func (b *broker) logged(text string) bool {
	return slices.ContainsFunc(b.log.AllEntries(), func(entry *logrus.Entry) bool { return strings.Contains(entry.Message, text) })
}

func (b *broker) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append([]kgo.Opt{kgo.SeedBrokers(b.addresses...), kgo.DefaultProduceTopic(b.topic),
		kgo.RecordPartitioner(kgo.ManualPartitioner())}, options...)...)
	require.NoError(b.t, err)
	b.t.Cleanup(client.Close)
	return client
}

// records are for partition 0, with each value as its own key.
func records(values ...string) (list []*kgo.Record) {
	for _, value := range values {
		list = append(list, kgo.KeyStringRecord(value, value))
	}
	return list
}

func values(batch []*stream.Record) (list []string) {
	for _, record := range batch {
		list = append(list, string(record.Value))
	}
	return list
}

func (b *broker) write(list ...*kgo.Record) {
	require.NoError(b.t, b.writer.ProduceSync(b.t.Context(), list...).FirstErr())
}

func (b *broker) committed() int64 {
	offsets, _ := b.admin.FetchOffsets(b.t.Context(), b.group)
	offset, _ := offsets.Lookup(b.topic, 0)
	return offset.At
}

func (b *broker) awaitCommitted(offset int64) {
	b.t.Helper()
	testbed.Eventually(b.t, "the commit", func() bool { return b.committed() == offset })
}

// member is a running consumer, and the values that it has finished.
type member struct {
	t    *testing.T
	stop func()
	mu   sync.Mutex
	done []string
}

// consume lets job, where given, hold or fail a record.
func (b *broker) consume(job func(context.Context, *stream.Record) error, adjust ...func(*stream.Consumer)) *member {
	m := &member{t: b.t}
	consumer := &stream.Consumer{Cluster: b.Cluster, Group: b.group, Topics: []string{b.topic}, WindowRecords: 100, WindowBytes: 1 << 20}
	consumer.Lane = stream.ByKey
	consumer.Handle = func(ctx context.Context, batch []*stream.Record) error {
		for _, record := range batch {
			if job == nil {
				continue
			}
			if err := job(ctx, record); err != nil {
				return err
			}
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		m.done = append(m.done, values(batch)...)
		return nil
	}
	for _, change := range adjust {
		change(consumer)
	}
	ctx, cancel := context.WithCancel(b.t.Context())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(b.t, consumer.Run(ctx)) })
	m.stop = func() {
		cancel()
		running.Wait()
	}
	b.t.Cleanup(m.stop)
	return m
}

func (m *member) finished() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.done)
}

func (m *member) await(values ...string) {
	m.t.Helper()
	testbed.Eventually(m.t, "the records", func() bool { return len(m.finished()) >= len(values) })
	assert.ElementsMatch(m.t, values, m.finished())
}

// holding keeps the record with a value unfinished until release is closed, or its context ends.
func holding(value string, release <-chan struct{}) func(context.Context, *stream.Record) error {
	return func(ctx context.Context, record *stream.Record) error {
		if string(record.Value) != value {
			return nil
		}
		select {
		case <-release:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
