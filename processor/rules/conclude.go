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
		l.introduce()
		// An event's time still counts, and its dependants do not wait for its own message.
		d.Memory, d.Announces = l.memory, l.arrival != noEvent && l.Trigger == Event
		return d
	}
	l.remember(found)
	m := &l.memory
	d.Removes = m.State.Removed() && !l.before.State.Removed() || l.before.State.Out() && !m.State.Out()
	if d.Removes {
		m.Delivery.noteRemoval(l.now)
	}

	message := l.compose(found)
	changed := message != nil && message.Digest() != m.Delivery.Sent
	if message != nil && !l.sends(message) {
		message = nil
		d.Reason, d.Detail = l.whyUnsent(found)
	}
	if message != nil {
		d.Message, d.Headers = message, l.headers(message)
		l.deliver(message)
	}

	news := d.Removes || changed && l.before.Delivery.Version != 0 || m.State != l.before.State && l.before.State != Unknown
	// A pass or a refresh that finds what was found before starts no new round of rechecks.
	d.Doubtful = l.doubtful && (news || l.Event != nil || l.Trigger == Recheck || l.Trigger == Takedown || l.Trigger == Timed)
	// A refresh that told its own dependants of nothing new could go round a cycle for ever.
	seenDifferently := m.Allowed.Digest != l.before.Allowed.Digest || d.Removes
	d.Announces = found.reason != ReasonOrigin && (l.Trigger.Kind != model.TriggerDependency || seenDifferently)
	unfinished := found.reason == ReasonFailure || found.reason == ReasonLag
	d.Reviews = unfinished || found.verdict == Remove && m.OwesDelete()
	d.Memory = *m
	return d
}

// introduce lets an operator find a new document while its first event waits.
func (l *look) introduce() {
	if l.memory.State != Unknown || !l.hasPayload() {
		return
	}
	l.memory.Allowed.Names = append([]string{}, story.Names(l.Event.Payload, l.UUID)...)
	if l.fromEvent && !l.skippedEvent.Refused {
		l.memory.Allowed.noteTitle(l.content)
	}
}

// remember notes the state, and the revision where that has passed the policy.
func (l *look) remember(found *finding) {
	m := &l.memory
	m.State = found.state
	if found.reason != ReasonOrigin {
		m.Checked = l.now
	}
	if m.State.Removed() {
		m.Allowed.Digest, m.Allowed.Title = 0, ""
	}
	if l.arrival != noEvent && l.Event.IsDelete() && found.reason == ReasonDeleted {
		l.rememberHeaders()
	}
	passed := found.verdict == Show || found.reason == ReasonType
	// The message that ends an embargo has the headers of the event that announced it.
	if (passed || found.reason == ReasonRelease) && l.content != nil && l.hasNewestEvent() {
		l.rememberHeaders()
	}
	if l.content == nil || !passed && m.Delivery.Version != 0 {
		return
	}
	// A document that has never been sent is still known by its names, so that an operator can ask why.
	m.Allowed.Names = append([]string{}, story.Names(l.content, l.UUID)...)
	if !passed {
		return
	}
	m.Allowed.Time, m.Allowed.Digest = model.InstantOf(l.content.LastModified(), l.now), l.content.Digest()
	m.Allowed.Describe(l.content)
	if m.Newest.Dispute != UnorderedDelete {
		m.Allowed.LastModified = l.content.LastModified()
	}
}

// hasNewestEvent reports whether the look has an event that passed the policy, and that no later one is known to outrank.
func (l *look) hasNewestEvent() bool {
	isNewest := l.hasPayload() && (l.arrival != outOfOrder || l.Event.Time(l.now) == 0 || l.memory.Allowed.Origin == "")
	return isNewest && !l.skippedEvent.Refused
}

func (l *look) rememberHeaders() {
	allowed := &l.memory.Allowed
	allowed.Origin, allowed.ContentType = l.Event.Headers.Get(model.HeaderOrigin), l.Event.Headers.Get(model.HeaderContentType)
}

// compose is the message that shows the verdict, or nil where the last one stands.
func (l *look) compose(found *finding) (message *model.Combination) {
	switch found.verdict {
	case Show:
		message = &model.Combination{Content: l.content, Internal: l.internal, LastModified: l.content.LastModified(), Dependencies: l.Dependencies.Value}
		if !l.memory.Takedown.Has(RecipesOnly) {
			message.Recipes, message.RecipeErrors = l.content.Recipes(l.UUID)
		}
	case Remove:
		message = &model.Combination{Deleted: true, LastModified: l.memory.Allowed.LastModified}
	default:
		message = found.standing
	}
	if message == nil {
		return nil
	}
	message.UUID, message.Trigger = l.UUID, l.triggerOf(found)
	if l.ownEvent() && l.Event.Kind == model.TriggerContent {
		message.ContentURI = l.Event.ContentURI
	}
	return message
}

// ownEvent reports whether the message answers an event.
func (l *look) ownEvent() bool { return l.Event != nil && l.Trigger.Headers == OfEvent }

func (l *look) triggerOf(found *finding) model.Trigger {
	withdrawn := found.verdict == Remove && found.reason != ReasonDeleted || l.Trigger == Amend && l.memory.Takedown != 0
	switch {
	case withdrawn && l.Trigger.Topic == Combined:
		return model.Trigger{Kind: model.TriggerWithdrawn}
	case l.ownEvent():
		return model.Trigger{Kind: l.Event.Kind}
	}
	return model.Trigger{Kind: cmp.Or(l.Trigger.Kind, model.TriggerRecheck), UUID: l.Target}
}

// sends reports whether a message is worth its place on the topic.
func (l *look) sends(message *model.Combination) bool {
	delivery := &l.memory.Delivery
	repeats := l.Trigger.Repeats && !l.skippedEvent.Refused
	if message.Deleted {
		return l.sendsDelete(repeats)
	}
	// The first release noted no digest of a document that it had only ever reindexed. Such a one needs no repair.
	onlyReindexed := delivery.Sent == 0 && delivery.Version != 0 && delivery.CombinedVersion == 0 && !l.memory.Newest.Announced
	if l.Trigger.Pass && !repeats && onlyReindexed && l.memory.Allowed.Digest == l.before.Allowed.Digest {
		delivery.Sent = message.Digest()
	}
	return repeats || message.Digest() != delivery.Sent
}

func (l *look) sendsDelete(repeats bool) bool {
	m := l.memory
	everSent := m.Delivery.Version != 0
	learnedOrigin := m.State == TakenDown && m.Allowed.ImpliedOrigin != l.before.Allowed.ImpliedOrigin
	switch {
	case l.Trigger == Force:
		return false
	case m.OwesDelete() || learnedOrigin:
		return true
	case l.Trigger == Delete:
		return !everSent && l.ownEvent() && !l.skippedEvent.Refused
	case !repeats:
		return false
	case !l.ownEvent():
		return everSent || m.State == Deleted
	case l.Event.Kind == model.TriggerAnnotations:
		return m.State == Deleted && (!everSent || l.internal.HasAnnotations())
	}
	return m.State == Deleted || m.State == TakenDown && l.arrival == trusted && l.Event.IsDelete()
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
	delivery, digest := &l.memory.Delivery, message.Digest()
	first := delivery.Version == 0 && !l.memory.Newest.Announced && !message.Deleted
	message.Version = delivery.next(l.now)
	delivery.Version = message.Version
	switch {
	case l.Trigger.Topic == Combined:
		delivery.CombinedVersion, delivery.Sent = message.Version, digest
	case first: // An archive's first message says nothing that the combined topic is owed.
		delivery.Sent = digest
	case delivery.Sent != digest: // A forced message never hides a change from the combined topic.
		delivery.forgetSent()
	}
}
