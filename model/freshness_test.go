package model_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"post-publication-combiner/model"
)

func stamp(revision int) string {
	return now.Add(time.Duration(revision-1000) * time.Second).Format(time.RFC3339)
}

func revision(t require.TestingT, number int, members string) *model.Event {
	event, err := parseEvent(fmt.Sprintf(`{"payload":{"uuid":%q,"lastModified":%q%s}}`, id, stamp(number), members))
	require.NoError(t, err)
	return event
}

func TestInAnyOrderOnlyTheNewestRevisionSoFarIsTrusted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var memory model.Memory
		deletes, newest := rapid.SliceOfN(rapid.Bool(), 8, 8).Draw(t, "deletes"), -1
		for _, number := range rapid.SliceOfN(rapid.IntRange(0, 7), 1, 20).Draw(t, "arrivals") {
			trusted := memory.Observe(revision(t, number, fmt.Sprint(`,"deleted":`, deletes[number])), now)
			require.Equal(t, number >= newest, trusted)
			newest = max(newest, number)
			require.Equal(t, deletes[newest], memory.Presence == model.Deleted)
		}
	})
}

func TestPayloadsThatCannotBeOrderedAreNotTrusted(t *testing.T) {
	var memory model.Memory
	require.True(t, memory.Observe(revision(t, 1, `,"title":"a"`), now))
	assert.False(t, memory.Observe(revision(t, 1, `,"title":"b"`), now), "another payload with the same time")
	assert.False(t, memory.Observe(revision(t, 1, `,"title":"a"`), now), "the first again, once contested")
	assert.False(t, memory.Observe(revision(t, 2, `,"lastModified":null`), now), "no time")
	assert.False(t, memory.Observe(revision(t, 3, ""), now.Add(model.TrustWindow+time.Second)), "an old record")
	assert.True(t, memory.Observe(revision(t, 4, ""), now))
}

func TestAStoreThatIsBehindDisagreesUntilPatienceEnds(t *testing.T) {
	var memory model.Memory
	memory.Observe(revision(t, 2, ""), now)
	assert.True(t, memory.Disagrees(revision(t, 1, "").Payload, now), "older")
	assert.True(t, memory.Disagrees(nil, now), "404 for a live document")
	assert.False(t, memory.Disagrees(revision(t, 2, "").Payload, now))

	memory.Observe(revision(t, 3, `,"deleted":true`), now)
	assert.True(t, memory.Disagrees(revision(t, 2, "").Payload, now), "present after a delete")
	assert.False(t, memory.Disagrees(revision(t, 4, "").Payload, now), "published again")

	memory.NoteLag(now)
	memory.NoteLag(now.Add(time.Second))
	assert.False(t, memory.OutOfPatience(now.Add(model.LagPatience-time.Millisecond)))
	assert.True(t, memory.OutOfPatience(now.Add(model.LagPatience)))
}

func TestA404AloneNeverMakesADelete(t *testing.T) {
	var memory model.Memory
	memory.Accept(nil, now)
	assert.NotEqual(t, model.Deleted, memory.Presence)
}

func TestAnEmptyPayloadsClaimOutlastsALateRevision(t *testing.T) {
	var memory model.Memory
	claim, err := parseEvent(fmt.Sprintf(`{"payload":null,"contentUri":%q,"lastModified":%q}`, id, stamp(5)))
	require.NoError(t, err)
	memory.Observe(revision(t, 1, ""), now)
	memory.Observe(claim, now)
	assert.False(t, memory.Observe(revision(t, 3, ""), now))
	memory.Accept(nil, now)
	assert.Equal(t, model.Deleted, memory.Presence)
	assert.True(t, memory.Observe(revision(t, 6, ""), now))
}
