package stream

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/sirupsen/logrus"

	"post-publication-combiner/internal/wait"
)

const (
	commitInterval = 250 * time.Millisecond
	// drainGrace is how long jobs may go on after fetching has stopped. Heartbeats stop during a rebalance,
	// so the whole drain has to stay well inside sessionTimeout.
	drainGrace = 3 * time.Second
	// parkGrace is how long after that the unfinished jobs have to park their records.
	parkGrace     = 3 * time.Second
	commitTimeout = 2 * time.Second
)

// session is one generation of a consumer group: a fixed set of partitions.
type session struct {
	*Consumer
	generation *kafka.Generation
	log        logrus.FieldLogger
	ledgers    map[string]map[int]*ledger
	committed  map[string][]kafka.OffsetCommit
}

func newSession(consumer *Consumer, generation *kafka.Generation, log logrus.FieldLogger) *session {
	s := &session{Consumer: consumer, generation: generation, log: log, ledgers: map[string]map[int]*ledger{}}
	for topic, assignments := range generation.Assignments {
		s.ledgers[topic] = map[int]*ledger{}
		for _, assignment := range assignments {
			s.ledgers[topic][assignment.ID] = &ledger{fetched: assignment.Offset}
		}
	}
	return s
}

func (s *session) run(ctx, assigned context.Context, partitions int) {
	stop, stopFetching := context.WithCancel(ctx)
	defer stopFetching()
	work, stopWork := wait.Grace(stop, drainGrace)
	defer stopWork()
	parking, stopParking := wait.Grace(work, parkGrace)
	defer stopParking()
	finish := func(ctx context.Context, records []*Record) bool {
		return s.retry(ctx, s.Handle, records) || s.Park != nil && s.retry(parking, s.Park, records)
	}

	var feeders sync.WaitGroup
	var windows []*window
	for topic, assignments := range s.generation.Assignments {
		if len(assignments) > 0 {
			w := newWindow(work, s.Consumer, finish)
			windows = append(windows, w)
			feeders.Go(func() { s.read(stop, topic, assignments, w) })
		}
	}
	if assignments := s.generation.Assignments[s.Topics[0]]; s.Assigned != nil && len(assignments) > 0 {
		share := Share{Of: partitions}
		for _, assignment := range assignments {
			share.Partitions = append(share.Partitions, assignment.ID)
		}
		feeders.Go(func() { s.Assigned(stop, share) })
	}

	for ticks := time.Tick(commitInterval); stop.Err() == nil; {
		select {
		case now := <-ticks:
			for _, w := range windows {
				w.evictCrowding(now)
			}
			if err := s.commit(stop); err != nil {
				s.log.WithError(err).Debug("Cannot commit offsets yet")
			}
		case <-assigned.Done():
			stopFetching()
		case <-stop.Done():
		}
	}

	feeders.Wait()
	for _, w := range windows {
		w.lanes.Wait()
	}
	s.commitLast(context.WithoutCancel(ctx))
}

// commitLast retries, since every record that it misses is sent twice.
func (s *session) commitLast(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	for pause := wait.NewBackoff(); ; {
		err := s.commit(ctx)
		if err == nil {
			return
		}
		if errors.Is(err, kafka.IllegalGeneration) || errors.Is(err, kafka.UnknownMemberId) || !pause.Sleep(ctx) {
			s.log.WithError(err).Warn("Cannot commit the last offsets; their records will be handled again")
			return
		}
	}
}

// commit uses this generation's number, so the broker refuses it once the partitions have moved on.
func (s *session) commit(ctx context.Context) error {
	offsets := map[string][]kafka.OffsetCommit{}
	for topic, assignments := range s.generation.Assignments {
		for _, assignment := range assignments {
			if position := s.ledgers[topic][assignment.ID].position(); position >= 0 {
				offsets[topic] = append(offsets[topic], kafka.OffsetCommit{Partition: assignment.ID, Offset: position})
			}
		}
	}
	if len(offsets) == 0 || reflect.DeepEqual(offsets, s.committed) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	err := s.Cluster.commit(ctx, &kafka.OffsetCommitRequest{GroupID: s.Group, GenerationID: int(s.generation.ID), MemberID: s.generation.MemberID, Topics: offsets})
	if err == nil {
		s.committed = offsets
	}
	return err
}

// read keeps one fetch open with each leader. A fetch for each partition would hold a batch in memory for each.
func (s *session) read(stop context.Context, topic string, assignments []kafka.PartitionAssignment, w *window) {
	var cursors []*cursor
	for _, assignment := range assignments {
		cursors = append(cursors, &cursor{assignment.ID, assignment.Offset})
	}
	admit := func(at *cursor, record *Record) error {
		return w.admit(stop, record, func() func() {
			ledger := s.ledgers[topic][at.partition]
			unfinished := ledger.begin(record.Offset)
			return func() { ledger.finish(unfinished) }
		})
	}

	for pause := wait.NewBackoff(); stop.Err() == nil; {
		leaders, err := s.Cluster.layout(stop, topic)
		if err != nil {
			pause.Sleep(stop)
			continue
		}
		byLeader := map[int32][]*cursor{}
		for _, at := range cursors {
			leader := leaders[at.partition%len(leaders)] // The group may know of a new partition before the cache does.
			byLeader[leader] = append(byLeader[leader], at)
		}
		var fetchers sync.WaitGroup
		for _, led := range byLeader {
			fetchers.Go(func() { s.follow(stop, topic, leaders, led, admit) })
		}
		fetchers.Wait()
	}
}

// follow fetches from one leader until the topic's leaders change.
func (s *session) follow(ctx context.Context, topic string, leaders layout, cursors []*cursor, admit func(*cursor, *Record) error) {
	for pause := wait.NewBackoff(); ctx.Err() == nil; {
		if now, err := s.Cluster.layout(ctx, topic); err != nil || !slices.Equal(now, leaders) {
			return
		}
		err := s.locate(ctx, topic, cursors)
		if err == nil {
			err = s.Cluster.fetch(ctx, topic, cursors, admit)
		}
		for _, at := range cursors {
			s.ledgers[topic][at.partition].reach(at.next)
		}
		// The broker fills its answer from the first partition on, so each takes its turn at the front.
		cursors = append(cursors[1:], cursors[0])
		if err == nil {
			pause.Reset()
		} else if ctx.Err() == nil {
			s.log.WithError(err).Warn("Cannot fetch records yet")
			pause.Sleep(ctx)
		}
	}
}

// locate finds the oldest record of partitions that have no committed offset.
func (s *session) locate(ctx context.Context, topic string, cursors []*cursor) error {
	for _, at := range cursors {
		if at.next < 0 {
			first, err := s.Cluster.offset(ctx, topic, at.partition, kafka.FirstOffset)
			if err != nil {
				return err
			}
			at.next = first
		}
	}
	return nil
}

// retry reports false where ctx ended before the records were dealt with.
func (s *session) retry(ctx context.Context, deal func(context.Context, []*Record) error, records []*Record) bool {
	for pause := wait.NewBackoff(); ctx.Err() == nil; pause.Sleep(ctx) {
		err := deal(ctx, records)
		if err == nil {
			return true
		}
		if ctx.Err() == nil {
			s.log.WithError(err).WithField("key", string(records[0].Key)).Warn("Cannot finish a record yet")
		}
	}
	return false
}
