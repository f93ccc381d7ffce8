package processor

import (
	"context"
	"errors"
	"slices"
	"time"

	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/processor/rules"
)

// Event is an event with the record that it was read from, as FTMSG.
type Event struct {
	*model.Event
	Record []byte
	// Unnamed is set where its X-Request-Id has just been made up.
	Unnamed bool
}

func eventTask(event Event, trigger rules.Trigger) *task {
	return &task{record: event.Record, Facts: rules.Facts{
		UUID: event.UUID, Trigger: trigger, Event: event.Event, TransactionID: event.Headers.Get(model.HeaderRequestID),
	}}
}

// Handle looks at a document for each of its events, in their order. An event that has to wait is parked, so that no document holds up
// its partition.
func (p *Processor) Handle(ctx context.Context, events []Event) error {
	return p.handle(ctx, events, false)
}

// Park stores events as parked jobs, without asking upstream. It is for a replica that is stopping, or a document that holds others
// up.
func (p *Processor) Park(ctx context.Context, events []Event) error {
	return p.handle(ctx, events, true)
}

func (p *Processor) handle(ctx context.Context, events []Event, stopping bool) error {
	tasks := make([]*task, len(events))
	for i, event := range events {
		tasks[i] = eventTask(event, rules.Event)
		tasks[i].Stopping = stopping
	}
	return p.look(ctx, tasks...)
}

// parkedRound is about how many bytes of one document's parked events are loaded at a time.
const parkedRound = 1 << 20

// retryParked looks again at parked events of one document, oldest first and a few at a time. Where one must go on waiting, so do the
// later ones.
func (p *Processor) retryParked(ctx context.Context, jobs []*queue.Job) error {
	id := model.UUID(jobs[0].Key)
	if !p.retrying.lockWithin(ctx, id, lockTimeout) {
		postpone(jobs, p.Now().Add(time.Second))
		return nil
	}
	defer p.retrying.unlock(id)
	slices.SortStableFunc(jobs, func(a, b *queue.Job) int { return a.Written.Compare(b.Written) })
	for len(jobs) > 0 {
		count, size := 1, jobs[0].Size
		for ; count < len(jobs) && size+jobs[count].Size <= parkedRound; count++ {
			size += jobs[count].Size
		}
		if err := p.lookWithEvents(ctx, rules.Event.At(rules.Background), jobs[:count]...); err != nil {
			return err
		}
		if last := jobs[count-1]; last.Stays() { // What keeps these waiting would keep the rest.
			postpone(jobs[count:], last.Due)
			return nil
		}
		jobs = jobs[count:]
	}
	return nil
}

// postpone gives jobs a later due time, and keeps their attempts and errors.
func postpone(jobs []*queue.Job, due time.Time) {
	for _, job := range jobs {
		attempts, failure := job.Attempts, job.Error
		job.Again(due, job.Priority)
		job.Attempts, job.Error = attempts, failure
	}
}

// lookWithEvents does jobs of one document that may each carry an event.
func (p *Processor) lookWithEvents(ctx context.Context, trigger rules.Trigger, jobs ...*queue.Job) error {
	memory := p.lease(budget.Event, trigger)
	defer memory.Release()
	for _, job := range jobs {
		if err := memory.Grow(ctx, job.Size); err != nil {
			return err
		}
	}
	records, err := p.Store.Payloads(ctx, jobs...)
	if err != nil {
		return err
	}
	var tasks []*task
	var doing []*queue.Job
	for i, job := range jobs {
		t, err := taskWithEvent(trigger, job, records[i])
		if errors.Is(err, errFinished) {
			continue
		}
		if err != nil {
			return err
		}
		tasks = append(tasks, t)
		doing = append(doing, job)
	}
	if len(tasks) == 0 {
		return nil
	}
	if err := p.look(ctx, tasks...); err != nil {
		return err
	}
	for i, job := range doing {
		p.Reschedule(job, tasks[i].decision)
	}
	return nil
}

var errFinished = errors.New("another replica has finished the event")

func taskWithEvent(trigger rules.Trigger, job *queue.Job, record []byte) (*task, error) {
	kind, written := model.TriggerKind(job.Cause), job.Written
	switch {
	case job.Kind == store.Recheck && record == nil:
		return jobTask(job, trigger), nil
	case job.Kind == store.Recheck: // Its event is held against the store, as an old one is.
		kind, written = model.TriggerContent, time.Time{}
	case record == nil:
		return nil, errFinished
	}
	event, err := model.ParseRecord(record, nil, kind, written, story.Identify)
	if err != nil {
		return nil, err
	}
	t := eventTask(Event{Event: event, Record: record}, trigger)
	t.job = job.Kind
	t.SeenBefore = job.Kind == store.Parked
	return t, nil
}
