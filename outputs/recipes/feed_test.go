package recipes_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
	"post-publication-combiner/outputs/recipes"
	"post-publication-combiner/test/testbed"
)

func TestTheIndexListsEveryRecipeInOrder(t *testing.T) {
	k := newKitchen(t).open()
	k.shows()
	assert.Equal(t, "[]", k.Get(indexPath).Get("recipes").Raw)

	k.Publish(testbed.Article(1, 1, `"id":"food/2026/soups","tags":[{"activeSponsorships":[{"name":"A"},{"name":"B"}]}]`,
		`"recipes":[`+recipe("soup", "Soup")+","+recipe("Broth", "Broth")+"]"))
	k.Publish(article(2, 1, recipe("bread", "Bread")))
	sums, index := k.shows("Broth", "Bread", "Soup"), k.Get(indexPath)
	assert.JSONEq(t, fmt.Sprintf(`{"schemaVersion":1,"lastUpdated":%q,"recipes":[
		{"recipeUID":"Broth","checksum":%q,"capiArticleId":"food/2026/soups","sponsorshipCount":2},
		{"recipeUID":"bread","checksum":%q,"capiArticleId":%q,"sponsorshipCount":0},
		{"recipeUID":"soup","checksum":%q,"capiArticleId":"food/2026/soups","sponsorshipCount":2}]}`,
		index.Text("lastUpdated"), sums[0], sums[1], testbed.ID(2), sums[2]), string(index.Body))
	assert.Equal(t, index.Get("lastUpdated").Time().Format(http.TimeFormat), index.Header.Get("Last-Modified"))
	explanation := k.admin(http.MethodGet, "/admin/documents/food/2026/soups")
	assert.Equal(t, "the index lists 2 of its 2 recipes", explanation.Text("outputs.0.state"))
	assert.Equal(t, []string{"recipes"}, k.bucket.Names(""))
	assert.Equal(t, []string{".bucket-id", "content", "index.json", "v1", "v2", "v3"}, k.bucket.Names("recipes"))
}

func TestPublicRoutesAreCacheableCompressedAndAnswerHEAD(t *testing.T) {
	k := newKitchen(t).open()
	title := strings.Repeat("Soup ", 100)
	k.Publish(article(1, 1, recipe("a", title), recipe("b", title)))
	sums := k.shows(title, title)
	for path, caching := range map[string]string{indexPath: "max-age=300", contentPath + sums[0]: "immutable",
		byUID + "?ids=a,b": "no-cache"} {
		plain, head := k.Get(path), k.Do(http.MethodHead, path, "")
		assert.Contains(t, plain.Header.Get("Cache-Control"), caching)
		assert.Equal(t, strconv.Itoa(len(plain.Body)), head.Header.Get("Content-Length"), path)
		assert.Equal(t, http.StatusNotModified, k.Get(path, "If-None-Match", plain.Header.Get("ETag")).Status, path)
		unzipper, err := gzip.NewReader(bytes.NewReader(k.Get(path, "Accept-Encoding", "gzip").Body))
		require.NoError(t, err, path)
		unzipped, err := io.ReadAll(unzipper)
		require.NoError(t, err)
		assert.Equal(t, plain.Body, unzipped)
	}
}

func TestRecipesAreLookedUpByAnyID(t *testing.T) {
	k := newKitchen(t).open()
	const odd = `../../thé "vert"/100%?`
	k.Publish(article(1, 1, recipe(odd, "Tea"), recipe("soup", "Soup")))
	sums := k.shows("Tea", "Soup")
	for i, uid := range []string{odd, "soup"} {
		found := k.Get(byUID + "/" + url.PathEscape(uid))
		assert.Equal(t, []any{http.StatusFound, contentPath + sums[i]}, []any{found.Status, found.Header.Get("Location")})
	}
	entries := k.Get(indexPath).Get("recipes").Array()
	assert.JSONEq(t, fmt.Sprintf(`{"status":"ok","requested":3,"resolved":2,"results":[%s,%s]}`, entries[1].Raw, entries[0].Raw),
		string(k.Get(byUID+"?ids="+url.QueryEscape("soup, cake,,soup,"+odd)).Body))
	assert.Equal(t, "[]", k.Get(byUID+"?ids=cake").Get("results").Raw)
	assert.Equal(t, "[]", k.Get(byUID+"?ids=%00,%ff").Get("results").Raw)

	for path, status := range map[string]int{
		byUID + "/cake": 404, byUID + "/%00%ff": 404, contentPath + "nothing": 404, contentPath + "..%2Findex.json": 404,
		contentPath + "..%2F.bucket-id": 404,
		byUID:                           400, byUID + "?ids=,": 400, byUID + "?ids=" + strings.Repeat("a,", 501): 400,
	} {
		answer := k.Get(path)
		assert.Equal(t, status, answer.Status, path)
		assert.NotEmpty(t, answer.Text("message"), path)
	}
}

func TestTheIndexChangesOnlyWhenItDiffers(t *testing.T) {
	k := newKitchen(t).open()
	k.Publish(article(1, 1, recipe("soup", "Soup")))
	k.shows("Soup")
	since := k.Get(indexPath).Header.Get("Last-Modified")
	k.Publish(article(1, 2, `{ "title":"Soup", "id":"soup" }`))
	k.Publish(article(2, 1))
	k.shows("Soup")
	require.NoError(t, k.Stop())
	k.open().shows("Soup")
	assert.Equal(t, http.StatusNotModified, k.Get(indexPath, "If-Modified-Since", since).Status)
}

func TestOldContentStaysForItsGracePeriodOnly(t *testing.T) {
	k := newKitchen(t).open()
	k.Publish(article(1, 1, recipe("bread", "Bread"), recipe("soup", "Soup")))
	old := k.shows("Bread", "Soup")
	k.Publish(article(1, 2, recipe("soup", "Better soup")))
	better := k.shows("Better soup")
	assert.True(t, k.has(old[0]) && k.has(old[1]))
	assert.Equal(t, http.StatusNotFound, k.Get(byUID+"/bread").Status)

	require.NoError(t, k.Stop())
	k.Replica = k.Start(nil, recipes.WithGrace(0))
	k.Publish(article(1, 3, recipe("soup", "Soup")))
	k.shows("Soup")
	assert.False(t, k.has(better[0]))
	assert.True(t, k.has(old[0]), "its hour is not over")
}

func TestRecipesThatSeemLostStayWhileThereAreErrors(t *testing.T) {
	k := newKitchen(t).open()
	problem := func() string {
		return k.admin(http.MethodGet, "/admin/documents/"+string(testbed.ID(1))).Text("outputs.0.problem")
	}
	k.Publish(article(1, 1, recipe("bread", "Bread"), recipe("soup", "Soup")))
	k.shows("Bread", "Soup")
	k.Publish(article(1, 2, recipe("bread", "Better bread"), broken))
	k.shows("Better bread", "Soup")
	assert.Contains(t, problem(), "recipes.1: the recipe has no id")
	k.Publish(article(1, 3, recipe("bread", "Better bread")))
	k.shows("Better bread")
	assert.Empty(t, problem())
}

func TestASharedRecipeComesFromTheArticleModifiedLastAndFallsBack(t *testing.T) {
	k := newKitchen(t).open()
	k.Publish(article(1, 5, recipe("soup", "First")))
	k.shows("First")
	k.Publish(article(2, 3, recipe("soup", "Second")))
	k.shows("First")
	k.Publish(article(2, 6, recipe("soup", "Second")))
	k.shows("Second")
	k.Publish(article(2, 7))
	k.shows("First")
}

func TestContentThatTwoDocumentsShareStaysUntilBothHaveGone(t *testing.T) {
	k := newKitchen(t).open()
	for n := range 2 {
		k.Publish(testbed.Article(n, 1, `"id":"food/soup","recipes":[`+recipe("soup", "Soup")+"]"))
	}
	sums := k.shows("Soup")
	k.Delete(testbed.ID(0), 2)
	k.shows("Soup")
	k.Delete(testbed.ID(1), 2)
	k.shows()
	assert.False(t, k.has(sums[0]))
}

func TestAChecksumThatIsNotTheContentsIsRejected(t *testing.T) {
	k := newKitchen(t).open()
	wrong := message(t, 1, 2, model.TriggerContent, recipe("soup", "Other soup"))
	wrong.Recipes[0].Checksum = "../index.json"
	k.Inject(k.CombinedTopic, message(t, 1, 1, model.TriggerContent, recipe("soup", "Soup")), wrong)
	k.shows("Soup")
	assert.Contains(t, k.admin(http.MethodGet, "/admin/documents/"+string(testbed.ID(1))).Text("outputs.0.problem"),
		"does not have the checksum")
}

func TestContentIsCanonicalAlsoWhereTheMessageKeepsMoreDigits(t *testing.T) {
	k := newKitchen(t).open()
	sent := k.Await(k.Publish(article(1, 1, `{"title":"Soup","id":"soup","batch":9007199254740993}`)))
	assert.Equal(t, "9007199254740993", sent.Get("recipes.0.recipe.batch").Raw)
	assert.Equal(t, []string{sent.Text("recipes.0.checksum")}, k.shows("Soup"))
}

func TestNoCDNKeepsAnAddressThatIsNeverPurged(t *testing.T) {
	k := newKitchen(t).open()
	k.Publish(article(1, 1, recipe("soup", "Soup")))
	k.curate("2020-03-01", "[]")
	for _, path := range []string{indexPath, contentPath + k.shows("Soup")[0], todaysPath, "/recipes/v2/contributors.json"} {
		assert.Contains(t, k.Get(path).Header.Get("Cache-Control"), "public", path)
		assert.Contains(t, k.Get(path+"?utm_source=mail").Header.Get("Cache-Control"), "private", path)
	}
	assert.Contains(t, k.Get(byUID+"/soup").Header.Get("Cache-Control"), "private")
}

func TestTheRecipesOfAStoryThatBecomesPaidGoAtOnce(t *testing.T) {
	k := newKitchen(t).open()
	k.Publish(article(1, 1, recipe("soup", "Soup")))
	sum := k.shows("Soup")[0]
	k.Publish(testbed.Article(1, 2, `"accessLevel":"subscribed","recipes":[`+recipe("soup", "Soup")+`]`))
	k.shows()
	assert.False(t, k.has(sum))
}

func TestNoEditionIsMadeWhileTheDatabaseCatchesUp(t *testing.T) {
	k := newKitchen(t).open()
	k.Publish(article(1, 1, recipe("soup", "Soup")))
	k.shows("Soup")
	before := k.Get(indexPath).Body

	k.BeginCatchUp()
	k.Await(k.Publish(article(2, 1, recipe("stew", "Stew"))))
	time.Sleep(2 * time.Second) // Twice the gap between editions.
	assert.Equal(t, before, k.Get(indexPath).Body)
	k.EndCatchUp()
	k.shows("Soup", "Stew")
}
