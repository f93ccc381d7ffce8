package rules

import (
	"cmp"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
)

// conclude turns a finding into the new memory, the message, and what must follow.
func (l *look) conclude(found *finding) Decision {
	d := Decision{Verdict: found.verdict, Reason: found.reason, Detail: found.detail, LookAgain: l.lookAgain}
	if found.verdict == Wait {
		l.noteNamesOfNewDocument()
		// The memory keeps the event's time, and the document's dependants are refreshed without waiting for its own message.
		d.Memory = l.memory
		d.Announces = l.arrival != noEvent && l.ownEvent() && !l.SeenBefore
		return d
	}
	l.remember(found)
	m := &l.memory
	becomesRemoved := m.State.Removed() && !l.before.State.Removed()
	d.Removes = becomesRemoved || l.before.State.Out() && !m.State.Out()
	if d.Removes {
		m.Delivery.noteRemoval(l.now)
	}

	message := l.compose(found)
	if found.verdict == Show {
		l.adoptDigestOfReindexed(message)
	}
	changed := message != nil && message.Digest() != m.Delivery.Sent
	if message != nil && !l.sends(message) {
		message = nil
		d.Reason, d.Detail = l.whyUnsent(found)
	}
	if message != nil {
		d.Message = message
		d.Headers = l.headers(message)
		l.deliver(message)
	}

	d.Harm = l.harm
	d.Hold = l.hold
	unfinished := found.reason == ReasonFailure || found.reason == ReasonLag
	d.EndsHold = l.hold == nil && !unfinished && found.reason != ReasonOrigin
	d.NeedsRecheck = l.needsRecheck(found, d.Removes, changed)
	d.Announces = l.announces(found, d.Removes)
	d.NeedsReview = unfinished || found.verdict == Remove && m.OwesDelete()
	d.Memory = *m
	return d
}

// needsRecheck reports whether the document must be looked at again, because the verdict may change without an event.
func (l *look) needsRecheck(found *finding, removes, changed bool) bool {
	// The brake revisits a held document, but only until the hold ends, and another reason for a recheck may outlast the hold.
	if found.reason == ReasonBrake {
		return l.Trigger.alwaysRechecks()
	}
	// A document that was let out without an event is rechecked, so that it is withdrawn as soon as the filter refuses it again.
	if l.hold == nil && l.harm == Exposure && !l.ownEvent() {
		return true
	}
	hasNewMessage := changed && l.before.Delivery.Version != 0
	hasNewState := l.memory.State != l.before.State && l.before.State != Unknown
	isNews := removes || hasNewMessage || hasNewState
	return l.provisional && (isNews || l.Trigger.alwaysRechecks())
}

// announces reports whether the document's dependants must be compared with it again.
func (l *look) announces(found *finding, removes bool) bool {
	if found.reason == ReasonOrigin || found.reason == ReasonBrake {
		return false
	}
	// A refresh announces only a visible change. Otherwise refreshes could go round a cycle of dependencies for ever.
	seenDifferently := removes || l.memory.Allowed.Digest != l.before.Allowed.Digest
	return l.Target == "" || seenDifferently
}

// noteNamesOfNewDocument records a new document's names and title while its first event waits, so that an operator can find the document.
func (l *look) noteNamesOfNewDocument() {
	if l.memory.State != Unknown || !l.hasPayload() {
		return
	}
	l.memory.Allowed.Names = append([]string{}, story.Names(l.Event.Payload, l.UUID)...)
	if l.fromEvent && !l.skippedEvent.Refused {
		l.memory.Allowed.noteTitle(l.content)
	}
}

// remember writes the finding's state to the memory, and the revision too if the revision has passed the policy.
func (l *look) remember(found *finding) {
	m := &l.memory
	m.State = found.state
	l.rememberRestrictions(found)
	if found.reason != ReasonOrigin {
		m.Checked = l.now
	}
	if m.State.Removed() {
		m.Allowed.Digest = 0
		m.Allowed.Title = ""
	}
	if found.verdict == Show {
		m.Allowed.Parts = l.parts()
	}
	if l.arrival != noEvent && l.Event.IsDelete() && found.reason == ReasonDeleted {
		l.rememberHeaders()
	}
	if l.content != nil {
		l.rememberRevision(found)
	}
}

func (l *look) rememberRevision(found *finding) {
	m := &l.memory
	passedPolicy := found.verdict == Show || found.reason == ReasonType
	// The message that ends an embargo has the headers of the event that announced it.
	if (passedPolicy || found.reason == ReasonRelease) && l.hasNewestEvent() {
		l.rememberHeaders()
	}
	// A document that has never been sent is still known by its names, so that an operator can ask why.
	if passedPolicy || m.Delivery.Version == 0 {
		m.Allowed.Names = append([]string{}, story.Names(l.content, l.UUID)...)
	}
	if !passedPolicy {
		return
	}
	m.Allowed.Time = l.timeOf(l.content)
	m.Allowed.Digest = l.content.Digest()
	m.Allowed.Describe(l.content)
	if m.Newest.Dispute != UnorderedDelete {
		m.Allowed.LastModified = l.content.LastModified()
	}
}

// hasNewestEvent reports whether the look has an event that passed the policy, and that no later event is known to outrank.
func (l *look) hasNewestEvent() bool {
	if !l.hasPayload() || l.skippedEvent.Refused {
		return false
	}
	return l.arrival != outOfOrder || l.Event.Time(l.now) == 0 || l.memory.Allowed.Origin == ""
}

func (l *look) rememberHeaders() {
	l.memory.Allowed.Origin = l.Event.Headers.Get(model.HeaderOrigin)
	l.memory.Allowed.ContentType = l.Event.Headers.Get(model.HeaderContentType)
}

// compose returns the message that shows the verdict, or nil where the last message stands.
func (l *look) compose(found *finding) (message *model.Combination) {
	switch found.verdict {
	case Show:
		message = l.shownMessage()
	case Remove:
		message = &model.Combination{Deleted: true, LastModified: l.memory.Allowed.LastModified}
	default:
		message = found.lastMessage
	}
	if message == nil {
		return nil
	}
	message.UUID = l.UUID
	message.Trigger = l.triggerOf(found)
	if l.ownEvent() && l.Event.Kind == model.TriggerContent {
		message.ContentURI = l.Event.ContentURI
	}
	return message
}

func (l *look) shownMessage() *model.Combination {
	message := &model.Combination{
		Content: l.content, Internal: l.internal, LastModified: l.content.LastModified(), Dependencies: l.Dependencies.Value,
	}
	if !l.memory.Takedown.Has(RecipesOnly) {
		message.Recipes, message.RecipeErrors = l.content.Recipes(l.UUID)
	}
	return message
}

// ownEvent reports whether the message answers an event.
func (l *look) ownEvent() bool { return l.Event != nil && l.Trigger.Headers == OfEvent }

func (l *look) triggerOf(found *finding) model.Trigger {
	isWithdrawal := found.verdict == Remove && found.reason != ReasonDeleted
	switch {
	case isWithdrawal && l.Trigger.Topic == Combined:
		return model.Trigger{Kind: model.TriggerWithdrawn}
	case l.ownEvent():
		return model.Trigger{Kind: l.Event.Kind}
	case l.Trigger.Kind == model.TriggerWithdrawn && l.memory.Takedown == 0: // The takedown has ended.
		return model.Trigger{Kind: model.TriggerRecheck}
	}
	return model.Trigger{Kind: cmp.Or(l.Trigger.Kind, model.TriggerRecheck), UUID: l.Target}
}

// sends reports whether a message has to be sent: it differs from the last message, or the trigger asks for a repeat.
func (l *look) sends(message *model.Combination) bool {
	repeats := l.Trigger.Repeats && !l.skippedEvent.Refused
	if message.Deleted {
		return l.sendsDelete(repeats)
	}
	return repeats || message.Digest() != l.memory.Delivery.Sent
}

// sendsDelete is sends for a delete message. repeats is set if the trigger asks for a message even when nothing has changed.
func (l *look) sendsDelete(repeats bool) bool {
	m := &l.memory
	everSent := m.Delivery.Version != 0
	learnedOrigin := m.State == TakenDown && m.Allowed.ImpliedOrigin != l.before.Allowed.ImpliedOrigin
	switch {
	case l.Trigger.SkipsDeletes:
		return false
	case m.OwesDelete() || learnedOrigin:
		return true
	case m.Inherited:
		return l.hold == nil && l.harm == Removal
	case l.skippedEvent.Refused:
		return false
	case !l.ownEvent():
		return repeats && (everSent || m.State == Deleted)
	case !repeats: // A delete event's copy answers only for a document that has had no message.
		return !everSent
	case l.Event.Kind == model.TriggerAnnotations:
		return m.State == Deleted && (!everSent || l.internal.HasAnnotations())
	}
	return m.State == Deleted || m.State == TakenDown && l.hasTrustedDelete()
}

func (l *look) whyUnsent(found *finding) (Reason, string) {
	switch {
	case l.skippedEvent.Refused:
		return ReasonPolicy, "the policy skips it: " + l.skippedEvent.Why
	case found.verdict == Show:
		return ReasonUnchanged, "nothing has changed"
	}
	return found.reason, found.detail
}

// deliver gives a message its version, and notes it as sent.
func (l *look) deliver(message *model.Combination) {
	message.Version = l.memory.Delivery.next(l.now)
	l.memory.noteSent(message, l.Trigger.Topic)
}

// noteSent records a message's version, and what consumers of the combined topic now hold.
func (m *Memory) noteSent(message *model.Combination, topic Topic) {
	delivery, digest := &m.Delivery, message.Digest()
	isFirstWithoutEvent := delivery.Version == 0 && !m.Newest.Announced && !message.Deleted
	delivery.Version = max(delivery.Version, message.Version)
	switch {
	case topic == Combined:
		delivery.CombinedVersion = message.Version
		delivery.Sent = digest
	case isFirstWithoutEvent: // A reindex of an archived document is no change that the combined topic must hear of.
		delivery.Sent = digest
	case delivery.Sent != digest: // A forced message never hides a change from the combined topic.
		delivery.forgetSent()
	}
}
