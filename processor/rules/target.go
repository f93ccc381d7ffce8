package rules

import (
	"time"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
)

// TargetDecision is DecideTarget's answer. While it has a Need, nothing else in it is set.
type TargetDecision struct {
	Need Need
	model.Target
	// Err is why the target's state is not known yet: ErrLag, or a service's failure.
	Err error
	// NeedsRecheck is set where the answer may be temporary.
	NeedsRecheck bool
	// LookAgain is when a target that is withheld goes public by itself, or zero.
	LookAgain time.Time
	// BehindSince is the only part of the memory that a dependant's look changes.
	BehindSince time.Time
}

// NextRead is when to read the target again, since its answer may change without an event. It is zero for never.
func (d TargetDecision) NextRead(answered, now time.Time) time.Time {
	if d.Err != nil {
		return now.Add(time.Second)
	}
	recheck := NextRecheck(answered, now)
	goesPublicFirst := !d.LookAgain.IsZero() && d.LookAgain.Before(recheck)
	if !d.NeedsRecheck || recheck.IsZero() || goesPublicFirst {
		return d.LookAgain
	}
	return recheck
}

// targetSteps are the documentSteps that apply to a dependency. They lack checkType, since a target may have any type.
var targetSteps = []step{(*look).findContent, (*look).checkPolicy, (*look).checkRelease, (*look).checkSchema}

// RemovedTarget is how dependants see a document that has been removed. Only a look at the document itself brings it back.
func RemovedTarget(memory Memory) (target model.Target, removed bool) {
	if memory.State == Deleted && !memory.Takedown.Has(WholeDocument) {
		return model.Target{Status: model.StatusMissing, Deleted: true}, true
	}
	return model.Target{Status: model.StatusWithheld}, memory.State.Removed() || memory.Takedown.Has(WholeDocument)
}

// DecideTarget is Decide for a document as its dependants may see it.
func DecideTarget(memory Memory, facts Facts, now time.Time) TargetDecision {
	if target, removed := RemovedTarget(memory); removed {
		return TargetDecision{Target: target, BehindSince: memory.Newest.BehindSince}
	}
	if memory.KeptBack == ReasonPolicy { // Letting it out is for the document's own look, which passes through the brake.
		return TargetDecision{Target: model.Target{Status: model.StatusWithheld}, BehindSince: memory.Newest.BehindSince}
	}
	l := newLook(memory, facts, now)
	defer l.release()
	found := l.take(targetSteps)
	d := TargetDecision{NeedsRecheck: l.provisional, BehindSince: l.memory.Newest.BehindSince}
	switch {
	case found == nil && l.content != nil:
		d.Target = model.Target{Status: model.StatusOK, Document: story.Public(l.content)}
		if memory.Takedown.Has(RecipesOnly) {
			d.Document = d.Document.WithoutRecipes()
		}
	case found == nil || found.reason == ReasonNothing || found.reason == ReasonDeleted:
		d.Status = model.StatusMissing
		d.Deleted = found != nil && found.reason == ReasonDeleted && !found.byLasting404
	case found.need.Fact != NoFact:
		found.need.InternalNext = false
		return TargetDecision{Need: found.need}
	case found.verdict == Wait:
		d.Status, d.Err = model.StatusUnavailable, found.err
	case found.reason == ReasonSchema:
		d.Status = model.StatusUnavailable
	default:
		d.Status, d.LookAgain = model.StatusWithheld, l.lookAgain
	}
	return d
}
