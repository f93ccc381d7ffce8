package simulation

import (
	"slices"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/processor/brake"
	"post-publication-combiner/processor/rules"
)

// brakeLimits suit an archive of four documents: some histories stay within them, and some do not.
var brakeLimits = brake.Limits{OfChecked: 2, OneInChecked: 50, OfOut: 1, OneInOut: 2, PerDay: 3}

// mayHarm lists the tasks whose changes somebody has asked for, or that only note what has been sent already.
var mayHarm = []queue.Kind{eventsTask, store.Parked, store.Delete, store.Takedown, store.Amend, forceRequest, store.Released, store.CatchUp}

// checkHarm judges a write of a row against the truth: no other task may remove or degrade what is rightly public, or
// let out what is restricted.
func (j *judge) checkHarm(a *actor, before, after store.Document) {
	id := after.UUID
	if before.KeptBack != "" {
		j.wasKeptBack[id] = true
	}
	if slices.Contains(mayHarm, a.kind) {
		return
	}
	revisions := j.newsroom.revisions[id]
	isRecheck := a.kind == store.Recheck || a.kind == store.Timed
	// A recheck may bring a later revision that an event has announced, with whatever is wrong with upstream just then.
	if isRecheck && len(revisions) > 1 {
		return
	}
	alwaysPublic := !slices.ContainsFunc(revisions, func(r revision) bool { return r.nature != ordinary }) && len(j.takedowns[id]) == 0
	isRemoved := after.State.Removed() || after.KeptBack == rules.ReasonType
	if alwaysPublic && !j.wasKeptBack[id] && before.State.Out() && isRemoved {
		j.fault("%s removed %s unasked", a.name, short(id))
	}

	alwaysRestricted := !slices.ContainsFunc(revisions, func(r revision) bool { return r.nature != restricted }) && len(revisions) > 0
	if alwaysRestricted && !isRecheck && before.State == rules.Withdrawn && after.State.Out() {
		j.fault("%s let %s out unasked", a.name, short(id))
	}

	lostAnnotations := before.Allowed.Parts&^after.Allowed.Parts&rules.PartAnnotations != 0
	stepsBack := after.Allowed.Time < before.Allowed.Time && j.orderIsKnown() && !j.traits.builtInStore
	// Where the last message cannot be had, a lesser message is better than none.
	mustSend := a.kind == store.Retract || a.kind == store.Resend
	if before.State.Out() && after.State.Out() && (lostAnnotations || stepsBack) && !mustSend {
		j.fault("%s degraded %s unasked", a.name, short(id))
	}
}

// released is told of each change that the brake lets through by itself.
func (j *judge) released(hold store.Hold) {
	j.note("the brake lets the change of %s through, to %s", short(hold.UUID), hold.Harm)
	isExposure := hold.Harm == rules.Exposure
	if isExposure && !hold.Finder.Asked {
		j.fault("the brake let %s out, although no operator had started the pass", short(hold.UUID))
	}
	j.releases[isExposure]++
	// Two owners of the brake's job may each act on a count that the other has outdated.
	if j.releases[isExposure] > brakeLimits.PerDay && !j.traits.freezes {
		j.fault("the brake let %d changes through in a day", j.releases[isExposure])
	}
}

// checkHolds comes once every fault has long ended, before an operator has been asked anything.
func (j *judge) checkHolds() {
	if j.needsOperator() {
		return
	}
	for _, hold := range j.database.holds() {
		// A reindex cannot know that no other service has sent a restricted document.
		if hold.Finder.Name != store.Reindex && !j.database.row(hold.UUID).Inherited {
			j.fault("the change of %s is still held, to %s: %s", short(hold.UUID), hold.Harm, hold.Detail)
		}
	}
}
