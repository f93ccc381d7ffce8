package intake

import (
	"context"
	"errors"
	"time"

	"post-publication-combiner/internal/murmur"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/model"
)

// Waiting is an event that is in Kafka, and that its reader has not committed yet.
type Waiting struct {
	Topic         string            `json:"topic"`
	Kind          model.TriggerKind `json:"kind"`
	TransactionID string            `json:"transactionId,omitempty"`
	Written       time.Time         `json:"written"`
}

// Waiting searches for a document's, up to a limit. It returns those that it has found also where ctx ends first.
// The publishers' topics come first, so an event that moves on meanwhile is not missed.
func (in *Intake) Waiting(ctx context.Context, id model.UUID, limit int) (found []Waiting, err error) {
	for _, topic := range []string{in.kafka.ContentTopic, in.kafka.MetadataTopic, in.kafka.WorkTopic()} {
		group, read := in.kafka.Group, in.read
		if topic == in.kafka.WorkTopic() {
			group, read = topic, readWork
		}
		spans, failure := in.cluster.Uncommitted(ctx, group, topic)
		for partition, span := range spans {
			if group == topic && partition != int(murmur.Hash([]byte(id))%int64(len(spans))) {
				continue
			}
			failure = errors.Join(failure, in.cluster.Read(ctx, topic, partition, span, func(record *stream.Record) {
				if len(found) == limit || group == topic && string(record.Key) != string(id) {
					return
				}
				if event, err := read(record); err == nil && event.UUID == id {
					found = append(found, Waiting{topic, event.Kind, event.Headers.Get(model.HeaderRequestID), event.Written.UTC()})
				}
			}))
		}
		if failure != nil {
			return found, failure
		}
	}
	return found, nil
}
