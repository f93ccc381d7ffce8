package rules_test

import (
	"testing"
	"time"

	"post-publication-combiner/processor/rules"
)

func TestATrustedEvent(t *testing.T) {
	scenarios{
		"is sent without asking the store": func(d *desk) {
			d.internal = internalOf(1)
			d.announce(1).shows(1).asksFor(rules.StoredContent, false).needsRecheck(false).needsReview(false).removes(false)
		},
		"deletes without asking anything": func(d *desk) {
			d.publish(1)
			d.announce(2, deleted).sendsDelete(rules.Deleted).removes(true).asks().asksFor(rules.StoredContent, false).needsReview(false)
		},
		"brings a deleted document back": func(d *desk) {
			d.publish(1)
			d.delete(2)
			d.publish(3).shows(3).harms(rules.Harmless)
		},
		"is one whose record is at most 5 minutes old": func(d *desk) {
			d.save(2)
			event := d.event(1)
			d.pass(5 * time.Minute).handle(event).shows(1)
			d.pass(instant).handle(event).shows(2)
		},
		"is none whose time is over an hour ahead": func(d *desk) {
			d.publish(1)
			d.announce(60+3601).shows(1).remembers(rules.Present, rules.Unordered)
		},
	}.run(t)
}

func TestWhenTheStoreHasADocument(t *testing.T) {
	scenarios{
		"a failing store is waited for": func(d *desk) {
			d.publish(1)
			d.failing[rules.StoredContent] = errDown
			d.audit().waits(rules.ReasonFailure).says("answered 503").leaves(rules.Published)
		},
		"a newer revision is current": func(d *desk) {
			d.publish(1, packaged)
			d.save(2)
			d.annotate().shows(2).withPackage(false).needsRecheck(false)
		},
		"the newest revision gets back the packages that the store strips": func(d *desk) {
			d.publish(1, packaged)
			d.annotate().shows(1).withPackage(true)
		},
		"an old record of the newest revision gives its payload": func(d *desk) {
			d.save(1)
			sent := d.replay(1, `"extra":1`).shows(1).asksFor(rules.StoredContent, true)
			sent.equal("1", string(sent.Message.Content.Get("extra")))
		},
		"an event that the store has told of first gives its payload": func(d *desk) {
			d.save(1)
			d.audit()
			d.announce(1, packaged).withPackage(true).remembers(rules.Present, rules.Undisputed)
		},
		"an earlier revision is waited out for 30 s": func(d *desk) {
			d.publish(1)
			d.replay(2).waits(rules.ReasonLag)
			d.pass(30*time.Second - instant).annotate().waits(rules.ReasonLag)
			d.pass(instant).annotate().shows(1).needsRecheck(true)
		},
		"a revision from before the document was removed is waited out for 10 minutes": func(d *desk) {
			d.publish(1)
			d.announce(2, deleted)
			d.announce(3).shows(3)
			d.annotate()
			d.pass(10*time.Minute - instant).annotate().waits(rules.ReasonLag)
			d.pass(instant).annotate().shows(1)
		},
		"also where it is disputed, while nothing is out": func(d *desk) {
			d.publish(1)
			d.announce(2, deleted)
			d.announce(3, invalid)
			d.announce(1)
			d.outlastLag(rules.Audit).waits(rules.ReasonLag)
		},
		"one that is no older than the removal is waited out for 30 s": func(d *desk) {
			d.delete(2)
			d.announce(61, invalid)
			d.save(60)
			d.outlastLag(rules.Audit).shows(60)
		},
		"a store that catches up starts the 30 s again": func(d *desk) {
			d.publish(2)
			d.save(1)
			d.audit().waits(rules.ReasonLag)
			d.save(2)
			d.pass(time.Minute).audit().sendsNothing(rules.ReasonUnchanged)
			d.save(1)
			d.audit().waits(rules.ReasonLag)
		},
		"a revision without a time is current, and is rechecked": func(d *desk) {
			d.publish(1)
			d.save(untimed)
			d.annotate().shows(untimed).needsRecheck(true)
		},
		"a revision without a time is not rechecked where no payload contradicts it": func(d *desk) {
			d.save(untimed)
			d.annotate().shows(untimed).needsRecheck(false)
		},
		"a copy that differs from the payload is not rechecked where their times agree": func(d *desk) {
			d.publish(1)
			d.save(1, `"extra":1`)
			d.annotate().shows(1).needsRecheck(false)
		},
	}.run(t)
}

func TestWhenTheStoreStillHasARemovedDocument(t *testing.T) {
	scenarios{
		"an undisputed delete stands for ever": func(d *desk) {
			d.publish(1)
			d.announce(2, deleted)
			d.recheck().sendsNothing(rules.ReasonDeleted).needsRecheck(false)
			d.pass(24 * time.Hour).recheck().sendsNothing(rules.ReasonDeleted).looksAgainAt(time.Time{})
		},
		"a delete stands against a revision of its own time": func(d *desk) {
			d.publish(1)
			d.announce(2, deleted)
			d.save(2)
			d.outlastLag(rules.Audit).sendsNothing(rules.ReasonDeleted)
		},
		"a newer revision in the store ends a delete at once": func(d *desk) {
			d.publish(1)
			d.delete(2)
			d.save(3)
			d.audit().shows(3)
		},
		"a disputed delete gives way to another revision after 30 s": func(d *desk) {
			d.publish(1)
			d.delete(5)
			d.publish(2).sendsDelete(rules.Deleted).needsRecheck(true).looksAgainAt(start.Add(30 * time.Second))
			d.pass(30*time.Second - instant).recheck().sendsNothing(rules.ReasonDeleted)
			d.pass(instant).recheck().shows(2).remembers(rules.Present, rules.LateDelete)
			d.annotate().shows(2)
		},
		"a disputed delete gives way to the very revision that it removed after 10 minutes": func(d *desk) {
			d.publish(1)
			d.delete(5)
			d.publish(1).looksAgainAt(start.Add(10 * time.Minute))
			d.pass(10*time.Minute - instant).recheck().sendsNothing(rules.ReasonDeleted)
			d.pass(instant).recheck().shows(1)
		},
		"a withdrawal gives way after 30 s where times cannot be compared": func(d *desk) {
			d.publish(1)
			d.announce(5, restricted)
			d.announce(untimed).looksAgainAt(start.Add(30 * time.Second))
		},
		"a delete by a fast clock disputes itself": func(d *desk) {
			d.publish(1)
			d.pass(10*time.Minute).announce(2*ahead, deleted).remembers(rules.Gone, rules.Undisputed)
			d.save(600)
			d.outlastLag(rules.Audit).shows(600)
		},
		"a delete that is a minute ahead does not": func(d *desk) {
			d.publish(1)
			d.pass(10*time.Minute).announce(60+600+60, deleted)
			d.recheck().remembers(rules.Gone, rules.Undisputed)
		},
		"a delete that has been heard of, and never made, does not either": func(d *desk) {
			d.save(1)
			d.failing[rules.FilterRuling] = errDown
			d.announce(2, deleted).waits(rules.ReasonFailure)
			d.audit().remembers(rules.Gone, rules.Undisputed).leaves(rules.Deleted)
		},
		"an undisputed restriction stands for ever against an earlier revision": func(d *desk) {
			d.publish(1)
			d.announce(2, restricted)
			d.pass(time.Hour).outlastLag(rules.Recheck).sendsNothing(rules.ReasonPolicy).leaves(rules.Withdrawn).needsRecheck(true)
		},
		"so does a revision that is not public": func(d *desk) {
			d.publish(1)
			d.announce(2, notLive)
			d.outlastLag(rules.Audit).sendsNothing(rules.ReasonRelease).keptBackBy("")
		},
		"a disputed withdrawal gives way after 30 s": func(d *desk) {
			d.publish(1)
			d.announce(5, notLive)
			d.publish(2).sendsNothing(rules.ReasonRelease)
			d.pass(30 * time.Second).recheck().shows(2)
		},
	}.run(t)
}

func TestWhenTheStoreAnswers404(t *testing.T) {
	scenarios{
		"a first event without a time gives its payload, and so does its repeat": func(d *desk) {
			d.announce(untimed).shows(untimed).needsRecheck(true)
			d.announce(untimed).shows(untimed)
		},
		"a second payload without a time is left to the store, and is rechecked": func(d *desk) {
			d.announce(untimed)
			d.announce(untimed, `"extra":1`).sendsNothing(rules.ReasonNothing).leaves(rules.Published).needsRecheck(true)
		},
		"an event without a time waits where the store has had the document": func(d *desk) {
			d.save(untimed)
			d.audit()
			d.lose()
			d.announce(untimed).waits(rules.ReasonLag)
		},
		"an event without a time does not undo a delete without one": func(d *desk) {
			d.announce(untimed, deleted).sendsDelete(rules.Deleted)
			d.announce(untimed).leaves(rules.Deleted)
		},
		"an old delete is confirmed at once": func(d *desk) {
			d.publish(1)
			d.lose()
			d.replay(2, deleted).sendsDelete(rules.Deleted).harms(rules.Harmless)
		},
		"a delete without a payload is confirmed at once, and takes its event's time": func(d *desk) {
			d.publish(1)
			d.lose()
			gone := d.handle(d.emptyEvent(5)).sendsDelete(rules.Deleted).remembers(rules.Gone, rules.UnorderedDelete)
			gone.equal(stamp(5), gone.Message.LastModified)
			d.save(4)
			d.audit().sendsNothing(rules.ReasonDeleted)
		},
		"a late delete is confirmed after 30 s, without the brake": func(d *desk) {
			d.publish(5)
			d.delete(2).waits(rules.ReasonLag)
			d.pass(30*time.Second).audit().sendsDelete(rules.Deleted).remembers(rules.Gone, rules.LateDelete)
		},
		"an old record of a story package gives its payload": func(d *desk) {
			d.replay(1, storyPackage).shows(1).remembers(rules.Unstored, rules.Undisputed).needsRecheck(false)
		},
		"a story package is left alone by every other look": func(d *desk) {
			d.announce(2, storyPackage)
			d.outlastLag(rules.Reindex).sendsNothing(rules.ReasonNothing).leaves(rules.Published)
			d.announce(1, storyPackage).sendsNothing(rules.ReasonNothing)
		},
		"a document that nobody has heard of has its annotations sent alone": func(d *desk) {
			d.internal = internalOf(1)
			d.annotate().showsAnnotationsAlone().needsRecheck(true).asksFor(rules.ResolvedDependencies, false)
		},
		"a document that is out is taken as lost after 30 s": func(d *desk) {
			d.publish(1)
			d.lose()
			d.audit().waits(rules.ReasonLag)
			d.pass(30*time.Second - instant).audit().waits(rules.ReasonLag)
			d.pass(instant).audit().holds(rules.Removal, "no longer has the document")
		},
		"a document that has been deleted for that stays deleted, with no more waiting": func(d *desk) {
			d.publish(1)
			d.lose()
			d.outlastLag(rules.Audit)
			d.permit(rules.Removal).sendsDelete(rules.Deleted).needsRecheck(true)
			d.replay(2).leaves(rules.Deleted).equal(rules.Remove, d.audit().Verdict)
		},
		"a document that this service has never shown is left alone": func(d *desk) {
			d.replay(1).waits(rules.ReasonLag)
			d.pass(30 * time.Second).recheck().sendsNothing(rules.ReasonNothing).leaves(rules.Unsent)
		},
		"a withdrawn document counts as deleted": func(d *desk) {
			d.publish(1, restricted)
			d.lose()
			d.outlastLag(rules.Audit).leaves(rules.Deleted).harms(rules.Harmless).removes(false)
		},
	}.run(t)
}

func TestWithTheBuiltInStore(t *testing.T) {
	builtIn := func(scenario func(*desk)) func(*desk) {
		return func(d *desk) {
			d.settings.OwnStore = true
			scenario(d)
		}
	}
	scenarios{
		"what the store has is current, whatever an event says": builtIn(func(d *desk) {
			d.save(1)
			d.announce(2, deleted).shows(1)
		}),
		"an earlier time is no harm": builtIn(func(d *desk) {
			d.publish(2)
			d.save(1)
			d.audit().shows(1).harms(rules.Harmless)
		}),
		"a delete that the store has is announced, whoever finds it": builtIn(func(d *desk) {
			d.publish(1)
			d.save(2, deleted)
			gone := d.audit().sendsDelete(rules.Deleted).harms(rules.Harmless)
			gone.equal(stamp(2), gone.Message.LastModified)
		}),
		"a store that is catching up is waited for": builtIn(func(d *desk) {
			d.failing[rules.StoredContent] = errDown
			d.publish(1).waits(rules.ReasonFailure)
		}),
		"a document that was never written needs no recheck": builtIn(func(d *desk) {
			d.annotate().sendsNothing(rules.ReasonNothing).needsRecheck(false)
		}),
		"a document without annotations needs none either": builtIn(func(d *desk) {
			d.stored = revision(1)
			d.announce(1).shows(1).needsRecheck(false)
		}),
		"another publisher's event is judged as with any store": builtIn(func(d *desk) {
			d.announce(1).shows(1)
			d.outlastLag(rules.Audit).holds(rules.Removal, "no longer has")
		}),
		"so is what was sent before the service changed to that store": func(d *desk) {
			d.save(1)
			d.audit()
			d.lose()
			d.settings.OwnStore = true
			d.audit().waits(rules.ReasonLag)
		},
	}.run(t)
}
