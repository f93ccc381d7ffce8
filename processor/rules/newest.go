package rules

import (
	"cmp"
	"time"

	"post-publication-combiner/model"
)

// TrustWindow is how long a record's payload may stand for the current state. An older record may be a replay.
const TrustWindow = 5 * time.Minute

// clockSlack is how far two clocks may differ before one of them counts as fast.
const clockSlack = time.Minute

// isAhead reports whether a time comes from a clock that is fast, beside the clock that has given another time.
func isAhead(at model.Instant, other time.Time) bool {
	return time.UnixMicro(int64(at)).Sub(other) > clockSlack
}

// Presence says what kind of revision the newest is. The values are stored, and docs/freshness.md lists them.
type Presence int

// The presences.
const (
	// Unheard means that neither an event nor the store has told of a revision.
	Unheard Presence = 0
	// Present is a revision that the store has, or soon will.
	Present Presence = 1
	// Gone is a delete.
	Gone Presence = 2
	// Skipped is a revision whose event the content rule has skipped, for a reason that the store's copy may not show.
	Skipped Presence = 3
	// Unstored is a revision of a kind that no upstream service holds, so its event is all there is.
	Unstored Presence = 4
)

// Dispute is a reason to doubt that the newest time belongs to the newest revision. The values are stored, and
// docs/freshness.md lists them.
type Dispute int

// The disputes.
const (
	Undisputed Dispute = 0
	// LateRevision is a revision that came with an older time: it is a replay, or a publisher's clock is wrong.
	LateRevision Dispute = 1
	// LateDelete is a delete that came with an older time. A lasting 404 then confirms it.
	LateDelete Dispute = 2
	// Unordered is a revision that came with no time, or with the newest time and another payload.
	Unordered Dispute = 3
	// UnorderedDelete is a delete that came in that way. The store's next 404 confirms it.
	UnorderedDelete Dispute = 4
)

// Newest is what events and the store have said about the newest revision, to judge late events and lagging answers by.
type Newest struct {
	Time model.Instant
	// Digest is the digest of the payload with that Time, or 0 if the revision was first seen in the store.
	Digest   model.Digest
	Presence Presence
	Dispute  Dispute
	// BehindSince is when the store began to disagree, or zero.
	BehindSince time.Time

	// Announced is set once the document has had a content event. ContentURI is the last such event's contentUri.
	Announced  bool
	ContentURI string
	// Packages is a JSON object of the payload's members that the store strips, or "".
	Packages string
	// Unrecorded is set where only the first release saw the revision's event: see upgrade.go.
	Unrecorded bool
}

// Is reports whether an event is the one that the newest revision came with.
func (n *Newest) Is(event *model.Event, now time.Time) bool {
	return event.Time(now) == n.Time && event.Payload.Digest() == n.Digest
}

func (n *Newest) isDisputed() bool { return n.Dispute != Undisputed }

// timesAreComparable reports whether a time still identifies one revision.
func (n *Newest) timesAreComparable() bool {
	return n.Dispute != Unordered && n.Dispute != UnorderedDelete
}

// isRevisionAt reports whether a document with a time is known to be the newest revision.
func (n *Newest) isRevisionAt(at model.Instant) bool {
	return at != 0 && at == n.Time && n.timesAreComparable()
}

// NoteFirstEvent records that the document has had a content event, and reports whether that is news.
func (n *Newest) NoteFirstEvent(contentURI string) bool {
	if n.Announced {
		return false
	}
	n.Announced = true
	n.ContentURI = contentURI
	return true
}

// noteLateRevision records a LateRevision, the mildest dispute, unless there is another dispute.
func (n *Newest) noteLateRevision() {
	if !n.isDisputed() {
		n.Dispute = LateRevision
	}
}

// noteLateDelete records a LateDelete, unless times cannot be compared anyway.
func (n *Newest) noteLateDelete() {
	if n.timesAreComparable() {
		n.Dispute = LateDelete
	}
}

// noteUnorderedRevision records an Unordered dispute, unless a delete awaits confirmation.
func (n *Newest) noteUnorderedRevision() {
	if n.Dispute != UnorderedDelete {
		n.Dispute = Unordered
	}
}

// noteStoreBehind starts the clock on a store that disagrees, unless the clock is running.
func (n *Newest) noteStoreBehind(now time.Time) {
	if n.BehindSince.IsZero() {
		n.BehindSince = now
	}
}

// noteDeleteConfirmed records that the store's 404 agrees with a delete event.
func (n *Newest) noteDeleteConfirmed() {
	n.Presence = Gone
	n.BehindSince = time.Time{}
}

// noteStored records that the store has the newest revision, or a newer one.
func (n *Newest) noteStored(at model.Instant, now time.Time) {
	n.BehindSince = time.Time{}
	if at > n.Time {
		newer := Newest{Time: at, Announced: n.Announced, ContentURI: n.ContentURI}
		// A delete may be of this revision as well as of an earlier one, if the delete has no time or the revision's clock is fast.
		if n.Dispute == UnorderedDelete || n.Dispute == LateDelete && isAhead(at, now) {
			newer.Dispute = n.Dispute
		}
		*n = newer
	}
	if n.Presence != Skipped {
		n.Presence = Present
	}
}

// arrival is how a content event compares with the events that have been seen before it.
type arrival int

const (
	noEvent arrival = iota
	// outOfOrder is an event that is older than the newest, or cannot be compared with it.
	outOfOrder
	// waited is the newest event, but its record is too old, or too disputed, to rule out a newer revision.
	waited
	// trusted is an event that can stand for the current state.
	trusted
)

// observe records a content event, and returns where it stands. Observing the same event again changes nothing.
// An event that is known to have been seen before, and is older now, has merely been overtaken, and disputes nothing.
func (m *Memory) observe(event *model.Event, seenBefore bool, now time.Time) arrival {
	n, at := &m.Newest, event.Time(now)
	n.NoteFirstEvent(event.ContentURI)
	switch {
	case m.isOlder(at, now):
		if !seenBefore {
			m.observeLate(event)
		}
		return outOfOrder
	case n.cannotOrder(event, now):
		m.observeUnordered(event)
		return outOfOrder
	case at > n.Time:
		*n = Newest{Time: at, Announced: true, Dispute: m.disputeAfter(event, at)}
	}
	if n.Digest == 0 || n.Unrecorded {
		n.Unrecorded = false
		n.Digest = event.Payload.Digest()
		n.ContentURI = event.ContentURI
		n.Packages = event.Payload.Packages()
		n.Presence = presenceOf(event)
	}
	if event.IsDelete() {
		m.Allowed.LastModified = cmp.Or(event.LastModified, event.Payload.LastModified())
	}
	if event.Written.After(time.UnixMicro(m.Delivery.RemovedAt).Add(clockSlack)) {
		m.Regained = false
	}
	// A repeat of the newest event proves nothing against a later event that has disputed it, or that has been forgotten.
	if now.Sub(event.Written) > TrustWindow || n.isDisputed() || m.Regained {
		return waited
	}
	return trusted
}

// isOlder reports whether a time is before the newest revision's time, or before the time of a delete that awaits confirmation.
func (m *Memory) isOlder(at model.Instant, now time.Time) bool {
	beforeDelete := m.Newest.Dispute == UnorderedDelete && at < model.InstantOf(m.Allowed.LastModified, now)
	return at != 0 && (at < m.Newest.Time || beforeDelete)
}

// cannotOrder reports whether an event has no time or no payload, or shares the newest time with another payload.
func (n *Newest) cannotOrder(event *model.Event, now time.Time) bool {
	at := event.Time(now)
	if at == 0 || event.Payload == nil {
		return true
	}
	storeToldFirst := n.Digest == 0 && !event.IsDelete()
	isSameRevision := n.timesAreComparable() && (storeToldFirst || n.Is(event, now))
	return at == n.Time && !isSameRevision
}

func (m *Memory) observeLate(event *model.Event) {
	if event.IsDelete() {
		m.Newest.noteLateDelete()
	} else {
		m.Newest.noteLateRevision()
	}
}

func (m *Memory) observeUnordered(event *model.Event) {
	n := &m.Newest
	switch {
	case event.IsDelete():
		n.Dispute = UnorderedDelete
		m.Allowed.LastModified = cmp.Or(event.LastModified, event.Payload.LastModified(), m.Allowed.LastModified)
	case n.Presence == Gone:
		// This event may be the document's return, so the store's having the document is no sign of lag.
		n.Presence = Unheard
		n.Dispute = UnorderedDelete
	default:
		n.noteUnorderedRevision()
	}
}

// disputeAfter returns the dispute that remains once an event with a later time has become the newest.
func (m *Memory) disputeAfter(event *model.Event, at model.Instant) Dispute {
	untimedIsOut := m.State.hasContent() && m.Allowed.Time == 0
	nothingIsOut := m.State == Withdrawn || m.State == Unsent || m.State == TakenDown
	mayPrecedeUntimed := untimedIsOut && m.Newest.isDisputed() || nothingIsOut && !m.Newest.timesAreComparable()
	if event.IsDelete() && mayPrecedeUntimed {
		return LateRevision
	}
	return m.Newest.disputeOfFastClock(event, at)
}

// disputeOfFastClock returns the dispute for an event whose time is ahead of its Kafka record's. Such an event may outrank the newest
// revision only because its publisher's clock is fast, and so may be the earlier of the two.
func (n *Newest) disputeOfFastClock(event *model.Event, at model.Instant) Dispute {
	newestIsAhead := isAhead(n.Time, event.Written)
	newestIsLongPast := time.UnixMicro(int64(n.Time)).Before(event.Written.Add(-clockSlack))
	switch {
	case !isAhead(at, event.Written) || newestIsLongPast:
		return Undisputed
	case newestIsAhead && n.timesAreComparable(): // Two times by a fast clock settle nothing about a third revision.
		return n.Dispute
	case newestIsAhead || n.Presence == Gone:
		return LateDelete
	}
	return LateRevision
}

func presenceOf(event *model.Event) Presence {
	switch {
	case event.IsDelete():
		return Gone
	case event.IsStoryPackage():
		return Unstored
	}
	return Present
}
