package processor

import (
	"time"

	"post-publication-combiner/clients"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
)

// The headers of a message that no event has given any.
const (
	forcedOrigin      = "forced-combined-msg"
	forcedContentType = "application/json"
)

// task is one reason to combine a document.
type task struct {
	id      model.UUID
	trigger model.Trigger
	caller  clients.Caller
	// event is nil for a force request, and for all pending work but a parked event.
	event *model.Event
	// kind is "" for a live event and a force request.
	kind store.Kind
}

func eventTask(event *model.Event) *task {
	return &task{
		id: event.UUID, trigger: model.Trigger{Kind: event.Kind}, event: event,
		caller: clients.Caller{TransactionID: event.Headers.Get(model.HeaderRequestID)},
	}
}

func workTask(work *store.Work) *task {
	t := &task{
		id: work.UUID, trigger: model.Trigger{Kind: model.TriggerRecheck}, kind: work.Kind,
		caller: clients.Caller{TransactionID: work.TransactionID, Background: work.Kind != store.Amend && work.Kind != store.Review},
	}
	switch work.Kind {
	case store.Refresh:
		t.trigger = model.Trigger{Kind: model.TriggerDependency, UUID: model.UUID(work.Cause)}
	case store.Reindex:
		t.trigger.Kind = model.TriggerReindex
	}
	return t
}

// forced reports whether the message goes to the forced topic.
func (t *task) forced() bool {
	return t.trigger.Kind == model.TriggerForce || t.trigger.Kind == model.TriggerReindex
}

// onlyIfChanged reports whether a message that repeats the last one is left out.
func (t *task) onlyIfChanged() bool {
	return t.kind == store.Refresh || t.kind == store.Recheck || t.kind == store.Review
}

// insists reports whether a delete is sent even where no content is known to be out: a record may be there that we never saw acknowledged.
func (t *task) insists() bool {
	return t.kind == store.Takedown || t.kind == store.Amend || t.kind == store.Resend
}

// followedBy is more work on the same document, for the same cause.
func (t *task) followedBy(kind store.Kind, after time.Duration) store.Work {
	return store.Work{UUID: t.id, Kind: kind, Due: time.Now().Add(after), TransactionID: t.caller.TransactionID}
}

// contentEvent is nil unless the task is a content or delete event.
func (t *task) contentEvent() *model.Event {
	if t.event != nil && t.event.Kind == model.TriggerContent {
		return t.event
	}
	return nil
}

// headers repeats those of the last content event where the task has none, since consumers tell kinds of content by them.
func (t *task) headers(row *store.Document) model.Headers {
	if t.event != nil {
		return t.event.Headers.With(model.HeaderMessageType, model.CombinedMessageType)
	}
	origin, contentType := row.Origin, row.ContentType
	if t.trigger.Kind == model.TriggerForce || origin == "" && contentType == "" {
		origin, contentType = forcedOrigin, forcedContentType
	}
	headers := model.Headers{{Name: model.HeaderRequestID, Value: t.caller.TransactionID}, {Name: model.HeaderMessageType, Value: model.CombinedMessageType}}
	for _, header := range (model.Headers{{Name: model.HeaderOrigin, Value: origin}, {Name: model.HeaderContentType, Value: contentType}}) {
		if header.Value != "" {
			headers = append(headers, header)
		}
	}
	return headers
}
