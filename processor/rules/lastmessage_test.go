package rules_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
)

// publishWithImage sends revision 1, which shows the target. target is then what is remembered of that.
func (d *desk) publishWithImage(target rules.Memory) {
	d.dependencies = showingImage
	d.publish(1)
	d.dependencies = `{"image":[{"uuid":"` + targetID + `","status":"withheld"}]}`
	d.lastSent.Targets = map[model.UUID]rules.Memory{targetID: target}
}

func (o outcome) image() model.Dependency {
	o.t.Helper()
	return model.ParseDependencies(o.message().Dependencies)[0].Entries[0]
}

func (o outcome) withoutImage(status model.Status) outcome {
	o.t.Helper()
	assert.Nil(o.t, o.image().Content)
	return o.equal(status, o.image().Status)
}

var withdrawnTarget = rules.Memory{State: rules.Withdrawn}

func TestWhileUpstreamFailsTheLastMessage(t *testing.T) {
	retract := func(d *desk, target rules.Memory) outcome {
		d.publishWithImage(target)
		d.failing[rules.StoredContent] = errDown
		return d.look(rules.Retract)
	}
	removedAt := func(at time.Time) rules.Memory {
		return rules.Memory{State: rules.Published, Delivery: rules.Delivery{RemovedAt: at.UnixMicro()}}
	}
	scenarios{
		"is sent without a withdrawn target, and a review follows": func(d *desk) {
			retract(d, withdrawnTarget).repeatsLast(1).withoutImage(model.StatusWithheld).needsReview(true).leaves(rules.Published)
		},
		"is sent without a deleted target": func(d *desk) {
			assert.True(d.t, retract(d, rules.Memory{State: rules.Deleted}).withoutImage(model.StatusMissing).image().Removed)
		},
		"is sent without the recipes that are taken down of a target": func(d *desk) {
			assert.JSONEq(d.t, `{"title":"Quay"}`, string(retract(d, rules.Memory{Takedown: rules.RecipesOnly}).image().Content))
		},
		"is sent without a target that was removed within a minute before it, and is back": func(d *desk) {
			retract(d, removedAt(start.Add(-time.Minute+instant))).withoutImage(model.StatusUnavailable)
		},
		"stands where the target was removed earlier than that": func(d *desk) {
			retract(d, removedAt(start.Add(-time.Minute))).sendsNothing(rules.ReasonFailure)
		},
		"stands where it shows nothing of the target": func(d *desk) {
			retract(d, withdrawnTarget)
			d.lastSent.Targets[targetID] = rules.Memory{State: rules.Deleted}
			d.look(rules.Retract).sendsNothing(rules.ReasonFailure)
		},
		"is sent without its own recipes where those are taken down": func(d *desk) {
			d.publish(1, withRecipe)
			d.failing[rules.StoredContent] = errDown
			sent := d.takeDown(rules.RecipesOnly).repeatsLast(1).Message
			assert.Empty(d.t, sent.Recipes)
			assert.Empty(d.t, sent.Dependencies)
		},
		"is sent as well while the store is behind": func(d *desk) {
			d.publishWithImage(withdrawnTarget)
			d.save(0)
			d.look(rules.Retract).repeatsLast(1).needsReview(true).endsHold(false)
		},
		"is waited for where Kafka fails too": func(d *desk) {
			d.failing[rules.LastMessage] = errDown
			retract(d, withdrawnTarget).waits(rules.ReasonFailure)
		},
		"is not sent by a look that can wait": func(d *desk) {
			retract(d, withdrawnTarget)
			d.look(rules.Resend).waits(rules.ReasonFailure)
		},
		"is not sent by the copy of a delete": func(d *desk) {
			retract(d, withdrawnTarget)
			d.decide(rules.Facts{Trigger: rules.Delete, Event: d.emptyEvent(2)}).sendsNothing(rules.ReasonFailure).
				asksFor(rules.LastMessage, false).needsReview(true)
		},
		"is not looked for where there has been none": func(d *desk) {
			d.failing[rules.StoredContent] = errDown
			d.look(rules.Retract).sendsNothing(rules.ReasonFailure).asksFor(rules.LastMessage, false)
		},
		"is the delete again where the document is removed": func(d *desk) {
			d.publish(1)
			d.delete(2)
			d.publish(3, invalid)
			d.look(rules.Resend).sendsDelete(rules.Unsent).asksFor(rules.LastMessage, false)
		},
	}.run(t)
}

func TestWhereKafkaNoLongerHasTheLastMessage(t *testing.T) {
	expired := func(target rules.Memory, scenario func(*desk)) func(*desk) {
		return func(d *desk) {
			d.publishWithImage(target)
			d.expireMessages()
			scenario(d)
		}
	}
	outTarget := rules.Memory{State: rules.Published}
	scenarios{
		"a document that may show a removed target is withdrawn": expired(withdrawnTarget, func(d *desk) {
			d.publish(2, invalid)
			d.look(rules.Retract).sendsDelete(rules.Unsent).says("its last message cannot stand")
		}),
		"so is one that may show a target's recipes": expired(rules.Memory{Takedown: rules.RecipesOnly}, func(d *desk) {
			d.publish(2, invalid)
			d.look(rules.Retract).sendsDelete(rules.Unsent)
		}),
		"so is one whose own recipes are taken down": expired(outTarget, func(d *desk) {
			d.publish(2, invalid)
			d.takeDown(rules.RecipesOnly).sendsDelete(rules.Unsent)
		}),
		"so is one whose topic may end with any earlier message": expired(outTarget, func(d *desk) {
			d.publish(2, invalid)
			d.look(rules.Resend).sendsDelete(rules.Unsent)
		}),
		"a document whose targets are all out is left alone": expired(outTarget, func(d *desk) {
			d.publish(2, invalid)
			d.look(rules.Retract).sendsNothing(rules.ReasonSchema)
		}),
		"a resend does not withdraw a held document": expired(outTarget, func(d *desk) {
			d.lose()
			d.outlastLag(rules.Resend).holds(rules.Removal, "")
		}),
		"a held degradation goes, as the lesser harm": expired(withdrawnTarget, func(d *desk) {
			d.internal = nil
			d.look(rules.Retract).shows(1).withoutImage(model.StatusWithheld).harms(rules.Degradation)
		}),
		"a document whose removal is held is made again from the revision that is out": expired(withdrawnTarget, func(d *desk) {
			d.skipsAll = true
			rebuilt := d.look(rules.Retract).withoutImage(model.StatusWithheld).withInternal(true).leaves(rules.Published).endsHold(false)
			assert.NotNil(d.t, rebuilt.Hold)
		}),
		"it is withdrawn where that fails": expired(withdrawnTarget, func(d *desk) {
			d.skipsAll = true
			d.failing[rules.InternalContent] = errDown
			d.look(rules.Retract).sendsDelete(rules.Unsent)
		}),
		"or where the store has another revision, which a filter keeps back": expired(withdrawnTarget, func(d *desk) {
			d.save(2, restricted)
			d.look(rules.Retract).sendsDelete(rules.Unsent)
		}),
	}.run(t)
}

func TestAHeldDocumentStillLosesARemovedTarget(t *testing.T) {
	d := newDesk(t)
	d.publishWithImage(withdrawnTarget)
	d.skipsAll = true
	assert.NotNil(t, d.look(rules.Retract).repeatsLast(1).withoutImage(model.StatusWithheld).Hold)
}
