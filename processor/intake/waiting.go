package intake

import (
	"context"
	"errors"
	"slices"
	"time"

	"post-publication-combiner/internal/murmur"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/model"
	"post-publication-combiner/processor"
)

// Waiting is an event that is in Kafka, and that its reader has not committed yet.
type Waiting struct {
	Topic         string            `json:"topic"`
	Kind          model.TriggerKind `json:"kind"`
	TransactionID string            `json:"transactionId,omitempty"`
	Written       time.Time         `json:"written"`
}

// Waiting searches Kafka for up to limit waiting events of one document. Where ctx ends first, it returns what it has found beside the
// error.
func (in *Intake) Waiting(ctx context.Context, id model.UUID, limit int) (found []Waiting, err error) {
	err = in.eachWaiting(ctx, id, func(topic string, event processor.Event) {
		if event.UUID == id && len(found) < limit {
			found = append(found, Waiting{topic, event.Kind, event.Headers.Get(model.HeaderRequestID), event.Written.UTC()})
		}
	})
	return found, err
}

// Awaited lists up to limit documents that have a waiting event which matches. Where ctx ends first, it returns what it has found
// beside the error.
func (in *Intake) Awaited(ctx context.Context, matches func(*model.Event) bool, limit int) (ids []model.UUID, err error) {
	err = in.eachWaiting(ctx, "", func(_ string, event processor.Event) {
		if len(ids) < limit && !slices.Contains(ids, event.UUID) && matches(event.Event) {
			ids = append(ids, event.UUID)
		}
	})
	return ids, err
}

// eachWaiting reads the publishers' topics first, so an event that moves on meanwhile is not missed.
// Of the work topic it reads only one document's records, unless id is "".
func (in *Intake) eachWaiting(ctx context.Context, id model.UUID, visit func(topic string, event processor.Event)) error {
	for _, topic := range []string{in.kafka.ContentTopic, in.kafka.MetadataTopic, in.kafka.WorkTopic()} {
		group, keyed := in.kafka.Group, false
		if topic == in.kafka.WorkTopic() {
			group, keyed = topic, id != ""
		}
		spans, failure := in.cluster.Uncommitted(ctx, group, topic)
		for partition, span := range spans {
			if keyed && partition != int(murmur.Hash([]byte(id))%int64(len(spans))) {
				continue
			}
			failure = errors.Join(failure, in.cluster.Read(ctx, topic, partition, span, func(record *stream.Record) {
				if keyed && string(record.Key) != string(id) {
					return
				}
				if event, err := ReadAny(in.kafka, record); err == nil {
					visit(topic, event)
				}
			}))
		}
		if failure != nil {
			return failure
		}
	}
	return nil
}
