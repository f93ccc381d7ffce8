package rules

import (
	"errors"
	"time"

	"post-publication-combiner/model"
)

const (
	// MaxStoreLag is how long the document store may disagree with the events before it is taken as right.
	MaxStoreLag = 30 * time.Second
	// maxLagOfRemovedRevision replaces MaxStoreLag if the store offers a revision that was removed. A lagging store does that after a
	// replay, or after the document has been published again.
	maxLagOfRemovedRevision = 10 * time.Minute
)

// ErrLag is why a look waits for a store that is behind.
var ErrLag = errors.New("the document store is behind the document's newest event")

// freshnessCase is one row of the table that chooses a document's current revision.
type freshnessCase struct {
	// name is the row's name in docs/freshness.md. A test holds the two tables together.
	name string
	// applies changes nothing. then updates the memory, and either sets the look's content or ends the steps.
	applies func(*look) bool
	then    step
}

// freshnessCases is the table that chooses a document's current revision. The first case that applies decides.
var freshnessCases = []freshnessCase{
	{"Trusted delete", (*look).hasTrustedDelete, func(*look) *finding { return deleted() }},
	{"Trusted payload", (*look).hasTrustedPayload, (*look).usePayload},
	{"No answer yet", (*look).lacksStoresAnswer, (*look).awaitStore},

	{"Deleted, and still stored", (*look).storeHasDeletedRevision, (*look).weighReturnAfterDelete},
	{"Withdrawn, and stored earlier", (*look).storeIsBehindWithdrawal, (*look).weighReturnAfterWithdrawal},
	{"Stored earlier", (*look).storeHasEarlierRevision, (*look).waitOutEarlierRevision},
	{"Stored", (*look).storeHasDocument, (*look).useCurrentRevision},

	{"Untimed, and not stored", (*look).hasOnlyUntimedPayload, (*look).useUntimedPayload},
	{"Deleted, and not stored", (*look).isDeleteConfirmed, (*look).confirmDelete},
	{"Story package's event", (*look).hasNewestStoryPackage, (*look).usePayload},
	{"Story package", (*look).isStoryPackage, (*look).leaveStoryPackage},
	{"Never heard of", (*look).isUnheardOf, (*look).goOnWithoutContent},
	{"Missing", func(*look) bool { return true }, (*look).waitOut404},
}

// findContent settles which revision is the current one.
func (l *look) findContent() *finding {
	if l.Settings.OwnStore {
		return l.findOwnContent()
	}
	return l.findUpstreamContent()
}

func (l *look) findUpstreamContent() *finding {
	// An event that could not be ordered leaves only the store to go by, which may be behind unnoticed.
	if l.memory.Newest.isDisputed() && l.Trigger.alwaysRechecks() {
		l.provisional = true
	}
	for _, c := range freshnessCases {
		if c.applies(l) {
			return c.then(l)
		}
	}
	panic("the last freshness case always applies")
}

// The conditions.

func (l *look) hasTrustedDelete() bool { return l.arrival == trusted && l.Event.IsDelete() }

func (l *look) hasTrustedPayload() bool { return l.arrival == trusted }

// hasPayload reports whether the look has a content event that is not a delete.
func (l *look) hasPayload() bool { return l.arrival != noEvent && !l.Event.IsDelete() }

func (l *look) lacksStoresAnswer() bool {
	return !l.Upstream.Stored.Known || l.Upstream.Stored.Err != nil
}

func (l *look) storeHasDocument() bool { return l.Upstream.Stored.Value != nil }

// storedTime is 0 where the store has no document, or one without a time.
func (l *look) storedTime() model.Instant { return l.timeOf(l.Upstream.Stored.Value) }

func (l *look) timeOf(document *model.Document) model.Instant {
	return model.InstantOf(document.LastModified(), l.now)
}

func (l *look) storeHasDeletedRevision() bool {
	return l.memory.Newest.Presence == Gone && l.storeHasDocument() && l.storedTime() <= l.memory.Newest.Time
}

func (l *look) storeHasEarlierRevision() bool {
	at := l.storedTime()
	return at != 0 && at < l.memory.Newest.Time
}

func (l *look) storeIsBehindWithdrawal() bool {
	return l.memory.State == Withdrawn && l.storeHasEarlierRevision()
}

// storeMayHaveRemovedText reports whether the store's revision is from before the document's last removal.
// It reports false for a document that is out and disputed, which may have returned at that very revision.
func (l *look) storeMayHaveRemovedText() bool {
	mayHaveReturned := l.memory.State.Out() && l.memory.Newest.isDisputed()
	return int64(l.storedTime()) < l.memory.Delivery.RemovedAt && !mayHaveReturned
}

// hasOnlyUntimedPayload reports whether the event's payload is all that has ever been heard of the document.
func (l *look) hasOnlyUntimedPayload() bool {
	if !l.hasPayload() || l.memory.Newest.Time != 0 {
		return false
	}
	if !l.Trigger.Repeats && l.memory.Newest.Dispute == UnorderedDelete { // A recheck's copy of the event may be from before the delete.
		return false
	}
	isFirstEvent := !l.before.Newest.Announced && l.before.Newest.Presence == Unheard
	return isFirstEvent || l.Event.Payload.Digest() == l.memory.Newest.Digest
}

func (l *look) isDeleteConfirmed() bool {
	return l.memory.Newest.Presence == Gone || l.memory.Newest.Dispute == UnorderedDelete
}

func (l *look) hasNewestStoryPackage() bool { return l.arrival == waited && l.Event.IsStoryPackage() }

func (l *look) isStoryPackage() bool { return l.memory.Newest.Presence == Unstored }

func (l *look) isUnheardOf() bool { return l.memory.Newest.Presence == Unheard }

func (l *look) timeStoreBehind() time.Duration { return l.now.Sub(l.memory.Newest.BehindSince) }

// wasRemovedByFastClock reports whether the removal was dated ahead of its arrival, and so outranks later edits.
func (l *look) wasRemovedByFastClock() bool {
	removedAt := l.memory.Delivery.RemovedAt
	return removedAt != 0 && int64(l.memory.Newest.Time) > removedAt+clockSlack.Microseconds()
}

// likelyShown reports whether internal content is worth reading ahead. A document that is rightly not shown never needs it.
func (l *look) likelyShown() bool {
	if l.ownEvent() && l.arrival != noEvent {
		return !l.Event.IsDelete() && l.accepts(l.Event.Payload)
	}
	return l.memory.State == Unknown || l.memory.State.Out()
}

// The outcomes.

func deleted() *finding { return remove(Deleted, ReasonDeleted, "the document is deleted") }

func (l *look) usePayload() *finding {
	l.content = l.Event.Payload
	l.fromEvent = true
	return nil
}

func (l *look) awaitStore() *finding {
	return await(l.Upstream.Stored, Need{Fact: StoredContent, InternalNext: l.likelyShown()})
}

// useStored takes the store's document as the content. If it is the newest revision, the members that the store strips are put back.
func (l *look) useStored() *finding {
	n, stored := &l.memory.Newest, l.Upstream.Stored.Value
	l.memory.Allowed.ImpliedOrigin = impliedOrigin(stored)
	if !n.isRevisionAt(l.storedTime()) {
		l.content = stored
		return nil
	}
	hasItsEvent := l.arrival == waited && l.hasPayload() && n.Is(l.Event, l.now)
	if hasItsEvent && !l.skippedEvent.Refused {
		return l.usePayload()
	}
	l.content = stored.WithPackages(n.Packages)
	return nil
}

func (l *look) useCurrentRevision() *finding {
	n, at := &l.memory.Newest, l.storedTime()
	n.noteStored(at, l.now)
	differsFromPayload := n.Digest != 0 && at == 0 && l.Upstream.Stored.Value.WithPackages(n.Packages).Digest() != n.Digest
	if differsFromPayload { // Without a time, there is no telling whether it is older or newer.
		l.provisional = true
	}
	return l.useStored()
}

// waitOutEarlierRevision waits for a store that is behind the newest event, and in the end takes the store's revision as right.
func (l *look) waitOutEarlierRevision() *finding {
	maxLag := MaxStoreLag
	if l.storeMayHaveRemovedText() {
		maxLag = maxLagOfRemovedRevision
	}
	l.memory.Newest.noteStoreBehind(l.now)
	if l.timeStoreBehind() < maxLag {
		return failed(ErrLag)
	}
	l.provisional = true
	return l.useStored()
}

// weighReturnAfterDelete decides whether a deleted document that the store still has was published again.
func (l *look) weighReturnAfterDelete() *finding {
	if found := l.waitOutReturn(deleted()); found != nil {
		return found
	}
	l.memory.Newest.Presence = Present
	l.memory.Newest.noteLateDelete() // Should the store lose the document after all, the delete stands.
	return l.useStored()
}

// weighReturnAfterWithdrawal decides whether the store's earlier revision replaces a newer revision that was withdrawn.
func (l *look) weighReturnAfterWithdrawal() *finding {
	l.provisional = true
	reason := ReasonRelease
	if l.memory.KeptBack == ReasonPolicy {
		reason = ReasonPolicy
	}
	stillWithdrawn := remove(Withdrawn, reason, "its newest revision is withdrawn, and the document store has an earlier one")
	if found := l.waitOutReturn(stillWithdrawn); found != nil {
		return found
	}
	return l.useStored()
}

// waitOutReturn returns stillRemoved until an earlier revision in the store may undo the removal, and then nil.
// That takes a dispute as well as time: without a dispute the store is merely behind, however long that lasts.
func (l *look) waitOutReturn(stillRemoved *finding) *finding {
	n := &l.memory.Newest
	l.memory.Allowed.ImpliedOrigin = impliedOrigin(l.Upstream.Stored.Value)
	if l.wasRemovedByFastClock() {
		n.noteLateRevision()
	}
	if !n.isDisputed() {
		return stillRemoved
	}
	maxLag := MaxStoreLag
	if l.storedTime() == l.memory.Allowed.Time && n.timesAreComparable() {
		maxLag = maxLagOfRemovedRevision
	}
	l.provisional = true
	n.noteStoreBehind(l.now)
	if l.timeStoreBehind() < maxLag {
		l.lookAgain = n.BehindSince.Add(maxLag)
		return stillRemoved
	}
	return nil
}

func (l *look) useUntimedPayload() *finding {
	l.memory.Newest.Digest = l.Event.Payload.Digest()
	return l.usePayload()
}

func (l *look) confirmDelete() *finding {
	n := &l.memory.Newest
	if n.Presence != Gone {
		n.Time = max(n.Time, model.InstantOf(l.memory.Allowed.LastModified, l.now))
	}
	n.noteDeleteConfirmed()
	return deleted()
}

func (l *look) leaveStoryPackage() *finding {
	return l.leave(ReasonNothing, "no upstream service holds a story package, so only its events send it")
}

// goOnWithoutContent lets the later steps send any annotations alone.
func (l *look) goOnWithoutContent() *finding {
	l.provisional = true
	return nil
}

// waitOut404 handles a 404 for a document that the store should have. It waits for MaxStoreLag in case the store is behind, and then
// concludes that the store has lost the document, or that its delete event went elsewhere.
func (l *look) waitOut404() *finding {
	const detail = "the document store no longer has the document"
	n := &l.memory.Newest
	l.provisional = true
	if l.memory.State == Deleted {
		return deleted()
	}
	n.noteStoreBehind(l.now)
	switch {
	case l.timeStoreBehind() < MaxStoreLag:
		return failed(ErrLag)
	case n.Dispute == LateDelete:
		n.noteDeleteConfirmed()
		return deleted()
	case !l.memory.isShown() && !l.memory.State.Removed(): // Another service may have sent it, and a 404 is too little to undo that.
		return l.leave(ReasonNothing, detail)
	}
	lost := remove(Deleted, ReasonDeleted, detail)
	lost.byLasting404 = true
	return lost
}
