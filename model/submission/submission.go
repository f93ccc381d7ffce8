package submission

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story"
)

// Submission is one document, with what its publisher has sent beside it.
type Submission struct {
	// Document is as it was sent, except that a uuid is added if it had none.
	Document *model.Document
	// Sent is the JSON from which another Reader would make the same submission.
	Sent jsontext.Value
	// Number is the document's position in the input, from 1.
	Number int
	// UUID is "" only for a delete that has nothing but names to go by.
	UUID     model.UUID
	Identity Identity
	// Path is the path of the document's page, or "" for a delete.
	Path string
	// Annotations are a combined message's metadata, or nil.
	Annotations jsontext.Value
	// Wrapper is the combined message that the document came in, or nil.
	Wrapper *model.Document
}

// Identity says where a submission's UUID comes from.
type Identity int

// The sources of a UUID.
const (
	// Stated is a UUID or a code that the document has.
	Stated Identity = iota
	// ByAddress is made from a GOV.UK item's base_path or a Guardian story's id. The document stays as it was sent.
	ByAddress
	// ByPath and ByTitle are made for a story in our own format, and added to it.
	ByPath
	ByTitle
)

// String helps a person to find the document in a long file.
func (s *Submission) String() string {
	if story.Title(s.Document) == "" {
		return fmt.Sprint("document ", s.Number)
	}
	return fmt.Sprintf("document %d (%.80q)", s.Number, story.Title(s.Document))
}

// IsDelete reports whether the submission says `"deleted": true`.
func (s *Submission) IsDelete() bool { return s.Document.SaysDeleted() }

// Message is the combined message that the submission came in, or else the message that its document alone would have.
// It shares no bytes with the reader.
func (s *Submission) Message() (*model.Message, error) {
	document, err := model.ParseDocument(bytes.Clone(s.Document.Raw))
	if err != nil {
		return nil, err
	}
	if s.Wrapper == nil || s.Wrapper.Get("uuid") == nil {
		return MessageOf(s.UUID, document), nil
	}
	message, err := model.ParseMessage(bytes.Clone(s.Wrapper.Raw))
	if err != nil {
		return nil, err
	}
	message.Version = max(message.Version, 1) // A message that was written by hand needs none.
	if s.Wrapper.Get("recipes") == nil {
		message.Recipes, message.RecipeErrors = document.Recipes(message.UUID)
	}
	return message, nil
}

// MessageOf is the message of a document that has no annotations and no dependencies.
func MessageOf(id model.UUID, document *model.Document) *model.Message {
	message := &model.Message{UUID: id, Content: document, LastModified: document.LastModified(), Version: 1}
	message.Recipes, message.RecipeErrors = document.Recipes(id)
	return message
}

func submissionOf(document *model.Document) (*Submission, error) {
	if len(document.Raw) > MaxDocumentBytes {
		return nil, ErrTooLarge
	}
	return &Submission{Document: document, Sent: document.Raw}, nil
}

// Of is the submission of a document that is in memory already.
func Of(document *model.Document) (*Submission, error) {
	s, err := submissionOf(document)
	if err != nil {
		return nil, err
	}
	s.Number = 1
	return s, s.identify()
}

// identify sets the UUID and the path. Its error names the member that cannot be read.
func (s *Submission) identify() (err error) {
	s.UUID, err = story.Identify(s.Document)
	switch {
	case story.StatesIdentity(s.Document):
	case err == nil:
		s.Identity = ByAddress
	case story.IsOurs(s.Document):
		err = s.giveUUID(err)
	}
	if err != nil || s.IsDelete() {
		return err
	}
	s.Path, err = story.Path(s.Document, s.UUID)
	if err != nil {
		return fmt.Errorf("its basePath, base_path or id: %w", err)
	}
	return nil
}

// giveUUID derives a UUID for a story that was written without one. The UUID is the same whenever the story is sent again.
func (s *Submission) giveUUID(missing error) error {
	document := s.Document
	if s.Wrapper != nil {
		if id, ok := model.ParseUUID(s.Wrapper.Text("uuid")); ok {
			s.addUUID(id)
			return nil
		}
	}
	s.Identity = ByPath
	name := cmp.Or(strings.TrimSpace(document.Text("basePath")), strings.TrimSpace(document.Text("base_path")))
	if name == "" && (document.Get("body") != nil || s.IsDelete()) {
		s.Identity, name = ByTitle, story.Title(document)
	}
	switch {
	case name == "" && s.IsDelete():
		return nil
	case name == "":
		return fmt.Errorf("it is no document in a known format: %w, and it has no basePath", missing)
	}
	path, err := model.ParsePath(name)
	if err != nil {
		return fmt.Errorf("its basePath or title: %w", err)
	}
	s.addUUID(story.UUIDOfPath(path))
	return nil
}

func (s *Submission) addUUID(id model.UUID) {
	named := s.Document.With("uuid", rawjson.AppendString(nil, string(id)))
	s.UUID, s.Document = id, &model.Document{Raw: named.Append(nil), Object: named, FirstPublished: s.Document.FirstPublished}
}

// isAnswer recognises an answer of the Guardian's Content API.
func isAnswer(outer *model.Document) bool {
	return outer.Get("response").Kind() == '{' && !isStory(outer) && !story.StatesIdentity(outer)
}

func resultsOf(answer *model.Document) ([]jsontext.Value, error) {
	response := rawjson.ObjectOf(answer.Get("response"))
	if response.Get("content") == nil && response.Get("results") == nil {
		return nil, fmt.Errorf("response has %.200s", cmp.Or(response.Text("message"), "neither content nor results"))
	}
	return append(rawjson.List(response.Get("content")), rawjson.List(response.Get("results"))...), nil
}

// isStory reports whether an object has a member that a document has and a wrapper never does.
func isStory(outer *model.Document) bool {
	for _, name := range []string{"title", "body", "bodyXML", "type", "basePath", "base_path", "schema_name", "webTitle"} {
		if outer.Get(name) != nil {
			return true
		}
	}
	return false
}

// unwrap finds the document in the body of an event or in a combined message. Any other object is a document itself.
func unwrap(outer *model.Document) (*Submission, error) {
	mayWrap := outer.Get("contentUri") != nil || !isStory(outer)
	wrapsNull := outer.Get("content").Kind() == 'n' || outer.Get("payload").Kind() == 'n'
	switch {
	case mayWrap && outer.Get("payload").Kind() == '{':
		return unwrapEvent(outer)
	case mayWrap && outer.Get("content").Kind() == '{':
		return unwrapMessage(outer)
	case !isStory(outer) && !outer.SaysDeleted() && wrapsNull:
		return nil, errors.New(`it has no content; a message is at least {"uuid": "…", "content": {…}}`)
	}
	return submissionOf(outer)
}

func unwrapEvent(event *model.Document) (*Submission, error) {
	payload, err := parse(event.Get("payload"))
	if err != nil {
		return nil, err
	}
	if len(payload.Without("uuid").Without("annotations").Without("lastModified").Without("publishReference")) == 0 {
		return nil, errors.New("its payload is no document, and has at most annotations")
	}
	return submissionOf(payload)
}

func unwrapMessage(message *model.Document) (*Submission, error) {
	content, err := parse(message.Get("content"))
	if err != nil {
		return nil, err
	}
	content.FirstPublished, _ = model.ParseTime(message.Text(model.FirstPublishedMember)) // Most messages have none.
	s, err := submissionOf(content)
	if err != nil {
		return nil, err
	}
	s.Wrapper, s.Sent = message, message.Raw
	if rawjson.HasElements(message.Get("metadata")) {
		s.Annotations, err = Annotations(message.Get("metadata"))
	}
	if err != nil {
		return nil, fmt.Errorf("metadata: %w", err)
	}
	return s, nil
}
