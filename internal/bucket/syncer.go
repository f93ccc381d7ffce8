package bucket

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"

	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/wait"
)

const (
	// defaultSlots is how many batches a replica works on at a time, so that writing goes on while one is synced.
	defaultSlots = 4
	// batchTime is how long a batch keeps starting further marks. It bounds how long a removal waits for a slot.
	batchTime = 500 * time.Millisecond
	// removalsAtOnce is how many urgent marks of a batch are worked on at a time.
	removalsAtOnce = 16
	// renderCopies is roughly the memory that rendering a mark takes, as a multiple of the mark's size.
	renderCopies   = 2
	longestBackoff = 4 * time.Second
)

// Env is what all of a replica's Syncers share.
type Env struct {
	DB     *sqldb.DB
	Queue  *queue.Queue
	Budget *budget.Budget
	Log    logrus.FieldLogger
	// Era is "" until the database first goes back in time, and new whenever it does.
	Era func(context.Context) (string, error)
}

// Syncer keeps a bucket's files in step with database tables. The tables' owner marks a name in the transaction that changes what the name
// stands for, and any replica then renders and writes the name's files. A mark is a job, which stays queued until the files are durable.
//
// A replica that finds its lease gone after a pause marks the name again, which repairs whatever it has written late. A Conditional
// Syncer's late writes are refused instead.
type Syncer struct {
	Env
	// Kind is the job kind of the marks. A mark's key is its name.
	Kind   queue.Kind
	Bucket *Bucket
	// Render returns a name's files as they should be now. It may grow the memory lease and use its buffers, which last until
	// the bucket has the files' bodies.
	Render func(ctx context.Context, mark *queue.Job, memory *budget.Lease) (Update, error)
	// Conditional writes each file on the condition File.Replaces, which Render must read before it reads the tables.
	// Such marks are not batched, and one whose condition fails is rendered again.
	Conditional bool
	// Slots replaces defaultSlots. LongestBackoff replaces the default pause after many failures.
	Slots          int
	LongestBackoff time.Duration
	// Walk is nil where the files are not derived from the tables, and so cannot be made again.
	Walk *Walk
}

// Update is what Render gives. Each member may be nil.
type Update struct {
	// Files change together. None changes unless the first has.
	Files []File
	// Confirm runs once the files are durable. An error from it has the mark retried.
	Confirm func(context.Context) error
	// Written then runs in a transaction that the batch shares. It is where purges are queued.
	Written func(tx sqldb.Querier) error
	// Ended runs last, with the cause if any step after Render has failed. After a success it may call the mark's Again.
	Ended func(err error)
}

// Mark asks for a name's files, of about size bytes, to be written or removed. The mark of a removal is urgent.
func (s *Syncer) Mark(tx sqldb.Querier, name string, priority queue.Priority, size int) {
	tx.Defer(queue.Add(queue.Job{Kind: s.Kind, Key: name, Priority: priority, Size: int64(size)})...)
}

// Await returns once a walk that is called for has ended, and the bucket shows the names with a prefix that are marked by then.
func (s *Syncer) Await(ctx context.Context, prefix string) error {
	for {
		_, walking, err := s.Walking(ctx)
		if err != nil {
			return err
		}
		if !walking {
			return s.Queue.Await(ctx, s.Kind, prefix)
		}
		if !wait.Sleep(ctx, queue.Poll) {
			return ctx.Err()
		}
	}
}

// Backlog counts the marks other than timers. A walk counts as one more.
func (s *Syncer) Backlog(ctx context.Context) (int, error) {
	_, walking, err := s.Walking(ctx)
	if err != nil {
		return 0, err
	}
	marks, err := s.Queue.Total(ctx, s.Kind)
	if walking {
		marks.Count++
	}
	return marks.Count - marks.Timers, err
}

// Run does the work of some Syncers, and that of other workers in the same polls of the queue, until ctx ends.
func Run(ctx context.Context, jobs *queue.Queue, syncers []*Syncer, workers ...queue.Worker) {
	var watchers sync.WaitGroup
	for _, s := range syncers {
		workers = append(workers, s.worker())
		if s.Walk != nil {
			workers = append(workers, s.walker())
			watchers.Go(func() { s.watch(ctx) })
		}
	}
	jobs.Run(ctx, queue.Everything, workers...)
	watchers.Wait()
}

func (s *Syncer) worker() queue.Worker {
	w := queue.Worker{Kind: s.Kind, Do: s.writeAll, Slots: defaultSlots, LongestBackoff: s.longestBackoff(), Pace: s.pace}
	if s.Slots > 0 {
		w.Slots = s.Slots
	}
	if !s.Conditional {
		w.Batch, _ = s.Bucket.driver.batching()
		w.RepeatIfLost = true
	}
	return w
}

func (s *Syncer) longestBackoff() time.Duration {
	if s.LongestBackoff > 0 {
		return s.LongestBackoff
	}
	return longestBackoff
}

// writeAll writes the files of marks that have the same priority. Each removal is a batch by itself, so that it waits for no other file.
func (s *Syncer) writeAll(ctx context.Context, marks []*queue.Job) error {
	allowed, err := s.permitNow(ctx)
	if err != nil {
		return err
	}
	if marks[0].Priority == queue.Urgent {
		startInTime(marks, removalsAtOnce, func(i int) { s.writeBatch(ctx, marks[i:i+1], allowed) })
	} else {
		s.writeBatch(ctx, marks, allowed)
	}
	return ctx.Err()
}

// startInTime calls work for each mark, atOnce at a time. After batchTime it gives the remaining marks back to the queue.
func startInTime(marks []*queue.Job, atOnce int, work func(i int)) {
	began := time.Now()
	var taken atomic.Int64
	take := func() {
		for i := int(taken.Add(1)) - 1; i < len(marks); i = int(taken.Add(1)) - 1 {
			if i < atOnce || time.Since(began) < batchTime {
				work(i)
			} else {
				marks[i].Again(marks[i].Due, marks[i].Priority)
			}
		}
	}
	var helpers sync.WaitGroup
	for range min(atOnce, len(marks)) - 1 {
		helpers.Go(take)
	}
	take()
	helpers.Wait()
}

// task is a mark that has been begun.
type task struct {
	write
	mark   *queue.Job
	update Update
}

// writeBatch stages and commits the files of some marks. A mark that fails is retried later, and does not hold up the others.
func (s *Syncer) writeBatch(ctx context.Context, marks []*queue.Job, allowed permit) {
	tasks := make([]*task, len(marks))
	_, atOnce := s.Bucket.driver.batching()
	startInTime(marks, atOnce, func(i int) {
		tasks[i] = &task{mark: marks[i]}
		tasks[i].err = s.stage(ctx, tasks[i], allowed)
	})
	var writes []*write
	for _, t := range unfailed(tasks) {
		writes = append(writes, &t.write)
	}
	s.Bucket.driver.commit(ctx, writes, allowed)
	for _, t := range unfailed(tasks) {
		if t.update.Confirm != nil {
			t.err = t.update.Confirm(ctx)
		}
	}
	s.record(ctx, unfailed(tasks))
	for _, t := range tasks {
		if t != nil {
			s.end(ctx, t)
		}
	}
}

func unfailed(tasks []*task) (good []*task) {
	for _, t := range tasks {
		if t != nil && t.err == nil {
			good = append(good, t)
		}
	}
	return good
}

// stage renders a task's files and hands them to the driver. Its memory lease is never urgent, even for a removal, since Render may have to
// wait for a task that holds an urgent lease.
func (s *Syncer) stage(ctx context.Context, t *task, allowed permit) error {
	memory := s.Budget.Lease(budget.Output)
	defer memory.Release()
	if err := memory.Grow(ctx, renderCopies*t.mark.Size); err != nil {
		return err
	}
	update, err := s.Render(ctx, t.mark, memory)
	if err != nil {
		return err
	}
	t.update = update
	t.files = update.Files
	t.conditional = s.Conditional
	err = s.Bucket.driver.stage(ctx, &t.write, allowed)
	for i := range t.files { // The lease no longer covers the bodies.
		t.files[i].Body = nil
	}
	if err == nil { // After a failure, a request may still be reading a body.
		memory.Recycle()
	}
	return err
}

// record runs the tasks' Written in one transaction.
func (s *Syncer) record(ctx context.Context, tasks []*task) {
	var hooks []func(sqldb.Querier) error
	for _, t := range tasks {
		if t.update.Written != nil {
			hooks = append(hooks, t.update.Written)
		}
	}
	if len(hooks) == 0 {
		return
	}
	err := s.DB.WriteMany(ctx, func(tx sqldb.Querier) error {
		for _, written := range hooks {
			if err := written(tx); err != nil {
				return err
			}
		}
		return nil
	})
	for _, t := range tasks {
		t.err = err
	}
}

func (s *Syncer) end(ctx context.Context, t *task) {
	if t.update.Ended != nil {
		t.update.Ended(t.err)
	}
	switch {
	case t.err == nil || ctx.Err() != nil:
	case errors.Is(t.err, ErrReplaced) || errors.Is(t.err, errRewound):
		t.mark.Again(time.Now().Add(queue.Poll), t.mark.Priority)
	default:
		s.Queue.Fail(t.mark, t.err, s.longestBackoff())
	}
}
