package rules_test

import (
	"testing"
	"time"

	"post-publication-combiner/processor/rules"
)

func TestInternalContent(t *testing.T) {
	const collection = `"type":"ContentCollection"`
	scenarios{
		"is waited for when its service fails": func(d *desk) {
			d.failing[rules.InternalContent] = errDown
			d.publish(1).waits(rules.ReasonFailure)
		},
		"that is missing is rechecked": func(d *desk) {
			d.announce(1).shows(1).withInternal(false).needsRecheck(true)
		},
		"without annotations is rechecked": func(d *desk) {
			d.internal = internalOf(1, unannotated)
			d.announce(1).withInternal(true).needsRecheck(true)
		},
		"of an earlier revision is sent, and rechecked": func(d *desk) {
			d.internal = internalOf(59)
			d.announce(60).withInternal(true).needsRecheck(true)
		},
		"without a time is not rechecked": func(d *desk) {
			d.internal = internalOf(untimed)
			d.announce(1).withInternal(true).needsRecheck(false)
		},
		"is not asked for with a stored collection, and not missed with a collection's event": func(d *desk) {
			d.settings.AllTypes = true
			d.stored = revision(1, collection)
			d.announce(1, collection).asksFor(rules.InternalContent, true).needsRecheck(false)
			d.look(rules.Force).shows(1).asksFor(rules.InternalContent, false)
		},
		"that is not public is left out": func(d *desk) {
			d.internal = internalOf(2, notLive)
			d.announce(1).shows(1).withInternal(false)
		},
		"from before a removal is waited out for 30 s after it": func(d *desk) {
			d.publish(1)
			d.pass(time.Second).announce(61, deleted)
			d.pass(30*time.Second - instant).announce(90).waits(rules.ReasonLag)
			d.pass(instant).announce(90).shows(90)
		},
		"from before a removal is not waited for where the new revision is old": func(d *desk) {
			d.publish(1)
			d.announce(2, deleted)
			d.announce(3).shows(3)
		},
		"of the new revision is not waited for after a removal": func(d *desk) {
			d.publish(1)
			d.delete(59)
			d.publish(60).shows(60)
		},
	}.run(t)
}

func TestThePolicyAndInternalContent(t *testing.T) {
	const own = `"summary":"Of its own"`
	scenarios{
		"that of the same revision is not judged again": func(d *desk) {
			d.internal = internalOf(1, own)
			d.announce(1).asks(rules.ContentRule, rules.Schema)
		},
		"neither is that which only repeats the content": func(d *desk) {
			d.internal = document(`"id":"a"`, reannotated)
			d.announce(1).asks(rules.ContentRule, rules.Schema)
		},
		"that of another revision meets both rules": func(d *desk) {
			d.internal = internalOf(2)
			d.announce(1).withInternal(true).asks(rules.ContentRule, rules.Schema, rules.MetadataRule, rules.ContentRule)
		},
		"a later revision that is restricted withdraws the document": func(d *desk) {
			d.publish(1)
			d.internal = internalOf(2, restricted)
			d.annotate().sendsDelete(rules.Withdrawn)
		},
		"an earlier one that is restricted is left out": func(d *desk) {
			d.internal = internalOf(1, restricted)
			d.announce(2).shows(2).withInternal(false).asks(rules.ContentRule, rules.Schema, rules.MetadataRule)
		},
		"so is a restricted one where the content has no time": func(d *desk) {
			d.internal = internalOf(1, restricted)
			d.announce(untimed).shows(untimed).withInternal(false)
		},
		"or where neither has": func(d *desk) {
			d.internal = internalOf(untimed, restricted)
			d.announce(untimed).shows(untimed).withInternal(false)
		},
		"a later one that only the content rule skips is left out, and rechecked": func(d *desk) {
			d.internal = internalOf(2, skipped)
			d.announce(1).shows(1).withInternal(false).needsRecheck(true)
		},
		"a policy that fails for it is waited for": func(d *desk) {
			d.internal = internalOf(1)
			d.failing[rules.FilterRuling] = errDown
			d.annotate().waits(rules.ReasonFailure)
		},
		"annotations that only the content rule skips are not sent alone": func(d *desk) {
			d.announce(untimed)
			d.internal = internalOf(1, skipped)
			d.annotate().sendsNothing(rules.ReasonPolicy).leaves(rules.Published)
		},
		"restricted annotations are not sent alone": func(d *desk) {
			d.internal = internalOf(1, restricted)
			d.annotate().sendsNothing(rules.ReasonPolicy).leaves(rules.Withdrawn)
		},
	}.run(t)
}

func TestAnnotationsWithoutContent(t *testing.T) {
	scenarios{
		"an event about none sends nothing": func(d *desk) {
			d.annotate().sendsNothing(rules.ReasonNothing).leaves(rules.Unsent).needsRecheck(true)
		},
		"those that went out alone are taken back once they have gone": func(d *desk) {
			d.internal = internalOf(1)
			d.annotate().asks(rules.MetadataRule)
			d.lose()
			d.annotate().sendsDelete(rules.Unsent).removes(true)
		},
		"those that outlive their document are answered with its delete": func(d *desk) {
			d.publish(1)
			d.delete(2)
			d.annotate().sendsNothing(rules.ReasonDeleted)
			d.internal = internalOf(1)
			d.annotate().sendsDelete(rules.Deleted)
			d.failing[rules.InternalContent] = errDown
			d.annotate().waits(rules.ReasonFailure)
		},
		"they are not read where the delete is owed anyway": func(d *desk) {
			d.publish(1)
			d.lose()
			d.failing[rules.StoredContent] = errDown
			d.replay(2, deleted)
			clear(d.failing)
			d.annotate().sendsDelete(rules.Deleted).asksFor(rules.InternalContent, false)
		},
		"nor for a document that is only withdrawn": func(d *desk) {
			d.publish(1, restricted)
			d.annotate().sendsNothing(rules.ReasonPolicy).asksFor(rules.InternalContent, false)
		},
	}.run(t)
}

func TestInternalContentIsReadAhead(t *testing.T) {
	scenarios{
		"for an event of an accepted type": func(d *desk) {
			d.publish(1, ledger).readsInternalAhead(false)
			d.publish(2).readsInternalAhead(true)
		},
		"but not for a delete": func(d *desk) {
			d.delete(1).readsInternalAhead(false)
		},
		"for a document that is new or out": func(d *desk) {
			d.save(1)
			d.audit().readsInternalAhead(true)
			d.annotate().readsInternalAhead(true)
		},
		"but not for one that is kept back": func(d *desk) {
			d.publish(1, restricted)
			d.annotate().readsInternalAhead(false)
			d.decide(rules.Facts{Trigger: rules.Recheck, Event: d.event(1, restricted)}).readsInternalAhead(false)
		},
	}.run(t)
}
