package snapshots

import (
	"bytes"
	"encoding/binary"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
)

// digestOf tells the states of an object apart. It passes over spacing, escapes and the order of members, which differ
// between an event's payload and the document store, and keeps every digit of a number. It copies no value but
// escaped strings. Digests are stored, so the hash must not change.
func digestOf(object rawjson.Object) (model.Digest, error) {
	var sum uint64
	decoder := new(jsontext.Decoder)
	for _, member := range object {
		decoder.Reset(bytes.NewBuffer(member.Value), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		value, err := hashNext(decoder)
		if err != nil {
			return 0, err
		}
		sum += pair(hashScalar(member.Name), value)
	}
	return model.Digest(sum | 1), nil
}

func hashNext(decoder *jsontext.Decoder) (uint64, error) {
	kind := decoder.PeekKind()
	if kind != '{' && kind != '[' {
		value, err := decoder.ReadValue()
		return hashScalar(value), err
	}
	sum := uint64(kind)
	_, err := decoder.ReadToken()
	for err == nil && decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		var element, value uint64
		element, err = hashNext(decoder)
		if kind == '[' {
			sum = pair(sum, element)
		} else if err == nil {
			value, err = hashNext(decoder)
			sum += pair(element, value)
		}
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	return sum, err
}

func hashScalar(value jsontext.Value) uint64 {
	if bytes.IndexByte(value, '\\') < 0 {
		return xxhash.Sum64(value)
	}
	text, _ := jsontext.AppendUnquote(append(make([]byte, 0, len(value)), '"'), value) // A lone surrogate becomes U+FFFD.
	return xxhash.Sum64(append(text, '"'))
}

func pair(a, b uint64) uint64 {
	var both [16]byte
	binary.LittleEndian.PutUint64(both[:8], a)
	binary.LittleEndian.PutUint64(both[8:], b)
	return xxhash.Sum64(both[:])
}
