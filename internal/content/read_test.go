package content_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"post-publication-combiner/internal/content"
)

func readAll(text string) (titles []string, err error) {
	reader := content.NewReader(iotest.HalfReader(strings.NewReader(text)))
	for {
		document, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return titles, nil
		}
		if err != nil {
			return nil, err
		}
		titles = append(titles, document.Text("title"))
	}
}

func TestEveryFormGivesTheSameDocuments(t *testing.T) {
	const a, b = `{"title":"é"}`, `{"title":"b"}`
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(a + "\r\n" + b)
	require.NoError(t, err)
	for _, text := range []string{
		a + "\n" + b + "\n", "\uFEFF" + a + "\r\n\r\n" + b, wide, " [" + a + " , " + b + "] ", "[" + a + "][]\n[" + b + "]",
		`{"response":{"results":[` + a + "," + b + `]}}`, `{"response":{"content":` + a + `}}{"response":{"results":[]}}` + b,
		`[{"contentUri":"","payload":` + a + `},{"contentUri":"","uuid":"x","content":` + b + `}]`,
	} {
		titles, err := readAll(text)
		require.NoError(t, err, text)
		assert.Equal(t, []string{"é", "b"}, titles, text)
	}
}

func TestWhatCannotBeReadSaysWhy(t *testing.T) {
	for text, cause := range map[string]string{
		" \n": "empty", "story.json": "document 1: it is not JSON", `[{},`: "document 2: it is not JSON", `[{}`: "document 2: it is not JSON",
		`[{},7]`: "document 2: it is not a JSON object", `[[{}]]`: "not a JSON object", `{}]`: "not JSON", "{\"title\":\"caf\xe9\"}": "title is not in UTF-8",
		`{"response":{"status":"error","message":"no such story"}}`:         "no such story",
		`{"a":` + strings.Repeat("[", 300) + strings.Repeat("]", 300) + "}": "nested deeper",
	} {
		_, err := readAll(text)
		assert.ErrorContains(t, err, cause, text)
	}
}

func TestARequestThatBreaksOffBetweenTwoDocumentsHasNotEnded(t *testing.T) {
	reader := content.NewReader(io.MultiReader(strings.NewReader("{}\n"), iotest.ErrReader(io.ErrUnexpectedEOF)))
	_, err := reader.Next()
	require.NoError(t, err)
	_, err = reader.Next()
	assert.ErrorContains(t, err, "document 2")
}
