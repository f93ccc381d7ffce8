package queue

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/wait"
)

const (
	// Poll is how often the database is asked for due jobs. Polling is needed because any replica may have added a job.
	Poll = 100 * time.Millisecond
	// A lease is renewed for as long as its job runs, so leaseLength is how long a dead or frozen replica keeps a job.
	leaseLength  = 10 * time.Second
	leaseRenewal = 2 * time.Second
)

// Share is the partitions of the work topic that a replica owns. Of is the topic's partition count. A job belongs to its key's
// partition.
type Share struct {
	Partitions []int
	Of         int
}

// Everything is the share of workers that may take any job.
var Everything = Share{Partitions: []int{0}, Of: 1}

// runner leases jobs for some workers.
type runner struct {
	*Queue
	share   Share
	workers map[Kind]*Worker
	// room is signalled when a worker has freed enough slots to be worth a query.
	room chan struct{}

	mu sync.Mutex
	// busy counts the running calls of Do by kind, and leases counts them by lease.
	busy   map[Kind]int
	leases map[int64]int
	// cancellable has the running leases of Cancellable workers.
	cancellable map[int64]cancellableLease
}

type cancellableLease struct {
	kind   Kind
	cancel context.CancelFunc
}

// Run does the jobs of a share until ctx ends, and then gives the running jobs stopGrace to finish. It waits out failures.
func (q *Queue) Run(ctx context.Context, share Share, workers ...Worker) {
	r := &runner{
		Queue: q, share: share, workers: map[Kind]*Worker{}, room: make(chan struct{}, 1),
		busy: map[Kind]int{}, leases: map[int64]int{}, cancellable: map[int64]cancellableLease{},
	}
	for _, w := range workers {
		w.Batch = max(w.Batch, 1)
		r.workers[w.Kind] = &w
	}
	work, stopWork := wait.Grace(ctx, stopGrace)
	defer stopWork()
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { wait.Repeat(ctx, q.log, leaseRenewal, "renew the queue's leases", r.keepLeases) })
	running.Go(func() { wait.Repeat(ctx, q.log, Poll, "look for cancelled jobs", r.cancelDropped) })

	ticks := time.Tick(Poll)
	for pause := wait.NewBackoff(); ctx.Err() == nil; {
		if err := r.startDue(ctx, work, &running); err != nil && ctx.Err() == nil {
			q.log.WithError(err).Warn("Cannot take jobs from the queue yet")
			pause.Sleep(ctx)
			continue
		}
		pause.Reset()
		select {
		case <-ticks:
		case <-r.room:
		case <-ctx.Done():
		}
	}
}

func (r *runner) startDue(ctx, work context.Context, running *sync.WaitGroup) error {
	ctx, cancel := context.WithTimeout(ctx, leaseLength)
	defer cancel()
	ready, err := r.ready(ctx, r.share, slices.Collect(maps.Keys(r.workers)))
	if err != nil {
		return err
	}
	for _, class := range ready {
		w := r.workers[class.kind]
		limit := r.roomFor(w)
		if limit > 0 && w.Pace != nil {
			limit = w.Pace(ctx, r.share, class.priority, limit)
		}
		if limit == 0 {
			continue
		}
		holder := sqldb.Token()
		jobs, err := r.lease(ctx, r.share, class, holder, limit)
		if err != nil {
			return err
		}
		batches := w.batches(jobs)
		if len(batches) == 0 {
			continue
		}
		r.count(w, holder, len(batches))
		if w.Cancellable {
			r.watch(w.Kind, holder, jobs)
		}
		for _, batch := range batches {
			running.Go(func() {
				defer r.count(w, holder, -1)
				r.perform(work, w, batch)
			})
		}
	}
	return nil
}

// refillAt is the number of busy slots at which a third are free.
func refillAt(w *Worker) int { return w.Slots * 2 / 3 }

// roomFor is how many jobs a worker can be given.
func (r *runner) roomFor(w *Worker) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	free := max(w.Slots-r.busy[w.Kind], 0)
	if w.ByKey { // Each job may have a key of its own.
		return free
	}
	return free * w.Batch
}

func (r *runner) count(w *Worker, holder int64, change int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.busy[w.Kind] += change
	r.leases[holder] += change
	if r.leases[holder] == 0 {
		delete(r.leases, holder)
		delete(r.cancellable, holder)
	}
	if change < 0 && (r.busy[w.Kind] == refillAt(w) || r.busy[w.Kind] == 0) {
		select {
		case r.room <- struct{}{}:
		default:
		}
	}
}

// watch gives the jobs of a lease the context that cancelDropped ends.
func (r *runner) watch(kind Kind, holder int64, jobs []Job) {
	wanted, cancel := context.WithCancel(context.Background())
	for i := range jobs {
		jobs[i].wanted = wanted
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cancellable[holder] = cancellableLease{kind, cancel}
}

// cancelDropped ends Job.Wanted for each running lease whose jobs have all been dropped from the queue.
func (r *runner) cancelDropped(ctx context.Context) (more bool, err error) {
	r.mu.Lock()
	watched := maps.Clone(r.cancellable)
	r.mu.Unlock()
	for holder, lease := range watched {
		held, err := r.hasLease(ctx, lease.kind, holder)
		if err != nil {
			return false, err
		}
		if !held {
			lease.cancel()
		}
	}
	return false, nil
}

// keepLeases renews this runner's leases, and frees the jobs of any replica's leases that have run out.
func (r *runner) keepLeases(ctx context.Context) (more bool, err error) {
	r.mu.Lock()
	holders := slices.Collect(maps.Keys(r.leases))
	r.mu.Unlock()
	return false, r.renewAndRescue(ctx, slices.Collect(maps.Keys(r.workers)), holders)
}
