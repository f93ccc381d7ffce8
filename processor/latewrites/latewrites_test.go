package latewrites_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/latewrites"
	"post-publication-combiner/test/testbed"
)

// topic is a combined topic with one partition.
type topic []*stream.Record

func (l *topic) Spans(context.Context, string) ([]stream.Span, error) {
	return []stream.Span{{End: int64(len(*l))}}, nil
}

func (l *topic) SpansSince(ctx context.Context, name string, _ time.Time) ([]stream.Span, error) {
	return l.Spans(ctx, name)
}

func (l *topic) Read(_ context.Context, _ string, _ int, span stream.Span, visit func(*stream.Record)) error {
	for _, record := range (*l)[span.First:span.End] {
		visit(record)
	}
	return nil
}

func (l *topic) write(id model.UUID, versions ...int64) {
	for _, version := range versions {
		message := model.Combination{UUID: id, Version: version, Deleted: true}
		*l = append(*l, &stream.Record{Key: []byte(id), Value: message.Append(nil, nil)})
	}
}

// watching returns a watcher of a topic, with one unconfirmed write of document 1.
func watching(t *testing.T) (*latewrites.Watcher, *topic, *store.Store) {
	t.Helper()
	db := testbed.Database(t)
	tables, log := store.New(db, queue.New(db, testbed.QuietLog())), new(topic)
	_, err := tables.Save(t.Context(), &store.Document{UUID: testbed.ID(1)}, store.FollowUps{UnconfirmedAt: time.Now()})
	require.NoError(t, err)
	return &latewrites.Watcher{Store: tables, Log: log, Now: time.Now}, log, tables
}

// watch runs the watcher's job once, and reports whether the job stays in the queue.
func watch(t *testing.T, watcher *latewrites.Watcher) (stays bool) {
	t.Helper()
	job := new(queue.Job)
	require.NoError(t, watcher.Worker().Do(t.Context(), []*queue.Job{job}))
	return job.Stays()
}

func resends(t *testing.T, tables *store.Store) int {
	t.Helper()
	total, err := tables.Total(t.Context(), store.Resend)
	require.NoError(t, err)
	return total.Count
}

func TestALowerVersionThatLandsLastIsRepairedHoweverLateItComes(t *testing.T) {
	watcher, log, tables := watching(t)
	log.write(testbed.ID(1), 20)
	assert.True(t, watch(t, watcher))
	assert.Zero(t, resends(t, tables))

	log.write(testbed.ID(1), 10)
	watch(t, watcher)
	assert.Equal(t, 1, resends(t, tables))
}

func TestNothingIsRepairedThatIsCurrentOrNotOurs(t *testing.T) {
	watcher, log, tables := watching(t)
	log.write(testbed.ID(1), 20, 10, 30)
	log.write(testbed.ID(1), 0) // The original service writes no version.
	log.write(testbed.ID(2), 20, 10)
	watch(t, watcher)
	assert.Zero(t, resends(t, tables))
}

func TestWatchingEndsADayAfterTheLastUnconfirmedWrite(t *testing.T) {
	watcher, _, _ := watching(t)
	watcher.Now = func() time.Time { return time.Now().Add(25 * time.Hour) }
	assert.False(t, watch(t, watcher))
}
