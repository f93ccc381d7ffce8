package stream

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/offsetcommit"
	"golang.org/x/sync/semaphore"

	"post-publication-combiner/internal/wait"
)

const (
	commitInterval = 250 * time.Millisecond
	// stopGrace is how long records may still be handled once a consumer has been told to stop.
	stopGrace = 3 * time.Second
	// handOverGrace takes the place of stopGrace in a rebalance, during which the whole group waits.
	handOverGrace = time.Second
	// parkGrace is how long parking the unfinished records may take, after stopGrace or handOverGrace has passed.
	parkGrace     = 3 * time.Second
	commitTimeout = 2 * time.Second
)

// session reads a generation's partitions from their committed positions on.
type session struct {
	*Consumer
	generation
	topics    []*progress
	committed []offsetcommit.RequestTopic
}

// serve runs sessions until generationCtx ends. ctx ends only where the consumer is stopping, and not in a rebalance.
func (c *Consumer) serve(ctx, generationCtx context.Context, g generation) {
	for pause := wait.NewBackoff(); generationCtx.Err() == nil; pause.Sleep(generationCtx) {
		s := &session{Consumer: c, generation: g}
		err := s.open(generationCtx)
		if err == nil {
			pause.Reset()
			err = s.run(ctx, generationCtx)
		}
		if err != nil && generationCtx.Err() == nil {
			c.log().WithError(err).Warn("Reading starts again from the last stored position")
		}
	}
}

func (s *session) open(ctx context.Context) error {
	for topic, partitions := range s.assigned {
		p, err := s.resume(ctx, topic, partitions)
		if err != nil {
			return err
		}
		s.topics = append(s.topics, p)
	}
	_, err := s.checkpoint(ctx)
	return err
}

// run handles and commits records until generationCtx ends. It fails where the OffsetStore may have lost what was handled, and then
// commits nothing more.
func (s *session) run(ctx, generationCtx context.Context) error {
	reading, stopReading := context.WithCancel(generationCtx)
	defer stopReading()
	work, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWork()
	parking, stopParking := wait.Grace(work, parkGrace)
	defer stopParking()
	finish := func(ctx context.Context, records []*Record) bool {
		handled := s.retry(ctx, s.Handle, records)
		if handled || s.Park == nil {
			return handled
		}
		return s.retry(parking, s.Park, records)
	}

	large := semaphore.NewWeighted(1)
	if s.LeaveLarge {
		large = s.Cluster.largeFetch
	}
	var running sync.WaitGroup
	for _, p := range s.topics {
		running.Go(func() {
			r := &reader{Consumer: s.Consumer, progress: p, window: newWindow(work, s.Consumer, finish), large: large}
			r.run(reading)
			r.window.lanes.Wait()
		})
	}
	if partitions := s.assigned[s.Topics[0]]; s.Assigned != nil && len(partitions) > 0 {
		running.Go(func() { s.Assigned(reading, Share{partitions, s.counts[s.Topics[0]]}) })
	}
	err := s.keepCommitting(reading)

	stopReading()
	grace := handOverGrace
	if ctx.Err() != nil {
		grace = stopGrace
	}
	deadline := time.AfterFunc(grace, stopWork)
	defer deadline.Stop()
	running.Wait()
	if err == nil {
		s.commitLast(context.WithoutCancel(ctx))
	}
	return err
}

func (s *session) keepCommitting(ctx context.Context) error {
	for ; ctx.Err() == nil; wait.Sleep(ctx, commitInterval) {
		offsets, err := s.checkpoint(ctx)
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			return err
		}
		if err := s.commit(ctx, offsets); err != nil {
			s.log().WithError(err).Debug("Cannot commit offsets yet")
		}
	}
	return nil
}

// commitLast makes the session's last commit. It retries, since every record that it misses will be handled twice.
func (s *session) commitLast(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	offsets, err := s.checkpoint(ctx)
	if err == nil {
		err = s.commit(ctx, offsets)
		for pause := wait.NewBackoff(); commitRetriable(err) && pause.Sleep(ctx); {
			err = s.commit(ctx, offsets)
		}
	}
	if err != nil {
		s.log().WithError(err).Warn("Cannot commit the last offsets; their records will be handled again")
	}
}

// commitRetriable reports whether a commit failed in a way that another try can mend.
func commitRetriable(err error) bool {
	return err != nil && !errors.Is(err, kafka.IllegalGeneration) && !errors.Is(err, kafka.UnknownMemberId) &&
		!errors.Is(err, kafka.UnknownTopicOrPartition)
}

// checkpoint stores the positions in the OffsetStore, and returns the offsets that may then be committed.
func (s *session) checkpoint(ctx context.Context) (offsets []offsetcommit.RequestTopic, err error) {
	for _, p := range s.topics {
		topic := offsetcommit.RequestTopic{Name: p.topic}
		positions := map[int]Position{}
		for _, partition := range slices.Sorted(maps.Keys(p.ledgers)) {
			finished, committable := p.ledgers[partition].positions()
			positions[partition] = finished.Position
			topic.Partitions = append(topic.Partitions, commit{committable, s.OffsetStore != nil}.encode(partition))
		}
		if err := s.store(ctx, p, positions); err != nil {
			return nil, err
		}
		offsets = append(offsets, topic)
	}
	return offsets, nil
}

// commit uses this generation's number, so the broker refuses it once the partitions have moved on.
func (s *session) commit(ctx context.Context, offsets []offsetcommit.RequestTopic) error {
	if reflect.DeepEqual(offsets, s.committed) {
		return nil
	}
	_, err := s.Cluster.askCoordinator(ctx, s.Group, requestTimeout, &offsetcommit.Request{GroupID: s.Group, GenerationID: s.id,
		MemberID: s.memberID, Topics: offsets})
	if err == nil {
		s.committed = offsets
	}
	return err
}

// retry calls deal until it succeeds, and reports false where ctx ended first.
func (s *session) retry(ctx context.Context, deal func(context.Context, []*Record) error, records []*Record) bool {
	for pause := wait.NewBackoff(); ctx.Err() == nil; pause.Sleep(ctx) {
		err := deal(ctx, records)
		if err == nil {
			return true
		}
		if ctx.Err() == nil {
			s.log().WithError(err).WithField("key", string(records[0].Key)).Warn("Cannot finish a record yet")
		}
	}
	return false
}
