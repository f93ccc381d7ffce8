package rules_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/processor/rules"
)

// triggers has them all, in the manual's order.
var triggers = []rules.Trigger{
	rules.Event, rules.Delete, rules.Force, rules.Takedown, rules.Recheck,
	rules.Reindex, rules.Audit, rules.Review, rules.Refresh, rules.Retract, rules.Resend,
}

func pick[T any](random *rand.Rand, among ...T) T { return among[random.IntN(len(among))] }

// takeRandomStep makes one thing happen to the document, to upstream or to the filters.
func (d *desk) takeRandomStep(random *rand.Rand) {
	n := pick(random, untimed, 1, 2, 3, ahead)
	natures := []string{`"plain":1`, restricted, skipped, skippedUnseen, packaged, invalid, ledger, notLive, embargoed, storyPackage}
	nature := pick(random, natures...)
	steps := []func(){
		func() { d.publish(n, nature) },
		func() { d.publish(n) },
		func() { d.announce(n, nature) },
		func() { d.replay(n, nature) },
		func() { d.save(n, nature) },
		func() { d.delete(n) },
		func() { d.annotate() },
		func() { d.lose() },
		func() { d.internal = nil },
		func() { d.skipsAll = !d.skipsAll },
		func() { d.allowsAll = !d.allowsAll },
		func() { d.settings.AllTypes = !d.settings.AllTypes },
		func() { d.takeDown(rules.WholeDocument) },
		func() { d.undoTakedown(rules.WholeDocument) },
		func() { d.outlastLag(pick(random, triggers...)) },
		func() { d.pass(time.Hour).permit(rules.AnyHarm) },
	}
	pick(random, steps...)()
}

func TestTheSameFactsGiveTheSameFindingUnderEveryTrigger(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			d, random := newDesk(t), rand.New(rand.NewPCG(seed, 0))
			d.settings.OwnStore = seed%5 == 0
			for range 12 {
				d.takeRandomStep(random)
				compareTriggers(t, *d)
			}
		})
	}
}

// compareTriggers looks under each trigger, each time with a copy of the desk.
func compareTriggers(t *testing.T, d desk) {
	look := func(trigger rules.Trigger, permitted rules.Harm) outcome {
		d := d
		return d.decide(rules.Facts{Trigger: trigger, Permitted: permitted})
	}
	want := look(rules.Review, rules.AnyHarm)
	for _, trigger := range triggers {
		free, braked := look(trigger, rules.AnyHarm), look(trigger, rules.Harmless)
		requireSameFinding(t, want, free, trigger)
		if braked.Hold == nil {
			requireSameFinding(t, want, braked, trigger)
			continue
		}
		require.Equal(t, free.Harm, braked.Hold.Harm, trigger.Name)
		require.NotEqual(t, rules.Show, braked.Verdict, trigger.Name)
		require.Equal(t, d.memory.State.Out(), braked.Memory.State.Out(), trigger.Name)
	}
}

func requireSameFinding(t *testing.T, want, got outcome, trigger rules.Trigger) {
	if want.Verdict == rules.Wait { // An urgent look does not wait, and learns nothing either.
		require.Equal(t, want.Reason, got.Reason, trigger.Name)
		require.NotEqual(t, rules.Show, got.Verdict, trigger.Name)
		return
	}
	resendsDelete := want.Verdict == rules.Keep && trigger.FallsBackToLastMessage && !want.Memory.State.Out()
	if !resendsDelete {
		require.Equal(t, want.Verdict, got.Verdict, trigger.Name)
	}
	require.Equal(t, want.Memory.State.Out(), got.Memory.State.Out(), trigger.Name)
	if want.Verdict == rules.Keep {
		return
	}
	require.Equal(t, want.Memory.State, got.Memory.State, trigger.Name)
	require.Equal(t, want.Memory.Allowed.Digest, got.Memory.Allowed.Digest, trigger.Name)
	require.Equal(t, want.Memory.Allowed.Parts, got.Memory.Allowed.Parts, trigger.Name)
}

func TestATriggerTakesAnotherPriorityOrTopicAndKeepsItsOtherColumns(t *testing.T) {
	want := rules.Reindex
	want.Priority = rules.Live
	want.Topic = rules.Combined
	assert.Equal(t, want, rules.Reindex.At(rules.Live).To(rules.Combined))
}
