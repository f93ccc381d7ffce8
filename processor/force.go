package processor

import (
	"context"
	"errors"
	"time"

	"post-publication-combiner/clients"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/model"
)

// forceTimeout leaves time to settle and answer within 15 s.
const forceTimeout = 11 * time.Second

// Force combines a document now, for the forced topic. It does not wait for the document's live events:
// whichever writes the row second starts again.
func (p *Processor) Force(ctx context.Context, id model.UUID, transactionID string) (Outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, forceTimeout)
	defer cancel()
	t := &task{id: id, trigger: model.Trigger{Kind: model.TriggerForce}, caller: clients.Caller{TransactionID: transactionID, Impatient: true}}
	if err := p.awaitConfirmed(ctx); err != nil {
		return Outcome{}, err
	}
	for pause := wait.NewBackoff(); ; {
		outcome, err := p.combine(ctx, t)
		if !errors.Is(err, errLagging) || !pause.Sleep(ctx) {
			return outcome, err
		}
	}
}
