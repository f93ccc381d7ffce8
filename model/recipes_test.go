package model_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
)

func element(recipe string) string {
	return fmt.Sprintf(`{"type":"recipe","recipeTypeData":{"recipeJson":%q}}`, recipe)
}

func TestARecipeIsCompletedAndCanonical(t *testing.T) {
	recipes, problems := document(t, `{"id":"food/pie","tags":[{"activeSponsorships":[{"name":"Mill"}]},{}],"recipes":[
		{"title":"Pie \u0026 mash","id":"pie","serves":4.0,"contributors":[{"type":"contributor","tagId":"profile/food-desk"},`+
		`{"type":"freetext","text":"Test kitchen"}]}]}`).Recipes(id)
	require.Empty(t, problems)
	const want = `{"byline":["Test kitchen"],"canonicalArticle":"food/pie","contributors":["profile/food-desk"],"id":"pie","serves":4,` +
		`"sponsors":[{"name":"Mill"}],"title":"Pie & mash"}`
	sum := sha256.Sum256([]byte(want))
	assert.Equal(t, []model.Recipe{{"pie", base64.RawURLEncoding.EncodeToString(sum[:]), []byte(want)}}, recipes)
}

func TestRecipesComeInOrderAndABrokenOneCostsOnlyItself(t *testing.T) {
	content := document(t, `{"blocks":{"body":[{},{"elements":[{"type":"text"},`+element(`{"id":`)+`,`+element(`{"id":"c"}`)+`,`+
		element(`{"id":"a"}`)+`]}],
		"main":{"elements":[`+element(`{"id":"b"}`)+`]}},"recipes":[{"id":"a"},{"title":"no id"}]}`)
	recipes, problems := content.Recipes(id)
	var uids, places []string
	for _, recipe := range recipes {
		uids = append(uids, recipe.UID)
	}
	for _, problem := range problems {
		places = append(places, problem.At)
	}
	assert.Equal(t, []string{"a", "b", "c"}, uids)
	assert.Equal(t, []string{"recipes.1", "blocks.body.1.elements.1", "blocks.body.1.elements.3"}, places)
	assert.Equal(t, "{}", string(content.WithoutRecipes().Raw))
}

func TestANumberedRecipeIsTiedToItsArticle(t *testing.T) {
	uid := func(content string) string {
		recipes, _ := document(t, content).Recipes(id)
		return recipes[0].UID
	}
	assert.Regexp(t, `^[0-9a-f]{40}$`, uid(`{"id":"a","recipes":[{"id":"1"}]}`))
	assert.Equal(t, uid(`{"id":"a","recipes":[{"id":"1"}]}`), uid(`{"id":"a","title":"edited","recipes":[{"id":1,"title":"edited"}]}`))
	assert.NotEqual(t, uid(`{"id":"a","recipes":[{"id":"1"}]}`), uid(`{"id":"b","recipes":[{"id":"1"}]}`))
}

func TestAFloodOfBrokenRecipesIsCutShort(t *testing.T) {
	recipes, problems := document(t, `{"recipes":[`+strings.Repeat("0,", 1000)+`{"id":"last"}]}`).Recipes(id)
	assert.Len(t, recipes, 1)
	assert.Len(t, problems, 100)
}

func TestARecipeKeepsTheDigitsThatItsCanonicalFormRounds(t *testing.T) {
	for written, canonical := range map[string]string{
		"9007199254740993": "9007199254740992", "-0.33333333333333333333": "-0.3333333333333333", "1e-400": "0",
		"1E400": "1.7976931348623157e+308",
	} {
		recipes, _ := document(t, `{"id":"a","recipes":[{"id":"pie","n":[1,`+written+`]}]}`).Recipes(id)
		assert.Contains(t, string(recipes[0].JSON), `[1,`+written+`]`)
		assert.Equal(t, model.RecipeChecksum([]byte(`{"canonicalArticle":"a","id":"pie","n":[1,`+canonical+`]}`)), recipes[0].Checksum,
			written)
	}
	recipes, _ := document(t, `{"id":"a","recipes":[{"id":"pie","n":[-0.0,0.10,25E-2,1200,9007199254740992]}]}`).Recipes(id)
	assert.Contains(t, string(recipes[0].JSON), "[0,0.1,0.25,1200,9007199254740992]")
}

func TestSponsorsAreRepeatedNoFurtherThanAMessageHolds(t *testing.T) {
	sponsor := strings.Repeat("x", model.MaxRecordBytes/4)
	recipes, problems := document(t, `{"tags":[{"activeSponsorships":["`+sponsor+`"]}],"recipes":[`+strings.Repeat(`{"id":"a"},`, 1000)+
		`{"id":"b"}]}`).Recipes(id)
	assert.Len(t, recipes, 1)
	require.Len(t, problems, 3)
	assert.Contains(t, problems[2].Error, "all later ones are left out")
}

func TestARecipeNeedsAnIDThatCanNameIt(t *testing.T) {
	recipes, problems := document(t, `{"recipes":[{"id":" "},{"id":null},{"id":"a\u0000b"},{"id":"`+strings.Repeat("x",
		model.MaxNameBytes+1)+`"}]}`).Recipes(id)
	assert.Empty(t, recipes)
	assert.Len(t, problems, 4)
}

func TestARecipeIsDatedByItsBlockElseByItselfElseByItsArticle(t *testing.T) {
	recipes, _ := document(t,
		`{"webPublicationDate":"2026-03-02T12:00:00Z","fields":{"lastModified":"2026-03-03 14:00:00+02:00"},"blocks":{"body":[
		{"lastModifiedDate":"2026-02-03T00:00:00Z","firstPublishedDate":{"iso8601":"2026-02-01T00:00:00Z"},`+
			`"publishedDate":"2026-02-02","elements":[`+
			element(`{"id":"a","publishedDate":"1999"}`)+`]},{"lastModifiedDate":"soon","elements":[`+
			element(`{"id":"b","publishedDate":"1999"}`)+`]}]}}`).Recipes(id)
	require.Len(t, recipes, 2)
	assert.Contains(t, string(recipes[0].JSON),
		`"firstPublishedDate":"2026-02-01T00:00:00.000Z","id":"a","lastModifiedDate":"2026-02-03T00:00:00.000Z",`+
			`"publishedDate":"2026-02-02T00:00:00.000Z"`)
	assert.Contains(t, string(recipes[1].JSON),
		`"firstPublishedDate":"2026-03-02T12:00:00.000Z","id":"b","lastModifiedDate":"2026-03-03T12:00:00.000Z","publishedDate":"1999"`)

	undated, _ := document(t, `{"lastModified":"2026-03-03T12:00:00Z","recipes":[{"id":"a"}]}`).Recipes(id)
	assert.NotContains(t, string(undated[0].JSON), "Date")
}
