package ops

import (
	"strconv"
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
	document, removals := gjson.ParseBytes(old), map[string]int{}
	for _, operation := range gjson.ParseBytes(patch).ForEach {
		if len(changes.List) == ListLimit {
			changes.More++
			continue
		}
		path := operation.Get("path").Str
		change := Change{path, plain(lookUpPointer(document, path, removals[path])), plain(operation.Get("value"))}
		switch operation.Get("op").Str {
		case "add":
			change.Before = ""
		case "remove":
			removals[path]++
		}
		changes.List = append(changes.List, change)
	}
	return changes
}

// lookUpPointer skips the elements that earlier removals at the same index have taken.
func lookUpPointer(document gjson.Result, pointer string, removed int) gjson.Result {
	var path []string
	for token := range jsontext.Pointer(pointer).Tokens() {
		path = append(path, gjson.Escape(token))
	}
	if index, err := strconv.Atoi(jsontext.Pointer(pointer).LastToken()); err == nil && removed > 0 {
		path[len(path)-1] = strconv.Itoa(index + removed)
	}
	return document.Get(strings.Join(path, "."))
}

func plain(value gjson.Result) string {
	if value.Str != "" {
		return value.Str
	}
	return value.Raw
}
