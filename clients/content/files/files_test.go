package files_test

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/clients/content"
	"post-publication-combiner/clients/content/files"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/test/testbed"
)

// outcome is what a Publisher has reported.
type outcome struct {
	requests int
	// stored has the documents' paths, and passedOver the reason for each file's base name.
	stored      []string
	passedOver  map[string]error
	done, total int64
}

type post = func(context.Context, io.Reader) (content.Receipt, error)

func publish(t *testing.T, send post, input string, paths ...string) (outcome, error) {
	t.Helper()
	o := outcome{passedOver: map[string]error{}}
	publisher := files.Publisher{
		Input: strings.NewReader(input),
		Post: func(ctx context.Context, body io.Reader) (content.Receipt, error) {
			o.requests++
			return send(ctx, body)
		},
		Stored: func(documents []content.Placed) {
			for _, document := range documents {
				o.stored = append(o.stored, document.Path)
			}
		},
		PassedOver: func(file string, why error) { o.passedOver[filepath.Base(file)] = why },
		Progress:   func(done, total int64) { o.done, o.total = done, total },
	}
	err := publisher.Publish(t.Context(), paths...)
	return o, err
}

func folderOf(t *testing.T, texts map[string]string) string {
	t.Helper()
	folder, tree := t.TempDir(), fstest.MapFS{}
	for name, text := range texts {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	require.NoError(t, os.CopyFS(folder, tree))
	return folder
}

func TestPublishingToAStore(t *testing.T) {
	t.Parallel()
	r := testbed.New(t).Start(testbed.Env{"CONTENT_STORE": "builtin"})
	send := func(_ context.Context, body io.Reader) (receipt content.Receipt, err error) {
		whole, err := io.ReadAll(body)
		if err != nil {
			return receipt, err
		}
		answer := r.Admin(http.MethodPost, "/admin/content", string(whole))
		if answer.Status >= http.StatusBadRequest {
			return receipt, web.Errorf(answer.Status, "%s", answer.Text("message"))
		}
		return receipt, json.Unmarshal(answer.Body, &receipt)
	}

	t.Run("small files share a request, and hidden ones are left out", func(t *testing.T) {
		folder := folderOf(t, map[string]string{
			"a.json": `{"basePath":"/a"}`, "deep/b.NDJSON": `{"basePath":"/b"}` + "\r\n" + `{"basePath":"/c"}`,
			"notes.txt": "", ".hidden.json": "{", ".git/config.json": "{",
		})
		o, err := publish(t, send, "", folder)
		require.NoError(t, err)
		assert.Equal(t, []string{"/a", "/b", "/c"}, o.stored)
		assert.Equal(t, map[string]error{"notes.txt": files.ErrNotJSON}, o.passedOver)
		assert.Equal(t, 1, o.requests)
		assert.Positive(t, o.total)
		assert.Equal(t, o.total, o.done)
	})

	t.Run("a faulty file is passed over whole, and the others are stored", func(t *testing.T) {
		folder := folderOf(t, map[string]string{
			"1.json": `{"basePath":"/first"}`, "2-broken.json": `{"basePath":"/half"} {"basePath":`,
			"3-refused.json": `{"basePath":"/none","deleted":true}`, "4-repeat.json": `{"basePath":"/first","title":"Another"}`,
		})
		o, err := publish(t, send, `{"basePath":"/piped"}`, folder, "-")
		require.NoError(t, err)
		assert.Equal(t, []string{"/first", "/piped"}, o.stored)
		require.Len(t, o.passedOver, 3)
		require.ErrorContains(t, o.passedOver["2-broken.json"], "document 2")
		require.ErrorContains(t, o.passedOver["3-refused.json"], content.NothingToDelete)
		require.ErrorContains(t, o.passedOver["4-repeat.json"], "1.json has the path /first too")
		assert.Equal(t, http.StatusNotFound, r.Admin(http.MethodGet, "/admin/content/half", "").Status)
	})

	t.Run("a missing path stores nothing", func(t *testing.T) {
		folder := folderOf(t, map[string]string{"a.json": `{"basePath":"/unsent"}`})
		o, err := publish(t, send, "", folder, filepath.Join(folder, "missing"))
		require.ErrorIs(t, err, fs.ErrNotExist)
		assert.Zero(t, o.requests)
	})
}

func TestARefusalThatIsNoFilesFaultEndsTheUpload(t *testing.T) {
	t.Parallel()
	folder := folderOf(t, map[string]string{"a.json": `{"basePath":"/a"}`, "b.json": `{"basePath":"/b"}`})
	for _, status := range []int{http.StatusUnauthorized, http.StatusNotFound, http.StatusServiceUnavailable} {
		refusal := web.Errorf(status, "refused")
		o, err := publish(t, func(context.Context, io.Reader) (content.Receipt, error) { return content.Receipt{}, refusal }, "", folder)
		require.ErrorIs(t, err, refusal)
		assert.Equal(t, 1, o.requests)
		assert.Empty(t, o.passedOver)
	}
}

func TestAFileWithTooManyDocumentsForOneRequestIsSplit(t *testing.T) {
	t.Parallel()
	var sizes []int
	count := func(_ context.Context, body io.Reader) (content.Receipt, error) {
		whole, err := io.ReadAll(body)
		sizes = append(sizes, strings.Count(string(whole), "\n"))
		return content.Receipt{}, err
	}
	_, err := publish(t, count, strings.Repeat(fmt.Sprintf(`{"uuid":%q}`, testbed.ID(1)), content.MaxDocuments+1), "-")
	require.NoError(t, err)
	assert.Equal(t, []int{content.MaxDocuments, 1}, sizes)
}
