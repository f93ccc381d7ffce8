package rules_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
)

// sight is the document as a dependant sees it.
type sight struct {
	rules.TargetDecision
	t *testing.T
}

func (d *desk) seenByDependant() sight {
	facts := d.complete(rules.Facts{})
	for range 12 {
		decision := rules.DecideTarget(d.memory, facts, d.now)
		if decision.Need.Fact == rules.NoFact {
			d.memory.Newest.BehindSince = decision.BehindSince
			return sight{decision, d.t}
		}
		require.False(d.t, decision.Need.InternalNext, "a dependant shows no internal content")
		d.answer(&facts, decision.Need)
	}
	require.Fail(d.t, "the rules ask for ever")
	return sight{}
}

func (s sight) has(n int) sight {
	s.t.Helper()
	require.Equal(s.t, model.StatusOK, s.Status)
	assert.Equal(s.t, title(n), s.Document.Text("title"))
	return s
}

func (s sight) is(target model.Target) sight {
	s.t.Helper()
	assert.Equal(s.t, target, s.Target)
	return s
}

func TestADependantSees(t *testing.T) {
	withheld, unavailable := model.Target{Status: model.StatusWithheld}, model.Target{Status: model.StatusUnavailable}
	missing, gone := model.Target{Status: model.StatusMissing}, model.Target{Status: model.StatusMissing, Deleted: true}
	scenarios{
		"the store's document, whatever its type": func(d *desk) {
			d.save(1, ledger)
			assert.False(d.t, d.seenByDependant().has(1).NeedsRecheck)
		},
		"no recipes that are taken down": func(d *desk) {
			d.publish(1, withRecipe)
			assert.NotNil(d.t, d.seenByDependant().Document.Get("recipes"))
			d.takeDown(rules.RecipesOnly)
			assert.Nil(d.t, d.seenByDependant().has(1).Document.Get("recipes"))
		},
		"a deleted target as gone, until its own look brings it back": func(d *desk) {
			d.delete(1)
			d.save(2)
			d.seenByDependant().is(gone)
		},
		"a target whose delete has been heard of as gone": func(d *desk) {
			d.publish(1)
			d.decide(rules.Facts{Trigger: rules.Event, Event: d.event(2, deleted), Stopping: true})
			d.seenByDependant().is(gone)
		},
		"a target that is taken down as withheld, deleted or not": func(d *desk) {
			d.publish(1)
			d.memory.Takedown = rules.WholeDocument
			d.seenByDependant().is(withheld)
			d.memory.State = rules.Deleted
			d.seenByDependant().is(withheld)
		},
		"a withdrawn target as withheld": func(d *desk) {
			d.publish(1, notLive)
			d.save(2)
			d.seenByDependant().is(withheld)
		},
		"a revision that the policy has kept back as withheld, until its own look lets it out": func(d *desk) {
			d.publish(1)
			d.publish(2, skipped)
			d.allowsAll = true
			d.seenByDependant().is(withheld)
		},
		"a restricted target as withheld, for now": func(d *desk) {
			d.save(1, restricted)
			assert.True(d.t, d.seenByDependant().is(withheld).NeedsRecheck)
		},
		"an embargoed target as withheld, until its time": func(d *desk) {
			d.save(1, embargoed)
			assert.Equal(d.t, embargoEnd, d.seenByDependant().is(withheld).LookAgain.UTC())
		},
		"a target that nobody has heard of as missing, for now": func(d *desk) {
			assert.True(d.t, d.seenByDependant().is(missing).NeedsRecheck)
		},
		"a story package as missing": func(d *desk) {
			d.announce(1, storyPackage)
			d.seenByDependant().is(missing)
		},
		"a target that the store has lost as unavailable, and after 30 s as missing but not gone": func(d *desk) {
			d.publish(1)
			d.lose()
			assert.ErrorIs(d.t, d.seenByDependant().is(unavailable).Err, rules.ErrLag)
			d.pass(30 * time.Second).seenByDependant().is(missing)
		},
		"a target that cannot be read as unavailable": func(d *desk) {
			d.failing[rules.StoredContent] = errDown
			assert.ErrorIs(d.t, d.seenByDependant().is(unavailable).Err, errDown)
		},
		"a target that fails its schema as unavailable": func(d *desk) {
			d.save(1, invalid)
			assert.NoError(d.t, d.seenByDependant().is(unavailable).Err)
		},
	}.run(t)
}

func TestATargetIsReadAgain(t *testing.T) {
	for name, c := range map[string]struct {
		decision rules.TargetDecision
		elapsed  time.Duration
		want     time.Time
	}{
		"never, where its answer is sure": {},
		"a second after a failure":        {decision: rules.TargetDecision{Err: errDown}, want: start.Add(time.Second)},
		"when its embargo ends":           {decision: rules.TargetDecision{LookAgain: embargoEnd}, want: embargoEnd},
		"at the next recheck":             {decision: rules.TargetDecision{NeedsRecheck: true}, want: start.Add(15 * time.Second)},
		"at a recheck before its embargo ends": {
			decision: rules.TargetDecision{NeedsRecheck: true, LookAgain: embargoEnd}, want: start.Add(15 * time.Second),
		},
		"when an embargo ends before the next recheck": {
			decision: rules.TargetDecision{NeedsRecheck: true, LookAgain: start.Add(time.Second)}, want: start.Add(time.Second),
		},
		"when an embargo ends after the last recheck": {
			decision: rules.TargetDecision{NeedsRecheck: true, LookAgain: embargoEnd}, elapsed: time.Hour, want: embargoEnd,
		},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.want, c.decision.NextRead(start, start.Add(c.elapsed))) })
	}
}
