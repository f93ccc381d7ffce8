package simulation

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"sync"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/wait"
)

// world is one history. Whatever reads or changes it has slept first, and so has an instant of its own.
type world struct {
	sync.Mutex
	seed   uint64
	random *rand.Rand
	start  time.Time
	// tracing is set for a replay.
	tracing bool
	trace   []string
	// running has every goroutine, and ends with life.
	running sync.WaitGroup
	life    context.Context //nolint:containedctx // It is the history's.

	traits   traits
	newsroom newsroom
	database database
	queue    jobQueue
	kafka    kafka
	replicas []*replica
	judge    judge
	// backup is nil until one is taken, and once it has been restored.
	backup     *backup
	catchingUp bool
}

// traits are the kinds of fault that a history has. Most histories leave some out, so that the others can be seen alone.
type traits struct {
	crashes, freezes, skewedReplicas       bool
	strayWrites, lostCommits, shortLog     bool
	disorder, lostEvents                   bool
	lag, longLag, failures, wrongAnswers   bool
	fastPublisher, untimed                 bool
	takedowns, dependencies, changedPolicy bool
	// With longErrors, upstream's wrong answers outlast the brake's wait. With wrongFilters, the policy may allow
	// everything for a while, and the list of types may be mistyped.
	longErrors, wrongFilters       bool
	passes, builtInStore, restores bool
	// With emptyDeletes, a delete's event has a time and no payload.
	emptyDeletes bool
}

func (w *world) drawTraits() {
	one := func(in int) bool { return w.random.IntN(in) == 0 }
	w.traits = traits{
		crashes: one(2), freezes: one(3), skewedReplicas: one(3), strayWrites: one(3), lostCommits: one(3), shortLog: one(6),
		disorder: one(2), lostEvents: one(6), lag: one(2), longLag: one(8), failures: one(3), wrongAnswers: one(3),
		fastPublisher: one(6), untimed: one(10), takedowns: one(2), dependencies: !one(4), changedPolicy: one(6),
		longErrors: one(6), wrongFilters: one(6), passes: one(3), builtInStore: one(6), restores: one(8),
		emptyDeletes: one(8),
	}
	t := &w.traits
	if t.builtInStore { // It is never behind, and announces every write.
		t.lostEvents, t.lag, t.longLag = false, false, false
	}
	if t.restores { // A restore forgets which writes may still be on their way.
		t.strayWrites, t.freezes = false, false
	}
	// With neither an event nor a time, a document's return cannot be told from a store that is behind its delete.
	w.traits.untimed = w.traits.untimed && !w.traits.lostEvents
}

func (w *world) elapsed() time.Duration { return time.Since(w.start) }

func (w *world) note(format string, args ...any) {
	if w.tracing {
		w.trace = append(w.trace, fmt.Sprintf("%11.6f  %s", w.elapsed().Seconds(), fmt.Sprintf(format, args...)))
	}
}

// dice is a random source that depends only on the seed, the time and some names, and not on what else has been drawn.
func (w *world) dice(names ...string) *rand.Rand {
	hash := fnv.New64a()
	for _, name := range names {
		hash.Write([]byte(name))
	}
	return rand.New(rand.NewPCG(w.seed^hash.Sum64(), uint64(w.elapsed())))
}

func between(dice *rand.Rand, shortest, longest time.Duration) time.Duration {
	return shortest + time.Duration(dice.Int64N(int64(longest-shortest)))
}

// after runs a change to the world later, unless the history ends first.
func (w *world) after(delay time.Duration, change func()) {
	w.running.Go(func() {
		if wait.Sleep(w.life, delay) {
			w.Lock()
			defer w.Unlock()
			change()
		}
	})
}

// actor is one task of a replica. It travels in the context.
type actor struct {
	name    string
	kind    queue.Kind
	replica *replica
	// checked is when it last checked its targets, and saved when it last saved its document.
	checked, saved time.Duration
}

type actorKey struct{}

func actorOf(ctx context.Context) *actor { return ctx.Value(actorKey{}).(*actor) }

var errCrashed = errors.New("the replica has crashed")

// pause takes one leg of a request. The replica may freeze or crash during it.
func (w *world) pause(ctx context.Context, operation string) error {
	a := actorOf(ctx)
	dice := w.dice(a.name, operation)
	delay := between(dice, 50*time.Microsecond, 10*time.Millisecond)
	if dice.IntN(60) == 0 && w.elapsed() < faultsEnd {
		delay = between(dice, 0, 2*time.Second)
	}
	for delay > 0 {
		if !wait.Sleep(ctx, delay) {
			return ctx.Err()
		}
		w.Lock()
		crashed, frozenFor := a.replica.crashed, a.replica.frozenUntil-w.elapsed()
		if w.catchingUp && a.kind != store.CatchUp {
			frozenFor = 100 * time.Millisecond
		}
		w.Unlock()
		if crashed {
			<-ctx.Done()
			return errCrashed
		}
		delay = 0
		if frozenFor > 0 {
			delay = frozenFor + between(dice, 1, time.Millisecond)
		}
	}
	return nil
}

// request applies an operation between its two legs.
func (w *world) request(ctx context.Context, operation string, apply func()) error {
	if err := w.pause(ctx, operation); err != nil {
		return err
	}
	w.Lock()
	apply()
	w.Unlock()
	return w.pause(ctx, operation+", answer")
}

// faulty reports, one time in some, that a fault of a kind which the history has strikes now.
func (w *world) faulty(kind bool, oneIn int, name string) bool {
	return kind && w.elapsed() < faultsEnd && w.dice(name).IntN(oneIn) == 0
}
