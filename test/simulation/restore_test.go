package simulation

import (
	"context"
	"slices"
	"time"

	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/rewind"
	"post-publication-combiner/processor/rules"
)

// backup is the database at one moment: its tables, its queue, and its positions in the work topic.
type backup struct {
	taken     time.Time
	tables    tables
	jobs      []queue.Job
	positions map[model.UUID]int
}

var topicNames = &config.Kafka{Group: "group", CombinedTopic: "combined", ForcedTopic: "forced"}

// namedTopics lets the catch-up read the topics by their names.
type namedTopics struct{ *kafka }

func (n namedTopics) named(name string) *topic {
	switch name {
	case topicNames.WorkTopic():
		return &n.work
	case topicNames.ForcedTopic:
		return &n.forced
	}
	return &n.combined
}

func (n namedTopics) SpansSince(ctx context.Context, name string, since time.Time) ([]stream.Span, error) {
	return n.named(name).SpansSince(ctx, name, since)
}

func (n namedTopics) Read(ctx context.Context, name string, partition int, span stream.Span, visit func(*stream.Record)) error {
	return n.named(name).Read(ctx, name, partition, span, visit)
}

func (w *world) backUp() {
	b := &backup{taken: time.Now(), tables: w.database.tables.copy(), positions: map[model.UUID]int{}}
	for _, job := range w.queue.jobs {
		job := job.Job
		job.Latest = job.Due
		b.jobs = append(b.jobs, job)
	}
	for id, lane := range w.kafka.lanes {
		b.positions[id] = lane.next
	}
	w.backup = b
	w.note("the database is backed up")
}

// restore loses the disk. The replicas that start on the backup do no work until it has caught up.
func (w *world) restore() {
	b := w.backup
	w.backup = nil
	w.note("the disk is lost, and the backup is restored")
	w.catchingUp = true
	for _, r := range slices.Clone(w.replicas) {
		w.crash(r)
	}
	w.database.tables = b.tables
	w.queue.jobs = nil
	w.queue.add(b.jobs...)
	w.judge.restored()
	for _, id := range w.newsroom.ids {
		// The takedowns' topic is read before anything else is done.
		if row, down := w.database.row(id), w.judge.isTakenDown(id); row.Takedown.Has(rules.WholeDocument) != down {
			w.database.setTakedown(&row, down)
		}
		w.kafka.rewind(id, b.positions[id])
	}
	reader := &rewind.Reader{Store: &w.database, Log: namedTopics{&w.kafka}, Kafka: topicNames, Now: time.Now}
	w.running.Go(func() {
		ctx := context.WithValue(w.life, actorKey{}, &actor{name: "the catch-up", kind: store.CatchUp, replica: new(replica)})
		check(reader.RegainMessages(ctx, b.taken.Add(-time.Minute)))
		w.Lock()
		defer w.Unlock()
		w.catchingUp = false
	})
}
