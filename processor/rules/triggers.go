package rules

import (
	"time"

	"post-publication-combiner/model"
)

// Topic is where a trigger's messages go.
type Topic int

// The topics.
const (
	Combined Topic = iota
	Forced
)

// Priority is a look's share of the upstream services, and its place among the looks at its document.
type Priority int

// The priorities.
const (
	// Background requests give way to live ones.
	Background Priority = iota
	Live
	// Urgent looks wait for no other look at the document, and for upstream only until UrgentTimeout.
	Urgent
)

// UrgentTimeout is how long a removal waits for upstream before it falls back to the last message.
const UrgentTimeout = 700 * time.Millisecond

// Headers says whose headers a message has.
type Headers int

// The sources of headers.
const (
	// OfDocument are the headers of the last allowed content event. Consumers tell kinds of content apart by those headers.
	OfDocument Headers = iota
	OfEvent
	// OfForce are the headers that the original service gives a force request's message.
	OfForce
)

// Cause says whether anybody has asked for the changes that a look finds, and so whether they pass through the brake.
type Cause int

// The causes.
const (
	// Unannounced is a look that nobody has asked to change the document. Its harmful changes wait for the brake.
	Unannounced Cause = iota
	// FollowUp is a look that an earlier verdict has called for. It may undo that verdict, and is otherwise Unannounced.
	FollowUp
	// Announced is the document's own event, a takedown or a force request.
	Announced
)

// Trigger is a reason to look at a document. It says where a message goes, how soon, and whether it waits for the brake.
// The rules read its columns and never its name, so the same facts give the same verdict under every trigger.
type Trigger struct {
	// Name is for logs, traces and operators.
	Name string
	// Kind is the message's trigger.kind. It is "" where the message takes its event's kind.
	Kind     model.TriggerKind
	Cause    Cause
	Topic    Topic
	Priority Priority
	Headers  Headers
	// Repeats sends a message even though it says the same as the last.
	Repeats bool
	// SkipsDeletes sends content or nothing. A delete that the look finds due is left to a Review.
	SkipsDeletes bool
	// FallsBackToLastMessage sends the last message again, less what has been removed, where no new one can be made.
	FallsBackToLastMessage bool
	// DistrustsTopic assumes that the topic may end with any of the document's earlier messages.
	DistrustsTopic bool
	// TakesOver assumes that consumers may hold a message which the replaced service sent.
	TakesOver bool
}

// The table of triggers. docs/architecture.md has the same table in words.
var (
	// Event is a content or annotations event.
	Event = Trigger{Name: "event", Cause: Announced, Priority: Live, Headers: OfEvent, Repeats: true}
	// Delete is a copy of a delete event, which acts if the event itself is held up in the work topic.
	Delete = Trigger{Name: "delete", Cause: Announced, Priority: Urgent, Headers: OfEvent}
	// Force is an operator's request for one document.
	Force = Trigger{
		Name: "force", Kind: model.TriggerForce, Cause: Announced, Topic: Forced, Priority: Live, Headers: OfForce,
		Repeats: true, SkipsDeletes: true,
	}
	// Takedown follows the start or the end of a takedown, of the whole document or of its recipes.
	Takedown = Trigger{
		Name: "takedown", Kind: model.TriggerWithdrawn, Cause: Announced, Priority: Urgent, Repeats: true, FallsBackToLastMessage: true,
	}

	// Recheck follows a verdict that rests on an answer which may be temporary, or that ends at a known time.
	Recheck = Trigger{Name: "recheck", Kind: model.TriggerRecheck, Cause: FollowUp}

	// Reindex is one document of a reindex.
	Reindex = Trigger{Name: "reindex", Kind: model.TriggerReindex, Topic: Forced, Repeats: true, TakesOver: true}
	// Audit is one document of a full pass or of the background audit, or another look at a held document.
	Audit = Trigger{Name: "audit", Kind: model.TriggerRecheck}
	// Review finishes what another look could not, such as a change that the brake has since let through.
	Review = Trigger{Name: "review", Kind: model.TriggerRecheck, Priority: Live}
	// Refresh follows a change of one of the document's targets.
	Refresh = Trigger{Name: "refresh", Kind: model.TriggerDependency}
	// Retract follows the removal of one of the document's targets.
	Retract = Trigger{Name: "retract", Kind: model.TriggerDependency, Priority: Urgent, FallsBackToLastMessage: true}
	// Resend follows a write that has reached the topic after a later one, or a message that the outputs lack.
	Resend = Trigger{Name: "resend", Kind: model.TriggerRecheck, Repeats: true, FallsBackToLastMessage: true, DistrustsTopic: true}
)

// At returns the trigger with another priority.
func (t Trigger) At(priority Priority) Trigger {
	t.Priority = priority
	return t
}

// To returns the trigger with another topic.
func (t Trigger) To(topic Topic) Trigger {
	t.Topic = topic
	return t
}

// alwaysRechecks reports whether a look follows up every provisional answer with rechecks. Other looks do so only when
// they have found something new, so that a pass over an unchanged archive queues no work.
func (t Trigger) alwaysRechecks() bool { return t.Cause != Unannounced && t.Topic == Combined }
