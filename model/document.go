package model

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"post-publication-combiner/model/rawjson"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json/jsontext"
)

// CollectionType is the type that a collection is given, since its own service names none.
const CollectionType = "ContentCollection"

// Document is content or internal content. A nil *Document is a document that does not exist, and its methods allow that.
type Document struct {
	Raw jsontext.Value
	rawjson.Object
	// FirstPublished dates a document of the built-in store that has no date of its own. A message carries it beside the content.
	FirstPublished time.Time

	digest Digest
}

// ParseDocument validates data as a JSON object, and keeps it.
func ParseDocument(data []byte) (*Document, error) {
	data = rawjson.ValidUTF8(data)
	object, err := rawjson.ParseObject(data)
	if err != nil {
		return nil, err
	}
	if len(object) > MaxMembers {
		return nil, ErrTooManyMembers
	}
	return &Document{Raw: data, Object: object}, nil
}

// ErrTooManyMembers refuses a document that is past MaxMembers.
var ErrTooManyMembers = fmt.Errorf("the document has more than %d members", MaxMembers)

// AsCollection returns the document with CollectionType as its type.
func (d *Document) AsCollection() *Document {
	return documentOf(d.With("type", rawjson.AppendString(nil, CollectionType)))
}

func documentOf(members rawjson.Object) *Document {
	return &Document{Raw: members.Append(nil), Object: members}
}

// maxPackagesBytes is far above the size of two UUIDs. It keeps a publisher from putting a whole document
// into the row that stores packages.
const maxPackagesBytes = 1024

// Packages is a JSON object of the members that the document store strips from a payload, or "" where there are none.
func (d *Document) Packages() string {
	var packages rawjson.Object
	for _, name := range [...]string{"storyPackage", "contentPackage"} {
		if value := d.members().Get(name); value != nil && len(value) < maxPackagesBytes {
			packages = packages.With(name, value)
		}
	}
	if packages == nil {
		return ""
	}
	return string(packages.Append(nil))
}

// HasPackages reports whether the document has a storyPackage or a contentPackage.
func (d *Document) HasPackages() bool {
	return !rawjson.IsNull(d.members().Get("storyPackage")) || !rawjson.IsNull(d.members().Get("contentPackage"))
}

// IsList reports whether the document is only a list of other documents, as a story package is.
func (d *Document) IsList() bool { return d.Type() == "" && d.members().Get("items").Kind() == '[' }

// WithPackages puts back what Packages has taken from the payload of the same revision.
func (d *Document) WithPackages(packages string) *Document {
	if packages == "" {
		return d
	}
	members := d.Object
	for _, member := range rawjson.ObjectOf([]byte(packages)) {
		members = members.With(rawjson.Text(member.Name), member.Value)
	}
	return documentOf(members)
}

// OnlyRepeats reports whether internal content has nothing but its id, its annotations and values that the content has too.
func (d *Document) OnlyRepeats(content *Document) bool {
	const mostCompared = 100 // Each member is compared with each.
	members := d.members()
	return len(members) <= mostCompared && !slices.ContainsFunc(members, func(member rawjson.Member) bool {
		repeated := slices.ContainsFunc(content.Object, func(own rawjson.Member) bool { return bytes.Equal(own.Value, member.Value) })
		return !repeated && !member.Is("id") && !member.Is("annotations")
	})
}

func (d *Document) members() rawjson.Object {
	if d == nil {
		return nil
	}
	return d.Object
}

// Type is the "type" member as it was written: "" where that is null or absent, and its JSON where it is not a string.
// story.Type gives the type of a document in any format.
func (d *Document) Type() string {
	value := d.members().Get("type")
	if rawjson.IsNull(value) || value.Kind() == '"' {
		return rawjson.Text(value)
	}
	return string(value)
}

// LastModified returns the "lastModified" member as it was written.
func (d *Document) LastModified() string { return d.members().Text("lastModified") }

// SaysDeleted reports whether the document is the payload of a delete.
func (d *Document) SaysDeleted() bool { return d.members().Get("deleted").Kind() == 't' }

// HasAnnotations reports whether internal content has at least one annotation.
func (d *Document) HasAnnotations() bool { return rawjson.HasElements(d.members().Get("annotations")) }

// Digest tells states apart. Zero stands for no state. Digests are stored, so the hash must not change.
type Digest int64

// DigestOf hashes a list of parts. The same bytes, split differently, have another digest.
func DigestOf(parts ...[]byte) Digest {
	var sum uint64
	for _, part := range parts {
		sum = mix(sum, xxhash.Sum64(part))
	}
	return Digest(sum | 1)
}

func mix(a, b uint64) uint64 {
	x := (a*0x9e3779b97f4a7c15 + b) * 0xbf58476d1ce4e5b9
	return x ^ x>>31
}

// Digest hashes the document. It ignores the order of the members, which differs between an event's payload and the document store. It
// is not safe for concurrent use.
func (d *Document) Digest() Digest {
	if d == nil {
		return 0
	}
	if d.digest == 0 {
		var sum uint64
		for _, member := range d.Object {
			sum += mix(xxhash.Sum64(member.Name), xxhash.Sum64(member.Value))
		}
		d.digest = Digest(sum | 1)
	}
	return d.digest
}

// Size is about what the document takes in memory.
func (d *Document) Size() int {
	if d == nil {
		return 0
	}
	return len(d.Raw) + 48*len(d.Object)
}
