package rules_test

import (
	"bytes"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/processor/rules"
)

const (
	id         = "5d3c0000-0000-4000-8000-000000000001"
	restricted = `"desk":"legal"`
	invalid    = `"title":7`
)

var start = time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)

// desk has one document's memory, and answers what Decide asks for.
type desk struct {
	t      *testing.T
	now    time.Time
	memory rules.Memory
	// stored is nil for a 404, and failure is what every read ends with.
	stored  *model.Document
	failure error
}

func (d *desk) revision(n int, member string) *model.Document {
	stamp := start.Add(time.Duration(n-60) * time.Second).Format(time.RFC3339)
	document, err := model.ParseDocument(fmt.Appendf(nil, `{"uuid":%q,"lastModified":%q,%s}`, id, stamp, member))
	require.NoError(d.t, err)
	return document
}

func (d *desk) announce(payload *model.Document) rules.Decision {
	event, err := model.ParseEvent(model.Envelope{Body: model.EventBody("http://publisher.example/"+id, payload)}, model.TriggerContent, d.now, story.Identify)
	require.NoError(d.t, err)
	return d.decide(rules.Event, event)
}

func (d *desk) publish(n int, member string) rules.Decision {
	d.stored = d.revision(n, member)
	return d.announce(d.stored)
}

func (d *desk) delete(n int) rules.Decision {
	d.stored = nil
	return d.announce(d.revision(n, `"deleted":true`))
}

func (d *desk) lookAfter(pause time.Duration, trigger rules.Trigger) rules.Decision {
	d.now = d.now.Add(pause)
	return d.decide(trigger, nil)
}

func (d *desk) decide(trigger rules.Trigger, event *model.Event) rules.Decision {
	settings := &rules.Settings{Types: []string{"Article", ""}, Policy: true, Schemas: true}
	facts := rules.Facts{Settings: settings, UUID: id, Trigger: trigger, Event: event, Upstream: new(rules.Upstream)}
	for {
		decision := rules.Decide(d.memory, facts, d.now)
		switch need := decision.Need; need.Fact {
		case rules.NoFact:
			require.Equal(d.t, decision, rules.Decide(d.memory, facts, d.now), "the same arguments gave another decision")
			d.memory = decision.Memory
			return decision
		case rules.StoredContent:
			facts.Upstream.Stored = rules.Answered(d.stored, d.failure)
		case rules.InternalContent:
			facts.Upstream.Internal = rules.Answered(d.stored, d.failure)
		case rules.FilterRuling:
			refusal := restricted
			if need.Question.Filter == rules.Schema {
				refusal = invalid
			}
			facts.Upstream.Rule(need.Question, rules.Answered(rules.Ruling{Refused: bytes.Contains(need.Question.Input(), []byte(refusal))}, nil))
		case rules.ResolvedDependencies:
			facts.Dependencies = rules.Answered([]byte("{}"), nil)
		case rules.LastMessage:
			facts.LastSent = rules.Answered(rules.LastSent{}, nil)
		}
	}
}

// outcome is the part of a decision that consumers and operators see.
type outcome struct {
	verdict rules.Verdict
	reason  rules.Reason
	state   rules.State
	sends   bool
}

func TestWhatBecomesOfAPublishedDocument(t *testing.T) {
	const article = `"type":"Article"`
	for name, c := range map[string]struct {
		then func(*desk) rules.Decision
		want outcome
	}{
		"a newer revision is sent": {
			func(d *desk) rules.Decision { return d.publish(2, article) },
			outcome{rules.Show, "", rules.Published, true},
		},
		"a recheck that finds nothing new sends nothing": {
			func(d *desk) rules.Decision { return d.lookAfter(time.Minute, rules.Recheck) },
			outcome{rules.Show, rules.ReasonUnchanged, rules.Published, false},
		},
		"a restricted revision withdraws it": {
			func(d *desk) rules.Decision { return d.publish(2, restricted) },
			outcome{rules.Remove, rules.ReasonPolicy, rules.Withdrawn, true},
		},
		"a type that is not accepted is deleted for consumers, and stays for dependants": {
			func(d *desk) rules.Decision { return d.publish(2, `"type":"Ledger"`) },
			outcome{rules.Remove, rules.ReasonType, rules.Unsent, true},
		},
		"a revision that fails its schema leaves the last valid one": {
			func(d *desk) rules.Decision { return d.publish(2, invalid) },
			outcome{rules.Keep, rules.ReasonSchema, rules.Kept, false},
		},
		"a failing upstream is waited for": {
			func(d *desk) rules.Decision {
				d.failure = errors.New("503")
				return d.publish(2, article)
			},
			outcome{rules.Wait, rules.ReasonFailure, rules.Published, false},
		},
		"a store that is behind is waited for": {
			func(d *desk) rules.Decision {
				d.stored = d.revision(0, article)
				return d.lookAfter(time.Second, rules.Refresh)
			},
			outcome{rules.Wait, rules.ReasonLag, rules.Published, false},
		},
		"a delete outlasts a store that still has the document": {
			func(d *desk) rules.Decision {
				d.delete(2)
				d.stored = d.revision(1, article)
				d.lookAfter(time.Hour, rules.Recheck)
				return d.lookAfter(time.Hour, rules.Recheck)
			},
			outcome{rules.Remove, rules.ReasonDeleted, rules.Deleted, false},
		},
		"a revision after a delete brings it back": {
			func(d *desk) rules.Decision {
				d.delete(2)
				return d.publish(3, article)
			},
			outcome{rules.Show, "", rules.Published, true},
		},
		"a takedown needs no upstream, and outlasts a newer revision": {
			func(d *desk) rules.Decision {
				d.failure = errors.New("503")
				d.memory = d.memory.WithTakedown(rules.WholeDocument, true, d.now)
				require.True(d.t, d.lookAfter(0, rules.Takedown).Message.Deleted)
				return d.publish(2, article)
			},
			outcome{rules.Remove, rules.ReasonTakedown, rules.TakenDown, false},
		},
		"a lasting 404 that an audit finds waits for the brake": {
			func(d *desk) rules.Decision {
				d.stored = nil
				d.lookAfter(time.Hour, rules.Audit)
				return d.lookAfter(rules.MaxStoreLag, rules.Audit)
			},
			outcome{rules.Keep, rules.ReasonBrake, rules.Published, false},
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := &desk{t: t, now: start}
			require.NotNil(t, d.publish(1, article).Message)
			decision := c.then(d)
			assert.Equal(t, c.want, outcome{decision.Verdict, decision.Reason, decision.Memory.State, decision.Message != nil})
		})
	}
}
