package recipes_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/outputs/recipes"
	"post-publication-combiner/test/testbed"
)

const (
	curationAdmin = "/admin/recipes/curation/northern/meat-free/"
	todaysPath    = "/recipes/northern/meat-free/curation.json"
)

func datedPath(day string) string { return "/recipes/northern/meat-free/" + day + "/curation.json" }

func (k *kitchen) curate(day, containers string) {
	k.T.Helper()
	require.Equal(k.T, http.StatusNoContent, k.Admin(http.MethodPut, curationAdmin+day, containers).Status)
}

func (k *kitchen) curates(path, want string) {
	k.T.Helper()
	assert.JSONEq(k.T, want, string(k.Get(path).Body))
	assert.JSONEq(k.T, want, string(k.bucket.Read(path)))
}

func TestCurationNamesOnlyWhatTheIndexLists(t *testing.T) {
	const (
		day  = "2020-03-01"
		chef = `{"chef":{"id":"profile/desk"}}`
		all  = `[{"title":"Tonight","extra":1,"items":[{"recipe":{"id":"soup"}},` + chef +
			`,{"collection":{"title":"Bakes","recipes":["pie","soup"]}}]}]`
	)
	k := newKitchen(t).open()
	k.curate(day, all)
	k.Idle()
	k.curates(datedPath(day), `[{"title":"Tonight","extra":1,"items":[`+chef+`]}]`)
	assert.JSONEq(t, all, string(k.admin(http.MethodGet, curationAdmin+day).Body))
	assert.JSONEq(t, `{"curations":[{"region":"northern","variant":"meat-free","date":"2020-03-01","missing":["pie","soup"]}]}`,
		string(k.admin(http.MethodGet, "/admin/recipes/curation?from="+day).Body))

	k.Publish(article(1, 1, recipe("soup", "Soup")))
	k.Publish(article(2, 1, recipe("pie", "Pie")))
	k.shows("Pie", "Soup")
	k.curates(datedPath(day), all)

	takedown := "/admin/takedowns/" + string(testbed.ID(1))
	require.Equal(t, http.StatusNoContent, k.admin(http.MethodPut, takedown).Status)
	k.Eventually("the takedown", func() bool { return k.admin(http.MethodGet, takedown).Get("inForce").Bool() })
	for _, path := range []string{datedPath(day), todaysPath} {
		k.curates(path, `[{"title":"Tonight","extra":1,"items":[`+chef+`,{"collection":{"title":"Bakes","recipes":["pie"]}}]}]`)
	}

	require.Equal(t, http.StatusNoContent, k.admin(http.MethodDelete, curationAdmin+day).Status)
	k.Idle()
	for _, path := range []string{datedPath(day), todaysPath} {
		assert.Equal(t, http.StatusNotFound, k.Get(path).Status)
		assert.Nil(t, k.bucket.Read(path))
	}
}

func TestTodaysCurationTurnsOverAtMidnight(t *testing.T) {
	const friday, saturday = `[{"title":"Friday","items":[]}]`, `[{"title":"Saturday","items":[]}]`
	k := newKitchen(t)
	var late atomic.Bool
	k.Replica = k.Start(nil, recipes.WithClock(func() time.Time {
		if late.Load() {
			return time.Date(2026, 3, 7, 0, 0, 0, 0, time.UTC)
		}
		return time.Date(2026, 3, 6, 23, 59, 59, 0, time.UTC)
	}))
	k.curate("2026-03-06", friday)
	k.curate("2026-03-07", saturday)
	k.Idle()
	k.curates(todaysPath, friday)
	k.curates(datedPath("2026-03-07"), saturday)
	assert.Equal(t, http.StatusNotFound, k.Get(datedPath("2026-03-08")).Status)
	late.Store(true)
	k.Eventually("the bucket to turn over", func() bool { return string(k.bucket.Read(todaysPath)) == saturday })
	k.curates(todaysPath, saturday)
}

func TestABadCurationIsRefusedWithItsPlace(t *testing.T) {
	k := newKitchen(t).open()
	for body, want := range map[string]string{
		`[`: "not JSON", `{}`: "a list of containers", `[{"items":[]}]`: "/0/title", `[{"title":"A"}]`: "/0/items",
		`[{"title":"A","items":[7]}]`:                                   "/0/items/0: expected a recipe",
		`[{"title":"A","items":[{"recipe":"soup"}]}]`:                   "/0/items/0/recipe/id",
		`[{"title":"A","items":[{"collection":{"recipes":["a",{}]}}]}]`: "/0/items/0/collection/recipes/1",
	} {
		answer := k.Admin(http.MethodPut, curationAdmin+"2026-03-01", body)
		assert.Equal(t, http.StatusBadRequest, answer.Status, body)
		assert.Contains(t, answer.Text("message"), want)
	}
	for _, path := range []string{"northern/all/2026-02-30", "content/all/2026-03-01", "..%2F/all/2026-03-01"} {
		assert.Equal(t, http.StatusBadRequest, k.Admin(http.MethodPut, "/admin/recipes/curation/"+path, "[]").Status, path)
	}
	assert.Equal(t, http.StatusUnauthorized, k.Do(http.MethodPut, curationAdmin+"2026-03-01", "[]").Status)
}

func TestAnAppOnTheV1IndexGetsACurationWithoutSponsoredRecipes(t *testing.T) {
	const day, sponsored = "2020-03-01", `{"id":"pie","title":"Pie","sponsors":["The Mill"]}`
	naming := func(uids string) string {
		return `[{"title":"Tonight","items":[{"collection":{"recipes":[` + uids + `]}}]}]`
	}
	k := newKitchen(t).open()
	k.curate(day, naming(`"pie","soup"`))
	for revision, pie := range []string{sponsored, recipe("pie", "Pie"), sponsored} {
		k.Publish(article(1, revision+1, pie, recipe("soup", "Soup")))
		k.shows("Pie", "Soup")
		inV1 := strings.Trim(k.Get("/recipes/v1/index.json").Text("recipes.#.recipeUID"), "[]")
		require.Equal(t, pie != sponsored, strings.Contains(inV1, "pie"))
		for _, path := range []string{datedPath(day), todaysPath} {
			k.curates(path, naming(`"pie","soup"`))
			k.curates(strings.Replace(path, ".json", ".v1.json", 1), naming(inV1))
		}
	}
}

func TestIfMatchLosesNoEditOfACuration(t *testing.T) {
	const path, first, second = curationAdmin + "2026-03-01", `[{"title":"First", "items":[]}]`, `[{"title":"Second","items":[]}]`
	k := newKitchen(t).open()
	assert.Equal(t, http.StatusPreconditionFailed, k.Admin(http.MethodPut, path, first, "If-Match", "*").Status)
	etag := k.Admin(http.MethodPut, path, first, "If-None-Match", "*").Header.Get("ETag")
	require.NotEmpty(t, etag)
	assert.Equal(t, etag, k.admin(http.MethodGet, path).Header.Get("ETag"))
	assert.Equal(t, http.StatusPreconditionFailed, k.Admin(http.MethodPut, path, second, "If-None-Match", "*").Status)
	assert.Equal(t, http.StatusNoContent, k.Admin(http.MethodPut, path, second, "If-Match", etag).Status)
	for _, method := range []string{http.MethodPut, http.MethodDelete} {
		assert.Equal(t, http.StatusPreconditionFailed, k.Admin(method, path, first, "If-Match", etag).Status)
	}
	assert.JSONEq(t, second, string(k.admin(http.MethodGet, path).Body))
}
