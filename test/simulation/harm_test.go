package simulation

import (
	"slices"
	"strings"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/processor/brake"
	"post-publication-combiner/processor/rules"
)

// brakeLimits suit an archive of four documents. Each lets one change through at a time, by another of the three limits.
var brakeLimits = []brake.Limits{
	{OfChecked: 1, OneInChecked: 50, OfOut: 9, OneInOut: 9, PerDay: 9},
	{OfChecked: 9, OneInChecked: 50, OfOut: 1, OneInOut: 9, PerDay: 9},
	{OfChecked: 9, OneInChecked: 50, OfOut: 9, OneInOut: 9, PerDay: 1},
}

func (w *world) brakeLimits() brake.Limits { return brakeLimits[w.seed%uint64(len(brakeLimits))] }

// announcedTasks are those whose changes somebody has asked for.
var announcedTasks = []queue.Kind{eventsTask, store.Parked, store.Delete, store.Takedown, store.Amend, forceRequest}

// checkHarm judges a write of a row against the truth: no task that nobody has asked for may remove or degrade what is
// rightly public, or let out what was kept back.
func (j *judge) checkHarm(a *actor, before, after store.Document) {
	id := after.UUID
	if before.KeptBack != "" {
		j.wasKeptBack[id] = true
	}
	// The first has been let through, and the second only notes what has been sent already.
	if a.kind == store.Released || a.kind == store.CatchUp {
		return
	}
	revisions := j.newsroom.revisions[id]
	everDeleted := slices.ContainsFunc(revisions, func(r revision) bool { return r.nature == deleted })
	if before.State.Out() && after.State == rules.Deleted && !everDeleted {
		j.fault("%s deleted %s for a 404, without the brake", a.name, short(id))
	}
	isRecheck := a.kind == store.Recheck || a.kind == store.Timed
	// A recheck may bring a later revision that an event has announced, with whatever is wrong with upstream just then.
	if slices.Contains(announcedTasks, a.kind) || isRecheck && len(revisions) > 1 {
		return
	}
	if j.removesWhatIsPublic(before, after) {
		j.fault("%s removed %s unasked", a.name, short(id))
	}
	if exposes(before, after) && !isRecheck {
		j.fault("%s let %s out unasked", a.name, short(id))
	}
	// Where the last message cannot be had, a lesser message is better than none.
	mustSend := a.kind == store.Retract || a.kind == store.Resend
	if j.degrades(before, after) && !mustSend {
		j.fault("%s degraded %s unasked", a.name, short(id))
	}
}

func (j *judge) removesWhatIsPublic(before, after store.Document) bool {
	id := after.UUID
	alwaysOrdinary := !slices.ContainsFunc(j.newsroom.revisions[id], func(r revision) bool { return r.nature != ordinary })
	alwaysPublic := alwaysOrdinary && len(j.takedowns[id]) == 0 && !j.wasKeptBack[id]
	isRemoved := after.State.Removed() || after.KeptBack == rules.ReasonType
	return alwaysPublic && before.State.Out() && isRemoved
}

func exposes(before, after store.Document) bool {
	isNewToConsumers := !before.State.Out() || after.Allowed.Digest != before.Allowed.Digest
	return before.KeptBack != "" && after.State == rules.Published && isNewToConsumers
}

func (j *judge) degrades(before, after store.Document) bool {
	losesAnnotations := before.Allowed.Parts&^after.Allowed.Parts&rules.PartAnnotations != 0
	stepsBack := after.Allowed.Time != 0 && after.Allowed.Time < before.Allowed.Time && !j.traits.builtInStore
	return before.State.Out() && after.State.Out() && (losesAnnotations || stepsBack)
}

// released is told of each change that the brake lets through by itself.
func (j *judge) released(hold store.Hold) {
	j.note("the brake lets the change of %s through, to %s", short(hold.UUID), hold.Harm)
	isExposure := hold.Harm == rules.Exposure
	if isExposure && !hold.Finder.Asked {
		j.fault("the brake let %s out, although no operator had started the pass", short(hold.UUID))
	}
	if !hold.Finder.IsFullPass() {
		j.checkWait(hold)
	}
	last, hasReleased := j.lastRelease[isExposure]
	j.lastRelease[isExposure] = j.elapsed()
	isTooSoon := j.brakeLimits().PerDay == 1 || j.elapsed()-last < 9*time.Minute // Ten, less room for slow requests and wrong clocks.
	// Two owners of the brake's job may each act on a count that the other has outdated.
	if hasReleased && isTooSoon && !j.traits.freezes {
		j.fault("the brake let %s through, although another change had gone", short(hold.UUID))
	}
}

// checkWait is for a change that no full pass has found.
func (j *judge) checkWait(hold store.Hold) {
	if waited := time.Since(hold.Since); waited+j.clockSlack() < 30*time.Second {
		j.fault("the brake let %s through after only %v", short(hold.UUID), waited)
	}
	lastMessage := time.UnixMicro(j.database.row(hold.UUID).Delivery.Version)
	if strings.Contains(hold.Detail, "no longer has") && time.Since(lastMessage) < time.Hour-faultsEnd {
		j.fault("the brake let a 404 remove %s within an hour of its last message", short(hold.UUID))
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
