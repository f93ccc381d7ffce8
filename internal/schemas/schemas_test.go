package schemas_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/internal/schemas"
)

func folderWith(t *testing.T, name, schema string) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "backend"), 0o750))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "backend", name), []byte(schema), 0o600))
	return dir
}

func TestADocumentIsHeldAgainstItsOwnTypesSchemaInAnyLetterCase(t *testing.T) {
	set, err := schemas.Load(folderWith(t, "Article.JSON", `{"properties": {"title": {"type": "string"}}}`), "backend")
	require.NoError(t, err)
	assert.NoError(t, set.Validate("Article", []byte(`{"title": "Harbour reopens"}`)))
	assert.ErrorContains(t, set.Validate("ARTICLE", []byte(`{"title": 7}`)), "/title")
	assert.NoError(t, set.Validate("Video", []byte(`{"title": 7}`)), "a type without a schema passes")
}

func TestASideWithoutAFolderHasNoSchemas(t *testing.T) {
	set, err := schemas.Load(t.TempDir(), "frontend")
	require.NoError(t, err)
	assert.Empty(t, set)
}

func TestABrokenSchemaIsNamed(t *testing.T) {
	_, err := schemas.Load(folderWith(t, "article.json", `{"type": 7}`), "backend")
	assert.ErrorContains(t, err, "article.json")
}
