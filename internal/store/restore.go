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

// aroundRestore runs a replacement of all tables. It carries over what has been removed since the backup was made,
// so that not even a moment shows it again, and the identities of a database that is in use.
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

// QueueCatchUp is for a database that has gone back in time by other means than a restore.
func (s *Store) QueueCatchUp(ctx context.Context) error { return s.db.Write(ctx, queueCatchUp) }

// clockRoom is for the difference between the replicas' clocks and the brokers'.
const clockRoom = 5 * time.Minute

// queueCatchUp goes by the newest message that the database knows of, which is from before it was copied.
func queueCatchUp(tx sqldb.Querier) error {
	var newest int64
	if _, err := tx.Row(newestVersion).Scan(&newest); err != nil {
		return err
	}
	since := time.UnixMilli(max(time.UnixMicro(newest).Add(-clockRoom).UnixMilli(), 1))
	tx.Defer(queue.Add(queue.Job{Kind: CatchUp, Key: Singleton, Distinct: true, Written: since})...)
	return set(tx, eraSetting, rand.Text())
}

// Regain changes the row, as it is in memory, to know of a later message. It returns the jobs that tell the dependants.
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
