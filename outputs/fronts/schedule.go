package fronts

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/wait"

	"golang.org/x/sync/semaphore"
)

const (
	liveWorkers, draftWorkers = 4, 2
	// spacing is the least time between the starts of one front's pressings.
	spacing = time.Second
	// lease is how long a pressing may take before another replica does it instead.
	lease = 15 * time.Second

	// The timers cover files that change without a word.
	highPriorityTimer, standardTimer, lowPriorityTimer = time.Minute, 5 * time.Minute, time.Hour
)

func (o *Output) timer(path string, front frontConfig) time.Duration {
	switch priority := strings.ToLower(strings.TrimSpace(front.Priority)); {
	case slices.Contains(o.highPriority, path):
		return highPriorityTimer
	case priority == "commercial" || priority == "training":
		return lowPriorityTimer
	}
	return standardTimer
}

// touch queues pressings. It takes the rows in order, so that replicas do not deadlock.
func touch(q sqldb.Querier, targets []target) error {
	slices.SortFunc(targets, func(a, b target) int { return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(a.stage, b.stage)) })
	for _, t := range slices.Compact(targets) {
		if _, err := q.Exec(`INSERT INTO front_pressings (path, stage, due, touched) VALUES ($1, $2, $3, TRUE) ON CONFLICT (path, stage) DO UPDATE
			SET touched = TRUE, due = CASE WHEN front_pressings.due < $3 THEN front_pressings.due ELSE $3 END`, t.path, string(t.stage), now()); err != nil {
			return err
		}
	}
	return nil
}

// claim is the right to press one target. It only saves work: what keeps a late writer out is the conditional write.
type claim struct {
	target
	token   int64
	started time.Time
	// abandoned is set where the last write was not seen to end, and contested where that has ever been so.
	abandoned, contested bool
}

// pressQueued presses one stage's fronts, some at a time, until ctx ends.
func (o *Output) pressQueued(ctx context.Context, s stage, workers int64) {
	var running sync.WaitGroup
	defer running.Wait()
	free := semaphore.NewWeighted(workers)
	wait.Repeat(ctx, o.env.Log, queue.Poll, "find fronts to press", func(step context.Context) (more bool, err error) {
		if err := free.Acquire(step, 1); err != nil {
			return false, err
		}
		c, more, err := o.claimNext(step, s)
		if c == nil {
			free.Release(1)
			return more, err
		}
		running.Go(func() {
			defer free.Release(1)
			o.work(ctx, *c)
		})
		return true, nil
	})
}

// claimNext takes the front that has waited longest, and a change before any timer. It may be due and yet go to another replica.
func (o *Output) claimNext(ctx context.Context, s stage) (_ *claim, due bool, err error) {
	c := claim{target: target{stage: s}, token: rand.Int64(), started: time.Now()}
	if due, err = o.db.Read(ctx).Row(`SELECT path FROM front_pressings WHERE stage = $1 AND due <= $2 AND free <= $2
		ORDER BY touched DESC, due LIMIT 1`, string(s), now()).Scan(&c.path); !due || err != nil {
		return nil, false, err
	}
	claimed := false
	err = o.db.Write(ctx, func(q sqldb.Querier) (err error) {
		claimed, err = q.Row(`UPDATE front_pressings SET claim = $4, free = $5, touched = FALSE, contested = contested OR writing
			WHERE path = $1 AND stage = $2 AND due <= $3 AND free <= $3 RETURNING writing, contested`,
			c.path, string(s), now(), c.token, after(lease)).Scan(&c.abandoned, &c.contested)
		return err
	})
	if !claimed || err != nil {
		return nil, true, err
	}
	return &c, true, nil
}
