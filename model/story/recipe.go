package story

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story/markup"
)

// Recipe is a recipe as a reader sees it. All of it is plain text.
type Recipe struct {
	UID, Title, Description, Byline string
	Authors                         []string
	Image                           Picture
	// Facts are its timings, yield and labels, and Notes what follows the method.
	Facts       []Fact
	Ingredients []IngredientGroup
	Steps       []string
	Notes       []string
	// StepImages have the numbers of their steps as captions.
	StepImages []Picture
	// Yield is as it was written. Durations are in ISO 8601, by qualifiers such as "cook-time".
	Yield     string
	Durations map[string]string
}

// IngredientGroup may have no title.
type IngredientGroup struct {
	Title string
	Items []string
}

// recipeOf prepares a recipe for readers. tags are the tags that may name its contributors.
func recipeOf(recipe model.Recipe, article *Story, tags []Topic) Recipe {
	m := membersOf(recipe.JSON)
	r := Recipe{
		UID: recipe.UID, Title: cmp.Or(titleOf(m), article.Title), Description: m.plain("description"), Authors: m.lines("byline"),
		Image: cmp.Or(pictureOf(m), describedPicture(m.object("previewImage"))), Durations: map[string]string{},
		Notes: slices.DeleteFunc(m.lines("notes", "bookCredit"), func(note string) bool { return given(note) == "" }),
	}
	contributors := m.lines("contributors")
	for _, topic := range tags {
		if len(contributors) < 100 && slices.Contains(contributors, topic.Tag) {
			r.Authors = append(r.Authors, topic.Title)
		}
	}
	r.Byline = strings.Join(r.Authors, ", ")
	for _, timing := range m.objects("timings") {
		r.addTiming(timing)
	}
	for _, serves := range m.objects("serves") {
		r.addYield(serves)
	}
	r.addLabels(m)
	for _, section := range m.list("ingredients") {
		r.addIngredients(section)
	}
	for _, step := range m.list("instructions") {
		r.addStep(step)
	}
	return r
}

// namedTags adds to the topics the tags that the recipe feed describes contributors from, which any format may have.
func (s *Story) namedTags() []Topic {
	tags := slices.Clone(s.Topics())
	for _, tag := range s.members.objects("tags") {
		if tag.has("webTitle") {
			tags = append(tags, Topic{tag.line("webTitle"), tag.line("id")})
		}
	}
	return distinct(tags)
}

func (r *Recipe) addStep(value jsontext.Value) {
	step := membersOf(value)
	r.Steps = appendSome(r.Steps, plain(cmp.Or(scalarOf(value), step.source("description", "text"))))
	for _, address := range step.lines("images") {
		if markup.IsAddress(address) {
			r.StepImages = append(r.StepImages, Picture{URL: address, Caption: fmt.Sprint("Step ", len(r.Steps))})
		}
	}
}

// withoutLabel drops the words that start an editor's timing where its label says the same: "Prep" from "Prep 25 min".
func withoutLabel(text, label string) string {
	for _, repeated := range []string{strings.ToLower(label), "time"} {
		first, rest, _ := strings.Cut(text, " ")
		first = strings.ToLower(strings.TrimSuffix(first, ":"))
		const stem = len("cook") // Of "prep", "prepare" and "preparation".
		if len(first) >= stem && strings.HasPrefix(repeated, first[:stem]) {
			text = rest
		}
	}
	return text
}

func (r *Recipe) addTiming(timing members) {
	qualifier := strings.ToLower(timing.line("qualifier"))
	label := cmp.Or(map[string]string{"prep-time": "Prepare"}[qualifier], humanised(strings.TrimSuffix(qualifier, "-time")), "Time")
	minutes := timing.object("durationInMins")
	longest := 0.0
	for _, written := range minutes.lines("min", "max") {
		number, _ := strconv.ParseFloat(written, 64) // What is no number is 0.
		longest = max(longest, number)
	}
	// The editor's words may say more than the minutes do, as in "Chill overnight".
	words := withoutLabel(timing.line("text"), label)
	if longest > 0 {
		r.Durations[qualifier] = fmt.Sprintf("PT%.0fM", math.Ceil(longest))
		words = cmp.Or(words, span(minutes)+" min")
	}
	if words != "" {
		r.Facts = append(r.Facts, Fact{Label: label, Value: words})
	}
}

// addYield records what a recipe serves or makes. It prefers the editor's words, since the amount in "Makes 12 biscuits" counts no people.
func (r *Recipe) addYield(serves members) {
	yield := cmp.Or(serves.line("text"), joined(" ", span(serves.object("amount")), serves.line("unit")))
	r.Yield = cmp.Or(r.Yield, yield)
	verb, rest, _ := strings.Cut(yield, " ")
	verb = strings.ToLower(strings.TrimSuffix(verb, ":"))
	unit := strings.ToLower(serves.line("unit"))
	switch {
	case yield == "":
	case verb == "makes" || verb == "serves":
		r.Facts = append(r.Facts, Fact{Label: humanised(verb), Value: rest})
	case slices.Contains([]string{"", "people", "person", "servings"}, unit):
		r.Facts = append(r.Facts, Fact{Label: "Serves", Value: yield})
	default:
		r.Facts = append(r.Facts, Fact{Label: "Makes", Value: yield})
	}
}

func (r *Recipe) addLabels(m members) {
	for _, kind := range [][2]string{
		{"suitableForDietIds", "Diet"}, {"cuisineIds", "Cuisine"}, {"mealTypeIds", "Meal"}, {"celebrationIds", "Occasion"},
		{"difficultyLevel", "Difficulty"}, {"utensilsAndApplianceIds", "Equipment"}, {"techniquesUsedIds", "Techniques"},
	} {
		labels := m.lines(kind[0])
		if len(labels) > 0 {
			r.Facts = append(r.Facts, Fact{Label: kind[1], Value: strings.ReplaceAll(strings.Join(labels, ", "), "_", " ")})
		}
	}
}

// addIngredients takes a section, or one ingredient of a recipe that has no sections.
func (r *Recipe) addIngredients(value jsontext.Value) {
	section := membersOf(value)
	items := section.list("ingredientsList")
	if section.Get("ingredientsList") == nil {
		items = []jsontext.Value{value}
	}
	if section.Get("ingredientsList") != nil || len(r.Ingredients) == 0 {
		r.Ingredients = append(r.Ingredients, IngredientGroup{Title: section.line("recipeSection")})
	}
	group := &r.Ingredients[len(r.Ingredients)-1]
	for _, item := range items {
		group.Items = appendSome(group.Items, cmp.Or(unescaped(scalarOf(item)), ingredient(membersOf(item))))
	}
}
