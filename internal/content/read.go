package content

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story"
)

var errDocumentTooLarge = fmt.Errorf("it is larger than %d MiB", MaxDocumentBytes>>20)

// Reader splits a file or a request into documents: one, a JSON list, JSON lines, or answers of the Guardian's Content API.
// It holds one at a time.
type Reader struct {
	source  *source
	decoder *jsontext.Decoder
	// unwrapped has those of an answer that have not been given yet.
	unwrapped []jsontext.Value
	count     int
}

// NewReader takes UTF-8, or UTF-16 with a byte order mark.
func NewReader(from io.Reader) *Reader {
	r := &Reader{source: &source{from: transform.NewReader(from, unicode.BOMOverride(transform.Nop))}}
	r.decoder = jsontext.NewDecoder(r.source, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return r
}

// Next gives a document, whose bytes the next call overwrites, or io.EOF. An error names the document by its number.
func (r *Reader) Next() (*model.Document, error) {
	document, err := r.next()
	switch {
	case errors.Is(err, io.EOF) && r.decoder.InputOffset() == 0:
		return nil, errors.New("it is empty")
	case errors.Is(err, io.EOF):
		return nil, io.EOF
	case err != nil:
		return nil, fmt.Errorf("document %d: %w", r.count+1, err)
	}
	r.count++
	return document, nil
}

func (r *Reader) next() (*model.Document, error) {
	for len(r.unwrapped) == 0 {
		value, err := r.nextValue()
		if err != nil {
			return nil, err
		}
		document, err := parse(value)
		if err != nil {
			return nil, err
		}
		inner, isWrapper, err := unwrap(document)
		if err != nil || !isWrapper {
			return document, err
		}
		r.unwrapped = inner
	}
	value := r.unwrapped[0]
	r.unwrapped = r.unwrapped[1:]
	return parse(value)
}

// nextValue steps into and out of the lists at the top.
func (r *Reader) nextValue() (jsontext.Value, error) {
	for {
		r.source.valueStart = r.decoder.InputOffset()
		kind := r.decoder.PeekKind()
		if kind == ']' || kind == '[' && r.decoder.StackDepth() == 0 {
			if _, err := r.decoder.ReadToken(); err != nil {
				return nil, notJSON(err)
			}
			continue
		}
		value, err := r.decoder.ReadValue()
		return value, notJSON(err)
	}
}

func notJSON(err error) error {
	if errors.Is(err, errDocumentTooLarge) {
		return errDocumentTooLarge
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("it is not JSON: %s", strings.TrimPrefix(syntax.Error(), "jsontext: "))
	}
	return err
}

func parse(value jsontext.Value) (*model.Document, error) {
	members, _, err := rawjson.ParseNested(value, "", model.MaxDepth-1) // An event has it one level down.
	switch {
	case value.Kind() != '{':
		return nil, fmt.Errorf("it is not a JSON object: %.40s", string(value))
	case err != nil:
		return nil, err
	case len(members) > model.MaxMembers:
		return nil, model.ErrTooManyMembers
	case len(value) > MaxDocumentBytes:
		return nil, errDocumentTooLarge
	}
	for _, member := range members {
		if !utf8.Valid(member.Name) || !utf8.Valid(member.Value) {
			return nil, fmt.Errorf("%.80s is not in UTF-8; save the file as UTF-8", rawjson.Text(member.Name))
		}
	}
	return &model.Document{Raw: value, Object: members}, nil
}

// unwrap finds the documents in an answer of the Content API, in an event's body, or in a combined message.
func unwrap(outer *model.Document) (inner []jsontext.Value, isWrapper bool, err error) {
	for _, member := range []string{"payload", "content"} {
		if outer.Get("contentUri") != nil && outer.Get(member).Kind() == '{' {
			return []jsontext.Value{outer.Get(member)}, true, nil
		}
	}
	if outer.Get("response").Kind() != '{' {
		return nil, false, nil
	}
	if _, err := story.Identify(outer); err == nil {
		return nil, false, nil
	}
	response := rawjson.ObjectOf(outer.Get("response"))
	if response.Get("content") == nil && response.Get("results") == nil {
		return nil, true, fmt.Errorf("response has %.200s", cmp.Or(response.Text("message"), "neither content nor results"))
	}
	return append(rawjson.List(response.Get("content")), rawjson.List(response.Get("results"))...), true, nil
}

// readAhead is the most that the decoder is given at a time, and so the most that it holds past the end of a value.
const readAhead = 64 << 10

// source refuses a value that is too large before all of it is in memory.
type source struct {
	from             io.Reader
	read, valueStart int64
	// holding, where set, is told how many bytes of one value are in memory, and may wait before there are more.
	holding func(bytes int64) error
}

func (s *source) Read(into []byte) (int, error) {
	held := s.read - s.valueStart
	if held > MaxDocumentBytes+readAhead {
		return 0, errDocumentTooLarge
	}
	if s.holding != nil {
		if err := s.holding(held); err != nil {
			return 0, err
		}
	}
	n, err := s.from.Read(into[:min(len(into), readAhead)])
	s.read += int64(n)
	return n, err
}
