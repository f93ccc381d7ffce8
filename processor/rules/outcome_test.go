package rules_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
)

// outcome is a decision with the needs that came before it. Each method asserts something, and returns the outcome for the next.
type outcome struct {
	rules.Decision
	t     *testing.T
	needs []rules.Need
}

func (o outcome) equal(want, got any) outcome {
	o.t.Helper()
	assert.Equal(o.t, want, got, "the verdict is %q: %s", o.Verdict, o.Detail)
	return o
}

func (o outcome) message() *model.Combination {
	o.t.Helper()
	require.NotNil(o.t, o.Message, "nothing is sent: %s", o.Detail)
	return o.Message
}

// shows asserts that a revision is sent.
func (o outcome) shows(n int) outcome {
	o.t.Helper()
	require.NotNil(o.t, o.message().Content, o.Detail)
	o.equal(title(n), o.Message.Content.Text("title")).equal(stamp(n), o.Message.LastModified)
	return o.equal(rules.Show, o.Verdict).equal(rules.Reason(""), o.Reason).leaves(rules.Published).endsHold(true)
}

func (o outcome) showsAnnotationsAlone() outcome {
	o.t.Helper()
	assert.Nil(o.t, o.message().Content)
	return o.equal(true, o.Message.Internal.HasAnnotations()).leaves(rules.Annotated)
}

func (o outcome) withPackage(want bool) outcome {
	o.t.Helper()
	return o.equal(want, o.message().Content.HasPackages())
}

func (o outcome) withInternal(want bool) outcome {
	o.t.Helper()
	return o.equal(want, o.message().Internal != nil)
}

// repeatsLast asserts that the last message, which shows a revision, is sent again.
func (o outcome) repeatsLast(n int) outcome {
	o.t.Helper()
	require.NotNil(o.t, o.message().Content)
	return o.equal(rules.Keep, o.Verdict).equal(title(n), o.Message.Content.Text("title"))
}

func (o outcome) sendsDelete(state rules.State) outcome {
	o.t.Helper()
	return o.equal(true, o.message().Deleted).equal(rules.Remove, o.Verdict).leaves(state)
}

// sendsNothing asserts that the look has come to a verdict without a message.
func (o outcome) sendsNothing(reason rules.Reason) outcome {
	o.t.Helper()
	assert.Nil(o.t, o.Message)
	assert.NotEqual(o.t, rules.Wait, o.Verdict)
	return o.equal(reason, o.Reason)
}

func (o outcome) waits(reason rules.Reason) outcome {
	o.t.Helper()
	assert.Nil(o.t, o.Message)
	return o.equal(rules.Wait, o.Verdict).equal(reason, o.Reason).endsHold(false)
}

// holds asserts that a change waits for the brake, and that nothing is sent meanwhile.
func (o outcome) holds(harm rules.Harm, detail string) outcome {
	o.t.Helper()
	require.NotNil(o.t, o.Hold, "nothing is held: %s", o.Detail)
	assert.Contains(o.t, o.Hold.Detail, detail)
	assert.Nil(o.t, o.Message)
	return o.equal(harm, o.Hold.Harm).harms(harm).endsHold(false)
}

func (o outcome) harms(harm rules.Harm) outcome {
	o.t.Helper()
	return o.equal(harm, o.Harm)
}

func (o outcome) endsHold(want bool) outcome {
	o.t.Helper()
	return o.equal(want, o.EndsHold)
}

func (o outcome) leaves(state rules.State) outcome {
	o.t.Helper()
	return o.equal(state, o.Memory.State)
}

func (o outcome) says(detail string) outcome {
	o.t.Helper()
	assert.Contains(o.t, o.Detail, detail)
	return o
}

func (o outcome) removes(want bool) outcome {
	o.t.Helper()
	return o.equal(want, o.Removes)
}

func (o outcome) announces(want bool) outcome {
	o.t.Helper()
	return o.equal(want, o.Announces)
}

func (o outcome) needsRecheck(want bool) outcome {
	o.t.Helper()
	return o.equal(want, o.NeedsRecheck)
}

func (o outcome) needsReview(want bool) outcome {
	o.t.Helper()
	return o.equal(want, o.NeedsReview)
}

func (o outcome) looksAgainAt(at time.Time) outcome {
	o.t.Helper()
	return o.equal(at, o.LookAgain.UTC())
}

func (o outcome) asksFor(fact rules.Fact, want bool) outcome {
	o.t.Helper()
	return o.equal(want, slices.ContainsFunc(o.needs, func(need rules.Need) bool { return need.Fact == fact }))
}

// asks asserts which filters have been asked, in order.
func (o outcome) asks(filters ...rules.Filter) outcome {
	o.t.Helper()
	var asked []rules.Filter
	for _, need := range o.needs {
		if need.Fact == rules.FilterRuling {
			asked = append(asked, need.Question.Filter)
		}
	}
	return o.equal(filters, asked)
}

func (o outcome) readsInternalAhead(want bool) outcome {
	o.t.Helper()
	return o.equal(want, o.needs[0].InternalNext)
}

func (o outcome) remembers(presence rules.Presence, dispute rules.Dispute) outcome {
	o.t.Helper()
	return o.equal(presence, o.Memory.Newest.Presence).equal(dispute, o.Memory.Newest.Dispute)
}

func (o outcome) keptBackBy(reason rules.Reason) outcome {
	o.t.Helper()
	return o.equal(reason, o.Memory.KeptBack)
}

func (o outcome) hasTrigger(kind model.TriggerKind) outcome {
	o.t.Helper()
	return o.equal(kind, o.message().Trigger.Kind)
}

func (o outcome) hasHeaders(origin, contentType string) outcome {
	o.t.Helper()
	o.equal(model.CombinedMessageType, o.Headers.Get(model.HeaderMessageType))
	return o.equal(origin, o.Headers.Get(model.HeaderOrigin)).equal(contentType, o.Headers.Get(model.HeaderContentType))
}
