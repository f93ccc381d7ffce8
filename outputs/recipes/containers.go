package recipes

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
)

// containers is a curation's JSON: a list of containers, whose items are recipes, collections of recipes and chefs.
// Members that are not needed here pass through.
type containers jsontext.Value

// maxPicks is far more recipes than a screen of an app can show.
const maxPicks = 5000

// picks checks the shape, and lists the recipes that are named, sorted. An error starts with a JSON Pointer.
func (c containers) picks() (uids []string, err error) {
	list := jsontext.Value(c)
	if list.Kind() != '[' {
		return nil, errors.New("expected a list of containers")
	}
	for i, value := range rawjson.Elements(list) {
		container := rawjson.ObjectOf(value)
		if container.Get("title").Kind() != '"' {
			return nil, fmt.Errorf("/%d/title: expected a string", i)
		} else if container.Get("items").Kind() != '[' {
			return nil, fmt.Errorf("/%d/items: expected a list", i)
		}
		for j, item := range rawjson.Elements(container.Get("items")) {
			named, err := picksOfItem(rawjson.ObjectOf(item))
			if err != nil {
				return nil, fmt.Errorf("/%d/items/%d%w", i, j, err)
			}
			uids = append(uids, named...)
		}
	}
	slices.Sort(uids)
	uids = slices.Compact(uids)
	if len(uids) > maxPicks {
		return nil, fmt.Errorf("it names more than %d recipes", maxPicks)
	}
	return uids, nil
}

func picksOfItem(item rawjson.Object) (uids []string, err error) {
	recipe, collection := item.Get("recipe"), item.Get("collection")
	if rawjson.IsNull(recipe) && rawjson.IsNull(collection) && item.Get("chef").Kind() != '{' {
		return nil, errors.New(": expected a recipe, a collection or a chef")
	}
	if !rawjson.IsNull(recipe) {
		uids = append(uids, rawjson.ObjectOf(recipe).Text("id"))
		if err := model.CheckRecipeUID(uids[0]); err != nil {
			return nil, fmt.Errorf("/recipe/id: %w", err)
		}
	}
	if rawjson.IsNull(collection) {
		return uids, nil
	}
	listed := rawjson.ObjectOf(collection).Get("recipes")
	if listed.Kind() != '[' {
		return nil, errors.New("/collection/recipes: expected a list")
	}
	for i, uid := range rawjson.Elements(listed) {
		if err := model.CheckRecipeUID(rawjson.Text(uid)); err != nil {
			return nil, fmt.Errorf("/collection/recipes/%d: %w", i, err)
		}
		uids = append(uids, rawjson.Text(uid))
	}
	return uids, nil
}

// only returns the containers without the recipes that are not listed, and without the collections that are then empty. The
// containers must have passed picks.
func (c containers) only(listed map[string]bool) []byte {
	ifListed := func(uid jsontext.Value) jsontext.Value {
		if listed[rawjson.Text(uid)] {
			return uid
		}
		return nil
	}
	keep := func(item jsontext.Value) jsontext.Value {
		members := rawjson.ObjectOf(item)
		recipe, collection := rawjson.ObjectOf(members.Get("recipe")), members.Get("collection")
		if recipe != nil && !listed[recipe.Text("id")] {
			return nil
		} else if rawjson.IsNull(collection) {
			return item
		}
		collection = editMember(collection, "recipes", func(uids jsontext.Value) jsontext.Value { return editList(uids, ifListed) })
		if !rawjson.HasElements(rawjson.ObjectOf(collection).Get("recipes")) {
			return nil
		}
		return members.With("collection", collection).Append(nil)
	}
	return editList(jsontext.Value(c), func(container jsontext.Value) jsontext.Value { return editObjects(container, "items", keep) })
}
