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

// Keep runs until ctx ends, and makes topics again that vanish. Once a topic is there anew, whoever made it,
// Keep logs how many records were lost: those that the group with the topic's name had not committed.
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
	// counted is when uncommitted was last counted, or zero.
	uncommitted int64
	counted     time.Time
}

// keep fails only where the topic is missing. An outage is for others to report.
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
			loss = fmt.Sprintf("Lost with it are the %d records that were not committed at %s, and any written since", k.uncommitted, k.counted.UTC().Format(time.RFC3339))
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
