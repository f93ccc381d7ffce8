package model_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
)

const id = "0a1b2c3d-0000-4000-8000-00000000000f"

var now = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)

func parseEvent(body string) (*model.Event, error) {
	return model.ParseEvent(model.Envelope{Body: []byte(body)}, model.TriggerContent, now, story.Identify)
}

func document(t testing.TB, text string) *model.Document {
	t.Helper()
	parsed, err := model.ParseDocument([]byte(text))
	require.NoError(t, err)
	return parsed
}

func declared(d *model.Document) []model.Group { return d.Declared(nil) }

func TestEventsNameTheirDocument(t *testing.T) {
	for body, deleted := range map[string]bool{
		`{"payload":{"uuid":"` + strings.ToUpper(id) + `"}}`:              false,
		` { "payload" : { "uuid" : " ` + id + `", "deleted": "true" } } `: false,
		`{"payload":{"uuid":"` + id + `","deleted":true}}`:                true,
		`{"payload":{"id":"http://a/things/` + id + `"}}`:                 false,
		`{"payload":{"schema_name":"guide","content_id":"` + id + `"}}`:   false,
		`{"payload":{"content_id":"` + id + `","deleted":true}}`:          true,
		`{"payload":null,"contentUri":"http://a/content/` + id + `"}`:     true,
		`{"payload":{},"contentUri":"http://a/content/` + id + `/"}`:      true,
	} {
		event, err := parseEvent(body)
		require.NoError(t, err, body)
		assert.Equal(t, model.UUID(id), event.UUID, body)
		assert.Equal(t, deleted, event.IsDelete(), body)
	}
}

func TestAnUnreadableEventSaysWhy(t *testing.T) {
	nested := func(depth int) string {
		return `{"payload":{"uuid":"` + id + `","a":` + strings.Repeat("[", depth-2) + strings.Repeat("]", depth-2) + `}}`
	}
	for body, reason := range map[string]string{
		``:                                     "not a JSON object",
		`[]`:                                   "not a JSON object",
		`{"payload":{"uuid":"` + id + `"}} {}`: "text follows",
		`{"payload":{"uuid":"` + id:            "cannot be read",
		`{"payload":{"title":"a"}}`:            "payload.uuid is missing",
		`{"payload":{"uuid":"../x"}}`:          "not a UUID",
		`{"payload":null,"contentUri":"x"}`:    "does not end in a UUID",
		`{"payload":"text"}`:                   "no payload object",
		nested(201):                            "deeper than 200",
	} {
		_, err := parseEvent(body)
		require.ErrorContains(t, err, reason, body)
	}
	_, err := parseEvent(nested(200))
	require.NoError(t, err)
}

func TestTimesCompareAsInstants(t *testing.T) {
	want := model.InstantOf("2026-03-01T09:00:06Z", now)
	require.NotZero(t, want)
	for _, text := range []string{"2026-03-01T09:00:06.000Z", "2026-03-01T10:00:06+01:00", "2026-03-01T10:00:06+0100",
		" 2026-03-01 09:00:06z", "2026-03-01T09:00:06"} {
		assert.Equal(t, want, model.InstantOf(text, now), text)
	}
	assert.Equal(t, want+480_000, model.InstantOf("2026-03-01T09:00:06.48Z", now))
	assert.Zero(t, model.InstantOf("2026-06-01T13:00:01Z", now), "over an hour ahead")
	assert.Zero(t, model.InstantOf("yesterday", now))
}

// Whatever is accepted must become a message that another JSON parser reads, with the same payload.
func FuzzEventBecomesValidJSON(f *testing.F) {
	f.Add([]byte(`{"payload":{"uuid":"` + id + `","n":1e400,"recipes":[{"id":7},3],"dependencies":{"a":["` + id + `",{"fields":1}]}}}`))
	f.Add([]byte(`{"payload":1,"p\u0061yload":{"uuid":"` + id + `","annotations":[{},null],"t":"\ud800` + "\xff" + `"}}`))
	f.Add([]byte(`{"payload":null,"contentUri":"` + id + `"}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		event, err := parseEvent(string(body))
		if err != nil {
			return
		}
		combination := model.Combination{UUID: event.UUID, ContentURI: event.ContentURI, Content: event.Payload, Internal: event.Payload,
			Version: 1}
		combination.Recipes, combination.RecipeErrors = event.Payload.Recipes(event.UUID)
		for _, group := range event.Payload.Declared([]model.DependencyPath{{"a", "items.#.uuid"}}) {
			for _, reference := range group.References {
				sight := model.Target{Status: model.StatusOK, Document: event.Payload}.Through(reference.View, declared)
				require.True(t, json.Valid(sight.Content))
			}
		}
		message, err := model.ParseMessage(combination.Append(nil, nil))
		require.NoError(t, err)
		require.True(t, json.Valid(message.Body))
		assert.Equal(t, event.Payload.Digest(), message.Content.Digest())
	})
}

func TestADocumentThatWouldTakeManyTimesItsSizeIsRefused(t *testing.T) {
	t.Parallel()
	for refusal, members := range map[string]string{
		"more than 2000 members":   strings.Repeat(`"a":0,`, model.MaxMembers),
		"more than 50000 members":  `"details":{` + strings.Repeat(`"a":0,`, 50_000) + `"b":0},`,
		"more than 250000 entries": `"dependencies":[` + strings.Repeat(`0,`, 250_000) + `0],`,
	} {
		document := `{` + members + `"uuid":"0b6f1d5e-0000-4000-8000-000000000001"}`
		_, err := model.ParseRecord([]byte(`{"payload":`+document+`}`), nil, model.TriggerContent, time.Now(), nil)
		require.ErrorContains(t, err, refusal)
		_, err = model.ParseDocument([]byte(document))
		require.ErrorContains(t, err, refusal)
	}
}
