package submission_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/model/submission"
)

const uuid = "00000000-0000-4000-8000-000000000001"

func readAll(text string) (titles []string, err error) {
	reader := submission.NewReader(iotest.HalfReader(strings.NewReader(text)))
	for {
		sent, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return titles, nil
		}
		if err != nil {
			return nil, err
		}
		titles = append(titles, sent.Document.Text("title"))
	}
}

func readOne(t *testing.T, text string) *submission.Submission {
	sent, err := submission.NewReader(strings.NewReader(text)).Next()
	require.NoError(t, err, text)
	return sent
}

const a, b = `{"basePath":"/a","title":"é"}`, `{"uuid":"` + uuid + `","title":"b"}`

var forms = []string{
	a + "\n" + b + "\n", "\uFEFF" + a + "\r\n\r\n" + b, " [" + a + " , " + b + "] ", "[" + a + "][]\n[" + b + "]",
	`{"response":{"results":[` + a + "," + b + `]}}`, `{"response":{"content":` + a + `}}{"response":{"results":[]}}` + b,
	`[{"contentUri":"","payload":` + a + `},{"contentUri":"","uuid":"x","content":` + b + `}]`,
	`{"payload":` + a + `}{"uuid":"` + uuid + `","content":` + b + `,"metadata":null}`,
	"FTMSG/1.0\r\nX-Request-Id: tid_1\r\n\r\n" + `{"uuid":"` + uuid + `","content":` + a + `}` + b,
}

func TestEveryFormGivesTheSameDocuments(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(a + "\r\n" + b)
	require.NoError(t, err)
	for _, text := range append([]string{wide}, forms...) {
		titles, err := readAll(text)
		require.NoError(t, err, text)
		assert.Equal(t, []string{"é", "b"}, titles, text)
	}
}

func TestADocumentsUUIDIsItsOwnElseItsMessagesElseMadeForIt(t *testing.T) {
	type named struct {
		id       model.UUID
		identity submission.Identity
	}
	for text, want := range map[string]named{
		b: {uuid, submission.Stated},
		`{"uuid":"` + uuid + `","content":{"title":"A"}}`:       {uuid, submission.Stated},
		`{"uuid":"` + uuid + `","title":"A","content":{"a":1}}`: {uuid, submission.Stated},
		`{"basePath":" a/ ","uuid":null}`:                       {story.UUIDOfPath("/a"), submission.ByPath},
		`{"title":"Tides","body":""}`:                           {story.UUIDOfPath("/Tides"), submission.ByTitle},
		`{"webUrl":"https://a.example/a","deleted":true}`:       {"", submission.ByTitle},
	} {
		sent := readOne(t, text)
		assert.Equal(t, want, named{sent.UUID, sent.Identity}, text)
		assert.Equal(t, string(want.id), sent.Document.Text("uuid"), text)
		again := readOne(t, string(sent.Sent))
		assert.Equal(t, want, named{again.UUID, again.Identity}, text)
	}
	const gone = `{"schema_name":"gone", "base_path":"/a"}`
	assert.Equal(t, submission.ByAddress, readOne(t, gone).Identity)
	assert.Equal(t, gone, string(readOne(t, gone).Document.Raw))
}

func TestAMessageBringsItsAnnotationsAndItsDate(t *testing.T) {
	sent := readOne(t, `{"firstPublished":"2026-01-02T00:00:00Z","metadata":[{"thing":{"prefLabel":"Tides"}}],"content":`+a+`}`)
	assert.Equal(t, `[{"prefLabel":"Tides"}]`, string(sent.Annotations))
	assert.Equal(t, 2026, story.Published(sent.Document).Year())
}

func TestWhatCannotBeReadSaysWhy(t *testing.T) {
	for text, cause := range map[string]string{
		" \n": "empty", "story.json": "document 1: it is not JSON", `[` + a + `,`: "document 2: it is not JSON",
		`[` + a + `,7]`: "document 2: it is not a JSON object", `[[{}]]`: "not a JSON object", a + `]`: "not JSON",
		"{\"title\":\"caf\xe9\"}":                                              "title is not in UTF-8",
		"FTMSG/1.0\r\nX-Request-Id: tid_1":                                     "no empty line",
		`{"title":"Who?"}`:                                                     `document 1 ("Who?"): it is no document in a known format`,
		`{"uuid":"7","basePath":"/a"}`:                                         "not a UUID",
		`{"uuid":"` + uuid + `","content":null,"metadata":[{}]}`:               "has no content",
		`{"contentUri":"","payload":{"uuid":"` + uuid + `","annotations":[]}}`: "at most annotations",
		`{"content":` + a + `,"metadata":["Tides"]}`:                           "metadata: annotation 1",
		`{"response":{"status":"error","message":"no such story"}}`:            "no such story",
		`{"a":` + strings.Repeat("[", 300) + strings.Repeat("]", 300) + "}":    "nested deeper",
	} {
		_, err := readAll(text)
		assert.ErrorContains(t, err, cause, text)
	}
}

func TestARequestThatBreaksOffBetweenTwoDocumentsHasNotEnded(t *testing.T) {
	reader := submission.NewReader(io.MultiReader(strings.NewReader(a+"\n"), iotest.ErrReader(io.ErrUnexpectedEOF)))
	_, err := reader.Next()
	require.NoError(t, err)
	_, err = reader.Next()
	assert.ErrorContains(t, err, "document 2")
}

// The command reads a file, and sends each document's Sent to the route, which reads it again.
func TestWhateverIsReadOfADamagedFileReadsTheSameAgain(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	read := 0
	for range 5000 {
		text := []byte(forms[random.IntN(len(forms))])
		from := random.IntN(len(text))
		text = bytes.Join([][]byte{text[:from], text[min(from+random.IntN(12), len(text)):]}, nil)
		reader := submission.NewReader(bytes.NewReader(text))
		for sent, err := reader.Next(); err == nil; sent, err = reader.Next() {
			again := readOne(t, string(sent.Sent))
			require.Equal(t, string(sent.UUID)+string(sent.Document.Raw), string(again.UUID)+string(again.Document.Raw), string(text))
			read++
		}
	}
	assert.Greater(t, read, 1000)
}
