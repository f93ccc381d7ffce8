package submission_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/internal/schemas"
	"post-publication-combiner/model/story"
)

func storySchema(t *testing.T) *jsonschema.Schema {
	schema, err := jsonschema.NewCompiler().Compile("../../docs/story.schema.json")
	require.NoError(t, err)
	return schema
}

func page(t *testing.T, name string) string {
	text, err := os.ReadFile("../../" + name)
	require.NoError(t, err)
	return string(text)
}

func TestTheManualsStoriesPassTheSchemaAndAreTaken(t *testing.T) {
	schema := storySchema(t)
	for name, pattern := range map[string]string{
		"docs/own-format.md": "(?s)```json\n(.*?)```", "docs/publishing.md": `(?s)/admin/content -d '(.*?)'`, "README.md": `echo '(\{.*?)'`,
	} {
		examples := regexp.MustCompile(pattern).FindAllStringSubmatch(page(t, name), -1)
		require.NotEmpty(t, examples, name)
		for _, example := range examples {
			assert.NoError(t, schemas.Validate(schema, []byte(example[1])), example[1])
			sent := readOne(t, example[1])
			assert.NoError(t, story.CheckMarks(sent.Document), example[1])
			assert.NoError(t, story.CheckRedirect(sent.Document, sent.Path), example[1])
		}
	}
}

func TestTheManualDescribesEachMemberOfTheSchema(t *testing.T) {
	manual := page(t, "docs/own-format.md")
	for member := range storySchema(t).Properties {
		assert.Regexp(t, "(?m)^\\| [^|]*`"+member+"`", manual)
	}
}

func TestTheSchemaRefusesWhatTheStoreDoes(t *testing.T) {
	schema := storySchema(t)
	for _, refused := range []string{
		`{"title":"A"}`, `{"uuid":"7"}`, `{"deleted":true}`, `{"basePath":"/a","draft":"perhaps"}`, `{"basePath":"/a","redirectTo":"b"}`,
		`{"basePath":"/a","publishAt":"2099-03-01T09:00:00"}`, `{"basePath":"/a","embargoDate":"2099-03-01"}`,
	} {
		assert.Error(t, schemas.Validate(schema, []byte(refused)), refused)
	}
}
