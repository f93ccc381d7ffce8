package model

import (
	"bytes"
	"cmp"
	"crypto/sha1" //nolint:gosec // The format of a recipeUID; it protects nothing.
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"post-publication-combiner/model/rawjson"

	"github.com/go-json-experiment/json/jsontext"
)

// Recipe is a completed recipe. Checksum is computed from its canonical form (RFC 8785). JSON is in that form too, unless that would round
// a number, in which case it keeps the publisher's spelling.
type Recipe struct {
	UID      string         `json:"recipeUID"`
	Checksum string         `json:"checksum"`
	JSON     jsontext.Value `json:"recipe"`
}

// RecipeError says where in the content a recipe could not be used, and why.
type RecipeError struct {
	At    string `json:"at"`
	Error string `json:"error"`
}

// maxRecipeErrors keeps a flood of broken recipes from making their article too large to send.
const maxRecipeErrors = 100

// Recipes finds and completes the content's recipes. A broken recipe is listed among the problems, and the others are kept.
func (d *Document) Recipes(id UUID) (recipes []Recipe, problems []RecipeError) {
	if d.members().Get("recipes") == nil && d.members().Get("blocks") == nil {
		return nil, nil
	}
	article := cmp.Or(d.Text("id"), string(id))
	sponsors := d.sponsors()
	firstAt := map[string]string{}
	repeated := 0
	dates := d.recipeDates()
	for source := range d.recipeSources() {
		at := source.at
		// Every recipe repeats the article's id and sponsors. Broken ones count too, so that the work cannot grow with the square of
		// the article's size.
		repeated += len(article) + len(sponsors)
		if repeated > MaxRecordBytes {
			const why = "this recipe and all later ones are left out: " +
				"each repeats the article's id and sponsors, and no message holds that much"
			return recipes, append(problems, RecipeError{at, why})
		}
		recipe, err := completeRecipe(source, article, sponsors, dates)
		if first, taken := firstAt[recipe.UID]; err == nil && taken {
			err = fmt.Errorf("its id is also that of the recipe at %s", first)
		}
		if err == nil {
			firstAt[recipe.UID] = at
			recipes = append(recipes, recipe)
		} else if len(problems) < maxRecipeErrors {
			problems = append(problems, RecipeError{at, err.Error()})
		}
	}
	return recipes, problems
}

// sponsors returns the sponsorships of the document's tags as a JSON list, or nil if there are none.
func (d *Document) sponsors() jsontext.Value {
	var sponsors []jsontext.Value
	for _, tag := range rawjson.Elements(d.Get("tags")) {
		sponsors = append(sponsors, rawjson.Elements(rawjson.ObjectOf(tag).Get("activeSponsorships"))...)
	}
	if sponsors == nil {
		return nil
	}
	return rawjson.Array(sponsors)
}

func completeRecipe(source recipeSource, article string, sponsors jsontext.Value, dates recipeDates) (Recipe, error) {
	recipe, err := rawjson.ParseObject(source.json)
	if err != nil {
		return Recipe{}, fmt.Errorf("the recipe cannot be read: %w", err)
	}
	uid, err := recipeUID(recipe.Get("id"), article)
	if err != nil {
		return Recipe{}, err
	}
	recipe, err = flattenContributors(recipe)
	if err != nil {
		return Recipe{}, err
	}
	recipe = withDates(recipe, source.dates, dates).With("canonicalArticle", rawjson.AppendString(nil, article))
	if sponsors != nil {
		recipe = recipe.With("sponsors", sponsors)
	}
	whole := jsontext.Value(recipe.Append(nil))
	if rawjson.NestedDeeperThan(whole, MaxDepth) {
		return Recipe{}, fmt.Errorf("the recipe is nested deeper than %d", MaxDepth)
	}
	canonical := whole.Clone()
	if err := canonical.Canonicalize(); err != nil {
		return Recipe{}, fmt.Errorf("the recipe has no canonical form: %w", err)
	}
	if !exceedsFloat(whole) {
		whole = canonical
	}
	return Recipe{uid, RecipeChecksum(canonical), whole}, nil
}

// RecipeChecksum returns the checksum of a recipe that is in its canonical form.
func RecipeChecksum(canonical []byte) string {
	sum := sha256.Sum256(canonical)
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

// exceedsFloat reports whether a number would lose digits as a float64, which is all that canonical JSON has.
func exceedsFloat(value jsontext.Value) bool {
	digits := func(number string) string {
		mantissa, _, _ := strings.Cut(strings.ToLower(number), "e")
		return strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0")
	}
	for decoder := jsontext.NewDecoder(bytes.NewBuffer(value)); ; {
		token, err := decoder.ReadToken()
		if err != nil {
			return false
		} else if token.Kind() != '0' {
			continue
		}
		rounded, _ := strconv.ParseFloat(token.String(), 64) // A number that is too large becomes infinite, and so has other digits.
		if digits(token.String()) != digits(strconv.FormatFloat(rounded, 'e', -1, 64)) {
			return true
		}
	}
}

// CheckRecipeUID refuses what no URL or database could name a recipe by.
func CheckRecipeUID(uid string) error {
	switch {
	case strings.TrimSpace(uid) == "":
		return errors.New("the recipe has no id")
	case len(uid) > MaxNameBytes:
		return fmt.Errorf("the recipe's id is longer than %d bytes", MaxNameBytes)
	case strings.Contains(uid, "\x00"):
		return errors.New("the recipe's id has a NUL character")
	}
	return nil
}

// recipeUID returns a recipe's UID. An id of digits alone is unique only within its article, so it is hashed with the article's id.
func recipeUID(id jsontext.Value, article string) (string, error) {
	text := rawjson.Text(id)
	if id.Kind() == '0' {
		text = string(id)
	}
	if err := CheckRecipeUID(text); err != nil || strings.Trim(text, "0123456789") != "" {
		return text, err
	}
	sum := sha1.Sum([]byte(text + "-" + article)) //nolint:gosec // See the import.
	return hex.EncodeToString(sum[:]), nil
}

func flattenContributors(recipe rawjson.Object) (rawjson.Object, error) {
	if rawjson.IsNull(recipe.Get("contributors")) {
		return recipe, nil
	}
	var tags, names []jsontext.Value
	for i, contributor := range rawjson.List(recipe.Get("contributors")) {
		switch members := rawjson.ObjectOf(contributor); {
		case contributor.Kind() == '"':
			tags = append(tags, contributor)
		case !strings.EqualFold(members.Text("type"), "freetext") && members.Get("tagId").Kind() == '"':
			tags = append(tags, members.Get("tagId"))
		case members.Get("text").Kind() == '"':
			names = append(names, members.Get("text"))
		default:
			return nil, fmt.Errorf("contributors.%d has neither a tagId nor a text", i)
		}
	}
	recipe = recipe.With("contributors", rawjson.Array(tags))
	if len(names) > 0 {
		recipe = recipe.With("byline", rawjson.Array(append(rawjson.List(recipe.Get("byline")), names...)))
	}
	return recipe, nil
}

func appendRecipes(out []byte, recipes []Recipe, problems []RecipeError) []byte {
	out = append(out, `,"recipes":[`...)
	for i, recipe := range recipes {
		out = rawjson.AppendString(append(rawjson.Comma(out, i), `{"recipeUID":`...), recipe.UID)
		out = rawjson.AppendString(append(out, `,"checksum":`...), recipe.Checksum)
		out = append(append(append(out, `,"recipe":`...), recipe.JSON...), '}')
	}
	if len(problems) > 0 {
		out = append(out, `],"recipeErrors":[`...)
	}
	for i, problem := range problems {
		out = rawjson.AppendString(append(rawjson.Comma(out, i), `{"at":`...), problem.At)
		out = append(rawjson.AppendString(append(out, `,"error":`...), problem.Error), '}')
	}
	return append(out, ']')
}
