package processor

import (
	"context"
	"time"

	"post-publication-combiner/internal/stream"
	"post-publication-combiner/model"
)

// LastMessage reads a document's newest message back from Kafka. It is nil where the topics do not hold it.
// A version is also the time at which its message was written, which says where to look.
func (p *Processor) LastMessage(ctx context.Context, id model.UUID) (message *model.Message, err error) {
	rows, err := p.db.Load(ctx, id)
	if err != nil || rows[0].Version == 0 {
		return nil, err
	}
	version, topic := rows[0].Version, p.config.Kafka.ForcedTopic
	if rows[0].CombinedVersion == version {
		topic = p.config.Kafka.CombinedTopic
	}
	_, err = p.cluster.Find(ctx, topic, []byte(id), time.UnixMicro(version).Add(-time.Second), func(record *stream.Record) bool {
		if read, err := model.ParseMessage(record.Value); err == nil && read.Version == version {
			message = read
		}
		return message != nil
	})
	return message, err
}
