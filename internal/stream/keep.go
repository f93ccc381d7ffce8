package stream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"

	"post-publication-combiner/internal/wait"
)

const keepInterval = 3 * time.Second

// Keep creates each of the topics again whenever it vanishes, until ctx ends. When a topic has been replaced, by Keep or by anybody
// else, Keep logs how many records were lost: the records that the group named like the topic had not committed.
func (c *Cluster) Keep(ctx context.Context, replicatedLike string, topics ...Topic) {
	kept := make([]keptTopic, len(topics))
	for i, topic := range topics {
		kept[i].Topic = topic
	}
	for ; ctx.Err() == nil; wait.Sleep(ctx, keepInterval) {
		for i := range kept {
			if err := c.keep(ctx, replicatedLike, &kept[i]); err != nil && ctx.Err() == nil {
				c.log.WithError(err).Errorf("Topic %s has vanished, and cannot be made again yet", kept[i].Name)
			}
		}
	}
}

// keptTopic is a topic as Keep last saw it.
type keptTopic struct {
	Topic
	id      string
	missing bool
	// uncommitted is how many records the topic's group had not committed at the time counted, which is zero before the first count.
	uncommitted int64
	counted     time.Time
}

// keep checks one topic. It fails only where the topic is missing and cannot be created, since the health checks report an outage.
func (c *Cluster) keep(ctx context.Context, replicatedLike string, k *keptTopic) error {
	now, err := c.layout(ctx, k.Name)
	if errors.Is(err, kafka.UnknownTopicOrPartition) {
		k.missing = true
		if err := c.create(ctx, replicatedLike, k.Topic); err != nil {
			return err
		}
		now, err = c.layout(ctx, k.Name)
	}
	if err != nil {
		return nil
	}
	anew := k.id == "" && k.missing || k.id != "" && k.id != now.id
	if anew {
		loss := "How many of its records were lost is not known"
		if !k.counted.IsZero() {
			loss = fmt.Sprintf("Lost with it are the %d records that were not committed at %s, and any written since", k.uncommitted,
				k.counted.UTC().Format(time.RFC3339))
		}
		c.log.Errorf("Topic %s vanished, and has been made anew. %s", k.Name, loss)
		*k = keptTopic{Topic: k.Topic}
	}
	k.id = now.id
	k.missing = false
	if spans, err := c.Uncommitted(ctx, k.Name, k.Name); err == nil {
		k.uncommitted = 0
		for _, span := range spans {
			k.uncommitted += span.End - span.First
		}
		k.counted = time.Now()
	}
	return nil
}
