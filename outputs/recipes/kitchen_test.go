package recipes_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"post-publication-combiner/model"
	"post-publication-combiner/outputs/recipes"
	"post-publication-combiner/test/testbed"
)

const (
	indexPath   = "/recipes/index.json"
	contentPath = "/recipes/content/"
	byUID       = "/recipes/api/content/by-uid"
	// broken is a recipe with no id.
	broken = `{"title":"Nameless"}`
)

// kitchen is a replica with the feed, and its bucket.
type kitchen struct {
	*testbed.Bed
	*testbed.Replica
	bucket *testbed.Folder
}

func newKitchen(t *testing.T) *kitchen {
	t.Parallel()
	bed := testbed.New(t)
	bed.Env["OUTPUTS"] = "recipes"
	return &kitchen{Bed: bed, bucket: bed.UseFolder("PUBLIC_BUCKET_URL")}
}

func (k *kitchen) open() *kitchen {
	k.Replica = k.Start(nil, recipes.New())
	return k
}

func recipe(uid, title string) string { return fmt.Sprintf(`{"id":%q,"title":%q}`, uid, title) }

func article(n, revision int, recipes ...string) []byte {
	return testbed.Article(n, revision, `"recipes":[`+strings.Join(recipes, ",")+`]`)
}

// message has its revision as its version.
func message(t testing.TB, n, revision int, trigger model.TriggerKind, recipes ...string) *model.Combination {
	content, err := model.ParseDocument(article(n, revision, recipes...))
	require.NoError(t, err)
	m := &model.Combination{UUID: testbed.ID(n), Version: int64(revision), LastModified: testbed.Stamp(revision),
		Trigger: model.Trigger{Kind: trigger}, Content: content}
	m.Recipes, m.RecipeErrors = content.Recipes(m.UUID)
	return m
}

func checksum(content []byte) string {
	sum := sha256.Sum256(content)
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

func checksums(index []byte) (sums []string) {
	for _, sum := range gjson.GetBytes(index, "recipes.#.checksum").Array() {
		sums = append(sums, sum.String())
	}
	return sums
}

// shows waits for the service to be idle, checks the titles in the feed and that the bucket agrees, and returns the checksums.
func (k *kitchen) shows(titles ...string) []string {
	k.T.Helper()
	k.Idle()
	index := k.Get(indexPath)
	require.Equal(k.T, http.StatusOK, index.Status)
	assert.Equal(k.T, string(index.Body), string(k.bucket.Read(indexPath)))
	var found []string
	for _, sum := range checksums(index.Body) {
		content := k.Get(contentPath + sum)
		assert.Equal(k.T, sum, checksum(content.Body))
		assert.Equal(k.T, content.Body, k.bucket.Read(contentPath+sum))
		found = append(found, content.Text("title"))
	}
	require.Equal(k.T, titles, found)
	return checksums(index.Body)
}

// has reports whether content is there, on which the route and the bucket must agree.
func (k *kitchen) has(sum string) bool {
	k.T.Helper()
	served := k.Get(contentPath+sum).Status == http.StatusOK
	assert.Equal(k.T, served, k.bucket.Read(contentPath+sum) != nil, "the bucket agrees with the route")
	return served
}

func (k *kitchen) admin(method, path string) testbed.Response {
	return k.Admin(method, path, "")
}
