package processor

import (
	"cmp"
	"context"
	"errors"
	"time"

	"post-publication-combiner/internal/buffers"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/model"
)

const (
	// settleGrace lets what follows an acknowledgement be stored during a stop.
	settleGrace = 2 * time.Second
	// strayDelay is how long a copy that Kafka never answered for may take to reach the log.
	strayDelay = 5 * time.Second
)

var errRowChanged = errors.New("the document's row changed meanwhile")

// combine sends the task's document as it is now, where it should be sent.
func (p *Processor) combine(ctx context.Context, t *task) (Outcome, error) {
	for {
		try := *t // An attempt notes its message's trigger, which the next must not inherit.
		outcome, err := p.attempt(ctx, &try)
		if err == nil {
			p.report(&try, outcome)
		}
		if !errors.Is(err, errRowChanged) {
			return outcome, err
		}
	}
}

// combineInTurn keeps live events and pending work from making each other start again.
func (p *Processor) combineInTurn(ctx context.Context, t *task) (Outcome, error) {
	if err := p.turns.lock(ctx, t.id); err != nil {
		return Outcome{}, err
	}
	defer p.turns.unlock(t.id)
	return p.combine(ctx, t)
}

// attempt takes the steps in the order that closes the races: edges are stored before targets are read, the row is
// written only if nobody has since it was read, and dependants are told only after that.
func (p *Processor) attempt(ctx context.Context, t *task) (Outcome, error) {
	t.caller.Memory = p.answers.Lease()
	defer t.caller.Memory.Release()
	defer t.caller.Memory.Recycle()

	rows, err := p.db.Load(ctx, t.id)
	if err != nil {
		return Outcome{}, err
	}
	row := &rows[0]
	s, err := p.readState(ctx, t, row)
	if err != nil {
		return Outcome{}, err
	}
	if t.kind == store.Refresh && row.Public && s.stuck() {
		if s, err = p.withdrawIfExposing(ctx, t, s); err != nil {
			return Outcome{}, err
		}
	}
	outcome := Outcome{Reason: s.reason, Detail: s.detail, guessed: s.guessed}
	if row.Revision == 0 && t.event == nil && s.reason == ReasonNothing {
		return outcome, nil // Asking about a UUID must not make it known.
	}

	message := compose(t, row, s)
	var found resolution
	if message != nil && !message.Deleted {
		if found, err = p.resolve(ctx, t, s.content); err != nil {
			return Outcome{}, err
		}
		message.Dependencies = found.encoded
	}
	remember(t, row, s, found)
	settlement := followUp(t, row, s, found)
	if message != nil && t.onlyIfChanged() && message.Digest() == row.Sent {
		message, outcome.Reason, outcome.Detail = nil, ReasonUnchanged, "nothing has changed"
	}
	if message != nil {
		t.trigger, outcome.Version = message.Trigger, begin(t, row, message)
	}
	if message != nil || !t.onlyIfChanged() {
		row.Note(outcome.entry(t))
	}
	if message != nil && !t.forced() {
		if err := p.sending.lock(ctx, t.id); err != nil {
			return Outcome{}, err
		}
		defer p.sending.unlock(t.id)
	}
	if saved, err := p.db.Save(ctx, row); err != nil || !saved {
		return Outcome{}, cmp.Or(err, errRowChanged)
	}
	return outcome, p.deliver(ctx, t, row, message, settlement)
}

// deliver produces the message, if there is one, and settles the row.
func (p *Processor) deliver(ctx context.Context, t *task, row *store.Document, message *model.Combination, settlement store.Settlement) error {
	var failure error
	var stray bool
	var digest model.Digest
	if message != nil {
		digest = message.Digest()
		stray, failure = p.produce(ctx, t, row, message)
	}
	onCombined := message != nil && !t.forced()

	if failure != nil {
		settlement = store.Settlement{}
	} else {
		settlement.Record = onCombined || settlement.ReplaceEdges || row.Unannounced
		row.Unannounced = false
		if onCombined {
			row.Sent, row.Public = digest, !message.Deleted
		}
		if settlement.ReplaceEdges {
			row.HasEdges = len(settlement.Edges) > 0
		}
	}
	if onCombined {
		// Another writer's later message, or a stray copy of this one, may be on the wrong side of it in the log.
		settlement.IfOvertaken = new(t.followedBy(store.Resend, 0))
		if stray {
			settlement.Queue = append(settlement.Queue, t.followedBy(store.Resend, strayDelay))
		}
	}
	ctx, cancel := wait.Grace(ctx, settleGrace)
	defer cancel()
	return errors.Join(failure, p.db.Settle(ctx, row, settlement))
}

// produce gives back the buffers that the message's documents are in, so they must not be read after it.
func (p *Processor) produce(ctx context.Context, t *task, row *store.Document, message *model.Combination) (stray bool, err error) {
	topic := p.combined
	if t.forced() {
		topic = p.forced
	}
	record := message.Append(buffers.Get(message.Size()), t.headers(row))
	t.caller.Memory.Recycle()
	stray, err = produceOne(ctx, topic, &stream.Record{Key: []byte(t.id), Value: record})
	if err == nil && !stray { // Otherwise a request may still be reading it.
		buffers.Put(record)
	}
	return stray, err
}
