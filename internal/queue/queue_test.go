package queue_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/internal/murmur"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/test/testbed"
)

const kind queue.Kind = "test"

type bed struct {
	*testing.T
	*queue.Queue
	db *sqldb.DB
	// started has the jobs of each call of a worker from work. The call returns what is sent to its end.
	started chan call
}

type call struct {
	jobs []*queue.Job
	end  chan<- error
}

func newBed(t *testing.T) *bed {
	t.Parallel()
	db := testbed.Database(t)
	return &bed{t, queue.New(db, testbed.QuietLog()), db, make(chan call)}
}

// work runs a worker as another replica would.
func (b *bed) work(share queue.Share, w queue.Worker) {
	w.Kind, w.Slots, w.LongestBackoff = kind, max(w.Slots, 1), time.Minute
	w.Do = func(_ context.Context, jobs []*queue.Job) error {
		end := make(chan error)
		select {
		case b.started <- call{jobs, end}:
		case <-b.Context().Done():
		}
		select {
		case err := <-end:
			return err
		case <-b.Context().Done():
			return nil
		}
	}
	var running sync.WaitGroup
	running.Go(func() { b.Queue.Run(b.Context(), share, w) })
	b.Cleanup(running.Wait)
}

func (b *bed) add(jobs ...queue.Job) {
	for i := range jobs {
		jobs[i].Kind = kind
	}
	require.NoError(b, b.Add(b.Context(), jobs...))
}

func (b *bed) next() call {
	select {
	case c := <-b.started:
		return c
	case <-time.After(testbed.Timeout):
		b.Fatal("no job started")
		return call{}
	}
}

// finish ends the next call well, and returns its first key.
func (b *bed) finish() string {
	c := b.next()
	key := c.jobs[0].Key
	c.end <- nil
	return key
}

func (b *bed) waiting(key string) []queue.Job {
	jobs, err := b.Of(b.Context(), key, 10, kind)
	require.NoError(b, err)
	return jobs
}

func (b *bed) exec(statement string) {
	require.NoError(b, b.db.Commit(b.Context(), sqldb.Statement{Query: statement}))
}

func TestJobsMergeUnlessTheyAreDistinct(t *testing.T) {
	b := newBed(t)
	b.add(queue.Job{Key: "a", Priority: queue.Urgent, Cause: "first"}, queue.Job{Key: "a", Cause: "second"})
	b.add(queue.Job{Key: "b", Distinct: true, Payload: []byte("x")}, queue.Job{Key: "b", Distinct: true, Payload: []byte("x")})
	merged := b.waiting("a")
	require.Len(t, merged, 1)
	assert.Equal(t, []any{queue.Urgent, "second"}, []any{merged[0].Priority, merged[0].Cause})
	distinct := b.waiting("b")
	require.Len(t, distinct, 2)
	payloads, err := b.Payloads(t.Context(), &distinct[1], &queue.Job{Key: "gone", Size: 1})
	require.NoError(t, err)
	assert.Equal(t, [][]byte{[]byte("x"), nil}, payloads)
}

func TestAddingAJobAgainPutsItOffOnlyUntilItsLatest(t *testing.T) {
	b, start := newBed(t), time.Now().Truncate(time.Second)
	for _, step := range []struct{ asked, got time.Duration }{{1, 1}, {2, 2}, {9, 4}} {
		at := start.Add(step.asked * time.Hour)
		b.add(queue.Job{Key: "a", Due: at, Latest: at.Add(3 * time.Hour)})
		assert.Equal(t, step.got*time.Hour, b.waiting("a")[0].Due.Sub(start))
	}
}

func TestJobsStartByPriorityAndThenByDueTime(t *testing.T) {
	b, now := newBed(t), time.Now()
	b.add(queue.Job{Key: "routine", Priority: queue.Routine, Due: now.Add(-time.Hour)}, queue.Job{Key: "later"},
		queue.Job{Key: "earlier", Due: now.Add(-time.Minute)},
		queue.Job{Key: "urgent", Priority: queue.Urgent}, queue.Job{Key: "not due", Priority: queue.Urgent, Due: now.Add(time.Hour)})
	b.work(queue.Everything, queue.Worker{})
	assert.Equal(t, []string{"urgent", "earlier", "later", "routine"}, []string{b.finish(), b.finish(), b.finish(), b.finish()})
}

func TestAJobThatIsAddedWhileItRunsWaitsForThatRunAndThenRunsAgain(t *testing.T) {
	b := newBed(t)
	b.work(queue.Everything, queue.Worker{Slots: 4})
	b.work(queue.Everything, queue.Worker{Slots: 4})
	b.add(queue.Job{Key: "a"})
	first := b.next()
	b.add(queue.Job{Key: "a"})
	b.add(queue.Job{Key: "b"})
	assert.Equal(t, "b", b.finish())
	first.end <- nil
	assert.Equal(t, "a", b.finish())
	require.NoError(t, b.Await(t.Context(), kind, ""))
	assert.Empty(t, b.waiting("a"))
}

func TestAFailedJobKeepsItsErrorAndBacksOffUntilItIsRetried(t *testing.T) {
	b := newBed(t)
	b.add(queue.Job{Key: "a", Attempts: 9})
	b.work(queue.Everything, queue.Worker{})
	b.next().end <- errors.New("denied")
	testbed.Eventually(t, "the failure", func() bool { return b.waiting("a")[0].Error == "denied" })
	assert.WithinDuration(t, time.Now().Add(time.Minute), b.waiting("a")[0].Due, 30*time.Second)
	retried, err := b.RetryNow(t.Context(), "", kind)
	require.NoError(t, err)
	assert.EqualValues(t, 1, retried)
	assert.Equal(t, 10, b.next().jobs[0].Attempts)
}

func TestAnotherWorkerTakesOverFromALeaseThatHasRunOutAndTheLateOneRepeats(t *testing.T) {
	b := newBed(t)
	b.add(queue.Job{Key: "a"})
	b.work(queue.Everything, queue.Worker{RepeatIfLost: true})
	frozen := b.next()
	b.exec(`UPDATE queue SET holder = 7, leased_until = 1`) // Its worker renews a lease that the job no longer has.
	b.work(queue.Everything, queue.Worker{RepeatIfLost: true})
	assert.Equal(t, "a", b.finish())
	require.NoError(t, b.Await(t.Context(), kind, "a"))
	frozen.end <- nil
	assert.Equal(t, "a", b.finish())
}

func TestALeaseIsRenewedWhileItsJobRuns(t *testing.T) {
	b := newBed(t)
	b.add(queue.Job{Key: "a"})
	b.work(queue.Everything, queue.Worker{})
	b.next()
	soon := time.Now().Add(7 * time.Second).UnixMilli()
	b.exec(fmt.Sprint(`UPDATE queue SET leased_until = `, soon))
	testbed.Eventually(t, "the renewal", func() bool {
		renewed, _ := b.db.Read(t.Context()).Exists(`SELECT 1 FROM queue WHERE leased_until > $1 AND holder > 0`, soon)
		return renewed
	})
}

func TestABatchByKeyHasOneKeyAndAJobCanStayAlone(t *testing.T) {
	b := newBed(t)
	b.add(queue.Job{Key: "a", Distinct: true}, queue.Job{Key: "b", Distinct: true}, queue.Job{Key: "a", Distinct: true})
	b.work(queue.Everything, queue.Worker{Slots: 8, Batch: 8, ByKey: true})
	sizes := map[string]int{}
	for range 2 {
		c := b.next()
		sizes[c.jobs[0].Key] = len(c.jobs)
		c.jobs[0].Again(time.Now().Add(time.Hour), queue.Routine)
		c.end <- nil
	}
	assert.Equal(t, map[string]int{"a": 2, "b": 1}, sizes)
	testbed.Eventually(t, "one job to stay", func() bool { return len(b.waiting("a")) == 1 && b.waiting("a")[0].Priority == queue.Routine })
}

func TestAJobGoesToTheOwnerOfItsKeysPartition(t *testing.T) {
	b := newBed(t)
	var want, got []string
	for n := range 100 {
		key := fmt.Sprint(n)
		b.add(queue.Job{Key: key})
		if partition := murmur.Hash([]byte(key)) % 12; partition == 1 || partition == 10 {
			want = append(want, key)
		}
	}
	b.work(queue.Share{Partitions: []int{1, 10}, Of: 12}, queue.Worker{Batch: 100})
	for _, job := range b.next().jobs {
		got = append(got, job.Key)
	}
	assert.ElementsMatch(t, want, got)
}

func TestAJobThatIsBeingAddedHoldsUpNoOther(t *testing.T) {
	b := newBed(t)
	if !b.db.Postgres() {
		t.Skip("needs TEST_POSTGRES")
	}
	b.add(queue.Job{Key: "a", Due: time.Now().Add(-time.Hour)}, queue.Job{Key: "b"})
	require.NoError(t, b.db.Write(t.Context(), func(tx sqldb.Querier) error {
		require.NoError(t, tx.Run(queue.Add(queue.Job{Kind: kind, Key: "a"})...))
		b.work(queue.Everything, queue.Worker{})
		assert.Equal(t, "b", b.finish())
		return nil
	}))
	assert.Equal(t, "a", b.finish())
}

func TestABatchThatEndsDeletesOnlyTheJobsThatHaveNotBeenAddedAgain(t *testing.T) {
	b := newBed(t)
	b.add(queue.Job{Key: "a"}, queue.Job{Key: "b"}, queue.Job{Key: "c", Distinct: true}, queue.Job{Key: "c", Distinct: true},
		queue.Job{Key: "d", Payload: []byte("payload")})
	b.work(queue.Everything, queue.Worker{Batch: 10})
	first := b.next()
	require.Len(t, first.jobs, 5)
	b.add(queue.Job{Key: "b", Cause: "again"})
	first.end <- nil

	second := b.next()
	require.Len(t, second.jobs, 1)
	assert.Equal(t, "again", second.jobs[0].Cause)
	total, err := b.Total(t.Context(), kind)
	require.NoError(t, err)
	assert.Equal(t, 1, total.Count)
}

func TestAPayloadOfAnySizeFollowsItsJob(t *testing.T) {
	b, random := newBed(t), rand.NewChaCha8([32]byte{})
	payload := func() []byte {
		payloads, err := b.Payloads(t.Context(), &b.waiting("a")[0])
		require.NoError(t, err)
		return payloads[0]
	}
	for _, size := range []int{3<<20 + 1, 10, 100_000, 2 << 20, 64 << 10, 1 << 20} {
		added := make([]byte, size)
		_, _ = random.Read(added) // It never fails.
		b.add(queue.Job{Key: "a", Payload: added})
		b.add(queue.Job{Key: "a"})
		require.True(t, bytes.Equal(added, payload()), "%d bytes", size)
	}
	require.NoError(t, b.db.Commit(t.Context(), queue.DropPayloads("a", kind)...))
	assert.Nil(t, payload())

	b.add(queue.Job{Key: "a", Payload: make([]byte, 2<<20)})
	b.exec(`DELETE FROM queue`)
	left, err := b.db.Read(t.Context()).Exists(`SELECT 1 FROM queue_parts`)
	require.NoError(t, err)
	assert.False(t, left)
}
