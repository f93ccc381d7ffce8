package ops

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestARepeatedTakedownAddsAnEntryOnlyForANewReasonAndAnUndoEndsAll(t *testing.T) {
	t.Parallel()
	const id = "0f1e2d3c-4b5a-4000-8000-000000000001"
	now := time.Now()
	history := TakedownRequest{By: "editor", Reason: "Court order"}.entries(id, nil, now)
	require.Len(t, history, 1)
	for _, reason := range []string{"", "Court order"} {
		assert.Equal(t, history, TakedownRequest{By: "another", Reason: reason}.entries(id, history, now))
	}

	added := TakedownRequest{Reason: "Libel"}.entries(id, history, now.Add(-time.Hour))
	require.Len(t, added, 1)
	assert.True(t, added[0].At.After(history[0].At), "a replica whose clock is behind still adds the latest entry")

	undo := TakedownRequest{By: "lawyer", Undo: true}
	undone := undo.entries(id, append(added, history...), now)
	require.Len(t, undone, 2)
	for _, entry := range undone {
		assert.Equal(t, "lawyer", entry.UndoneBy)
	}
	assert.Empty(t, undo.entries(id, undone, now))
}
