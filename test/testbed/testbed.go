// Package testbed runs the real service in a newsroom, for tests and benchmarks. Everything is on loopback.
//
// By default it uses the embedded broker and SQLite. TEST_KAFKA names real brokers, or is "docker" for one in a
// container; TEST_POSTGRES is the URL of a server in which each test gets a database of its own.
package testbed

import (
	"context"
	"maps"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"post-publication-combiner/model"
	"post-publication-combiner/test/newsroom"
)

// The API keys that every replica has.
const (
	Key     = "writer-secret"
	ReadKey = "reader-secret"
)

// Timeout is how long a test waits for anything. It is generous, since it only ever matters to a test that fails.
const Timeout = 60 * time.Second

// Env is settings, by their variables' names.
type Env map[string]string

// Bed is one test's newsroom, database and data folder.
type Bed struct {
	*newsroom.Newsroom
	T testing.TB
	// Env is what every replica starts with.
	Env Env

	mu      sync.Mutex
	watched map[string][]*kgo.Record
}

// New is torn down when the test ends.
func New(t testing.TB) *Bed {
	t.Helper()
	return NewOn(t, Brokers(t), os.Getenv("TEST_POSTGRES"))
}

// NewOn takes the brokers and the PostgreSQL server, which may both be empty, from its caller.
func NewOn(t testing.TB, brokers []string, postgres string) *Bed {
	t.Helper()
	room, err := newsroom.Open(t.Context(), brokers)
	require.NoError(t, err)
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		room.Close(ctx)
	})
	b := &Bed{Newsroom: room, T: t, Env: room.Settings(), watched: map[string][]*kgo.Record{}}
	maps.Copy(b.Env, Env{"DATA_DIR": t.TempDir(), "DATABASE_URL": DatabaseOn(t, postgres),
		"API_KEYS": "writer:" + Key + ",reader:" + ReadKey + ":read"})
	return b
}

// Brokers is empty unless TEST_KAFKA is set.
func Brokers(t testing.TB) []string {
	t.Helper()
	switch address := os.Getenv("TEST_KAFKA"); address {
	case "":
		return nil
	case "docker":
		return []string{containerBroker(t)}
	default:
		return strings.Split(address, ",")
	}
}

// NeedPostgres skips a test of several replicas where there is only SQLite.
func (b *Bed) NeedPostgres() {
	if b.Env["DATABASE_URL"] == "" {
		b.T.Skip("needs TEST_POSTGRES")
	}
}

// Eventually fails the test unless a condition comes true.
func (b *Bed) Eventually(what string, condition func() bool) {
	b.T.Helper()
	Eventually(b.T, what, condition)
}

// Eventually fails the test unless a condition comes true. The condition runs on the test's goroutine.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for start := time.Now(); !condition(); {
		waited := time.Since(start)
		if waited > Timeout {
			t.Fatalf("waited %v for %s", Timeout, what)
		}
		time.Sleep(min(10*time.Millisecond+waited/20, 100*time.Millisecond)) // A long wait leaves the processor to others.
	}
}

// Send announces events, and returns the last one's transaction id.
func (b *Bed) Send(events ...newsroom.Event) string {
	b.T.Helper()
	require.NoError(b.T, b.Announce(b.T.Context(), events...))
	return events[len(events)-1].TransactionID
}

// Saved puts a document into the upstream services, and returns its event unsent.
func (b *Bed) Saved(content []byte) newsroom.Event {
	b.T.Helper()
	event, err := b.Save(content)
	require.NoError(b.T, err)
	return event
}

// Unsaved returns a document's event, and leaves the upstream services as they are.
func (b *Bed) Unsaved(content []byte) newsroom.Event {
	b.T.Helper()
	event, err := b.ContentEvent(content)
	require.NoError(b.T, err)
	return event
}

// Publish saves and announces a document, and returns the event's transaction id.
func (b *Bed) Publish(content []byte) string {
	b.T.Helper()
	return b.Send(b.Saved(content))
}

// Annotate gives a document annotations with these labels, and announces that.
func (b *Bed) Annotate(id model.UUID, labels ...string) string {
	b.T.Helper()
	return b.Send(b.SaveAnnotations(id, Annotations(labels...)))
}

// Delete removes a document as of a revision, and announces that.
func (b *Bed) Delete(id model.UUID, revision int) string {
	b.T.Helper()
	return b.Send(b.Remove(id, Stamp(revision)))
}

// Inject writes messages straight to the combined or the forced topic, for tests of outputs that need a chosen version.
func (b *Bed) Inject(topic string, messages ...*model.Combination) {
	b.T.Helper()
	records := make([]*kgo.Record, len(messages))
	for i, m := range messages {
		records[i] = &kgo.Record{Topic: topic, Key: []byte(m.UUID), Value: m.Append(nil, nil),
			Partition: int32(m.UUID[0] % newsroom.Partitions)}
	}
	require.NoError(b.T, b.Produce(b.T.Context(), records...))
}
