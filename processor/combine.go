package processor

import (
	"cmp"
	"context"
	"errors"
	"time"

	"post-publication-combiner/internal/buffers"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/model"
	"post-publication-combiner/store"
	"post-publication-combiner/stream"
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
		outcome, err := p.attempt(ctx, t)
		if err == nil {
			p.report(t, outcome)
		}
		if !errors.Is(err, errRowChanged) {
			return outcome, err
		}
	}
}

// combineInTurn keeps one unacknowledged message for each document, between live events and pending work.
func (p *Processor) combineInTurn(ctx context.Context, t *task) (Outcome, error) {
	if err := p.locks.lock(ctx, t.id); err != nil {
		return Outcome{}, err
	}
	defer p.locks.unlock(t.id)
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
	settlement := followUp(t, row, s, found, message != nil)
	if message != nil && t.onlyIfChanged() && message.Digest() == row.Sent {
		message, outcome.Reason, outcome.Detail = nil, ReasonUnchanged, "nothing has changed"
	}
	if message != nil {
		t.trigger, outcome.Version = message.Trigger, begin(t, row, message)
	}
	if message != nil || !t.onlyIfChanged() {
		row.Note(outcome.entry(t))
	}
	if saved, err := p.db.Save(ctx, row); err != nil || !saved {
		return Outcome{}, cmp.Or(err, errRowChanged)
	}
	return outcome, p.deliver(ctx, t, row, message, settlement)
}

// compose is nil where the task has nothing to send.
func compose(t *task, row *store.Document, s state) *model.Combination {
	message := &model.Combination{UUID: t.id, Trigger: t.trigger}
	if event := t.contentEvent(); event != nil {
		message.ContentURI = event.ContentURI
	}
	takingDown := t.kind == store.Takedown && row.Takedown != 0
	if takingDown || s.withdrawn && !t.forced() {
		message.Trigger = model.Trigger{Kind: model.TriggerWithdrawn}
	}
	if s.reason == "" {
		message.Content, message.Internal, message.LastModified = s.content, s.internal, s.content.LastModified()
		if row.Takedown&store.RecipesOnly == 0 {
			message.Recipes, message.RecipeErrors = s.content.Recipes(t.id)
		}
		return message
	}

	message.Deleted, message.LastModified = true, row.LastModified
	var send bool
	switch {
	case t.trigger.Kind == model.TriggerForce:
	case s.reason == ReasonDeleted:
		// Annotations that outlive their document are answered with the delete, lest they seem to bring it back.
		send = row.Public || t.insists() || t.forced() || t.contentEvent() != nil || t.event != nil && (row.Version == 0 || s.internal.HasAnnotations())
		if event := t.contentEvent(); event != nil && row.Presence != model.Deleted {
			message.LastModified = cmp.Or(event.LastModified, event.Payload.LastModified())
		}
	case s.withdrawn:
		send = row.Public || t.insists() || t.forced() && row.Version != 0
	default:
		// Where the document cannot be sent without its recipes, only a delete takes them down.
		send = takingDown && row.Public
	}
	if !send {
		return nil
	}
	return message
}

// begin gives the message its version, and marks the row for the case that the outcome is never learned.
func begin(t *task, row *store.Document, message *model.Combination) (version int64) {
	message.Version = max(time.Now().UnixMicro(), row.Version+1)
	row.Version, row.Public = message.Version, row.Public || !message.Deleted
	if !t.forced() {
		row.CombinedVersion = message.Version
	}
	if !t.forced() || message.Digest() != row.Sent {
		row.Sent = 0
	}
	return message.Version
}

// followUp decides what is stored and queued after the message, if there is one, and notes in the row what must not be forgotten until then.
func followUp(t *task, row *store.Document, s state, found resolution, composed bool) (settlement store.Settlement) {
	now, cause := time.Now(), t.caller.TransactionID
	if s.known && s.digest() != row.Content {
		// An event is delivered again until it is settled, so only other work has to leave a mark.
		row.Content, row.Unannounced = s.digest(), row.Unannounced || t.event == nil
	}
	if t.event != nil && s.reason != ReasonOrigin || t.insists() || t.kind == store.Recheck || row.Unannounced {
		settlement.IfDependedOn = append(settlement.IfDependedOn, fanOut(t.id, cause))
	}

	gone := s.reason == ReasonDeleted || s.withdrawn
	recheck := store.Work{UUID: t.id, Kind: store.Recheck, Due: now.Add(recheckAfter[0]), TransactionID: cause}
	switch {
	case row.Public && (s.unseen || gone && t.forced()):
		// What is public may have to be withdrawn, and this task does not say so on the combined topic.
		recheck.Due = now
		settlement.Queue = append(settlement.Queue, recheck)
	case !s.guessed || t.kind == store.Recheck:
	case s.unseen:
		settlement.IfDependedOn = append(settlement.IfDependedOn, recheck)
	default:
		settlement.Queue = append(settlement.Queue, recheck)
	}
	for _, target := range found.doubtful {
		settlement.Queue = append(settlement.Queue, reread(target, cause))
	}

	// A forced message leaves the edges unseen, so it never uses up a refresh that the combined topic is owed.
	row.HasEdges = row.HasEdges || len(found.edges) > 0
	settlement.ReplaceEdges = !t.forced() && (composed || gone) && (row.HasEdges || t.kind == store.Refresh)
	settlement.Edges = found.edges
	return settlement
}

// deliver produces the message, if there is one, and settles the row.
func (p *Processor) deliver(ctx context.Context, t *task, row *store.Document, message *model.Combination, settlement store.Settlement) error {
	var failure error
	if message != nil {
		topic := p.combined
		if t.forced() {
			topic = p.forced
		}
		digest, record := message.Digest(), message.Append(buffers.Get(message.Size()), t.headers(row))
		t.caller.Memory.Recycle()
		var stray bool
		if stray, failure = topic.Produce(ctx, &stream.Record{Key: []byte(t.id), Value: record}); failure != nil {
			settlement = store.Settlement{}
		} else if !stray { // Otherwise a request may still be reading it.
			buffers.Put(record)
		}
		if !t.forced() {
			// Another writer's later message, or a stray copy of this one, may be on the wrong side of it in the log.
			resend := store.Work{UUID: t.id, Kind: store.Resend, Due: time.Now(), TransactionID: t.caller.TransactionID}
			if settlement.IfOvertaken = new(resend); stray {
				resend.Due = resend.Due.Add(strayDelay)
				settlement.Queue = append(settlement.Queue, resend)
			}
			if failure == nil {
				settlement.Record, row.Sent, row.Public = true, digest, !message.Deleted
			}
		}
	}
	if failure == nil {
		settlement.Record = settlement.Record || settlement.ReplaceEdges || row.Unannounced
		if row.Unannounced = false; settlement.ReplaceEdges {
			row.HasEdges = len(settlement.Edges) > 0
		}
	}
	ctx, cancel := wait.Grace(ctx, settleGrace)
	defer cancel()
	return errors.Join(failure, p.db.Settle(ctx, row, settlement))
}
