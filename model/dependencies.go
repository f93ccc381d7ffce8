package model

import (
	"errors"
	"iter"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model/rawjson"
)

// Limits on what one document may reach.
const (
	MaxTargets     = 5000
	MaxFollowDepth = 10
	// MaxEntries bounds the listing, in which a followed target appears once for each path to it.
	MaxEntries = 10 * MaxTargets
)

// Status is what became of a dependency.
type Status string

// The statuses. Only StatusOK comes with content.
const (
	StatusOK          Status = "ok"
	StatusMissing     Status = "missing"
	StatusWithheld    Status = "withheld"
	StatusUnavailable Status = "unavailable"
	StatusInvalid     Status = "invalid"
)

// Dependencies is the parsed "dependencies" member of a message.
type Dependencies []Resolved

// Resolved is a group with its targets.
type Resolved struct {
	Name    string
	Entries []Dependency
}

// Dependency is one entry in a message's dependencies. A message does not carry its reference's view.
type Dependency struct {
	Reference
	Status  Status
	Content jsontext.Value
	// Removed marks a missing target as deleted, for a view that is Copied.
	Removed bool
	// Followed is the target's own group, where the reference follows it.
	Followed Dependencies
}

// All is the one walk over dependencies. It yields every entry with its group's name, each before those that it follows.
// An entry's Followed may be changed before the walk goes into it.
func (d Dependencies) All() iter.Seq2[string, *Dependency] {
	return func(yield func(string, *Dependency) bool) { d.walk(yield) }
}

func (d Dependencies) walk(yield func(string, *Dependency) bool) bool {
	for _, group := range d {
		for i := range group.Entries {
			entry := &group.Entries[i]
			if !yield(group.Name, entry) || !entry.Followed.walk(yield) {
				return false
			}
		}
	}
	return true
}

// ParseDependencies parses a message's "dependencies" member. It leaves out anything nested deeper than MaxFollowDepth.
func ParseDependencies(value jsontext.Value) Dependencies {
	return parseDependencies(value, MaxFollowDepth)
}

func parseDependencies(value jsontext.Value, depth int) (groups Dependencies) {
	if depth == 0 {
		return nil
	}
	for _, member := range rawjson.ObjectOf(value) {
		group := Resolved{Name: rawjson.Text(member.Name)}
		for _, element := range rawjson.Elements(member.Value) {
			members := rawjson.ObjectOf(element)
			entry := Dependency{Status: Status(members.Text("status")), Content: members.Get("content"),
				Followed: parseDependencies(members.Get("dependencies"), depth-1)}
			entry.Removed = members.Get("removed").Kind() == 't'
			entry.UUID, _ = ParseUUID(members.Text("uuid"))
			if problem := members.Text("error"); problem != "" {
				entry.Error = errors.New(problem)
			}
			group.Entries = append(group.Entries, entry)
		}
		groups = append(groups, group)
	}
	return groups
}

// Append writes the dependencies as JSON.
func (d Dependencies) Append(out []byte) []byte {
	out = append(out, '{')
	for i, group := range d {
		out = rawjson.AppendString(rawjson.Comma(out, i), group.Name)
		out = append(out, ':', '[')
		for j, entry := range group.Entries {
			out = entry.append(rawjson.Comma(out, j))
		}
		out = append(out, ']')
	}
	return append(out, '}')
}

func (d Dependency) append(out []byte) []byte {
	out = append(out, '{')
	if d.UUID != "" {
		out = append(rawjson.AppendString(append(out, `"uuid":`...), string(d.UUID)), ',')
	}
	out = rawjson.AppendString(append(out, `"status":`...), string(d.Status))
	if d.Removed {
		out = append(out, `,"removed":true`...)
	}
	if d.Error != nil {
		out = rawjson.AppendString(append(out, `,"error":`...), d.Error.Error())
	}
	if d.Content != nil {
		out = append(append(out, `,"content":`...), d.Content...)
	}
	if d.Followed != nil {
		out = d.Followed.Append(append(out, `,"dependencies":`...))
	}
	return append(out, '}')
}
