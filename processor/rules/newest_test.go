package rules_test

import (
	"testing"
	"time"

	"post-publication-combiner/processor/rules"
)

func TestEventsOutOfOrder(t *testing.T) {
	scenarios{
		"a repeat disputes nothing": func(d *desk) {
			d.publish(1)
			d.announce(1).shows(1).remembers(rules.Present, rules.Undisputed).asksFor(rules.StoredContent, false)
		},
		"a late revision is answered from the store, and is rechecked": func(d *desk) {
			d.publish(2)
			d.announce(1).shows(2).remembers(rules.Present, rules.LateRevision).needsRecheck(true)
		},
		"an audit does not recheck for a dispute": func(d *desk) {
			d.publish(2)
			d.announce(1)
			d.internal = internalOf(2, reannotated)
			d.audit().shows(2).needsRecheck(false)
		},
		"a late delete removes nothing that the store has": func(d *desk) {
			d.publish(2)
			d.announce(1, deleted).shows(2).remembers(rules.Present, rules.LateDelete)
			d.announce(1).remembers(rules.Present, rules.LateDelete)
		},
		"an event that was overtaken while it waited disputes nothing": func(d *desk) {
			d.publish(2)
			d.decide(rules.Facts{Trigger: rules.Event, Event: d.event(1), SeenBefore: true}).shows(2).remembers(rules.Present,
				rules.Undisputed)
		},
		"neither does the copy of a delete that was overtaken": func(d *desk) {
			d.publish(3)
			d.decide(rules.Facts{Trigger: rules.Delete, Event: d.event(2, deleted)}).remembers(rules.Present, rules.Undisputed)
		},
		"the copy of a delete without a time does count": func(d *desk) {
			d.publish(3)
			d.decide(rules.Facts{Trigger: rules.Delete, Event: d.event(untimed, deleted)}).remembers(rules.Present, rules.UnorderedDelete)
		},
		"so does the copy of one with the newest time": func(d *desk) {
			d.publish(3)
			d.decide(rules.Facts{Trigger: rules.Delete, Event: d.event(3, deleted)}).remembers(rules.Present, rules.UnorderedDelete)
		},
		"the newest event is not trusted while it is disputed": func(d *desk) {
			d.publish(2)
			d.announce(1)
			d.announce(2).shows(2).asksFor(rules.StoredContent, true)
		},
		"a later time ends a dispute": func(d *desk) {
			d.publish(2)
			d.announce(untimed)
			d.publish(3).remembers(rules.Present, rules.Undisputed).asksFor(rules.StoredContent, false)
		},
		"so does a later time in the store": func(d *desk) {
			d.publish(2)
			d.announce(1)
			d.save(3)
			d.audit().remembers(rules.Present, rules.Undisputed)
		},
		"the time of a refused event counts": func(d *desk) {
			d.publish(1)
			d.publish(3, invalid)
			d.announce(2).sendsNothing(rules.ReasonSchema)
		},
	}.run(t)
}

func TestEventsThatCannotBeOrdered(t *testing.T) {
	scenarios{
		"another payload with the newest time leaves it to the store, without either payload's packages": func(d *desk) {
			d.publish(1, packaged)
			d.announce(1, `"extra":1`).shows(1).withPackage(false).remembers(rules.Present, rules.Unordered)
		},
		"a repeat of the newest event then proves nothing": func(d *desk) {
			d.publish(1, packaged)
			d.announce(untimed)
			d.announce(1, packaged).withPackage(false)
		},
		"a late delete leaves that dispute as it is": func(d *desk) {
			d.publish(2)
			d.announce(untimed)
			d.announce(1, deleted).remembers(rules.Present, rules.Unordered)
		},
		"a delete with the time of a revision that the store has told of awaits confirmation": func(d *desk) {
			d.save(1)
			d.audit()
			d.announce(1, deleted).shows(1).remembers(rules.Present, rules.UnorderedDelete)
		},
		"a delete without a time outlasts later revisions without one, and newer ones in the store": func(d *desk) {
			d.publish(1)
			d.announce(untimed, deleted).shows(1)
			d.announce(untimed).remembers(rules.Present, rules.UnorderedDelete)
			d.save(2)
			d.audit().remembers(rules.Present, rules.UnorderedDelete)
			d.lose()
			gone := d.audit().sendsDelete(rules.Deleted)
			gone.equal(stamp(1), gone.Message.LastModified)
		},
		"an event from before a delete that awaits confirmation is late": func(d *desk) {
			d.publish(1)
			d.handle(d.emptyEvent(5))
			d.announce(4).shows(1).remembers(rules.Present, rules.UnorderedDelete)
			d.announce(5).shows(5).remembers(rules.Present, rules.Undisputed)
		},
		"a revision without a time may be a deleted document's return": func(d *desk) {
			d.publish(1)
			d.delete(2)
			d.publish(untimed).shows(untimed)
		},
		"a delete may be earlier than a revision without a time that is out": func(d *desk) {
			d.publish(untimed)
			d.announce(2, deleted).sendsDelete(rules.Deleted).remembers(rules.Gone, rules.LateRevision).needsRecheck(true)
		},
		"or than one that is withdrawn": func(d *desk) {
			d.publish(untimed, restricted)
			d.announce(2, deleted).remembers(rules.Gone, rules.LateRevision)
		},
		"or than one that is unsent": func(d *desk) {
			d.publish(untimed, ledger)
			d.announce(2, deleted).remembers(rules.Gone, rules.LateRevision)
		},
		"or than one that is taken down": func(d *desk) {
			d.takeDown(rules.WholeDocument)
			d.publish(untimed)
			d.announce(2, deleted).remembers(rules.Gone, rules.LateRevision)
		},
		"but not where the revision that is out has a time": func(d *desk) {
			d.publish(1)
			d.announce(untimed)
			d.announce(2, deleted).remembers(rules.Gone, rules.Undisputed)
		},
		"nor where every event has had one": func(d *desk) {
			d.publish(1, restricted)
			d.announce(2, deleted).remembers(rules.Gone, rules.Undisputed)
		},
		"a revision with a time is not disputed by one without": func(d *desk) {
			d.publish(untimed)
			d.publish(2).remembers(rules.Present, rules.Undisputed)
		},
	}.run(t)
}

func TestAnEventByAFastClock(t *testing.T) {
	scenarios{
		"is disputed where the newest revision is at most a minute old": func(d *desk) {
			d.publish(0)
			d.publish(ahead).shows(ahead).remembers(rules.Present, rules.LateRevision)
		},
		"is trusted where the newest revision is older": func(d *desk) {
			d.publish(0)
			d.pass(instant).publish(ahead).remembers(rules.Present, rules.Undisputed)
		},
		"is one that is over a minute ahead": func(d *desk) {
			d.publish(60)
			d.publish(120).remembers(rules.Present, rules.Undisputed)
			d.publish(121).remembers(rules.Present, rules.LateRevision)
		},
		"may be earlier than a delete": func(d *desk) {
			d.delete(59)
			d.announce(ahead).remembers(rules.Present, rules.LateDelete)
		},
		"keeps the dispute of another such event": func(d *desk) {
			d.publish(ahead).remembers(rules.Present, rules.Undisputed)
			d.publish(ahead+1).remembers(rules.Present, rules.Undisputed)
			d.announce(1)
			d.publish(ahead+2).remembers(rules.Present, rules.LateRevision)
		},
		"may be earlier than a delete that could not be ordered": func(d *desk) {
			d.publish(ahead)
			d.announce(untimed)
			d.publish(ahead+1).remembers(rules.Present, rules.LateDelete)
		},
		"makes a later edit go through the store": func(d *desk) {
			d.publish(ahead)
			d.publish(61).waits(rules.ReasonLag)
			d.pass(30 * time.Second).recheck().shows(61)
		},
	}.run(t)
}
