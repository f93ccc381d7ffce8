package demo

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story"
	"post-publication-combiner/model/story/markup"
)

// submission is one document of a user's file.
type submission struct {
	id model.UUID
	// name is the id or path that the UUID is made from, where the file has none.
	name string
	// content is nil for a delete, and for annotations alone.
	content      rawjson.Object
	annotations  jsontext.Value
	deleted      bool
	lastModified string
}

// readSubmissions takes content, an event or a combined message, with or without its envelope, or a list of those.
func readSubmissions(file []byte) ([]submission, error) {
	envelope, err := model.ParseEnvelope(file, nil)
	if err != nil {
		return nil, err
	}
	var whole jsontext.Value
	if err := json.Unmarshal(envelope.Body, &whole, jsontext.AllowDuplicateNames(true)); err != nil {
		return nil, fmt.Errorf("the body is not JSON (curl sends a file as --data-binary @name): %w", err)
	}
	documents := []jsontext.Value{whole}
	if whole.Kind() == '[' {
		documents = nil
		_ = json.Unmarshal(whole, &documents, jsontext.AllowDuplicateNames(true)) // It is a valid list.
	}
	if len(documents) == 0 {
		return nil, errors.New("the list is empty")
	}
	submissions := make([]submission, len(documents))
	for i, document := range documents {
		if submissions[i], err = readSubmission(document); err != nil {
			return nil, fmt.Errorf("document %d: %w", i+1, err)
		}
	}
	return submissions, nil
}

func readSubmission(document jsontext.Value) (s submission, err error) {
	outer, err := rawjson.ParseObject(document)
	if err != nil {
		return s, err
	}
	content, wrapped := outer, outer.Get("payload")
	if combined := outer.Get("content"); wrapped == nil && (outer.Get("contentUri") != nil || combined.Kind() == '{' && outer.Get("title") == nil) {
		wrapped = combined
	}
	if wrapped.Kind() == 'n' {
		content = nil
	} else if wrapped != nil {
		if content, err = rawjson.ParseObject(wrapped); err != nil {
			return s, fmt.Errorf("its payload is %w", err)
		}
	}
	if wrapped == nil && len(content) == 0 {
		return s, errors.New(`it is empty; try {"title": "Hello", "body": "My first story"}`)
	}
	s = submission{deleted: len(content) == 0 || content.Get("deleted").Kind() == 't', lastModified: cmp.Or(content.Text("lastModified"), outer.Text("lastModified"))}
	if s.id, s.name, err = identify(content, outer); err != nil {
		return s, err
	}
	// The service would set such an event aside unread, and the desk would wait for it in vain.
	event := fmt.Appendf(nil, `{"payload":%s}`, withText(content, "uuid", string(s.id)).Append(nil))
	if _, err := model.ParseEvent(model.Envelope{Body: event}, model.TriggerContent, time.Time{}, story.Identify); err != nil {
		return s, err
	}
	if annotations := content.Get("annotations"); annotations.Kind() == '[' {
		s.annotations = annotations
	}
	if !s.deleted && (s.annotations == nil || len(content.Without("uuid").Without("lastModified")) > 1) {
		s.content = content
	}
	return s, nil
}

// identify makes a UUID from a name where the document has none, so that publishing the file again replaces it.
func identify(content, outer rawjson.Object) (id model.UUID, name string, err error) {
	if given := content.Get("uuid"); given != nil && given.Kind() != 'n' {
		if id, ok := model.ParseUUID(content.Text("uuid")); ok {
			return id, "", nil
		}
		return "", "", fmt.Errorf("its uuid, %.80s, is not a UUID; leave it out to be given one", given)
	}
	for _, reference := range []string{content.Text("content_id"), content.Text("id"), outer.Text("uuid"), outer.Text("contentUri")} {
		if id, ok := model.TrailingUUID(reference); ok {
			return id, "", nil
		}
	}
	name = markup.Line(cmp.Or(content.Text("id"), content.Text("basePath"), content.Text("base_path")))
	title := story.Title(&model.Document{Object: content})
	if name == "" && title == "" {
		return "", "", errors.New("it needs a uuid, a basePath or a title")
	}
	return uuidOf(cmp.Or(name, title)), name, nil
}

func uuidOf(name string) model.UUID {
	sum := sha256.Sum256([]byte(name))
	sum[6], sum[8] = sum[6]&0x0f|0x80, sum[8]&0x3f|0x80 // Version 8, and the usual variant.
	return model.UUID(fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16]))
}
