package ops

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// Changes is a JSON Patch for a person.
type Changes struct {
	List []Change `json:"list"`
	// More counts those past ListLimit.
	More int `json:"more"`
}

// Change is one operation. Its values are texts as they read, and anything else as JSON. One that is absent is "".
type Change struct {
	Path   string `json:"path"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// ChangesOf puts the old values, which a JSON Patch lacks, beside its new ones.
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
