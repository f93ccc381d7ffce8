package snapshots

import (
	"bytes"
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/sergi/go-diff/diffmatchpatch"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
)

// operation is one step of a JSON Patch (RFC 6902).
type operation struct {
	Op    string           `json:"op"`
	Path  jsontext.Pointer `json:"path"`
	Value jsontext.Value   `json:"value,omitzero"`
}

// patch is a JSON Patch. No library is used, because libraries match the elements of lists by position, or by equality in quadratic memory.
// Each "replace" and "remove" has the path that its value has in the older text, so a reader can look the old value up.
type patch []operation

func (p *patch) compare(at jsontext.Pointer, from, to jsontext.Value) {
	switch {
	case bytes.Equal(from, to):
	case from == nil:
		*p = append(*p, operation{"add", at, to})
	case to == nil:
		*p = append(*p, operation{"remove", at, nil})
	case from.Kind() == '{' && to.Kind() == '{':
		p.compareObjects(at, rawjson.ObjectOf(from), rawjson.ObjectOf(to))
	case from.Kind() == '[' && to.Kind() == '[':
		p.compareLists(at, rawjson.Elements(from), rawjson.Elements(to))
	case from.Kind() == '"' && to.Kind() == '"' && rawjson.Text(from) == rawjson.Text(to):
	default:
		*p = append(*p, operation{"replace", at, to})
	}
}

func (p *patch) compareObjects(at jsontext.Pointer, from, to rawjson.Object) {
	values := map[string][2]jsontext.Value{}
	for side, object := range []rawjson.Object{from, to} {
		for _, member := range object {
			name := rawjson.Text(member.Name)
			both := values[name]
			both[side] = member.Value
			values[name] = both
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		p.compare(at.AppendToken(name), values[name][0], values[name][1])
	}
}

// compareLists edits the elements that stay, then removes from the end, and then adds from the start, so that no step
// shifts the index of a later step.
func (p *patch) compareLists(at jsontext.Pointer, from, to []jsontext.Value) {
	stays, isOld := make([]bool, len(from)), make([]bool, len(to))
	pairs := align(from, to)
	for _, pair := range pairs {
		stays[pair.from], isOld[pair.to] = true, true
		p.compare(at.AppendToken(strconv.Itoa(pair.from)), from[pair.from], to[pair.to])
	}
	for i := range slices.Backward(from) {
		if !stays[i] {
			p.compare(at.AppendToken(strconv.Itoa(i)), from[i], nil)
		}
	}
	length := len(pairs)
	for i, element := range to {
		if isOld[i] {
			continue
		}
		place := strconv.Itoa(i)
		if i == length {
			place = "-"
		}
		p.compare(at.AppendToken(place), nil, element)
		length++
	}
}

// places are one element's indexes in the older list and in the newer list.
type places struct{ from, to int }

// align finds the longest common subsequence of two lists' identities. In its gaps, it pairs the elements that have no id in order, since
// such an element has a new identity once it is edited.
func align(from, to []jsontext.Value) (pairs []places) {
	codes := map[model.Digest]rune{}
	fromCodes, fromUnnamed := encodeIdentities(from, codes)
	toCodes, toUnnamed := encodeIdentities(to, codes)
	var next places
	var removed, added []int
	pairEdited := func() {
		for i := range min(len(removed), len(added)) {
			pairs = append(pairs, places{removed[i], added[i]})
		}
		removed, added = nil, nil
	}
	for _, run := range diffmatchpatch.New().DiffMainRunes(fromCodes, toCodes, false) {
		for range run.Text {
			switch run.Type {
			case diffmatchpatch.DiffDelete:
				if fromUnnamed[next.from] {
					removed = append(removed, next.from)
				}
				next.from++
			case diffmatchpatch.DiffInsert:
				if toUnnamed[next.to] {
					added = append(added, next.to)
				}
				next.to++
			case diffmatchpatch.DiffEqual:
				pairEdited()
				pairs = append(pairs, next)
				next = places{next.from + 1, next.to + 1}
			}
		}
	}
	pairEdited()
	return pairs
}

// idMembers name an element of a list, such as a live blog's post, a tag or a link.
var idMembers = []string{"id", "uuid", "content_id"}

// encodeIdentities gives each element a character, since the library compares characters. The character stands for the element's id or,
// without one, for its value. The limit on a diff's tokens keeps the characters within Unicode.
func encodeIdentities(list []jsontext.Value, codes map[model.Digest]rune) (encoded []rune, unnamed []bool) {
	const firstCode = 0x10000
	for _, element := range list {
		identity := rawjson.Member{Value: element}
		object := rawjson.ObjectOf(element)
		for _, name := range idMembers {
			if id := object.Get(name); !rawjson.IsNull(id) {
				identity = rawjson.Member{Name: jsontext.Value(name), Value: id}
				break
			}
		}
		digest, _ := digestOf(rawjson.Object{identity}) // The element has been parsed already.
		if codes[digest] == 0 {
			codes[digest] = firstCode + rune(len(codes))
		}
		encoded, unnamed = append(encoded, codes[digest]), append(unnamed, identity.Name == nil)
	}
	return encoded, unnamed
}
