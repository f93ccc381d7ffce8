// Package intake brings events from Kafka to the processor. It reads the publishers' topics, in which the events of one
// document may be anywhere, and writes each to the work topic under its document's key, which gives the document one
// owner. Records that can never be read become dead letters.
package intake

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/sirupsen/logrus"

	"post-publication-combiner/internal/buffers"
	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/internal/tracing"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
)

const (
	intakeRecords = 1024
	intakeBytes   = 4 << 20
	pausePoll     = 250 * time.Millisecond
	// deleteHeadStart is how long a delete event has to come through the work topic, before the job that DeleteCopy makes acts on it.
	deleteHeadStart = 500 * time.Millisecond

	workPartitions = 12
	workRetention  = 30 * 24 * time.Hour
	// headerRoom is how much larger than the largest event a record of the work topic may be.
	headerRoom = 1 << 20
	// deadLetterBytes is the dead-letter topic's limit on a record. It is the largest request that a broker takes by default, since a
	// record may be a dead letter for being too large.
	deadLetterBytes = 100 << 20
)

// Intake reads the publishers' topics and the work topic for one replica.
type Intake struct {
	// Regain, where set, is given each event of the work topic before the processor is.
	Regain func(context.Context, ...*model.Event) error
	// Tracer may be set before the first use.
	Tracer *tracing.Tracer

	kafka   *config.Kafka
	cluster *stream.Cluster
	store   *store.Store
	log     logrus.FieldLogger

	work, deadLetters *stream.Producer
	lettersWritten    prometheus.Counter
}

// New connects to nothing yet.
func New(kafka *config.Kafka, cluster *stream.Cluster, db *store.Store, registry prometheus.Registerer, log logrus.FieldLogger) *Intake {
	return &Intake{
		kafka: kafka, cluster: cluster, store: db, log: log, work: cluster.Producer(kafka.WorkTopic()),
		deadLetters: cluster.Producer(kafka.DeadLetterTopic()),
		lettersWritten: promauto.With(registry).NewCounter(prometheus.CounterOpts{Name: "combiner_dead_letters_total",
			Help: "Records that this replica could not read."}),
	}
}

// Topics lists the topics that the service must create for intake.
func (in *Intake) Topics() []stream.Topic {
	return []stream.Topic{
		{Name: in.kafka.WorkTopic(), Partitions: workPartitions, MaxRecordBytes: model.MaxRecordBytes + headerRoom,
			Retention: workRetention},
		{Name: in.kafka.DeadLetterTopic(), Partitions: 1, MaxRecordBytes: deadLetterBytes},
	}
}

// CheckWrites fails while Kafka does not take what is written to the work topic or the dead-letter topic.
func (in *Intake) CheckWrites() error { return errors.Join(in.work.Check(), in.deadLetters.Check()) }

// Run reads the publishers' topics until ctx ends. While intake is paused the replica stays out of the group,
// so that another program can take the partitions.
func (in *Intake) Run(ctx context.Context) error {
	consumer := &stream.Consumer{
		Cluster: in.cluster, Group: in.kafka.Group, Topics: []string{in.kafka.ContentTopic, in.kafka.MetadataTopic},
		WindowRecords: intakeRecords, WindowBytes: intakeBytes, Lane: stream.ByPartition, Handle: in.forward,
	}
	for in.awaitPaused(ctx, false) {
		running, pause := context.WithCancel(ctx)
		var watcher sync.WaitGroup
		watcher.Go(func() {
			defer pause()
			if in.awaitPaused(running, true) {
				in.log.Info("Intake is paused")
			}
		})
		err := consumer.Run(running)
		pause()
		watcher.Wait()
		if err != nil {
			return err
		}
	}
	return nil
}

// awaitPaused waits until intake's being paused equals wanted. It reports false if ctx ended first.
func (in *Intake) awaitPaused(ctx context.Context, wanted bool) bool {
	for ; ctx.Err() == nil; wait.Sleep(ctx, pausePoll) {
		if since, err := in.store.PausedSince(ctx); err == nil && since.IsZero() != wanted {
			return true
		}
	}
	return false
}

// forward writes records to the work topic, or else to the dead letters.
func (in *Intake) forward(ctx context.Context, records []*stream.Record) error {
	problems := map[*stream.Record]error{}
	var work, sources []*stream.Record
	var deletes []queue.Job
	for _, record := range records {
		event, err := in.read(record)
		if errors.Is(err, ErrNoEvent) {
			continue
		}
		if err != nil {
			problems[record] = err
			continue
		}
		defer in.traced(&event, record).End(nil)
		work = append(work, workRecord(event))
		sources = append(sources, record)
		if event.IsDelete() && time.Since(event.Written) < rules.TrustWindow {
			deletes = append(deletes, DeleteCopy(event, time.Now()))
		}
	}
	if err := in.store.Add(ctx, deletes...); err != nil {
		return err
	}
	receipt, err := in.work.Produce(ctx, work...)
	if err != nil {
		return err
	}
	for i, record := range work {
		if refusal := receipt.Refused[record]; refusal != nil {
			problems[sources[i]] = refusal
		}
	}
	if err := in.keepDeadLetters(ctx, records, problems); err != nil {
		return err
	}
	if !receipt.Unconfirmed && len(problems) == 0 {
		recycle(records)
	}
	return nil
}

func recycle(records []*stream.Record) {
	for _, record := range records {
		buffers.Put(record.Value)
	}
}
