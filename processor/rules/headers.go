package rules

import (
	"cmp"
	"strings"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
)

// The headers of a message that no event has given any.
const (
	forcedOrigin      = "forced-combined-msg"
	forcedContentType = "application/json"
)

// origins are the systems that the FT's identifiers name, by the start of their authority in lower case.
var origins = []struct{ authority, system string }{
	{"ftcom-methode", "methode-web-pub"},
	{"ft-labs-wp", "wordpress"},
	{"next-video-editor", "next-video-editor"},
	{"cct", "cct"},
	{"spark", "spark"},
}

// impliedOrigin returns the Origin-System-Id that a document's identifiers imply, or "".
func impliedOrigin(document *model.Document) string {
	if document == nil {
		return ""
	}
	for _, identifier := range rawjson.Elements(document.Get("identifiers")) {
		_, authority, _ := strings.Cut(strings.ToLower(rawjson.ObjectOf(identifier).Text("authority")), "api.ft.com/system/")
		for _, origin := range origins {
			if strings.HasPrefix(authority, origin.authority) {
				return "http://cmdb.ft.com/systems/" + origin.system
			}
		}
	}
	return ""
}

// headers returns a message's headers. A delete has no content, so consumers tell its kind by its origin alone. A delete therefore gets the
// document's remembered origin, unless a content event has brought its own.
func (l *look) headers(message *model.Combination) model.Headers {
	origin, contentType := l.memory.Allowed.Origin, l.memory.Allowed.ContentType
	if message.Deleted {
		origin = cmp.Or(origin, l.memory.Allowed.ImpliedOrigin)
	}
	if l.ownEvent() {
		headers := l.Event.Headers.With(model.HeaderMessageType, model.CombinedMessageType)
		eventHasOrigin := l.Event.Kind == model.TriggerContent && (l.Event.IsDelete() || message.Trigger.Kind != model.TriggerWithdrawn)
		if !message.Deleted || eventHasOrigin || origin == "" {
			return headers
		}
		return headers.With(model.HeaderOrigin, origin).With(model.HeaderContentType, cmp.Or(contentType, forcedContentType))
	}
	if l.Trigger.Headers == OfForce {
		origin, contentType = "", ""
	}
	if l.memory.Allowed.Origin == "" || origin == "" {
		origin, contentType = cmp.Or(origin, forcedOrigin), cmp.Or(contentType, forcedContentType)
	}
	headers := model.Headers{
		{Name: model.HeaderRequestID, Value: l.TransactionID},
		{Name: model.HeaderMessageType, Value: model.CombinedMessageType},
		{Name: model.HeaderOrigin, Value: origin},
	}
	if contentType != "" {
		headers = append(headers, model.Header{Name: model.HeaderContentType, Value: contentType})
	}
	return headers
}
