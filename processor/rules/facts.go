package rules

import (
	"post-publication-combiner/model"
)

// Settings are the operator's choices that bear on a verdict.
type Settings struct {
	// Types are the content types that are sent, and Origins the sources whose annotations are accepted.
	Types, Origins []string
	// AllTypes sends every type, and OwnStore is set with the built-in content store.
	AllTypes, OwnStore bool
	// HoldsAnyFormat holds back a document that has any format's draft or schedule members, and not only its own format's. It is false in a
	// plain replacement of the original service, which sent such documents.
	HoldsAnyFormat bool
	// Policy is set if there is a policy agent, and Schemas if there are backend schemas.
	Policy, Schemas bool
}

// Facts is why a document is looked at, and what has been found out so far. Decide asks for what it lacks.
type Facts struct {
	Settings *Settings
	UUID     model.UUID
	Trigger  Trigger
	// TransactionID is the id of the request that caused the look. Target is the dependency that has changed, or "".
	TransactionID string
	Target        model.UUID
	// Event is the trigger's event or, in a recheck, the skipped event that is checked again. It may be nil.
	Event *model.Event
	// SeenBefore is set where an earlier look has observed the event, and has had to wait.
	SeenBefore bool
	// Permitted is the harm that the brake has let through for this look, or Harmless.
	Permitted Harm
	// Stopping is set where there is no time to find anything out.
	Stopping bool
	// Refused is why Kafka would not take the message that showed the document, or nil.
	Refused error

	// Upstream may be shared by looks at one document whose triggers all came before it was read.
	Upstream *Upstream
	// Dependencies is the encoded "dependencies" member for the message.
	Dependencies Answer[[]byte]
	LastSent     Answer[LastSent]
}

// Upstream is what the services have answered about one document.
type Upstream struct {
	// Stored is the document store's answer or, if it lacks the document, the collections service's. Internal is the internal
	// content. A Value is nil after a 404.
	Stored, Internal Answer[*model.Document]
	rulings          map[questionKey]Answer[Ruling]
}

// Answer is a fact, or the failure to find it out.
type Answer[T any] struct {
	Known bool
	Value T
	Err   error
}

// Answered makes an Answer from a call's results.
func Answered[T any](value T, err error) Answer[T] { return Answer[T]{true, value, err} }

// LastSent is what consumers hold of a document.
type LastSent struct {
	// Message is the document's last message, or nil where Kafka no longer has it.
	Message *model.Message
	// Targets has the memory of each target that the message may show.
	Targets map[model.UUID]Memory
}

// Filter is one of the things that can refuse a document.
type Filter int

// The filters.
const (
	// ContentRule judges an event, and MetadataRule a document that was read from upstream.
	ContentRule Filter = iota
	MetadataRule
	Schema
)

// Question asks a filter about a document.
type Question struct {
	Filter  Filter
	Subject *model.Document
	// Event is the event that carried the subject. If it is nil, the content rule gets an event made up from ContentURI.
	Event      *model.Event
	ContentURI string
}

// Input is the JSON that the filter judges.
func (q Question) Input() []byte {
	switch {
	case q.Filter != ContentRule:
		return q.Subject.Raw
	case q.Event != nil:
		return q.Event.Body
	}
	return model.EventBody(q.ContentURI, q.Subject)
}

type questionKey struct {
	filter     Filter
	subject    model.Digest
	contentURI string
}

func (q Question) key() questionKey { return questionKey{q.Filter, q.Subject.Digest(), q.ContentURI} }

// Ruling is a filter's answer.
type Ruling struct {
	Refused bool
	Why     string
}

// Rule notes the answer to a question.
func (u *Upstream) Rule(q Question, answer Answer[Ruling]) {
	if u.rulings == nil {
		u.rulings = map[questionKey]Answer[Ruling]{}
	}
	u.rulings[q.key()] = answer
}

// Fact names a member of Facts.
type Fact int

// The facts that Decide can ask for.
const (
	NoFact Fact = iota
	StoredContent
	InternalContent
	FilterRuling
	ResolvedDependencies
	LastMessage
)

// Need is the next fact to find out.
type Need struct {
	Fact     Fact
	Question Question
	// Content is the document whose dependencies are wanted.
	Content *model.Document
	// InternalNext says that internal content will most likely be wanted too, and is best read meanwhile.
	InternalNext bool
}
