package passes

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"post-publication-combiner/internal/queue"
)

func TestAReplicaKeepsToItsShareOfTheCurrentRate(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var total float64
		var failure error
		pace := paced(func(context.Context) (float64, error) { return total, failure })
		startedInAMinute := func() (count int) {
			for range time.Minute / queue.Poll {
				count += pace(t.Context(), queue.Share{Partitions: []int{0}, Of: 4}, queue.Normal, 1000)
				time.Sleep(queue.Poll)
			}
			return count
		}
		total = 400
		assert.InEpsilon(t, 6000, startedInAMinute(), 0.05)
		total = 2
		assert.InDelta(t, 30, startedInAMinute(), 2)
		failure = errors.New("the database is away")
		assert.Zero(t, startedInAMinute())
	})
}
