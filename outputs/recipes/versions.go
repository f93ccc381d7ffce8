package recipes

import (
	"bytes"
	"context"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
)

// view is one of the index's files. All are of one edition.
type view struct {
	key string
	// version is the recipes' version, which each entry states. With 0 the recipes are whole, and their entries state no version.
	version     int
	unsponsored bool
}

// views lists the index's files. Replicas compete to upload the first.
var views = [...]view{
	{key: indexKey},
	{key: "recipes/v1/index.json", version: 2, unsponsored: true},
	{key: "recipes/v2/index.json", version: 2},
	{key: "recipes/v3/index.json", version: 3},
}

// lists reports whether the view includes an entry. It relies on sponsorshipCount being the last member of the entry's JSON.
func (v view) lists(entry []byte) bool {
	return !v.unsponsored || bytes.HasSuffix(entry, []byte(":0}"))
}

// appendEntry writes a stored entry in a version. v2 is the checksum of version 2, or "" if that is the same. It does not decode the JSON,
// since each edition has every entry written four times.
func appendEntry(out, entry []byte, v2 string, version int) []byte {
	start := len(out)
	out = append(out, entry...)
	if version == 0 {
		return out
	}
	if version == 2 && v2 != "" {
		const member = `,"checksum":"`
		copy(out[start+bytes.Index(entry, []byte(member))+len(member):], v2)
	}
	out = append(out[:len(out)-1], `,"version":`...)
	return append(strconv.AppendInt(out, int64(version), 10), '}')
}

// version2 removes the templates with which an app scales a recipe. A canonical recipe stays canonical.
func version2(recipe jsontext.Value) jsontext.Value {
	if !bytes.Contains(recipe, []byte(`emplate":`)) {
		return recipe
	}
	without := func(name string) func(jsontext.Value) jsontext.Value {
		return func(object jsontext.Value) jsontext.Value { return rawjson.ObjectOf(object).Without(name).Append(nil) }
	}
	recipe = editObjects(recipe, "ingredients", func(section jsontext.Value) jsontext.Value {
		return editObjects(section, "ingredientsList", without("template"))
	})
	return editObjects(recipe, "instructions", without("descriptionTemplate"))
}

// editObjects edits the objects in one of an object's lists, and keeps their order. An object for which edit returns nil is dropped.
func editObjects(object jsontext.Value, name string, edit func(jsontext.Value) jsontext.Value) jsontext.Value {
	return editMember(object, name, func(list jsontext.Value) jsontext.Value {
		return editList(list, func(element jsontext.Value) jsontext.Value {
			if element.Kind() != '{' {
				return element
			}
			return edit(element)
		})
	})
}

func editMember(object jsontext.Value, name string, edit func(jsontext.Value) jsontext.Value) jsontext.Value {
	members := rawjson.ObjectOf(object)
	for i := range members {
		if members[i].Is(name) {
			members[i].Value = edit(members[i].Value)
		}
	}
	return members.Append(nil)
}

// editList leaves alone what is not a list.
func editList(list jsontext.Value, edit func(jsontext.Value) jsontext.Value) jsontext.Value {
	if list.Kind() != '[' {
		return list
	}
	var kept []jsontext.Value
	for _, element := range rawjson.Elements(list) {
		edited := edit(element)
		if edited != nil {
			kept = append(kept, edited)
		}
	}
	return rawjson.Array(kept)
}

// checksumOfV2 is "" for a recipe that has no templates.
func checksumOfV2(recipe jsontext.Value) string {
	plain := version2(recipe)
	if len(plain) == len(recipe) {
		return ""
	}
	return model.RecipeChecksum(plain)
}

// upgradeBatch keeps one turn on the database short.
const upgradeBatch = 100

// upgradeContent works out version 2 of some content that the first release has stored.
func (f *Feed) upgradeContent(ctx context.Context) (more bool, err error) {
	checksums, err := unreadContent(f.env.DB.Read(ctx), upgradeBatch)
	if len(checksums) == 0 {
		return false, err
	}
	return true, f.env.DB.WriteMany(ctx, func(tx sqldb.Querier) error {
		for _, checksum := range checksums {
			if err := f.upgradeOne(tx, checksum); err != nil {
				return err
			}
		}
		return nil
	})
}

func (f *Feed) upgradeOne(tx sqldb.Querier, checksum string) error {
	body, _, err := contentOf(tx, checksum)
	if body == nil {
		return err
	}
	v2 := checksumOfV2(body)
	uid, found, err := setV2(tx, checksum, v2)
	if !found {
		return err
	}
	f.markContents(tx, queue.Normal, len(body), v2)
	queueChange(tx, uid, queue.Normal)
	return nil
}
