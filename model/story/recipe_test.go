package story_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"post-publication-combiner/model/story"
)

func recipe(t *testing.T, members string) story.Recipe {
	return pageOf(t, read(t, `"recipes":[{"id":"r",`+members+`}]`)).Recipes[0]
}

func TestAnIngredientReadsAsACookWouldWriteIt(t *testing.T) {
	t.Parallel()
	for ingredient, want := range map[string]string{
		`"amount":{"min":2,"max":2},"name":"leeks,","suffix":", sliced"`:  "2 leeks, sliced",
		`"amount":{"min":0.66,"max":0.66},"unit":"tsp","name":"salt,"`:    "⅔ tsp salt",
		`"amount":{"min":0.333,"max":10.25},"name":"limes"`:               "⅓–10¼ limes",
		`"amount":{"min":1.5},"unit":"kg","name":"salt &amp; ice"`:        "1.5 kg salt & ice",
		`"amount":{"min":0.4},"unit":"cup","name":"oil","suffix":"(hot)"`: "0.4 cup oil (hot)",
	} {
		assert.Equal(t, []string{want}, recipe(t, `"ingredients":[{`+ingredient+`}]`).Ingredients[0].Items)
	}
}

func TestATimingKeepsTheEditorsWords(t *testing.T) {
	t.Parallel()
	for timing, want := range map[string]string{
		`"qualifier":"prep-time","text":"25 min"`:                           "Prepare: 25 min",
		`"qualifier":"prep-time","text":"Prep time: 25 min"`:                "Prepare: 25 min",
		`"qualifier":"soak-time","text":"Overnight"`:                        "Soak: Overnight",
		`"qualifier":"cook-time","text":"About 1 hr"`:                       "Cook: About 1 hr",
		`"qualifier":"passive-time","text":"Chill overnight"`:               "Passive: Chill overnight",
		`"qualifier":"cook-time","text":"Cook","durationInMins":{"min":20}`: "Cook: 20 min",
	} {
		fact := recipe(t, `"timings":[{`+timing+`}]`).Facts[0]
		assert.Equal(t, want, fact.Label+": "+fact.Value)
	}
}

func TestARecipeHasItsPicturesAndTheirCredits(t *testing.T) {
	t.Parallel()
	r := recipe(t, `"featuredImage":{"url":"/a.jpg","photographer":"false","source":"The Gazette"},"bookCredit":"false",
		"instructions":["Chop.",{"description":"Fold.","images":["/fold.jpg"]}]`)
	assert.Equal(t, "The Gazette", r.Image.Credit)
	assert.Empty(t, r.Notes)
	assert.Equal(t, []story.Picture{{URL: "/fold.jpg", Caption: "Step 2"}}, r.StepImages)
}
