package rules_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
)

func TestWhatIsSentAgain(t *testing.T) {
	copyOfDelete := func(d *desk, n int) outcome {
		return d.decide(rules.Facts{Trigger: rules.Delete, Event: d.event(n, deleted)})
	}
	scenarios{
		"an unchanged document only by a trigger that repeats": func(d *desk) {
			d.publish(1)
			d.recheck().sendsNothing(rules.ReasonUnchanged)
			d.look(rules.Refresh).sendsNothing(rules.ReasonUnchanged)
			d.annotate().shows(1)
			d.look(rules.Resend).shows(1)
		},
		"a document whose dependencies have changed": func(d *desk) {
			d.publish(1)
			d.dependencies = showingImage
			refreshed := d.look(rules.Refresh).shows(1)
			refreshed.equal(model.Trigger{Kind: model.TriggerDependency, UUID: targetID}, refreshed.Message.Trigger)
		},
		"a delete for each of its events, and by a reindex": func(d *desk) {
			d.delete(1).sendsDelete(rules.Deleted)
			d.delete(1).sendsDelete(rules.Deleted).removes(false)
			d.audit().sendsNothing(rules.ReasonDeleted)
			d.look(rules.Reindex).sendsDelete(rules.Deleted)
		},
		"no delete for each restricted revision": func(d *desk) {
			d.publish(1)
			d.publish(2, notLive)
			d.publish(3, notLive).sendsNothing(rules.ReasonRelease)
		},
		"no delete by a delete's copy that comes second": func(d *desk) {
			copyOfDelete(d, 1).sendsDelete(rules.Deleted)
			copyOfDelete(d, 1).sendsNothing(rules.ReasonDeleted)
		},
		"a delete that has never been sent by a reindex": func(d *desk) {
			d.announce(1, deleted, restricted)
			d.look(rules.Reindex).sendsDelete(rules.Deleted)
		},
		"or by an annotations event": func(d *desk) {
			d.announce(1, deleted, restricted)
			d.annotate().sendsDelete(rules.Deleted)
		},
		"no delete by a force request, which leaves that to a review": func(d *desk) {
			d.publish(1)
			d.save(2, notLive)
			d.look(rules.Force).sendsNothing(rules.ReasonRelease).removes(true).needsReview(true)
			d.look(rules.Review).sendsDelete(rules.Withdrawn).needsReview(false)
		},
		"what a forced message has shown first": func(d *desk) {
			d.publish(1)
			d.save(2)
			d.look(rules.Force).shows(2)
			d.audit().shows(2)
			d.look(rules.Force)
			d.audit().sendsNothing(rules.ReasonUnchanged)
		},
		"a state that the combined topic has, once a forced message has shown another": func(d *desk) {
			d.publish(1)
			d.internal = internalOf(1, reannotated)
			d.look(rules.Force)
			d.internal = internalOf(1)
			d.audit().shows(1)
		},
		"nothing of an archive that only a reindex has sent": func(d *desk) {
			d.save(1)
			d.look(rules.Reindex).shows(1)
			d.audit().sendsNothing(rules.ReasonUnchanged)
		},
		"but a change that its second reindex has found": func(d *desk) {
			d.save(1)
			d.look(rules.Reindex)
			d.save(2)
			d.look(rules.Reindex)
			d.audit().shows(2)
		},
		"and a document whose event waited while a reindex sent it": func(d *desk) {
			d.replay(1)
			d.save(1)
			d.look(rules.Reindex)
			d.audit().shows(1)
		},
		"a message whose write was never acknowledged": func(d *desk) {
			d.publish(1)
			d.memory.Delivery.Sent = rules.Unsettled
			d.audit().shows(1)
		},
		"a document whose recipes were taken down and put back between two looks": func(d *desk) {
			d.publish(1)
			d.memory = d.memory.WithTakedown(rules.RecipesOnly, true, d.now).WithTakedown(rules.RecipesOnly, false, d.now)
			d.audit().shows(1)
		},
	}.run(t)
}

func TestALookWaits(t *testing.T) {
	scenarios{
		"when its replica stops, and asks nothing": func(d *desk) {
			assert.Empty(d.t, d.decide(rules.Facts{Trigger: rules.Event, Event: d.event(1), Stopping: true}).waits(rules.ReasonStop).needs)
		},
		"when Kafka has refused its message": func(d *desk) {
			d.decide(rules.Facts{Trigger: rules.Event, Event: d.event(1), Refused: errDown}).waits(rules.ReasonFailure)
		},
		"when its dependencies cannot be read, and an operator can find the new document meanwhile": func(d *desk) {
			d.failing[rules.ResolvedDependencies] = errDown
			allowed := d.publish(1).waits(rules.ReasonFailure).leaves(rules.Unknown).Memory.Allowed
			assert.Equal(d.t, title(1), allowed.Title)
			assert.Contains(d.t, allowed.Names, "/quay")
		},
		"and notes no title that the policy has not allowed": func(d *desk) {
			d.failing[rules.FilterRuling] = errDown
			assert.Empty(d.t, d.publish(1).Memory.Allowed.Title)
		},
		"nor one that is not its event's": func(d *desk) {
			d.replay(1).waits(rules.ReasonLag)
			d.save(1)
			d.failing[rules.ResolvedDependencies] = errDown
			assert.Empty(d.t, d.announce(untimed).Memory.Allowed.Title)
		},
		"and keeps the title of the revision that is out": func(d *desk) {
			d.publish(1)
			d.failing[rules.InternalContent] = errDown
			assert.Equal(d.t, title(1), d.publish(2).Memory.Allowed.Title)
		},
	}.run(t)
}

func TestDependantsAreTold(t *testing.T) {
	scenarios{
		"of any look that comes to a verdict": func(d *desk) {
			d.publish(1).announces(true)
			d.audit().announces(true)
		},
		"of a content event that has to wait, once": func(d *desk) {
			d.failing[rules.InternalContent] = errDown
			d.publish(1).announces(true)
			d.decide(rules.Facts{Trigger: rules.Event, Event: d.event(1), SeenBefore: true}).announces(false)
			d.decide(rules.Facts{Trigger: rules.Recheck, Event: d.event(1)}).announces(false)
			d.annotate().announces(false)
		},
		"of a refresh only where it has found another revision": func(d *desk) {
			d.publish(1)
			d.look(rules.Refresh).announces(false)
			d.save(2)
			d.look(rules.Refresh).announces(true)
		},
		"of a refresh that removes the document": func(d *desk) {
			d.publish(1, invalid)
			d.save(2, notLive)
			d.look(rules.Refresh).removes(true).announces(true)
		},
	}.run(t)
}

func TestAPassQueuesARecheckOfADoubtfulAnswer(t *testing.T) {
	scenarios{
		"only where it has found something new": func(d *desk) {
			d.stored = revision(1)
			d.look(rules.Reindex).shows(1).needsRecheck(false)
			d.audit().needsRecheck(false)
			d.look(rules.Force).needsRecheck(false)
			d.stored = revision(2)
			d.audit().shows(2).needsRecheck(true)
		},
		"such as a new state": func(d *desk) {
			d.publish(1)
			d.save(2, skipped)
			d.audit().leaves(rules.Kept).needsRecheck(true)
			d.audit().needsRecheck(false)
		},
		"or a restriction": func(d *desk) {
			d.save(1, restricted)
			d.audit().needsRecheck(true)
		},
	}.run(t)
}

func TestWhatIsRememberedOfARevision(t *testing.T) {
	scenarios{
		"what operators know it by, and when it was checked": func(d *desk) {
			memory := d.publish(1, `"publishedDate":"2026-03-01T09:00:00Z"`).Memory
			assert.Equal(d.t, title(1), memory.Allowed.Title)
			assert.Equal(d.t, "Article", memory.Allowed.Type)
			assert.Equal(d.t, start, memory.Allowed.Published.UTC())
			assert.Equal(d.t, start, memory.Checked)
			assert.Contains(d.t, d.publish(2).Memory.Allowed.Names, "/quay")
		},
		"no title once it is removed": func(d *desk) {
			d.publish(1)
			assert.Empty(d.t, d.delete(2).Memory.Allowed.Title)
		},
		"the names of a restricted revision only where nothing has been sent": func(d *desk) {
			assert.Contains(d.t, d.publish(1, restricted).Memory.Allowed.Names, "/quay")
			d.publish(2)
			assert.Nil(d.t, d.publish(3, restricted).Memory.Allowed.Names)
		},
	}.run(t)
}

func TestAVersion(t *testing.T) {
	scenarios{
		"is the time in microseconds": func(d *desk) {
			assert.Equal(d.t, start.UnixMicro(), d.publish(1).Message.Version)
		},
		"leaves a gap where the clock goes back": func(d *desk) {
			d.publish(1)
			assert.Equal(d.t, start.UnixMicro()+100, d.pass(-time.Second).publish(2).Message.Version)
		},
		"of a delete is above that of its removal": func(d *desk) {
			d.publish(1)
			gone := d.delete(2)
			assert.Equal(d.t, start.UnixMicro()+100, gone.Memory.Delivery.RemovedAt)
			assert.Equal(d.t, start.UnixMicro()+102, gone.Message.Version)
		},
		"on the forced topic is not noted as the combined topic's": func(d *desk) {
			d.publish(1)
			assert.Equal(d.t, start.UnixMicro(), d.pass(time.Second).look(rules.Force).Memory.Delivery.CombinedVersion)
			sent := d.look(rules.Reindex.To(rules.Combined))
			assert.Equal(d.t, sent.Message.Version, sent.Memory.Delivery.CombinedVersion)
		},
	}.run(t)
}
