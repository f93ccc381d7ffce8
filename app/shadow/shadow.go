// Package shadow runs beside the original service, and reports where this one would have sent something else.
// It reads Kafka outside any group, and writes nothing there: its own messages go straight to the comparison.
package shadow

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"post-publication-combiner/internal/batch"
	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/model"
	"post-publication-combiner/processor"
	"post-publication-combiner/processor/intake"
)

const (
	poll = 200 * time.Millisecond
	// grace is how long after the last event either side may take to send its message.
	grace = 10 * time.Second
	// windowBytes bounds the events in memory, each of which counts for at least eventBytes.
	windowBytes, eventBytes = 16 << 20, 32 << 10
	// readStep is how many records of one partition are read before the next partition has its turn.
	readStep = 200
)

// Window is the period whose events are compared: from Since ago until For from now. If both are 0, the period
// lasts until the run is interrupted.
type Window struct{ Since, For time.Duration }

// Run is one comparison. Its processor must have Pairs as its topics and its observer.
type Run struct {
	Kafka     *config.Kafka
	Cluster   *stream.Cluster
	Store     *store.Store
	Processor *processor.Processor
	Pairs     *Pairs
	Window
}

// Compare runs the comparison. If the context ends, Compare stops early and still reports on the events that it has read.
func (r *Run) Compare(interrupted context.Context) (*Report, error) {
	start := time.Now().Add(-r.Since)
	reading := interrupted
	if r.For > 0 || r.Since > 0 {
		var cancel context.CancelFunc
		reading, cancel = context.WithTimeout(interrupted, r.For)
		defer cancel()
	}
	ctx, stop := wait.Grace(interrupted, 2*grace)
	defer stop()
	var readers [3]*reader
	for i, topic := range []string{r.Kafka.ContentTopic, r.Kafka.MetadataTopic, r.Kafka.CombinedTopic} {
		readers[i] = &reader{cluster: r.Cluster, topic: topic}
		if err := readers[i].seek(ctx, start); err != nil {
			return nil, err
		}
	}

	if err := r.noteEarlier(ctx, start); err != nil {
		return nil, err
	}

	var end time.Time
	group, running := errgroup.WithContext(ctx)
	comparing, finish := context.WithCancel(running)
	group.Go(func() error { return r.readOriginal(running, comparing, readers[2]) })
	group.Go(func() error {
		r.Store.Run(comparing, queue.Everything, r.Processor.ParkedWorker())
		return nil
	})
	group.Go(func() (err error) {
		defer finish()
		end, err = r.combine(running, reading, readers[:2])
		if err != nil {
			return err
		}
		lingering, cancel := context.WithTimeout(running, grace)
		defer cancel()
		for lingering.Err() == nil && r.Pairs.awaited() {
			wait.Sleep(lingering, poll)
		}
		return nil
	})
	if err := group.Wait(); err != nil && interrupted.Err() == nil {
		return nil, err
	}
	report, err := r.Pairs.report(end)
	report.Warnings = r.offsetWarnings(ctx)
	return report, err
}

// leadIn is how far before the run's start an event may lie that the original answers during the run.
const leadIn = time.Minute

// noteEarlier records the request ids of the events in the leadIn, so that the original's late answers to them are not reported.
func (r *Run) noteEarlier(ctx context.Context, start time.Time) error {
	for _, topic := range []string{r.Kafka.ContentTopic, r.Kafka.MetadataTopic} {
		spans, err := r.Cluster.SpansSince(ctx, topic, start.Add(-leadIn))
		if err != nil {
			return err
		}
		later, err := r.Cluster.SpansSince(ctx, topic, start)
		if err != nil {
			return err
		}
		for partition := range min(len(spans), len(later)) {
			leading := stream.Span{First: spans[partition].First, End: later[partition].First}
			err := r.Cluster.Read(ctx, topic, partition, leading, func(record *stream.Record) {
				r.Pairs.earlier[intake.Describe(record).TransactionID] = true
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// combine processes events until reading ends, and then the events that the topics have by then. It returns when reading ended.
func (r *Run) combine(ctx, reading context.Context, readers []*reader) (end time.Time, err error) {
	handling, giveUp := context.WithCancel(ctx)
	defer giveUp()
	room := semaphore.NewWeighted(windowBytes)
	weight := func(event processor.Event) int64 { return int64(min(max(len(event.Record), eventBytes), windowBytes)) }
	var lanes batch.Lanes[processor.Event]
	lanes.Run = func(events []processor.Event) []processor.Event {
		_ = r.Processor.Handle(handling, events) // An event that has no verdict is reported as such.
		for _, event := range events {
			room.Release(weight(event))
		}
		return nil
	}
	defer lanes.Wait()
	take := func(record *stream.Record) {
		event, err := intake.Read(r.Kafka, record)
		if errors.Is(err, intake.ErrNoEvent) {
			return
		}
		if err != nil {
			r.Pairs.unreadable(intake.Describe(record), err)
			return
		}
		r.Pairs.expect(event)
		// Once the time is up, an upstream service that has stopped answering is not waited for.
		waiting, cancel := wait.Grace(reading, 3*grace)
		defer cancel()
		if room.Acquire(waiting, weight(event)) != nil {
			giveUp()
			return
		}
		lanes.Add(string(event.UUID), event)
	}
	for last := false; !last; wait.Sleep(reading, poll) {
		last, end = reading.Err() != nil, time.Now()
		if err = errors.Join(readers[0].catchUp(ctx, take), readers[1].catchUp(ctx, take)); err != nil {
			break
		}
	}
	time.AfterFunc(3*grace, giveUp)
	return end, err
}

func (r *Run) readOriginal(ctx, comparing context.Context, original *reader) error {
	for last := false; !last; wait.Sleep(comparing, poll) {
		last = comparing.Err() != nil
		err := original.catchUp(ctx, func(record *stream.Record) {
			if message, err := parseRecord(record); err == nil {
				r.Pairs.add(theirs, message, record.Time)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// parseRecord also takes a message whose headers are the Kafka record's own.
func parseRecord(record *stream.Record) (*model.Message, error) {
	message, err := model.ParseMessage(record.Value)
	if err == nil && message.Headers.Get(model.HeaderRequestID) == "" {
		message.Headers = message.Headers.With(model.HeaderRequestID, record.Header(model.HeaderRequestID))
	}
	return message, err
}
