package budget_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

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

func TestBytesThatComeBackGoToUrgentLeasesAndThenToTheOldest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared := budget.New(0)
		holder := shared.Lease()
		assert.True(t, holder.TryGrow(1))
		leases := map[string]*budget.Lease{"old": shared.Lease()}
		leases["young"], leases["urgent"] = shared.Lease(), shared.UrgentLease()
		served := make(chan string, len(leases))
		for _, name := range []string{"young", "urgent", "old"} {
			go func() {
				assert.NoError(t, leases[name].Grow(t.Context(), 1))
				served <- name
				leases[name].Release()
			}()
			synctest.Wait()
		}
		holder.Release()
		assert.Equal(t, []string{"urgent", "old", "young"}, []string{<-served, <-served, <-served})
	})
}

func TestLargeTasksThatHangHoldUpNoSmallOrUrgentOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const total = 3200
		shared := budget.New(total)
		assert.True(t, shared.Lease().TryGrow(2*total), "an overdraft")
		for shared.Lease().TryGrow(total / 8) {
		}
		assert.True(t, shared.Lease().TryGrow(total/100))

		urgent := shared.UrgentLease()
		assert.False(t, urgent.TryGrow(total))
		assert.NoError(t, urgent.Grow(t.Context(), total))
		urgent.Release()
		assert.False(t, shared.Lease().TryGrow(total), "the first overdraft still stands")
	})
}
