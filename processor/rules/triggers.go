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

// Priority is a trigger's share of upstream and of its document.
type Priority int

// The priorities.
const (
	// Background requests give way to live ones.
	Background Priority = iota
	Live
	// Urgent looks wait for no other look at the document, and for upstream only UrgentPatience.
	Urgent
)

// UrgentPatience is how long a removal waits for upstream before it makes do with the last message.
const UrgentPatience = 700 * time.Millisecond

// Headers says whose headers a message has.
type Headers int

// The sources of headers.
const (
	// OfDocument are those of the last allowed content event, since consumers tell kinds of content by them.
	OfDocument Headers = iota
	OfEvent
	// OfForce are the original service's for a force request.
	OfForce
)

// Trigger is a reason to look at a document. It never decides what may be shown: only where the message goes, how
// soon, and whether it goes although nothing has changed.
type Trigger struct {
	// Name is also the kind of job that makes the look, where that comes from the queue.
	Name string
	// Kind is the message's trigger.kind. It is "" where that is the event's own.
	Kind     model.TriggerKind
	Topic    Topic
	Priority Priority
	// Repeats sends a message that says the same as the last.
	Repeats bool
	Headers Headers
	// Pass marks a look that is one of many at documents which nothing has announced. Its removals wait for the brake.
	Pass bool
}

// The table of triggers. docs/architecture.md has the same, in words.
var (
	// Event is a content or annotations event, and Parked the same once it has had to wait.
	Event  = Trigger{Name: "event", Priority: Live, Repeats: true, Headers: OfEvent}
	Parked = Trigger{Name: "parked", Priority: Background, Repeats: true, Headers: OfEvent}
	// Delete is a copy of a delete event, which passes the work topic should that be held up.
	Delete = Trigger{Name: "delete", Priority: Urgent, Headers: OfEvent}

	Force = Trigger{Name: "force", Kind: model.TriggerForce, Topic: Forced, Priority: Live, Repeats: true, Headers: OfForce}
	// Reindex goes to the topic that its operator chose: see ReindexCombined.
	Reindex         = Trigger{Name: "reindex", Kind: model.TriggerReindex, Topic: Forced, Priority: Background, Repeats: true, Pass: true}
	ReindexCombined = Trigger{Name: "reindex", Kind: model.TriggerReindex, Priority: Background, Repeats: true, Pass: true}
	Audit           = Trigger{Name: "audit", Kind: model.TriggerRecheck, Priority: Background, Pass: true}
	// Patrol is the audit that runs in the background.
	Patrol = Trigger{Name: "patrol", Kind: model.TriggerRecheck, Priority: Background, Pass: true}
	// Held is a removal that a pass has found, and that waits for the brake.
	Held = Trigger{Name: "held", Kind: model.TriggerRecheck, Priority: Background, Pass: true}
	// Released is the same once the brake has let it through.
	Released = Trigger{Name: "released", Kind: model.TriggerRecheck, Priority: Live, Pass: true}

	// Takedown follows a takedown of the whole document, and Amend that of its recipes, or the end of either.
	Takedown = Trigger{Name: "takedown", Kind: model.TriggerRecheck, Priority: Urgent, Repeats: true}
	Amend    = Trigger{Name: "amend", Kind: model.TriggerRecheck, Priority: Urgent, Repeats: true}

	// Refresh follows a change of one of the document's targets, and Retract the removal of one.
	Refresh = Trigger{Name: "refresh", Kind: model.TriggerDependency, Priority: Background}
	Retract = Trigger{Name: "retract", Kind: model.TriggerDependency, Priority: Urgent}

	// Recheck is a second look after a doubtful answer, and Review finishes what another look could not.
	Recheck = Trigger{Name: "recheck", Kind: model.TriggerRecheck, Priority: Background}
	Review  = Trigger{Name: "review", Kind: model.TriggerRecheck, Priority: Live}
	// Timed comes at a time at which a verdict changes by itself.
	Timed = Trigger{Name: "timed", Kind: model.TriggerRecheck, Priority: Live}
	// Resend follows a write that has reached the topic after a later one.
	Resend = Trigger{Name: "resend", Kind: model.TriggerRecheck, Priority: Background, Repeats: true}
)

// recheckAfter counts from the doubtful answer. The second leaves time to wait out a lagging store within 90 s.
var recheckAfter = [...]time.Duration{15 * time.Second, 55 * time.Second, 10 * time.Minute, time.Hour}

// NextRecheck is when to look again after a doubtful answer. It is zero after the last time.
func NextRecheck(doubted, now time.Time) time.Time {
	for _, after := range recheckAfter {
		if next := doubted.Add(after); next.After(now.Add(time.Second)) {
			return next
		}
	}
	return time.Time{}
}

// LongestRetry is the longest pause between two looks that have failed.
const LongestRetry = 5 * time.Minute

// RetryAfter is the pause after a number of looks have had to wait. A store that is behind is asked often, since it soon
// catches up, or else is taken as right.
func RetryAfter(reason Reason, failures int) time.Duration {
	pause := time.Second << min(failures-1, 10)
	switch reason {
	case ReasonStop:
		return 0
	case ReasonLag:
		return min(pause, 2*time.Second)
	}
	return min(pause, LongestRetry)
}
