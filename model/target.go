package model

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// Target is a document as its dependants may see it. Document is nil unless the status is StatusOK.
type Target struct {
	Status   Status
	Document *Document
	// Deleted distinguishes a missing target that was deleted from a target that has never been heard of.
	Deleted bool
}

// Excerpt is what a view takes from a target.
type Excerpt struct {
	Status  Status
	Content jsontext.Value
	// Removed marks a missing target as deleted, for a view that is Copied.
	Removed bool
	// Next is the followed group, whose references inherit the view. It is nil if the view follows nothing.
	Next *Group
	// Digest changes exactly when a dependant with this view would have to be sent again.
	Digest Digest
}

// Through applies a view. declared lists a document's own dependencies, for a view that follows them.
func (t Target) Through(view View, declared func(*Document) []Group) Excerpt {
	excerpt := Excerpt{Status: t.Status, Removed: t.Deleted && view.Copied}
	if t.Document != nil {
		excerpt.Content = t.Document.Raw
		if view.Fields != nil {
			excerpt.Content = t.Document.Cut(view.Fields)
		}
		if view.Follow != "" {
			excerpt.Next = followedGroup(declared(t.Document), view)
		}
	}
	var followed []byte
	if excerpt.Removed {
		followed = []byte("removed")
	}
	if excerpt.Next != nil {
		followed = append(followed, '[')
		for _, reference := range excerpt.Next.References {
			followed = fmt.Append(followed, reference.UUID, reference.Error, ",")
		}
	}
	excerpt.Digest = DigestOf([]byte(excerpt.Status), excerpt.Content, followed)
	return excerpt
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
