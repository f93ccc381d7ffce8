package pages

import (
	"cmp"

	"post-publication-combiner/model/story"
	"post-publication-combiner/outputs/site"
)

// Recipe is a recipe as a presenter sees it, with its structured data.
type Recipe struct {
	story.Recipe
	// JSONLD goes into a <script type="application/ld+json">, where html/template encodes it.
	JSONLD recipeSchema
	Labels site.Labels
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

func recipeSchemaOf(r story.Recipe, article *View) recipeSchema {
	schema := recipeSchema{
		Context: "https://schema.org", Type: "Recipe", Name: r.Title, Description: r.Description,
		Image: cmp.Or(r.Image.URL, article.Image.URL), Published: site.ISODate(article.Published), Yield: r.Yield,
		PrepTime: r.Durations["prep-time"], CookTime: r.Durations["cook-time"], TotalTime: r.Durations["total-time"],
	}
	authors := r.Authors
	if len(authors) == 0 && article.Byline != "" {
		authors = []string{article.Byline}
	}
	for _, author := range authors {
		schema.Author = append(schema.Author, schemaThing{Type: "Person", Name: author})
	}
	for _, group := range r.Ingredients {
		schema.Ingredients = append(schema.Ingredients, group.Items...)
	}
	for _, step := range r.Steps {
		schema.Instructions = append(schema.Instructions, schemaThing{Type: "HowToStep", Text: step})
	}
	return schema
}
