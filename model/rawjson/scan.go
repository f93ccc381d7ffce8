package rawjson

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// maxScanDepth is jsontext's own limit.
	maxScanDepth = 10_000
	// A member or an element takes up to twelve times its bytes once it is split off, so their number is limited too.
	maxMembers  = 50_000
	maxElements = 250_000
)

var (
	errTooManyMembers  = fmt.Errorf("an object has more than %d members", maxMembers)
	errTooManyElements = fmt.Errorf("a list has more than %d entries", maxElements)
)

// scanner validates JSON and hands out slices of it. Articles are mostly long strings, which it reads eight bytes
// at a time, several times as fast as jsontext. jsontext is used only for scalars, and to word an error.
type scanner struct {
	data           []byte
	at             int
	depth, deepest int
	failed         bool
	// excess is set if the scan failed because a limit on size was exceeded.
	excess error
}

// peek skips space, and returns the next byte, or 0 at the end and after a failure.
func (s *scanner) peek() byte {
	for ; s.at < len(s.data) && !s.failed; s.at++ {
		if c := s.data[s.at]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (s *scanner) take(c byte) bool {
	found := s.peek() == c
	if found {
		s.at++
	}
	return found
}

func (s *scanner) require(ok bool) { s.failed = s.failed || !ok }

// value passes over the next value, and returns it.
func (s *scanner) value() jsontext.Value {
	kind := s.peek()
	start := s.at
	switch kind {
	case '"':
		s.text()
	case '{':
		s.members(func(jsontext.Value) { s.value() })
	case '[':
		s.list('[', ']', func() { s.value() })
	default:
		s.scalar()
	}
	return s.data[start:s.at:s.at]
}

// members calls visit with each name, and visit must pass over the member's value.
func (s *scanner) members(visit func(name jsontext.Value)) {
	s.list('{', '}', func() {
		s.require(s.peek() == '"')
		name := s.value()
		s.require(s.take(':'))
		visit(name)
	})
}

func (s *scanner) list(opening, closing byte, element func()) {
	s.depth++
	s.deepest = max(s.deepest, s.depth)
	s.require(s.take(opening) && s.depth <= maxScanDepth)
	room, excess := maxElements, errTooManyElements
	if opening == '{' {
		room, excess = maxMembers, errTooManyMembers
	}
	for more := s.peek() != closing; more && !s.failed; more = s.take(',') {
		if room == 0 {
			s.failed = true
			s.excess = excess
			break
		}
		room--
		element()
	}
	s.require(s.take(closing))
	s.depth--
}

func (s *scanner) text() {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	data, at := s.data, s.at+1
	for at < len(data) {
		if at+8 <= len(data) {
			// A byte's high bit is set where it is a quote, a backslash or a control character; the lowest one is exact.
			word := binary.LittleEndian.Uint64(data[at:])
			special := (((word ^ '"'*ones) - ones) | ((word ^ '\\'*ones) - ones) | (word - ' '*ones)) &^ word & highs
			if special == 0 {
				at += 8
				continue
			}
			at += bits.TrailingZeros64(special) / 8
		}
		switch c := data[at]; {
		case c == '"':
			s.at = at + 1
			return
		case c == '\\':
			at += escapeLength(data[at:])
		case c < ' ':
			at = len(data)
		default:
			at++
		}
	}
	s.failed = true
}

// escapeLength is len(rest) for an escape that is not valid, which leaves its string unclosed.
func escapeLength(rest []byte) int {
	switch {
	case len(rest) >= 2 && (rest[1] == '"' || bytes.IndexByte([]byte(`\/bfnrt`), rest[1]) >= 0):
		return 2
	case len(rest) >= 6 && rest[1] == 'u' && isHex(rest[2]) && isHex(rest[3]) && isHex(rest[4]) && isHex(rest[5]):
		return 6
	}
	return len(rest)
}

func isHex(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c && c <= 'f' || 'A' <= c && c <= 'F' }

// scalar passes over a number, true, false or null.
func (s *scanner) scalar() {
	rest := s.data[s.at:]
	if end := bytes.IndexAny(rest, ",]} \n\t\r"); end >= 0 {
		rest = rest[:end]
	}
	kind := jsontext.Value(rest).Kind()
	s.require(kind != '"' && kind != '{' && kind != '[' && jsontext.Value(rest).IsValid())
	s.at += len(rest)
}

// end fails unless all the data was one valid value.
func (s *scanner) end() error {
	s.peek()
	if !s.failed && s.at == len(s.data) {
		return nil
	}
	if s.excess != nil {
		return s.excess
	}
	_, err := jsontext.NewDecoder(bytes.NewBuffer(s.data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)).ReadValue()
	if err == nil || errors.Is(err, io.EOF) {
		return errors.New("text follows the JSON object")
	}
	return err
}

// NestedDeeperThan reports whether valid JSON has more levels than limit.
func NestedDeeperThan(data []byte, limit int) bool {
	s := scanner{data: data}
	s.value()
	return s.deepest > limit
}
