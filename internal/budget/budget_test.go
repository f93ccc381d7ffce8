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
				lease, own := shared.Lease(budget.Look), int64(0)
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
		holder := shared.Lease(budget.Look)
		assert.True(t, holder.TryGrow(1))
		leases := map[string]*budget.Lease{"old": shared.Lease(budget.Look)}
		leases["young"], leases["urgent"] = shared.Lease(budget.Look), shared.UrgentLease(budget.Look)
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
		shared := budget.New(budget.Total)
		assert.True(t, shared.Lease(budget.Look).TryGrow(2*budget.Total), "an overdraft")
		for shared.Lease(budget.Look).TryGrow(2 * budget.Large) {
		}
		assert.True(t, shared.Lease(budget.Look).TryGrow(budget.Large))

		urgent := shared.UrgentLease(budget.Look)
		assert.False(t, urgent.TryGrow(budget.Total))
		assert.NoError(t, urgent.Grow(t.Context(), budget.Total))
		urgent.Release()
		assert.False(t, shared.Lease(budget.Look).TryGrow(budget.Total), "the first overdraft still stands")
	})
}

func TestStagesShareOneTotalAndNoneStarvesAnother(t *testing.T) {
	shared := budget.New(budget.Total)
	var counted int64
	for _, stage := range []budget.Stage{budget.Request, budget.Event, budget.Look, budget.Target, budget.Output} {
		leases := 0
		for shared.Lease(stage).TryGrow(budget.Large) {
			leases++
		}
		assert.Positive(t, leases, "each stage has at least its overdraft")
		assert.Less(t, leases*budget.Large, budget.Total/2)
		counted += int64(leases-1) * budget.Large
	}
	assert.EqualValues(t, budget.Total, counted)
}

func TestSlowReadersLeaveTheOverdraftFree(t *testing.T) {
	shared := budget.New(budget.Total)
	assert.True(t, shared.SendingLease().TryGrow(2*budget.Total), "an answer of any size can be sent")
	assert.False(t, shared.SendingLease().TryGrow(2*budget.Large))
	assert.True(t, shared.SendingLease().TryGrow(budget.Large))
	assert.True(t, shared.Lease(budget.Request).TryGrow(budget.Total))
}
