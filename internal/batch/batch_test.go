package batch_test

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"post-publication-combiner/internal/batch"
)

func TestItemsThatArriveDuringABatchShareTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var batches [][]int
		lanes := batch.Lanes[int]{Run: func(items []int) []int {
			batches = append(batches, items)
			time.Sleep(time.Second)
			return nil
		}}
		lanes.Add("key", 1)
		synctest.Wait()
		lanes.Add("key", 2)
		lanes.Add("key", 3)
		lanes.Wait()
		assert.Equal(t, [][]int{{1}, {2, 3}}, batches)
	})
}

func TestASlowLaneHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lanes := batch.Lanes[int]{Run: func([]int) []int {
			time.Sleep(time.Second)
			return nil
		}}
		began := time.Now()
		lanes.Add("one", 1)
		lanes.Add("another", 2)
		lanes.Wait()
		assert.Equal(t, time.Second, time.Since(began))
	})
}

func TestEachLaneRunsEveryItemOnceAndInOrderHoweverFewABatchTakes(t *testing.T) {
	type item struct {
		key    string
		number int
	}
	rapid.Check(t, func(t *rapid.T) {
		keys := rapid.SliceOf(rapid.SampledFrom([]string{"a", "b", "c"})).Draw(t, "keys")
		atOnce := rapid.IntRange(1, 4).Draw(t, "items in a batch")
		var mu sync.Mutex
		added, run := map[string][]item{}, map[string][]item{}
		lanes := batch.Lanes[item]{Run: func(items []item) []item {
			mu.Lock()
			defer mu.Unlock()
			taken := min(atOnce, len(items))
			run[items[0].key] = append(run[items[0].key], items[:taken]...)
			return items[taken:]
		}}
		for number, key := range keys {
			added[key] = append(added[key], item{key, number})
			lanes.Add(key, item{key, number})
		}
		lanes.Wait()
		assert.Equal(t, added, run)
	})
}

func TestOnlyALargeBatchLingers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		batch.Linger(began, 1)
		assert.Zero(t, time.Since(began))
		batch.Linger(began, 10_000)
		assert.Equal(t, 5*time.Millisecond, time.Since(began))
	})
}
