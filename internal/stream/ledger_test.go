package stream

import (
	"container/list"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func at(offset int64) place { return place{Position{Offset: offset}, int32(offset / 10)} }

func TestThePositionIsAlwaysBeforeTheFirstUnfinishedRecord(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		floor := rapid.Int64Range(0, 20).Draw(t, "floor")
		l := ledger{floor: at(floor)}
		next, open := int64(0), map[int64]*list.Element{}
		t.Repeat(map[string]func(*rapid.T){
			"begin": func(t *rapid.T) {
				before := next
				next += rapid.Int64Range(1, 3).Draw(t, "step")
				open[before], _ = l.begin(at(next))
			},
			"step over markers": func(t *rapid.T) {
				next += rapid.Int64Range(0, 3).Draw(t, "gap")
				l.reach(at(next), -1)
			},
			"cut back": func(t *rapid.T) {
				end := rapid.Int64Range(0, max(next, floor)).Draw(t, "end")
				l.cutBack(at(end))
				maps.DeleteFunc(open, func(before int64, _ *list.Element) bool { return before >= end })
				next = min(next, end)
				floor = min(floor, end)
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
				first := slices.Min(slices.AppendSeq([]int64{next}, maps.Keys(open)))
				finished, commit := l.positions()
				require.Equal(t, at(first), finished)
				require.Equal(t, at(max(first, floor)), commit)
			},
		})
	})
}
