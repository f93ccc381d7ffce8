package processor_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"post-publication-combiner/test/testbed"
)

func TestATombstoneDeletesOnlyWhatTheStoreHasLostAndIsNoDeadLetter(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	r := bed.Start(nil)
	bed.Await(bed.Publish(article(1, 1)))
	bed.Await(bed.Publish(article(2, 1)))
	bed.Remove(id(1), testbed.Stamp(2))
	require.NoError(t, bed.Produce(t.Context(),
		&kgo.Record{Topic: bed.ContentTopic, Key: []byte(id(2))}, &kgo.Record{Topic: bed.AnnotationsTopic, Key: []byte(id(2))},
		&kgo.Record{Topic: bed.ContentTopic, Key: []byte("housekeeping")}, &kgo.Record{Topic: bed.AnnotationsTopic},
		&kgo.Record{Topic: bed.ContentTopic, Key: []byte(id(1))}))
	bed.AwaitLast(id(1), "deleted", "true")
	for _, message := range bed.Messages(bed.CombinedTopic, id(2)) {
		assert.False(t, message.Get("deleted").Bool())
	}
	assert.Zero(t, r.Admin(http.MethodGet, "/admin/status", "").Get("deadLetters").Int())
}
