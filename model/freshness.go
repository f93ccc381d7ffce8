package model

import (
	"cmp"
	"time"
)

const (
	// TrustWindow is how long a record's payload may stand for the current state. An older one is a replay.
	TrustWindow = 5 * time.Minute
	// LagPatience is how long the document store may disagree before it is taken as right.
	LagPatience = 30 * time.Second
)

// Presence is whether a document exists, as far as its events tell. The values are stored.
type Presence int

// The presences.
const (
	Unknown Presence = 0
	Live    Presence = 1
	Deleted Presence = 2
)

// Memory is what is remembered about a document's newest revision, to judge late events and lagging replicas by.
type Memory struct {
	// Time is the newest time seen.
	Time Instant
	// Payload is the digest of the payload that had that time.
	Payload Digest
	// Contested is set once an event could not be ordered against that payload.
	Contested bool
	Presence  Presence
	// DeleteClaimed is set by a delete that could not be ordered. It lets a later 404 count as that delete.
	DeleteClaimed bool
	// LastModified is what a delete message about the document carries. With DeleteClaimed, it is the claim's time.
	LastModified string
	// LagSince is when the document store began to disagree, in milliseconds since 1970, or 0.
	LagSince int64
}

// Blank reports whether the document is new to us.
func (m *Memory) Blank() bool { return m.Time == 0 && m.Presence == Unknown && !m.DeleteClaimed }

// Observe remembers a content event, and reports whether its payload or delete can stand for the current state.
// Observing the same event again changes nothing.
func (m *Memory) Observe(event *Event, now time.Time) (trusted bool) {
	at, digest := event.Time(now), event.Payload.Digest()
	lastModified := cmp.Or(event.LastModified, event.Payload.LastModified())
	repeat := at == m.Time && !m.Contested && (m.Payload == digest || m.Payload == 0 && !event.IsDelete())
	switch {
	case at != 0 && at < m.Time, at != 0 && m.DeleteClaimed && at < InstantOf(m.LastModified, now):
		return false
	case at != 0 && event.Payload != nil && (at > m.Time || repeat):
		next := Memory{Time: at, Payload: digest, Presence: Live, LastModified: lastModified}
		if event.IsDelete() {
			next.Presence = Deleted
		}
		if at == m.Time {
			next.LagSince, next.DeleteClaimed = m.LagSince, m.DeleteClaimed
		}
		*m = next
		return now.Sub(event.Written) <= TrustWindow
	case event.IsDelete():
		m.DeleteClaimed, m.LastModified = true, cmp.Or(lastModified, m.LastModified)
	case m.Presence == Deleted:
		// This event may be the document's return, so the store's having it is no sign of lag.
		m.Presence, m.DeleteClaimed = Unknown, true
	}
	m.Contested = true
	return false
}

// Disagrees reports whether the document store's answer (nil for 404) is behind what is remembered.
func (m *Memory) Disagrees(stored *Document, now time.Time) bool {
	if stored == nil {
		return m.Presence == Live && !m.DeleteClaimed
	}
	at := InstantOf(stored.LastModified(), now)
	if m.Presence == Deleted {
		return at <= m.Time
	}
	return at != 0 && at < m.Time
}

// CannotPlace reports whether the store's answer has no time to go by, and is not the newest payload either.
func (m *Memory) CannotPlace(stored *Document, now time.Time) bool {
	return stored != nil && m.Payload != 0 && stored.Digest() != m.Payload && InstantOf(stored.LastModified(), now) == 0
}

// NoteLag starts the wait for a store that disagrees, unless it has started already.
func (m *Memory) NoteLag(now time.Time) { m.LagSince = cmp.Or(m.LagSince, now.UnixMilli()) }

// OutOfPatience reports whether the store has disagreed for long enough to be taken as right.
func (m *Memory) OutOfPatience(now time.Time) bool {
	return m.LagSince != 0 && now.Sub(time.UnixMilli(m.LagSince)) >= LagPatience
}

// Accept remembers an answer of the document store that does not disagree.
func (m *Memory) Accept(stored *Document, now time.Time) {
	m.LagSince = 0
	if stored == nil {
		if m.DeleteClaimed {
			m.Presence, m.Time = Deleted, max(m.Time, InstantOf(m.LastModified, now))
		}
		return
	}
	m.Presence = Live
	if at := InstantOf(stored.LastModified(), now); at > m.Time {
		m.Time, m.Payload, m.Contested = at, 0, false
		if !m.DeleteClaimed {
			m.LastModified = stored.LastModified()
		}
	}
}

// InternalLags reports whether internal content is missing, or older than the content that it should go with.
func InternalLags(content, internal *Document, now time.Time) bool {
	if content == nil || content.Type() == CollectionType {
		return false
	}
	at := InstantOf(internal.LastModified(), now)
	return internal == nil || at != 0 && at < InstantOf(content.LastModified(), now)
}
