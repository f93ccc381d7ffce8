package recovery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/sirupsen/logrus"
	"golang.org/x/sync/errgroup"

	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/model"
)

const (
	reconcileInterval = time.Second
	// creationRetry is how often a topic that may not be created is looked for.
	creationRetry = 10 * time.Second
	// restoresAtOnce lets takedowns that are restored together share their commits.
	restoresAtOnce = 32
)

// TakedownLog keeps the takedowns' history in a compacted topic as well, so that it outlives the database.
// An entry is only ever added, and then undone, so the two copies are joined by taking whatever either has.
type TakedownLog struct {
	store    *store.Store
	cluster  *stream.Cluster
	kafka    *config.Kafka
	producer *stream.Producer
	log      logrus.FieldLogger

	// refusal is set while the topic is missing, and may not be created.
	refusal atomic.Pointer[error]

	// agreed is how both copies looked when they were last found the same.
	agreed struct {
		spans  []stream.Span
		digest int64
	}
}

// NewTakedownLog connects to nothing yet.
func NewTakedownLog(db *store.Store, cluster *stream.Cluster, kafka *config.Kafka, log logrus.FieldLogger) *TakedownLog {
	return &TakedownLog{store: db, cluster: cluster, kafka: kafka, producer: cluster.Producer(kafka.TakedownsTopic()), log: log}
}

// Check says what to create, where the service may not.
func (l *TakedownLog) Check(context.Context) error {
	if l.refusal.Load() == nil {
		return nil
	}
	return fmt.Errorf(
		"takedowns are kept in the database alone: create the topic %s with cleanup.policy=compact, and let the service describe, "+
			"read and write it", l.kafka.TakedownsTopic())
}

func keyOf(entry store.TakedownEntry) string {
	return fmt.Sprintf("%s/%s/%d", entry.UUID, entry.Scope, entry.At.UnixMilli())
}

// Publish returns once the topic has the entries, and at once where there can be no topic.
func (l *TakedownLog) Publish(ctx context.Context, entries ...store.TakedownEntry) error {
	if l.refusal.Load() != nil {
		return nil
	}
	records := make([]*stream.Record, len(entries))
	for i, entry := range entries {
		value, err := json.Marshal(entry, jsontext.AllowInvalidUTF8(true))
		if err != nil {
			return err
		}
		records[i] = &stream.Record{Key: []byte(keyOf(entry)), Value: value}
	}
	receipt, err := l.producer.Produce(ctx, records...)
	for _, refusal := range receipt.Refused {
		err = refusal
	}
	return err
}

// Run reconciles until ctx ends.
func (l *TakedownLog) Run(ctx context.Context) {
	wait.Repeat(ctx, l.log, reconcileInterval, "compare the takedowns with their topic", func(ctx context.Context) (bool, error) {
		if l.refusal.Load() != nil {
			wait.Sleep(ctx, creationRetry)
		}
		return false, l.Reconcile(ctx)
	})
}

// Reconcile gives each copy what only the other has. Calls must not overlap.
func (l *TakedownLog) Reconcile(ctx context.Context) error {
	name := l.kafka.TakedownsTopic()
	refusal := l.cluster.Ensure(ctx, l.kafka.CombinedTopic, stream.Topic{Name: name, Partitions: 1, MaxRecordBytes: 1 << 20,
		Compacted: true})
	var spans []stream.Span
	var err error
	switch {
	case errors.Is(refusal, stream.ErrNotAllowed):
		if l.refusal.Swap(&refusal) == nil {
			l.log.WithError(refusal).Warn(l.Check(ctx))
		}
	case refusal != nil:
		return refusal
	default:
		l.refusal.Store(nil)
		spans, err = l.cluster.Spans(ctx, name)
		if err != nil {
			return err
		}
	}
	digest, err := l.store.TakedownsDigest(ctx)
	if err != nil || digest == l.agreed.digest && slices.Equal(spans, l.agreed.spans) {
		return err
	}
	if err := l.join(ctx, spans); err != nil {
		return err
	}
	l.agreed.spans, l.agreed.digest = spans, digest
	return nil
}

func (l *TakedownLog) join(ctx context.Context, spans []stream.Span) error {
	logged, err := l.read(ctx, spans)
	if err != nil {
		return err
	}
	history, err := l.store.TakedownHistory(ctx, "")
	if err != nil {
		return err
	}
	var unlogged, unstored []store.TakedownEntry
	for _, stored := range history {
		entry, found := logged[keyOf(stored)]
		delete(logged, keyOf(stored))
		switch {
		case !found || entry.InForce() && !stored.InForce():
			unlogged = append(unlogged, stored)
		case stored.InForce() && !entry.InForce():
			unstored = append(unstored, entry)
		}
	}
	for _, entry := range logged {
		unstored = append(unstored, entry)
	}
	if len(unstored) > 0 {
		l.log.Warnf("Restoring %d takedowns, or ends of takedowns, that the database lacks", len(unstored))
	}
	if err := l.restore(ctx, unstored); err != nil {
		return err
	}
	return l.Publish(ctx, unlogged...)
}

// read gives the last record of each entry, which is the one that compaction keeps.
func (l *TakedownLog) read(ctx context.Context, spans []stream.Span) (map[string]store.TakedownEntry, error) {
	logged := map[string]store.TakedownEntry{}
	for partition, span := range spans {
		err := l.cluster.Read(ctx, l.kafka.TakedownsTopic(), partition, span, func(record *stream.Record) {
			var entry store.TakedownEntry
			err := json.Unmarshal(record.Value, &entry)
			if id, isUUID := model.ParseUUID(string(entry.UUID)); err != nil || !isUUID || id != entry.UUID || entry.At.IsZero() {
				l.log.Warnf("Offset %d of %s is not a takedown", record.Offset, record.Topic)
				return
			}
			entry.At = entry.At.Truncate(time.Millisecond)
			logged[keyOf(entry)] = entry
		})
		if err != nil {
			return nil, err
		}
	}
	return logged, nil
}

func (l *TakedownLog) restore(ctx context.Context, entries []store.TakedownEntry) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(restoresAtOnce)
	for _, entry := range entries {
		group.Go(func() error { return l.store.RecordTakedown(ctx, entry, model.NewTransactionID()) })
	}
	return group.Wait()
}
