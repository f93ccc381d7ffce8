package rawjson

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Cut keeps only the given dotted paths of an object, with their nesting, and leaves out those that are absent.
// A path that meets a list applies to each object in it.
func (o Object) Cut(paths []string) jsontext.Value {
	wanted := selection{}
	for _, path := range paths {
		wanted.add(path)
	}
	return wanted.ofObject(o).Append(nil)
}

// selection maps a member's name to what is wanted of it; nil is all of it.
type selection map[string]selection

func (s selection) add(path string) {
	name, rest, nested := strings.Cut(path, ".")
	below, known := s[name]
	switch {
	case !nested:
		s[name] = nil
	case !known:
		s[name] = selection{}
		s[name].add(rest)
	case below != nil:
		below.add(rest)
	}
}

func (s selection) ofObject(object Object) (kept Object) {
	for _, member := range object {
		if below, wanted := s[Text(member.Name)]; wanted {
			if value := below.of(member.Value); value != nil {
				kept = append(kept, Member{member.Name, value})
			}
		}
	}
	return kept
}

// of returns the selected parts of a value, or nil if it has none.
func (s selection) of(value jsontext.Value) jsontext.Value {
	if s == nil {
		return value
	}
	if kept := s.ofObject(ObjectOf(value)); kept != nil {
		return kept.Append(nil)
	}
	var kept []jsontext.Value
	for _, element := range Elements(value) {
		if members := s.ofObject(ObjectOf(element)); members != nil {
			kept = append(kept, members.Append(nil))
		}
	}
	if kept == nil {
		return nil
	}
	return Array(kept)
}
