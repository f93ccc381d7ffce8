package rules

import (
	"cmp"
	"time"

	"post-publication-combiner/model"
)

// TrustWindow is how long a record's payload may stand for the current state. An older one may be a replay.
const TrustWindow = 5 * time.Minute

// Presence is what the newest revision is. The values are stored.
type Presence int

// The presences.
const (
	Unheard Presence = iota
	Present
	// Gone is a delete.
	Gone
	// Skipped is a revision whose event the content rule has skipped, for a reason that the store's copy may not show.
	Skipped
	// Unstored is a revision of a kind that no upstream service holds, so its event is all there is.
	Unstored
)

// Dispute is the gravest reason to doubt that the newest time belongs to the newest revision. The values are stored.
type Dispute int

// The disputes.
const (
	Undisputed Dispute = iota
	// LateRevision and LateDelete came with an older time: they are replays, or a publisher's clock is wrong.
	LateRevision
	LateDelete
	// Unordered came with no time, or with the same time and another payload.
	Unordered
	// UnorderedDelete makes the store's next 404 a delete.
	UnorderedDelete
)

// Newest is what events and the store have said about the newest revision, to judge late events and lagging answers by.
type Newest struct {
	Time model.Instant
	// Digest is that of the payload that had that time, or 0 where the store told of it first.
	Digest   model.Digest
	Presence Presence
	Dispute  Dispute
	// BehindSince is when the store began to disagree, or zero.
	BehindSince time.Time

	// Announced is set once the document has had a content event, and ContentURI is the last one's.
	Announced  bool
	ContentURI string
	// Packages is a JSON object of the payload's members that the store strips, or "".
	Packages string
}

// arrival is where a content event stands among those that have been seen.
type arrival int

const (
	noEvent arrival = iota
	// outOfOrder is older than the newest, or cannot be compared with it.
	outOfOrder
	// waited is the newest, but its record is too old to rule out a newer revision.
	waited
	// trusted can stand for the current state.
	trusted
)

// Is reports whether an event is the one that the newest revision came with.
func (n Newest) Is(event *model.Event, now time.Time) bool {
	return event.Time(now) == n.Time && event.Payload.Digest() == n.Digest
}

// observe remembers a content event. Observing the same event again changes nothing.
// One that is known to have been observed before has merely been overtaken, if it is older now.
func (m *Memory) observe(event *model.Event, again bool, now time.Time) arrival {
	n, at := &m.Newest, event.Time(now)
	if !n.Announced {
		n.Announced, n.ContentURI = true, event.ContentURI
	}
	beforeDelete := n.Dispute == UnorderedDelete && at < model.InstantOf(m.Allowed.LastModified, now)
	if at != 0 && (at < n.Time || beforeDelete) {
		if !again {
			n.Dispute = max(n.Dispute, lateness(event))
		}
		return outOfOrder
	}
	// The store may have told of this revision before its event came.
	expected := at == n.Time && n.Digest == 0 && !event.IsDelete()
	repeated := n.Dispute < Unordered && (expected || n.Is(event, now))
	if at == 0 || event.Payload == nil || at == n.Time && !repeated {
		m.observeUnordered(event)
		return outOfOrder
	}

	if at > n.Time {
		dispute := n.disputeOfFastClock(event, at)
		untimedIsOut := m.State.hasContent() && m.Allowed.Time == 0
		heldBack := m.State == Withdrawn || m.State == Unsent || m.State == TakenDown
		if event.IsDelete() && n.Dispute >= Unordered && (untimedIsOut || heldBack) { // The revision without a time may be the later.
			dispute = LateRevision
		}
		*n = Newest{Time: at, Announced: true, Dispute: dispute}
	}
	if n.Digest == 0 {
		n.Digest, n.ContentURI, n.Packages = event.Payload.Digest(), event.ContentURI, event.Payload.Packages()
		n.Presence = presenceOf(event)
	}
	if event.IsDelete() {
		m.Allowed.LastModified = cmp.Or(event.LastModified, event.Payload.LastModified())
	}
	// A repeat of the newest event proves nothing against a later one that has disputed it.
	if now.Sub(event.Written) > TrustWindow || n.Dispute != Undisputed {
		return waited
	}
	return trusted
}

// clockSlack is how far ahead of its record a revision's time may be, before its publisher's clock counts as fast.
const clockSlack = time.Minute

// disputeOfFastClock is for an event that outranks the newest revision only by a fast clock, and so may be the earlier of the two.
func (n Newest) disputeOfFastClock(event *model.Event, at model.Instant) Dispute {
	newest := time.UnixMicro(int64(n.Time))
	fast := time.UnixMicro(int64(at)).Sub(event.Written) > clockSlack
	switch {
	case !fast || newest.Before(event.Written.Add(-clockSlack)):
		return Undisputed
	case newest.Sub(event.Written) > clockSlack: // Both are by a fast clock, which settles nothing about a third.
		return min(n.Dispute, LateDelete)
	case n.Presence == Gone:
		return LateDelete
	}
	return LateRevision
}

func lateness(event *model.Event) Dispute {
	if event.IsDelete() {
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

func (m *Memory) observeUnordered(event *model.Event) {
	n := &m.Newest
	switch {
	case event.IsDelete():
		n.Dispute = UnorderedDelete
		m.Allowed.LastModified = cmp.Or(event.LastModified, event.Payload.LastModified(), m.Allowed.LastModified)
	case n.Presence == Gone:
		// This event may be the document's return, so the store's having it is no sign of lag.
		n.Presence, n.Dispute = Unheard, UnorderedDelete
	default:
		n.Dispute = max(n.Dispute, Unordered)
	}
}
