package content

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/rewind"
)

// A draft or a schedule is never announced, so a backup may hold one that has since been deleted, replaced or published, and no
// event would say so. A restored database would then publish a story that was cancelled. The store therefore records in a
// compacted topic of its own when each waiting edition ended. A record has none of the edition's text.

// editionEnd is a record which says that every revision of a waiting edition from before a time has ended.
type editionEnd struct {
	UUID    model.UUID `json:"uuid"`
	Edition State      `json:"edition"`
	Before  time.Time  `json:"before"`
}

// recordTimeout keeps a topic that takes no records from holding up the schedules that are due.
const recordTimeout = 3 * time.Second

func (s *Store) endsTopic() string { return s.kafka.Own("editions") }

// ensureEndsTopic reports false where the topic is missing and the service may not create it.
func (s *Store) ensureEndsTopic(ctx context.Context) (exists bool, err error) {
	topic := stream.Topic{Name: s.endsTopic(), Partitions: 1, MaxRecordBytes: 1 << 20, Compacted: true}
	err = s.cluster.Ensure(ctx, s.kafka.CombinedTopic, topic)
	if errors.Is(err, stream.ErrNotAllowed) {
		s.log.WithError(err).Errorf("A restore could revive a cancelled schedule. Create the topic %s, compacted", topic.Name)
		return false, nil
	}
	return err == nil, err
}

// recordEnds writes a record for each draft that has ended, and for each schedule that has changed. An edit of a draft needs no record,
// since an older draft does no harm if it comes back.
func (s *Store) recordEnds(ctx context.Context, documents []*document) error {
	var ends []editionEnd
	for _, d := range documents {
		if d.draft.deleted() {
			ends = append(ends, editionEnd{d.id, Draft, d.draft.Modified})
		}
		if d.scheduled.request != "" {
			ends = append(ends, editionEnd{d.id, Scheduled, d.scheduled.Modified})
		}
	}
	if len(ends) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, recordTimeout)
	defer cancel()
	if exists, err := s.ensureEndsTopic(ctx); !exists {
		return err
	}
	records := make([]*stream.Record, len(ends))
	for i, e := range ends {
		value, err := json.Marshal(e)
		if err != nil {
			return err
		}
		records[i] = &stream.Record{Key: fmt.Appendf(nil, "%s/%s", e.UUID, e.Edition), Value: value}
	}
	receipt, err := s.endRecords.Produce(ctx, records...)
	for _, refusal := range receipt.Refused {
		return refusal
	}
	return err
}

// maxClockSkew allows for the difference between the replicas' clocks and the brokers'.
const maxClockSkew = 5 * time.Minute

// regainEnds ends the waiting editions that the topic says have ended.
func (s *Store) regainEnds(ctx context.Context) error {
	oldest, err := oldestWaiting(s.db.Read(ctx))
	if err != nil || oldest.IsZero() {
		return err
	}
	if exists, err := s.ensureEndsTopic(ctx); !exists {
		return err
	}
	return rewind.EachPage(ctx, s.cluster, s.endsTopic(), oldest.Add(-maxClockSkew), func(records []*stream.Record) error {
		var ends []editionEnd
		for _, record := range records {
			var e editionEnd
			if json.Unmarshal(record.Value, &e) == nil { // The store writes no record that cannot be read.
				ends = append(ends, e)
			}
		}
		return s.db.WriteMany(ctx, func(tx sqldb.Querier) error { return s.applyEnds(tx, ends) })
	})
}

func (s *Store) applyEnds(tx sqldb.Querier, ends []editionEnd) error {
	if err := tx.Run(lockStore(s.db)...); err != nil {
		return err
	}
	var ids []model.UUID
	for _, e := range ends {
		ended, err := endEdition(tx, e)
		if err != nil {
			return err
		}
		if ended {
			ids = append(ids, e.UUID)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	tx.Defer(queue.Add(scrubSoon())...)
	return tx.Run(append(eraseOldBodies(s.db, ids), clearOrphanedAnnotations(s.db, ids))...)
}
