package budget_test

import (
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"post-publication-combiner/internal/budget"
)

func TestTasksThatGrowAsTheyGoAllFinishWithinTheBudgetAndOneOverdraft(t *testing.T) {
	const total, steps, largestStep = 100, 4, 60
	rapid.Check(t, func(r *rapid.T) {
		shared := budget.New(total)
		var held atomic.Int64
		var tasks sync.WaitGroup
		for _, sizes := range rapid.SliceOfN(rapid.SliceOfN(rapid.Int64Range(1, largestStep), 1, steps), 1, 30).Draw(r, "tasks") {
			tasks.Go(func() {
				lease, own := shared.Lease(), int64(0)
				for _, size := range sizes {
					assert.NoError(r, lease.Grow(t.Context(), size))
					own += size
					assert.LessOrEqual(r, held.Add(size), int64(total+steps*largestStep))
				}
				held.Add(-own)
				lease.Release()
			})
		}
		tasks.Wait()
	})
}
