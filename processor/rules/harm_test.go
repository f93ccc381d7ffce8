package rules_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
)

func TestARemovalThatNobodyHasAnnounced(t *testing.T) {
	scenarios{
		"is held under every trigger that is not announced, and leaves the document as it is": func(d *desk) {
			d.publish(1)
			d.skipsAll = true
			for _, trigger := range []rules.Trigger{rules.Audit, rules.Reindex, rules.Refresh, rules.Review, rules.Recheck} {
				held := d.look(trigger).holds(rules.Removal, "the policy skips it").sendsNothing(rules.ReasonBrake)
				held.leaves(rules.Published).removes(false).announces(false).keptBackBy("").equal(rules.Keep, held.Verdict)
				assert.Zero(d.t, held.Hold.NotBefore)
			}
		},
		"starts no rechecks, and ends none": func(d *desk) {
			d.publish(1)
			d.skipsAll = true
			d.audit().needsRecheck(false)
			d.recheck().holds(rules.Removal, "").needsRecheck(true)
		},
		"goes with an event": func(d *desk) {
			d.publish(1)
			d.skipsAll = true
			d.annotate().sendsDelete(rules.Withdrawn).harms(rules.Removal).endsHold(true)
		},
		"goes once that harm is permitted, and no other": func(d *desk) {
			d.publish(1)
			d.skipsAll = true
			d.permit(rules.Degradation).holds(rules.Removal, "")
			d.permit(rules.Removal).sendsDelete(rules.Withdrawn).endsHold(true)
		},
		"is shown by a look that changes nothing": func(d *desk) {
			d.publish(1)
			d.skipsAll = true
			d.permit(rules.AnyHarm).sendsDelete(rules.Withdrawn)
		},
		"is no longer held once its cause has gone": func(d *desk) {
			d.publish(1)
			d.settings.Types = []string{"Artcle"}
			d.audit().holds(rules.Removal, "is not accepted")
			d.settings.Types = []string{"Article"}
			d.audit().sendsNothing(rules.ReasonUnchanged).endsHold(true)
		},
		"stays held while upstream fails": func(d *desk) {
			d.publish(1)
			d.failing[rules.StoredContent] = errDown
			d.look(rules.Retract).endsHold(false)
		},
		"is held for a document that only dependants show": func(d *desk) {
			d.publish(1, ledger)
			d.audit().harms(rules.Harmless)
			d.skipsAll = true
			d.audit().holds(rules.Removal, "").leaves(rules.Unsent)
		},
		"is held for annotations that are out alone": func(d *desk) {
			d.internal = internalOf(1)
			d.annotate()
			d.lose()
			d.audit().holds(rules.Removal, "neither content nor an annotation")
		},
		"is no harm where nobody has been shown the document": func(d *desk) {
			d.publish(1, invalid)
			d.skipsAll = true
			d.audit().leaves(rules.Withdrawn).harms(rules.Harmless)
		},
		"is no harm where a delete event has come": func(d *desk) {
			d.publish(1)
			d.decide(rules.Facts{Trigger: rules.Event, Event: d.event(2, deleted), Stopping: true}).waits(rules.ReasonStop)
			d.audit().sendsDelete(rules.Deleted).harms(rules.Harmless)
		},
		"is no harm where an operator has taken the document down": func(d *desk) {
			d.publish(1)
			d.memory.Takedown = rules.WholeDocument
			d.audit().sendsDelete(rules.TakenDown)
		},
		"for a lasting 404 is held even with an event, until an hour after the last message": func(d *desk) {
			d.publish(1)
			d.lose()
			d.annotate()
			held := d.pass(30*time.Second).annotate().holds(rules.Removal, "no longer has")
			held.equal(start.Add(time.Hour), held.Hold.NotBefore.UTC())
			d.look(rules.Force).holds(rules.Removal, "no longer has")
		},
	}.run(t)
}

func TestAnExposure(t *testing.T) {
	scenarios{
		"of what the policy had kept back is held": func(d *desk) {
			d.publish(1, restricted)
			d.allowsAll = true
			held := d.audit().holds(rules.Exposure, "the policy had kept it back").leaves(rules.Withdrawn).keptBackBy(rules.ReasonPolicy)
			held.needsRecheck(false).equal(rules.Keep, held.Verdict)
		},
		"of a type that is now accepted is held, also in a recheck": func(d *desk) {
			d.publish(1, ledger)
			d.settings.AllTypes = true
			d.look(rules.Reindex).holds(rules.Exposure, "its type had kept it back")
			d.recheck().holds(rules.Exposure, "its type had kept it back")
		},
		"of a skipped revision is held, while the revision that is out may be sent": func(d *desk) {
			d.publish(1)
			d.publish(2, skipped)
			d.allowsAll = true
			d.audit().holds(rules.Exposure, "").leaves(rules.Kept)
			d.save(1)
			d.outlastLag(rules.Audit).harms(rules.Harmless).leaves(rules.Published)
		},
		"to dependants alone is held": func(d *desk) {
			d.publish(1, restricted, ledger)
			d.allowsAll = true
			d.audit().holds(rules.Exposure, "the policy had kept it back")
		},
		"does not hold up a delete that is owed": func(d *desk) {
			d.publish(1)
			d.save(2, restricted)
			d.look(rules.Force).sendsNothing(rules.ReasonPolicy).needsReview(true)
			d.allowsAll = true
			assert.NotNil(d.t, d.look(rules.Review).sendsDelete(rules.Withdrawn).Hold)
		},
		"goes in the recheck that the policy's skip has called for, and is rechecked itself": func(d *desk) {
			d.publish(1, restricted)
			d.allowsAll = true
			d.recheck().shows(1).harms(rules.Exposure).needsRecheck(true).keptBackBy("")
		},
		"goes in such a recheck also where no event has told of the document": func(d *desk) {
			d.save(1, restricted)
			d.audit().needsRecheck(true)
			d.allowsAll = true
			d.recheck().shows(1)
		},
		"goes with an event, and needs no recheck": func(d *desk) {
			d.publish(1, restricted)
			d.publish(2).shows(2).needsRecheck(false)
		},
		"without an event is taken back without the brake": func(d *desk) {
			d.publish(1, restricted)
			d.allowsAll = true
			d.permit(rules.Exposure).shows(1)
			d.audit()
			d.allowsAll = false
			back := d.audit().sendsDelete(rules.Withdrawn).harms(rules.Harmless)
			assert.False(d.t, back.Memory.Exposed)
		},
		"of a type is taken back in the same way": func(d *desk) {
			d.publish(1, ledger)
			d.settings.AllTypes = true
			d.permit(rules.Exposure)
			d.settings.AllTypes = false
			d.audit().sendsDelete(rules.Unsent)
		},
		"to dependants alone is too": func(d *desk) {
			d.publish(1, restricted, ledger)
			d.allowsAll = true
			d.permit(rules.Exposure).leaves(rules.Unsent).keptBackBy(rules.ReasonType)
			d.allowsAll = false
			d.audit().leaves(rules.Withdrawn).removes(true)
		},
		"does not let a 404 past the brake": func(d *desk) {
			d.publish(1, restricted)
			d.allowsAll = true
			d.permit(rules.Exposure)
			d.lose()
			d.outlastLag(rules.Audit).holds(rules.Removal, "no longer has")
		},
		"is forgotten once an event has sent the document": func(d *desk) {
			d.publish(1, restricted)
			d.allowsAll = true
			d.permit(rules.Exposure)
			d.annotate()
			d.allowsAll = false
			d.audit().holds(rules.Removal, "")
		},
		"is announced by an event that only its embargo stops": func(d *desk) {
			d.publish(1, restricted)
			d.publish(2, embargoed).keptBackBy("")
			d.now = embargoEnd
			d.audit().shows(2)
		},
		"or that only its schema stops": func(d *desk) {
			d.publish(1, restricted)
			d.publish(2, invalid).keptBackBy("")
		},
		"is not announced by an audit that comes as far": func(d *desk) {
			d.publish(1, restricted, embargoed)
			d.allowsAll = true
			d.audit().sendsNothing(rules.ReasonRelease).keptBackBy(rules.ReasonPolicy)
		},
		"nor by a delete": func(d *desk) {
			d.publish(1, restricted)
			d.save(2, deleted)
			d.settings.OwnStore = true
			d.announce(2, deleted).keptBackBy(rules.ReasonPolicy)
		},
	}.run(t)
}

func TestADegradationIsHeld(t *testing.T) {
	scenarios{
		"without its annotations": func(d *desk) {
			d.publish(1)
			d.internal = internalOf(1, unannotated)
			d.audit().holds(rules.Degradation, "without its annotations").leaves(rules.Published)
			d.recheck().holds(rules.Degradation, "without its annotations")
			d.permit(rules.Degradation).shows(1).needsRecheck(true)
			d.audit().harms(rules.Harmless)
		},
		"without its internal content": func(d *desk) {
			d.save(1)
			d.internal = internalOf(1, unannotated)
			d.announce(1)
			d.internal = nil
			d.audit().holds(rules.Degradation, "without its internal content")
		},
		"without its packages": func(d *desk) {
			d.publish(1, packaged)
			d.save(2)
			d.audit().holds(rules.Degradation, "without its storyPackage")
		},
		"at an earlier revision": func(d *desk) {
			d.publish(2)
			d.save(1)
			d.outlastLag(rules.Audit).holds(rules.Degradation, "at an earlier revision")
		},
		"without its content": func(d *desk) {
			d.publish(1)
			d.memory.Newest = rules.Newest{}
			d.stored = nil
			d.audit().holds(rules.Degradation, "without its content")
		},
		"but not for other annotations, or for a revision without a time": func(d *desk) {
			d.publish(1)
			d.internal = internalOf(1, reannotated)
			d.audit().shows(1).harms(rules.Harmless)
			d.save(untimed)
			d.audit().shows(untimed).harms(rules.Harmless)
		},
		"nor for other annotations that are out alone": func(d *desk) {
			d.internal = internalOf(1)
			d.annotate()
			d.internal = internalOf(1, reannotated)
			d.audit().showsAnnotationsAlone().harms(rules.Harmless)
		},
		"nor for a document that comes back with less": func(d *desk) {
			d.publish(1, packaged)
			d.delete(2)
			d.stored = revision(3)
			d.audit().shows(3).harms(rules.Harmless)
		},
		"nor where an event asks for the message": func(d *desk) {
			d.publish(1)
			d.internal = nil
			d.annotate().shows(1).harms(rules.Degradation)
		},
	}.run(t)
}

func TestARecheck(t *testing.T) {
	scenarios{
		"may bring the revision of an event that the store was behind": func(d *desk) {
			d.publish(1)
			d.replay(2, restricted)
			d.save(2, restricted)
			d.recheck().sendsDelete(rules.Withdrawn)
		},
		"may bring whichever revision a dispute was about": func(d *desk) {
			d.publish(1)
			d.announce(untimed)
			d.save(untimed, restricted)
			d.recheck().sendsDelete(rules.Withdrawn)
		},
		"may not bring a revision that no event has told of": func(d *desk) {
			d.publish(1)
			d.save(2, restricted)
			d.recheck().holds(rules.Removal, "")
			d.recheck().holds(rules.Removal, "")
		},
		"may not remove the revision that is out, although it is disputed": func(d *desk) {
			d.publish(2)
			d.announce(1)
			d.skipsAll = true
			d.recheck().holds(rules.Removal, "")
		},
		"nor although the store's copy of it differs from its payload": func(d *desk) {
			d.publish(1)
			d.save(1, `"added":"by the store"`)
			d.skipsAll = true
			d.recheck().holds(rules.Removal, "")
		},
	}.run(t)
}

func TestARestrictedDocumentThatTheOriginalMayHaveSent(t *testing.T) {
	scenarios{
		"is kept from dependants at once by a reindex, and its delete is held": func(d *desk) {
			d.save(1, restricted)
			d.look(rules.Reindex).holds(rules.Removal, "the policy skips it").leaves(rules.Withdrawn).removes(true)
			d.audit().holds(rules.Removal, "")
			d.permit(rules.Removal).sendsDelete(rules.Withdrawn).hasTrigger(model.TriggerWithdrawn)
			d.audit().sendsNothing(rules.ReasonPolicy).harms(rules.Harmless)
			d.look(rules.Reindex).sendsDelete(rules.Withdrawn).harms(rules.Harmless).hasTrigger(model.TriggerReindex)
		},
		"stays held while upstream fails": func(d *desk) {
			d.save(1, restricted)
			d.look(rules.Reindex)
			d.failing[rules.StoredContent] = errDown
			d.look(rules.Retract)
			clear(d.failing)
			d.audit().holds(rules.Removal, "")
		},
		"stays with its dependants where they show it": func(d *desk) {
			d.publish(1, ledger)
			d.skipsAll = true
			d.look(rules.Reindex).holds(rules.Removal, "").leaves(rules.Unsent)
		},
		"gets no delete from an audit": func(d *desk) {
			d.save(1, restricted)
			d.audit().sendsNothing(rules.ReasonPolicy).harms(rules.Harmless)
		},
		"is none that only its type keeps back": func(d *desk) {
			d.save(1, ledger)
			d.look(rules.Reindex).sendsNothing(rules.ReasonType).harms(rules.Harmless)
		},
		"is none of the built-in store": func(d *desk) {
			d.settings.OwnStore = true
			d.save(1, restricted)
			d.look(rules.Reindex).sendsNothing(rules.ReasonPolicy).harms(rules.Harmless)
		},
	}.run(t)
}

func TestAHoldTellsOneChangeFromAnother(t *testing.T) {
	d := newDesk(t)
	d.publish(1)
	d.internal = nil
	degradation := d.audit().Hold.Change
	assert.Equal(t, degradation, d.pass(time.Hour).look(rules.Refresh).Hold.Change)
	d.skipsAll = true
	removal := d.audit().Hold.Change
	assert.NotEqual(t, degradation, removal)
	d.save(2)
	assert.NotEqual(t, removal, d.audit().Hold.Change)
	d.lose()
	assert.NotZero(t, d.outlastLag(rules.Audit).Hold.Change, "0 stands for a change that is not known")
}
