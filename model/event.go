package model

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"post-publication-combiner/model/rawjson"
)

// Limits on a record; past them it is a dead letter.
const (
	MaxRecordBytes = 16 << 20
	MaxDepth       = 200
	// MaxMembers limits a document's top-level members. Package rawjson limits the objects and lists within it.
	MaxMembers = 2000
)

// Event announces that a document, or its annotations, changed.
type Event struct {
	Envelope
	// Kind is TriggerContent or TriggerAnnotations.
	Kind TriggerKind
	UUID UUID
	// Written is when the publisher's record reached Kafka.
	Written time.Time

	ContentURI   string
	LastModified string
	// Payload is nil for a content event with a null or empty payload, which may or may not be a delete.
	Payload *Document
}

// Identifier gives the UUID of a payload in any format, as story.Identify does. Its error begins with a member's name.
type Identifier func(payload *Document) (UUID, error)

// ParseEvent reads an envelope from a topic that carries events of the given kind.
// An error means that the record can never be read, and says why.
func ParseEvent(envelope Envelope, kind TriggerKind, written time.Time, identify Identifier) (*Event, error) {
	envelope.Body = rawjson.ValidUTF8(envelope.Body)
	if strings.EqualFold(envelope.Headers.Get(HeaderMessageType), "concept-annotation") {
		kind = TriggerAnnotations
	}
	body, payload, err := rawjson.ParseNested(envelope.Body, "payload", MaxDepth)
	if err != nil {
		return nil, fmt.Errorf("the body cannot be read: %w", err)
	}
	if len(payload) > MaxMembers {
		return nil, ErrTooManyMembers
	}
	event := &Event{
		Envelope: envelope, Kind: kind, Written: written, ContentURI: body.Text("contentUri"), LastModified: body.Text("lastModified"),
	}

	var ok bool
	switch raw := body.Get("payload"); {
	case raw.Kind() == '{' && len(payload) > 0:
		event.Payload = &Document{Raw: raw, Object: payload}
		event.UUID, err = identify(event.Payload)
		if err != nil {
			return nil, fmt.Errorf("payload.%w", err)
		}
	case kind == TriggerContent && (raw.Kind() == '{' || raw.Kind() == 'n'):
		event.UUID, ok = TrailingUUID(event.ContentURI)
		if !ok {
			return nil, errors.New("the payload is empty, and contentUri does not end in a UUID")
		}
	default:
		return nil, errors.New("the body has no payload object with a uuid")
	}
	return event, nil
}

// ParseRecord is ParseEvent for a record's value and its own headers.
func ParseRecord(value []byte, headers Headers, kind TriggerKind, written time.Time, identify Identifier) (*Event, error) {
	envelope, err := ParseEnvelope(value, headers)
	if err != nil {
		return nil, err
	}
	return ParseEvent(envelope, kind, written, identify)
}

// IsDelete reports whether a content event says that its document is gone, or has an empty payload that may mean so.
func (e *Event) IsDelete() bool {
	return e.Kind == TriggerContent && (e.Payload == nil || e.Payload.SaysDeleted())
}

// Time is when a content event's revision was made.
func (e *Event) Time(now time.Time) Instant {
	return InstantOf(cmp.Or(e.Payload.LastModified(), e.LastModified), now)
}

// IsStoryPackage reports whether a content event is about a list of related stories, which no upstream service holds.
func (e *Event) IsStoryPackage() bool {
	if e.IsDelete() || e.Payload == nil {
		return false
	}
	return strings.Contains(e.ContentURI, "/story-package/") || e.Payload.IsList() && !strings.Contains(e.ContentURI, "/content-package/")
}

// EventBody is the body of the content event that would announce a document.
func EventBody(contentURI string, payload *Document) []byte {
	body := rawjson.AppendString(append(make([]byte, 0, len(payload.Raw)+len(contentURI)+100), `{"contentUri":`...), contentURI)
	body = rawjson.AppendString(append(body, `,"lastModified":`...), payload.LastModified())
	return append(append(append(body, `,"payload":`...), payload.Raw...), '}')
}
