package processor

import (
	"context"
	"time"

	"post-publication-combiner/internal/wait"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
)

// forceTimeout leaves time to settle and answer within 15 s.
const forceTimeout = 11 * time.Second

type forceRequest struct {
	task
	ctx  context.Context //nolint:containedctx // It waits in a queue, and is dropped if its caller has left.
	done chan error
}

// Force looks at a document now, for the forced topic. Requests for one document that wait together share their reads.
func (p *Processor) Force(ctx context.Context, id model.UUID, transactionID string) (*rules.Decision, error) {
	ctx, cancel := context.WithTimeout(ctx, forceTimeout)
	defer cancel()
	for pause := wait.NewBackoff(); ; {
		request := &forceRequest{task{Facts: rules.Facts{UUID: id, Trigger: rules.Force, TransactionID: transactionID}}, ctx,
			make(chan error, 1)}
		p.forcing.Add(string(id), request)
		if err := <-request.done; err != nil {
			return nil, err
		}
		if request.decision.Reason != rules.ReasonLag || !pause.Sleep(ctx) {
			return request.decision, nil
		}
	}
}

// forceAll does the waiting requests for one document in one look, within the time that the oldest has left. It returns the requests
// that are unanswered and still have time.
func (p *Processor) forceAll(requests []*forceRequest) (left []*forceRequest) {
	tasks := make([]*task, len(requests))
	for i, request := range requests {
		tasks[i] = &request.task
	}
	oldest := requests[0].ctx
	err := p.look(oldest, tasks...)
	for _, request := range requests {
		switch {
		case request.decision != nil:
			request.done <- nil
		case oldest.Err() != nil && request.ctx.Err() == nil:
			left = append(left, request)
		default:
			request.done <- err
		}
	}
	return left
}
