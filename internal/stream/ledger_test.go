package stream

import (
	"container/list"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestThePositionIsAlwaysTheFirstUnfinishedOffset(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var l ledger
		next, open := int64(0), map[int64]*list.Element{}
		t.Repeat(map[string]func(*rapid.T){
			"begin": func(t *rapid.T) {
				next += rapid.Int64Range(0, 3).Draw(t, "gap")
				open[next] = l.begin(next)
				next++
			},
			"step over markers": func(t *rapid.T) {
				next += rapid.Int64Range(0, 3).Draw(t, "gap")
				l.reach(next)
			},
			"finish": func(t *rapid.T) {
				if len(open) == 0 {
					t.Skip()
				}
				offset := rapid.SampledFrom(slices.Sorted(maps.Keys(open))).Draw(t, "offset")
				l.finish(open[offset])
				delete(open, offset)
			},
			"": func(t *rapid.T) {
				require.Equal(t, slices.Min(slices.AppendSeq([]int64{next}, maps.Keys(open))), l.position())
			},
		})
	})
}
