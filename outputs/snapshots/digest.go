package snapshots

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/internal/buffers"
	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
)

// digestOf hashes an object. It ignores spacing, escapes and the order of members, which differ between an event's payload and the document
// store, and keeps every digit of a number. It copies only escaped strings. Digests are stored, so the hash must not change.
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
	if _, err := decoder.ReadToken(); err != nil {
		return 0, err
	}
	for decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		element, err := hashNext(decoder)
		if err != nil {
			return 0, err
		}
		if kind == '[' {
			sum = pair(sum, element)
			continue
		}
		value, err := hashNext(decoder)
		if err != nil {
			return 0, err
		}
		sum += pair(element, value)
	}
	_, err := decoder.ReadToken()
	return sum, err
}

// hashScalar hashes a string as it would be written with no escapes.
func hashScalar(value jsontext.Value) uint64 {
	if bytes.IndexByte(value, '\\') < 0 {
		return xxhash.Sum64(value)
	}
	room := buffers.Get(len(value))
	defer buffers.Put(room)
	text, isPlain := appendUnescaped(room, value)
	if !isPlain {
		text, _ = jsontext.AppendUnquote(append(room, '"'), value) // A lone surrogate, or a byte that is not UTF-8, becomes U+FFFD.
		text = append(text, '"')
	}
	return xxhash.Sum64(text)
}

// shortEscapes has the byte that each escape of one letter stands for.
var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// appendUnescaped appends a valid JSON string without its escapes, but with its quotation marks. It reports false for a string
// that is not UTF-8, or has an escaped surrogate. It copies whole runs, whereas jsontext.AppendUnquote goes by runes and took
// three quarters of a digest's time.
func appendUnescaped(out, quoted []byte) (text []byte, isPlain bool) {
	if !utf8.Valid(quoted) {
		return nil, false
	}
	for {
		at := bytes.IndexByte(quoted, '\\')
		if at < 0 {
			return append(out, quoted...), true
		}
		out = append(out, quoted[:at]...)
		if letter := quoted[at+1]; letter != 'u' {
			out = append(out, shortEscapes[letter])
			quoted = quoted[at+2:]
			continue
		}
		var code [2]byte
		_, _ = hex.Decode(code[:], quoted[at+2:at+6]) // The decoder has checked the digits.
		character := rune(binary.BigEndian.Uint16(code[:]))
		if utf16.IsSurrogate(character) {
			return nil, false
		}
		out = utf8.AppendRune(out, character)
		quoted = quoted[at+6:]
	}
}

func pair(a, b uint64) uint64 {
	var both [16]byte
	binary.LittleEndian.PutUint64(both[:8], a)
	binary.LittleEndian.PutUint64(both[8:], b)
	return xxhash.Sum64(both[:])
}
