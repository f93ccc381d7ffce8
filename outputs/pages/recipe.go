package pages

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"post-publication-combiner/model"
	"post-publication-combiner/outputs/site"
)

// Recipe is a recipe as a reader sees it.
type Recipe struct {
	UID, Title, Description, Byline string
	Image                           site.Image
	Facts                           []Fact
	Ingredients                     []IngredientGroup
	Steps                           []string
	// JSONLD goes into a <script type="application/ld+json">, where html/template encodes it.
	JSONLD recipeSchema
}

// Fact is a timing or a yield, such as "Cook" and "20–25 min".
type Fact struct{ Label, Value string }

// IngredientGroup may have no title.
type IngredientGroup struct {
	Title string
	Items []string
}

// recipeSchema is https://schema.org/Recipe.
type recipeSchema struct {
	Context      string        `json:"@context"`
	Type         string        `json:"@type"`
	Name         string        `json:"name"`
	Description  string        `json:"description,omitempty"`
	Image        string        `json:"image,omitempty"`
	Author       []schemaThing `json:"author,omitempty"`
	Published    string        `json:"datePublished,omitempty"`
	PrepTime     string        `json:"prepTime,omitempty"`
	CookTime     string        `json:"cookTime,omitempty"`
	TotalTime    string        `json:"totalTime,omitempty"`
	Yield        string        `json:"recipeYield,omitempty"`
	Ingredients  []string      `json:"recipeIngredient,omitempty"`
	Instructions []schemaThing `json:"recipeInstructions,omitempty"`
}

type schemaThing struct {
	Type string `json:"@type"`
	Name string `json:"name,omitempty"`
	Text string `json:"text,omitempty"`
}

func recipeOf(recipe model.Recipe, article *View) Recipe {
	content := site.ContentOf(recipe.JSON)
	authors := lines(content.At("byline"))
	r := Recipe{
		UID: recipe.UID, Title: cmp.Or(content.Title(), article.Title), Description: content.Line("description"),
		Byline: strings.Join(authors, ", "), Image: content.Image(),
	}
	schema := &r.JSONLD
	*schema = recipeSchema{
		Context: "https://schema.org", Type: "Recipe", Name: r.Title, Description: r.Description,
		Image: cmp.Or(r.Image.URL, article.Image.URL), Published: isoDate(article.Published),
	}
	if len(authors) == 0 && article.Byline != "" {
		authors = []string{article.Byline}
	}
	for _, author := range authors {
		schema.Author = append(schema.Author, schemaThing{Type: "Person", Name: author})
	}
	r.addTimings(content.At("timings"))
	r.addYield(content.At("serves.0"))
	for _, section := range content.At("ingredients").Array() {
		group := IngredientGroup{Title: site.Line(section.Get("recipeSection").Str)}
		for _, item := range section.Get("ingredientsList").Array() {
			composed := span(item.Get("amount")) + " " + item.Get("unit").Str + " " + item.Get("name").Str
			text := site.Line(cmp.Or(item.Str, item.Get("text").Str, composed))
			if text != "" {
				group.Items = append(group.Items, text)
			}
		}
		r.Ingredients = append(r.Ingredients, group)
		schema.Ingredients = append(schema.Ingredients, group.Items...)
	}
	for _, step := range content.At("instructions").Array() {
		if text := site.Line(cmp.Or(step.Str, step.Get("description").Str)); text != "" {
			r.Steps = append(r.Steps, text)
			schema.Instructions = append(schema.Instructions, schemaThing{Type: "HowToStep", Text: text})
		}
	}
	return r
}

func (r *Recipe) addTimings(timings gjson.Result) {
	for _, kind := range []struct {
		qualifier, label string
		duration         *string
	}{{"prep-time", "Prepare", &r.JSONLD.PrepTime}, {"cook-time", "Cook", &r.JSONLD.CookTime}, {"total-time", "Total", &r.JSONLD.TotalTime}} {
		minutes := timings.Get(`#(qualifier=="` + kind.qualifier + `").durationInMins`)
		if longest := max(minutes.Get("min").Float(), minutes.Get("max").Float()); longest > 0 {
			r.Facts = append(r.Facts, Fact{kind.label, span(minutes) + " min"})
			*kind.duration = fmt.Sprintf("PT%.0fM", math.Ceil(longest))
		}
	}
}

// addYield prefers the editor's words, since the amount of "Makes 12 biscuits" counts no people.
func (r *Recipe) addYield(serves gjson.Result) {
	yield := cmp.Or(site.Line(serves.Get("text").Str), span(serves.Get("amount")))
	r.JSONLD.Yield = yield
	switch verb, rest, _ := strings.Cut(yield, " "); strings.ToLower(strings.TrimSuffix(verb, ":")) {
	case "":
	case "makes":
		r.Facts = append(r.Facts, Fact{"Makes", rest})
	case "serves":
		r.Facts = append(r.Facts, Fact{"Serves", rest})
	default:
		r.Facts = append(r.Facts, Fact{"Serves", yield})
	}
}

// span writes {min, max} as "2" or "2–3".
func span(amount gjson.Result) string {
	return strings.Join(slices.Compact(lines(amount.Get("min"), amount.Get("max"))), "–")
}
