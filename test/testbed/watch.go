package testbed

import (
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"post-publication-combiner/model"
)

// Message is a record of the combined or the forced topic.
type Message struct {
	model.Envelope
	Record *kgo.Record
}

// Get reads a gjson path of the body.
func (m Message) Get(path string) gjson.Result { return gjson.GetBytes(m.Body, path) }

// Text reads a gjson path as text.
func (m Message) Text(path string) string { return m.Get(path).String() }

// Follow reads topics from their start until the test ends, and hands each record to visit, one at a time.
func (b *Bed) Follow(visit func(*kgo.Record), topics ...string) {
	b.T.Helper()
	client, err := b.Client(kgo.ConsumeTopics(topics...), kgo.MetadataMinAge(50*time.Millisecond), kgo.FetchMaxWait(200*time.Millisecond),
		kgo.FetchMaxBytes(4<<20), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	require.NoError(b.T, err)
	var reader sync.WaitGroup
	reader.Go(func() {
		for ctx := b.T.Context(); ctx.Err() == nil; {
			fetches := client.PollFetches(ctx)
			fetches.EachRecord(visit)
			if fetches.IsClientClosed() {
				return
			}
		}
	})
	b.T.Cleanup(func() {
		client.Close()
		reader.Wait()
	})
}

// Records is what has been read of a topic so far. The first call starts the reading.
func (b *Bed) Records(topic string) []*kgo.Record {
	b.T.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, watched := b.watched[topic]; !watched {
		b.watched[topic] = nil
		b.Follow(func(record *kgo.Record) {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.watched[topic] = append(b.watched[topic], record)
		}, topic)
	}
	return slices.Clip(b.watched[topic])
}

// AllRecords waits until everything that a topic holds now has been read.
func (b *Bed) AllRecords(topic string) []*kgo.Record {
	b.T.Helper()
	ends, err := b.Admin.ListEndOffsets(b.T.Context(), topic)
	require.NoError(b.T, err)
	total := 0
	for _, end := range ends[topic] {
		total += int(end.Offset)
	}
	b.Eventually("the end of "+topic, func() bool { return len(b.Records(topic)) >= total })
	return b.Records(topic)
}

// Parse reads a record of the combined or the forced topic.
func (b *Bed) Parse(record *kgo.Record) Message {
	b.T.Helper()
	envelope, err := model.ParseEnvelope(record.Value, nil)
	require.NoError(b.T, err)
	return Message{envelope, record}
}

// Await returns the first message of the combined topic with a transaction id.
func (b *Bed) Await(transactionID string) Message {
	b.T.Helper()
	return b.AwaitOn(b.CombinedTopic, transactionID)
}

// AwaitOn returns the first message of a topic with a transaction id.
func (b *Bed) AwaitOn(topic, transactionID string) (found Message) {
	b.T.Helper()
	read := 0
	b.Eventually("the message of "+transactionID, func() bool {
		for records := b.Records(topic); read < len(records); read++ {
			if found = b.Parse(records[read]); found.Headers.Get(model.HeaderRequestID) == transactionID {
				return true
			}
		}
		return false
	})
	return found
}

// Messages lists all that a topic holds now about a document.
func (b *Bed) Messages(topic string, id model.UUID) (messages []Message) {
	b.T.Helper()
	for _, record := range b.AllRecords(topic) {
		if string(record.Key) == string(id) {
			messages = append(messages, b.Parse(record))
		}
	}
	return messages
}

// AwaitLast waits until a document's last combined message has a text at a gjson path.
func (b *Bed) AwaitLast(id model.UUID, path, want string) (last Message) {
	b.T.Helper()
	b.Eventually(path+" of "+string(id)+" to be "+want, func() bool {
		for _, record := range slices.Backward(b.Records(b.CombinedTopic)) {
			if string(record.Key) == string(id) {
				last = b.Parse(record)
				return last.Text(path) == want
			}
		}
		return false
	})
	return last
}
