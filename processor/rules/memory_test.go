package rules_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
)

func TestOperatorsAreToldWhatHasBecomeOfADocument(t *testing.T) {
	sent := rules.Delivery{Version: 1}
	for _, c := range []struct {
		memory         rules.Memory
		state, summary string
	}{
		{rules.Memory{}, "never received", "No event"},
		{rules.Memory{State: rules.Published, Takedown: rules.WholeDocument}, "taken down", "An operator"},
		{rules.Memory{State: rules.Published, Takedown: rules.RecipesOnly}, "published", "Its content is out"},
		{rules.Memory{State: rules.Kept}, "published", "An earlier revision"},
		{rules.Memory{State: rules.Annotated}, "annotations only", "no content"},
		{rules.Memory{State: rules.Deleted, Newest: rules.Newest{Presence: rules.Gone}}, "deleted", "Its publisher has deleted it"},
		{rules.Memory{State: rules.Deleted}, "deleted", "No delete event came"},
		{rules.Memory{State: rules.Withdrawn, Delivery: sent, Newest: rules.Newest{Presence: rules.Gone}}, "withdrawn", "is a delete"},
		{rules.Memory{State: rules.Withdrawn}, "not sent", "No message"},
	} {
		state, summary := c.memory.Describe()
		assert.Equal(t, c.state, state)
		assert.Contains(t, summary, c.summary)
	}
}

func TestTheTwoScopesOfATakedownAreMadeAndEndedApart(t *testing.T) {
	memory := rules.Memory{State: rules.Published, Allowed: rules.Allowed{Title: "Quay"}}.WithTakedown(rules.RecipesOnly, true, start)
	assert.Equal(t, rules.Published, memory.State)

	memory = memory.WithTakedown(rules.WholeDocument, true, start).WithTakedown(rules.WholeDocument, true, start)
	assert.Equal(t, rules.TakenDown, memory.State)
	assert.Empty(t, memory.Allowed.Title)
	assert.Equal(t, rules.WholeDocument|rules.RecipesOnly, memory.Takedown)
	assert.Equal(t, rules.RecipesOnly, memory.WithTakedown(rules.WholeDocument, false, start).Takedown)
}

func TestARemovalForgetsWhatWasSentUnlessThatIsADeleteOrUnacknowledged(t *testing.T) {
	for before, after := range map[model.Digest]model.Digest{7: 0, model.DeleteDigest: model.DeleteDigest,
		rules.Unsettled: rules.Unsettled} {
		memory := rules.Memory{Delivery: rules.Delivery{Sent: before}}
		assert.Equal(t, after, memory.WithTakedown(rules.WholeDocument, true, start).Delivery.Sent)
	}
}

func TestAScopeIsWrittenAndReadByItsName(t *testing.T) {
	for name, scope := range map[string]rules.Scope{"document": rules.WholeDocument, "recipes": rules.RecipesOnly} {
		text, err := scope.MarshalText()
		require.NoError(t, err)
		assert.Equal(t, name, string(text))
		var read rules.Scope
		require.NoError(t, read.UnmarshalText(text))
		assert.Equal(t, scope, read)
	}
}

func TestAMessageThatKafkaRefusesIsForgottenButItsEventIsNot(t *testing.T) {
	d := newDesk(t)
	d.publish(1, restricted)
	want := d.memory
	d.pass(instant).publish(2)
	d.memory.Forget(want)
	want.Newest = d.memory.Newest
	want.Checked = d.now
	assert.Equal(t, want, d.memory)
}
