package model

import (
	"bytes"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
)

// The headers that the service reads or sets, in the spelling that it writes.
const (
	HeaderRequestID   = "X-Request-Id"
	HeaderMessageType = "Message-Type"
	HeaderOrigin      = "Origin-System-Id"
	HeaderContentType = "Content-Type"
)

const (
	envelopeLine = "FTMSG/1.0"
	// maxHeaders bounds memory: a header takes ten times the bytes of the shortest line.
	maxHeaders = 10_000
)

// Header is one line of an envelope.
type Header struct{ Name, Value string }

// Headers keep their order. Names compare in any letter case.
type Headers []Header

// Get returns the first value of a header, or "".
func (h Headers) Get(name string) string {
	for _, header := range h {
		if strings.EqualFold(header.Name, name) {
			return header.Value
		}
	}
	return ""
}

// With returns a copy in which the header has this one value.
func (h Headers) With(name, value string) Headers {
	others := append(make(Headers, 0, len(h)+1), h...)
	others = slices.DeleteFunc(others, func(header Header) bool { return strings.EqualFold(header.Name, name) })
	return append(others, Header{name, value})
}

// Append writes the head of an FTMSG envelope, up to and including its empty line.
func (h Headers) Append(out []byte) []byte {
	out = append(out, envelopeLine+"\r\n"...)
	for _, header := range h {
		out = append(append(out, header.Name...), ": "...)
		out = append(append(out, OneLine(header.Value)...), "\r\n"...)
	}
	return append(out, "\r\n"...)
}

func (h Headers) size() int {
	size := len(envelopeLine) + 4
	for _, header := range h {
		size += len(header.Name) + len(header.Value) + 4
	}
	return size
}

// add drops a header whose name could not stand at the start of a line, and any after the first maxHeaders.
func (h Headers) add(name, value string) Headers {
	name = strings.TrimSpace(name)
	isValidName := name != "" && !strings.Contains(name, ":") && OneLine(name) == name
	if len(h) >= maxHeaders || !isValidName {
		return h
	}
	for _, known := range [...]string{HeaderRequestID, HeaderMessageType, HeaderOrigin, HeaderContentType} {
		if strings.EqualFold(name, known) {
			name = known
		}
	}
	return append(h, Header{name, strings.TrimSpace(OneLine(value))})
}

// OneLine turns control characters and line separators into spaces.
func OneLine(text string) string {
	return strings.Map(func(r rune) rune {
		isControl := r < ' ' && r != '\t' || r == 0x7f
		isLineSeparator := r == 0x85 || r == 0x2028 || r == 0x2029
		if isControl || isLineSeparator {
			return ' '
		}
		return r
	}, text)
}

// NewTransactionID stands in for an X-Request-Id that is missing.
func NewTransactionID() string { return "tid_" + strings.ToLower(rand.Text()[:16]) }

// Envelope is a record's headers and JSON body.
type Envelope struct {
	Headers Headers
	Body    []byte
}

// ParseEnvelope reads an FTMSG record, or a bare one whose headers are the Kafka record's own.
// It does not look at the body.
func ParseEnvelope(record []byte, recordHeaders Headers) (Envelope, error) {
	record = bytes.TrimLeft(record, "\uFEFF \t\r\n")
	headers := make(Headers, 0, 8)
	first, rest, _ := bytes.Cut(record, []byte("\n"))
	if !bytes.EqualFold(bytes.TrimSpace(first), []byte(envelopeLine)) {
		for _, header := range recordHeaders {
			headers = headers.add(header.Name, header.Value)
		}
		return Envelope{headers, record}, nil
	}
	for {
		line, after, ended := bytes.Cut(rest, []byte("\n"))
		if !ended {
			return Envelope{}, errors.New("no empty line follows the FTMSG headers")
		}
		rest = after
		if len(bytes.TrimSpace(line)) == 0 {
			return Envelope{headers, bytes.TrimLeft(rest, "\uFEFF \t\r\n")}, nil
		}
		if name, value, found := strings.Cut(string(line), ":"); found {
			headers = headers.add(name, value)
		}
	}
}

// Encode writes the record as FTMSG.
func (e Envelope) Encode() []byte {
	return append(e.Headers.Append(make([]byte, 0, e.Headers.size()+len(e.Body))), e.Body...)
}
