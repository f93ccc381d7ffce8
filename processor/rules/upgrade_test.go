package rules_test

import (
	"testing"

	"post-publication-combiner/processor/rules"
)

// upgradeFromSecond leaves the memory as release 8666825 would have stored it.
func (d *desk) upgradeFromSecond() { d.memory.Allowed.Parts = 0 }

// upgradeFromFirst leaves the memory as release f5c14e6 would have stored it.
func (d *desk) upgradeFromFirst() {
	d.upgradeFromSecond()
	newest := &d.memory.Newest
	newest.Unrecorded = newest.Digest != 0
	newest.Announced = false
	newest.Packages = ""
	if newest.Presence == rules.Unstored {
		newest.Presence = rules.Present
	}
}

func TestADocumentWithPackagesThatTheFirstReleaseSent(t *testing.T) {
	upgraded := func(scenario func(*desk)) func(*desk) {
		return func(d *desk) {
			d.publish(1, packaged)
			d.upgradeFromFirst()
			scenario(d)
		}
	}
	scenarios{
		"gets them from its last message, once": upgraded(func(d *desk) {
			d.audit().sendsNothing(rules.ReasonUnchanged).asksFor(rules.LastMessage, true)
			d.annotate().withPackage(true).asksFor(rules.LastMessage, false)
		}),
		"waits for that message": upgraded(func(d *desk) {
			d.failing[rules.LastMessage] = errDown
			d.audit().waits(rules.ReasonFailure)
		}),
		"gets them from a repeat of its event": upgraded(func(d *desk) {
			d.expireMessages()
			d.announce(1, packaged).asksFor(rules.LastMessage, false)
			d.annotate().withPackage(true)
		}),
		"does not give them to a newer revision": upgraded(func(d *desk) {
			d.save(2)
			d.audit().shows(2).withPackage(false).asksFor(rules.LastMessage, false)
		}),
		"is left alone by an audit where that message has gone": upgraded(func(d *desk) {
			d.expireMessages()
			d.audit().sendsNothing(rules.ReasonUnchanged).says("may lack packages").harms(rules.Harmless)
		}),
		"is still removed where the policy says so, and that hold ends with its cause": upgraded(func(d *desk) {
			d.expireMessages()
			d.skipsAll = true
			d.audit().holds(rules.Removal, "")
			d.skipsAll = false
			d.audit().sendsNothing(rules.ReasonUnchanged).endsHold(true)
		}),
		"is sent without them by a refresh only through the brake": upgraded(func(d *desk) {
			d.expireMessages()
			d.look(rules.Refresh).holds(rules.Degradation, "without its storyPackage")
			d.audit().holds(rules.Degradation, "without its storyPackage")
			d.permit(rules.Degradation).shows(1).withPackage(false)
		}),
		"or by a reindex": upgraded(func(d *desk) {
			d.expireMessages()
			d.look(rules.Reindex).holds(rules.Degradation, "without its storyPackage")
		}),
		"is not looked for once it is no longer out": upgraded(func(d *desk) {
			d.takeDown(rules.WholeDocument)
			d.undoTakedown(rules.WholeDocument).shows(1).asksFor(rules.LastMessage, false)
		}),
	}.run(t)
}

func TestADocumentOfTheFirstRelease(t *testing.T) {
	scenarios{
		"whose copy in the store is what was sent needs no last message": func(d *desk) {
			d.publish(1)
			d.upgradeFromFirst()
			d.internal = internalOf(1, reannotated)
			d.audit().shows(1).asksFor(rules.LastMessage, false)
		},
		"that the store lacks is left alone where it was a story package": func(d *desk) {
			d.announce(1, storyPackage)
			d.upgradeFromFirst()
			d.outlastLag(rules.Audit).sendsNothing(rules.ReasonNothing).leaves(rules.Published)
		},
		"or may have been one": func(d *desk) {
			d.announce(1)
			d.upgradeFromFirst()
			d.expireMessages()
			d.outlastLag(rules.Audit).sendsNothing(rules.ReasonNothing)
		},
		"that the store lacks comes before the brake where the store has been seen to have it": func(d *desk) {
			d.publish(1)
			d.upgradeFromFirst()
			d.expireMessages()
			d.audit()
			d.lose()
			d.outlastLag(rules.Audit).holds(rules.Removal, "no longer has")
		},
		"or where its last message was an article": func(d *desk) {
			d.announce(1)
			d.upgradeFromFirst()
			d.outlastLag(rules.Audit).holds(rules.Removal, "no longer has")
			d.failing[rules.LastMessage] = errDown
			d.audit().waits(rules.ReasonFailure)
		},
	}.run(t)
}

func TestADocumentThatTheFirstReleaseOnlyReindexed(t *testing.T) {
	reindexed := func(scenario func(*desk)) func(*desk) {
		return func(d *desk) {
			d.save(1)
			d.look(rules.Reindex)
			d.upgradeFromFirst()
			d.memory.Delivery.Sent = 0
			scenario(d)
		}
	}
	scenarios{
		"is not sent by an audit while its content is the same": reindexed(func(d *desk) {
			d.audit().sendsNothing(rules.ReasonUnchanged)
			d.internal = internalOf(1, reannotated)
			d.audit().shows(1)
		}),
		"is sent once its content has changed": reindexed(func(d *desk) {
			d.save(2)
			d.audit().shows(2)
		}),
		"is sent by a refresh": reindexed(func(d *desk) { d.look(rules.Refresh).shows(1) }),
		"is owed to the combined topic after a forced message": reindexed(func(d *desk) {
			d.look(rules.Force)
			d.audit().shows(1)
		}),
		"is owed to it where an event has come": reindexed(func(d *desk) {
			d.memory.Newest.Announced = true
			d.audit().shows(1)
		}),
		"is none that the combined topic has had": func(d *desk) {
			d.save(1)
			d.audit()
			d.upgradeFromFirst()
			d.memory.Delivery.Sent = 0
			d.audit().shows(1)
		},
	}.run(t)
}

func TestARowThatDoesNotSayWhatItsLastMessageHad(t *testing.T) {
	annotated := func(scenario func(*desk)) func(*desk) {
		return func(d *desk) {
			d.publish(1)
			d.upgradeFromSecond()
			d.internal = nil
			scenario(d)
		}
	}
	unannotated := func(scenario func(*desk)) func(*desk) {
		return func(d *desk) {
			d.stored = revision(1)
			d.announce(1)
			d.upgradeFromSecond()
			scenario(d)
		}
	}
	scenarios{
		"learns from that message that a refresh would lose its annotations": annotated(func(d *desk) {
			d.look(rules.Refresh).holds(rules.Degradation, "without its annotations")
			d.audit().holds(rules.Degradation, "without its annotations").asksFor(rules.LastMessage, false)
		}),
		"learns from it that there were none to lose": unannotated(func(d *desk) {
			d.dependencies = showingImage
			d.audit().shows(1).harms(rules.Harmless)
		}),
		"does not read it where nothing has changed": unannotated(func(d *desk) {
			d.audit().sendsNothing(rules.ReasonUnchanged).asksFor(rules.LastMessage, false)
		}),
		"nor for an event": annotated(func(d *desk) {
			d.annotate().shows(1).asksFor(rules.LastMessage, false)
		}),
		"nor for the removal of a target": annotated(func(d *desk) {
			d.look(rules.Retract).shows(1).asksFor(rules.LastMessage, false)
		}),
		"nor with the built-in store, whose annotations are never wrong": annotated(func(d *desk) {
			d.settings.OwnStore = true
			d.audit().shows(1).asksFor(rules.LastMessage, false)
		}),
		"takes a difference for lost annotations where the message has gone": annotated(func(d *desk) {
			d.expireMessages()
			d.audit().holds(rules.Degradation, "without its annotations")
		}),
		"or cannot be read": annotated(func(d *desk) {
			d.failing[rules.LastMessage] = errDown
			d.audit().holds(rules.Degradation, "without its annotations")
		}),
		"but not a new revision": unannotated(func(d *desk) {
			d.expireMessages()
			d.stored = revision(2)
			d.audit().shows(2)
		}),
		"nor a changed target": unannotated(func(d *desk) {
			d.expireMessages()
			d.dependencies = showingImage
			d.look(rules.Refresh).shows(1)
		}),
		"nor a message whose write was never acknowledged": unannotated(func(d *desk) {
			d.expireMessages()
			d.memory.Delivery.Sent = rules.Unsettled
			d.audit().shows(1)
		}),
		"nor one that a forced message has followed": unannotated(func(d *desk) {
			d.expireMessages()
			d.memory.Delivery.Sent = 0
			d.audit().shows(1)
		}),
	}.run(t)
}
