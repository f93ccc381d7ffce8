package output

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/wait"
)

// Run keeps the table and runs the chosen outputs, until ctx ends. An output's own background work starts once its buckets have proved
// to be the same that the other replicas use. If a bucket is not, Run returns an error that names the setting.
func (s *Set) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	background := func(run func(context.Context)) {
		group.Go(func() error {
			run(ctx)
			return nil
		})
	}
	background(func(ctx context.Context) { s.cdn.Run(ctx, s.env.Queue) })
	if !s.Any() {
		return group.Wait()
	}
	workers := []queue.Worker{s.historyWorker()}
	for _, f := range s.followers {
		workers = append(workers, f.worker())
		background(f.runCursor)
	}
	background(func(ctx context.Context) { s.env.Queue.Run(ctx, queue.Everything, workers...) })
	background(s.env.Messages.Watch)
	if s.tableServer() != "" {
		background(s.checkCompleteness)
	}
	background(func(ctx context.Context) {
		wait.Repeat(ctx, s.env.Log, time.Second, "check the rows that removals have edited", s.resendUnreplaced)
	})
	group.Go(func() error { return s.consume(ctx) })
	for _, output := range s.chosen {
		group.Go(func() error {
			if err := s.verifyBuckets(ctx, output.Describe()); err != nil {
				return err
			}
			return s.runUnlessCatchingUp(ctx, output)
		})
	}
	return group.Wait()
}

func (s *Set) verifyBuckets(ctx context.Context, d Description) error {
	if d.PublicBucket {
		if err := s.public.Verify(ctx, s.env.Log, s.env.Store.Agree); err != nil {
			return err
		}
	}
	if d.PrivateBucket {
		return s.private.Verify(ctx, s.env.Log, s.env.Store.Agree)
	}
	return nil
}

// runUnlessCatchingUp runs an output's background work, and stops that work for as long as the database is behind the buckets, as
// after a restore.
func (s *Set) runUnlessCatchingUp(ctx context.Context, output Output) error {
	for s.awaitCatchingUp(ctx, false) {
		running, stop := context.WithCancel(ctx)
		var watcher sync.WaitGroup
		watcher.Go(func() {
			s.awaitCatchingUp(running, true)
			stop()
		})
		err := output.Run(running)
		if err != nil {
			stop()
		}
		watcher.Wait()
		if err != nil {
			return err
		}
	}
	return nil
}

// awaitCatchingUp waits until the outputs are catching up, or are not, as wanted says. It returns false if ctx ends first.
func (s *Set) awaitCatchingUp(ctx context.Context, wanted bool) bool {
	for (s.env.CatchingUp() != nil) != wanted && ctx.Err() == nil {
		wait.Sleep(ctx, queue.Poll)
	}
	return ctx.Err() == nil
}
