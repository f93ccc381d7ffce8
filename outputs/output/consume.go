package output

import (
	"context"
	"time"

	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/current"
)

const (
	// The consumer's window holds enough records to fill the outputs' transactions.
	windowRecords, windowBytes = 256, 4 << 20
	// levelTimeout is how long the consumer waits for an output to prepare a message, and again to commit it. After that the output
	// gets a job instead, so that it holds up no other output.
	levelTimeout = 2 * time.Second
)

// GroupOf names the consumer group that fills the table.
func GroupOf(kafka *config.Kafka) string { return kafka.Own("outputs") }

func (s *Set) group() string { return GroupOf(s.env.Kafka) }

func (s *Set) topics() []string { return []string{s.env.Kafka.CombinedTopic, s.env.Kafka.ForcedTopic} }

func (s *Set) consume(ctx context.Context) error {
	consumer := &stream.Consumer{
		Cluster: s.env.Cluster, Group: s.group(), Topics: s.topics(), Predecessors: s.earlierGroups(), OffsetStore: s.env.Store,
		WindowRecords: windowRecords, WindowBytes: windowBytes, LeaveLarge: true, Lane: stream.ByKey, Handle: s.handleAll,
	}
	return consumer.Run(ctx)
}

// delivery is a message on its way to one follower. started is nil where the follower is to get a job instead.
type delivery struct {
	to      *follower
	started *application
	job     queue.Job
}

// handleAll stores some records of one document. It returns once every follower has applied each message, or has a job for it.
func (s *Set) handleAll(ctx context.Context, records []*stream.Record) error {
	var deliveries []delivery
	for _, record := range records {
		begun, err := s.handle(ctx, record)
		if err != nil {
			return err
		}
		deliveries = append(deliveries, begun...)
	}
	committing, cancel := context.WithTimeout(ctx, levelTimeout)
	defer cancel()
	var jobs []queue.Job
	for _, d := range deliveries {
		switch {
		case d.to.description.EveryMessage: // A job could not replace the message, since the table keeps only the last one.
			if err := d.started.wait(ctx); err != nil {
				return err
			}
		case d.started == nil:
			jobs = append(jobs, d.job)
		case d.started.wait(committing) != nil:
			d.to.lagging.Store(true)
			jobs = append(jobs, d.job)
		}
	}
	return s.env.Queue.Add(ctx, jobs...)
}

// handle stores a record's message, and starts it on its way to the followers.
func (s *Set) handle(ctx context.Context, record *stream.Record) ([]delivery, error) {
	memory := s.env.Budget.Lease(budget.Event)
	defer memory.Release()
	if err := memory.Grow(ctx, workFactor*int64(record.OmittedBytes)); err != nil {
		return nil, err
	}
	record, err := s.env.Cluster.Whole(ctx, record)
	if err != nil {
		return nil, err
	}
	message, outcome := s.parse(record)
	if message == nil {
		s.countAll(s.followers, outcome)
		return nil, nil
	}
	deliveries, err := s.startArchives(ctx, message, int64(len(record.Value)))
	if err != nil {
		return nil, err
	}
	added, err := s.env.Messages.Add(ctx, message, record.Value)
	if err != nil {
		return nil, err
	}
	if added == nil {
		s.countAll(s.tableFollowers(), outcomeSuperseded)
		return deliveries, nil
	}
	return append(deliveries, s.startDeliveries(ctx, added)...), nil
}

// parse returns a record's message, or else the outcome to count it under. The record is nil where the topic has lost it.
func (s *Set) parse(record *stream.Record) (message *model.Message, outcome string) {
	if record == nil {
		return nil, outcomeUnreadable
	}
	message, err := model.ParseMessage(record.Value)
	if err != nil {
		log := s.env.Log.WithError(err)
		log.Warnf("Offset %d of %s, partition %d, is not a combined message", record.Offset, record.Topic, record.Partition)
		return nil, outcomeUnreadable
	}
	if message.Version <= 0 {
		return nil, outcomeUnversioned
	}
	return message, ""
}

func (s *Set) countAll(followers []*follower, outcome string) {
	for _, f := range followers {
		f.count(outcome)
	}
}

// startArchives hands a message, as the topic has it, to each output that keeps every message.
func (s *Set) startArchives(ctx context.Context, message *model.Message, size int64) (deliveries []delivery, err error) {
	for _, f := range s.followers {
		if !f.description.EveryMessage {
			continue
		}
		row := current.Row{UUID: message.UUID, Version: message.Version, Size: size}
		a := &application{message: s.messageOf(&current.Message{Message: message, Row: row})}
		a.memory, err = f.lease(ctx, size, false)
		if err != nil {
			return nil, err
		}
		f.start(ctx, a)
		deliveries = append(deliveries, delivery{to: f, started: a})
	}
	return deliveries, nil
}

// startDeliveries hands a message that has just been stored to each follower of the table that is keeping up. The other followers get
// a job. So do all followers for a large message, which would otherwise hold up the consumer.
func (s *Set) startDeliveries(ctx context.Context, added *current.Message) (deliveries []delivery) {
	message, priority := s.messageOf(added), queue.Normal
	if added.Removes {
		priority = queue.Urgent
	}
	for _, f := range s.tableFollowers() {
		d := delivery{to: f, job: f.job(added.Row, priority)}
		if f.isLevel() && added.Row.Size <= budget.Large {
			d.started = f.startInTime(ctx, message)
		}
		deliveries = append(deliveries, d)
	}
	return deliveries
}

func (f *follower) isLevel() bool { return !f.remote && !f.lagging.Load() && !f.outranked.Load() }

// startInTime starts a message on its way into the follower. Where it gets no memory within levelTimeout, it marks the follower as
// lagging and returns nil.
func (f *follower) startInTime(ctx context.Context, message *Message) *application {
	ctx, cancel := context.WithTimeout(ctx, levelTimeout)
	defer cancel()
	memory, err := f.lease(ctx, message.Row.Size, message.Removes)
	if err != nil {
		f.lagging.Store(true)
		return nil
	}
	a := &application{message: message, memory: memory, alone: message.Removes}
	f.start(ctx, a)
	return a
}
