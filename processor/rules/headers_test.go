package rules_test

import (
	"testing"

	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
)

func TestAMessageHasTheHeaders(t *testing.T) {
	const (
		forcedOrigin, plainJSON    = "forced-combined-msg", "application/json"
		ofContent, ofAnnotations   = "application/content", "application/annotations"
		otherOrigin, methodeOrigin = "http://cmdb.example/systems/other", "http://cmdb.ft.com/systems/methode-web-pub"
	)
	fromElsewhere := func(event *model.Event) *model.Event {
		event.Headers = model.Headers{{Name: model.HeaderOrigin, Value: otherOrigin}}
		return event
	}
	scenarios{
		"of its event, and a content event's URI": func(d *desk) {
			sent := d.publish(1).hasHeaders(contentOrigin, ofContent).hasTrigger(model.TriggerContent)
			sent.equal(contentURI, sent.Message.ContentURI).equal("tid_event", sent.Headers.Get(model.HeaderRequestID))
			sent = d.annotate().hasHeaders(annotationsOrigin, ofAnnotations).hasTrigger(model.TriggerAnnotations)
			sent.equal("", sent.Message.ContentURI)
		},
		"of the document's last content event, where it answers none": func(d *desk) {
			d.publish(1)
			d.annotate()
			sent := d.look(rules.Reindex).hasHeaders(contentOrigin, ofContent).hasTrigger(model.TriggerReindex)
			sent.equal("tid_look", sent.Headers.Get(model.HeaderRequestID))
		},
		"of that event alone, where it had no content type": func(d *desk) {
			d.save(1)
			d.handle(fromElsewhere(d.event(1)))
			sent := d.look(rules.Reindex).hasHeaders(otherOrigin, "")
			sent.equal(3, len(sent.Headers))
		},
		"of a force request, whatever the document's are": func(d *desk) {
			d.publish(1)
			d.look(rules.Force).hasHeaders(forcedOrigin, plainJSON).hasTrigger(model.TriggerForce)
		},
		"of a force request too, where no event has given any": func(d *desk) {
			d.save(1, fromMethode)
			d.audit().hasHeaders(forcedOrigin, plainJSON).hasTrigger(model.TriggerRecheck)
		},
		"of no late event": func(d *desk) {
			d.publish(2)
			d.handle(fromElsewhere(d.event(1)))
			d.look(rules.Reindex).hasHeaders(contentOrigin, ofContent)
		},
		"of a late event where there has been no other": func(d *desk) {
			d.save(2)
			d.audit()
			d.announce(1)
			d.look(rules.Reindex).hasHeaders(contentOrigin, ofContent)
		},
		"of an event without a time": func(d *desk) {
			d.publish(2)
			d.handle(fromElsewhere(d.event(untimed)))
			d.look(rules.Reindex).hasHeaders(otherOrigin, "")
		},
		"of no event that the policy has skipped": func(d *desk) {
			d.publish(2)
			d.handle(fromElsewhere(d.event(untimed, skipped)))
			d.look(rules.Reindex).hasHeaders(contentOrigin, ofContent)
		},
		"of no event that has failed its schema": func(d *desk) {
			d.publish(1)
			d.handle(fromElsewhere(d.event(2, invalid)))
			d.takeDown(rules.WholeDocument).hasHeaders(contentOrigin, ofContent)
		},
		"of a delete event, also when it is sent again": func(d *desk) {
			d.publish(1)
			d.lose()
			d.handle(fromElsewhere(d.event(2, deleted))).hasHeaders(otherOrigin, "")
			d.look(rules.Reindex).hasHeaders(otherOrigin, "")
		},
		"of no delete event that the store has proved late": func(d *desk) {
			d.publish(2)
			d.handle(fromElsewhere(d.event(1, deleted)))
			d.look(rules.Reindex).hasHeaders(contentOrigin, ofContent)
		},
		"of the document, where an event withdraws it": func(d *desk) {
			d.publish(1)
			d.handle(fromElsewhere(d.event(2, restricted))).hasHeaders(contentOrigin, ofContent).hasTrigger(model.TriggerWithdrawn)
		},
		"of the document, where an annotations event gets its delete": func(d *desk) {
			d.publish(1)
			d.announce(2, deleted)
			d.annotate().sendsDelete(rules.Deleted).hasHeaders(contentOrigin, ofContent)
		},
		"of a content event that comes after the delete and gets it again": func(d *desk) {
			d.delete(2)
			d.handle(fromElsewhere(d.event(1))).sendsDelete(rules.Deleted).hasHeaders(otherOrigin, "")
			d.look(rules.Reindex).hasHeaders(contentOrigin, ofContent)
		},
		"that its identifiers imply, where it is the delete of a document without an event": func(d *desk) {
			d.save(1, fromMethode)
			d.audit()
			d.skipsAll = true
			d.annotate().hasHeaders(methodeOrigin, plainJSON)
		},
		"of its event, where nothing else is known of a delete's origin": func(d *desk) {
			d.save(1, `"identifiers":[{"authority":"http://api.ft.com/system/unheard-of"}]`)
			d.audit()
			d.skipsAll = true
			d.annotate().hasHeaders(annotationsOrigin, ofAnnotations)
		},
	}.run(t)
}
