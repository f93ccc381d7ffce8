package app

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/model"
)

// runRemovals applies each removal to the document's dependants and to the outputs, concurrently, until ctx ends. Any replica runs these
// jobs, whichever work partitions it owns.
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
