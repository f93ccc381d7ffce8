package simulation

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/sirupsen/logrus"

	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/processor"
	"post-publication-combiner/processor/brake"
	"post-publication-combiner/processor/facts"
	"post-publication-combiner/processor/latewrites"
	"post-publication-combiner/processor/rules"
)

// sessionTimeout is how long a replica that has crashed or frozen keeps its work.
const sessionTimeout = 10 * time.Second

type replica struct {
	name      string
	processor *processor.Processor
	workers   map[queue.Kind]queue.Worker
	life      context.Context //nolint:containedctx // It is the process's.
	kill      context.CancelFunc

	crashed     bool
	frozenUntil time.Duration
	// expelled is set while the others have its work, and unfinished has what gives each of its tasks to another.
	expelled   bool
	unfinished []*func()
}

func (w *world) startReplica() {
	r := &replica{name: fmt.Sprint("replica ", len(w.replicas)), workers: map[queue.Kind]queue.Worker{}}
	r.life, r.kill = context.WithCancel(w.life)
	var skew time.Duration
	if w.traits.skewedReplicas {
		skew = between(w.dice(r.name), -mostSkew, mostSkew)
	}
	now := func() time.Time { return time.Now().Add(skew) }
	log := &logrus.Logger{Out: io.Discard, Formatter: outcomeLog{w}, Level: logrus.InfoLevel}
	settings := rules.Settings{
		Types: w.newsroom.types(), Origins: []string{"desk"}, Policy: true, Schemas: true, OwnStore: w.traits.builtInStore,
	}
	r.processor = processor.New(processor.Parts{
		Budget: budget.New(budget.Total),
		Store:  &w.database, Sources: &facts.Sources{Settings: settings, Documents: &w.newsroom, Policy: &w.newsroom,
			Schemas: backendSchemas()},
		Combined: &w.kafka.combined, Forced: &w.kafka.forced, Now: now, Log: log,
	})
	watcher := &latewrites.Watcher{Store: &w.database, Log: &w.kafka.combined, Now: now}
	holds := &brake.Brake{Store: &w.database, Limits: w.brakeLimits(), Now: now, Log: &logrus.Logger{Out: io.Discard}}
	workers := append(r.processor.Workers(), r.processor.RemovalWorker(), watcher.Worker(), holds.Worker(), r.forceWorker(),
		r.passWorker(store.Reindex), r.passWorker(store.Audit), r.passWorker(store.BackgroundAudit), r.passWorker(store.Released))
	for _, worker := range workers {
		r.workers[worker.Kind] = worker
	}
	w.replicas = append(w.replicas, r)
}

func errandOf(job *queue.Job) processor.PassOptions {
	switch job.Kind {
	case store.Reindex:
		return processor.PassOptions{Trigger: rules.Reindex, Finder: store.Finder{Name: job.Kind, Asked: true}}
	case store.Released:
		finder, harm := store.Permission(job)
		return processor.PassOptions{Trigger: rules.Review, Finder: finder, Permitted: harm}
	}
	return processor.PassOptions{Trigger: rules.Audit, Finder: store.Finder{Name: job.Kind, Asked: job.Kind == store.Audit}}
}

func (r *replica) passWorker(kind queue.Kind) queue.Worker {
	return queue.Worker{Kind: kind, Do: queue.Each(func(ctx context.Context, job *queue.Job) error {
		decision, err := r.processor.Look(ctx, job, errandOf(job))
		if err == nil {
			r.processor.Reschedule(job, decision)
		}
		return err
	})}
}

// The kinds of task that are no job in the service.
const (
	forceRequest queue.Kind = "force"
	eventsTask   queue.Kind = "events"
)

// forceWorker tries once, as a caller of the route does.
func (r *replica) forceWorker() queue.Worker {
	return queue.Worker{Kind: forceRequest, Do: queue.Each(func(ctx context.Context, job *queue.Job) error {
		ctx, cancel := context.WithTimeout(ctx, 11*time.Second)
		defer cancel()
		_, _ = r.processor.Look(ctx, job, processor.PassOptions{Trigger: rules.Force}) // Nothing is promised of one that fails.
		return nil
	})}
}

// owner shares the keys out among the replicas that have not been expelled.
func (w *world) owner(key string) *replica {
	members := slices.DeleteFunc(slices.Clone(w.replicas), func(r *replica) bool { return r.expelled })
	return members[int(key[len(key)-1])%len(members)]
}

// assign starts a task on a replica. lost is called if the replica is expelled first, although the task may go on.
func (w *world) assign(r *replica, kind queue.Kind, number int, task func(context.Context), lost func()) {
	r.unfinished = append(r.unfinished, &lost)
	w.running.Go(func() {
		task(context.WithValue(r.life, actorKey{}, &actor{name: fmt.Sprintf("%s %s#%d", r.name, kind, number), kind: kind, replica: r}))
		if r.life.Err() != nil {
			return
		}
		w.Lock()
		defer w.Unlock()
		r.unfinished = slices.DeleteFunc(r.unfinished, func(other *func()) bool { return other == &lost })
	})
}

func (w *world) expel(r *replica) {
	r.expelled = true
	if !slices.ContainsFunc(w.replicas, func(other *replica) bool { return !other.expelled }) {
		w.startReplica()
	}
	w.note("%s is expelled", r.name)
	unfinished := r.unfinished
	r.unfinished = nil
	for _, lost := range unfinished {
		(*lost)()
	}
}

func (w *world) crash(r *replica) {
	if r.crashed {
		return
	}
	w.note("%s crashes", r.name)
	r.crashed = true
	r.kill()
	w.after(between(w.dice(r.name), 0, sessionTimeout), func() {
		w.startReplica()
		w.expel(r)
	})
}

// freeze may end in a crash just after waking, which leaves time for one write.
func (w *world) freeze(r *replica, length time.Duration, diesOnWaking bool) {
	if r.crashed || r.frozenUntil > w.elapsed() {
		return
	}
	w.note("%s freezes for %v", r.name, length)
	r.frozenUntil = w.elapsed() + length
	if length > sessionTimeout {
		w.after(sessionTimeout, func() { w.expel(r) })
	}
	w.after(length+between(w.dice(r.name), time.Millisecond, 8*time.Millisecond), func() {
		r.expelled = r.expelled && r.crashed
		if diesOnWaking {
			w.crash(r)
		}
	})
}

// outcomeLog reads the processor's log for the events that it has answered.
type outcomeLog struct{ *world }

func (l outcomeLog) Format(entry *logrus.Entry) ([]byte, error) {
	l.Lock()
	defer l.Unlock()
	if entry.Level == logrus.InfoLevel {
		delete(l.judge.unanswered, entry.Data["transaction_id"].(string))
	}
	l.note("    %s: %s %v %v", entry.Message, entry.Data["transaction_id"], entry.Data["reason"], entry.Data["error"])
	return nil, nil
}
