package content_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/clients/content"
	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/model"
	formats "post-publication-combiner/model/story"
	"post-publication-combiner/test/testbed"
)

// written is a document as its last writes have left it. It is zero for one that is deleted.
type written struct{ body, annotations string }

// writeAtRandom publishes, annotates and deletes a few documents, so that each is deleted and comes back several times.
func (s site) writeAtRandom(random *rand.Rand) map[int]written {
	documents := map[int]written{}
	for revision := range 150 {
		n := random.IntN(12)
		document := documents[n]
		switch roll := random.IntN(6); {
		case document.body == "" || roll < 2:
			document.body = story(n, revision)
			s.publish(document.body)
		case roll < 4:
			document.annotations = string(testbed.Annotations(fmt.Sprint("Topic ", revision)))
			require.Less(s.T, s.call(http.MethodPut, string(id(n))+"/annotations", document.annotations).Status, 300)
		case roll == 4:
			document.annotations = ""
			require.Less(s.T, s.call(http.MethodPut, string(id(n))+"/annotations", "[]").Status, 300)
		default:
			document = written{}
			require.Less(s.T, s.call(http.MethodDelete, string(id(n)), "").Status, 300)
		}
		documents[n] = document
	}
	return documents
}

func (s site) announcedEvents() (events []*model.Event) {
	s.r.Idle()
	for _, topic := range []string{s.ContentTopic, s.AnnotationsTopic} {
		for _, record := range s.AllRecords(topic) {
			event, err := model.ParseRecord(record.Value, nil, model.TriggerContent, record.Timestamp, formats.Identify)
			require.NoError(s.T, err)
			events = append(events, event)
		}
	}
	return events
}

// emptyStore has a database of its own, and runs no job.
func (s site) emptyStore() (*content.Store, *sqldb.DB) {
	db, log := testbed.Database(s.T), testbed.QuietLog()
	// Regaining writes nothing to Kafka.
	store := content.New(db, queue.New(db, log), new(stream.Cluster), new(config.Kafka), nil, budget.New(1<<20), log)
	require.NoError(s.T, store.Migrate(s.T.Context()))
	return store, db
}

func TestEventsInAnyOrderRegainTheSameStore(t *testing.T) {
	s := start(t, nil)
	random := rand.New(rand.NewPCG(1, 0))
	want := s.writeAtRandom(random)
	events := s.announcedEvents()
	for order := range 6 {
		store, db := s.emptyStore()
		shuffled := slices.Concat(events, events[:len(events)/3])
		random.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
		for page := range slices.Chunk(shuffled, 1+order*order*order) {
			require.NoError(t, store.Regain(t.Context(), page...))
		}

		got, existing := map[int]written{}, 0
		for n := range want {
			revision, err := store.Get(t.Context(), id(n))
			if err == nil {
				existing++
			}
			annotations, err := store.Annotations(t.Context(), id(n))
			require.NoError(t, err)
			got[n] = written{string(revision.Body), string(annotations)}
		}
		assert.Equal(t, want, got, "order %d", order)
		var bodies int
		_, err := db.Read(t.Context()).Row(`SELECT count(*) FROM content_bodies`).Scan(&bodies)
		require.NoError(t, err)
		assert.Equal(t, existing, bodies, "text that was replaced or deleted stays, in order %d", order)
	}
}

func TestOnlyTheStoresOwnEventsAreRegainedAndADeleteIsScrubbed(t *testing.T) {
	s := start(t, nil)
	s.Send(s.Unsaved([]byte(story(1, 1))))
	s.publish(story(2, 1))
	s.call(http.MethodDelete, string(id(2)), "")
	store, db := s.emptyStore()
	require.NoError(t, store.Regain(t.Context(), s.announcedEvents()...))

	_, err := store.Get(t.Context(), id(1))
	assert.ErrorContains(t, err, "has no document")
	_, err = store.Get(t.Context(), id(2))
	assert.ErrorContains(t, err, "is deleted")
	scrubs, err := queue.New(db, testbed.QuietLog()).Any(t.Context(), "content-scrub")
	require.NoError(t, err)
	assert.True(t, scrubs)
}
