package submission

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
)

// Annotations reads a JSON list of objects, which may be an object's member "annotations". It is nil for an empty list.
// It also takes an entry as a message's metadata has it, within "thing".
func Annotations(body []byte) (jsontext.Value, error) {
	list := jsontext.Value(strings.Trim(string(body), "\uFEFF \t\r\n"))
	if !list.IsValid(jsontext.AllowDuplicateNames(true)) {
		return nil, errors.New("the body is not JSON in UTF-8")
	}
	// The annotations' event must be within the limits that intake enforces.
	if _, _, err := rawjson.ParseNested(fmt.Appendf(nil, `{"payload":{"annotations":%s}}`, list), "", model.MaxDepth); err != nil {
		return nil, fmt.Errorf("the body cannot be read: %w", err)
	}
	if list.Kind() == '{' {
		list = rawjson.ObjectOf(list).Get("annotations")
	}
	if list.Kind() != '[' {
		return nil, errors.New(`the body is neither a list of annotations nor {"annotations": […]}`)
	}
	entries := rawjson.Elements(list)
	for i, entry := range entries {
		members := rawjson.ObjectOf(entry)
		switch {
		case entry.Kind() != '{':
			return nil, fmt.Errorf("annotation %d is not a JSON object", i+1)
		case len(members) == 1 && members.Get("thing").Kind() == '{':
			entries[i] = members.Get("thing")
		}
	}
	if len(entries) == 0 {
		return nil, nil
	}
	list = rawjson.Array(entries)
	if len(list) > MaxAnnotationsBytes {
		return nil, fmt.Errorf("the annotations are larger than %d MiB", MaxAnnotationsBytes>>20)
	}
	return list, nil
}
