package app

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/model"
)

// runRemovals carries removals to dependants and, at the same time, to the outputs. It needs no share of the work topic.
func (r *replica) runRemovals(ctx context.Context) {
	worker := r.ops.Processor.RemovalWorker()
	retract := worker.Do
	worker.Do = func(ctx context.Context, jobs []*queue.Job) error {
		var editing errgroup.Group
		editing.Go(func() error { return r.outputs.Remove(ctx, model.UUID(jobs[0].Key)) })
		return errors.Join(retract(ctx, jobs), editing.Wait())
	}
	r.store.Run(ctx, queue.Everything, worker)
}
