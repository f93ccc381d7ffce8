package recipes_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"post-publication-combiner/outputs/recipes"
	"post-publication-combiner/test/testbed"
)

const (
	templated = `{"id":"pie","title":"Pie","template":"stays","ingredients":[{"ingredientsList":[{"name":"flour","template":"{}"},"salt"]}],
		"instructions":[{"description":"Bake.","descriptionTemplate":"Bake at {}."}]}`
	untemplated = `{"canonicalArticle":%q,"id":"pie","ingredients":[{"ingredientsList":[{"name":"flour"},"salt"]}],` +
		`"instructions":[{"description":"Bake."}],"template":"stays","title":"Pie"}`
)

// version gives the entries of a versioned index, on which the route and the bucket must agree.
func (k *kitchen) version(name string) []gjson.Result {
	k.T.Helper()
	path := "/recipes/" + name + "/index.json"
	index := k.Get(path)
	require.Equal(k.T, string(index.Body), string(k.bucket.Read(path)))
	for _, sum := range checksums(index.Body) {
		assert.Equal(k.T, sum, checksum(k.Get(contentPath+sum).Body))
		assert.Equal(k.T, sum, checksum(k.bucket.Read(contentPath+sum)))
	}
	return index.Get("recipes").Array()
}

func TestEachVersionHasItsIndexAndATakedownRemovesAll(t *testing.T) {
	k := newKitchen(t).open()
	k.Publish(article(1, 1, templated))
	k.Publish(testbed.Article(2, 1, `"tags":[{"activeSponsorships":[{}]}],"recipes":[`+recipe("soup", "Soup")+"]"))
	whole := k.shows("Pie", "Soup")
	plain := checksum(fmt.Appendf(nil, untemplated, testbed.ID(1)))
	entry := func(sum string, version int) string {
		return fmt.Sprintf(`{"recipeUID":"pie","checksum":%q,"capiArticleId":%q,"sponsorshipCount":0,"version":%d}`, sum, testbed.ID(1),
			version)
	}
	v1, v2, v3 := k.version("v1"), k.version("v2"), k.version("v3")
	require.Equal(t, []int{1, 2, 2}, []int{len(v1), len(v2), len(v3)})
	assert.Equal(t, []string{entry(plain, 2), entry(plain, 2), entry(whole[0], 3)}, []string{v1[0].Raw, v2[0].Raw, v3[0].Raw})
	assert.Equal(t, whole[1], v2[1].Get("checksum").Str, "a recipe without templates is the same in both")

	for query, sum := range map[string]string{"": whole[0], "?v=2": plain, "?v=3": whole[0]} {
		assert.Equal(t, contentPath+sum, k.Get(byUID+"/pie"+query).Header.Get("Location"))
	}
	assert.Equal(t, entry(plain, 2), k.Get(byUID+"?ids=pie&v=2").Get("results.0").Raw)
	assert.Equal(t, http.StatusBadRequest, k.Get(byUID+"/pie?v=4").Status)

	k.Eventually("the rebuild", func() bool { return k.admin(http.MethodPost, "/admin/recipes/index").Status == http.StatusNoContent })
	k.Idle()
	assert.True(t, k.has(plain))
	require.Equal(t, http.StatusNoContent, k.admin(http.MethodPut, "/admin/takedowns/"+string(testbed.ID(1))).Status)
	k.Eventually("the takedown", func() bool {
		return k.admin(http.MethodGet, "/admin/takedowns/"+string(testbed.ID(1))).Get("inForce").Bool()
	})
	assert.Equal(t, whole[1:], k.bucket.Names(contentPath))
	assert.False(t, k.has(plain))
	assert.Empty(t, k.version("v1"))
}

func TestWhatTheFirstReleaseStoredGainsVersion2AndKeepsItsChecksums(t *testing.T) {
	k := newKitchen(t).open()
	k.Publish(article(1, 1, templated))
	before := k.shows("Pie")
	require.NoError(t, k.Stop())
	k.Exec(`UPDATE recipe_contents SET v2 = NULL`)
	k.Exec(`UPDATE recipe_entries SET v2 = NULL`)
	k.Exec(`UPDATE recipe_index SET published = 0`)
	require.NoError(t, os.Remove(filepath.Join(k.bucket.Path, contentPath, checksum(fmt.Appendf(nil, untemplated, testbed.ID(1))))))

	plain := checksums(k.open().Get("/recipes/v2/index.json").Body)
	assert.Equal(t, []string{checksum(fmt.Appendf(nil, untemplated, testbed.ID(1)))}, plain)
	assert.Equal(t, before, k.shows("Pie"))
	assert.Len(t, k.version("v2"), 1)
}

func TestPicturesGoThroughTheResizer(t *testing.T) {
	k := newKitchen(t)
	assert.ErrorContains(t, k.Launch(testbed.Env{"RECIPE_IMAGE_RESIZER_URL": "https://resize.example/{path}"}, recipes.New()).Exit(),
		"{width}")
	k.Env["RECIPE_IMAGE_RESIZER_URL"] = "https://resize.example/{path}?from={url}&w={width}&q=#{quality}"
	k.open().Publish(article(1, 1, `{"id":"a","title":"A","featuredImage":{"url":"https://media.example/a b.jpg?x=1","caption":"Pie"}}`,
		`{"id":"b","title":"B","featuredImage":"https://media.example/b.jpg","previewImage":{"url":"/local.jpg"}}`))
	sums := k.shows("A", "B")
	a, b := k.Get(contentPath+sums[0]), k.Get(contentPath+sums[1])
	const address = "https://resize.example/a%20b.jpg?from=https%3A%2F%2Fmedia.example%2Fa%2520b.jpg%3Fx%3D1"
	assert.JSONEq(t, `{"caption":"Pie","url":"`+address+`&w=1600&q=85","templateUrl":"`+address+`&w=#{width}&q=#{quality}"}`,
		a.Get("featuredImage").Raw)
	assert.Equal(t, a.Get("featuredImage").Raw, a.Get("previewImage").Raw)
	assert.Contains(t, b.Text("featuredImage.templateUrl"), "https://resize.example/b.jpg")
	assert.JSONEq(t, `{"url":"/local.jpg"}`, b.Get("previewImage").Raw)
}

func TestContributorsAreAsTheirLatestArticleDescribesThem(t *testing.T) {
	const path = "/recipes/v2/contributors.json"
	k := newKitchen(t).open()
	describes := func(want string) {
		t.Helper()
		k.Idle()
		assert.JSONEq(t, want, string(k.Get(path).Body))
		assert.JSONEq(t, want, string(k.bucket.Read(path)))
	}
	byTheDesk := func(n int, bio string) []byte {
		return testbed.Article(n, n,
			fmt.Sprintf(
				`"tags":[{"id":"food/food","webTitle":"Food"},{"id":"profile/desk","webTitle":"Food desk","bio":%q,"internalName":"x"}],
			"recipes":[{"id":"dish-%d","contributors":["profile/desk","profile/untagged"]}]`, bio, n))
	}
	describes(`{}`)
	k.Publish(byTheDesk(2, "New"))
	k.Publish(byTheDesk(1, "Old"))
	describes(`{"profile/desk":{"webTitle":"Food desk","bio":"New"}}`)
	k.Delete(testbed.ID(2), 3)
	describes(`{"profile/desk":{"webTitle":"Food desk","bio":"Old"}}`)
	k.Publish(article(1, 4))
	describes(`{}`)
}
