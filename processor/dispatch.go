package processor

import (
	"context"
	"maps"
	"sync"
	"time"

	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/internal/workers"
)

const pendingPoll = 50 * time.Millisecond

// lanes is how much of each kind may run at a time. Each kind has its own, so that a million reindexes hold up no takedown.
var lanes = map[store.Kind]int{
	store.Parked: 256, store.Takedown: 64, store.Amend: 64, store.Review: 128, store.FanOut: 64, store.Refresh: 900, store.Recheck: 128,
	store.Reread: 32, store.Resend: 128, store.Reindex: 256, store.Listing: 1,
}

// refillAt is where a lane is a third empty, which is when looking for more is worth a query.
func refillAt(kind store.Kind) int { return lanes[kind] * 2 / 3 }

// dispatcher starts the pending work of the partitions that this replica owns.
type dispatcher struct {
	*Processor
	share store.Share
	pace  pace
	// room is signalled when a lane comes down to refillAt.
	room chan struct{}

	mu      sync.Mutex
	running map[store.Kind]map[string]bool
}

func (p *Processor) runPending(stop context.Context, share stream.Share) {
	work, cancel := wait.Grace(stop, 3*time.Second)
	defer cancel()
	d := &dispatcher{Processor: p, share: store.Share(share), room: make(chan struct{}, 1), running: map[store.Kind]map[string]bool{}}
	for kind := range lanes {
		d.running[kind] = map[string]bool{}
	}
	// A restart is how an operator says that the cause is mended.
	if _, err := p.db.RetryNow(stop, ""); err != nil && stop.Err() == nil {
		p.log.WithError(err).Warn("Parked events keep their times for the next try")
	}
	tasks := workers.New()
	defer tasks.Close()
	for ticks := time.Tick(pendingPoll); stop.Err() == nil; {
		for _, due := range d.due(stop) {
			tasks.Go(func() {
				defer d.finished(due)
				p.perform(work, due)
			})
		}
		select {
		case <-ticks:
		case <-d.room:
		case <-stop.Done():
		}
	}
}

// due lists what may start now, and counts it as running.
func (d *dispatcher) due(ctx context.Context) (starting []*store.Work) {
	// Work that finishes during the query may still be in its answer, so what ran before it is left out.
	limits, before := map[store.Kind]int{}, map[store.Kind]map[string]bool{}
	d.mu.Lock()
	for kind, running := range d.running {
		if len(running) <= refillAt(kind) {
			limits[kind], before[kind] = lanes[kind], maps.Clone(running)
		}
	}
	d.mu.Unlock()
	allowed := d.pace.allowance()
	if _, room := limits[store.Reindex]; room {
		limits[store.Reindex] = min(limits[store.Reindex], len(before[store.Reindex])+allowed+1)
	}
	due, err := d.db.Due(ctx, d.share, limits)
	if err != nil {
		return nil
	}
	if len(due[store.Reindex]) > 0 {
		d.pace.update(ctx, d.db, d.share)
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	for kind, list := range due {
		for i := range list {
			id := list[i].ID()
			if !before[kind][id] && len(d.running[kind]) < lanes[kind] && (kind != store.Reindex || d.pace.take()) {
				d.running[kind][id], starting = true, append(starting, &list[i])
			}
		}
	}
	return starting
}

func (d *dispatcher) finished(work *store.Work) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if delete(d.running[work.Kind], work.ID()); len(d.running[work.Kind]) == refillAt(work.Kind) {
		select {
		case d.room <- struct{}{}:
		default:
		}
	}
}
