package rules

import (
	"errors"
	"time"

	"post-publication-combiner/model"
)

const (
	// LagPatience is how long the document store may disagree with the events before it is taken as right.
	LagPatience = 30 * time.Second
	// returnPatience is that for bringing back the very revision that was removed, which is what a replay and a
	// lagging store together look like.
	returnPatience = 10 * time.Minute
)

// findContent settles which revision is the current one.
func (l *look) findContent() *finding {
	if l.Settings.OwnStore {
		return l.findOwnContent()
	}
	return l.findUpstreamContent()
}

// findUpstreamContent takes the event's revision where that can be trusted, and else the store's.
func (l *look) findUpstreamContent() *finding {
	if l.arrival == trusted && l.Event.IsDelete() {
		return deleted()
	}
	if l.arrival == trusted {
		l.usePayload()
		return nil
	}
	if found := await(l.Upstream.Stored, Need{Fact: StoredContent, InternalNext: l.likelyShown()}); found != nil {
		return found
	}
	// An event that could not be ordered leaves only the store to go by, which may be behind unnoticed.
	if l.memory.Newest.Dispute != Undisputed && (l.arrival != noEvent || l.Trigger == Recheck || l.Trigger == Takedown) {
		l.doubtful = true
	}
	if l.Upstream.Stored.Value == nil {
		return l.weigh404()
	}
	return l.weighStored(l.Upstream.Stored.Value)
}

func deleted() *finding { return remove(Deleted, ReasonDeleted, "the document is deleted") }

func (l *look) usePayload() { l.content, l.fromEvent = l.Event.Payload, true }

// hasPayload reports whether the look has a content event that is not a delete.
func (l *look) hasPayload() bool { return l.arrival != noEvent && !l.Event.IsDelete() }

// likelyShown keeps a second look at a document that is rightly not shown from costing more than it must.
func (l *look) likelyShown() bool {
	if l.Trigger.Headers == OfEvent && l.arrival != noEvent {
		return !l.Event.IsDelete() && l.accepts(l.Event.Payload)
	}
	return l.memory.State == Unknown || l.memory.State.Out()
}

// weighStored holds the store's document against the newest revision.
func (l *look) weighStored(stored *model.Document) *finding {
	n, at := &l.memory.Newest, model.InstantOf(stored.LastModified(), l.now)
	l.memory.Allowed.ImpliedOrigin = impliedOrigin(stored)
	older := at != 0 && at < n.Time
	switch {
	case n.Presence == Gone && at <= n.Time:
		if !l.mayReturn(at) {
			return deleted()
		}
		n.Presence, n.Dispute = Present, max(n.Dispute, LateDelete) // Should the store lose it after all, the delete stands.
	case older && l.memory.State == Withdrawn:
		l.doubtful = true
		if !l.mayReturn(at) {
			return remove(Withdrawn, ReasonPolicy, "its newest revision is withdrawn, and the document store has an earlier one")
		}
	case older:
		if !l.behindFor(LagPatience) {
			return failed(ErrLag)
		}
		l.doubtful = true
	default:
		l.agreeWith(stored, at)
	}
	l.content = stored
	if at == n.Time && at != 0 && n.Dispute < Unordered {
		l.content = stored.WithPackages(n.Packages)
		if l.arrival == waited && l.hasPayload() && n.Is(l.Event, l.now) && !l.skippedEvent.Refused {
			l.usePayload()
		}
	}
	return nil
}

func (l *look) agreeWith(stored *model.Document, at model.Instant) {
	n := &l.memory.Newest
	n.BehindSince = time.Time{}
	if at > n.Time {
		// A delete without a time may be of this revision as well as of an earlier one.
		dispute := Undisputed
		if n.Dispute == UnorderedDelete {
			dispute = UnorderedDelete
		}
		*n = Newest{Time: at, Dispute: dispute, Announced: n.Announced, ContentURI: n.ContentURI}
	}
	if n.Presence != Skipped {
		n.Presence = Present
	}
	if at == 0 && n.Digest != 0 && stored.WithPackages(n.Packages).Digest() != n.Digest {
		l.doubtful = true // There is no telling whether it is older or newer.
	}
}

// mayReturn reports whether an earlier revision in the store undoes a removal. That takes an event that has come since,
// as well as time: without one the store is merely behind, however long that lasts.
func (l *look) mayReturn(at model.Instant) bool {
	n := &l.memory.Newest
	// A removal that was dated ahead of its arrival outranks later edits, whose events a pass cannot count on.
	datedAhead := int64(n.Time) > l.memory.Delivery.RemovedAt+clockSlack.Microseconds() && l.memory.Delivery.RemovedAt != 0
	if l.Trigger.Pass && datedAhead {
		n.Dispute = max(n.Dispute, LateRevision)
	}
	if n.Dispute == Undisputed {
		return false
	}
	patience := LagPatience
	if at == l.memory.Allowed.Time && n.Dispute < Unordered {
		patience = returnPatience
	}
	l.doubtful = true
	if l.behindFor(patience) {
		return true
	}
	l.lookAgain = n.BehindSince.Add(patience)
	return false
}

// behindFor notes that the store disagrees, and reports whether it has for so long.
func (l *look) behindFor(patience time.Duration) bool {
	n := &l.memory.Newest
	if n.BehindSince.IsZero() {
		n.BehindSince = l.now
	}
	return l.now.Sub(n.BehindSince) >= patience
}

// ErrLag is why a look waits for a store that is behind.
var ErrLag = errors.New("the document store is behind the document's newest event")

// checkOutlived reads the annotations of a deleted document that has an event about them.
// Any that have outlived it are answered with the delete, lest they seem to bring it back.
func (l *look) checkOutlived(found *finding) *finding {
	annotated := l.ownEvent() && l.Event.Kind == model.TriggerAnnotations
	if !annotated || found.reason != ReasonDeleted || l.memory.OwesDelete() {
		return found
	}
	if pending := await(l.Upstream.Internal, Need{Fact: InternalContent}); pending != nil {
		return pending
	}
	l.internal = l.Upstream.Internal.Value
	return found
}

// weigh404 holds the store's having nothing against the newest revision. It leaves content nil where there is none.
func (l *look) weigh404() *finding {
	n := &l.memory.Newest
	firstHeard := !l.before.Newest.Announced && l.before.Newest.Presence == Unheard
	switch {
	case l.hasPayload() && n.Time == 0 && (firstHeard || l.Event.Payload.Digest() == n.Digest):
		n.Digest = l.Event.Payload.Digest()
		l.usePayload()
		return nil
	case n.Presence == Gone:
		n.BehindSince = time.Time{}
		return deleted()
	case n.Dispute == UnorderedDelete:
		n.Presence, n.BehindSince = Gone, time.Time{}
		n.Time = max(n.Time, model.InstantOf(l.memory.Allowed.LastModified, l.now))
		return deleted()
	case l.arrival == waited && l.Event.IsStoryPackage():
		l.usePayload()
		return nil
	case n.Presence == Unstored:
		return l.leave(ReasonNothing, "no upstream service holds a story package, so only its events send it")
	}
	l.doubtful = true
	switch {
	case n.Presence == Unheard:
		return nil
	case l.memory.State == Deleted:
		return deleted()
	case !l.behindFor(LagPatience):
		return failed(ErrLag)
	case n.Dispute == LateDelete:
		n.Presence, n.BehindSince = Gone, time.Time{}
		return deleted()
	}
	return l.weighLasting404()
}

// weighLasting404 is for a document that the store has lost, or whose delete went to another service.
func (l *look) weighLasting404() *finding {
	const lost = "the document store no longer has the document"
	switch {
	case l.Trigger.Pass:
		return remove(Deleted, ReasonDeleted, lost)
	case l.memory.State.Removed():
		return l.leave(ReasonNothing, lost)
	case l.Trigger == Force || l.Event != nil && l.Event.Kind == model.TriggerAnnotations:
		return nil // Any annotations are sent alone, with null content.
	}
	return l.keep(ReasonNothing, lost)
}

// leave is Keep where nothing has been learned that could change the state.
func (l *look) leave(reason Reason, format string, args ...any) *finding {
	found := l.keep(reason, format, args...)
	if l.memory.State != Unknown {
		found.state = l.memory.State
	}
	return found
}
