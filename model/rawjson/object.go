// Package rawjson reads and writes JSON as slices of the bytes that it arrived in, so that every digit and every
// unknown member passes through. A value that is absent, or of another kind than was asked for, reads as empty.
package rawjson

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Member is one member of a JSON object. Both parts point into the bytes that were scanned.
type Member struct {
	Name, Value jsontext.Value
}

// Object is a JSON object split into its members, with their values left as bytes.
type Object []Member

var errNotObject = errors.New("not a JSON object")

// ParseObject validates data as one JSON object, in a single pass.
func ParseObject(data []byte) (Object, error) {
	s := scanner{data: data}
	if s.peek() != '{' {
		return nil, errNotObject
	}
	object := s.object(func(Member) jsontext.Value { return s.value() })
	if err := s.end(); err != nil {
		return nil, err
	}
	return object, nil
}

// ParseNested is ParseObject that also splits the member with a name, in the same pass, and limits the depth.
func ParseNested(data []byte, name string, maxDepth int) (outer, inner Object, err error) {
	s := scanner{data: data}
	if s.peek() != '{' {
		return nil, nil, errNotObject
	}
	outer = s.object(func(member Member) jsontext.Value {
		if !member.Is(name) || s.peek() != '{' {
			return s.value()
		}
		start := s.at
		inner = s.object(func(Member) jsontext.Value { return s.value() })
		return data[start:s.at:s.at]
	})
	if s.deepest > maxDepth {
		return nil, nil, fmt.Errorf("it is nested deeper than %d", maxDepth)
	}
	return outer, inner, s.end()
}

// object splits the next value. read passes over each member's value, and returns it.
func (s *scanner) object(read func(Member) jsontext.Value) Object {
	var usual [32]Member // It stays on the stack, so that the result is allocated once.
	object := Object(usual[:0])
	s.members(func(name jsontext.Value) {
		if !s.failed {
			object = append(object, Member{name, read(Member{Name: name})})
		}
	})
	return append(Object{}, object...)
}

// Get returns a member's value, or nil. Of repeated names the last counts, as it does for consumers and policies.
func (o Object) Get(name string) jsontext.Value {
	for i := len(o) - 1; i >= 0; i-- {
		if o[i].Is(name) {
			return o[i].Value
		}
	}
	return nil
}

// Text returns a member that is a string, and "" for any other.
func (o Object) Text(name string) string { return Text(o.Get(name)) }

// Without returns the other members.
func (o Object) Without(name string) Object {
	return slices.DeleteFunc(slices.Clone(o), func(m Member) bool { return m.Is(name) })
}

// With returns the object with one member added or replaced.
func (o Object) With(name string, value jsontext.Value) Object {
	return append(o.Without(name), Member{AppendString(nil, name), value})
}

// Append writes the object as JSON.
func (o Object) Append(out []byte) []byte {
	out = append(out, '{')
	for i, member := range o {
		out = append(append(append(Comma(out, i), member.Name...), ':'), member.Value...)
	}
	return append(out, '}')
}

// Is reports whether the member has a name, however that is escaped.
func (m *Member) Is(name string) bool {
	written := m.Name[1 : len(m.Name)-1]
	// An escape only lengthens a name, and starts with a backslash. Most names are ruled out without being unescaped.
	if len(written) <= len(name) || name != "" && written[0] != name[0] && written[0] != '\\' {
		return string(written) == name
	}
	return bytes.IndexByte(written, '\\') >= 0 && Text(m.Name) == name
}

// ObjectOf splits an object into its members. It returns nil for any other value.
func ObjectOf(value jsontext.Value) Object {
	if value.Kind() != '{' {
		return nil
	}
	object, _ := ParseObject(value)
	return object
}

// Elements splits an array into its elements. It returns nil for any other value.
func Elements(value jsontext.Value) []jsontext.Value {
	if value.Kind() != '[' {
		return nil
	}
	var elements []jsontext.Value
	s := scanner{data: value}
	s.list('[', ']', func() { elements = append(elements, s.value()) })
	return elements
}

// HasElements reports whether a value is a list that is not empty.
func HasElements(value jsontext.Value) bool {
	s := scanner{data: value}
	return s.take('[') && s.peek() != ']'
}

// Text returns a string's text, or "" for any other value.
func Text(value jsontext.Value) string {
	if value.Kind() != '"' {
		return ""
	}
	if inner, closed := bytes.CutSuffix(value[1:], []byte(`"`)); value[0] == '"' && closed && isPlain(inner) {
		return string(inner)
	}
	var scratch [64]byte
	text, _ := jsontext.AppendUnquote(scratch[:0], value) // A lone surrogate becomes U+FFFD.
	return string(text)
}

// isPlain reports whether the inside of a JSON string stands for itself.
func isPlain(inner []byte) bool { return bytes.IndexByte(inner, '\\') < 0 && utf8.Valid(inner) }

// IsNull reports whether a value is null or absent.
func IsNull(value jsontext.Value) bool { return len(value) == 0 || value.Kind() == 'n' }

// AppendString writes a JSON string.
func AppendString(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text) // Invalid UTF-8 becomes U+FFFD.
	return out
}

// Array joins elements into a list.
func Array(elements []jsontext.Value) jsontext.Value {
	out := []byte{'['}
	for i, element := range elements {
		out = append(Comma(out, i), element...)
	}
	return append(out, ']')
}

// Comma writes the comma that comes before every element of a list but the first.
func Comma(out []byte, position int) []byte {
	if position > 0 {
		return append(out, ',')
	}
	return out
}

// ValidUTF8 replaces invalid bytes with U+FFFD, since a single invalid byte makes a whole message unreadable to strict consumers.
func ValidUTF8(data []byte) []byte {
	if utf8.Valid(data) {
		return data
	}
	return bytes.ToValidUTF8(data, []byte("\uFFFD"))
}

// List is Elements, but reads any other value than null or an array as a list of one.
func List(value jsontext.Value) []jsontext.Value {
	if IsNull(value) || value.Kind() == '[' {
		return Elements(value)
	}
	return []jsontext.Value{value}
}
