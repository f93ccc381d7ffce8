package current

import (
	"slices"
	"strings"

	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
)

// Shown lists the parts of a message that can be removed while its document stays. It is stored as words with spaces between them: the
// UUID of each target whose content the message has, and "UUID/recipes" for each document whose recipes it has.
type Shown string

const recipesSuffix = "/recipes"

func shownBy(message *model.Message) Shown {
	var words []string
	if len(message.Recipes)+len(message.RecipeErrors) > 0 {
		words = append(words, string(message.UUID)+recipesSuffix)
	}
	for _, entry := range model.ParseDependencies(message.Dependencies).All() {
		if entry.Content == nil {
			continue
		}
		words = append(words, string(entry.UUID))
		if documentOf(entry).HoldsRecipes() {
			words = append(words, string(entry.UUID)+recipesSuffix)
		}
	}
	slices.Sort(words)
	return Shown(strings.Join(slices.Compact(words), " "))
}

func documentOf(entry *model.Dependency) *model.Document {
	return &model.Document{Raw: entry.Content, Object: rawjson.ObjectOf(entry.Content)}
}

// Targets lists the documents whose content is shown.
func (s Shown) Targets() (ids []model.UUID) {
	for word := range strings.FieldsSeq(string(s)) {
		if !strings.HasSuffix(word, recipesSuffix) {
			ids = append(ids, model.UUID(word))
		}
	}
	return ids
}

// HasRemoved reports whether any of the listed targets or recipes has been removed.
func (s Shown) HasRemoved(removed map[model.UUID]store.Removed) bool {
	if len(removed) == 0 {
		return false
	}
	for word := range strings.FieldsSeq(string(s)) {
		id, isRecipes := strings.CutSuffix(word, recipesSuffix)
		of := removed[model.UUID(id)]
		if _, hidden := of.AsTarget(); isRecipes && of.Recipes() || !isRecipes && hidden {
			return true
		}
	}
	return false
}

// losesAnyOf reports whether something was shown earlier that is not shown now.
func (s Shown) losesAnyOf(earlier Shown) bool {
	kept := strings.Fields(string(s))
	for word := range strings.FieldsSeq(string(earlier)) {
		if _, found := slices.BinarySearch(kept, word); !found {
			return true
		}
	}
	return false
}
