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
	// creationRetry is how often the service looks for the topic while it is not allowed to create it.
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

	// unavailable is set while the topic is missing, and the service is not allowed to create it.
	unavailable atomic.Bool

	// agreed is the state of the topic and of the database when Reconcile last made them equal.
	agreed struct {
		spans  []stream.Span
		digest int64
	}
}

// NewTakedownLog returns a log, without connecting to Kafka.
func NewTakedownLog(db *store.Store, cluster *stream.Cluster, kafka *config.Kafka, log logrus.FieldLogger) *TakedownLog {
	return &TakedownLog{store: db, cluster: cluster, kafka: kafka, producer: cluster.Producer(kafka.TakedownsTopic()), log: log}
}

// Check fails while the topic is missing and the service is not allowed to create it. The error says what to create.
func (l *TakedownLog) Check(context.Context) error {
	if !l.unavailable.Load() {
		return nil
	}
	return fmt.Errorf("takedowns are kept in the database alone: create the topic %s with cleanup.policy=compact, "+
		"and let the service describe, read and write it", l.kafka.TakedownsTopic())
}

func keyOf(entry store.TakedownEntry) string {
	return fmt.Sprintf("%s/%s/%d", entry.UUID, entry.Scope, entry.At.UnixMilli())
}

// Publish returns once the topic has the entries. It does nothing while Check fails.
func (l *TakedownLog) Publish(ctx context.Context, entries ...store.TakedownEntry) error {
	if l.unavailable.Load() {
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
		if l.unavailable.Load() {
			wait.Sleep(ctx, creationRetry)
		}
		return false, l.Reconcile(ctx)
	})
}

// Reconcile copies to the database the entries that only the topic has, and the reverse. Calls must not overlap.
func (l *TakedownLog) Reconcile(ctx context.Context) error {
	spans, err := l.openTopic(ctx)
	if err != nil {
		return err
	}
	digest, err := l.store.TakedownsDigest(ctx)
	if err != nil {
		return err
	}
	if digest == l.agreed.digest && slices.Equal(spans, l.agreed.spans) {
		return nil
	}
	if err := l.join(ctx, spans); err != nil {
		return err
	}
	l.agreed.spans, l.agreed.digest = spans, digest
	return nil
}

// openTopic creates the topic if it is missing, and returns its offsets. It returns none if the topic may not be created.
func (l *TakedownLog) openTopic(ctx context.Context) ([]stream.Span, error) {
	topic := stream.Topic{Name: l.kafka.TakedownsTopic(), Partitions: 1, MaxRecordBytes: 1 << 20, Compacted: true}
	err := l.cluster.Ensure(ctx, l.kafka.CombinedTopic, topic)
	if errors.Is(err, stream.ErrNotAllowed) {
		if wasUnavailable := l.unavailable.Swap(true); !wasUnavailable {
			l.log.WithError(err).Warn(l.Check(ctx))
		}
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	l.unavailable.Store(false)
	return l.cluster.Spans(ctx, topic.Name)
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
			id, isUUID := model.ParseUUID(string(entry.UUID))
			hasKey := isUUID && id == entry.UUID && !entry.At.IsZero()
			if err != nil || !hasKey {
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
