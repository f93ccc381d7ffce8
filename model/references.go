package model

import (
	"errors"
	"fmt"
	"strings"

	"post-publication-combiner/model/rawjson"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// DefaultGroup holds the dependencies that are declared as a plain list.
const DefaultGroup = "default"

// DependencyPath finds references in the content of publishers that declare none. Path is in gjson syntax.
type DependencyPath struct{ Group, Path string }

// View is what a dependant takes from a target.
type View struct {
	// Fields is nil for the whole target.
	Fields []string `json:"fields,omitzero"`
	// Follow is the target's own group that is resolved too, or "".
	Follow string `json:"follow,omitempty"`
	// Copied is set where the dependant carries a copy of the target, which may be shown while that is missing but not once it is deleted.
	Copied bool `json:"copied,omitzero"`
}

// Reference is one declared dependency. It has an Error where it cannot be understood.
type Reference struct {
	UUID  UUID
	View  View
	Error error
}

// Group is a named list of references.
type Group struct {
	Name       string
	References []Reference
}

// Declared lists what the document is built from, in the order written. The paths apply where it declares nothing.
func (d *Document) Declared(paths []DependencyPath) []Group {
	var groups []Group
	var position map[string]int
	room := MaxEntries + 1 // One more is enough to have the document refused.
	add := func(name string, values []jsontext.Value) {
		if position == nil {
			position = map[string]int{}
		}
		if _, known := position[name]; !known {
			position[name] = len(groups)
			groups = append(groups, Group{Name: name})
		}
		group := &groups[position[name]]
		for _, value := range values[:min(len(values), room)] {
			group.References = append(group.References, parseReference(value, name))
			room--
		}
	}

	declared := d.members().Get("dependencies")
	if declared.Kind() == '{' {
		for _, member := range rawjson.ObjectOf(declared) {
			add(rawjson.Text(member.Name), rawjson.List(member.Value))
		}
	} else if values := rawjson.List(declared); len(values) > 0 {
		add(DefaultGroup, values)
	}
	if d == nil || len(groups) > 0 {
		return groups
	}
	for _, path := range paths {
		if found := flatten(gjson.GetBytes(d.Raw, path.Path), MaxDepth); len(found) > 0 {
			add(path.Group, found)
		}
	}
	return groups
}

// flatten leaves out nulls and empty strings, which is how publishers write "no image".
func flatten(result gjson.Result, depth int) (values []jsontext.Value) {
	if result.IsArray() && depth > 0 {
		for _, element := range result.Array() {
			values = append(values, flatten(element, depth-1)...)
		}
	} else if result.String() != "" {
		values = append(values, jsontext.Value(result.Raw))
	}
	return values
}

func parseReference(value jsontext.Value, group string) (reference Reference) {
	members := rawjson.ObjectOf(value)
	var found bool
	for _, text := range [...]string{rawjson.Text(value), members.Text("uuid"), members.Text("id"), members.Text("content_id")} {
		reference.UUID, found = TrailingUUID(text)
		if found {
			break
		}
	}
	if !found {
		return Reference{Error: fmt.Errorf("no UUID in %.200s", string(value))}
	}
	if fields := members.Get("fields"); !rawjson.IsNull(fields) {
		reference.View.Fields = []string{}
		for _, field := range rawjson.List(fields) {
			if field.Kind() != '"' || strings.Count(rawjson.Text(field), ".") >= MaxDepth {
				reference.Error = errors.New("fields is not a list of dotted paths")
			}
			reference.View.Fields = append(reference.View.Fields, strings.TrimSpace(rawjson.Text(field)))
		}
	}
	switch follow := members.Get("follow"); {
	case follow.Kind() == 't':
		reference.View.Follow = group
	case follow.Kind() != 'f' && !rawjson.IsNull(follow):
		reference.Error = errors.New("follow is neither true nor false")
	}
	return reference
}
