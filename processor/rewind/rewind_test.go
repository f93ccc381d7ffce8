package rewind_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/rewind"
	"post-publication-combiner/processor/rules"
	"post-publication-combiner/test/testbed"
)

var topics = &config.Kafka{Group: "group", CombinedTopic: "combined", ForcedTopic: "forced"}

// log has one partition of each topic.
type log map[string][]*stream.Record

func (l log) SpansSince(_ context.Context, topic string, _ time.Time) ([]stream.Span, error) {
	return []stream.Span{{End: int64(len(l[topic]))}}, nil
}

func (l log) Read(_ context.Context, topic string, _ int, _ stream.Span, visit func(*stream.Record)) error {
	for _, record := range l[topic] {
		record.Topic = topic
		visit(record)
	}
	return nil
}

// catchUp reads a log into an empty database.
func catchUp(t *testing.T, records log) *store.Store {
	t.Parallel()
	db := testbed.Database(t)
	s := store.New(db, queue.New(db, testbed.QuietLog()))
	reader := &rewind.Reader{Store: s, Log: records, Kafka: topics, Now: time.Now}
	require.NoError(t, reader.RegainMessages(t.Context(), time.Time{}))
	return s
}

func message(t *testing.T, revision int, dependencies string) *stream.Record {
	content, err := model.ParseDocument(testbed.Article(1, revision))
	require.NoError(t, err)
	sent := model.Combination{UUID: testbed.ID(1), Version: int64(revision), Content: content, Dependencies: []byte(dependencies)}
	return &stream.Record{Value: sent.Append(nil, nil)}
}

func TestARowRegainsItsHighestVersionAndTheTargetsThatItShows(t *testing.T) {
	dependencies := fmt.Sprintf(`{"image":[{"uuid":%q,"status":"ok","content":{}},{"uuid":%q,"status":"withheld"}]}`,
		testbed.ID(2), testbed.ID(3))
	s := catchUp(t, log{topics.CombinedTopic: {message(t, 2, dependencies), message(t, 1, "")}})

	rows, err := s.Load(t.Context(), testbed.ID(1))
	require.NoError(t, err)
	assert.Equal(t, rules.Published, rows[0].State)
	assert.Equal(t, testbed.Title(2), rows[0].Allowed.Title)
	edges, err := s.EdgesOf(t.Context(), testbed.ID(1))
	require.NoError(t, err)
	require.Len(t, edges, 1)
	assert.Equal(t, testbed.ID(2), edges[0].Target)
	jobs, err := s.Of(t.Context(), string(testbed.ID(1)), 10, store.Recheck, store.Retract)
	require.NoError(t, err)
	assert.Len(t, jobs, 2)
}

func TestARowRegainsALaterForcedMessage(t *testing.T) {
	s := catchUp(t, log{topics.CombinedTopic: {message(t, 1, "")}, topics.ForcedTopic: {message(t, 2, "")}})
	rows, err := s.Load(t.Context(), testbed.ID(1))
	require.NoError(t, err)
	assert.Equal(t, rules.Delivery{Version: 2, CombinedVersion: 1}, rows[0].Delivery)
}

func TestARowRegainsThatItHasHadAContentEventWhichSentNothing(t *testing.T) {
	event := func(n int, kind model.TriggerKind) *stream.Record {
		return &stream.Record{
			Value:   fmt.Appendf(nil, `{"contentUri":"urn:story","payload":%s}`, testbed.Article(n, 1)),
			Headers: []stream.Header{{Key: "Event-Kind", Value: []byte(kind)}, {Key: "Event-Written", Value: []byte("1")}},
		}
	}
	s := catchUp(t, log{topics.WorkTopic(): {event(1, model.TriggerContent), event(2, model.TriggerAnnotations)}})

	rows, err := s.Load(t.Context(), testbed.ID(1), testbed.ID(2))
	require.NoError(t, err)
	assert.Equal(t, rules.Newest{Announced: true, ContentURI: "urn:story"}, rows[0].Newest)
	assert.Zero(t, rows[1].Revision)
}
