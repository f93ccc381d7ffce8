package newsroom

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story"
)

// The Origin-System-Id of the newsroom's content events, and that of its annotations events.
const (
	ContentOrigin     = "http://cmdb.ft.com/systems/cct"
	AnnotationsOrigin = "http://cmdb.ft.com/systems/pac"
)

// Event is a record that is about to be published.
type Event struct {
	Topic, TransactionID string
	Value                []byte
}

func newEvent(topic, messageType, origin string, id model.UUID, payload []byte, lastModified string) Event {
	tid := model.NewTransactionID()
	envelope := model.Envelope{
		Headers: model.Headers{
			{Name: model.HeaderRequestID, Value: tid}, {Name: model.HeaderMessageType, Value: messageType},
			{Name: model.HeaderOrigin, Value: origin}, {Name: model.HeaderContentType, Value: "application/json"},
		},
		Body: fmt.Appendf(nil, `{"contentUri":"http://publisher.example/content/%s","payload":%s,"lastModified":%q}`, id, payload,
			lastModified),
	}
	return Event{topic, tid, envelope.Encode()}
}

func identify(content []byte) (model.UUID, rawjson.Object, error) {
	document, err := model.ParseDocument(content)
	if err != nil {
		return "", nil, err
	}
	id, err := story.Identify(document)
	return id, document.Object, err
}

// ContentEvent announces a document, without saving it.
func (n *Newsroom) ContentEvent(content []byte) (Event, error) {
	id, members, err := identify(content)
	return newEvent(n.ContentTopic, "cms-content-published", ContentOrigin, id, content, members.Text("lastModified")), err
}

// Save puts a document into the document store and internal content, where it keeps its annotations.
// It returns the event that announces it.
func (n *Newsroom) Save(content []byte) (Event, error) {
	id, members, err := identify(content)
	if err != nil {
		return Event{}, err
	}
	internal := n.internal(id)
	for _, name := range []string{"title", "lastModified"} {
		if internal = internal.Without(name); members.Get(name) != nil {
			internal = internal.With(name, members.Get(name))
		}
	}
	n.Store.Put(id, content)
	n.Internal.Put(id, internal.Append(nil))
	return n.ContentEvent(content)
}

func (n *Newsroom) internal(id model.UUID) rawjson.Object {
	internal, _ := rawjson.ParseObject(n.Internal.Get(id)) // It is empty where there is none yet.
	return internal.With("id", fmt.Appendf(nil, `"http://www.ft.com/thing/%s"`, id))
}

// SaveAnnotations replaces a document's annotations with a JSON list, and returns the event that announces that.
func (n *Newsroom) SaveAnnotations(id model.UUID, annotations []byte) Event {
	n.Internal.Put(id, n.internal(id).With("annotations", annotations).Append(nil))
	return n.AnnotationsEvent(id)
}

// AnnotationsEvent announces annotations, without saving any.
func (n *Newsroom) AnnotationsEvent(id model.UUID) Event {
	return newEvent(n.AnnotationsTopic, "concept-annotation", AnnotationsOrigin, id, fmt.Appendf(nil, `{"uuid":%q}`, id), "")
}

// Remove deletes a document upstream, and returns the event that announces that.
func (n *Newsroom) Remove(id model.UUID, lastModified string) Event {
	n.Store.Put(id, nil)
	n.Internal.Put(id, nil)
	return newEvent(n.ContentTopic, "cms-content-published", ContentOrigin, id,
		fmt.Appendf(nil, `{"uuid":%q,"deleted":true,"lastModified":%q}`, id, lastModified), lastModified)
}

// Announce writes events as publishers do: with no key, to each partition in turn.
func (n *Newsroom) Announce(ctx context.Context, events ...Event) error {
	records := make([]*kgo.Record, len(events))
	for i, event := range events {
		records[i] = &kgo.Record{Topic: event.Topic, Value: event.Value, Partition: int32(n.sent.Add(1) % Partitions)}
	}
	return n.Produce(ctx, records...)
}

// Produce writes records to the partitions that they name.
func (n *Newsroom) Produce(ctx context.Context, records ...*kgo.Record) error {
	return n.publisher.ProduceSync(ctx, records...).FirstErr()
}
