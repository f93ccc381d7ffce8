package model_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
)

func TestValuesPassThroughUntouched(t *testing.T) {
	combination := model.Combination{
		UUID: id, ContentURI: `a"b`, LastModified: "then", Version: 7, Trigger: model.Trigger{Kind: model.TriggerContent},
		Content:  document(t, `{"n":12345678901234567890.10,"s":"<\u00e9>"}`),
		Internal: document(t, `{"a":1.0,"annotations":[{"score":0.90}],"z":null}`),
	}
	assert.Equal(t, "FTMSG/1.0\r\nA: b\r\n\r\n"+`{"uuid":"`+id+`","contentUri":"a\"b","lastModified":"then","deleted":false,`+
		`"content":{"n":12345678901234567890.10,"s":"<\u00e9>"},"internalContent":{"a":1.0,"z":null},`+
		`"metadata":[{"thing":{"score":0.90}}],`+
		`"version":7,"trigger":{"kind":"content"},"recipes":[],"dependencies":{}}`,
		string(combination.Append(nil, model.Headers{{"A", "b"}})))
}

func TestADocumentIsKnownByAllItsNames(t *testing.T) {
	content := document(t,
		`{"id":"food/pie","base_path":"/pie/","webUrl":"https://a.example/pie","fields":{"internalComposerCode":"c0"},`+
			`"identifiers":[{"identifierValue":"i1"},{}]}`)
	assert.Equal(t, []string{"/pie", "c0", "food/pie", "https://a.example/pie", "i1"}, story.Names(content, id))
	assert.Contains(t, model.Spellings("https://api.example/food/pie/?x=1"), "food/pie")
}

// Digests are stored, and compared with those of later releases.
func TestDigestsDoNotChange(t *testing.T) {
	assert.Equal(t, model.Digest(6106848171181922657), document(t, `{"a":1,"b":2}`).Digest())
	assert.Equal(t, model.Digest(6106848171181922657), document(t, `{"b":2, "a":1}`).Digest())
	assert.Equal(t, model.Digest(-1905745190977335837), model.DigestOf([]byte("a"), []byte("b")))
}

func benchmarkArticle() string {
	return `{"uuid":"` + id + `","title":"A title","body":"` +
		strings.Repeat(`<p>Some words of a story, and <a href=\"x\">a link</a> – twice.</p>`, 150) +
		`","annotations":[` + strings.Repeat(`{"id":"http://a.example/things/`+id+`","prefLabel":"A concept"},`, 14) + `{}]}`
}

func BenchmarkParseEvent(b *testing.B) {
	record := []byte("FTMSG/1.0\r\nX-Request-Id: tid_1\r\nMessage-Type: cms-content-published\r\n\r\n" + `{"payload":` +
		benchmarkArticle() + `}`)
	b.SetBytes(int64(len(record)))
	for b.Loop() {
		envelope, _ := model.ParseEnvelope(record, nil)
		_, err := model.ParseEvent(envelope, model.TriggerContent, now, story.Identify)
		require.NoError(b, err)
	}
}

func BenchmarkEncodeMessage(b *testing.B) {
	combination := model.Combination{UUID: id, Content: document(b, benchmarkArticle()), Internal: document(b, benchmarkArticle())}
	record := combination.Append(nil, nil)
	b.SetBytes(int64(len(record)))
	for b.Loop() {
		combination.Append(record[:0], nil)
	}
}

func BenchmarkRecipes(b *testing.B) {
	content := document(b, `{"blocks":{"main":{"elements":[`+
		element(`{"id":"1","instructions":[`+strings.Repeat(`{"description":"Stir well."},`, 30)+`{}]}`)+`]}}}`)
	for b.Loop() {
		content.Recipes(id)
	}
}
