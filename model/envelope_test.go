package model_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
)

func TestEverySpellingOfAnEnvelopeReadsAlike(t *testing.T) {
	want := model.Envelope{Headers: model.Headers{{"X-Request-Id", "tid_1"}, {"Trace", "a=1,b:2"}}, Body: []byte(`{}`)}
	for name, record := range map[string]string{
		"CRLF":              "FTMSG/1.0\r\nX-Request-Id: tid_1\r\nTrace: a=1,b:2\r\n\r\n{}",
		"LF":                "FTMSG/1.0\nX-Request-Id: tid_1\nTrace: a=1,b:2\n\n{}",
		"case and spaces":   "ftmsg/1.0 \nx-request-ID :tid_1  \nTrace:   a=1,b:2\n \n\n{}",
		"a byte-order mark": "\uFEFFFTMSG/1.0\nX-Request-Id: tid_1\nTrace: a=1,b:2\n\n{}",
		"bare":              "{}",
	} {
		got, err := model.ParseEnvelope([]byte(record), model.Headers{{"x-request-id", "tid_1"}, {"Trace", "a=1,b:2"}})
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestNoHeaderBreaksOutOfItsLine(t *testing.T) {
	envelope, err := model.ParseEnvelope([]byte(`{}`), model.Headers{{"Note", "a\r\nMessage-Type: forged\r\n\r\n{"}, {"Bad\nName", "x"}})
	require.NoError(t, err)
	assert.Equal(t, "FTMSG/1.0\r\nNote: a  Message-Type: forged    {\r\n\r\n{}", string(envelope.Encode()))
}

func TestAFloodOfHeadersIsCutOffAndTheBodyIsKept(t *testing.T) {
	record := "FTMSG/1.0\nX-Request-Id: tid_1\n" + strings.Repeat("a:\n", 50_000) + "\n{}"
	envelope, err := model.ParseEnvelope([]byte(record), nil)
	require.NoError(t, err)
	assert.Len(t, envelope.Headers, 10_000)
	assert.Equal(t, "tid_1", envelope.Headers.Get(model.HeaderRequestID))
	assert.Equal(t, "{}", string(envelope.Body))
}

func FuzzEnvelopeSurvivesARoundTrip(f *testing.F) {
	f.Add([]byte("FTMSG/1.0\r\nA: b\r\n\r\n{}"), "Name", "value")
	f.Add([]byte("FTMSG/1.0\nno colon\n: \n\n"), "", "\r\n")
	f.Add([]byte(`{"a":1}`), "x-request-id", "a\u2028b\x00\xff")
	f.Fuzz(func(t *testing.T, record []byte, name, value string) {
		first, err := model.ParseEnvelope(record, model.Headers{{name, value}})
		if err != nil {
			return
		}
		encoded := first.Encode()
		second, err := model.ParseEnvelope(encoded, nil)
		require.NoError(t, err)
		assert.Equal(t, first.Headers, second.Headers)
		assert.Equal(t, string(first.Body), string(second.Body))
		assert.Equal(t, len(first.Headers)+2, bytes.Count(encoded[:len(encoded)-len(first.Body)], []byte("\n")))
	})
}
