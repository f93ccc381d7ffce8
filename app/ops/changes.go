package ops

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// Changes is a JSON Patch in a form that people can read.
type Changes struct {
	List []Change `json:"list"`
	// More counts the operations beyond ListLimit, which List leaves out.
	More int `json:"more"`
}

// Change is one operation of a patch. Before and After hold a string's text, any other value's JSON, or "" for an absent value.
type Change struct {
	Path   string `json:"path"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// ChangesOf lists a patch's operations, and adds to each the value that it replaces in the old document.
func ChangesOf(old, patch []byte) (changes Changes) {
	document := gjson.ParseBytes(old)
	for _, operation := range gjson.ParseBytes(patch).ForEach {
		if len(changes.List) == ListLimit {
			changes.More++
			continue
		}
		path := operation.Get("path").Str
		change := Change{path, plain(lookUpPointer(document, path)), plain(operation.Get("value"))}
		if operation.Get("op").Str == "add" {
			change.Before = ""
		}
		changes.List = append(changes.List, change)
	}
	return changes
}

func lookUpPointer(document gjson.Result, pointer string) gjson.Result {
	var path []string
	for token := range jsontext.Pointer(pointer).Tokens() {
		path = append(path, gjson.Escape(token))
	}

	return document.Get(strings.Join(path, "."))
}

func plain(value gjson.Result) string {
	if value.Str != "" {
		return value.Str
	}
	return value.Raw
}
