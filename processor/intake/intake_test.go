package intake

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
)

const (
	harbour = "5d3c0000-0000-4000-8000-000000000001"
	body    = `{"payload":{"uuid":"` + harbour + `","type":"Article"}}`
)

var (
	topics  = &config.Kafka{Group: "combiner", ContentTopic: "content", MetadataTopic: "annotations"}
	written = time.UnixMilli(1_772_355_601_000)
)

func TestAnEventComesThroughTheWorkTopicAsItWasPublished(t *testing.T) {
	requestID := []stream.Header{{Key: "x-request-id", Value: []byte("tid_1")}}
	for name, c := range map[string]struct {
		record stream.Record
		kind   model.TriggerKind
	}{
		"an envelope": {stream.Record{Topic: "content", Value: []byte("FTMSG/1.0\nX-Request-Id: tid_1\n\n" + body)},
			model.TriggerContent},
		"a bare record": {stream.Record{Topic: "content", Value: []byte(body), Headers: requestID}, model.TriggerContent},
		"annotations":   {stream.Record{Topic: "annotations", Value: []byte(body), Headers: requestID}, model.TriggerAnnotations},
		"a tombstone":   {stream.Record{Topic: "content", Key: []byte(strings.ToUpper(harbour)), Headers: requestID}, model.TriggerContent},
	} {
		t.Run(name, func(t *testing.T) {
			c.record.Time = written
			published, err := Read(topics, &c.record)
			require.NoError(t, err)
			work := workRecord(published)
			assert.Equal(t, harbour, string(work.Key))

			event, err := readWork(work)
			require.NoError(t, err)
			assert.Equal(t, c.kind, event.Kind)
			assert.Equal(t, "tid_1", event.Headers.Get(model.HeaderRequestID))
			assert.Equal(t, written, event.Written)
			assert.Equal(t, c.record.Value == nil, event.IsDelete())
		})
	}
}

func TestAnEventKeepsTheTransactionIDThatIntakeMadeUp(t *testing.T) {
	published, err := Read(topics, &stream.Record{Topic: "content", Value: []byte(body)})
	require.NoError(t, err)
	event, err := readWork(workRecord(published))
	require.NoError(t, err)
	assert.Regexp(t, `^tid_\w+$`, event.Headers.Get(model.HeaderRequestID))
	assert.Equal(t, published.Headers, event.Headers)
}

func TestAnEventThatIsReplayedAfterARestoreIsTooOldToBeTrusted(t *testing.T) {
	published, err := Read(topics, &stream.Record{Topic: "content", Value: []byte(body), Time: written})
	require.NoError(t, err)
	work := workRecord(published)
	work.Replayed = true
	event, err := readWork(work)
	require.NoError(t, err)
	assert.Greater(t, written.Sub(event.Written), rules.TrustWindow)
}

func TestARecordThatCanNeverBeReadSaysWhy(t *testing.T) {
	for cause, record := range map[string]stream.Record{
		"cannot be read":       {Topic: "content", Value: []byte(`{"payload":`)},
		"no payload object":    {Topic: "annotations", Value: []byte(`{"payload":null}`)},
		"the limit is 16 MiB":  {Topic: "content", Value: make([]byte, model.MaxRecordBytes+1)},
		"key is no UUID":       {Topic: "content", Key: []byte("housekeeping")},
		"intake did not write": {Topic: topics.WorkTopic(), Value: []byte(body)},
	} {
		_, err := ReadAny(topics, &record)
		assert.ErrorContains(t, err, cause)
	}
}

func TestADeadLetterIsFoundByWhatItsBrokenRecordSeemsToName(t *testing.T) {
	broken := `{"payload":{"uuid":"` + harbour + `","basePath":"/harbour","links":[{"basePath":"/other"`
	note := noteOf(&stream.Record{Value: []byte("FTMSG/1.0\r\nX-Request-Id: tid_1\r\n\r\n" + broken)})
	assert.EqualValues(t, harbour, note.UUID)
	assert.Equal(t, "tid_1", note.TransactionID)
	assert.Contains(t, note.Names, "/harbour")
	assert.NotContains(t, note.Names, "/other")
}
