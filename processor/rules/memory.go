package rules

import (
	"fmt"
	"time"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
)

// State is what has become of a document. docs/architecture.md draws the transitions. The values are stored.
type State string

// The states.
const (
	// Unknown is a document that the service has never looked at.
	Unknown State = ""
	// Unsent has no message out, for a reason such as its type. Its dependants may still show it.
	Unsent State = "unsent"
	// Annotated has only its annotations out, since upstream has no content.
	Annotated State = "annotated"
	Published State = "published"
	// Kept has an earlier revision out, since its newest cannot be sent.
	Kept State = "kept"
	// Deleted was removed by its publisher, Withdrawn by the policy or by a revision that is not public, and TakenDown by an operator.
	Deleted   State = "deleted"
	Withdrawn State = "withdrawn"
	TakenDown State = "taken down"
)

// Out reports whether consumers are meant to hold something of the document.
func (s State) Out() bool { return s == Annotated || s.hasContent() }

func (s State) hasContent() bool { return s == Published || s == Kept }

// Removed reports whether nothing may show the document, not even a dependant.
func (s State) Removed() bool { return s == Deleted || s == Withdrawn || s == TakenDown }

// Scope is what is taken down of a document: a set of these bits, which are stored.
type Scope int

// The scopes.
const (
	WholeDocument Scope = 1
	RecipesOnly   Scope = 2
)

// Has reports whether a scope is in the set.
func (s Scope) Has(scope Scope) bool { return s&scope != 0 }

// String names a single scope.
func (s Scope) String() string {
	if s == RecipesOnly {
		return "recipes"
	}
	return "document"
}

// MarshalText encodes the scope as String does.
func (s Scope) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText is the reverse of MarshalText.
func (s *Scope) UnmarshalText(text []byte) error {
	*s = WholeDocument
	if string(text) == RecipesOnly.String() {
		*s = RecipesOnly
	}
	return nil
}

// Memory is all that is remembered about a document: its state, and the evidence that later answers are compared with.
type Memory struct {
	State State
	// Takedown is changed only by operators.
	Takedown Scope
	Newest   Newest
	Allowed  Allowed
	Delivery Delivery
	// KeptBack is ReasonPolicy or ReasonType where that filter keeps the document, or its newest revision, from consumers.
	KeptBack Reason
	// Exposed is set where the document was kept back, and has been let out without an event.
	Exposed bool
	// Inherited is set where the policy skips the document, and consumers may hold it from the service that this one replaces.
	Inherited bool
	// Regained is set if a removal was read back from its message after a rewind, so the revision behind it is unknown: see WithMessage.
	Regained bool
	// Checked is when a look last came to a verdict.
	Checked time.Time
}

// isShown reports whether consumers may hold something of the document: its own message, or a copy in a dependant's.
func (m Memory) isShown() bool { return m.State.Out() || m.State == Unsent && m.Allowed.Digest != 0 }

// Allowed is what is remembered of the last revision that passed the policy.
type Allowed struct {
	Time model.Instant
	// Digest is the digest of the revision's content, or 0 while dependants may not see it.
	Digest model.Digest
	// Parts are the parts of the last message that showed the document.
	Parts Parts
	// Origin and ContentType are headers of the revision's event. ImpliedOrigin stands in for Origin if the document has had no event.
	Origin, ContentType, ImpliedOrigin string
	// LastModified is what a delete message about the document carries.
	LastModified string

	// Title, Type and Published are for operators. The title goes when the document is removed.
	Title, Type string
	Published   time.Time
	// Names is nil unless a look has just read them.
	Names []string
}

// Describe records a revision's title, type and time of publication, for operators.
func (a *Allowed) Describe(content *model.Document) {
	a.noteTitle(content)
	a.Type, a.Published = fmt.Sprintf("%.200s", story.Type(content)), story.Published(content)
}

func (a *Allowed) noteTitle(content *model.Document) {
	a.Title = fmt.Sprintf("%.200s", story.Title(content))
}

// Unsettled is the value of Delivery.Sent from when a message gets its version until Kafka has acknowledged it. It cannot collide with a
// real digest, since those are odd.
const Unsettled model.Digest = 2

// Delivery is what has been written to the topics.
type Delivery struct {
	// Version is the version of the last message on either topic, and CombinedVersion of the last on the combined topic.
	Version, CombinedVersion int64
	// RemovedAt is the version of the last removal. Whatever was derived from an earlier message may show something that has been removed.
	RemovedAt int64
	// Sent is the digest of the message that consumers are known to end with, Unsettled, or 0.
	Sent model.Digest
}

// versionGap is the least step from a message's version to the document's next version. The versions in between are for the outputs'
// stand-ins: each removal that edits the message raises its version by one.
const versionGap = 100

// next is the version of a message or a removal that happens now.
func (d Delivery) next(now time.Time) int64 {
	return max(now.UnixMicro(), d.Version+versionGap, d.RemovedAt+2)
}

// noteRemoval gives a removal its version. It forgets what was sent, since the outputs may drop the document before any message says so.
func (d *Delivery) noteRemoval(now time.Time) {
	d.RemovedAt = d.next(now)
	if d.Sent != model.DeleteDigest {
		d.forgetSent()
	}
}

func (d *Delivery) forgetSent() {
	if d.Sent != Unsettled {
		d.Sent = 0
	}
}

// OwesDelete reports whether consumers may hold the document, so that removing it takes a delete message. After a takedown that includes
// what another service may have sent.
func (m Memory) OwesDelete() bool {
	return m.Delivery.Sent != model.DeleteDigest && (m.Delivery.Version != 0 || m.Takedown.Has(WholeDocument))
}

// WithTakedown returns the memory once an operator has made or ended a takedown.
func (m Memory) WithTakedown(scope Scope, down bool, now time.Time) Memory {
	if !down {
		m.Takedown &^= scope
		return m
	}
	m.Takedown |= scope
	m.Delivery.noteRemoval(now)
	if scope == WholeDocument {
		m.State = TakenDown
		m.Allowed.Title = ""
	}
	return m
}

// Describe gives the state as operators are shown it, and a sentence about it.
func (m Memory) Describe() (state, summary string) {
	switch {
	case m.Takedown.Has(WholeDocument):
		return "taken down", "An operator has taken it down."
	case m.State == Unknown:
		return "never received", "No event about this document has been combined."
	case m.State == Published:
		return "published", "Its content is out."
	case m.State == Kept:
		return "published", "An earlier revision is out, since its newest cannot be sent."
	case m.State == Annotated:
		return "annotations only", "Its annotations are out, but upstream has no content for it."
	case m.State == Deleted && m.Newest.Presence == Gone:
		return "deleted", "Its publisher has deleted it."
	case m.State == Deleted:
		return "deleted", "No delete event came, but the document store no longer has it."
	case m.Delivery.Version != 0:
		return "withdrawn", "Its last message is a delete, although its publisher has not deleted it."
	}
	return "not sent", "No message about it has been sent."
}

// Forget undoes what was remembered about messages that Kafka has refused.
func (m *Memory) Forget(before Memory) {
	m.State = before.State
	m.Allowed = before.Allowed
	m.KeptBack = before.KeptBack
	m.Exposed = before.Exposed
	m.Delivery.Version = before.Delivery.Version
	m.Delivery.CombinedVersion = before.Delivery.CombinedVersion
	m.Delivery.Sent = before.Delivery.Sent
}
