package model_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
)

func TestEveryFormOfReferenceIsUnderstood(t *testing.T) {
	groups := document(t,
		strings.ReplaceAll(
			`{"dependencies":["ID","https://a.example/content/ID?x=1",{"uuid":"ID"},{"id":"http://a.example/ID"},{"content_id":"ID"}]}`,
			"ID", strings.ToUpper(id))).Declared(nil)
	require.Len(t, groups, 1)
	assert.Equal(t, model.DefaultGroup, groups[0].Name)
	require.Len(t, groups[0].References, 5)
	for _, reference := range groups[0].References {
		assert.Equal(t, model.Reference{UUID: id}, reference)
	}
}

func TestAMalformedReferenceIsOnlyInvalid(t *testing.T) {
	malformed := `[7,"nope",{"uuid":"` + id + `","fields":[1]},{"uuid":"` + id + `","follow":"yes"}]`
	groups := document(t, `{"dependencies":{"z":`+malformed+`,"a":"`+id+`"}}`).Declared(nil)
	require.Len(t, groups, 2)
	for _, reference := range groups[0].References {
		require.Error(t, reference.Error)
	}
	assert.Equal(t, model.Group{Name: "a", References: []model.Reference{{UUID: id}}}, groups[1])
}

func TestPathsApplyOnlyWhereNothingIsDeclared(t *testing.T) {
	paths := []model.DependencyPath{{"items", "items.#.uuid"}, {"image", "mainImage"}}
	assert.Equal(t, []model.Group{{"items", []model.Reference{{UUID: id}}}},
		document(t, `{"items":[{"uuid":"`+id+`"}],"mainImage":null}`).Declared(paths))
	assert.Equal(t, []model.Group{{Name: "own"}}, document(t, `{"items":[{"uuid":"`+id+`"}],"dependencies":{"own":[]}}`).Declared(paths))
}

func TestASightChangesOnlyWithWhatWasDeclared(t *testing.T) {
	see := func(content string) model.Excerpt {
		return model.Target{Status: model.StatusOK, Document: document(t, content)}.Through(
			model.View{Fields: []string{"title", "details.acronym", "parts.slug", "absent"}, Follow: "parent"}, declared)
	}
	const shown = `"title":"T","details":{"acronym":"A"},"parts":[{"slug":"s"}]`
	first := see(`{"title":"T","body":"1","details":{"acronym":"A","phone":1},"parts":[{"slug":"s","body":"1"}]}`)
	assert.Equal(t, "{"+shown+"}", string(first.Content))
	assert.Equal(t, first.Digest, see(`{`+shown+`,"body":"2"}`).Digest)
	assert.NotEqual(t, first.Digest, see(`{`+shown+`,"dependencies":{"parent":["`+id+`"]}}`).Digest, "a new parent")
}
