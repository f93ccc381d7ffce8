package rules_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story"
	"post-publication-combiner/processor/rules"
)

const (
	id       = "5d3c0000-0000-4000-8000-000000000001"
	targetID = "5d3c0000-0000-4000-8000-000000000002"

	contentURI        = "http://publisher.example/content/" + id
	contentOrigin     = "http://cmdb.example/systems/desk"
	annotationsOrigin = "http://cmdb.example/systems/tagger"
)

// Members that give a revision its nature.
const (
	// restricted is skipped by both rules of the policy, and skipped by the content rule alone.
	restricted = `"desk":"legal"`
	skipped    = `"stage":"unready"`
	// packaged and skippedUnseen are stripped by the store. The content rule skips the second.
	packaged      = `"storyPackage":"` + targetID + `"`
	skippedUnseen = `"note":"unready"`
	invalid       = `"title":7`
	ledger        = `"type":"Ledger"`
	deleted       = `"deleted":true`
	storyPackage  = `"type":null,"items":[]`
	notLive       = `"webTitle":"A","fields":{"isLive":false}`
	// embargoed is not public until embargoEnd.
	embargoed    = `"webTitle":"A","fields":{"scheduledPublicationDate":"2026-03-01T12:00:00Z"}`
	withRecipe   = `"recipes":[{"id":"jam","title":"Jam"}]`
	fromMethode  = `"identifiers":[{"authority":"http://api.ft.com/system/FTCOM-METHODE"}]`
	unannotated  = `"annotations":[]`
	reannotated  = `"annotations":[{"id":"b"}]`
	showingImage = `{"image":[{"uuid":"` + targetID + `","status":"ok","content":{"title":"Quay",` + withRecipe + `}}]}`
)

// Revision n is dated n seconds after a minute before the start.
const (
	// untimed is a revision without a time.
	untimed = -1
	// ahead is added to a revision's number by a publisher whose clock is ten minutes fast.
	ahead = 660
)

var (
	start      = time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)
	embargoEnd = start.Add(3 * time.Hour)
	errDown    = errors.New("answered 503")
)

// instant is the least time by which a limit can be missed.
const instant = time.Microsecond

// scenarios are named stories, each of which starts with a document that nobody has heard of.
type scenarios map[string]func(*desk)

func (all scenarios) run(t *testing.T) {
	t.Helper()
	for name, scenario := range all {
		t.Run(name, func(t *testing.T) { scenario(newDesk(t)) })
	}
}

// desk has one document's memory, and answers what Decide asks for.
type desk struct {
	t        *testing.T
	now      time.Time
	memory   rules.Memory
	settings rules.Settings

	// stored and internal are nil for a 404.
	stored, internal    *model.Document
	skipsAll, allowsAll bool
	dependencies        string
	// lastSent has no message once Kafka has dropped it.
	lastSent rules.LastSent
	// failing has the facts that cannot be found out.
	failing map[rules.Fact]error
}

func newDesk(t *testing.T) *desk {
	return &desk{
		t: t, now: start, failing: map[rules.Fact]error{},
		settings: rules.Settings{Types: []string{"Article", ""}, Origins: []string{"tagger"}, Policy: true, Schemas: true},
	}
}

func stamp(n int) string {
	if n == untimed {
		return ""
	}
	return start.Add(time.Duration(n-60) * time.Second).Format(time.RFC3339)
}

// document has the members of base, and then the others, which replace those of the same name.
func document(base string, members ...string) *model.Document {
	object := rawjson.ObjectOf([]byte("{" + base + "}"))
	for _, member := range rawjson.ObjectOf([]byte("{" + strings.Join(members, ",") + "}")) {
		object = object.With(rawjson.Text(member.Name), member.Value)
	}
	return &model.Document{Raw: object.Append(nil), Object: object}
}

func title(n int) string { return fmt.Sprint("Edition ", n) }

func revision(n int, members ...string) *model.Document {
	base := fmt.Sprintf(`"uuid":%q,"type":"Article","lastModified":%q,"title":%q,"basePath":"/quay"`, id, stamp(n), title(n))
	return document(base, members...)
}

func internalOf(n int, members ...string) *model.Document {
	return document(fmt.Sprintf(`"id":%q,"lastModified":%q,"annotations":[{"id":"a"}]`, id, stamp(n)), members...)
}

// save gives upstream a revision, with no event.
func (d *desk) save(n int, members ...string) {
	stripped := revision(n, members...).Without("storyPackage").Without("note")
	d.stored = &model.Document{Raw: stripped.Append(nil), Object: stripped}
	d.internal = internalOf(n)
}

// lose makes upstream answer 404.
func (d *desk) lose() { d.stored, d.internal = nil, nil }

func (d *desk) pass(pause time.Duration) *desk {
	d.now = d.now.Add(pause)
	return d
}

func (d *desk) parseEvent(kind model.TriggerKind, origin string, body []byte) *model.Event {
	headers := model.Headers{
		{Name: model.HeaderRequestID, Value: "tid_event"},
		{Name: model.HeaderOrigin, Value: origin},
		{Name: model.HeaderContentType, Value: "application/" + string(kind)},
	}
	event, err := model.ParseEvent(model.Envelope{Headers: headers, Body: body}, kind, d.now, story.Identify)
	require.NoError(d.t, err)
	return event
}

// event is a content event that reaches Kafka now.
func (d *desk) event(n int, members ...string) *model.Event {
	return d.parseEvent(model.TriggerContent, contentOrigin, model.EventBody(contentURI, revision(n, members...)))
}

// emptyEvent has no payload, and may mean a delete.
func (d *desk) emptyEvent(n int) *model.Event {
	body := fmt.Appendf(nil, `{"contentUri":%q,"lastModified":%q,"payload":null}`, contentURI, stamp(n))
	return d.parseEvent(model.TriggerContent, contentOrigin, body)
}

func (d *desk) annotationsEvent(origin string) *model.Event {
	return d.parseEvent(model.TriggerAnnotations, origin, fmt.Appendf(nil, `{"contentUri":"urn:tags","payload":{"uuid":%q}}`, id))
}

func (d *desk) handle(event *model.Event) outcome {
	return d.decide(rules.Facts{Trigger: rules.Event, Event: event})
}

// announce handles a content event, and leaves upstream as it is.
func (d *desk) announce(n int, members ...string) outcome { return d.handle(d.event(n, members...)) }

// replay handles a content event whose record is too old to be trusted.
func (d *desk) replay(n int, members ...string) outcome {
	event := d.event(n, members...)
	event.Written = d.now.Add(-time.Hour)
	return d.handle(event)
}

func (d *desk) publish(n int, members ...string) outcome {
	d.save(n, members...)
	return d.announce(n, members...)
}

func (d *desk) delete(n int) outcome {
	d.lose()
	return d.announce(n, deleted)
}

func (d *desk) annotate() outcome { return d.handle(d.annotationsEvent(annotationsOrigin)) }

func (d *desk) look(trigger rules.Trigger) outcome {
	facts := rules.Facts{Trigger: trigger}
	if trigger.Kind == model.TriggerDependency {
		facts.Target = targetID
	}
	return d.decide(facts)
}

func (d *desk) audit() outcome { return d.look(rules.Audit) }

func (d *desk) recheck() outcome { return d.look(rules.Recheck) }

// outlastLag looks twice, so that the store has disagreed for long enough to be taken as right.
func (d *desk) outlastLag(trigger rules.Trigger) outcome {
	d.look(trigger)
	return d.pass(rules.MaxStoreLag).look(trigger)
}

// permit makes the look that follows when the brake lets a harm through.
func (d *desk) permit(harm rules.Harm) outcome {
	return d.decide(rules.Facts{Trigger: rules.Review, Permitted: harm})
}

func (d *desk) takeDown(scope rules.Scope) outcome {
	d.memory = d.memory.WithTakedown(scope, true, d.now)
	return d.look(rules.Takedown)
}

func (d *desk) undoTakedown(scope rules.Scope) outcome {
	d.memory = d.memory.WithTakedown(scope, false, d.now)
	return d.look(rules.Takedown)
}

// expireMessages makes Kafka drop the last message.
func (d *desk) expireMessages() { d.lastSent.Message = nil }

func (d *desk) complete(facts rules.Facts) rules.Facts {
	facts.Settings = &d.settings
	facts.UUID = id
	facts.TransactionID = "tid_look"
	facts.Upstream = new(rules.Upstream)
	return facts
}

// decide answers each need until there is a verdict, and keeps the new memory and the message.
func (d *desk) decide(facts rules.Facts) outcome {
	facts = d.complete(facts)
	o := outcome{t: d.t}
	for {
		o.Decision = rules.Decide(d.memory, facts, d.now)
		if o.Need.Fact == rules.NoFact {
			break
		}
		o.needs = append(o.needs, o.Need)
		require.Less(d.t, len(o.needs), 12, "the rules ask for ever")
		d.answer(&facts, o.Need)
	}
	require.Equal(d.t, o.Decision, rules.Decide(d.memory, facts, d.now), "the same arguments gave another decision")
	if o.Message != nil {
		require.Greater(d.t, o.Message.Version, d.memory.Delivery.Version)
		d.lastSent.Message = d.parseMessage(o.Message)
	}
	d.memory = o.Memory
	d.memory.Allowed.Names = nil // The store does not load them.
	return o
}

func (d *desk) parseMessage(sent *model.Combination) *model.Message {
	message, err := model.ParseMessage(sent.Append(nil, nil))
	require.NoError(d.t, err)
	return message
}

func (d *desk) answer(facts *rules.Facts, need rules.Need) {
	switch err := d.failing[need.Fact]; need.Fact {
	case rules.StoredContent:
		facts.Upstream.Stored = answered(d.stored, err)
	case rules.InternalContent:
		facts.Upstream.Internal = answered(d.internal, err)
	case rules.FilterRuling:
		facts.Upstream.Rule(need.Question, answered(d.rule(need.Question), err))
	case rules.ResolvedDependencies:
		facts.Dependencies = answered([]byte(d.dependencies), err)
	case rules.LastMessage:
		facts.LastSent = answered(d.lastSent, err)
	}
}

// answered gives no value with an error, as the clients do.
func answered[T any](value T, err error) rules.Answer[T] {
	if err != nil {
		var none T
		value = none
	}
	return rules.Answered(value, err)
}

func (d *desk) rule(q rules.Question) rules.Ruling {
	has := func(text string) bool { return bytes.Contains(q.Input(), []byte(text)) }
	if q.Filter == rules.Schema {
		return rules.Ruling{Refused: has(invalid), Why: "no text"}
	}
	skips := d.skipsAll || has(restricted) || q.Filter == rules.ContentRule && has("unready")
	return rules.Ruling{Refused: skips && !d.allowsAll, Why: "not for readers"}
}
