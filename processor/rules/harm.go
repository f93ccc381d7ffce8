package rules

import (
	"time"

	"post-publication-combiner/model"
)

// Harm is what a change would do to consumers if the answers behind it were wrong. The values are stored.
type Harm string

// The harms.
const (
	Harmless Harm = ""
	// Removal takes away a document that consumers or dependants have.
	Removal Harm = "remove"
	// Exposure lets out a document that the policy or its type had kept back.
	Exposure Harm = "expose"
	// Degradation sends a document without a part that it had, or at an earlier revision.
	Degradation Harm = "degrade"
	// AnyHarm is only for Facts.Permitted, in a look that changes nothing.
	AnyHarm Harm = "any"
)

// freshDocumentGrace is how long after a document's last message the store may simply not have it yet.
const freshDocumentGrace = time.Hour

// Hold is a harmful change that nobody has announced. It is not made until the brake lets it through.
type Hold struct {
	Harm   Harm
	Detail string
	// Change is a digest that tells this change from any other change of the same document.
	Change model.Digest
	// NotBefore is the earliest time at which the brake may release the change without an operator. It may be zero.
	NotBefore time.Time
}

// Parts is a set of bits, for what a message had besides its content and dependencies. The bits are stored.
type Parts int

// The parts. A set without PartsKnown was stored by a release that did not record them.
const (
	PartsKnown      Parts = 1
	PartAnnotations Parts = 2
	PartInternal    Parts = 4
	PartPackages    Parts = 8
)

func (p Parts) has(part Parts) bool { return p&part != 0 }

// parts returns the parts of the message that the look would send.
func (l *look) parts() Parts { return partsOf(l.content, l.internal) }

func partsOf(content, internal *model.Document) Parts {
	parts := PartsKnown
	if internal.HasAnnotations() {
		parts |= PartAnnotations
	}
	if internal != nil {
		parts |= PartInternal
	}
	if content.HasPackages() {
		parts |= PartPackages
	}
	return parts
}

// checkHarm replaces a harmful finding with a finding that leaves the document as it is, unless the change is permitted.
func (l *look) checkHarm(found *finding) *finding {
	harm, detail := l.harmOf(found)
	l.harm = harm
	if harm == Harmless || l.mayCause(harm, found) {
		return found
	}
	l.hold = &Hold{Harm: harm, Detail: detail, Change: model.DigestOf([]byte(harm)) ^ l.content.Digest()}
	if found.byLasting404 {
		l.hold.NotBefore = time.UnixMicro(l.before.Delivery.Version).Add(freshDocumentGrace)
	}
	l.assumePackagesWhileHeld()
	if l.mayBeHeldElsewhere(found) && !l.before.isShown() { // Nothing of this service's is at stake, so only the delete waits.
		return found
	}
	held := l.leave(ReasonBrake, "%s", detail)
	held.insteadOf = found
	if !l.before.State.Out() && l.before.OwesDelete() { // A held return must not hold up the delete that is owed.
		held.verdict = Remove
	}
	return held
}

// harmOf classifies the harm that a finding would do, and explains it for an operator.
func (l *look) harmOf(found *finding) (harm Harm, detail string) {
	switch {
	case !found.isConclusive():
		return Harmless, ""
	case l.exposes(found) && l.before.KeptBack == ReasonPolicy:
		return Exposure, "the policy had kept it back, and now allows it"
	case l.exposes(found):
		return Exposure, "its type had kept it back, and is now accepted"
	case found.verdict == Remove && l.takesAway(found):
		return Removal, found.detail
	case found.verdict != Show || !l.before.State.Out():
		return Harmless, ""
	}
	if loss := l.loss(); loss != "" {
		return Degradation, "it would be sent " + loss
	}
	return Harmless, ""
}

// exposes reports whether a finding would let out a document that the policy or its type had kept back.
func (l *look) exposes(found *finding) bool {
	if found.reason == ReasonType { // Dependants show a document whatever its type.
		return l.before.KeptBack == ReasonPolicy
	}
	return found.verdict == Show && l.before.KeptBack != "" && !l.isRevisionOut()
}

// isRevisionOut reports whether the look's content is the very revision that consumers hold.
func (l *look) isRevisionOut() bool {
	return l.before.State.hasContent() && l.content.Digest() == l.before.Allowed.Digest
}

// takesAway reports whether a removal that nobody has announced would take a document from consumers or dependants.
func (l *look) takesAway(found *finding) bool {
	isAnnounced := found.state == TakenDown || l.memory.Newest.Presence == Gone
	takesBackExposure := l.before.Exposed && (found.reason == ReasonPolicy || found.reason == ReasonType)
	leavesDependants := l.before.isShown() && found.state.Removed()
	switch {
	case isAnnounced || takesBackExposure:
		return false
	case l.before.State.Out() || leavesDependants:
		return true
	}
	return l.mayBeHeldElsewhere(found)
}

// mayBeHeldElsewhere reports whether the policy skips a document that this service has never sent, but that the service
// which it replaces may have sent.
func (l *look) mayBeHeldElsewhere(found *finding) bool {
	isSkipped := found.verdict == Remove && found.reason == ReasonPolicy
	neverSent := l.before.Delivery.Version == 0 && !l.Settings.OwnStore
	return isSkipped && neverSent && (l.Trigger.TakesOver || l.before.Inherited)
}

// loss describes what the new message would lack compared with the last message, or returns "".
func (l *look) loss() string {
	had := l.memory.Allowed.Parts
	if !had.has(PartsKnown) {
		had = l.guessParts()
	}
	lost, at := had&^l.parts(), l.timeOf(l.content)
	switch {
	case l.content == nil && l.before.State.hasContent():
		return "without its content"
	case at != 0 && at < l.before.Allowed.Time && !l.Settings.OwnStore:
		return "at an earlier revision"
	case lost.has(PartAnnotations):
		return "without its annotations"
	case lost.has(PartInternal):
		return "without its internal content"
	case lost.has(PartPackages) || l.mayLackPackages():
		return "without its storyPackage or contentPackage"
	}
	return ""
}

// mayCause reports whether a harmful change goes without waiting for the brake.
func (l *look) mayCause(harm Harm, found *finding) bool {
	switch {
	case l.Permitted == harm || l.Permitted == AnyHarm:
		return true
	case found.byLasting404: // Only a delete event announces that a document has gone.
		return false
	case l.Trigger.Cause == FollowUp:
		return l.undoesProvisionalVerdict(harm)
	}
	return l.Trigger.Cause == Announced
}

// undoesProvisionalVerdict reports whether the provisional answer behind the last verdict has changed: the policy allows what it had
// skipped, or the store has caught up with an event.
func (l *look) undoesProvisionalVerdict(harm Harm) bool {
	if harm == Exposure && l.before.KeptBack == ReasonPolicy {
		return true
	}
	n := &l.before.Newest
	if n.isDisputed() {
		return l.content != nil && l.content.Digest() != l.before.Allowed.Digest
	}
	// Times are compared, since the store's copy of the revision that is out may differ from its event's payload.
	at := l.timeOf(l.content)
	return n.Digest != 0 && n.isRevisionAt(at) && at != l.before.Allowed.Time
}

// rememberRestrictions notes what harmOf will need at the next look: what keeps the document back, and how it got out.
func (l *look) rememberRestrictions(found *finding) {
	m := &l.memory
	if found.isConclusive() {
		m.Inherited = l.mayBeHeldElsewhere(found)
	}
	switch {
	case found.reason == ReasonPolicy:
		m.KeptBack = ReasonPolicy
		m.Exposed = false
	case found.reason == ReasonType:
		m.KeptBack = ReasonType
		m.Exposed = l.isOutWithoutEvent()
	case found.verdict == Show:
		m.KeptBack = ""
		m.Exposed = l.isOutWithoutEvent()
	case l.hasPassedPolicyAgain(found):
		m.KeptBack = ""
	case found.state == TakenDown && l.arrival == trusted: // The revision that was kept back has been replaced during the takedown.
		m.KeptBack = ""
	}
}

func (l *look) isOutWithoutEvent() bool {
	return !l.ownEvent() && (l.before.Exposed || l.harm == Exposure)
}

// hasPassedPolicyAgain reports whether a look that might have exposed the document was stopped only by a later filter.
func (l *look) hasPassedPolicyAgain(found *finding) bool {
	isLaterFilter := found.reason == ReasonRelease || found.reason == ReasonSchema
	return isLaterFilter && l.content != nil && l.mayCause(Exposure, found)
}
