package shadow

import (
	"context"
	"fmt"
	"slices"
)

// offsetWarnings warns if the consumer group that the service would take over lacks committed offsets. The service reads a partition
// without an offset from its oldest record, so it would replay the events there. A mistyped group is the usual cause.
func (r *Run) offsetWarnings(ctx context.Context) (warnings []string) {
	group := r.Kafka.Group
	hasOffsets := false
	for _, topic := range []string{r.Kafka.ContentTopic, r.Kafka.MetadataTopic} {
		committed, replayed, err := r.partitionsOf(ctx, topic)
		if err != nil {
			return []string{fmt.Sprintf("The committed offsets of the consumer group %q could not be checked: %v", group, err)}
		}
		hasOffsets = hasOffsets || len(committed) > 0
		if len(replayed) > 0 {
			warnings = append(warnings, fmt.Sprintf("The consumer group %q has no committed offsets on partitions %v of %s, "+
				"so the service would replay them from their oldest records.", group, replayed, topic))
		}
	}
	if !hasOffsets {
		return []string{fmt.Sprintf("The consumer group %q has no committed offsets, so the service would replay %s and %s "+
			"from their oldest records. Is it the original's group?", group, r.Kafka.ContentTopic, r.Kafka.MetadataTopic)}
	}
	return warnings
}

// partitionsOf lists the partitions of a topic on which the group has an offset, and the partitions that have records but no offset.
func (r *Run) partitionsOf(ctx context.Context, topic string) (committed, replayed []int, err error) {
	committed, err = r.Cluster.CommittedPartitions(ctx, r.Kafka.Group, topic)
	if err != nil {
		return nil, nil, err
	}
	spans, err := r.Cluster.Spans(ctx, topic)
	for partition, span := range spans {
		if span.End > span.First && !slices.Contains(committed, partition) {
			replayed = append(replayed, partition)
		}
	}
	return committed, replayed, err
}
