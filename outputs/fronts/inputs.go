package fronts

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"post-publication-combiner/model/rawjson"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const maxCollections = 100

// lenient reads an unpaired surrogate, which an editor's tool leaves where it shortens a text, as U+FFFD.
var lenient = jsontext.AllowInvalidUTF8(true)

// frontConfig is what pressing reads of a front in the config file.
type frontConfig struct {
	Collections []string `json:"collections"`
	WebTitle    string   `json:"webTitle"`
	Title       string   `json:"title"`
	Description string   `json:"description"`
	Priority    string   `json:"priority"`
	IsHidden    bool     `json:"isHidden"`
}

// collectionConfig is what pressing reads of a collection in the config file.
type collectionConfig struct {
	DisplayName string          `json:"displayName"`
	Type        string          `json:"type"`
	Href        string          `json:"href"`
	Backfill    *backfillConfig `json:"backfill"`
	// APIQuery is what older configs have in place of a backfill.
	APIQuery          string   `json:"apiQuery"`
	TargetedTerritory optional `json:"targetedTerritory"`
	ExcludeFromRSS    optional `json:"excludeFromRss"`
}

type backfillConfig struct {
	Type  string `json:"type"`
	Query string `json:"query"`
}

// The kinds of backfill.
const fromQuery, fromCollection = "capi", "collection"

func (b *backfillConfig) kind() string { return strings.ToLower(strings.TrimSpace(b.Type)) }

// backfill is nil where there is none.
func (c collectionConfig) backfill() *backfillConfig {
	if c.Backfill == nil && strings.TrimSpace(c.APIQuery) != "" {
		return &backfillConfig{fromQuery, c.APIQuery}
	}
	return c.Backfill
}

// definition is one front's part of the config file, with the members that pressing does not read.
type definition struct {
	Front frontConfig `json:"front"`
	// Properties is the front's config without its collections.
	Properties jsontext.Value `json:"properties"`
	// Collections lacks the collections that the front lists and the file does not define.
	Collections map[string]jsontext.Value `json:"collections"`
}

// configFile leaves each front and each collection unread.
type configFile struct {
	Fronts      map[string]jsontext.Value `json:"fronts"`
	Collections map[string]jsontext.Value `json:"collections"`
}

// parseConfig returns each front's definition by its clean path.
func parseConfig(data []byte) (map[string]definition, error) {
	var file configFile
	if err := decodeObject(data, "", &file); err != nil {
		return nil, err
	}
	if file.Fronts == nil {
		return nil, errors.New("/fronts: the member is missing; {} means no fronts")
	}
	collections, err := eachMember("/collections", file.Collections, func(at jsontext.Pointer, raw jsontext.Value) (jsontext.Value, error) {
		return raw, decodeObject(raw, at, new(collectionConfig))
	})
	if err != nil {
		return nil, err
	}
	return eachMember("/fronts", file.Fronts, func(at jsontext.Pointer, raw jsontext.Value) (d definition, err error) {
		if err := decodeObject(raw, at, &d.Front); err != nil {
			return d, err
		}
		if len(d.Front.Collections) > maxCollections {
			return d, fmt.Errorf("%s/collections: a front may have at most %d", at, maxCollections)
		}
		members, err := rawjson.ParseObject(raw)
		d.Properties = members.Without("collections").Append(nil)
		d.Collections = map[string]jsontext.Value{}
		for i, name := range d.Front.Collections {
			id, err := cleanID(name)
			if err != nil {
				return d, fmt.Errorf("%s/collections/%d: %w", at, i, err)
			}
			d.Front.Collections[i] = id
			if collections[id] != nil {
				d.Collections[id] = collections[id]
			}
		}
		return d, err
	})
}

// eachMember reads an object whose members' names are ids, and cleans those ids.
func eachMember[T any](
	at jsontext.Pointer, members map[string]jsontext.Value, read func(jsontext.Pointer, jsontext.Value) (T, error),
) (map[string]T, error) {
	all := make(map[string]T, len(members))
	for _, name := range slices.Sorted(maps.Keys(members)) {
		id, err := cleanID(name)
		if _, taken := all[id]; taken {
			err = fmt.Errorf("%q is given twice", id)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", at, err)
		}
		all[id], err = read(at.AppendToken(name), members[name])
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

func withoutBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\uFEFF")) }

// decodeObject decodes a JSON object. Its errors name the faulty member by a JSON Pointer, which starts with at.
func decodeObject[T any](data []byte, at jsontext.Pointer, into *T) error {
	if len(data) > maxFileBytes {
		return errTooLarge
	}
	err := json.Unmarshal(withoutBOM(data), into, lenient)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		line := 1 + bytes.Count(data[:min(int(syntax.ByteOffset), len(data))], []byte("\n"))
		return fmt.Errorf("%.200s: not JSON, in line %d: %w", cmp.Or(at+syntax.JSONPointer, "/"), line, syntax.Err)
	}
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok && wrong.GoType != nil {
		kinds := map[reflect.Kind]string{reflect.String: "a string", reflect.Bool: "true or false", reflect.Slice: "a list"}
		return fmt.Errorf("%.200s: expected %s", cmp.Or(at+wrong.JSONPointer, "/"), cmp.Or(kinds[wrong.GoType.Kind()], "an object"))
	}
	if err == nil && jsontext.Value(withoutBOM(data)).Kind() != '{' {
		return fmt.Errorf("%.200s: expected an object", cmp.Or(at, "/"))
	}
	return err
}
