package rules_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
)

// forget runs some steps, puts the memory back as a restore does, and tells it of the last message.
func (d *desk) forget(steps func()) rules.Memory {
	backup := d.memory
	d.pass(time.Second)
	steps()
	d.memory = backup.WithMessage(d.lastSent.Message, rules.Combined, d.now)
	return d.memory
}

func TestAfterARestore(t *testing.T) {
	scenarios{
		"a revision that was sent since is known as if it had never been forgotten": func(d *desk) {
			d.publish(1, restricted)
			var sent rules.Memory
			regained := d.forget(func() { sent = d.publish(2, packaged).Memory })
			assert.Equal(d.t, sent.Allowed.Names, regained.Allowed.Names)
			assert.Equal(d.t, sent.Allowed.Title, regained.Allowed.Title)
			assert.Equal(d.t, sent.Delivery, regained.Delivery)
			assert.WithinDuration(d.t, sent.Checked, regained.Checked, 0)
			d.audit().sendsNothing(rules.ReasonUnchanged).harms(rules.Harmless)
			d.internal = nil
			d.audit().holds(rules.Degradation, "without its annotations")
		},
		"a store that is behind that revision is waited for": func(d *desk) {
			d.publish(1)
			d.forget(func() { d.publish(2) })
			d.save(1)
			d.audit().waits(rules.ReasonLag)
		},
		"the packages of the newest revision are not taken from a message that may lack them": func(d *desk) {
			d.publish(1, packaged)
			before := d.memory.Newest
			assert.Equal(d.t, before, d.forget(func() { d.announce(untimed).withPackage(false) }).Newest)
		},
		"the content rule judges a document whose first event has yet to be read again": func(d *desk) {
			d.forget(func() { d.publish(1) })
			assert.True(d.t, d.memory.Newest.NoteFirstEvent(contentURI))
			assert.False(d.t, d.memory.Newest.NoteFirstEvent("urn:another"))
			d.save(2, skipped)
			assert.Equal(d.t, contentURI, d.recheck().sendsNothing(rules.ReasonPolicy).Memory.Newest.ContentURI)
		},
		"annotations that were sent alone are known": func(d *desk) {
			d.internal = internalOf(1)
			assert.Equal(d.t, rules.Annotated, d.forget(func() { d.annotate() }).State)
		},
		"a delete outlasts a store that still has the document": func(d *desk) {
			d.publish(1)
			regained := d.forget(func() { d.announce(2, deleted) })
			assert.Empty(d.t, regained.Allowed.Title)
			assert.Equal(d.t, regained.Delivery.Version, regained.Delivery.RemovedAt)
			d.outlastLag(rules.Audit).sendsNothing(rules.ReasonDeleted)
		},
		"a delete that was known already keeps its dispute": func(d *desk) {
			d.delete(2)
			d.announce(1)
			assert.Equal(d.t, rules.LateRevision, d.forget(func() { d.delete(2) }).Newest.Dispute)
		},
		"a delete for a lasting 404 ends once the store has the document again": func(d *desk) {
			d.publish(1)
			d.forget(func() {
				d.publish(2)
				d.lose()
				d.outlastLag(rules.Audit)
				d.permit(rules.Removal)
			})
			d.save(2)
			d.audit().shows(2)
		},
		"a withdrawal is undone only through the brake": func(d *desk) {
			d.publish(1)
			d.forget(func() { d.publish(2, restricted) })
			d.allowsAll = true
			d.audit().holds(rules.Exposure, "").leaves(rules.Withdrawn)
		},
		"an event from before a withdrawal is not trusted, since its restriction may have been forgotten": func(d *desk) {
			d.publish(1)
			earlier := d.event(2)
			d.forget(func() { d.publish(3, restricted) })
			d.handle(earlier).sendsNothing(rules.ReasonPolicy)
		},
		"an event from over a minute after it is": func(d *desk) {
			d.publish(1)
			d.forget(func() { d.publish(2, restricted) })
			d.now = time.UnixMicro(d.memory.Delivery.RemovedAt)
			d.pass(time.Minute).publish(3).asksFor(rules.StoredContent, true)
			d.pass(instant).publish(4).asksFor(rules.StoredContent, false)
		},
		"a document that only a forced message has shown is owed its delete, and nothing else": func(d *desk) {
			d.save(1)
			d.look(rules.Force)
			d.memory = rules.Memory{}.WithMessage(d.lastSent.Message, rules.Forced, d.now)
			d.audit().sendsNothing(rules.ReasonUnchanged)
			d.publish(2, restricted).sendsDelete(rules.Withdrawn)
		},
		"a message is forgotten where it is later than any on its topic": func(d *desk) {
			memory := rules.Memory{Delivery: rules.Delivery{CombinedVersion: 3, Version: 5}}
			assert.False(d.t, memory.HasForgotten(&model.Message{Version: 3}, rules.Combined))
			assert.True(d.t, memory.HasForgotten(&model.Message{Version: 4, Deleted: true}, rules.Combined))
			assert.False(d.t, memory.HasForgotten(&model.Message{Version: 5}, rules.Forced))
			assert.True(d.t, memory.HasForgotten(&model.Message{Version: 6}, rules.Forced))
			assert.False(d.t, memory.HasForgotten(&model.Message{Version: 6, Deleted: true}, rules.Forced))
		},
		"a takedown's message is not taken for the policy's": func(d *desk) {
			d.publish(1)
			d.memory = d.memory.WithTakedown(rules.WholeDocument, true, d.now)
			d.forget(func() { d.look(rules.Takedown) })
			d.memory = d.memory.WithTakedown(rules.WholeDocument, false, d.now)
			d.look(rules.Review).shows(1)
		},
		"a takedown outranks any message": func(d *desk) {
			d.publish(1)
			message := d.lastSent.Message
			d.takeDown(rules.WholeDocument)
			regained := d.memory.WithMessage(message, rules.Combined, d.now)
			assert.Equal(d.t, rules.TakenDown, regained.State)
			assert.Empty(d.t, regained.Allowed.Title)
			assert.NotEqual(d.t, model.DeleteDigest, regained.Delivery.Sent)
		},
	}.run(t)
}
