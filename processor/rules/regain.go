package rules

import (
	"time"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
)

// HasForgotten reports whether a message on a topic is later than any that the memory knows. A forced delete never counts, since it only
// repeats a delete on the combined topic, and does not say why the document was removed.
func (m Memory) HasForgotten(message *model.Message, topic Topic) bool {
	if topic == Combined {
		return message.Version > m.Delivery.CombinedVersion
	}
	return message.Version > m.Delivery.Version && !message.Deleted
}

// WithMessage returns the memory once it knows of a later message, which a database that has gone back in time
// has forgotten. It takes over only what the message proves.
func (m Memory) WithMessage(message *model.Message, topic Topic, now time.Time) Memory {
	sent := message.Combination()
	sent.Version = message.Version
	m.noteSent(sent, topic)
	m.Checked = time.UnixMicro(message.Version)
	m.Exposed = false
	if message.Deleted {
		m.regainRemoval(message, now)
	} else {
		m.regainContent(sent, now)
	}
	if m.Takedown.Has(WholeDocument) {
		m.State = TakenDown
		m.Allowed.Title = ""
	}
	return m
}

func (m *Memory) regainRemoval(message *model.Message, now time.Time) {
	m.Delivery.RemovedAt = max(m.Delivery.RemovedAt, message.Version)
	m.Regained = true
	m.Allowed.Digest = 0
	m.Allowed.Title = ""
	m.Allowed.LastModified = message.LastModified
	if message.Trigger.Kind == model.TriggerWithdrawn && !m.Takedown.Has(WholeDocument) {
		// The message does not say why, so the policy is assumed. Any other cause is an event or a takedown, which is read again too.
		m.State = Withdrawn
		m.KeptBack = ReasonPolicy
		return
	}
	m.State = Deleted
	at := model.InstantOf(message.LastModified, now)
	if message.Trigger.Kind == model.TriggerContent && at > m.Newest.Time {
		m.Newest = Newest{Time: at, Presence: Gone, Announced: true, ContentURI: m.Newest.ContentURI}
	}
}

func (m *Memory) regainContent(sent *model.Combination, now time.Time) {
	m.KeptBack = ""
	m.Allowed.Parts = partsOf(sent.Content, sent.Internal)
	if sent.Content == nil {
		m.State = Annotated
		return
	}
	m.State = Published
	m.Allowed.Time = model.InstantOf(sent.LastModified, now)
	m.Allowed.Digest = sent.Content.Digest()
	m.Allowed.LastModified = sent.LastModified
	m.Allowed.Names = append([]string{}, story.Names(sent.Content, sent.UUID)...)
	m.Allowed.Describe(sent.Content)
	if m.Allowed.Time > m.Newest.Time {
		m.Newest.noteStored(m.Allowed.Time, now)
		m.Newest.Packages = sent.Content.Packages()
	}
}
