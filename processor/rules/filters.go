package rules

import (
	"slices"
	"strings"
	"time"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
)

// checkOrigin ignores annotations events from sources that are not accepted.
func (l *look) checkOrigin() *finding {
	// An ignored event leaves a row, so that an operator can see why. Such a row is no reason for an audit to send the document.
	neverChecked := l.memory.State == Unsent && l.memory.Checked.IsZero()
	onlyIgnored := neverChecked && l.memory.Delivery.Version == 0 && !l.memory.Newest.Announced
	if onlyIgnored && l.Event == nil && !l.Trigger.Repeats {
		return l.leave(ReasonOrigin, "no accepted event has announced it")
	}
	if l.Event == nil || l.Event.Kind != model.TriggerAnnotations {
		return nil
	}
	origin := l.Event.Headers.Get(model.HeaderOrigin)
	if slices.ContainsFunc(l.Settings.Origins, func(accepted string) bool { return strings.Contains(origin, accepted) }) {
		return nil
	}
	return l.leave(ReasonOrigin, "annotations from %q are not accepted", origin)
}

// checkTakedown lets only a delete event past a takedown.
func (l *look) checkTakedown() *finding {
	if !l.memory.Takedown.Has(WholeDocument) {
		return nil
	}
	if l.hasTrustedDelete() {
		return remove(TakenDown, ReasonDeleted, "the document is deleted")
	}
	// Consumers ignore a delete without its document's origin. The delete is sent even so, and again once the origin is known.
	allowed := &l.memory.Allowed
	lacksOrigin := allowed.Origin == "" && allowed.ImpliedOrigin == ""
	if lacksOrigin && !l.ownEvent() && l.Trigger.alwaysRechecks() {
		stored := l.Upstream.Stored
		if !stored.Known {
			return &finding{need: Need{Fact: StoredContent}}
		}
		allowed.ImpliedOrigin = impliedOrigin(stored.Value)
		l.provisional = stored.Err != nil
	}
	return remove(TakenDown, ReasonTakedown, "the document is taken down")
}

// ask returns a filter's ruling. Until the ruling is available, it returns a finding that asks or waits for it.
func (l *look) ask(q Question) (Ruling, *finding) {
	isConfigured := l.Settings.Policy
	if q.Filter == Schema {
		isConfigured = l.Settings.Schemas
	}
	if !isConfigured {
		return Ruling{}, nil
	}
	answer := l.Upstream.rulings[q.key()]
	return answer.Value, await(answer, Need{Fact: FilterRuling, Question: q, InternalNext: l.likelyShown()})
}

// checkEvent asks the content rule about a content event. A delete of a document that has been sent does not wait for the rule.
func (l *look) checkEvent() *finding {
	mayHaveBeenSent := l.memory.State != Unknown && l.memory.State != Unsent
	if l.arrival == noEvent || l.Event.IsDelete() && mayHaveBeenSent {
		return nil
	}
	ruling, found := l.ask(Question{ContentRule, l.Event.Payload, l.Event, l.Event.ContentURI})
	l.skippedEvent = ruling
	switch n := &l.memory.Newest; {
	case found != nil:
		return found
	case l.arrival == outOfOrder || l.Event.IsDelete():
	case ruling.Refused:
		n.Presence = Skipped
	case n.Presence == Skipped:
		n.Presence = presenceOf(l.Event)
	}
	return nil
}

// checkPolicy judges the content that would be sent. A payload has met the content rule already, and meets the
// metadata rule only to tell a restriction from a revision that is merely skipped.
func (l *look) checkPolicy() *finding {
	if l.content == nil {
		return nil
	}
	content := l.skippedEvent
	if l.fromEvent && !content.Refused {
		return nil
	}
	if l.fromEvent && l.memory.State == Withdrawn {
		return l.restricted(content)
	}
	metadata, found := l.ask(Question{Filter: MetadataRule, Subject: l.content})
	switch {
	case found != nil:
		return found
	case metadata.Refused:
		if l.isSkippedRevision() {
			l.memory.Newest.Presence = Present
		}
		return l.restricted(metadata)
	case !l.fromEvent:
		content, found = l.askContentRule()
	}
	if found != nil || !content.Refused {
		return found
	}
	allowed, at := l.memory.Allowed, l.timeOf(l.content)
	isOut := l.content.Digest() == allowed.Digest || at != 0 && at <= allowed.Time
	if isOut || l.memory.State == Withdrawn {
		return l.restricted(content)
	}
	l.provisional = true
	return l.keep(ReasonPolicy, "the policy skips it: %s", content.Why)
}

// askContentRule judges a stored revision as if an event had carried it. As in the original service, a document that has never had an event
// is judged by the metadata rule alone.
func (l *look) askContentRule() (Ruling, *finding) {
	n := &l.memory.Newest
	if !n.Announced {
		return Ruling{}, nil
	}
	ruling, found := l.ask(Question{Filter: ContentRule, Subject: l.content, ContentURI: n.ContentURI})
	switch {
	case found != nil || !l.isSkippedRevision():
	case ruling.Refused:
		n.Presence = Present
	case l.content.Digest() != n.Digest:
		return Ruling{true, "the event of this revision was skipped"}, nil
	}
	return ruling, found
}

// isSkippedRevision reports whether the store's document is the revision of an event that the content rule skipped. The rule may have
// objected to a member that the store strips, so the revision stays skipped even if the store's copy passes.
func (l *look) isSkippedRevision() bool {
	n := &l.memory.Newest
	return !l.fromEvent && n.Presence == Skipped && n.isRevisionAt(l.timeOf(l.content))
}

// restricted withdraws a document that the policy refuses. The verdict is provisional, since no event announces a change of policy.
func (l *look) restricted(ruling Ruling) *finding {
	l.provisional = true
	return remove(Withdrawn, ReasonPolicy, "the policy skips it: %s", ruling.Why)
}

// accepts reports whether the content's type is sent. It also compares the raw "type" member, so that the list of types may name an
// ontology URL, or "" for content without a type.
func (l *look) accepts(content *model.Document) bool {
	return l.Settings.AllTypes || slices.Contains(l.Settings.Types, content.Type()) ||
		slices.Contains(l.Settings.Types, story.Type(content))
}

func (l *look) checkType() *finding {
	if l.content == nil || l.accepts(l.content) {
		return nil
	}
	return remove(Unsent, ReasonType, "the type %q is not accepted", story.Type(l.content))
}

func (l *look) checkSchema() *finding {
	if l.content == nil {
		return nil
	}
	ruling, found := l.ask(Question{Filter: Schema, Subject: l.content})
	if found != nil || !ruling.Refused {
		return found
	}
	return l.keep(ReasonSchema, "the content fails the %s schema: %s", story.SchemaName(l.content), ruling.Why)
}

// findInternal adds internal content, which may be of another revision than the content.
func (l *look) findInternal() *finding {
	if !l.fromEvent && l.content.Type() == model.CollectionType {
		return nil
	}
	if found := await(l.Upstream.Internal, Need{Fact: InternalContent}); found != nil {
		return found
	}
	l.internal = l.Upstream.Internal.Value
	if l.holdOf(l.internal).Reason != "" { // The content is public, so this is another revision, such as a draft.
		l.internal = nil
	}
	if l.content == nil && !l.internal.HasAnnotations() {
		return l.nothing()
	}
	at, contentAt := l.timeOf(l.internal), l.timeOf(l.content)
	isEarlier := at != 0 && at < contentAt
	// A document that has just come back must not bring along the text that was removed.
	recent := func(micros int64) bool { return l.now.Sub(time.UnixMicro(micros)).Abs() < MaxStoreLag }
	if isEarlier && recent(l.memory.Delivery.RemovedAt) && recent(int64(contentAt)) {
		return wait(ReasonLag, "internal content is still that of a revision from before the document was removed")
	}
	// internal-content-api gives partial answers while its own sources are unreachable or behind.
	partial := !l.internal.HasAnnotations() || isEarlier
	expectsInternal := !l.Settings.OwnStore && l.content.Type() != model.CollectionType && !l.isStoryPackage()
	if partial && expectsInternal {
		l.provisional = true
	}
	isSameRevision := at != 0 && at == contentAt
	judgedAlready := l.content != nil && (isSameRevision || l.internal.OnlyRepeats(l.content))
	if l.internal == nil || judgedAlready {
		return nil
	}
	return l.judgeInternal(l.content == nil || at > contentAt && contentAt != 0)
}

// nothing returns the finding for a document with neither content nor annotations. It removes annotations that were sent alone.
func (l *look) nothing() *finding {
	const detail = "there is neither content nor an annotation"
	if l.memory.State == Annotated {
		return remove(Unsent, ReasonNothing, detail)
	}
	return l.leave(ReasonNothing, detail)
}

// judgeInternal asks the policy about the internal content. A refusal withdraws the document if the internal content is its latest
// revision, and otherwise only leaves the internal content out.
func (l *look) judgeInternal(latest bool) *finding {
	ruling, found := l.ask(Question{Filter: MetadataRule, Subject: l.internal})
	if found == nil && ruling.Refused && latest {
		return l.restricted(ruling)
	}
	if n := l.memory.Newest; found == nil && !ruling.Refused && n.Announced {
		ruling, found = l.ask(Question{Filter: ContentRule, Subject: l.internal, ContentURI: n.ContentURI})
	}
	if found != nil || !ruling.Refused {
		return found
	}
	l.internal, l.provisional = nil, true
	if l.content == nil {
		return l.leave(ReasonPolicy, "the policy skips it: %s", ruling.Why)
	}
	return nil
}

// checkOutlived reads a deleted document's annotations when an annotations event arrives. If annotations still exist, the delete is sent
// again, so that the event does not seem to bring the document back.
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

func (l *look) findDependencies() *finding {
	if l.content == nil {
		return nil
	}
	return await(l.Dependencies, Need{Fact: ResolvedDependencies, Content: l.content})
}
