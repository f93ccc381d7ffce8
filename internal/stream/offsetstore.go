package stream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// rewindPoll is how often a session that has nothing to store looks whether its OffsetStore has gone back.
const rewindPoll = 1500 * time.Millisecond

var errRewound = errors.New("the database is behind what it had stored")

// OffsetStore keeps a group's positions in the database that its records are handled into. A database that is restored, or loses
// writes in a failover, takes the positions back with it, and the consumer then reads on from there. The methods should try only once:
// after an error, the consumer repeats what a failover may have lost since the last position.
type OffsetStore interface {
	Positions(ctx context.Context, group, topic string) (map[int]Position, error)
	// SetPositions stores `to`, for each partition only while the stored one is still at or beyond `from`
	// (a partition that `from` lacks is stored regardless), and reports whether all were.
	SetPositions(ctx context.Context, group, topic string, from, to map[int]Position) (bool, error)
}

// StoredCommits returns a group's commits in Kafka, as far as they were written to an OffsetStore first and belong to the present
// topic. An OffsetStore that is read afterwards, and is behind these commits, has gone back and is catching up.
func (c *Cluster) StoredCommits(ctx context.Context, group, topic string) (map[int]Position, error) {
	commits, _, err := c.committed(ctx, group, topic)
	if err != nil {
		return nil, err
	}
	positions := map[int]Position{}
	for partition, commit := range commits {
		if commit.inStore {
			positions[partition] = commit.Position
		}
	}
	return positions, nil
}

// progress is how far a session has come in its partitions of one topic.
type progress struct {
	topic   string
	ledgers map[int]*ledger
	// stored is what the OffsetStore holds, and confirmed is when that was last seen.
	stored    map[int]Position
	confirmed time.Time
}

// resume finds where each partition starts: at Kafka's commit, or at the OffsetStore's position where that has gone back.
func (c *Consumer) resume(ctx context.Context, topic string, partitions []int) (*progress, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	commits, topicID, err := c.Cluster.committed(ctx, c.Group, topic)
	if err != nil {
		return nil, err
	}
	var stored map[int]Position
	if c.OffsetStore != nil {
		stored, err = c.OffsetStore.Positions(ctx, c.Group, topic)
		if err != nil {
			return nil, fmt.Errorf("positions in the database: %w", err)
		}
	}
	p := &progress{topic: topic, ledgers: map[int]*ledger{}, stored: map[int]Position{}}
	for _, partition := range partitions {
		commit, found := commits[partition]
		if !found {
			commit.place, err = c.inheritedPlace(ctx, topic, partition, topicID)
			if err != nil {
				return nil, err
			}
		}
		start := commit.place
		if c.OffsetStore != nil && commit.inStore {
			position, found := stored[partition]
			if found && position.in(topicID) {
				p.stored[partition] = position
			}
			if offset := p.stored[partition].Offset; offset < commit.Offset {
				start = place{Position{offset, topicID}, noEpoch}
				c.log().Warnf("The database has gone back: reading partition %d of %s again from offset %d, in place of %d", partition,
					topic, offset, commit.Offset)
			}
		}
		p.ledgers[partition] = &ledger{fetched: start, floor: commit.place}
	}
	return p, nil
}

// inheritedPlace is where the predecessor that is furthest behind stands in a partition, or else the partition's origin.
func (c *Consumer) inheritedPlace(ctx context.Context, topic string, partition int, topicID string) (place, error) {
	var offsets []int64
	for _, group := range c.Predecessors {
		commits, _, err := c.Cluster.committed(ctx, group, topic)
		if err != nil {
			return place{}, err
		}
		if len(commits) == 0 { // The group has never run.
			continue
		}
		offsets = append(offsets, commits[partition].Offset)
		stored, err := c.OffsetStore.Positions(ctx, group, topic)
		if err != nil {
			return place{}, fmt.Errorf("positions in the database: %w", err)
		}
		if position, found := stored[partition]; found && position.in(topicID) {
			offsets = append(offsets, position.Offset)
		}
	}
	if len(offsets) == 0 {
		return origin(topicID), nil
	}
	return place{Position{slices.Min(offsets), topicID}, noEpoch}, nil
}

// store brings the OffsetStore up to date. After an error, what was handled since the last call may be missing from the database:
// a failover can lose it and still keep the stored positions.
func (c *Consumer) store(ctx context.Context, p *progress, finished map[int]Position) error {
	// The first call always writes, so that nothing is read while the database cannot be written.
	unchanged := !p.confirmed.IsZero() && maps.Equal(p.stored, finished)
	if c.OffsetStore == nil || unchanged && time.Since(p.confirmed) < rewindPoll {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var held bool
	var err error
	if unchanged {
		held, err = c.stillStored(ctx, p)
	} else {
		held, err = c.OffsetStore.SetPositions(ctx, c.Group, p.topic, p.stored, finished)
	}
	if err != nil {
		return fmt.Errorf("positions in the database: %w", err)
	}
	if !held {
		return errRewound
	}
	p.stored = finished
	p.confirmed = time.Now()
	return nil
}

func (c *Consumer) stillStored(ctx context.Context, p *progress) (bool, error) {
	now, err := c.OffsetStore.Positions(ctx, c.Group, p.topic)
	for partition, stored := range p.stored {
		if position, found := now[partition]; !found || !position.in(stored.TopicID) || position.Offset < stored.Offset {
			return false, err
		}
	}
	return true, err
}
