// Package submission reads what a publisher sends: a file, or the body of a request. The command publish, the content store's
// route and the command render all read through it, so they agree on which documents there are, and on each one's UUID.
package submission

import (
	"bufio"
	"bytes"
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
)

// Limits on one document.
const (
	// MaxDocumentBytes leaves room in a record for the annotations and the envelope.
	MaxDocumentBytes    = model.MaxRecordBytes - MaxAnnotationsBytes
	MaxAnnotationsBytes = 1 << 20
)

// ErrTooLarge refuses a document that is past MaxDocumentBytes.
var ErrTooLarge = fmt.Errorf("it is larger than %d MiB", MaxDocumentBytes>>20)

// Reader splits its input into documents: one, a JSON list, JSON lines, answers of the Guardian's Content API, events or
// combined messages. It holds one document at a time.
type Reader struct {
	// Holding, if set, is told how many bytes of the current document are in memory. It may block until there is room for more.
	Holding func(bytes int64) error

	source  *source
	decoder *jsontext.Decoder
	// results has the documents of a Content API answer that have not been given yet.
	results []jsontext.Value
	count   int
}

// NewReader takes UTF-8, or UTF-16 with a byte order mark.
func NewReader(from io.Reader) *Reader {
	r := new(Reader)
	r.source = &source{reader: r, from: bufio.NewReader(transform.NewReader(from, unicode.BOMOverride(transform.Nop)))}
	r.decoder = jsontext.NewDecoder(r.source, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return r
}

// Next returns the next submission, or io.EOF. The following call overwrites the submission's bytes. An error
// names the document by its number.
func (r *Reader) Next() (*Submission, error) {
	s, err := r.next()
	switch {
	case errors.Is(err, io.EOF) && r.decoder.InputOffset() == 0:
		return nil, errors.New("it is empty")
	case errors.Is(err, io.EOF):
		return nil, io.EOF
	case err != nil:
		return nil, fmt.Errorf("document %d: %w", r.count+1, err)
	}
	r.count++
	s.Number = r.count
	if err := s.identify(); err != nil {
		return nil, fmt.Errorf("%s: %w", s, err)
	}
	return s, nil
}

func (r *Reader) next() (*Submission, error) {
	for len(r.results) == 0 {
		value, err := r.nextValue()
		if err != nil {
			return nil, err
		}
		outer, err := parse(value)
		if err != nil {
			return nil, err
		}
		if !isAnswer(outer) {
			return unwrap(outer)
		}
		r.results, err = resultsOf(outer)
		if err != nil {
			return nil, err
		}
	}
	value := r.results[0]
	r.results = r.results[1:]
	document, err := parse(value)
	if err != nil {
		return nil, err
	}
	return submissionOf(document)
}

// nextValue returns the next JSON value. It steps into a top-level list, and returns its elements one by one.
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
	if errors.Is(err, ErrTooLarge) {
		return ErrTooLarge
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
	}
	for _, member := range members {
		if !utf8.Valid(member.Name) || !utf8.Valid(member.Value) {
			return nil, fmt.Errorf("%.80s is not in UTF-8; save the file as UTF-8", rawjson.Text(member.Name))
		}
	}
	return &model.Document{Raw: value, Object: members}, nil
}

// readAhead is the most that the decoder is given at a time, and so the most that it holds past the end of a value.
const readAhead = 64 << 10

// source refuses a value that is too large before all of it is in memory.
type source struct {
	reader           *Reader
	from             *bufio.Reader
	read, valueStart int64
}

func (s *source) Read(into []byte) (int, error) {
	if s.read == 0 {
		if err := s.skipEnvelope(); err != nil {
			return 0, err
		}
	}
	held := s.read - s.valueStart
	if held > model.MaxRecordBytes+readAhead { // A message may be larger than its document.
		return 0, ErrTooLarge
	}
	if s.reader.Holding != nil {
		if err := s.reader.Holding(held); err != nil {
			return 0, err
		}
	}
	n, err := s.from.Read(into[:min(len(into), readAhead)])
	s.read += int64(n)
	return n, err
}

// skipEnvelope passes over the headers with which a record that was saved from a topic begins.
func (s *source) skipEnvelope() error {
	const start = "FTMSG/"
	first, err := s.from.Peek(len(start))
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if !strings.EqualFold(string(first), start) {
		return nil
	}
	for {
		line, err := s.from.ReadSlice('\n')
		if err != nil {
			return errors.New("no empty line follows the FTMSG headers")
		}
		if len(bytes.TrimSpace(line)) == 0 {
			return nil
		}
	}
}
