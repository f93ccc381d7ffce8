package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"golang.org/x/sync/semaphore"

	"post-publication-combiner/internal/wait"
)

const (
	// longWait is how long a broker keeps a fetch that has no records. It answers as soon as there are some.
	longWait = 5 * time.Second
	// shortWait takes the place of longWait where the reader has other work to return to.
	shortWait = 250 * time.Millisecond
)

// reader feeds a window from a session's partitions of one topic.
type reader struct {
	*Consumer
	*progress
	window *window
	// large lets one fetch at a time hold more than largeBytes outside a window. A session's readers share it. The readers of all
	// consumers with LeaveLarge share one for the cluster.
	large *semaphore.Weighted
}

// run keeps one fetch open with each leader. A fetch for each partition would hold a batch in memory for each.
func (r *reader) run(ctx context.Context) {
	for ctx.Err() == nil {
		known, err := r.Cluster.layout(ctx, r.topic)
		if err != nil {
			wait.Sleep(ctx, shortWait)
			continue
		}
		following, stop := context.WithCancel(ctx)
		var followers sync.WaitGroup
		for leader, cursors := range r.cursors(known) {
			followers.Go(func() { r.follow(following, leader, cursors) })
		}
		for wait.Sleep(ctx, shortWait) {
			r.window.evictCrowding(time.Now())
			if now, err := r.Cluster.layout(ctx, r.topic); err != nil || !now.equal(known) {
				break
			}
		}
		stop()
		followers.Wait()
	}
}

// cursors groups the partitions' cursors by their leader's address.
func (r *reader) cursors(known *layout) map[string][]*cursor {
	byLeader := map[string][]*cursor{}
	for partition, ledger := range r.ledgers {
		next, _ := ledger.next()
		if !next.in(known.id) {
			r.log().Errorf("Topic %s has been made anew; reading partition %d from its start, in place of offset %d", r.topic, partition,
				next.Offset)
			next = origin(known.id)
			ledger.cutBack(next)
		}
		next.TopicID = known.id
		leader := known.leaderOf(partition)
		byLeader[leader.address] = append(byLeader[leader.address], &cursor{partition, next, leader.epoch, -1})
	}
	return byLeader
}

// follow fetches from one leader until ctx ends. A partition is fetched only once verify has passed it, and a partition that fails
// holds up no other.
func (r *reader) follow(ctx context.Context, leader string, unverified []*cursor) {
	var cursors []*cursor
	for pause := wait.NewBackoff(); ctx.Err() == nil; {
		var err error
		maxWait := longWait
		if len(unverified) > 0 {
			var verified []*cursor
			verified, err = r.verify(ctx, leader, unverified)
			cursors = append(cursors, verified...)
			unverified = slices.DeleteFunc(unverified, func(at *cursor) bool { return slices.Contains(verified, at) })
			maxWait = shortWait
		}
		moved := false
		if len(cursors) > 0 {
			var failure error
			moved, failure = r.fetch(ctx, leader, cursors, maxWait)
			err = errors.Join(err, failure)
			// The broker fills its answer from the first partition on, so each takes its turn at the front.
			cursors = append(cursors[1:], cursors[0])
		}
		if err == nil || moved {
			pause.Reset()
		} else if ctx.Err() == nil {
			r.Cluster.refreshSoon()
			r.log().WithError(err).Warn("Cannot fetch records yet")
			pause.Sleep(ctx)
		}
	}
}

func (r *reader) fetch(ctx context.Context, leader string, cursors []*cursor, maxWait time.Duration) (moved bool, err error) {
	holdsLarge := false
	holdLarge := func() (err error) {
		if !holdsLarge {
			err = r.large.Acquire(ctx, 1)
			holdsLarge = err == nil
		}
		return err
	}
	reserve := func(size int) error {
		switch {
		case !r.LeaveLarge:
			return cmp.Or(holdLarge(), r.window.awaitRoom(ctx, size))
		case holdsLarge:
			return nil
		default: // Room comes first, since other consumers should not wait while this one does.
			return cmp.Or(r.window.awaitRoom(ctx, fetchBytes), holdLarge())
		}
	}
	deliver := func(record *Record, after place) error {
		moved = true
		if r.LeaveLarge && len(record.Value) > largeBytes {
			record = record.stub()
		}
		return r.window.admit(ctx, record, r.ledgers[record.Partition], after)
	}
	f := &fetcher{r.Cluster, r.topic, leader, reserve, deliver}
	_, err = f.fetch(ctx, cursors, maxWait)
	if holdsLarge {
		r.large.Release(1)
	}
	for _, at := range cursors {
		r.ledgers[at.partition].reach(at.place, at.highWatermark)
	}
	return moved, err
}

// verify asks where the epoch of the last record that was read ends in a new leader's log. If that is before the record,
// the log has been cut back, and other records may have taken the offsets. It returns the cursors that may be fetched.
func (r *reader) verify(ctx context.Context, leader string, cursors []*cursor) (verified []*cursor, failures error) {
	asked := map[int32]*cursor{}
	topic := epochTopic{Name: r.topic}
	for _, at := range cursors {
		_, furthest := r.ledgers[at.partition].next()
		if furthest.epoch < 0 || at.leaderEpoch < 0 || furthest.epoch == at.leaderEpoch {
			verified = append(verified, at)
			continue
		}
		asked[int32(at.partition)] = at
		topic.Partitions = append(topic.Partitions, epochPartition{int32(at.partition), at.leaderEpoch, furthest.epoch})
	}
	if len(asked) == 0 {
		return verified, nil
	}
	response, err := r.Cluster.pool.call(ctx, route{leader, reads}, requestTimeout, &epochRequest{-1, []epochTopic{topic}})
	if errors.Is(err, kafka.UnsupportedVersion) {
		return cursors, nil
	} else if err != nil {
		return verified, fmt.Errorf("topic %s: %w", r.topic, err)
	}
	for _, answered := range response.(*epochResponse).Topics {
		for _, end := range answered.Partitions {
			if at := asked[end.Index]; at != nil && end.ErrorCode == 0 {
				r.endEpoch(at, place{Position{end.EndOffset, at.TopicID}, end.Epoch})
				verified = append(verified, at)
			} else {
				failures = errors.Join(failures, fmt.Errorf("topic %s, partition %d: %w", r.topic, end.Index, kafka.Error(end.ErrorCode)))
			}
		}
	}
	return verified, failures
}

// endEpoch moves a cursor back where the epoch that was read last now ends before what was read.
// end's offset is negative where the leader does not know that epoch.
func (r *reader) endEpoch(at *cursor, end place) {
	ledger := r.ledgers[at.partition]
	_, furthest := ledger.next()
	// Without topic IDs, epochs that have begun again are the only sign of a new topic.
	if at.TopicID == "" && furthest.epoch > at.leaderEpoch {
		end = origin("")
	}
	if end.Offset < 0 || end.Offset >= furthest.Offset {
		return
	}
	r.log().Errorf("Partition %d of %s has been cut back from offset %d to %d; reading what was written over it", at.partition, r.topic,
		furthest.Offset, end.Offset)
	ledger.cutBack(end)
	at.place, _ = ledger.next()
}
