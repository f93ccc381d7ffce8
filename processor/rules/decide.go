// Package rules decides what becomes of a document. It is the product's state machine, and does no I/O and reads no clock.
//
// A look is one evaluation of a document, and every trigger means "look at this document again". Decide takes the document's
// Memory and the Facts gathered so far. It returns either the next fact that it needs, or a verdict with the new memory, the
// message and the work that must follow.
//
// A document is "out" while consumers are meant to hold it. A target is a document that another, its dependant, shows a copy of. An answer
// is provisional if it may change without an event, and is then rechecked.
//
// Start with decide.go. Its steps are in freshness.go and filters.go, and harm.go says which changes wait for the brake.
package rules

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"post-publication-combiner/model"
)

// Verdict is what may be public of a document.
type Verdict string

// The verdicts.
const (
	// Show is a revision that every filter has passed as it will be sent.
	Show Verdict = "show"
	// Remove means that nothing of the document may be public.
	Remove Verdict = "remove"
	// Keep leaves the last message standing, less whatever has since been removed from it.
	Keep Verdict = "keep"
	// Wait means that the facts are incomplete, or disagree.
	Wait Verdict = "wait"
)

// Reason is why a document's content is not sent. The values are metric labels.
type Reason string

// The reasons.
const (
	ReasonOrigin    Reason = "origin"
	ReasonType      Reason = "type"
	ReasonPolicy    Reason = "policy"
	ReasonRelease   Reason = "not_public"
	ReasonSchema    Reason = "schema"
	ReasonTakedown  Reason = "takedown"
	ReasonDeleted   Reason = "deleted"
	ReasonNothing   Reason = "nothing"
	ReasonUnchanged Reason = "unchanged"
	ReasonBrake     Reason = "brake"
	// The remaining reasons go with the verdict Wait.
	ReasonLag     Reason = "lag"
	ReasonFailure Reason = "failure"
	ReasonStop    Reason = "stop"
)

// Decision is Decide's answer. While it has a Need, nothing else in it is set.
type Decision struct {
	Need Need

	Verdict Verdict
	// Reason is empty if the content is sent. Detail explains the reason to an operator.
	Reason Reason
	Detail string

	// Memory is as it will be once the message is acknowledged.
	Memory Memory
	// Message is nil where there is nothing to send.
	Message *model.Combination
	Headers model.Headers

	// Removes is set where something that could be shown until now no longer may be.
	Removes bool
	// Announces is set if the document's dependants may have to be sent again.
	Announces bool
	// NeedsReview is set where the combined topic is owed something that this look does not send.
	NeedsReview bool
	// NeedsRecheck is set where the verdict rests on an answer that may be temporary.
	NeedsRecheck bool
	// Harm classifies the change that the look has found, whether the change is made or held.
	Harm Harm
	// Hold is set if the change waits for the brake. EndsHold is set if no change of the document waits any longer.
	Hold     *Hold
	EndsHold bool
	// LookAgain is a time at which the verdict may change by itself, or zero.
	LookAgain time.Time
}

// look is one evaluation of the steps.
type look struct {
	Facts
	now time.Time
	// before is the memory as it was given, and memory as the steps change it.
	before, memory Memory
	arrival        arrival

	content, internal *model.Document
	// fromEvent is set where content is the event's payload.
	fromEvent bool
	// skippedEvent is the content rule's ruling on the event itself.
	skippedEvent Ruling
	// provisional is set where an answer may be temporary.
	provisional bool
	lookAgain   time.Time
	harm        Harm
	hold        *Hold
}

// finding is the result of the step that ends a look: a fact that is needed, or a verdict and the state that it leads to.
type finding struct {
	need    Need
	verdict Verdict
	state   State
	reason  Reason
	detail  string
	err     error
	// learnedNothing is set if the look says nothing about the document, whose state then stays as it was.
	learnedNothing bool
	// byLasting404 is set for a removal whose only evidence is that the store has answered 404 for longer than MaxStoreLag.
	byLasting404 bool
	// insteadOf is the harmful finding that this finding replaces while the change is held.
	insteadOf *finding
	// lastMessage is the last message without whatever has been removed since, if the verdict Keep has to send it again.
	lastMessage *model.Combination
}

// isConclusive reports whether the finding says what should become of the document.
func (f *finding) isConclusive() bool {
	return f.need.Fact == NoFact && f.verdict != Wait && !f.learnedNothing
}

// A step returns nil to go on to the next.
type step func(*look) *finding

// documentSteps are the rules, in their order.
var documentSteps = []step{
	(*look).checkStopping,
	(*look).checkOrigin,
	(*look).checkTakedown,
	(*look).checkEvent,
	(*look).findContent,
	(*look).recoverPackages,
	(*look).checkPolicy,
	(*look).checkRelease,
	(*look).checkType,
	(*look).checkSchema,
	(*look).findInternal,
	(*look).findDependencies,
	(*look).recoverParts,
}

// Decide looks at a document. The same arguments always give the same decision.
func Decide(memory Memory, facts Facts, now time.Time) Decision {
	l := newLook(memory, facts, now)
	defer l.release()
	found := l.take(documentSteps)
	if found == nil {
		found = l.show()
	}
	found = l.spareUnrecorded(found)
	found = l.checkHarm(found)
	found = l.checkOutlived(found)
	found = l.fallBackToLastMessage(found)
	if found.need.Fact != NoFact {
		return Decision{Need: found.need}
	}
	return l.conclude(found)
}

// lookPool saves an eighth of all that an event allocates: a look is large, and Decide runs again after each new fact.
var lookPool = sync.Pool{New: func() any { return new(look) }}

func (l *look) release() {
	*l = look{}
	lookPool.Put(l)
}

func newLook(memory Memory, facts Facts, now time.Time) *look {
	l := lookPool.Get().(*look)
	*l = look{Facts: facts, now: now, before: memory, memory: memory}
	if l.Trigger.DistrustsTopic {
		l.memory.Delivery.forgetSent()
	}
	if l.Event == nil || l.Event.Kind != model.TriggerContent {
		return l
	}
	// A copy of an event that has been overtaken is no news, and disputes nothing.
	if at := l.Event.Time(now); !l.Trigger.Repeats && at != 0 && at < memory.Newest.Time {
		l.Event = nil
		return l
	}
	l.arrival = l.memory.observe(l.Event, l.SeenBefore, now)
	return l
}

func (l *look) take(steps []step) *finding {
	for _, next := range steps {
		if found := next(l); found != nil {
			return found
		}
	}
	return nil
}

// await returns nil if a fact is available. Otherwise it returns the finding that asks for the fact, or that waits after its failure.
func await[T any](answer Answer[T], need Need) *finding {
	switch {
	case !answer.Known:
		return &finding{need: need}
	case answer.Err != nil:
		return failed(answer.Err)
	}
	return nil
}

func (l *look) checkStopping() *finding {
	if l.Stopping {
		return wait(ReasonStop, "its replica stopped, or had to let other documents through")
	}
	return nil
}

func (l *look) show() *finding {
	if l.Refused != nil {
		return failed(l.Refused)
	}
	if l.content == nil {
		return &finding{verdict: Show, state: Annotated}
	}
	return &finding{verdict: Show, state: Published}
}

func remove(state State, reason Reason, format string, args ...any) *finding {
	return &finding{verdict: Remove, state: state, reason: reason, detail: fmt.Sprintf(format, args...)}
}

// keep returns the finding for a revision that cannot be sent, but is no reason to remove an earlier revision.
func (l *look) keep(reason Reason, format string, args ...any) *finding {
	state := l.memory.State
	switch {
	case state.hasContent():
		state = Kept
	case state == Unknown || state.Removed():
		state = Unsent
	}
	return &finding{verdict: Keep, state: state, reason: reason, detail: fmt.Sprintf(format, args...)}
}

// leave is keep for a look that has learned nothing, so the document's state stays as it is.
func (l *look) leave(reason Reason, format string, args ...any) *finding {
	found := l.keep(reason, format, args...)
	found.learnedNothing = true
	if l.memory.State != Unknown {
		found.state = l.memory.State
	}
	return found
}

func wait(reason Reason, format string, args ...any) *finding {
	return &finding{verdict: Wait, reason: reason, detail: fmt.Sprintf(format, args...)}
}

// failed returns the finding that waits for a service which has failed, or is behind.
func failed(err error) *finding {
	if errors.Is(err, ErrLag) {
		return &finding{verdict: Wait, reason: ReasonLag, detail: err.Error(), err: err}
	}
	return &finding{verdict: Wait, reason: ReasonFailure, detail: err.Error(), err: err}
}
