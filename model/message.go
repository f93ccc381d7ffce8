package model

import (
	"fmt"
	"strconv"
	"time"

	"post-publication-combiner/model/rawjson"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// CombinedMessageType is the Message-Type of everything that the service sends.
const CombinedMessageType = "cms-combined-content-published"

// TriggerKind says why a message was sent.
type TriggerKind string

// The triggers. A delete event's is TriggerContent.
const (
	TriggerContent     TriggerKind = "content"
	TriggerAnnotations TriggerKind = "annotations"
	TriggerDependency  TriggerKind = "dependency"
	TriggerForce       TriggerKind = "force"
	TriggerReindex     TriggerKind = "reindex"
	TriggerRecheck     TriggerKind = "recheck"
	TriggerWithdrawn   TriggerKind = "withdrawn"
)

// Trigger is why a message was sent. UUID is the target that changed, for TriggerDependency.
type Trigger struct {
	Kind TriggerKind `json:"kind"`
	UUID UUID        `json:"uuid,omitempty"`
}

// Combination is the state of one document, on its way to becoming a message.
type Combination struct {
	UUID         UUID
	ContentURI   string
	LastModified string
	Version      int64
	Trigger      Trigger

	// If Deleted is set, the fields below are empty.
	Deleted bool
	Content *Document
	// Internal is internal-content-api's whole answer, annotations included.
	Internal     *Document
	Recipes      []Recipe
	RecipeErrors []RecipeError
	// Dependencies is the encoded "dependencies" member, or nil.
	Dependencies jsontext.Value
}

// Digest hashes the state that the message shows, and not why or when the message is sent.
func (c *Combination) Digest() Digest {
	sum := mix(uint64(c.Content.Digest()), uint64(c.Internal.Digest()))
	sum = mix(sum, uint64(len(c.Recipes)+len(c.RecipeErrors))) // Recipes follow from the content, so a count shows their takedown.
	if at := c.firstPublished(); !at.IsZero() {
		sum = mix(sum, uint64(at.UnixMilli()))
	}
	return Digest(mix(sum, uint64(DigestOf(c.Dependencies))) | 1)
}

// FirstPublishedMember is the member of a message that carries Document.FirstPublished. A message lacks it if that time is zero.
const FirstPublishedMember = "firstPublished"

func (c *Combination) firstPublished() time.Time {
	if c.Content == nil {
		return time.Time{}
	}
	return c.Content.FirstPublished
}

// AppendFirstPublished writes a comma and FirstPublishedMember, or nothing for the zero time.
func AppendFirstPublished(out []byte, at time.Time) []byte {
	if at.IsZero() {
		return out
	}
	return fmt.Appendf(out, `,%q:%q`, FirstPublishedMember, at.UTC().Format("2006-01-02T15:04:05.000Z"))
}

// DeleteDigest is the digest of every delete message.
var DeleteDigest = new(Combination).Digest()

// Size is about the length of the record, and seldom less.
func (c *Combination) Size() int {
	size := 1536 + len(c.Dependencies) // The headers, the members' names and the short values.
	for _, document := range [...]*Document{c.Content, c.Internal} {
		if document != nil {
			size += len(document.Raw)
		}
	}
	for _, recipe := range c.Recipes {
		size += len(recipe.JSON) + 128
	}
	return size
}

// Append writes the whole record. It copies the documents' bytes, and scans none of them again but the annotations.
func (c *Combination) Append(out []byte, headers Headers) []byte {
	annotations := rawjson.Elements(c.Internal.members().Get("annotations"))
	content := jsontext.Value("null")
	if c.Content != nil {
		content = c.Content.Raw
	}
	out = rawjson.AppendString(append(headers.Append(out), `{"uuid":`...), string(c.UUID))
	out = rawjson.AppendString(append(out, `,"contentUri":`...), c.ContentURI)
	out = rawjson.AppendString(append(out, `,"lastModified":`...), c.LastModified)
	out = AppendFirstPublished(out, c.firstPublished())
	out = strconv.AppendBool(append(out, `,"deleted":`...), c.Deleted)
	out = append(append(out, `,"content":`...), content...)
	out = append(out, `,"internalContent":`...)
	if c.Internal != nil {
		out = c.Internal.Without("annotations").Append(out)
	} else {
		out = append(out, "null"...)
	}
	out = appendMetadata(append(out, `,"metadata":`...), annotations)
	out = strconv.AppendInt(append(out, `,"version":`...), c.Version, 10)
	out = rawjson.AppendString(append(out, `,"trigger":{"kind":`...), string(c.Trigger.Kind))
	if c.Trigger.UUID != "" {
		out = rawjson.AppendString(append(out, `,"uuid":`...), string(c.Trigger.UUID))
	}
	out = appendRecipes(append(out, '}'), c.Recipes, c.RecipeErrors)
	out = append(out, `,"dependencies":`...)
	if len(c.Dependencies) == 0 {
		out = append(out, "{}"...)
	}
	return append(append(out, c.Dependencies...), '}')
}

func appendMetadata(out []byte, annotations []jsontext.Value) []byte {
	if len(annotations) == 0 {
		return append(out, "null"...)
	}
	out = append(out, '[')
	for i, annotation := range annotations {
		out = append(append(append(rawjson.Comma(out, i), `{"thing":`...), annotation...), '}')
	}
	return append(out, ']')
}

// Message is a combined message as a consumer reads it. Its values point into the record.
type Message struct {
	Envelope
	// Members are the members of the body.
	Members      rawjson.Object
	UUID         UUID
	LastModified string
	Deleted      bool
	// Version is 0 in a message that the original service wrote.
	Version int64
	Trigger Trigger

	// Content is nil where the member is null.
	Content         *Document
	InternalContent jsontext.Value
	Metadata        jsontext.Value
	Recipes         []Recipe
	RecipeErrors    []RecipeError
	Dependencies    jsontext.Value
}

// ParseMessage reads a record of the combined or the forced topic, or a message's bare JSON.
func ParseMessage(record []byte) (*Message, error) {
	envelope, err := ParseEnvelope(record, nil)
	if err != nil {
		return nil, err
	}
	body, err := rawjson.ParseObject(envelope.Body)
	if err != nil {
		return nil, err
	}
	m := &Message{
		Envelope: envelope, Members: body, LastModified: body.Text("lastModified"), Deleted: body.Get("deleted").Kind() == 't',
		InternalContent: body.Get("internalContent"), Metadata: body.Get("metadata"), Dependencies: body.Get("dependencies"),
	}
	var ok bool
	m.UUID, ok = ParseUUID(body.Text("uuid"))
	if !ok {
		return nil, fmt.Errorf("uuid is not a UUID: %.80q", body.Text("uuid"))
	}
	if content := body.Get("content"); content.Kind() == '{' {
		m.Content = &Document{Raw: content, Object: rawjson.ObjectOf(content)}
		if written := body.Text(FirstPublishedMember); written != "" {
			m.Content.FirstPublished, _ = ParseTime(written) // A time that cannot be read leaves the story undated.
		}
	}
	decoded := map[string]any{"version": &m.Version, "trigger": &m.Trigger, "recipes": &m.Recipes, "recipeErrors": &m.RecipeErrors}
	for name, into := range decoded {
		if value := body.Get(name); value != nil {
			if err := json.Unmarshal(value, into); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return m, nil
}

// Combination is the state that the message shows, ready to be sent again.
func (m *Message) Combination() *Combination {
	c := &Combination{
		UUID: m.UUID, LastModified: m.LastModified, Deleted: m.Deleted, Content: m.Content,
		Recipes: m.Recipes, RecipeErrors: m.RecipeErrors,
	}
	if len(m.Dependencies) > len("{}") {
		c.Dependencies = m.Dependencies
	}
	if m.InternalContent.Kind() != '{' {
		return c
	}
	annotations := rawjson.Elements(m.Metadata)
	for i, annotation := range annotations {
		annotations[i] = rawjson.ObjectOf(annotation).Get("thing")
	}
	c.Internal = documentOf(rawjson.ObjectOf(m.InternalContent).With("annotations", rawjson.Array(annotations)))
	return c
}
