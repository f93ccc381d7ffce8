package model

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// Limits on what one document may reach.
const (
	MaxTargets     = 5000
	MaxFollowDepth = 10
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

// Target is a document as its dependants may see it. Document is nil unless the status is StatusOK.
type Target struct {
	Status   Status
	Document *Document
}

// Sight is a target seen through one view.
type Sight struct {
	Status  Status
	Content jsontext.Value
	// Next is the followed group, with the view handed down; nil where there is none.
	Next *Group
	// Digest changes exactly when a dependant with this view would have to be sent again.
	Digest Digest
}

// Through applies a view.
func (t Target) Through(view View, paths []DependencyPath) Sight {
	sight := Sight{Status: t.Status}
	var followed []byte
	if t.Document != nil {
		if sight.Content = t.Document.Raw; view.Fields != nil {
			sight.Content = t.Document.Cut(view.Fields)
		}
		if view.Follow != "" {
			sight.Next = followedGroup(t.Document.Declared(paths), view)
		}
	}
	if sight.Next != nil {
		followed = append(followed, '[')
		for _, reference := range sight.Next.References {
			followed = fmt.Append(followed, reference.UUID, reference.Error, ",")
		}
	}
	sight.Digest = DigestOf([]byte(sight.Status), sight.Content, followed)
	return sight
}

func followedGroup(groups []Group, view View) *Group {
	for _, group := range groups {
		if group.Name == view.Follow {
			for i := range group.References {
				group.References[i].View = view
			}
			return &group
		}
	}
	return nil
}

// Dependency is one entry in a message's dependencies.
type Dependency struct {
	Reference
	Status  Status
	Content jsontext.Value
	// Followed is the target's own group, where the reference follows it.
	Followed []Resolved
}

// Resolved is a group with its targets.
type Resolved struct {
	Name         string
	Dependencies []Dependency
}

// AppendDependencies writes the message's dependencies member.
func AppendDependencies(out []byte, groups []Resolved) []byte {
	out = append(out, '{')
	for i, group := range groups {
		out = append(appendString(comma(out, i), group.Name), ':', '[')
		for j, dependency := range group.Dependencies {
			out = dependency.append(comma(out, j))
		}
		out = append(out, ']')
	}
	return append(out, '}')
}

func (d Dependency) append(out []byte) []byte {
	if out = append(out, '{'); d.UUID != "" {
		out = append(appendString(append(out, `"uuid":`...), string(d.UUID)), ',')
	}
	out = appendString(append(out, `"status":`...), string(d.Status))
	if d.Error != nil {
		out = appendString(append(out, `,"error":`...), d.Error.Error())
	}
	if d.Content != nil {
		out = append(append(out, `,"content":`...), d.Content...)
	}
	if d.Followed != nil {
		out = AppendDependencies(append(out, `,"dependencies":`...), d.Followed)
	}
	return append(out, '}')
}
