package processor

import (
	"context"
	"errors"
	"slices"
	"time"

	"post-publication-combiner/clients"
	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/buffers"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/internal/tracing"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
)

const (
	// lockTimeout is how long a look waits for an earlier look at its document. After that both go on, and the second to save starts
	// again.
	lockTimeout = time.Second
	// roundBytes is about the most that the messages of one round take together. A round may have a single larger message.
	roundBytes = 4 << 20
	// settleGrace is how long a stop waits for the settle that follows Kafka's acknowledgement.
	settleGrace = 2 * time.Second
)

// ErrCancelled means that a look's job was dropped from the queue before the look had changed anything.
var ErrCancelled = errors.New("the job has been cancelled")

var errOvertaken = errors.New("the document or one of its targets changed meanwhile")

// task is one reason to look at a document.
type task struct {
	// Facts has what is known before the look begins.
	rules.Facts
	// job is the kind of job that the task comes from. It is "" for an event from the work topic, and for a force request.
	job queue.Kind
	// finder is zero unless a pass has asked for the look.
	finder store.Finder
	// wanted is nil, or ends when the look may be abandoned, provided that it has not begun to write.
	wanted context.Context //nolint:containedctx // It belongs to the task's job.
	// record is the event as FTMSG, which is stored if the event has to be parked.
	record []byte
	// decision is set once the task is done.
	decision *rules.Decision
	span     tracing.Span
}

// isFromWorkTopic reports whether the task is an event that is in no job. Nothing would repeat such a task, so it must be parked if it
// has to wait.
func (t *task) isFromWorkTopic() bool { return t.Event != nil && t.job == "" }

// foundBy names the pass, or else the trigger, that has found the task's change.
func (t *task) foundBy() store.Finder {
	if t.finder.Name != "" {
		return t.finder
	}
	return store.Finder{Name: queue.Kind(t.Trigger.Name)}
}

// look does tasks that have the same document and the same trigger, in their order. The tasks share their reads from upstream. look
// fails when ctx ends, or where the database can never take the row.
func (p *Processor) look(ctx context.Context, tasks ...*task) (err error) {
	if p.Tracer != nil {
		for _, t := range tasks {
			t.span = p.Tracer.Start("look "+t.Trigger.Name, t.subject())
			defer func() { t.span.End(err) }()
		}
	}
	id := tasks[0].UUID
	takesTurn := tasks[0].Trigger.Priority != rules.Urgent && !tasks[0].Stopping
	if takesTurn && p.looking.lockWithin(ctx, id, lockTimeout) {
		defer p.looking.unlock(id)
	}
	for len(tasks) > 0 {
		r := p.newRound(tasks)
		err := r.run(ctx)
		r.close()
		if err != nil && !errors.Is(err, errOvertaken) {
			return err
		}
		tasks = unfinished(tasks)
	}
	return nil
}

func (t *task) subject() tracing.Subject {
	about := tracing.Subject{UUID: string(t.UUID), TransactionID: t.TransactionID}
	if t.Event != nil {
		about.Parent = t.Event.Headers.Get(tracing.Header)
	}
	return about
}

func unfinished(tasks []*task) (left []*task) {
	for _, t := range tasks {
		if t.decision == nil {
			left = append(left, t)
		}
	}
	return left
}

// round is one try at some tasks: it loads the document's row, decides, saves the row, sends the messages, and settles.
type round struct {
	*gathering
	tasks   []*task
	trigger rules.Trigger
	// loaded is the row's memory before the round.
	loaded rules.Memory
	// decisions has an entry for each task that the round has room for. records has each decision's message, or nil.
	decisions []rules.Decision
	records   []*stream.Record
	follow    followUps
}

func (p *Processor) newRound(tasks []*task) *round {
	trigger := tasks[0].Trigger

	caller := clients.Caller{
		TransactionID: tasks[0].TransactionID, Memory: p.lease(budget.Look, trigger),
		Background: trigger.Priority == rules.Background, FailsFast: trigger.Priority == rules.Urgent || trigger == rules.Force,
	}
	return &round{gathering: p.gather(p.Sources, tasks[0].UUID, caller), tasks: tasks, trigger: trigger}
}

// run takes a round's steps in the order that closes the races between replicas. The row is saved only if nobody has written it since
// it was loaded. Messages leave only after that save, and dependants are told last.
func (r *round) run(ctx context.Context) error {
	if err := r.load(ctx); err != nil {
		return err
	}
	r.loaded = r.row.Memory
	if err := r.decideAll(ctx); err != nil {
		return err
	}
	messages := r.messages()
	if len(messages) == 0 {
		if err := r.save(ctx); err != nil {
			return err
		}
		return r.settle(ctx, stream.Receipt{})
	}

	if err := r.checkTargets(ctx); err != nil {
		return err
	}
	sending, release, err := r.sending.lockToSend(ctx, r.row.UUID, r.trigger.Priority == rules.Urgent || r.onlyRemoves())
	if err != nil {
		return err
	}
	defer release()
	if err := r.save(ctx); err != nil {
		return err
	}
	r.recycle()
	receipt, err := r.topic(r.trigger.Topic).Produce(sending, messages...)
	if err != nil && ctx.Err() == nil {
		return errOvertaken // A removal has interrupted it.
	}
	if err != nil {
		return err
	}
	if len(receipt.Refused) > 0 {
		return r.undoRefused(ctx, receipt)
	}
	return r.settle(ctx, receipt)
}

func (r *round) decideAll(ctx context.Context) error {
	size := 0
	for _, t := range r.tasks {
		d, err := r.decideIfWanted(t.span.Around(ctx), t)
		if err != nil {
			return err
		}
		r.remember(t, &d)
		var record *stream.Record
		if d.Message != nil {
			if err := r.charge(ctx, d.Message); err != nil {
				return err
			}
			record = encode(&d, t.span.Traceparent())
			size += len(record.Value)
		}
		r.decisions = append(r.decisions, d)
		r.records = append(r.records, record)
		if size >= roundBytes {
			break
		}
	}
	return nil
}

func (r *round) decideIfWanted(ctx context.Context, t *task) (rules.Decision, error) {
	if t.wanted == nil {
		return r.decide(ctx, t.Facts)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.wanted, cancel)()
	d, err := r.decide(ctx, t.Facts)
	if t.wanted.Err() != nil {
		return d, ErrCancelled
	}
	return d, err
}

// charge takes memory from the budget for a large message, and for the copy that Kafka's client makes of it. A small message is not
// worth a wait.
func (r *round) charge(ctx context.Context, message *model.Combination) error {
	if size := message.Size(); size > roundBytes {
		return r.caller.Memory.Grow(ctx, 2*int64(size))
	}
	return nil
}

// encode makes the record of a decision's message. It passes a trace on in the envelope, and also as a record header, where Kafka's
// clients look for it.
func encode(d *rules.Decision, traceparent string) *stream.Record {
	record := &stream.Record{Key: []byte(d.Message.UUID)}
	if traceparent != "" {
		d.Headers = d.Headers.With(tracing.Header, traceparent)
		record.Headers = []stream.Header{{Key: tracing.Header, Value: []byte(traceparent)}}
	}
	record.Value = d.Message.Append(buffers.Get(d.Message.Size()), d.Headers)
	return record
}

func (r *round) remember(t *task, d *rules.Decision) {
	r.row.Memory = d.Memory
	r.row.HasEdges = r.row.HasEdges || len(r.resolution.Edges) > 0
	if isNews(t, d) {
		r.row.Note(entryOf(t, d, r.Now()))
	}
	r.followUp(t, d)
}

func (r *round) messages() (messages []*stream.Record) {
	for _, record := range r.records {
		if record != nil {
			messages = append(messages, record)
		}
	}
	return messages
}

// onlyRemoves reports whether every decision of the round is a removal. Such a round does not give way to another removal, since two
// of them could make each other start again for ever.
func (r *round) onlyRemoves() bool {
	return r.trigger.Topic == rules.Combined &&
		!slices.ContainsFunc(r.decisions, func(d rules.Decision) bool { return d.Verdict != rules.Remove })
}

// writesCombined reports whether the round has a message for the combined topic.
func (r *round) writesCombined() bool {
	return r.row.Delivery.CombinedVersion != r.loaded.Delivery.CombinedVersion
}

// save writes the row before its messages are sent. It stores the message's digest as Unsettled, so that the next look sends again if
// Kafka's answer is never learned.
func (r *round) save(ctx context.Context) error {
	if !r.follow.worthSaving {
		return nil
	}
	follow, sent := r.follow.withSave, r.row.Delivery.Sent
	if r.writesCombined() {
		r.row.Delivery.Sent = rules.Unsettled
		if r.loaded.Delivery.Sent == rules.Unsettled {
			follow.UnconfirmedAt = r.Now()
		}
	}
	saved, err := r.Store.Save(ctx, &r.row, follow)
	r.row.Delivery.Sent = sent
	if err == nil && !saved {
		return errOvertaken
	}
	return err
}

func (r *round) settle(ctx context.Context, receipt stream.Receipt) error {
	settlement := r.follow.settlement
	settlement.Record = r.writesCombined() || settlement.ReplaceEdges
	if settlement.ReplaceEdges {
		r.row.HasEdges = len(settlement.Edges) > 0
	}
	if r.writesCombined() {
		settlement.IfOvertaken = new(r.job(store.Resend, r.tasks[0], 0))
		if receipt.Unconfirmed {
			settlement.UnconfirmedAt = r.Now()
		}
	}
	ctx, cancel := wait.Grace(ctx, settleGrace)
	defer cancel()
	if err := r.Store.Settle(ctx, &r.row, settlement); err != nil {
		return err
	}
	for i := range r.decisions {
		r.tasks[i].decision = &r.decisions[i]
		r.report(r.tasks[i])
		if r.records[i] != nil && !receipt.Unconfirmed { // Otherwise a request may still be reading it.
			buffers.Put(r.records[i].Value)
		}
	}
	return nil
}

// undoRefused tells each task whose message Kafka has refused, and has the round's tasks done again. Where Kafka took no message at
// all, it also takes the save back.
func (r *round) undoRefused(ctx context.Context, receipt stream.Receipt) error {
	for i, record := range r.records {
		refusal := receipt.Refused[record]
		if refusal != nil && r.tasks[i].Refused != nil {
			return refusal
		}
		if refusal != nil {
			r.tasks[i].Refused = refusal
		}
	}
	if len(receipt.Refused) < len(r.messages()) || receipt.Unconfirmed {
		return errOvertaken
	}
	r.row.Forget(r.loaded)
	if _, err := r.Store.Save(ctx, &r.row, store.FollowUps{}); err != nil {
		return err
	}
	return errOvertaken
}

// PassOptions says how a pass wants a document looked at.
type PassOptions struct {
	Trigger rules.Trigger
	Finder  store.Finder
	// Permitted is the harm that the brake has let through.
	Permitted rules.Harm
}

// Look does one job of a pass. The documents in the decision's message have been recycled, so only its version and its trigger may be
// read.
func (p *Processor) Look(ctx context.Context, job *queue.Job, options PassOptions) (*rules.Decision, error) {
	t := jobTask(job, options.Trigger)
	t.finder = options.Finder
	t.Permitted = options.Permitted
	t.wanted = job.Wanted()
	err := p.look(ctx, t)
	return t.decision, err
}
