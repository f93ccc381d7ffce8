package rules

import "post-publication-combiner/model"

// This file has the rules for rows that an earlier release wrote, and that no look of this release has completed yet.
// What such a row cannot know is treated as unknown. The file can go once releases f5c14e6 and 8666825 need not open.

// recoverPackages is for a revision whose event only the first release saw, which did not record the members that
// the store strips. It takes them from the last message, while Kafka has that.
func (l *look) recoverPackages() *finding {
	if l.memory.Newest.Unrecorded && l.isRevisionOut() { // The store has stripped nothing, and holds no story package.
		l.memory.Newest.Unrecorded = false
	}
	if !l.mayLackPackages() {
		return nil
	}
	if found := await(l.LastSent, Need{Fact: LastMessage}); found != nil {
		return found
	}
	if last := l.lastContent(); last != nil {
		l.memory.Newest.Unrecorded = false
		l.memory.Newest.Packages = last.Packages()
		l.content = l.content.WithPackages(last.Packages())
	}
	return nil
}

// mayLackPackages reports whether the look has the store's copy of a revision that is out, and whose packages are unknown.
func (l *look) mayLackPackages() bool {
	n := &l.memory.Newest
	isStoresCopy := n.Unrecorded && !l.fromEvent && n.isRevisionAt(l.timeOf(l.content))
	return isStoresCopy && l.before.State.hasContent()
}

// lastContent returns the last message's content. It is nil if that message has none, or Kafka no longer has the message.
func (l *look) lastContent() *model.Document {
	if l.LastSent.Value.Message == nil {
		return nil
	}
	return l.LastSent.Value.Message.Content
}

// spareUnrecorded leaves a document of the first release alone where a difference from upstream proves nothing.
func (l *look) spareUnrecorded(found *finding) *finding {
	nothingAsksForMessage := !l.Trigger.Repeats && l.Target == "" && !l.before.Allowed.Parts.has(PartPackages)
	if found.verdict == Show && nothingAsksForMessage && l.mayLackPackages() {
		return l.leave(ReasonUnchanged, "the store's copy may lack packages that only its event had")
	}
	if !found.byLasting404 || !l.memory.Newest.Unrecorded {
		return found
	}
	if pending := await(l.LastSent, Need{Fact: LastMessage}); pending != nil {
		return pending
	}
	if last := l.lastContent(); last == nil || last.IsList() {
		return l.leave(ReasonNothing, "the document store lacks it, but it may be a story package, which no store holds")
	}
	return found
}

// assumePackagesWhileHeld makes later looks find the degradation that this look holds, where they would otherwise
// leave the document alone, and so end the hold.
func (l *look) assumePackagesWhileHeld() {
	if l.harm == Degradation && l.mayLackPackages() {
		l.memory.Allowed.Parts = PartPackages
	}
}

// recoverParts is for a row that does not say what its last message had, and whose next message would have no annotations.
// It reads the last message, unless the change could not wait for the brake anyway.
func (l *look) recoverParts() *finding {
	isUnknown := l.before.State.Out() && !l.before.Allowed.Parts.has(PartsKnown)
	mayWait := l.Trigger.Cause != Announced && l.Trigger.Priority != Urgent
	mayHaveLost := !l.internal.HasAnnotations() && !l.Settings.OwnStore
	mustRead := isUnknown && mayWait && mayHaveLost
	if !mustRead || l.shownMessage().Digest() == l.before.Delivery.Sent {
		return nil
	}
	if !l.LastSent.Known {
		return &finding{need: Need{Fact: LastMessage}}
	}
	if l.lastContent() != nil {
		last := l.LastSent.Value.Message.Combination()
		l.memory.Allowed.Parts = partsOf(last.Content, last.Internal)
	}
	return nil
}

// guessParts guesses the parts of a row's last message if the row does not record them and Kafka no longer has the message. If the next
// message differs although neither the content nor a target is known to have changed, the internal content is taken to differ.
func (l *look) guessParts() Parts {
	sent := l.before.Delivery.Sent
	sentIsKnown := sent != 0 && sent != Unsettled
	onlyInternalCanDiffer := l.isRevisionOut() && l.Target == "" && !l.Settings.OwnStore
	if sentIsKnown && onlyInternalCanDiffer && l.shownMessage().Digest() != sent {
		return PartAnnotations
	}
	return 0
}

// adoptDigestOfReindexed records a digest for a document that the first release only ever reindexed, and so stored no digest for. While the
// content is the same, the combined topic needs no message.
func (l *look) adoptDigestOfReindexed(message *model.Combination) {
	delivery := &l.memory.Delivery
	onlyReindexed := delivery.Version != 0 && delivery.CombinedVersion == 0 && !l.memory.Newest.Announced
	hasNoDigest := delivery.Sent == 0 && !l.before.Allowed.Parts.has(PartsKnown)
	isUnchanged := l.isRevisionOut() && l.Target == "" && !l.Trigger.Repeats
	if onlyReindexed && hasNoDigest && isUnchanged {
		delivery.Sent = message.Digest()
	}
}
