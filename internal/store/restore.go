package store

import (
	"context"
	"crypto/rand"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
)

// aroundRestore calls replace, which fills the tables from a backup, and queues a CatchUp job for what Kafka has had since the backup.
// In the same transaction it carries over the removals made since the backup, so that nothing removed is shown again even for a moment.
// A database that is in use also keeps its identity and its settings BUCKET_URL and PUBLIC_BUCKET_URL.
func aroundRestore(tx sqldb.Querier, replace func() error) error {
	if err := tx.ExecAll(beforeRestore...); err != nil {
		return err
	}
	if err := replace(); err != nil {
		return err
	}
	if err := queueCatchUp(tx); err != nil {
		return err
	}
	return tx.ExecAll(afterRestore...)
}

// QueueCatchUp queues a CatchUp job for a database that has gone back in time, unless a restore or another replica has queued one.
func (s *Store) QueueCatchUp(ctx context.Context) error {
	if queued, err := s.IsCatchingUp(ctx); queued || err != nil {
		return err
	}
	return s.db.Write(ctx, queueCatchUp)
}

// IsCatchingUp reports whether the database has gone back in time, and has yet to regain the writes and messages that Kafka has.
func (s *Store) IsCatchingUp(ctx context.Context) (bool, error) { return s.Any(ctx, CatchUp) }

// maxClockSkew allows for the difference between the replicas' clocks and the brokers'.
const maxClockSkew = 5 * time.Minute

// queueCatchUp queues a CatchUp job that starts at the newest message which the database knows, and begins a new era.
func queueCatchUp(tx sqldb.Querier) error {
	var newest int64
	if _, err := tx.Row(newestVersion).Scan(&newest); err != nil {
		return err
	}
	since := time.UnixMilli(max(time.UnixMicro(newest).Add(-maxClockSkew).UnixMilli(), 1))
	tx.Defer(queue.Add(queue.Job{Kind: CatchUp, Key: Singleton, Distinct: true, Written: since})...)
	return set(tx, eraSetting, rand.Text())
}

// Regain updates the row in memory with a later message. It returns the jobs that tell the document's dependants.
func (d *Document) Regain(message *model.Message, topic rules.Topic, now time.Time) FollowUps {
	wasRemoved := d.State.Removed()
	d.Memory = d.WithMessage(message, topic, now)
	d.HasEdges = true
	job := queue.Job{Kind: FanOut, Key: string(d.UUID), TransactionID: message.Headers.Get(model.HeaderRequestID)}
	if d.State.Removed() && !wasRemoved {
		job.Kind = Removal
	}
	return FollowUps{IfDependedOn: []queue.Job{job}}
}
