package rules

import (
	"time"

	"post-publication-combiner/model"
)

// TargetDecision is DecideTarget's answer. While it has a Need, nothing else in it is set.
type TargetDecision struct {
	Need Need
	model.Target
	// Err is why the target cannot be told yet: ErrLag, or a service's failure.
	Err error
	// Doubtful is set where the answer may be a passing one.
	Doubtful bool
	// BehindSince is the only part of the memory that a dependant's look changes.
	BehindSince time.Time
}

// targetSteps are those of documentSteps that bear on a dependency. Its type need not be an accepted one.
var targetSteps = []step{(*look).findContent, (*look).checkPolicy, (*look).checkSchema}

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
	l := newLook(memory, facts, now)
	found := l.take(targetSteps)
	d := TargetDecision{Doubtful: l.doubtful, BehindSince: l.memory.Newest.BehindSince}
	switch {
	case found == nil && l.content != nil:
		d.Target = model.Target{Status: model.StatusOK, Document: l.content}
		if memory.Takedown.Has(RecipesOnly) {
			d.Document = d.Document.WithoutRecipes()
		}
	case found == nil || found.reason == ReasonNothing || found.reason == ReasonDeleted:
		d.Status = model.StatusMissing
	case found.need.Fact != NoFact:
		found.need.InternalNext = false
		return TargetDecision{Need: found.need}
	case found.verdict == Wait:
		d.Status, d.Err = model.StatusUnavailable, found.err
	case found.reason == ReasonSchema:
		d.Status = model.StatusUnavailable
	default:
		d.Status = model.StatusWithheld
	}
	return d
}
