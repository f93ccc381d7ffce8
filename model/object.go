package model

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sync"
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
	s := newScanner(data)
	defer s.release()
	object, err := s.object(nil)
	if err != nil {
		return nil, err
	}
	return object, s.end()
}

// Get returns a member's value, or nil. Of repeated names the last counts, as it does for consumers and policies.
func (o Object) Get(name string) jsontext.Value {
	for _, member := range slices.Backward(o) {
		if member.is(name) {
			return member.Value
		}
	}
	return nil
}

// Text returns a member that is a string, and "" for any other.
func (o Object) Text(name string) string { return textOf(o.Get(name)) }

// Without returns the other members.
func (o Object) Without(name string) Object {
	return slices.DeleteFunc(slices.Clone(o), func(m Member) bool { return m.is(name) })
}

// With returns the object with one member added or replaced.
func (o Object) With(name string, value jsontext.Value) Object {
	return append(o.Without(name), Member{appendString(nil, name), value})
}

// Append writes the object as JSON.
func (o Object) Append(out []byte) []byte {
	out = append(out, '{')
	for i, member := range o {
		out = append(append(append(comma(out, i), member.Name...), ':'), member.Value...)
	}
	return append(out, '}')
}

func (m Member) is(name string) bool {
	if bytes.IndexByte(m.Name, '\\') >= 0 {
		return textOf(m.Name) == name
	}
	return string(m.Name[1:len(m.Name)-1]) == name
}

// objectOf is nil for anything but an object.
func objectOf(value jsontext.Value) Object {
	if value.Kind() != '{' {
		return nil
	}
	object, _ := ParseObject(value)
	return object
}

// elementsOf is nil for anything but an array.
func elementsOf(value jsontext.Value) []jsontext.Value {
	if value.Kind() != '[' {
		return nil
	}
	s := newScanner(value)
	defer s.release()
	var elements []jsontext.Value
	for _, err := s.decoder.ReadToken(); err == nil && s.decoder.PeekKind() != ']'; {
		var element jsontext.Value
		if element, err = s.value(); err == nil {
			elements = append(elements, element)
		}
	}
	return elements
}

func textOf(value jsontext.Value) string {
	if value.Kind() != '"' {
		return ""
	}
	var scratch [64]byte
	text, _ := jsontext.AppendUnquote(scratch[:0], value) // A lone surrogate becomes U+FFFD.
	return string(text)
}

func isNull(value jsontext.Value) bool { return len(value) == 0 || value.Kind() == 'n' }

func appendString(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text) // Invalid UTF-8 becomes U+FFFD.
	return out
}

func arrayOf(elements []jsontext.Value) jsontext.Value {
	out := []byte{'['}
	for i, element := range elements {
		out = append(comma(out, i), element...)
	}
	return append(out, ']')
}

func comma(out []byte, position int) []byte {
	if position > 0 {
		return append(out, ',')
	}
	return out
}

// validUTF8 keeps one stray byte from making a whole message unreadable to strict consumers.
func validUTF8(data []byte) []byte {
	if utf8.Valid(data) {
		return data
	}
	return bytes.ToValidUTF8(data, []byte("\uFFFD"))
}

// scanner validates JSON and hands out slices of it, without copying.
type scanner struct {
	data    []byte
	decoder jsontext.Decoder
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

func newScanner(data []byte) *scanner {
	s := scanners.Get().(*scanner)
	s.reset(data)
	return s
}

func (s *scanner) reset(data []byte) {
	s.data = data
	s.decoder.Reset(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

func (s *scanner) release() {
	s.reset(nil)
	scanners.Put(s)
}

func (s *scanner) value() (jsontext.Value, error) {
	value, err := s.decoder.ReadValue()
	end := int(s.decoder.InputOffset())
	return s.data[end-len(value) : end : end], err
}

// object reads the next value as an object. read, where given, reads each member's value in place of s.value.
func (s *scanner) object(read func(Member) (jsontext.Value, error)) (Object, error) {
	if token, err := s.decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return nil, errNotObject
	}
	object := make(Object, 0, 8)
	for s.decoder.PeekKind() != '}' {
		var member Member
		var err error
		if member.Name, err = s.value(); err != nil {
			return nil, err
		}
		if read != nil {
			member.Value, err = read(member)
		} else {
			member.Value, err = s.value()
		}
		if err != nil {
			return nil, err
		}
		object = append(object, member)
	}
	_, err := s.decoder.ReadToken()
	return object, err
}

func (s *scanner) end() error {
	if _, err := s.decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("text follows the JSON object")
	}
	return nil
}

// nestedDeeperThan expects valid JSON. Few documents have enough brackets to need the second pass.
func nestedDeeperThan(data []byte, limit int) bool {
	if bytes.Count(data, []byte("{"))+bytes.Count(data, []byte("[")) <= limit {
		return false
	}
	s := newScanner(data)
	defer s.release()
	for s.decoder.StackDepth() <= limit {
		if _, err := s.decoder.ReadToken(); err != nil {
			return false
		}
	}
	return true
}
