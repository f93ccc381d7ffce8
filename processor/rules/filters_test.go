package rules_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
)

func TestAnnotationsFromAnotherOrigin(t *testing.T) {
	ignore := func(d *desk) outcome { return d.handle(d.annotationsEvent("elsewhere")) }
	scenarios{
		"are ignored, and count as no check": func(d *desk) {
			d.publish(1)
			ignored := ignore(d.pass(time.Minute)).sendsNothing(rules.ReasonOrigin).leaves(rules.Published).announces(false).endsHold(false)
			ignored.equal(start, ignored.Memory.Checked)
		},
		"give an audit nothing to send": func(d *desk) {
			d.save(1)
			ignore(d).leaves(rules.Unsent)
			d.audit().sendsNothing(rules.ReasonOrigin)
		},
		"do not stop a reindex": func(d *desk) {
			d.save(1)
			ignore(d)
			d.look(rules.Reindex).shows(1)
		},
		"do not stop the copy of a delete": func(d *desk) {
			ignore(d)
			d.decide(rules.Facts{Trigger: rules.Delete, Event: d.event(1, deleted)}).sendsDelete(rules.Deleted)
		},
		"do not hide a content event that has had to wait": func(d *desk) {
			ignore(d)
			d.replay(1).waits(rules.ReasonLag)
			d.save(1)
			d.audit().shows(1)
		},
		"do not hide accepted annotations": func(d *desk) {
			ignore(d)
			d.annotate().sendsNothing(rules.ReasonNothing)
			d.save(1)
			d.recheck().shows(1)
		},
	}.run(t)
}

func TestATakedown(t *testing.T) {
	scenarios{
		"needs no upstream, and outlasts a newer revision": func(d *desk) {
			d.publish(1)
			d.takeDown(rules.WholeDocument).sendsDelete(rules.TakenDown).asksFor(rules.StoredContent, false).
				hasTrigger(model.TriggerWithdrawn)
			d.publish(2).sendsNothing(rules.ReasonTakedown).asksFor(rules.StoredContent, false)
			d.annotate().sendsNothing(rules.ReasonTakedown)
		},
		"lets a delete event through": func(d *desk) {
			d.publish(1)
			d.takeDown(rules.WholeDocument)
			d.delete(2).sendsDelete(rules.TakenDown).hasTrigger(model.TriggerContent)
		},
		"of a document that another service has sent asks the store for its origin": func(d *desk) {
			d.save(1, fromMethode)
			d.takeDown(rules.WholeDocument).hasHeaders("http://cmdb.ft.com/systems/methode-web-pub", "application/json").needsRecheck(false)
			d.recheck().asksFor(rules.StoredContent, false)
		},
		"goes out although the store fails, and again once the origin is known": func(d *desk) {
			d.save(1, fromMethode)
			d.failing[rules.StoredContent] = errDown
			d.takeDown(rules.WholeDocument).sendsDelete(rules.TakenDown).needsRecheck(true)
			d.recheck().sendsNothing(rules.ReasonTakedown)
			clear(d.failing)
			d.audit().asksFor(rules.StoredContent, false)
			d.annotate().asksFor(rules.StoredContent, false)
			d.recheck().sendsDelete(rules.TakenDown)
		},
		"that is undone sends the document as it is now": func(d *desk) {
			d.publish(1)
			d.takeDown(rules.WholeDocument)
			d.save(2)
			d.undoTakedown(rules.WholeDocument).shows(2).hasTrigger(model.TriggerRecheck)
		},
		"of recipes sends the document without them, until it is undone": func(d *desk) {
			assert.Len(d.t, d.publish(1, withRecipe).Message.Recipes, 1)
			assert.Empty(d.t, d.takeDown(rules.RecipesOnly).shows(1).hasTrigger(model.TriggerWithdrawn).Message.Recipes)
			assert.Len(d.t, d.undoTakedown(rules.RecipesOnly).shows(1).Message.Recipes, 1)
		},
	}.run(t)
}

func TestThePolicy(t *testing.T) {
	scenarios{
		"is asked once about a payload that it allows": func(d *desk) {
			d.publish(1).asks(rules.ContentRule, rules.Schema)
		},
		"is asked by both rules about a stored revision": func(d *desk) {
			d.publish(1)
			d.audit().asks(rules.MetadataRule, rules.ContentRule, rules.Schema)
		},
		"is asked by the metadata rule alone until a content event has come": func(d *desk) {
			d.save(1, skipped)
			d.annotate().shows(1).asks(rules.MetadataRule, rules.Schema)
		},
		"is not asked where there is none": func(d *desk) {
			d.settings.Policy = false
			d.publish(1, restricted).shows(1).asks(rules.Schema)
		},
		"is given the event as it came, or one that it might have been": func(d *desk) {
			event := d.event(1)
			event.Body = append(event.Body, ' ')
			assert.Equal(d.t, string(event.Body), string(d.handle(event).needs[0].Question.Input()))
			d.save(1)
			needs := d.audit().needs
			assert.Equal(d.t, string(d.stored.Raw), string(needs[1].Question.Input()))
			assert.Equal(d.t, string(model.EventBody(contentURI, d.stored)), string(needs[2].Question.Input()))
		},
		"is waited for when it fails": func(d *desk) {
			d.failing[rules.FilterRuling] = errDown
			d.publish(1).waits(rules.ReasonFailure)
			d.audit().waits(rules.ReasonFailure)
		},
		"withdraws a document whose new revision is restricted": func(d *desk) {
			d.publish(1)
			d.publish(2, restricted).sendsDelete(rules.Withdrawn).says("not for readers").removes(true).needsRecheck(true).
				keptBackBy(rules.ReasonPolicy).remembers(rules.Skipped, rules.Undisputed)
		},
		"sends no delete for a restricted document that was never out": func(d *desk) {
			d.publish(1, restricted).sendsNothing(rules.ReasonPolicy).leaves(rules.Withdrawn).needsReview(false)
		},
		"leaves the last revision out where only the content rule skips a new one": func(d *desk) {
			d.publish(1)
			d.publish(2, skipped).sendsNothing(rules.ReasonPolicy).leaves(rules.Kept).needsRecheck(true)
			d.annotate().sendsNothing(rules.ReasonPolicy).leaves(rules.Kept).remembers(rules.Present, rules.Undisputed)
		},
		"does the same for a new revision without a time": func(d *desk) {
			d.publish(1)
			d.publish(untimed, skipped).leaves(rules.Kept)
		},
		"withdraws the revision that is out once the content rule skips it": func(d *desk) {
			d.publish(1)
			d.save(1, skipped)
			d.annotate().sendsDelete(rules.Withdrawn)
		},
		"does so for a revision without a time too": func(d *desk) {
			d.allowsAll = true
			d.publish(untimed, skipped)
			d.allowsAll = false
			d.annotate().sendsDelete(rules.Withdrawn)
		},
		"keeps a withdrawn document withdrawn where the content rule skips a new revision": func(d *desk) {
			d.publish(1, restricted)
			d.publish(2, skipped).leaves(rules.Withdrawn).asks(rules.ContentRule)
			d.annotate().leaves(rules.Withdrawn)
		},
		"keeps a revision back that was skipped for what the store strips": func(d *desk) {
			d.publish(1)
			d.publish(2, skippedUnseen)
			d.annotate().sendsNothing(rules.ReasonPolicy).says("the event of this revision was skipped").leaves(rules.Kept)
			d.replay(2, skippedUnseen).sendsNothing(rules.ReasonPolicy).leaves(rules.Kept)
			d.save(3)
			d.annotate().shows(3)
		},
		"lets that revision out once it allows its event": func(d *desk) {
			d.publish(1, skippedUnseen)
			d.allowsAll = true
			d.decide(rules.Facts{Trigger: rules.Recheck, Event: d.event(1, skippedUnseen)}).shows(1).remembers(rules.Present,
				rules.Undisputed)
		},
		"lets a skipped revision out once it allows a copy that is the same as the payload": func(d *desk) {
			d.publish(1, skipped)
			d.allowsAll = true
			d.annotate().shows(1)
		},
		"goes by the store's copy once it has refused that too": func(d *desk) {
			d.publish(1, restricted, skippedUnseen)
			d.audit().remembers(rules.Present, rules.Undisputed)
			d.allowsAll = true
			d.annotate().shows(1)
		},
		"gives a skipped late event no message, and does not hold it against the newest": func(d *desk) {
			d.publish(2)
			d.announce(1, skipped).sendsNothing(rules.ReasonPolicy).says("not for readers").remembers(rules.Present, rules.LateRevision)
		},
		"is asked about the delete of a document that was never out": func(d *desk) {
			d.announce(1, deleted, restricted).sendsNothing(rules.ReasonPolicy).remembers(rules.Gone, rules.Undisputed)
		},
		"is asked about the delete of an unsent one": func(d *desk) {
			d.publish(1, ledger)
			d.delete(2).asks(rules.ContentRule).sendsDelete(rules.Deleted)
		},
	}.run(t)
}

func TestADocumentThatIsNotPublic(t *testing.T) {
	scenarios{
		"is withdrawn, with no recheck": func(d *desk) {
			d.publish(1)
			d.publish(2, notLive).sendsDelete(rules.Withdrawn).says("not live").needsRecheck(false).looksAgainAt(time.Time{})
		},
		"is sent when its embargo ends, with its event's headers": func(d *desk) {
			d.publish(1, embargoed).sendsNothing(rules.ReasonRelease).looksAgainAt(embargoEnd)
			d.now = embargoEnd
			d.recheck().shows(1).harms(rules.Harmless).hasHeaders(contentOrigin, "application/content")
		},
	}.run(t)
}

func TestTypesAndSchemas(t *testing.T) {
	scenarios{
		"a type that is not accepted is deleted for consumers, and stays for dependants": func(d *desk) {
			d.publish(1)
			d.publish(2, ledger).sendsDelete(rules.Unsent).says(`"Ledger" is not accepted`).removes(true).keptBackBy(rules.ReasonType)
			d.seenByDependant().has(2)
		},
		"every type may be accepted": func(d *desk) {
			d.settings.AllTypes = true
			d.publish(1, ledger).shows(1)
		},
		"a type is accepted by its short name, or as it was written": func(d *desk) {
			const written = "http://www.ft.com/ontology/content/Article"
			d.publish(1, `"type":"`+written+`"`).shows(1)
			d.settings.Types = []string{written}
			d.publish(2, `"type":"`+written+`"`).shows(2)
		},
		"a revision that fails its schema leaves the last valid one": func(d *desk) {
			d.publish(1)
			d.publish(2, invalid).sendsNothing(rules.ReasonSchema).says("no text").leaves(rules.Kept).removes(false).needsReview(false)
			d.publish(3).shows(3)
		},
		"a first revision that fails is unsent": func(d *desk) {
			d.publish(1, invalid).leaves(rules.Unsent)
		},
		"so is one that follows a delete": func(d *desk) {
			d.delete(1)
			d.publish(2, invalid).leaves(rules.Unsent)
		},
		"one that follows annotations leaves those out": func(d *desk) {
			d.internal = internalOf(1)
			d.annotate()
			d.publish(1, invalid).leaves(rules.Annotated)
		},
		"no schema is asked where there is none": func(d *desk) {
			d.settings.Schemas = false
			d.publish(1, invalid).leaves(rules.Published).asks(rules.ContentRule)
		},
		"a check that fails is waited for": func(d *desk) {
			d.settings.Policy = false
			d.failing[rules.FilterRuling] = errDown
			d.publish(1).waits(rules.ReasonFailure)
		},
	}.run(t)
}
