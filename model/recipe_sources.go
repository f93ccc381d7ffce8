package model

import (
	"cmp"
	"fmt"
	"iter"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model/rawjson"
)

// recipeSource is a recipe as its publisher wrote it, which may be invalid.
type recipeSource struct {
	at   string
	json []byte
	// dates are the dates of the block that holds the recipe.
	dates recipeDates
}

func (d *Document) recipeSources() iter.Seq[recipeSource] {
	return func(yield func(recipeSource) bool) {
		for i, recipe := range rawjson.List(d.Get("recipes")) {
			if !yield(recipeSource{at: fmt.Sprint("recipes.", i), json: recipe}) {
				return
			}
		}
		blocks := rawjson.ObjectOf(d.Get("blocks"))
		for b, block := range append([]jsontext.Value{blocks.Get("main")}, rawjson.Elements(blocks.Get("body"))...) {
			at := fmt.Sprint("blocks.body.", b-1)
			if b == 0 {
				at = "blocks.main"
			}
			for _, source := range recipesInBlock(rawjson.ObjectOf(block), at) {
				if !yield(source) {
					return
				}
			}
		}
	}
}

func recipesInBlock(block rawjson.Object, at string) (sources []recipeSource) {
	if IsUnpublished(block) {
		return nil
	}
	var dates recipeDates
	for i, element := range rawjson.Elements(block.Get("elements")) {
		members := rawjson.ObjectOf(element)
		if !strings.EqualFold(members.Text("type"), "recipe") {
			continue
		}
		if sources == nil {
			dates = datesOf(block)
		}
		text := rawjson.ObjectOf(members.Get("recipeTypeData")).Text("recipeJson")
		sources = append(sources, recipeSource{fmt.Sprint(at, ".elements.", i), []byte(text), dates})
	}
	return sources
}

// IsUnpublished reports whether a Guardian block's "published" is false, as a flag or as a string.
func IsUnpublished(block rawjson.Object) bool {
	return block.Get("published").Kind() == 'f' || strings.EqualFold(strings.TrimSpace(block.Text("published")), "false")
}

// HoldsRecipes reports whether WithoutRecipes would drop anything.
func (d *Document) HoldsRecipes() bool { return d.Get("recipes") != nil || d.hasRecipesInBlocks() }

func (d *Document) hasRecipesInBlocks() bool {
	for source := range d.recipeSources() {
		if strings.HasPrefix(source.at, "blocks") {
			return true
		}
	}
	return false
}

// WithoutRecipes drops the members that hold recipes, so that recipes which are taken down do not show through a dependant.
func (d *Document) WithoutRecipes() *Document {
	if d == nil {
		return nil
	}
	object := d.Without("recipes")
	if d.hasRecipesInBlocks() {
		object = object.Without("blocks")
	}
	cut := documentOf(object)
	cut.FirstPublished = d.FirstPublished
	return cut
}

// recipeDates are in UTC to the millisecond, or "" where there is none.
type recipeDates struct{ lastModified, firstPublished, published string }

func datesOf(block rawjson.Object) recipeDates {
	return recipeDates{dateOf(block.Get("lastModifiedDate")), dateOf(block.Get("firstPublishedDate")), dateOf(block.Get("publishedDate"))}
}

// recipeDates returns the article's dates. It returns none for an article without a time of publication, since lastModified alone says
// only when the article was sent.
func (d *Document) recipeDates() recipeDates {
	fields := rawjson.ObjectOf(d.Get("fields"))
	published := dateOf(d.Get("publishedDate"), d.Get("webPublicationDate"))
	first := dateOf(d.Get("firstPublishedDate"), fields.Get("firstPublicationDate"), d.Get("first_published_at"))
	if published == "" && first == "" {
		return recipeDates{}
	}
	modified := dateOf(d.Get("lastModifiedDate"), fields.Get("lastModified"), d.Get("public_updated_at"), d.Get("lastModified"))
	return recipeDates{cmp.Or(modified, published, first), cmp.Or(first, published), cmp.Or(published, first)}
}

// dateOf takes the first value that is a time, as text or as the Content API's {"iso8601": …}.
func dateOf(values ...jsontext.Value) string {
	for _, value := range values {
		if rawjson.IsNull(value) {
			continue
		}
		if t, ok := ParseTime(cmp.Or(rawjson.Text(value), rawjson.ObjectOf(value).Text("iso8601"))); ok {
			return t.UTC().Format("2006-01-02T15:04:05.000Z")
		}
	}
	return ""
}

// withDates sets a recipe's dates. A block's date takes precedence over the recipe's own, and the recipe's own over the article's.
func withDates(recipe rawjson.Object, block, article recipeDates) rawjson.Object {
	for _, date := range [...]struct{ member, block, article string }{
		{"lastModifiedDate", block.lastModified, article.lastModified},
		{"firstPublishedDate", block.firstPublished, article.firstPublished},
		{"publishedDate", block.published, article.published},
	} {
		chosen := date.block
		if chosen == "" && rawjson.IsNull(recipe.Get(date.member)) {
			chosen = date.article
		}
		if chosen != "" {
			recipe = recipe.With(date.member, rawjson.AppendString(nil, chosen))
		}
	}
	return recipe
}
